"""Writer for Excel workbooks. Text is never written as a formula and never truncated."""

import datetime
import math
import tempfile
from collections.abc import Iterable, Sequence
from itertools import chain, count, islice
from typing import IO, Any

import pyarrow as pa
import xlsxwriter

from sidestep.console import get_logger
from sidestep.tables.arrow import convert_record_batch
from sidestep.tables.cell_parsing import convert_to_text
from sidestep.tables.readers.excel import CONTINUATION_SHEET
from sidestep.tables.table_stream import FORMAT_VERSION, VERSION_KEY

logger = get_logger(__name__)

MAX_ROWS = 1_048_575
MAX_CELL_CHARACTERS = 32_767
_EXACT_LIMIT = 10**15
_COLUMN_WIDTHS = {
    "question": 60,
    "answer": 80,
    "analyst": 20,
    **dict.fromkeys(("ask", "text", "evidence"), 50),
    **dict.fromkeys(("company", "respondents", "respondent"), 24),
}


def write_workbook(batches: Iterable[pa.RecordBatch], schema: pa.Schema, sink: IO[bytes]) -> None:
    """Write `batches` with `schema` to `sink` as an Excel workbook.

    Rows beyond `MAX_ROWS` overflow to additional sheets, and text over the cell length limit to a final sheet.
    """
    rows = (row for batch in batches for row in zip(*convert_record_batch(batch).columns.values(), strict=True))
    with tempfile.TemporaryDirectory() as temp_directory:
        workbook = _WorkbookWriter(sink, temp_directory)
        workbook.add_sheet("sidestep", schema.names, islice(rows, MAX_ROWS))
        for number, row in zip(count(2), rows, strict=False):
            workbook.add_sheet(f"sidestep {number}", schema.names, chain([row], islice(rows, MAX_ROWS - 1)))
        workbook.close()


class _WorkbookWriter:
    def __init__(self, sink: IO[bytes], temp_directory: str) -> None:
        self._workbook = xlsxwriter.Workbook(
            sink, {"constant_memory": True, "tmpdir": temp_directory, "use_zip64": True}
        )
        self._workbook.set_custom_property(VERSION_KEY, str(FORMAT_VERSION))
        self._header_format = self._workbook.add_format({"bold": True})
        self._date_format = self._workbook.add_format({"num_format": "yyyy-mm-dd"})
        self._datetime_format = self._workbook.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        self._continuations: list[tuple[str, int, int, str]] = []

    def add_sheet(self, name: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        sheet = self._workbook.add_worksheet(name)
        sheet.freeze_panes(1, 0)
        for column, column_name in enumerate(header):
            sheet.set_column(column, column, _COLUMN_WIDTHS.get(column_name, 14))
            sheet.write_string(0, column, column_name, self._header_format)
        row = 0
        for row, cells in enumerate(rows, start=1):
            for column, cell in enumerate(cells):
                if cell is not None:
                    self._write_cell(sheet, row, column, cell)
        sheet.autofilter(0, 0, row, max(len(header) - 1, 0))

    def _write_cell(self, sheet: Any, row: int, column: int, cell: Any) -> None:
        if isinstance(cell, bool):
            sheet.write_boolean(row, column, cell)
        elif (isinstance(cell, float) and math.isfinite(cell)) or (isinstance(cell, int) and abs(cell) < _EXACT_LIMIT):
            sheet.write_number(row, column, cell)
        elif isinstance(cell, datetime.date) and cell.year > 1900 and not getattr(cell, "tzinfo", None):
            is_datetime = isinstance(cell, datetime.datetime)
            sheet.write_datetime(row, column, cell, self._datetime_format if is_datetime else self._date_format)
        elif text := convert_to_text(cell):
            size = (
                MAX_CELL_CHARACTERS
                if text.isascii() or len(text.encode("utf-16-le")) <= 2 * MAX_CELL_CHARACTERS
                else MAX_CELL_CHARACTERS // 2
            )
            self._write_text(sheet, row, column, text[:size])
            self._continuations += [
                (sheet.name, row + 1, column + 1, text[start : start + size]) for start in range(size, len(text), size)
            ]

    def _write_text(self, sheet: Any, row: int, column: int, text: str) -> None:
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would insert this as raw markup.
            sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:])
        else:
            sheet.write_string(row, column, text)

    def close(self) -> None:
        if continuations := list(self._continuations):
            self.add_sheet(CONTINUATION_SHEET, ("sheet", "row", "column", "text"), continuations)
            logger.warning("warning: text over Excel's cell limit continues in the sheet '%s'.", CONTINUATION_SHEET)
        try:
            self._workbook.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from error  # The wrapped OSError.
