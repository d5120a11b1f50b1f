"""Cells that hold a list of records: `asks` and `answer_turns`. A flat format stores them as JSON text."""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from functools import cache
from typing import TYPE_CHECKING, Any, cast

from sidestep.records import AnswerTurn, Ask
from sidestep.tables.cell_parsing import is_missing
from sidestep.tables.table_stream import Row, is_blank

if TYPE_CHECKING:
    from pydantic import TypeAdapter

RECORD_TYPES: dict[str, type[Ask | AnswerTurn]] = {"asks": Ask, "answer_turns": AnswerTurn}
FIELD_NAMES = {column: tuple(field.name for field in fields(record)) for column, record in RECORD_TYPES.items()}


def convert_to_dicts(column_name: str, records: Iterable[Ask | AnswerTurn] | None) -> list[Row] | None:
    """Convert `records`, a cell of the column `column_name`, to a list of dicts; return None if it is None."""
    if records is None:
        return None
    return [{name: getattr(record, name) for name in FIELD_NAMES[column_name]} for record in records]


def parse_records(column_name: str, cell: Any) -> tuple[Any, ...] | None:
    """Parse `cell`, a list of dicts or its JSON text, into a tuple of `column_name` records, or None if null.

    Raise `ValueError` for any other value.
    """
    if not isinstance(cell, list) and (is_blank(cell) or (isinstance(cell, str) and is_missing(cell))):
        return None
    validator = _build_adapter(column_name).validator
    parse = validator.validate_json if isinstance(cell, str) else validator.validate_python
    try:
        return cast(tuple[Any, ...], parse(cell))
    except ValueError as error:
        raise ValueError(_describe_error(error)) from error


def parse_answer_turns(cell: Any, answer: str) -> tuple[AnswerTurn, ...] | None:
    """Parse `cell` into `AnswerTurn` records. Return None if it is malformed or an offset is outside `answer`."""
    try:
        turns: Sequence[AnswerTurn] = parse_records("answer_turns", cell) or ()
    except ValueError:
        return None
    return tuple(turns) if all(0 <= turn.start <= turn.end <= len(answer) for turn in turns) else None


@cache
def _build_adapter(column_name: str) -> TypeAdapter[tuple[Any, ...]]:
    from pydantic import TypeAdapter

    return TypeAdapter(tuple[RECORD_TYPES[column_name], ...])  # type: ignore[valid-type]


def _describe_error(error: Any) -> str:
    first_error = error.errors()[0]
    return ": ".join(filter(None, (".".join(map(str, first_error["loc"])), first_error["msg"])))
