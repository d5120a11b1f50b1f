"""Read tables in which each row is either a whole call or one turn."""

import ast
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain, islice
from typing import Any

from sidestep.records import CALL_COLUMNS, CallMetadata
from sidestep.tables import find_column
from sidestep.tables.column_names import METADATA_ALIASES
from sidestep.tables.metadata import MetadataReader
from sidestep.transcripts.field_aliases import Record, find_turn_keys, get_text, is_turn
from sidestep.transcripts.limits import UnreadableDocumentError
from sidestep.transcripts.person_names import is_placeholder

_TURN_LIST_COLUMNS = ("structured_content", "transcript_split", "turns", "speakers", "segments")
_METADATA_FIELDS = tuple(name for name in CALL_COLUMNS if name != "source")
_CALL_ID_ALIASES = (*METADATA_ALIASES["call_id"], "event_id", "file_id", "doc_id", "file", "filename")
_SAMPLE_ROWS = 20_000
_MAX_BUFFERED_ROWS = 200_000
"""The turns of different calls may be interleaved within this many rows. Beyond that, the table must be sorted."""


def has_call_columns(columns: Sequence[str]) -> bool:
    """Return whether a table with `columns` has a call or a turn in each row."""
    return bool(find_turn_keys(tuple(columns)).text or find_column(columns, *_TURN_LIST_COLUMNS))


def has_turn_list(row: Record) -> bool:
    """Return whether any cell of `row`, whatever its column's name, is a list of turns."""
    cells = (cell for cell in map(_parse_turn_list, row.values()) if isinstance(cell, list) and cell)
    return any(isinstance(first, dict) and is_turn(first) and has_call_columns(list(first)) for first, *_ in cells)


def iter_call_trees(rows: Iterable[Record], source: str) -> Iterator[tuple[Any, CallMetadata]]:
    """Yield each call in `rows` as a JSON-like tree, with the metadata and extra columns of its first row."""
    reader = MetadataReader(source)
    buffered: dict[tuple[str, ...], list[Record]] = {}
    flushed: set[tuple[str, ...]] = set()
    row_count = 0
    rows = iter(rows)
    sample = list(islice(rows, 1))
    if sample and is_turn(sample[0]):
        sample += islice(rows, _SAMPLE_ROWS)
    is_employer = _is_company_an_employer(sample)
    for row in chain(sample, rows):
        keys = find_turn_keys(tuple(row))
        if not is_turn(row):
            if any(get_text(row, key) for key in row):
                yield _convert_call_row(row, reader, source)
        elif get_text(row, keys.text):
            call_key = tuple(get_text(row, key) for key in _find_call_key_columns(tuple(row), is_employer))
            if call_key in flushed:
                message = f"one call's turns span more than {_MAX_BUFFERED_ROWS:,} rows; sort the table by call"
                raise UnreadableDocumentError(message)
            buffered.setdefault(call_key, []).append(row)
            row_count += 1
            if row_count > _MAX_BUFFERED_ROWS and len(buffered) > 1:
                flushed.add(oldest := next(iter(buffered)))
                row_count -= len(buffered[oldest])
                yield _convert_turn_rows(buffered.pop(oldest), reader, source)
    for turns in buffered.values():
        yield _convert_turn_rows(turns, reader, source)


def _is_company_an_employer(rows: list[Record]) -> bool:
    """Return whether the `company` column of the turn `rows` holds the speaker's firm.

    It does if it has several values, and at least a third of them occur with exactly one named speaker.
    """
    if not rows or not (column := find_column(rows[0], *METADATA_ALIASES["company"])):
        return False
    speakers: dict[str, set[str]] = {}
    for row in rows:
        speakers.setdefault(get_text(row, column), set()).add(get_text(row, find_turn_keys(tuple(row)).speaker))
    single_count = sum(len(names) == 1 and not is_placeholder(min(names)) for names in speakers.values())
    return len(speakers) > 1 and 3 * single_count >= len(speakers)


@lru_cache(maxsize=64)
def _find_call_key_columns(columns: tuple[str, ...], is_employer: bool) -> list[str]:
    """Return the `columns` that identify a call. `company` is ignored if `is_employer`, or if there is a ticker."""
    if call_id := find_column(columns, *_CALL_ID_ALIASES):
        return [call_id]
    found = {name: find_column(columns, *METADATA_ALIASES[name]) for name in _METADATA_FIELDS}
    if is_employer or found["ticker"]:
        del found["company"]
    return [column for column in found.values() if column]


def _convert_call_row(row: Record, reader: MetadataReader, source: str) -> tuple[Any, CallMetadata]:
    tree = {key: _parse_turn_list(value) for key, value in row.items()}
    speech_keys = {key for key, value in tree.items() if isinstance(value, list | dict) or len(str(value)) > 2000}
    return tree, _read_metadata(row, {*speech_keys, find_turn_keys(tuple(row)).text}, reader, source)


def _convert_turn_rows(rows: list[Record], reader: MetadataReader, source: str) -> tuple[Any, CallMetadata]:
    keys = find_turn_keys(tuple(rows[0]))
    with suppress(ValueError):
        rows = sorted(rows, key=lambda row: float(get_text(row, keys.order)))
    varying = {key for key in rows[0] if any(row.get(key) != rows[0][key] for row in rows)}
    constant_keys = {keys.firm, keys.title} - varying
    turns = [{key: value for key, value in row.items() if key not in constant_keys} for row in rows]
    title = {"title": get_text(rows[0], keys.title)} if keys.title in constant_keys else {}
    return title | {"turns": turns}, _read_metadata(rows[0], (set(keys) - constant_keys) | varying, reader, source)


def _parse_turn_list(value: Any) -> Any:
    """Return `value` parsed if it is a list of turns in JSON or, from pandas, a Python literal; else unchanged."""
    if isinstance(value, str) and value.startswith("[{"):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            is_python = value[2:3] == "'"
            return json.loads(json.dumps(ast.literal_eval(value)) if is_python else value, strict=False)
    return value


def _read_metadata(row: Record, speech_keys: set[str | None], reader: MetadataReader, source: str) -> CallMetadata:
    """Return the metadata in `row`, ignoring `speech_keys`. An `id` column identifies the call, not a pair."""
    ((values, rest),) = reader.parse_rows([{key: value for key, value in row.items() if key not in speech_keys}])
    known = {field_name: values.pop(field_name, None) for field_name in _METADATA_FIELDS}
    known["call_id"] = known["call_id"] or values.pop("id", None)
    extra = {name: value for name, value in (values | rest).items() if name and value is not None}
    return CallMetadata(source=source, extra=extra, **known)
