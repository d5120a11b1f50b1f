import json

import pytest

from sidestep import tables
from tests.verdicts import MARKUP, make_call

VERDICTS = [
    *make_call("ddis", extra={"gvkey": "001000"}),
    *make_call("deee", quarter=2, extra={"gvkey": "001000"}),
    *make_call("dddd", ticker="BOLT", extra={"gvkey": "002000"}),
]


def write_verdicts(path, verdicts=VERDICTS):
    tables.write_batches(tables.build_verdict_batches(verdicts), path)
    return path


@pytest.fixture
def scores(tmp_path):
    return write_verdicts(tmp_path / "scores.parquet")


def parse_output_rows(result):
    assert result.code == 0, result.err
    return [json.loads(line) for line in result.out.splitlines()]


@pytest.mark.parametrize("extension", ["csv", "jsonl", "xlsx"])
def test_every_format_gives_the_same_panel(cli, scores, tmp_path, extension):
    expected = parse_output_rows(cli("summarize", scores, "--format", "jsonl"))
    actual = parse_output_rows(cli("summarize", write_verdicts(tmp_path / f"scores.{extension}"), "--format", "jsonl"))
    assert [(row["ticker"], row["quarter"], row["gvkey"]) for row in expected] == [
        ("ACME", 1, "001000"),
        ("ACME", 2, "001000"),
        ("BOLT", 1, "002000"),
    ]
    assert actual == [pytest.approx(row) for row in expected]


def test_reads_a_spreadsheet_csv(cli):
    content = "My scores\n\nSymbol;Fiscal Year;Quarter;Label;Evasion\n"
    content += "acme;FY25;Q1;Fully Evasive;0,9\nacme;FY25;Q1;Direct;0,1\n"
    (row,) = parse_output_rows(cli("summarize", "-", "--format", "jsonl", stdin=content.encode()))
    assert (row["year"], row["quarter"], row["evasion"], row["answer_words"]) == (2025, 1, 0.5, None)


def test_several_files_are_merged_into_one_panel(cli, tmp_path):
    parts = write_verdicts(tmp_path / "a.csv", VERDICTS[:4]), write_verdicts(tmp_path / "b.parquet", VERDICTS[4:])
    assert parse_output_rows(cli("summarize", *parts, "--format", "jsonl"))[1]["earlier_calls"] == 1


def test_panel_is_written_to_stata(cli, scores, tmp_path):
    pandas = pytest.importorskip("pandas")
    pytest.importorskip("pyreadstat")
    assert cli("summarize", scores, "-o", tmp_path / "panel.dta").code == 0
    panel = pandas.read_stata(tmp_path / "panel.dta").set_index(["gvkey", "year", "quarter"])
    assert panel.loc["001000", 2025, 2]["n_fully_evasive"] == 3


@pytest.mark.parametrize(
    ("by", "expected_first_row"),
    [
        ("call", "ACME Q2 2025"),
        ("company", "ACME"),
        ("period", "Q1 2025"),
        ("executive", "ACME"),
        ("analyst", "Ines Marlowe"),
    ],
)
def test_the_terminal_shows_a_ranking(cli, scores, by, expected_first_row):
    result = cli("summarize", scores, "--by", by)
    assert result.code == 0
    assert expected_first_row in " ".join(result.out.splitlines()[2:4])


def test_terminal_escapes_markup_and_control_characters(cli, tmp_path):
    result = cli("summarize", write_verdicts(tmp_path / "s.csv", make_call("dd", ticker="[red]\x1b[2J", source=MARKUP)))
    assert "[red]" in result.out and "\x1b" not in result.out


def test_watchlist_filters_companies_and_reports_unmatched_entries(cli, scores, tmp_path):
    (tmp_path / "watch.txt").write_text("bolt\nGONE\n")
    result = cli("summarize", scores, "--watchlist", tmp_path / "watch.txt", "--format", "jsonl")
    assert [row["ticker"] for row in parse_output_rows(result)] == ["BOLT"]
    assert "GONE" in result.err


