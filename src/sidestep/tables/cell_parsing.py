"""Conversion of a cell of any type to text, a number, a label, or a fiscal year or quarter."""

import datetime
import json
import re
from collections.abc import Sequence
from typing import Any

from sidestep.records import NO_QUESTION, Label
from sidestep.tables.column_names import TEXT_KEYS, find_column, normalize_name
from sidestep.tables.dates import FULL_YEAR_PATTERN, expand_year
from sidestep.tables.fiscal_periods import FISCAL_YEAR, parse_fiscal_period

MAX_EXACT_INTEGER = 2**53
"""A float represents every integer up to this value exactly."""

_INTEGER = re.compile(r"\s*(\d{1,9})(?:[.,]0+)?\s*")
_QUARTER = re.compile(r"Q(?:tr|uarter)?\s*([1-4])(?!\d)|(?<!\d)([1-4])\s*(?:Q|st|nd|rd|th)", re.IGNORECASE)
_MISSING_VALUES = {"", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "<na>", ".", "-", "\\n"}


def convert_to_text(cell: Any) -> str | None:
    """Convert `cell` to a string, or to None if it is null. 7.0 becomes `7`: most formats store integers as floats."""
    if cell is None or isinstance(cell, str):
        return cell
    if type(cell) is int:
        return str(cell)
    if isinstance(cell, float):
        return None if cell != cell else str(int(cell)) if cell.is_integer() else repr(cell)
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if isinstance(cell, datetime.date | datetime.time):
        return cell.isoformat()
    if isinstance(cell, bool | list | tuple | dict):
        return json.dumps(cell, ensure_ascii=False, default=convert_to_text)
    return str(cell)


def narrow_float(cell: Any) -> Any:
    """Convert an integral float to an int, for formats that store only floats. Return any other `cell` unchanged."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < MAX_EXACT_INTEGER else cell


def convert_to_texts(column: Sequence[Any]) -> Sequence[str | None]:
    """Convert each cell of `column` to a string or None. A column that is already text is not copied."""
    cell_types = set(map(type, column)) - {type(None)}
    if all(issubclass(cell_type, str) for cell_type in cell_types):
        return column
    if cell_types == {int}:
        return list(map({cell: convert_to_text(cell) for cell in set(column)}.get, column))
    return list(map(convert_to_text, column))


def extract_texts(column: Sequence[Any]) -> Sequence[str]:
    """Return `extract_text` of each cell of `column`. A column that contains only strings is not copied."""
    return column if set(map(type, column)) == {str} else list(map(extract_text, column))


def extract_text(cell: Any) -> str:
    """Return the question or answer in `cell`: a string, a list of paragraphs, or a dict with one of `TEXT_KEYS`."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, list):
        return "\n".join(map(extract_text, cell))
    if isinstance(cell, dict) and (key := find_column(cell, *TEXT_KEYS)):
        return extract_text(cell[key])
    return convert_to_text(cell) or ""


def is_missing(text: str) -> bool:
    """Return whether `text` is a missing-value marker, such as `NA` or `.`."""
    return text.strip().lower() in _MISSING_VALUES


def parse_label(text: str) -> Label | None:
    """Parse `text` as a `Label`, ignoring case.

    Return None for a missing value or `no_question`; raise `ValueError` if `text` is invalid.
    """
    return None if is_missing(text) or normalize_name(text) == normalize_name(NO_QUESTION) else Label(text)


def parse_number(text: str) -> float | None:
    """Parse `text` (`0.5`, `0,5` or `50%`) as a float.

    Return None for a missing value; raise `ValueError` if `text` is invalid.
    """
    if is_missing(text):
        return None
    digits, percent_sign, suffix = text.replace(",", ".").partition("%")
    return float(digits) / 100 if percent_sign and not suffix.strip() else float(digits + percent_sign)


def parse_integer(text: str) -> int | None:
    """Return `text` (`3` or `3.0`) as an int, or None unless it is a non-negative integer of at most 9 digits."""
    match = _INTEGER.fullmatch(text)
    return int(match[1]) if match else None


def parse_year(text: str) -> int | None:
    """Return the four-digit year in `text` (`2024`, `2,024`, `FY24` or `3Q24`), or None if it has none."""
    text = re.sub(r"^\s*([12])[,.\s'](\d{3})\s*$", r"\1\2", text)
    if match := re.search(rf"(?<!\d)({FULL_YEAR_PATTERN})", text) or FISCAL_YEAR.search(text):
        return expand_year(match[1])
    return _parse_period_cell(text)[0]


def parse_quarter(text: str) -> int | None:
    """Return the quarter from 1 to 4 in `text` (`3`, `Q3`, `3Q24` or `2024Q3`), or None if it has none."""
    if (number := parse_integer(text)) is not None:
        return number if 1 <= number <= 4 else None
    return _parse_period_cell(text)[1]


def _parse_period_cell(text: str) -> tuple[int | None, int | None]:
    """Return the fiscal year and quarter in the cell `text`, each None if absent.

    Abbreviations that are ambiguous in prose, such as `3rd` and `Qtr 3`, are accepted.
    """
    return parse_fiscal_period(re.sub(r"[\W_]+", " ", _QUARTER.sub(r" Q\1\2 ", text)))
