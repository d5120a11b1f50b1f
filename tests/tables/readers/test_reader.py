import csv
import datetime
import gzip
import json

import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from sidestep import SidestepError, tables
from sidestep.io.encoding import decode_text
from sidestep.tables.table_stream import BATCH_ROWS
from tests.pair_tables import HEADER, ROWS, build_csv, build_records, build_zip, convert_pairs_to_rows

JSON_LINES = "".join(json.dumps(row) + "\n" for row in build_records())
BY_COLUMN = {name: [row[index] for row in ROWS] for index, name in enumerate(HEADER)}
TABLE_VARIANTS = {
    "plain": build_csv(),
    "semicolons": build_csv(delimiter=";"),
    "tabs": build_csv(delimiter="\t"),
    "pipes": build_csv(delimiter="|"),
    "all quoted": build_csv(quoting=csv.QUOTE_ALL),
    "old Mac lines": build_csv(lineterminator="\r", quoting=csv.QUOTE_ALL),
    "sep directive": "sep=;\n" + build_csv(delimiter=";"),
    "title": "Pairs, third quarter\nExported by us; not checked\n\n" + build_csv(),
    "padded title": build_csv([["Pairs", *[""] * 5], [""] * 6, HEADER, *ROWS]),
    "metadata above": build_csv(
        [
            ["Ticker:", "AB", "Year:", "2025", "Quarter:", "3"],
            ["Source", "Model", "Date", "Company", "Analyst", "Position"],
            HEADER,
            *ROWS,
        ]
    ),
    "empty rows": build_csv([HEADER, [], ROWS[0], [""] * 6, [" "], *ROWS[1:], []]),
    "empty columns": build_csv([["", *row, "", ""] for row in (HEADER, *ROWS)]),
    "header repeated": build_csv([HEADER, ROWS[0], HEADER, *ROWS[1:]]),
    "concatenated": build_csv([HEADER, ROWS[0]]) + "\ufeff" + build_csv([map(str.upper, HEADER), *ROWS[1:]]),
    "concatenated in another order": build_csv([HEADER, ROWS[0], *(row[::-1] for row in (HEADER, *ROWS[1:]))]),
    "aliases": build_csv([[" ID", "Ticker", "DATE", "Analyst Question", "management-response", "gvkey"], *ROWS]),
    "Q and A": build_csv([["id", "ticker", "date", "Q", "A", "gvkey"], *ROWS]),
    "JSON Lines": JSON_LINES,
    "JSON Lines with blank lines": f"\n{JSON_LINES}\n",
    "JSON": json.dumps(build_records(), indent=2),
    "JSON under a key": json.dumps({"pairs": build_records()}),
    "JSON under a key like a column's": json.dumps({"responses": build_records()}),
    "JSON of turns": json.dumps(
        [row | {"answer": [{"speaker": "Jo", "text": row["answer"]}]} for row in build_records()]
    ),
    "JSON by id": json.dumps({row.pop("id"): row for row in build_records()}),
    "JSON of lists": json.dumps([HEADER, *ROWS]),
    "JSON by column": json.dumps(BY_COLUMN),
    "pandas' columns": json.dumps({name: dict(enumerate(cells)) for name, cells in BY_COLUMN.items()}),
    "pandas' split": json.dumps({"columns": HEADER, "index": [0, 1, 2], "data": ROWS}),
    "gzip": gzip.compress(build_csv().encode()),
    "zip": build_zip({"pairs.csv": build_csv(), "__MACOSX/._pairs.csv": "junk"}),
}


@pytest.mark.parametrize("variant", TABLE_VARIANTS)
def test_every_variant_gives_the_same_pairs(write_file, variant):
    assert convert_pairs_to_rows(tables.read_pairs(write_file(TABLE_VARIANTS[variant]))) == ROWS


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_encodings(write_file, encoding):
    assert convert_pairs_to_rows(tables.read_pairs(write_file(build_csv(), encoding))) == ROWS


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")))
def test_utf8_is_always_detected(text):
    assert decode_text(f"The answer: {text}".encode()) == f"The answer: {text}"


def test_tsv_with_unescaped_quotes(write_file):
    path = write_file('question\tanswer\n"Flat" means what?\tIt means "no growth.\nWhy?\t"Mix," mostly.\n')
    assert [(pair.question, pair.answer) for pair in tables.read_pairs(path)] == [
        ('"Flat" means what?', 'It means "no growth.'),
        ("Why?", '"Mix," mostly.'),
    ]


