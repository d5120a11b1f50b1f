"""`sidestep score` with a scorer that finds asks."""

import json
from dataclasses import replace
from itertools import islice
from pathlib import Path

import pytest

from sidestep import SidestepError, tables
from sidestep.pipeline import resume
from sidestep.reports.html import render_scores
from sidestep.scoring import loader
from tests.asks import ANSWERS, QUESTIONS, AskScorer, build_pair, build_verdict
from tests.verdicts import KeywordScorer

PERIOD = {"year": 2025, "quarter": 3}


@pytest.fixture(autouse=True)
def scorer(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scorer = AskScorer()
    monkeypatch.setattr(loader, "load", lambda *_, **__: scorer)
    tables.write_pairs(
        [build_pair(pair_id, position=position, **PERIOD) for position, pair_id in enumerate("abc", 1)],
        Path("pairs.csv"),
    )
    return scorer


def test_ask_rows_go_to_standard_output(cli):
    result = cli("score", "pairs.csv", "--level", "ask", "--format", "json")
    rows = json.loads(result.out)
    assert (result.code, len(rows)) == (0, 9)
    assert [rows[4][name] for name in ("id", "ask_number", "topic", "respondent")] == ["b", 2, "margins", "Finn Adair"]


def test_failed_pairs_are_reported_by_id(cli):
    Path("pairs.csv").write_text("id,question,answer\na,Why?,Mix.\nb,When?,FAIL\n")
    result = cli("score", "pairs.csv", "--level", "ask", "-o", "asks.csv")
    assert result.code == 1 and "1 of the pairs failed: timeout (no rows for id b)" in result.err
    assert tables.read_table("asks.csv")["id"].to_pylist() == ["a"] * 3


def test_scorer_without_asks_is_rejected_before_scoring(cli, scorer):
    scorer.supports_asks = False
    result = cli("score", "pairs.csv", "--level", "ask", "-o", "asks.csv")
    assert (result.code, scorer.scored_count) == (2, 0) and "asks-1 does not" in result.err
    assert not Path("asks.csv").exists()


@pytest.mark.parametrize("options", [("-o", "asks.parquet"), ("--format", "json"), ()])
def test_undeclared_ask_support_is_rejected_at_the_first_verdict(cli, monkeypatch, options):
    scorer = KeywordScorer()
    monkeypatch.setattr(loader, "load", lambda *_, **__: scorer)
    result = cli("score", "pairs.csv", "--level", "ask", *options)
    assert (result.code, result.out, scorer.scored) == (2, "", 1)
    assert [path.name for path in Path().iterdir()] == ["pairs.csv"]


def test_interrupted_job_resumes_with_its_asks(cli, scorer, monkeypatch):
    def score_two_then_fail(pairs):
        yield from islice(AskScorer().score(pairs), 2)
        raise SidestepError("stopped")

    with monkeypatch.context() as patch:
        patch.setattr(resume, "SAVE_INTERVAL_SECONDS", 0)
        patch.setattr(scorer, "score", score_two_then_fail)
        assert cli("score", "pairs.csv", "--level", "ask", "-o", "resumed.csv").code == 1
    assert cli("score", "pairs.csv", "--level", "ask", "-o", "resumed.csv").code == 0
    assert scorer.scored_count == 1
    cli("score", "pairs.csv", "--level", "ask", "-o", "whole.csv")
    assert Path("resumed.csv").read_bytes() == Path("whole.csv").read_bytes()


@pytest.mark.parametrize("command", ["score", "summarize"])
def test_an_ask_level_file_is_not_read_as_pairs(cli, command):
    cli("score", "pairs.csv", "--level", "ask", "-o", "asks.csv")
    result = cli(command, "asks.csv")
    assert result.code == 1 and "asks.csv: has one row an ask" in result.err


def test_ask_level_file_in_a_directory_is_skipped(cli):
    cli("score", "pairs.csv", "--level", "ask", "-o", "asks.csv")
    result = cli("score", ".", "--format", "json")
    assert (result.code, len(json.loads(result.out))) == (0, 3) and "contains earlier scores" in result.err


@pytest.mark.parametrize("name", ["scores.csv", "scores.jsonl", "scores.parquet"])
def test_summary_omits_the_ask_columns(cli, name):
    cli("score", "pairs.csv", "-o", name)
    (row,) = json.loads(cli("summarize", name, "--by", "call", "--format", "json").out)
    assert not {"ask_count", "topic", "follows", "answer_turns"} & set(row)
    assert row["asks"] == 3 * row["questions"]  # A count, not the input column.


def test_the_terminal_shows_each_open_ask_with_its_own_evidence(cli):
    text = " ".join(cli("score", "pairs.csv").out.split())
    assert "Unanswered · margins · ask 2 of 3" in text
    assert f"{QUESTIONS[1]} A Finn Adair: {ANSWERS[1]}" in text
    assert f"{QUESTIONS[2]} A not taken up" in text
    assert "Open asks, least answered first" in text and "Answered ·" not in text


def test_a_note_says_whether_a_filter_applies(cli):
    cli("score", "pairs.csv", "-o", "note.md")
    cli("score", "pairs.csv", "--sample", "2", "-o", "sample.md")
    note, sample = Path("note.md").read_text(), Path("sample.md").read_text()
    assert f"A (Finn Adair): “{ANSWERS[1]}”" in note and "filter" not in note
    assert "A filter applies: 2 of the" in sample


def test_the_terminal_shows_answered_asks_at_the_ask_level(cli):
    text = " ".join(cli("score", "pairs.csv", "--level", "ask").out.split())
    assert text.count(f"Answered · operations · ask 1 of 3 Q {QUESTIONS[0]} A Cleo Hart: {ANSWERS[0]}") == 3


@pytest.mark.parametrize("tickers", [["ACME"], ["ACME", "BOLT"]])
def test_pages_render_without_evidence(tickers):
    verdicts = [
        replace(build_verdict(build_pair(name, ticker=name, position=1, **PERIOD)), evidence=None) for name in tickers
    ]
    page = render_scores(verdicts)
    assert all(ticker in page for ticker in tickers) and "<mark>None" not in page
