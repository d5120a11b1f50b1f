import json
import subprocess
import sys
from pathlib import Path

import pytest

from sidestep import Label
from sidestep.scoring import loader
from sidestep.tables.output_columns import SCORE_COLUMNS
from tests.pair_tables import WordScorer, build_call_text
from tests.verdict_reader import read_verdicts


@pytest.fixture(autouse=True)
def call_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(loader, "load", lambda *_, **__: WordScorer())
    Path("call.txt").write_text(build_call_text())


def test_terminal_shows_the_most_evasive_answer(cli):
    result = cli("score", "call.txt")
    assert (result.code, result.err) == (0, "") and "We do not guide" in result.out


def test_column_order_is_pair_verdict_extra(cli):
    Path("gold.csv").write_text("uid,Question,Answer,label\n007,Margins?,We do not guide.,direct\n008,,Yes.,\n")
    result = cli("score", "gold.csv", "--format", "json")
    first, second = json.loads(result.out)
    assert (result.code, list(first)) == (0, [*SCORE_COLUMNS, "uid", "input_label"])
    assert [first[name] for name in ("id", "label", "input_label", "evasion")] == [
        "007",
        "fully_evasive",
        "direct",
        0.8125,
    ]
    assert (second["label"], second["skipped"]) == (None, "no question")


def test_scores_one_pair_from_options(cli):
    result = cli("score", "--question", "Margins?", "--answer", "We do not guide.", "--format", "jsonl")
    assert (result.code, json.loads(result.out)["label"]) == (0, "fully_evasive")


def test_failed_row_has_no_label_and_exits_with_1(cli):
    Path("pairs.csv").write_text("question,answer\nWhy?,FAIL\nWhen?,May.\n")
    result = cli("score", "pairs.csv", "-o", "out.xlsx")
    assert [verdict.label for verdict in read_verdicts("out.xlsx")] == [None, Label.DIRECT]
    assert result.code == 1 and result.err.endswith("error: 1 of the pairs failed: the server is down\n")


def test_skipped_rows_are_counted(cli):
    Path("pairs.csv").write_text("question,answer\n,Mix.\n,No.\nWhen?,May.\n")
    result = cli("score", "pairs.csv", "-o", "out.csv")
    assert (result.code, result.err) == (0, "Wrote 3 rows to out.csv\nLeft without a label: 2 (no question)\n")


def test_writes_an_html_report(cli):
    assert cli("score", "call.txt", "-o", "report.html").code == 0
    assert "Delphine Okonkwo" in Path("report.html").read_text()
    assert sorted(path.name for path in Path().iterdir()) == ["call.txt", "report.html"]


def test_escalation_summary_is_printed(cli):
    result = cli("score", "call.txt", "--escalate", "expert", "--escalate-below", "0.8", "--format", "jsonl")
    assert result.code == 0 and "Escalated 1 of 2 pairs" in result.err


def test_non_transcript_exits_with_1(cli):
    Path("letter.txt").write_text("Dear shareholders, it has been a good year for all of us and we thank you.\n")
    result = cli("score", "letter.txt", "--format", "json")
    assert (result.code, result.out) == (1, "") and result.err.startswith("error: letter.txt: ")


@pytest.mark.parametrize(
    "arguments",
    [
        (),
        ("--question", "Why?"),
        ("call.txt", "--question", "Why?", "--answer", "Mix."),
        ("call.txt", "-o", "out.pdf"),
        ("call.txt", "--escalate-below", "0.9"),
        ("call.txt", "--model", "openai:one", "--escalate", "openai:other"),
    ],
)
def test_invalid_arguments_exit_with_2(cli, arguments):
    result = cli("score", *arguments)
    assert (result.code, result.out) == (2, "") and result.err.startswith("error: ")


@pytest.mark.parametrize(
    ("arguments", "excluded_modules"),
    [
        (["call.txt", "-o", "out.jsonl"], {"pyarrow"}),
        (["call.txt", "--calls", "calls.json", "-o", "out.csv"], set()),
        (["--question", "Why?", "--answer", "Mix."], {"pyarrow"}),
    ],
)
def test_small_job_imports_only_required_libraries(arguments, excluded_modules):
    Path("calls.json").write_text('[{"file": "call.txt", "permno": 7}]')
    command = [sys.executable, "-X", "importtime", "-m", "sidestep", "score", *arguments]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded_modules = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "onnxruntime" in loaded_modules
    assert not loaded_modules & {"pandas", "duckdb", "torch", "loky", "jinja2", "python_calamine", *excluded_modules}
