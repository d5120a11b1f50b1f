import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import sidestep
from sidestep import Label, Pair, SidestepError, UsageError, tables
from sidestep.tables.output_columns import SCORE_COLUMNS
from tests.pair_tables import ROWS, WordScorer, build_call_text, build_records, convert_pairs_to_rows


@pytest.fixture(autouse=True)
def call_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("call.txt").write_text(build_call_text())


def score_source(source, **options):
    return sidestep.score(source, model=WordScorer(), **options)


@pytest.mark.parametrize(
    "source",
    ["call.txt", Path("call.txt"), ["call.txt"], "*.txt", build_call_text().encode(), io.StringIO(build_call_text())],
    ids=lambda source: type(source).__name__,
)
def test_score_accepts_a_transcript(source):
    verdicts = score_source(source)
    assert isinstance(verdicts, list)
    assert [verdict.label for verdict in verdicts] == [Label.FULLY_EVASIVE, Label.DIRECT]


@pytest.mark.parametrize(
    "source",
    [Pair("Why?", "Mix."), iter([Pair("Why?", "Mix.")]), [("Why?", "Mix.")], {"Question": "Why?", "Answer": "Mix."}],
)
def test_score_accepts_pairs(source):
    (verdict,) = score_source(source)
    assert (verdict.pair.question, verdict.label) == ("Why?", Label.DIRECT)


@pytest.mark.parametrize("column", [list, tuple, np.array])
def test_extract_accepts_a_dict_of_columns(column):
    pairs = sidestep.extract({"question": column(["Why?", "When?"]), "answer": column(["Mix.", "Soon."])})
    assert [pair.answer for pair in pairs] == ["Mix.", "Soon."]


def test_columns_of_different_lengths_are_rejected():
    with pytest.raises(SidestepError, match="ticker has 1"):
        sidestep.extract({"question": ["Why?", "When?"], "answer": ["Mix.", "Soon."], "ticker": ["HGCS"]})


def test_extract_accepts_pandas_rows_in_any_form():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"answer": ["Mix.", "Soon."], "question": ["Why?", None]}, dtype="string")
    row_dicts = [dict(row) for _, row in frame.iterrows()]
    for rows in (frame.itertuples(index=False), row_dicts, frame[["question", "answer"]].to_numpy()):
        assert [(pair.question, pair.answer) for pair in sidestep.extract(rows)] == [("Why?", "Mix."), ("", "Soon.")]
    assert [pair.question for pair in sidestep.extract(frame.iloc[0])] == ["Why?"]


def test_unknown_keyword_raises_type_error():
    with pytest.raises(TypeError, match="priors"):
        score_source([Pair("Why?", "Mix.")], priors="balanced")


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_dataframe_round_trip(library):
    module = pytest.importorskip(library)
    verdicts = score_source(
        pa.Table.from_pylist(build_records()) if module is pa else module.DataFrame(build_records())
    )
    assert convert_pairs_to_rows(verdict.pair for verdict in verdicts) == ROWS
    frame = getattr(verdicts, "to_arrow" if module is pa else f"to_{library}")()
    assert pa.table(frame).column_names == [*SCORE_COLUMNS, "gvkey"]
    assert pa.table(frame)["label"].to_pylist() == ["fully_evasive", "direct", "direct"]


def test_pandas_index_nulls_and_mixed_types():
    pd = pytest.importorskip("pandas")
    columns = {"id": [7, 8], "q": ["Why?", None], "a": ["Mix.", 4], "year": [2024, None], 0: [1, "x"]}
    frame = pd.DataFrame(columns | {"date": pd.to_datetime(["2024-01-02", None])}).set_index("id")
    result = score_source(frame).to_pandas()
    assert result[["id", "answer", "0"]].to_numpy().tolist() == [["7", "Mix.", "1"], ["8", "4", "x"]]
    assert (result["year"][7], result["date"][7], result["skipped"][8]) == (2024, "2024-01-02", "no question")


def test_extract_accepts_a_dataframe_of_calls_or_capital_iq_rows(example_call):
    assert [pair.ticker for pair in sidestep.extract(pa.table({"ticker": ["AB"], "content": [build_call_text()]}))] == [
        "AB"
    ] * 2
    export = example_call.with_name("capital_iq.csv")
    from_frame = sidestep.extract(tables.read_table(export))
    assert [pair.answer for pair in from_frame] == [pair.answer for pair in sidestep.extract(export)]


@pytest.mark.parametrize(("last_date", "date_order"), [("28/04/2025 16:30", None), ("05/04/2025", "dmy")])
def test_table_of_calls_has_one_date_order(last_date, date_order):
    calls = {"date": ["03/04/2025", last_date], "content": [build_call_text(), build_call_text("pumps")]}
    assert sidestep.extract(pa.table(calls), date_order=date_order)[0].date == "2025-04-03"


def test_partial_failure_warns_and_total_failure_raises():
    with pytest.warns(UserWarning, match=r"missing\.pdf"):
        assert score_source(["call.txt", "missing.pdf"]).failures == ["missing.pdf: no such file."]
    with pytest.raises(SidestepError, match=r"missing\.pdf: no such file"):
        sidestep.extract("missing.pdf")
    with pytest.raises(SidestepError, match="answers but no questions"):
        score_source(pa.table({"answer": ["Mix."]}))


def test_write_rejects_an_input_path():
    sidestep.extract("call.txt").write("pairs.csv")
    verdicts = score_source("pairs.csv")
    sidestep.score("call.txt", model=WordScorer()).write("note.md")
    assert "Okonkwo" in Path("note.md").read_text()
    verdicts.write("report.html")
    assert "Okonkwo" in Path("report.html").read_text()
    with pytest.raises(UsageError, match="also an input"):
        verdicts.write("pairs.csv")
    Path("calls.csv").write_text("file,ticker\npairs.csv,HGCS\n")
    rescored = score_source(sidestep.extract("pairs.csv", calls="calls.csv"))
    for name in ("pairs.csv", "calls.csv"):
        with pytest.raises(UsageError, match="also an input"):
            rescored.write(name)


def test_tilde_expands_to_the_home_directory(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    sidestep.extract("~/call.txt").write("~/pairs.csv")
    assert Path("pairs.csv").is_file()


@pytest.mark.parametrize(
    ("source", "options"),
    [
        (3, {}),
        (["call.txt", Pair("a", "b")], {}),
        ("call.txt", {"roles": {"Jo": "banker"}}),
        ("call.txt", {"threads": 2}),
        ([Pair("a", "b")], {"calls": "calls.csv"}),
    ],
)
def test_invalid_arguments_raise_usage_error(source, options):
    with pytest.raises(UsageError):
        score_source(source, **options)


def test_the_bundled_model_is_the_default():
    (verdict,) = sidestep.score([("What will margins be next year?", "We do not give guidance on that.")])
    assert verdict.label is Label.FULLY_EVASIVE


def test_import_loads_no_heavy_library():
    code = "import sys, sidestep, sidestep.tables, sidestep.inputs; print(*sys.modules)"
    loaded_modules = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"numpy", "pyarrow", "onnxruntime", "duckdb", "pandas"} & set(loaded_modules)
