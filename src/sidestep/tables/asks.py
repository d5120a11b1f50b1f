"""The ask-level table: one row per ask, with the id and the metadata of its pair."""

from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import TYPE_CHECKING

from sidestep.errors import UsageError
from sidestep.records import ASK_COLUMNS, PAIR_COLUMNS, Level, Verdict, to_columns
from sidestep.tables.output_columns import SCORE_COLUMNS, build_extra_columns, rename_extra_columns
from sidestep.tables.table_stream import Row

if TYPE_CHECKING:
    import pyarrow as pa

_METADATA_COLUMNS = (*(name for name in PAIR_COLUMNS if name not in ("question", "answer")), "follows")
ASK_LEVEL_COLUMNS = (*_METADATA_COLUMNS, "ask_number", *ASK_COLUMNS, "model")
# The pair-level names are reserved too, so that an input's `label` has the same name at both levels.
_RESERVED_COLUMNS = (*SCORE_COLUMNS, *ASK_LEVEL_COLUMNS)

_get_metadata = attrgetter(*_METADATA_COLUMNS)
_get_ask_cells = attrgetter(*ASK_COLUMNS)


def check_level(level: Level, *, model: str = "", supports_asks: bool | None = None, is_html: bool = False) -> None:
    """Raise `UsageError` if `level` is `ask` and the output is HTML, or `supports_asks` is False for `model`.

    None means undeclared and passes: the verdicts are checked as they are written.
    """
    if level is not Level.ASK:
        return
    if is_html:
        raise UsageError(
            "Level 'ask' requires a table output, not a report or a note. Choose a table format, such as CSV."
        )
    if supports_asks is False:
        raise _build_unsupported_error(model)


def build_ask_rows(verdicts: Iterable[Verdict]) -> Iterator[Row]:
    """Yield one row for each ask of `verdicts`, with `ASK_LEVEL_COLUMNS` and the pair's extra columns."""
    for verdict in require_asks(verdicts):
        metadata, extra = _get_metadata(verdict.pair), rename_extra_columns(verdict.pair.extra, _RESERVED_COLUMNS)
        for number, ask in enumerate(verdict.asks, start=1):
            cells = (*metadata, number, *_get_ask_cells(ask), verdict.model)
            yield {**dict(zip(ASK_LEVEL_COLUMNS, cells, strict=True)), **extra}


def build_ask_batches(verdicts: Iterable[Verdict]) -> Iterator[pa.RecordBatch]:
    """Yield Arrow batches with one row for each ask of `verdicts`, in the columns of `build_ask_rows`."""
    from sidestep.tables.arrow import build_record_batch, iter_row_groups

    for group in iter_row_groups(require_asks(verdicts)):
        pairs = [verdict.pair for verdict in group for _ in verdict.asks]
        columns = {
            **to_columns(pairs, _METADATA_COLUMNS),
            "ask_number": [number for verdict in group for number in range(1, len(verdict.asks) + 1)],
            **to_columns([ask for verdict in group for ask in verdict.asks], ASK_COLUMNS),
            "model": [verdict.model for verdict in group for _ in verdict.asks],
        }
        yield build_record_batch(columns | build_extra_columns(pairs, _RESERVED_COLUMNS), ASK_LEVEL_COLUMNS)


def require_asks(verdicts: Iterable[Verdict]) -> Iterator[Verdict]:
    """Yield `verdicts`, raising an error if one has a `label` but no `ask_count`.

    Ask-level output would silently omit such a verdict.
    """
    for verdict in verdicts:
        if verdict.label and verdict.ask_count is None:
            raise _build_unsupported_error(verdict.model)
        yield verdict


def _build_unsupported_error(model: str) -> UsageError:
    return UsageError(
        f"Level 'ask' requires a model that supports asks, and {model} does not. "
        "Use level 'pair', or for an LLM the prompt 'asks'."
    )
