"""Reader for Excel and OpenDocument workbooks."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import IO, Any

import python_calamine as calamine

from sidestep.console import get_logger
from sidestep.errors import SidestepError
from sidestep.io.format_version import check_format_version
from sidestep.tables.cell_parsing import narrow_float
from sidestep.tables.column_names import find_column
from sidestep.tables.pairs import ColumnMapping
from sidestep.tables.readers.header_detection import find_header, read_grid, split_header
from sidestep.tables.table_stream import FORMAT_VERSION, HEADER_SEARCH_ROWS, VERSION_KEY, ReadOptions, TableStream

logger = get_logger(__name__)

CONTINUATION_SHEET = "continued"
"""The sheet that stores the text over a cell's limit. Its columns are sheet, row, column and text."""
_PROPERTIES_PATH = "docProps/custom.xml"
_VERSION_PROPERTY = re.compile(rf'name="{re.escape(VERSION_KEY)}"><[^>]+>([^<]*)<')

type _Continuations = dict[tuple[str, int], list[tuple[int, str]]]
"""The column index and the text to append, by sheet name and row number."""


def read_workbook(stream: IO[bytes], options: ReadOptions) -> TableStream:
    """Return a `TableStream` over the visible sheets of the workbook in `stream` that contain pairs, in order.

    If no sheet contains pairs, the sheets with the highest-scoring header are used.
    """
    check_format_version(options.name, version := _read_version(stream), FORMAT_VERSION)
    sheets, hidden_sheets = _load_sheets(stream, options.name)
    for sheet in hidden_sheets:
        if sheet.height and _has_table(sheet, options):
            logger.warning(
                "warning: %s: sheet %s is hidden and is skipped. Unhide it to read it.", options.name, sheet.name
            )
    has_continuations = version and sheets and sheets[-1].name == CONTINUATION_SHEET
    continuations = _read_continuations(sheets.pop()) if has_continuations else {}
    if not (headers := [(_score_header(sheet, options), sheet) for sheet in sheets if sheet.height]):
        raise SidestepError(f"{options.name}: is empty.")
    (best_score, _, best_header), _ = max(headers, key=lambda entry: entry[0][:2])
    tables = []
    for (score, _, header), sheet in headers:
        if score == best_score if best_score else header == best_header:
            tables.append(
                read_grid(*split_header(_iter_rows(sheet, continuations), lambda cells: cells, options), options)
            )
        elif best_score and any(ColumnMapping().find_columns(header)):
            logger.warning("warning: %s: sheet %s lacks questions or answers and is skipped.", options.name, sheet.name)
    return TableStream(options.name, tables[0].columns, (row for table in tables for row in table.rows))


def _read_version(stream: IO[bytes]) -> str | None:
    if not zipfile.is_zipfile(stream):
        return None
    with zipfile.ZipFile(stream) as archive:
        properties = archive.read(_PROPERTIES_PATH) if _PROPERTIES_PATH in archive.namelist() else b""
    match = _VERSION_PROPERTY.search(properties.decode(errors="replace"))
    return match[1] if match else None


def _load_sheets(stream: IO[bytes], name: str) -> tuple[list[Any], list[Any]]:
    """Return the visible and the hidden worksheets of the workbook in `stream`; `name` prefixes errors."""
    stream.seek(0)
    try:
        workbook = calamine.CalamineWorkbook.from_filelike(stream)
        visible_sheets: list[Any] = []
        hidden_sheets: list[Any] = []
        for sheet in workbook.sheets_metadata:
            if sheet.typ == calamine.SheetTypeEnum.WorkSheet:
                is_visible = sheet.visible == calamine.SheetVisibleEnum.Visible
                (visible_sheets if is_visible else hidden_sheets).append(_load_sheet(workbook, sheet.name))
        return visible_sheets, hidden_sheets
    except calamine.PasswordError as error:
        raise SidestepError(f"{name}: is encrypted. Save it without a password.") from error
    except calamine.CalamineError as error:
        raise SidestepError(
            f"{name}: cannot be read as a workbook: {error}. If it is an old Word file, save it as .docx."
        ) from error


def _load_sheet(workbook: Any, name: str) -> Any:
    try:
        return workbook.get_sheet_by_name(name, load_merged_cells=True)
    except calamine.MergedCellsNotSupported:
        return workbook.get_sheet_by_name(name, load_merged_cells=False)


def _find_vertical_merges(sheet: Any) -> dict[int, list[tuple[int, int]]]:
    """Return the vertically merged ranges of `sheet` as (column index, last row number) by first row number."""
    merges: dict[int, list[tuple[int, int]]] = {}
    with suppress(calamine.CalamineError):
        for (top, column), (bottom, _) in sheet.merged_cell_ranges:
            if bottom > top and 0 <= column - sheet.start[1] < sheet.width:
                merges.setdefault(top + 1, []).append((column - sheet.start[1], bottom + 1))
    return merges


def _score_header(sheet: Any, options: ReadOptions) -> tuple[int, int, list[str]]:
    """Return the required-column score, the known-name count and the column names of the header of `sheet`.

    The score counts the matches of `options.expected_columns` or, if that is empty, is 1 if both text columns exist.
    """
    head = list(islice(sheet.iter_rows(), HEADER_SEARCH_ROWS))
    header_index, known_name_count = find_header(head, options.expected_columns)
    names = [str(cell) for cell in head[header_index] if cell != ""]
    if options.expected_columns:
        return sum(find_column(names, name) is not None for name in options.expected_columns), known_name_count, names
    return all(ColumnMapping().find_columns(names)), known_name_count, names


def _has_table(sheet: Any, options: ReadOptions) -> bool:
    score, known_name_count, _ = _score_header(sheet, options)
    return score > 0 or known_name_count >= 2


def _read_continuations(sheet: Any) -> _Continuations:
    continuations: _Continuations = {}
    for sheet_name, row_number, column_number, text in islice(sheet.iter_rows(), 1, None):
        continuations.setdefault((sheet_name, int(row_number)), []).append((int(column_number) - 1, text))
    return continuations


def _iter_rows(sheet: Any, continuations: _Continuations) -> Iterator[list[Any]]:
    """Yield the cells of each row of `sheet`, with overflow text from `continuations` appended.

    The value of a vertically merged cell, such as a ticker, is repeated in each row of its range.
    """
    merges = _find_vertical_merges(sheet)
    merged_cells: dict[int, tuple[Any, int]] = {}
    for row_number, row in enumerate(sheet.iter_rows(), start=1):
        merged_cells |= {column: (row[column], last_row) for column, last_row in merges.get(row_number, ())}
        for column, (cell, last_row) in merged_cells.items():
            row[column] = cell if row_number <= last_row else row[column]
        for column, text in continuations.get((sheet.name, row_number), ()):
            row[column] += text
        yield list(map(narrow_float, row))
