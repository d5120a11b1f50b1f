"""Reader for JSON and JSON Lines."""

import io
import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, dropwhile, islice
from typing import Any

from sidestep.errors import SidestepError
from sidestep.io.encoding import describe_misdecoded_line, is_misdecoded, iter_lines
from sidestep.tables.column_names import ANSWER_ALIASES, QUESTION_ALIASES, TEXT_KEYS, find_column, format_name_list
from sidestep.tables.table_stream import HEADER_SEARCH_ROWS, MAX_COLUMNS, ReadOptions, Row, TableConfidence, TableStream

MAX_DOCUMENT_CHARACTERS = 256 * 2**20
"""The limit for a JSON document, which is loaded into memory. JSON Lines is streamed and has no limit."""

_COMMENT_PREFIXES = ("#", "//", "```")

_decode_json = json.JSONDecoder(strict=False).decode


def read_json(text: io.TextIOWrapper, options: ReadOptions) -> TableStream:
    """Return a `TableStream` over `text`: JSON Lines, an object array (possibly nested) or an object of columns."""
    document = None
    if _is_json_lines(text):
        confidence, rows = TableConfidence.REGULAR, _parse_lines(text, options)
    else:
        document = _parse_document(text, options.name)
        confidence, rows = TableConfidence.NESTED, filter(None, _extract_rows(document, options))
    rows = _enforce_key_limit(rows, options.name)
    head = list(islice(rows, HEADER_SEARCH_ROWS))
    columns = list(dict.fromkeys(chain(*head)))
    return TableStream(options.name, columns, chain(head, rows), confidence=confidence, document=document)


def _enforce_key_limit(rows: Iterable[Row], name: str) -> Iterator[Row]:
    """Yield `rows`, raising `SidestepError` for the file `name` if they exceed `MAX_COLUMNS` distinct keys.

    Each key adds a column to every row, so growth is quadratic.
    """
    keys: set[str] = set()
    for row in rows:
        keys.update(row)
        if len(keys) > MAX_COLUMNS:
            raise SidestepError(f"{name}: exceeds the limit of {MAX_COLUMNS:,} different keys.")
        yield row


def _parse_lines(text: io.TextIOWrapper, options: ReadOptions) -> Iterator[Row]:
    for line_number, line in enumerate(iter_lines(text, options.name), start=1):
        if line.isspace():
            continue
        if is_misdecoded(line, text.encoding):
            options.on_row_error(describe_misdecoded_line(options.name, line_number))
            continue
        try:
            row = _decode_json(line)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", error)
            options.on_row_error(f"{options.name}: line {line_number} is not valid JSON: {cause}.")
            continue
        if not isinstance(row, dict):
            options.on_row_error(f"{options.name}: line {line_number} is not a JSON object.")
        elif row:
            yield row


def has_commented_object(sample: str) -> bool:
    """Return whether `sample` opens a JSON object after comment lines or a Markdown fence, which are invalid JSON."""
    return next(dropwhile(_is_comment, filter(None, sample.splitlines())), "").startswith('{"')


def _is_comment(line: str) -> bool:
    return line.startswith(_COMMENT_PREFIXES)


def _is_json_lines(text: io.TextIOWrapper) -> bool:
    """Return whether the first two non-blank lines of `text`, after leading comments, both start with `{`.

    A single JSON document cannot start that way. `text` is rewound.
    """
    lines = (line for line in iter(lambda: text.readline(MAX_DOCUMENT_CHARACTERS), "") if not line.isspace())
    first_characters = [line.lstrip()[:1] for line in islice(dropwhile(_is_comment, lines), 2)]
    text.seek(0)
    return first_characters == ["{", "{"]


