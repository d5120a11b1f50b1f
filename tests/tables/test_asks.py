"""The ask and turn columns, and the ask-level table, in every format."""

import json
from dataclasses import asdict, replace
from itertools import pairwise

import pyarrow as pa
import pytest

import sidestep
from sidestep import Label, SidestepError, UsageError, Verdict, Verdicts, tables
from sidestep.inputs import InputReader, Upload
from sidestep.pipeline.serialization import deserialize_verdicts, serialize_verdicts
from sidestep.records import PAIR_COLUMNS, VERDICT_COLUMNS, Level
from sidestep.tables.asks import ASK_LEVEL_COLUMNS
from sidestep.tables.column_names import find_ask_summary_columns
from sidestep.tables.nested import parse_records
from sidestep.tables.table_stream import BATCH_ROWS
from sidestep.tables.writers.excel import MAX_CELL_CHARACTERS
from tests.asks import QUESTIONS, AskScorer, build_pair, build_verdict
from tests.verdict_reader import read_verdicts


@pytest.fixture(params=["csv", "tsv", "json", "jsonl", "parquet", "xlsx", "dta"])
def output_path(request, tmp_path):
    if request.param == "dta":
        pytest.importorskip("pyreadstat")
    return tmp_path / f"table.{request.param}"


@pytest.fixture
def verdicts():
    pairs = [build_pair("a"), build_pair("b", follows="a"), build_pair("c", answer="", answer_turns=())]
    return Verdicts([*AskScorer().score(pairs), Verdict(build_pair("d"), "no-asks", Label.DIRECT)])


def test_verdicts_round_trip(verdicts, output_path):
    tables.write_verdicts(verdicts, output_path)
    assert list(read_verdicts(output_path)) == verdicts


def test_extract_then_score_gives_the_same_respondents(verdicts, output_path):
    tables.write_pairs([verdict.pair for verdict in verdicts[:2]], output_path)
    rescored = sidestep.score(output_path, model=AskScorer())
    assert rescored == verdicts[:2]
    assert [ask.respondent for ask in rescored[0].asks] == ["Cleo Hart", "Finn Adair", None]


def test_scores_can_be_rescored(verdicts, output_path):
    verdicts.write(output_path)
    first, second, *_ = sidestep.score(output_path, model=AskScorer()).to_arrow().to_pylist()
    assert (first["asks"][1]["respondent"], second["follows"]) == ("Finn Adair", "a")
    assert first["topic"] == first["input_topic"] == "margins"


def test_new_columns_follow_the_existing_ones_and_have_fixed_types(verdicts):
    table = verdicts.to_arrow()
    table.validate(full=True)
    added = ["asks", "ask_count", "open_ask_count", "topic", "forward_looking", "follows", "answer_turns"]
    assert table.column_names == [*PAIR_COLUMNS, *VERDICT_COLUMNS, *added]
    assert table["asks"].to_pylist() == [*[list(map(asdict, verdicts[0].asks))] * 2, [], None]
    assert table["open_ask_count"].to_pylist() == [2, 2, 0, None]
    assert table["forward_looking"].to_pylist() == [True, True, None, None]
    assert table.schema == Verdicts().to_arrow().schema
    assert table.to_pylist() == list(map(tables.build_verdict_row, verdicts))


def test_data_frames_round_trip(verdicts):
    pytest.importorskip("pandas")
    pytest.importorskip("polars")
    assert list(read_verdicts(verdicts.to_pandas())) == verdicts
    assert list(read_verdicts(verdicts.to_polars())) == verdicts
    assert len(Verdicts(verdicts[:2]).to_polars(level="ask")) == 6


def test_asks_longer_than_an_excel_cell_round_trip(tmp_path):
    verdict = build_verdict(build_pair())
    verdict = replace(verdict, asks=verdict.asks * 200)
    assert len(json.dumps(tables.build_verdict_row(verdict)["asks"])) > 2 * MAX_CELL_CHARACTERS
    tables.write_verdicts([verdict], tmp_path / "long.xlsx")
    assert list(read_verdicts(tmp_path / "long.xlsx")) == [verdict]


def test_asks_survive_a_parquet_rewrite_for_a_late_column(tmp_path):
    verdicts = [build_verdict(build_pair())] * BATCH_ROWS + [build_verdict(build_pair(extra={"gvkey": "001"}))]
    tables.write_verdicts(verdicts, tmp_path / "late.parquet")
    table = tables.read_table(tmp_path / "late.parquet")
    assert pa.types.is_list(table["asks"].type)
    assert table["asks"][0].as_py() == table["asks"][-1].as_py() == list(map(asdict, verdicts[0].asks))


