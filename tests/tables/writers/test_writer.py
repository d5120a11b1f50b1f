import csv
import json
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidestep import Pair, SidestepError, UsageError, tables
from sidestep.tables.arrow import build_record_batches
from sidestep.tables.output_columns import SCORE_COLUMNS
from sidestep.tables.writers import excel
from tests.pair_tables import ROWS, WordScorer, build_csv, convert_pairs_to_rows
from tests.verdict_reader import read_verdicts

FORMULAS = ["=HYPERLINK(A1)", "+1 for that", "- Yes.", "@SUM(A1)", "'=already", "<r>rich</r>"]


@pytest.fixture(params=["csv", "tsv", "csv.gz", "json", "jsonl", "parquet", "xlsx", "dta"])
def output(request, tmp_path):
    if request.param == "dta":
        pytest.importorskip("pyreadstat")
    return tmp_path / f"out.{request.param}"


def test_verdicts_round_trip(write_file, output):
    verdicts = list(WordScorer().score(tables.read_pairs(write_file(build_csv()))))
    assert tables.write_verdicts(verdicts, output) == 3
    assert list(read_verdicts(output)) == verdicts
    assert convert_pairs_to_rows(tables.read_pairs(output))[0][:5] == ROWS[0][:5]
    assert tables.read_table(output).column_names == [*SCORE_COLUMNS, "gvkey"]


def test_special_characters_and_long_text_round_trip(output):
    texts = [*FORMULAS, "-5", "line\nbreak\ttab", "😀 中文", "_x0041_", "long " * 14_000 + "end"]
    tables.write_pairs([Pair("Why?", text) for text in texts], output)
    assert [pair.answer for pair in tables.read_pairs(output)] == texts


def test_batches_with_different_schemas_keep_every_value(output):
    groups = [{"n": 1, "big": 2**60 + 1}, {"n": 1.5, "big": 0.5, "late": "x"}, {"n": "many", "late": None}]
    tables.write_batches((batch for row in groups for batch in build_record_batches([{"id": "a", **row}])), output)
    table = tables.read_table(output).to_pydict()
    assert table["n"] == ["1", "1.5", "many"]
    assert table["big"] == [str(2**60 + 1), "0.5", None]
    assert table["late"] == [None, "x", None]


def test_cells_of_any_type_can_be_written(output):
    cells = {"list": [1, 2], "object": {"a": {}}, "nan": float("nan"), "flag": True, "huge": 10**20, "half": "\ud83d"}
    assert tables.write_pairs([Pair("Why?", "Mix \ud83d", extra=cells)], output) == 1
    (pair,) = tables.read_pairs(output)
    assert str(pair.extra["huge"]) == str(10**20)
    assert pair.extra["nan"] is None or pair.extra["nan"] != pair.extra["nan"]


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0")), min_size=1, max_size=5))
def test_any_text_round_trips_in_csv_and_json(tmp_path_factory, texts):
    for name in ("any.csv", "any.jsonl"):
        path = tmp_path_factory.getbasetemp() / name
        tables.write_pairs([Pair("Why?", text) for text in texts], path)
        assert [pair.answer for pair in tables.read_pairs(path)] == texts


def test_formulas_are_escaped(tmp_path):
    pairs = [Pair("Why?", text, extra={"=name": "-1.5"}) for text in FORMULAS]
    tables.write_pairs(pairs, tmp_path / "out.csv")
    tables.write_pairs(pairs, tmp_path / "out.xlsx")
    rows = list(csv.DictReader((tmp_path / "out.csv").open()))
    assert not any(row["answer"].startswith(tuple("=+-@")) for row in rows)
    assert rows[0]["'=name"] == "-1.5"
    assert b"<f>" not in zipfile.ZipFile(tmp_path / "out.xlsx").read("xl/worksheets/sheet1.xml")


