"""Converts sorted component rows to each call's turns."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise, repeat
from operator import itemgetter
from typing import Any

import pyarrow as pa

from sidestep.inputs.capital_iq import columns
from sidestep.records import Pair, Role, Turn, from_columns

Component = tuple[Turn, tuple[Any, ...]]
"""A component's turn, with empty text if it has none, and its cells in the user's columns."""

DUPLICATE, EMPTY = "doubled", "with no text"

_ROLE_OF_COMPONENT = {
    columns.OPENING: Role.OPERATOR,
    columns.QUESTION: Role.ANALYST,
    columns.ANSWER: Role.MANAGEMENT,
    columns.OPERATOR: Role.OPERATOR,
}
_ROLE_OF_SPEAKER = {1: Role.OPERATOR, 2: Role.MANAGEMENT, 3: Role.ANALYST, 4: Role.ANALYST}
_BOUNDARY_TURN = Turn("Operator", "We will go to our next caller.", role=Role.OPERATOR, in_qa=True)
"""Replaces missing text. An operator's handoff ends any exchange."""


def group_by_call(batch: pa.RecordBatch, skipped_counts: Counter[str]) -> Iterator[tuple[int, list[Component]]]:
    """Yield the rank and the deduplicated components of each call in `batch`.

    Duplicates must be adjacent in `batch`, with null text last; they are counted in `skipped_counts`.
    """
    ranks, orders, kinds, speaker_types, speakers, firms, texts, *extras = (
        column.to_pylist() for column in batch.columns
    )
    codes = zip(kinds, speaker_types, strict=True)
    fields: dict[str, Iterable[Any]] = {
        "speaker": speakers,
        "firm": firms,
        "text": map(_normalize_text, texts),
        "role": [_ROLE_OF_COMPONENT.get(kind) or _ROLE_OF_SPEAKER.get(speaker_type) for kind, speaker_type in codes],
        "in_qa": [None if kind is None else kind != columns.OPENING for kind in kinds],
    }
    rows = zip(
        from_columns(Turn, len(batch), fields), zip(*extras, strict=True) if extras else repeat(()), strict=False
    )
    for rank, components in groupby(zip(ranks, orders, rows, strict=True), itemgetter(0)):
        retained: list[Component] = []
        last_order = None
        for _, order, row in components:
            if order == last_order and row[0].text in (retained[-1][0].text, ""):
                skipped_counts[DUPLICATE] += 1
            else:
                retained.append(row)
            last_order = order
        yield rank, retained


def _normalize_text(text: str | None) -> str:
    """Return `text` stripped, with one line break between paragraphs, as the document readers produce it."""
    if text and "\n" in text:
        return "\n".join(filter(None, map(str.strip, text.splitlines())))
    return text.strip() if text else ""


def build_turns(rows: Iterable[Component], skipped_counts: Counter[str]) -> list[Turn]:
    """Return the turns in `rows` that have text, counting the empty turns in `skipped_counts`.

    A missing question or answer is replaced with a boundary turn, so that no pair spans it.
    """
    turns: list[Turn] = []
    missing_roles: list[Role | None] = []
    for turn, _ in rows:
        if not turn.text:
            skipped_counts[EMPTY] += 1
            if turn.role in (Role.ANALYST, Role.MANAGEMENT):
                missing_roles.append(turn.role)
            continue
        if missing_roles:
            if turns and _has_missing_turn([turns[-1].role, *missing_roles, turn.role]):
                turns.append(_BOUNDARY_TURN)
            missing_roles.clear()
        turns.append(turn)
    return turns


def _has_missing_turn(roles: Sequence[Role | None]) -> bool:
    """Return whether `roles`, the sequence between two turns with text inclusive, has at least two transitions."""
    return sum(before != after for before, after in pairwise(roles)) > 1


def add_extra_columns(pairs: Iterable[Pair], rows: Sequence[Component], extras: Sequence[str]) -> Iterator[Pair]:
    """Yield `pairs` with the columns `extras` added from the component in `rows` where each question starts."""
    start = 0
    for pair in pairs:
        first_line = pair.question.partition("\n")[0]
        row_index = next((index for index in range(start, len(rows)) if first_line in rows[index][0].text), None)
        values = [None] * len(extras) if row_index is None else rows[row_index][1]
        start = start if row_index is None else row_index + 1
        yield replace(pair, extra={**pair.extra, **dict(zip(extras, values, strict=True))})
