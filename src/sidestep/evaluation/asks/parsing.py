"""Reading an `asks` column: lists of structs or JSON text, with sentences given as offsets or as text."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from typing import Any

from sidestep.errors import SidestepError
from sidestep.evaluation.asks.matching import LocatedAsk, PairAsks, Sentence
from sidestep.records import AskStatus, Pair, Topic
from sidestep.tables.cell_parsing import convert_to_text, is_missing, parse_integer

_LIST_OF_OBJECTS = re.compile(r"\s*\[\s*[{\]]")
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


def is_ask_column(cells: Iterable[Any]) -> bool:
    """Return whether any of `cells` starts like a JSON list of objects. An `asks` column may instead hold counts."""
    return any(_LIST_OF_OBJECTS.match(convert_to_text(cell) or "") for cell in cells)


def parse_ask_column(cells: Sequence[Any], pairs: Sequence[Pair], source: str) -> list[PairAsks]:
    """Return the asks in each of `cells`, located in the corresponding entry of `pairs`.

    Raise `SidestepError` naming the file `source` if a cell is invalid.
    """
    column = []
    for row_number, (cell, pair) in enumerate(zip(cells, pairs, strict=True), start=1):
        try:
            column.append(_parse_cell(cell, pair))
        except ValueError as error:
            raise SidestepError(f"{source}: row {row_number} (id {pair.id}) has invalid asks: {error}.") from None
    return column


def _parse_cell(cell: Any, pair: Pair) -> PairAsks:
    if not isinstance(cell, list | tuple):
        if (text := _parse_optional_text(cell)) is None:
            return None
        try:
            cell = json.loads(text)
        except ValueError, RecursionError:
            raise ValueError(f"{text[:60]!r} is not valid JSON") from None
    if not isinstance(cell, list | tuple) or not all(isinstance(fields, Mapping) for fields in cell):
        raise ValueError("expected a list of objects")
    return tuple(_parse_ask(fields, pair) for fields in cell)


def _parse_ask(fields: Mapping[str, Any], pair: Pair) -> LocatedAsk:
    sentence = _parse_sentence(fields, "text", "", pair.question)
    if sentence is None:
        raise ValueError("an ask requires `text`, or `start` and `end`")
    forward_looking = _parse_optional_text(fields.get("forward_looking"))
    if forward_looking is not None and forward_looking.lower() not in _BOOLEANS:
        raise ValueError(f"`forward_looking` must be true or false, not {forward_looking[:60]!r}")
    return LocatedAsk(
        sentence=sentence,
        status=_parse_member(AskStatus, fields, "status"),
        topic=_parse_member(Topic, fields, "topic"),
        forward_looking=_BOOLEANS[forward_looking.lower()] if forward_looking else None,
        evidence=_parse_sentence(fields, "evidence", "evidence_", pair.answer),
        has_evidence_field="evidence" in fields or "evidence_start" in fields,
    )


def _parse_sentence(fields: Mapping[str, Any], text_key: str, offset_prefix: str, context: str) -> Sentence | None:
    """Return the sentence of `context` that `fields` specifies by offsets, else under `text_key`, or None if neither.

    The offset keys are `start` and `end`, prefixed with `offset_prefix`. Raise `ValueError` for an invalid span.
    """
    start_key, end_key = f"{offset_prefix}start", f"{offset_prefix}end"
    start, end = (parse_integer(convert_to_text(fields.get(key)) or "") for key in (start_key, end_key))
    if start is None and end is None:
        text = convert_to_text(fields.get(text_key)) or ""
        return Sentence.from_text(text, context) if text.strip() else None
    if start is None or end is None or not 0 <= start < end or (context and end > len(context)):
        length = f" of {len(context):,} characters" if context else ""
        raise ValueError(f"`{start_key}` {start} and `{end_key}` {end} are not a span of the text{length}")
    return Sentence.from_offsets(start, end, context)


def _parse_member[E: StrEnum](enum: type[E], fields: Mapping[str, Any], key: str) -> E | None:
    if (text := _parse_optional_text(fields.get(key))) is None:
        return None
    try:
        return enum(re.sub(r"[\s-]+", "_", text.lower()))
    except ValueError:
        raise ValueError(f"`{key}` must be one of {', '.join(enum)}, not {text[:60]!r}") from None


def _parse_optional_text(value: Any) -> str | None:
    text = (convert_to_text(value) or "").strip()
    return None if is_missing(text) else text