def test_model_option_selects_one_model(cli, tmp_path):
    mixed = write_verdicts(tmp_path / "mixed.csv", make_call("dd") + make_call("eee", model="other"))
    rejected = cli("summarize", mixed)
    assert rejected.code == 1 and "2 models, which cannot be mixed" in rejected.err
    (row,) = parse_output_rows(cli("summarize", mixed, "--model", "other", "--format", "jsonl"))
    assert (row["model"], row["n_fully_evasive"], row["n_direct"]) == ("other", 3, 0)
    assert "only of 'fiction-1', 'other'" in cli("summarize", mixed, "--model", "third").err


def test_an_escalated_run_is_pooled_only_on_request(cli, tmp_path):
    escalated = write_verdicts(tmp_path / "escalated.csv", make_call("dd") + make_call("e", start=3, model="expert"))
    assert "escalated run" in cli("summarize", escalated).err
    (row,) = parse_output_rows(cli("summarize", escalated, "-m", "fiction-1", "-m", "expert", "--format", "jsonl"))
    assert (row["model"], row["questions"]) == ("fiction-1 + expert", 3)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("question,answer\nWhy?,Because.\n", "has no `label` column"),
        ("ticker,year,quarter,label\n", "has no rows"),
        ("ticker,year,quarter,label\nA,2025,1,direct\nA,2025,1,shifty\n", "row 2: label is 'shifty'"),
        ("ticker,year,quarter,label,evasion\nA,2025,1,direct,12\n", "row 1: evasion is '12', not a number from 0 to 1"),
        ("question,answer,label\nWhy?,Because.,direct\n", "cannot be summarized by call"),
    ],
)
def test_invalid_scores_are_rejected_with_the_cause(cli, tmp_path, content, cause):
    (tmp_path / "bad.csv").write_text(content)
    result = cli("summarize", tmp_path / "bad.csv", "-o", tmp_path / "out.csv")
    assert result.code == 1 and "bad.csv" in result.err and cause in result.err
    assert not (tmp_path / "out.csv").exists()


def test_the_scores_are_never_overwritten(cli, scores):
    before = scores.read_bytes()
    assert cli("summarize", scores, "-o", scores).code == 2
    assert scores.read_bytes() == before


def test_html_output_is_the_dashboard(cli, scores, tmp_path):
    assert cli("summarize", scores, "--by", "analyst", "-o", tmp_path / "board.html").code == 0
    assert '"initialGrouping":"analyst"' in (tmp_path / "board.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("extension", ["parquet", "csv"])
def test_empty_shard_is_ignored(cli, scores, tmp_path, extension):
    empty = write_verdicts(tmp_path / f"empty.{extension}", [])
    assert len(parse_output_rows(cli("summarize", empty, scores, empty, "--format", "jsonl"))) == 3
    assert cli("summarize", empty, scores, "-o", tmp_path / "board.html").code == 0


def test_calls_option_corrects_metadata_without_rescoring(cli, scores, tmp_path):
    calls = tmp_path / "calls.csv"
    calls.write_text("file,ticker,quarter,sector\nBOLT-2025-1.pdf,ACME,3,tools\nmissing.pdf,GONE,1,\n")
    result = cli("summarize", scores, "--calls", calls, "--format", "jsonl")
    row = parse_output_rows(result)[-1]
    assert (row["ticker"], row["quarter"], row["earlier_calls"], row["sector"]) == ("ACME", 3, 2, "tools")
    assert "missing.pdf" in result.err
    assert cli("summarize", scores, "--calls", calls, "-o", calls).code == 2


def test_an_empty_answer_has_no_words_in_any_format(cli, tmp_path):
    verdicts = make_call("e", answer="") + make_call("d", start=2, answer="It was four percent.")
    for name in ("scores.parquet", "scores.xlsx"):
        (row,) = parse_output_rows(cli("summarize", write_verdicts(tmp_path / name, verdicts), "--format", "jsonl"))
        assert row["answer_words"] == 2
