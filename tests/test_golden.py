"""The commands' outputs for `examples/` equal the files in `fixtures/golden/`.

After an intended change, run `pytest tests/test_golden.py --update-golden` without `-n`, and review the diff.
`score` uses the version 1 fixture encoder, and `summarize` and `evaluate` read its golden outputs, so no file depends
on the bundled weights.
"""

import json
import shlex
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from tests.comparison import PROBABILITY_TOLERANCE, assert_rows_match, read_rows, run_for_rows

ROOT = Path(__file__).parent.parent
GOLDEN = "tests/fixtures/golden"
MODEL = "--model tests/fixtures/v1/encoder --prior balanced"
COMMANDS = {
    "extract_call": "extract examples/call.txt",
    "extract_calls": "extract examples/calls",
    "extract_capital_iq": "extract examples/capital_iq.csv",
    "extract_labelled": "extract examples/labelled.csv",
    "score_calls": f"score examples/call.txt examples/calls {MODEL}",
    "score_labelled": f"score examples/labelled.csv {MODEL}",
    **{
        f"summarize_{group}": f"summarize {GOLDEN}/score_calls.jsonl --by {group}"
        for group in ("call", "company", "period", "executive", "analyst")
    },
    "evaluate": f"evaluate examples/labelled.csv -p {GOLDEN}/score_labelled.jsonl --by hedged --resamples 200",
}


@pytest.fixture
def assert_matches_golden(request, monkeypatch):
    monkeypatch.chdir(ROOT)  # The `source` column holds the path as given.

    def assert_matches(name, rows, tolerance=1e-6):
        path = ROOT / GOLDEN / f"{name}.jsonl"
        if request.config.getoption("--update-golden"):
            lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
            path.write_text("".join(lines), encoding="utf-8", newline="\n")
        expected_rows = read_rows(path)
        assert [list(row) for row in rows] == [list(row) for row in expected_rows]
        assert_rows_match(rows, expected_rows, tolerance)

    return assert_matches


@pytest.mark.parametrize("name", COMMANDS)
def test_command_output(cli, assert_matches_golden, name):
    rows = run_for_rows(cli, *shlex.split(COMMANDS[name]))
    assert_matches_golden(name, rows, PROBABILITY_TOLERANCE if name.startswith("score") else 1e-6)


def test_split_output(cli, assert_matches_golden, tmp_path):
    result = cli("split", "examples/labelled.csv", "-o", tmp_path, "--stage1", 9, "--stage2", 6, "--gold", 3)
    assert result.code == 0, result.err
    for name in ("stage1", "stage2", "gold"):
        assert_matches_golden(f"split_{name}", pq.read_table(tmp_path / f"{name}.parquet").to_pylist())