@pytest.mark.parametrize("level", ["pair", "ask"])
def test_input_columns_with_reserved_names_are_kept(level):
    extra = {"topic": "ESG", "asks": "two", "follows": "CEO", "answer_turns": "3", "label": "direct"}
    verdicts = sidestep.score([{"question": "Why?", "answer": "Mix."} | extra], model=AskScorer())
    row = verdicts.to_arrow(level=level).to_pylist()[0]
    assert {name: row[f"input_{name}"] for name in extra} == extra
    assert row["follows"] is None


def test_topic_and_asks_are_extra_columns_without_the_ask_counts():
    assert find_ask_summary_columns(["question", "answer", "label", "topic", "asks"]) == []


def test_turns_beyond_an_edited_answer_are_not_used(caplog):
    (pair,) = sidestep.extract([tables.build_pair_row(build_pair()) | {"answer": "Four."}])
    assert pair.answer_turns == () and len(pair.extra["answer_turns"]) == 2
    assert "answer_turns" in caplog.text


def test_malformed_asks_error_names_the_field():
    with pytest.raises(ValueError, match=r"0\.status"):
        parse_records("asks", '[{"text": "Why?", "status": "dodged"}]')


def test_follows_gets_the_suffix_of_a_repeated_id(example_call):
    content = example_call.read_bytes()
    pairs = list(InputReader([Upload(name, content) for name in "abc"], cores=1))
    links = [(pair.follows, previous.id) for previous, pair in pairwise(pairs) if pair.follows]
    assert len({pair.id for pair in pairs}) == len(pairs)
    assert len(links) >= 3
    assert all(follows == previous_id for follows, previous_id in links)


@pytest.mark.parametrize("model", ["asks-1", "lone surrogate \ud83d"])
def test_serialization_round_trips(verdicts, model):
    verdicts = [replace(verdict, model=model) for verdict in verdicts]
    assert deserialize_verdicts(serialize_verdicts(verdicts), [verdict.pair for verdict in verdicts]) == verdicts


def test_the_ask_level_has_one_row_per_ask(verdicts, output_path):
    Verdicts(verdicts[:3]).write(output_path, level="ask")
    table = tables.read_table(output_path)
    assert tuple(table.column_names) == ASK_LEVEL_COLUMNS
    assert table["id"].to_pylist() == list("aaabbb")
    assert list(map(int, table["ask_number"].to_pylist())) == [1, 2, 3] * 2
    assert table["text"].to_pylist() == list(QUESTIONS) * 2
    assert table["respondent"].to_pylist() == ["Cleo Hart", "Finn Adair", None] * 2
    for read in (sidestep.extract, lambda path: list(read_verdicts(path))):
        with pytest.raises(SidestepError, match="one row an ask"):
            read(output_path)


def test_ask_rows_equal_ask_batches():
    verdicts = Verdicts([build_verdict(build_pair(extra={"gvkey": "001", "status": "final"}))])
    rows = list(tables.build_score_rows(verdicts, Level.ASK))
    assert rows == verdicts.to_arrow(level="ask").to_pylist()
    assert (rows[0]["gvkey"], rows[0]["input_status"], rows[0]["status"]) == ("001", "final", "answered")


def test_the_ask_level_warns_of_failed_pairs():
    verdicts = sidestep.score([build_pair("a"), build_pair("b", answer="FAIL")], model=AskScorer())
    with pytest.warns(UserWarning, match=r"1 of the pairs failed: timeout \(no rows for id b\)"):
        assert len(verdicts.to_arrow(level="ask")) == 3


def test_the_ask_level_is_rejected_where_it_does_not_apply(verdicts, tmp_path):
    with pytest.raises(UsageError, match="no-asks does not"):
        verdicts.write(tmp_path / "asks.csv", level="ask")
    with pytest.raises(UsageError, match="requires a table output"):
        verdicts.write(tmp_path / "asks.html", level="ask")
    with pytest.raises(UsageError, match="unscored pairs"):
        sidestep.Pairs([build_pair()]).to_arrow(level="ask")
    with pytest.raises(UsageError, match="'pair' or 'ask'"):
        verdicts.to_arrow(level="asks")
    assert not list(tmp_path.iterdir())
