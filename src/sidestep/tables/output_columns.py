"""Conversion of pairs and verdicts to output rows and Arrow batches."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from sidestep.records import (
    ASK_SUMMARY_COLUMNS,
    PAIR_COLUMNS,
    TURN_COLUMNS,
    VERDICT_COLUMNS,
    Ask,
    Pair,
    Verdict,
    to_columns,
)
from sidestep.tables.column_names import deduplicate_names, normalize_name
from sidestep.tables.nested import convert_to_dicts
from sidestep.tables.table_stream import Row

if TYPE_CHECKING:
    import pyarrow as pa

EXTRACT_COLUMNS = (*PAIR_COLUMNS, *TURN_COLUMNS)
SCORE_COLUMNS = (*PAIR_COLUMNS, *VERDICT_COLUMNS, *ASK_SUMMARY_COLUMNS, *TURN_COLUMNS)

_get_pair_cells = attrgetter(*PAIR_COLUMNS)
_get_verdict_cells = attrgetter(*VERDICT_COLUMNS, *ASK_SUMMARY_COLUMNS)
_get_turn_cells = attrgetter(*TURN_COLUMNS)


def build_pair_row(pair: Pair, reserved: tuple[str, ...] = ()) -> Row:
    """Return the output row of `pair`: `EXTRACT_COLUMNS`, then `pair.extra`.

    An extra column whose name is in `EXTRACT_COLUMNS` or `reserved` gets the prefix `input_`.
    """
    row = dict(zip(EXTRACT_COLUMNS, _get_pair_cells(pair) + _get_turn_cells(pair), strict=True))
    row["answer_turns"] = convert_to_dicts("answer_turns", pair.answer_turns or None)
    row.update(rename_extra_columns(pair.extra, EXTRACT_COLUMNS + reserved))
    return row


def build_verdict_row(verdict: Verdict) -> Row:
    """Return the output row of `verdict`: `SCORE_COLUMNS`, then the extra columns of `verdict.pair`."""
    pair = verdict.pair
    row = dict(
        zip(SCORE_COLUMNS, _get_pair_cells(pair) + _get_verdict_cells(verdict) + _get_turn_cells(pair), strict=True)
    )
    row["label"] = verdict.label and verdict.label.value
    row["tactic"] = verdict.tactic and verdict.tactic.value
    row["asks"] = convert_to_dicts("asks", _get_asks_cell(verdict))
    row["answer_turns"] = convert_to_dicts("answer_turns", pair.answer_turns or None)
    row.update(rename_extra_columns(pair.extra, SCORE_COLUMNS))
    return row


def build_pair_batches(pairs: Iterable[Pair], reserved: tuple[str, ...] = VERDICT_COLUMNS) -> Iterator[pa.RecordBatch]:
    """Yield `pairs` as Arrow batches. No extra column gets a name in `reserved`, so the caller can add those."""
    from sidestep.tables.arrow import build_record_batch, iter_row_groups

    for group in iter_row_groups(pairs):
        columns = to_columns(group, PAIR_COLUMNS) | _build_turn_columns(group)
        yield build_record_batch(columns | build_extra_columns(group, EXTRACT_COLUMNS + reserved), EXTRACT_COLUMNS)


def build_verdict_batches(verdicts: Iterable[Verdict]) -> Iterator[pa.RecordBatch]:
    """Yield `verdicts` as Arrow batches with `SCORE_COLUMNS`, followed by the extra columns of their pairs."""
    from sidestep.tables.arrow import build_record_batch, iter_row_groups

    for group in iter_row_groups(verdicts):
        pairs = [verdict.pair for verdict in group]
        columns = to_columns(pairs, PAIR_COLUMNS) | to_columns(group, VERDICT_COLUMNS + ASK_SUMMARY_COLUMNS)
        columns["asks"] = list(map(_get_asks_cell, group))
        yield build_record_batch(
            columns | _build_turn_columns(pairs) | build_extra_columns(pairs, SCORE_COLUMNS), SCORE_COLUMNS
        )


def _get_asks_cell(verdict: Verdict) -> tuple[Ask, ...] | None:
    return None if verdict.ask_count is None else verdict.asks


def _build_turn_columns(pairs: Sequence[Pair]) -> dict[str, list[Any]]:
    """Return the `follows` and `answer_turns` columns of `pairs`.

    Empty `answer_turns` becomes None, like any value that is absent from the source.
    """
    return to_columns(pairs, ["follows"]) | {"answer_turns": [pair.answer_turns or None for pair in pairs]}


def build_extra_columns(pairs: Sequence[Pair], reserved: tuple[str, ...]) -> dict[str, list[Any]]:
    """Return the `extra` values of `pairs` as a dict of columns, renaming those that collide with `reserved`."""
    rows = [rename_extra_columns(pair.extra, reserved) for pair in pairs]
    return {name: [row.get(name) for row in rows] for name in dict.fromkeys(chain(*rows))}


def rename_extra_columns(extra: Mapping[str, Any], reserved: tuple[str, ...]) -> Mapping[str, Any]:
    """Return `extra` with the prefix `input_` added to each key that collides with a name in `reserved`."""
    if not extra or (names := resolve_extra_names(keys := tuple(extra), reserved)) == keys:
        return extra
    return dict(zip(names, extra.values(), strict=True))


@lru_cache(maxsize=256)
def resolve_extra_names(names: tuple[str, ...], reserved: tuple[str, ...]) -> tuple[str, ...]:
    """Return the output name for each of `names`: `input_` is prefixed to those that collide with `reserved`."""
    reserved_by_key = {normalize_name(name): name for name in reserved}
    colliding = [name for name in names if normalize_name(name) in reserved_by_key]
    renamed = deduplicate_names(
        [f"input_{reserved_by_key[normalize_name(name)]}" for name in colliding], reserved=names
    )
    new_names = dict(zip(colliding, renamed, strict=True))
    return tuple(new_names.get(name, name) for name in names)
