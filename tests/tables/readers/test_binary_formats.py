"""Formats that Sidestep reads but does not write. The company in `workbooks/` is fiction."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from sidestep import tables
from tests.pair_tables import HEADER, ROWS, build_records, convert_pairs_to_rows

WORKBOOKS = Path(__file__).with_name("workbooks")


def test_xls_with_a_title_and_a_merged_cell():
    pairs = tables.read_pairs(WORKBOOKS / "pairs.xls")
    assert convert_pairs_to_rows(pairs) == [
        [number, "HGCS", "2025-01-02", "Why?", "Café mix."] for number in ("004", "005")
    ]


def test_ods_with_paragraphs_in_a_cell():
    first, second = tables.read_pairs(WORKBOOKS / "pairs.ods")
    assert (first.ticker, first.date, first.answer, second.answer) == ("HGCS", "2025-01-02", "One.\nTwo.", "Soon.")


@pytest.mark.parametrize("column_options", [{}, {"question_column": "question", "answer_column": "answer"}])
def test_only_sheets_with_pairs_are_read_in_order(tmp_path, column_options):
    sheets = [
        [["ticker", "company", "year", "quarter"], ["HGCS", "Fiction Inc.", 2025, 3]],
        [["question", "answer"], ["Why?", "Mix."]],
        [["id", "question", "answer"], [1, "When?", "Soon."]],
    ]
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as workbook:
        for rows in sheets:
            sheet = workbook.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    assert [pair.answer for pair in tables.read_pairs(tmp_path / "book.xlsx", **column_options)] == ["Mix.", "Soon."]


def test_sheet_with_a_misspelled_header_logs_a_warning(tmp_path, caplog):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as workbook:
        for name, header in (("Q1", "answer"), ("Q2", "anwser")):
            sheet = workbook.add_worksheet(name)
            sheet.write_row(0, 0, ["question", header])
            sheet.write_row(1, 0, ["Why?", "Mix."])
    assert len(list(tables.read_pairs(tmp_path / "book.xlsx"))) == 1
    assert "sheet Q2 lacks questions or answers" in caplog.text


@pytest.mark.parametrize("create_writer", [pa.ipc.new_file, pa.ipc.new_stream])
def test_arrow_files_and_streams(tmp_path, create_writer):
    table = pa.Table.from_pylist(build_records())
    with create_writer(tmp_path / "table.dat", table.schema) as writer:
        writer.write_table(table, max_chunksize=2)
    assert convert_pairs_to_rows(tables.read_pairs(tmp_path / "table.dat")) == ROWS


def test_empty_parquet_keeps_its_columns(tmp_path):
    pq.write_table(pa.Table.from_pylist(build_records()).slice(0, 0), tmp_path / "table.dat")
    assert tables.read_table(tmp_path / "table.dat").column_names == HEADER