def test_workbook_with_a_cover_sheet_a_title_and_a_second_table(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as workbook:
        workbook.add_worksheet("Notes").write_row(0, 0, ["Made by", "us"])
        sheet = workbook.add_worksheet("Pairs")
        sheet.write(0, 1, "Third quarter")
        sheet.write_row(2, 1, ["ID", "Date", "Question", "Answer"])
        sheet.write_row(4, 1, [17, None, "How many plants?", 4])
        sheet.write_datetime(4, 2, datetime.date(2025, 1, 2), workbook.add_format({"num_format": "dd/mm/yyyy"}))
        second_sheet = workbook.add_worksheet("More")
        second_sheet.write_row(0, 0, ["question", "reply"])
        second_sheet.write_row(1, 0, ["When?", "Soon."])
    first, second = tables.read_pairs(tmp_path / "book.xlsx")
    assert (first.id, first.date, first.question, first.answer) == ("17", "2025-01-02", "How many plants?", "4")
    assert (second.question, second.answer) == ("When?", "Soon.")


def test_merged_cell_repeats_in_each_row(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.merge_range(0, 1, 0, 3, "A title")
        sheet.write_row(1, 1, ["Ticker", "Question", "Answer"])
        sheet.merge_range(2, 1, 3, 1, "HGCS")
        for row in (2, 3, 4):
            sheet.write_row(row, 2, ["Why?", "Mix."])
    assert [pair.ticker for pair in tables.read_pairs(tmp_path / "book.xlsx")] == ["HGCS", "HGCS", None]


@pytest.mark.parametrize("writer", ["write_dta", "write_sav", "write_xport"])
def test_stata_spss_and_sas(tmp_path, writer):
    pd, pyreadstat = pytest.importorskip("pandas"), pytest.importorskip("pyreadstat")
    frame = pd.DataFrame({"id": [747260.0, 2.0], "question": ["Why?", ""], "answer": ["Mix.", "No."], "n": [1.5, None]})
    getattr(pyreadstat, writer)(frame, tmp_path / "table.dat")
    assert [(pair.id, pair.question, pair.extra) for pair in tables.read_pairs(tmp_path / "table.dat")] == [
        ("747260", "Why?", {"n": 1.5}),
        ("2", "", {"n": None}),
    ]


def test_explicit_columns_override_aliases(write_file):
    path = write_file("Title\nquestion,Asked,Said\nx,Why?,Mix.\n")
    (pair,) = tables.read_pairs(path, question_column="asked", answer_column="SAID")
    assert (pair.question, pair.answer, pair.extra) == ("Why?", "Mix.", {"question": "x"})


def test_explicit_column_overrides_a_metadata_alias(write_file):
    path = write_file("Analyst,Executive\nWhy?,Mix.\n")
    (pair,) = tables.read_pairs(path, question_column="Analyst", answer_column="Executive")
    assert (pair.question, pair.answer, pair.analyst, pair.respondents) == ("Why?", "Mix.", None, None)


def test_every_pair_list_in_a_json_object_is_read(write_file):
    first, *others = build_records()
    pairs = tables.read_pairs(write_file(json.dumps({"train": others, "test": [first]})))
    assert [pair.extra["key"] for pair in pairs] == ["train", "train", "test"]


def test_json_columns_with_a_scalar_value(write_file):
    path = write_file(json.dumps({"ticker": "HGCS", "questions": ["Why?", "When?"], "answers": ["Mix.", "Soon."]}))
    assert [(pair.ticker, pair.answer) for pair in tables.read_pairs(path)] == [("HGCS", "Mix."), ("HGCS", "Soon.")]


def test_data_row_with_known_names_is_not_the_header(write_file):
    path = write_file("speaker,role,type,text\nJo,Analyst,Question,Why?\nBo,Executive,Answer,Mix.\n")
    assert tables.read_table(path)["speaker"].to_pylist() == ["Jo", "Bo"]


def test_rows_with_an_empty_question_or_answer_are_kept(write_file):
    pairs = tables.read_pairs(write_file("question,answer\n,Mix.\nWhy?,\n"))
    assert [(pair.question, pair.answer) for pair in pairs] == [("", "Mix."), ("Why?", "")]


def test_row_without_any_text_is_named(write_file, caplog):
    assert len(list(tables.read_pairs(write_file("id,question,answer\n1,,Mix.\nTotal,,\n")))) == 2
    assert "data row 2 has no question and no answer" in caplog.text


def test_trailing_empty_cells_can_be_omitted(write_file):
    (pair,) = tables.read_pairs(write_file("question,answer,gvkey\nWhy?,Mix.\n"))
    assert (pair.answer, pair.extra) == ("Mix.", {"gvkey": None})


@given(st.lists(st.fixed_dictionaries({}, optional={"id": st.just("7"), "Year": st.just("FY24"), "n": st.integers()})))
def test_rows_with_different_keys_keep_their_cells_and_order(tmp_path_factory, others):
    rows = [{"question": "Why?", "answer": str(number), **row} for number, row in enumerate([{}, *others])]
    path = tmp_path_factory.getbasetemp() / "ragged.json"
    path.write_text(json.dumps(rows))
    pairs = list(tables.read_pairs(path))
    assert [(pair.answer, pair.id == "7", pair.year == 2024, pair.extra.get("n")) for pair in pairs] == [
        (row["answer"], "id" in row, "Year" in row, row.get("n")) for row in rows
    ]


def test_computed_ids_are_unique_and_independent_of_format_and_file_name(write_file):
    rows = [{"question": "Why?", "answer": "Mix."}] * (BATCH_ROWS + 1)
    from_json = [pair.id for pair in tables.read_pairs(write_file(json.dumps(rows), name="a.json"))]
    from_csv = [pair.id for pair in tables.read_pairs(write_file("Question;Answer\n" + "Why?;Mix.\n\n" * len(rows)))]
    assert from_json == from_csv and len(set(from_csv)) == len(rows)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("question,answer\n", "no rows"),
        ("answer,fold\nMix.,1\n", "answers but no questions"),
        ("question,note\nWhy?,1\n", "questions but no answers"),
        ("one,two\n1,2\n", "--question-column"),
        ("question,answer,Question\na,b,c\n", "more than one column"),
        ("question,answer\nWhy?,Mix, mostly.\n", "line 2 has 3 cells"),
        ("id,question,answer,gvkey\n1,Why?,Mix.\nAnd price.,001004\n", "line 3 appears to continue the text of line 2"),
        ('{"question": ["Why?", "When?"], "answer": ["Mix."]}', "question has 2, answer has 1"),
        (build_csv().encode("utf-16-le"), "UTF-16 without a byte-order mark"),
        ('question,answer\nWhy?,Mix.\nWhen?,"In the\nspr', "lines 3 to 4: a quote is not closed"),
        (JSON_LINES + '{"question": "Wh', "line 4 is not valid JSON"),
        ("# Exported today\n" + JSON_LINES, "line 1 is not valid JSON"),
        ('[{"question": "Why?"', "not valid JSON"),
        (JSON_LINES + "".join(f'{{"{key}": 1}}\n' for key in range(17_000)), "different keys"),
        ("[" * 100_000, "nested too deeply"),
        (b"PAR1\x15 and no more", "corrupt or truncated"),
        ("| Question | Answer |\n|---|:---:|\n| Why? | Mix. |\n", "Markdown table"),
        (gzip.compress(build_csv().encode())[:-20], "truncated"),
        ('{"questions": ["Why?", "When?"], "answers": ["Mix.", "Soon."]}\n' * 2, "row 1 has a list of 2 questions"),
        (b"7z\xbc\xaf\x27\x1c", "Unpack it"),
        (b"%PDF-1.7", "is not a table"),
    ],
    ids=lambda value: str(value)[:25],
)
def test_error_names_the_file_and_the_cause(write_file, content, cause):
    with pytest.raises(SidestepError, match=rf"table\.dat: .*{cause}"):
        list(tables.read_pairs(write_file(content)))


@given(st.sampled_from(sorted(TABLE_VARIANTS)), st.integers(0, 400), st.integers(0, 30), st.binary(max_size=4))
def test_corrupt_table_gives_its_intact_rows_or_an_error(tmp_path_factory, variant, start, length, inserted):
    content = (
        TABLE_VARIANTS[variant] if isinstance(TABLE_VARIANTS[variant], bytes) else TABLE_VARIANTS[variant].encode()
    )
    path = tmp_path_factory.getbasetemp() / "corrupt.dat"
    path.write_bytes(content[:start] + inserted + content[start + length :])
    try:
        pairs = list(tables.read_pairs(path))
    except SidestepError as error:
        assert "corrupt.dat" in str(error)
    else:
        # At most 30 bytes are replaced, so one row is intact. A corrupt header can shift its columns.
        assert {pair.answer for pair in pairs} & {cell for row in ROWS for cell in row}
