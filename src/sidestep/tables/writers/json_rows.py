"""Writers for JSON and JSON Lines."""

import json
import re
from collections.abc import Iterable
from typing import IO

from sidestep.tables.cell_parsing import convert_to_text
from sidestep.tables.table_stream import Row

_UNICODE_LINE_BREAKS = re.compile("\x85|\u2028|\u2029".encode())
"""JSON allows these inside a string, but many programs split lines at them."""


def write_json_lines(rows: Iterable[Row], sink: IO[bytes]) -> None:
    """Write `rows` to `sink` as JSON Lines, one object per line."""
    for row in rows:
        sink.write(_serialize_row(row) + b"\n")


def write_json_array(rows: Iterable[Row], sink: IO[bytes]) -> None:
    """Write `rows` to `sink` as one JSON array of objects."""
    prefix = b"[\n"
    for row in rows:
        sink.write(prefix + _serialize_row(row))
        prefix = b",\n"
    sink.write(b"[]\n" if prefix == b"[\n" else b"\n]\n")


def _serialize_row(row: Row) -> bytes:
    """Return `row` as JSON bytes. As in the other formats, NaN becomes null and a lone surrogate becomes `?`."""
    from pydantic_core import PydanticSerializationError, to_json

    try:
        line = to_json(row, inf_nan_mode="null", fallback=convert_to_text)
    except PydanticSerializationError, UnicodeError:
        line = to_json(json.loads(str(convert_to_text(row)).encode(errors="replace")), inf_nan_mode="null")
    return line if line.isascii() else _UNICODE_LINE_BREAKS.sub(lambda match: rb"\u%04x" % ord(match[0].decode()), line)