def test_colliding_column_gets_the_input_prefix():
    pair = Pair("Why?", "Mix.", extra={"Label": "direct", "model": "old", "input_model": "older", "date": "soon"})
    (verdict,) = WordScorer().score([pair])
    extra_items = list(tables.build_verdict_row(verdict).items())[-4:]
    assert extra_items == [
        ("input_label", "direct"),
        ("input_model_2", "old"),
        ("input_model", "older"),
        ("input_date", "soon"),
    ]
    assert tables.build_pair_row(pair)["Label"] == "direct"


def test_rows_over_the_sheet_limit_continue_on_the_next_sheet(tmp_path, monkeypatch):
    monkeypatch.setattr(excel, "MAX_ROWS", 2)
    tables.write_pairs([Pair("Why?", str(number)) for number in range(5)], tmp_path / "out.xlsx")
    assert [pair.answer for pair in tables.read_pairs(tmp_path / "out.xlsx")] == list("01234")


def test_stata_names_and_types_are_valid(tmp_path):
    pd = pytest.importorskip("pandas")
    pytest.importorskip("pyreadstat")
    pair = Pair("Why?", "Mix.", year=2024, extra={"2nd opinion": "x", "if": 1, "a" * 40: 1.5, "a" * 41: None})
    tables.write_pairs([pair], tmp_path / "out.dta")
    frame = pd.read_stata(tmp_path / "out.dta")
    assert list(frame.columns[-4:]) == ["_2nd_opinion", "_if", "a" * 32, "a" * 30 + "_2"]
    assert frame["year"].tolist() == [2024]


@pytest.mark.parametrize(("module", "name"), [("parquet", "out.parquet"), ("excel", "out.xlsx"), ("stata", "out.dta")])
def test_newer_format_version_is_rejected(tmp_path, monkeypatch, module, name):
    if module == "stata":
        pytest.importorskip("pyreadstat")
    monkeypatch.setattr(f"sidestep.tables.writers.{module}.FORMAT_VERSION", 2)
    tables.write_pairs([Pair("Why?", "Mix.")], tmp_path / name)
    with pytest.raises(SidestepError, match=r"format 2.*Upgrade"):
        tables.read_table(tmp_path / name)


def test_symlink_loop_output_is_rejected(tmp_path):
    (tmp_path / "out.csv").symlink_to("out.csv")
    with pytest.raises(SidestepError, match="cannot be written"):
        tables.check_output(tmp_path / "out.csv", [])


def test_parquet_checksum_detects_a_changed_byte(tmp_path):
    path = tmp_path / "out.parquet"
    tables.write_pairs([Pair("Why?", "Up 40%.")], path)
    path.write_bytes(path.read_bytes().replace(b"Up 40%", b"Up 90%"))
    with pytest.raises(SidestepError, match="corrupt"):
        list(tables.read_pairs(path))


def test_empty_table_keeps_its_columns_and_metadata(tmp_path):
    tables.write_batches(
        pa.schema([("id", pa.string())], metadata={"made": "here"}).empty_table(), tmp_path / "out.parquet"
    )
    schema = pq.read_schema(tmp_path / "out.parquet")
    assert (schema.names, schema.metadata[b"made"], schema.metadata[b"sidestep.format"]) == (["id"], b"here", b"1")


def test_json_lines_escapes_unicode_line_breaks(capfd):
    tables.write_pairs([Pair("Why?\u2028", "Mix.\x85")], None, "jsonl")
    (line,) = capfd.readouterr().out.splitlines()
    assert json.loads(line)["question"] == "Why?\u2028"


def test_failed_write_keeps_the_existing_file(output):
    def iter_pairs():
        yield Pair("Why?", "Mix.")
        raise SidestepError("stopped")

    output.write_text("old")
    with pytest.raises(SidestepError, match="stopped"):
        tables.write_pairs(iter_pairs(), output)
    assert [path.read_text() for path in output.parent.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("name", "format"), [("out.txt", None), ("out", None), ("out.xlsx.gz", None), ("out.csv", "csv")]
)
def test_invalid_output_raises_usage_error(tmp_path, name, format):
    with pytest.raises(UsageError):
        tables.check_output(tmp_path / name, [], format)