def _parse_document(text: io.TextIOWrapper, name: str) -> Any:
    content = text.read(MAX_DOCUMENT_CHARACTERS + 1)
    if len(content) > MAX_DOCUMENT_CHARACTERS:
        limit_mb = MAX_DOCUMENT_CHARACTERS // 2**20
        raise SidestepError(f"{name}: one JSON document is limited to {limit_mb} MB. Save it as JSON Lines.")
    if is_misdecoded(content, text.encoding):
        line_index = [is_misdecoded(line, text.encoding) for line in content.split("\n")].index(True)
        raise SidestepError(describe_misdecoded_line(name, line_index + 1))
    try:
        return _decode_json(content)
    except RecursionError as error:
        raise SidestepError(f"{name}: the JSON is nested too deeply.") from error
    except ValueError as error:
        raise SidestepError(f"{name}: is not valid JSON: {error}.") from error


def _extract_rows(document: Any, options: ReadOptions) -> list[Row]:
    """Return the rows of `document` in any supported structure, including the pandas orientations."""
    if _is_row_list(document):
        return list(document)
    if isinstance(document, list):
        is_grid = all(isinstance(cells, list) for cells in document)
        return _zip_rows(document[0], document[1:]) if is_grid else []
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return _zip_rows(document["columns"], document["data"])
    answer_names = (*options.expected_columns, *ANSWER_ALIASES)
    if (column := find_column(document, *answer_names)) and not _is_pair_list(document[column], answer_names):
        return convert_object_to_rows(document, options)
    return _extract_nested_rows(document, answer_names) or [document]


def convert_object_to_rows(document: Row, options: ReadOptions) -> list[Row]:
    """Transpose an object of columns into rows, repeating its scalar values. Any other `document` is one row."""
    if all(isinstance(value, dict) and not find_column(value, *TEXT_KEYS) for value in document.values()):
        keys = dict.fromkeys(chain.from_iterable(document.values()))
        return [{name: column.get(key) for name, column in document.items()} for key in keys]
    columns = {name: value for name, value in document.items() if isinstance(value, list)}
    text_names = (*options.expected_columns, *QUESTION_ALIASES, *ANSWER_ALIASES)
    text_columns = {find_column(document, name) for name in text_names} - {None}
    if not columns or not (text_columns or set(document)) <= set(columns):
        return [document]
    if len(set(map(len, columns.values()))) == 1:
        return [document | row for row in _zip_rows(list(columns), zip(*columns.values(), strict=True))]
    if len(text_columns) > 1:
        lengths = format_name_list([f"{name} has {len(cells):,}" for name, cells in columns.items()])
        raise SidestepError(f"{options.name}: all columns must have the same length, but {lengths}.")
    return [document]


def _extract_nested_rows(document: Row, answer_names: Sequence[str]) -> list[Row]:
    """Return the rows nested in `document` that have a key in `answer_names`, or an empty list.

    Supported structures: `{"ticker": "X", "pairs": [...]}`, `{"train": [...], "test": [...]}` and `{"id1": {...}}`.
    """
    scalars = {key: value for key, value in document.items() if not isinstance(value, list | dict)}
    if pair_lists := {key: rows for key, rows in document.items() if _is_pair_list(rows, answer_names)}:
        return [
            scalars | ({"key": key} if len(pair_lists) > 1 else {}) | row
            for key, rows in pair_lists.items()
            for row in filter(None, rows)
        ]
    if all(isinstance(row, dict) and find_column(row, *answer_names) for row in document.values()):
        return [row if find_column(row, "id") else {"id": key} | row for key, row in document.items()]
    return []


def _is_pair_list(value: Any, answer_names: Sequence[str]) -> bool:
    return _is_row_list(value) and any(find_column(row or (), *answer_names) for row in value[:HEADER_SEARCH_ROWS])


def _is_row_list(value: Any) -> bool:
    return isinstance(value, list) and all(row is None or isinstance(row, dict) for row in value)


def _zip_rows(header: list[Any], grid: Iterable[Any]) -> list[Row]:
    names = [str(name) for name in header]
    return [dict(zip(names, cells, strict=False)) for cells in grid if isinstance(cells, list | tuple)]
