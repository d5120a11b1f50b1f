"""Rows with another encoding, an unquoted delimiter or an unquoted line break are reported and never returned."""

import csv
import io
import json
import re

import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from sidestep import SidestepError, tables
from sidestep.tables.readers.formats import open_table
from sidestep.tables.table_stream import ReadOptions
from tests.pair_tables import build_csv

UTF8_ROW = {"question": "What’s the margin in €?", "answer": "It’s 41 percent — up."}
CP1252_ROW = {"question": "Is José staying?", "answer": "Yes."}


def read_answers(content):
    """Return the `answer` cells of `content`, and the row errors joined as one string."""
    errors = []
    stream = io.BytesIO(content if isinstance(content, bytes) else content.encode())
    rows = open_table(stream, ReadOptions("table", on_row_error=errors.append)).rows
    return [row["answer"] for row in rows], "\n".join(errors)


@pytest.mark.parametrize("bad_index", [0, 1, 2])
@pytest.mark.parametrize("is_json", [False, True])
def test_line_in_another_encoding_is_named(bad_index, is_json):
    def encode_row(row, encoding):
        return (json.dumps(row, ensure_ascii=False) if is_json else ",".join(row.values())).encode(encoding)

    lines = [encode_row(UTF8_ROW, "utf-8")] * 2
    lines.insert(bad_index, encode_row(CP1252_ROW, "cp1252"))
    answers, errors = read_answers(b"\n".join(lines if is_json else [b"question,answer", *lines]))
    assert answers == [UTF8_ROW["answer"]] * 2
    assert f"line {bad_index + (1 if is_json else 2)} has a different encoding" in errors


def test_utf8_line_in_a_windows_1252_file_is_named():
    content = "question,answer\nWhy?,“NESTLÉ’s café” – €5.\n".encode("cp1252") + 'When?,"Soon.\nIt’s May."\n'.encode()
    answers, errors = read_answers(content)
    assert answers == ["“NESTLÉ’s café” – €5."]
    assert "line 4 has a different encoding" in errors


def test_json_document_with_two_encodings_is_rejected():
    with pytest.raises(SidestepError, match="line 2 has a different encoding"):
        read_answers('[{"answer": "It’s €5."},\n'.encode() + '{"answer": "José"}]'.encode("cp1252"))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_first_accent_after_9_mb(encoding):
    content = "question,answer\n" + f"Why?,{'x' * 100_000}.\n" * 95 + "Who?,José"
    answers, errors = read_answers(content.encode(encoding))
    assert (len(answers), answers[-1], errors) == (96, "José", "")


@pytest.mark.parametrize(
    ("header", "damaged_rows", "cause"),
    [
        ("question,answer", "Why?,Costs first.\nAs for the margin, it was 41.", "line 3 appears to continue.*line 2"),
        ("question,answer", "Why?,Costs first.\nAs for the margin, Tom knows.", "line 3 appears to continue"),
        ("question,answer", "Why?,Costs first.\nThen price.", "line 3 appears to continue"),
        ("question,answer", "Why?,Costs first.\nThen price, mix, and freight.", "line 3 appears to continue"),
        ("question,answer", "Why?,Costs first.\nWe sold 1,200 units.", "line 3 appears to continue"),
        ("question,answer", "Why?,Costs first.\nThen price.\nThen, at last, mix.", "line 4 has 3 cells"),
        ("question,answer,ticker", "Why?,Costs first.\nThen price.,HGCS", "line 3 appears to continue"),
        ("question,answer,ticker", "Why?,Costs first.\nThen, price.,HGCS", "line 3 appears to continue"),
        ("question,answer,ticker,year", "Why?,Well, it was 41 percent.,HGCS", "line 2 has a ',' inside a sentence"),
        ("question,answer,ticker,year", "Why?,Well, I doubt it.,HGCS", "line 2 has a ',' inside a sentence"),
        ("question,answer,ticker,year", "Why?,In the U.S., it rose.,HGCS", "line 2 has a ',' inside a sentence"),
        ("question,answer,ticker,year", "Why?,We sold 1,200 units.,HGCS", "line 2 has a ',' inside a sentence"),
        ("question,answer,ticker", "So, why?,Mix.", "line 2 has a ',' inside a sentence"),
    ],
)
def test_split_rows_are_reported_and_dropped(header, damaged_rows, cause):
    answers, errors = read_answers(f"{header}\n{damaged_rows}\nWhen?,In May.{',1' * (header.count(',') - 1)}\n")
    assert answers == ["In May."]
    assert re.search(cause, errors)


@pytest.mark.parametrize(
    ("next_line", "cause"), [("Source: our notes", "line 3 has 1 cell"), ("So, when?,Soon.", "line 3 has 3 cells")]
)
def test_row_above_a_footer_or_an_unrelated_error_is_kept(next_line, cause):
    answers, errors = read_answers(f"question,answer\nWhy?,Mix.\n{next_line}\n")
    assert answers == ["Mix."]
    assert cause in errors


@pytest.mark.parametrize(
    "content",
    [
        "question, answer\nTell me about margins, they rose\nWhen?, Soon.",
        "question,answer\nTell me about margins, they rose\nWhen?, Soon.",
        "question,answer\nWhy?, because of mix\nWhen?,Soon.",
        'question,answer\n"Tell me about margins", they rose\nWhen?,Soon.',
        'question,answer\nTell me about margins, They rose.\nWhen?,"Soon, I hope."',
        "question,answer,ticker\nWhy?,Mix.\nWhen?,May",
        "question,answer,ticker\nWhy?,Mix.\nTell me when.,In May",
    ],
)
def test_spaces_after_delimiters_and_omitted_cells_are_not_damage(content):
    answers, errors = read_answers(content)
    assert (len(answers), errors) == (2, "")


@given(
    st.lists(
        st.lists(st.text('aB1 ,.?"\n', min_size=1).map(str.strip).filter(bool), min_size=3, max_size=3), min_size=1
    ),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_quoted_csv_is_never_reported(rows, quoting):
    content = build_csv([["question", "answer", "note"], *rows], quoting=quoting)
    assert read_answers(content) == ([answer for _, answer, _ in rows], "")


def test_hidden_sheet_of_pairs_is_named(tmp_path, caplog):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as workbook:
        for name, header in [("Q1", "question answer"), ("Q2", "question answer"), ("Lookup", "code meaning")]:
            sheet = workbook.add_worksheet(name)
            sheet.write_row(0, 0, header.split())
            sheet.write_row(1, 0, ["When?", name])
            if name != "Q1":
                sheet.hide()
    assert [pair.answer for pair in tables.read_pairs(tmp_path / "book.xlsx")] == ["Q1"]
    assert "sheet Q2 is hidden" in caplog.text
    assert "Lookup" not in caplog.text
