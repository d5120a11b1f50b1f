import csv
import gzip
import io
import json
from pathlib import Path

import pytest
from rich.console import Console

from sidestep import tables
from sidestep.tables.output_columns import EXTRACT_COLUMNS
from tests.pair_tables import build_call_text, build_csv


@pytest.fixture(autouse=True)
def call_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("call.txt").write_text(build_call_text())


@pytest.mark.parametrize(
    ("options", "parse"),
    [
        ((), lambda text: [json.loads(line) for line in text.splitlines()]),
        (("--format", "JSON"), json.loads),
        (("--format", "csv"), lambda text: list(csv.DictReader(io.StringIO(text)))),
    ],
)
def test_stdout_contains_only_rows(cli, options, parse):
    result = cli("extract", "call.txt", "missing.txt", *options)
    assert [tuple(row) for row in parse(result.out)] == [EXTRACT_COLUMNS] * 2
    assert (result.code, result.err) == (1, "error: missing.txt: no such file.\n")


@pytest.mark.parametrize(
    "content", [build_call_text().encode(), gzip.compress(build_csv().encode())], ids=["call", "table"]
)
def test_reads_stdin(cli, content):
    result = cli("extract", "-", "--format", "json", stdin=content)
    assert (result.code, json.loads(result.out)[0]["source"]) == (0, "standard input")


def test_files_with_different_columns_are_merged(cli):
    Path("a.csv").write_text("question,answer,label\nWhy?,Mix.,direct\n")
    Path("b.jsonl").write_text('{"question": "When?", "answer": "Soon.", "permno": 10107}')
    result = cli("extract", "call.txt", "a.csv", "b.jsonl", "-o", "out/pairs.parquet")
    table = tables.read_table("out/pairs.parquet").to_pydict()
    assert (result.code, result.out, result.err) == (0, "", "Wrote 4 pairs to out/pairs.parquet\n")
    assert (table["label"], table["permno"]) == ([None, None, "direct", None], [None, None, None, 10107])


def test_explain_shows_roles_and_overrides(cli):
    def get_analyst_role(*options):
        lines = cli("extract", "call.txt", "--explain", *options).out.splitlines()
        return next(line for line in lines if "Okonkwo" in line).split()[2]

    assert get_analyst_role() == "analyst"
    assert get_analyst_role("--role", "okonkwo = Host") == "host"


def test_explain_prints_to_stderr_when_rows_go_to_stdout(cli):
    result = cli("extract", "call.txt", "--explain", "--format", "json")
    assert len(json.loads(result.out)) == 2 and "management" in result.err


def test_terminal_preview_escapes_markup(cli, monkeypatch):
    monkeypatch.setattr(Console, "is_terminal", True)
    Path("a.csv").write_text("question,answer\n[bold]Why?\x1b[2J,Mix.\n")
    result = cli("extract", "a.csv")
    assert "[bold]Why?" in result.out and "\x1b[2J" not in result.out and "-o pairs.csv" in result.out


@pytest.mark.parametrize("arguments", [("empty.txt",), ("call.txt", "--filter", "paper")])
def test_empty_result_exits_with_1_and_preserves_the_output(cli, arguments):
    Path("empty.txt").touch()
    Path("out.csv").write_text("old")
    result = cli("extract", *arguments, "-o", "out.csv")
    assert (result.code, Path("out.csv").read_text()) == (1, "old") and "error: " in result.err


def test_filter_prints_the_funnel_and_writes_dropped_pairs(cli):
    Path("a.csv").write_text(f"question,answer\nWhy did margins fall?,{'It was the mix. ' * 40}\nAnd when?,Soon.\n")
    result = cli("extract", "a.csv", "--filter", "paper", "--dropped", "dropped.csv", "--format", "json")
    assert (result.code, len(json.loads(result.out))) == (0, 1) and "short_answer" in result.err
    assert [pair.answer for pair in tables.read_pairs("dropped.csv")] == ["Soon."]


@pytest.mark.parametrize(
    "options",
    [
        ("-o", "out.html"),
        ("-o", "out.csv", "--format", "csv"),
        ("-o", "."),
        ("--role", "Okonkwo"),
        ("--role", "Okonkwo=banker"),
        ("--min-pair", "10"),
        ("--dedupe", "--dropped", "out.csv", "-o", "out.csv"),
    ],
)
def test_invalid_arguments_exit_with_2(cli, options):
    result = cli("extract", "call.txt", *options)
    assert (result.code, result.out) == (2, "") and result.err.startswith("error: ")
