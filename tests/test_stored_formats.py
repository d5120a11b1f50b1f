"""Files that release 0.1.0 wrote (format version 1) open without loss. See `fixtures/v1/README.md`."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from hashlib import sha256
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from tests.comparison import PROBABILITY_TOLERANCE, assert_rows_match, read_rows, run_for_rows
from tests.providers.batches import Job
from tests.providers.fixtures import providers

__all__ = ["providers"]

FIXTURE_DIRECTORY = Path(__file__).parent / "fixtures" / "v1"
EXTENSIONS = ["parquet", "csv", "tsv", "json", "jsonl", "jsonl.gz", "xlsx", "dta"]
ENCODER_MTIME_NS = 1_700_000_000 * 10**9
"""The modification time of the encoder's files that the stopped job recorded. Git does not preserve it."""


@pytest.fixture(autouse=True)
def fixture_copy(tmp_path, monkeypatch):
    """Run in a copy of the fixtures, because opening a store may migrate it."""
    monkeypatch.chdir(shutil.copytree(FIXTURE_DIRECTORY, tmp_path / "v1"))


def read_expected(name):
    return read_rows(FIXTURE_DIRECTORY / "expected" / f"{name}.jsonl")


@pytest.fixture(params=EXTENSIONS)
def extension(request):
    if request.param == "dta":
        pytest.importorskip("pyreadstat")
    return request.param


def test_stored_pairs_keep_every_column(cli, extension):
    rows = run_for_rows(cli, "extract", f"outputs/pairs.{extension}")
    assert_rows_match(rows, read_rows(Path("outputs/pairs.jsonl")))


def test_stored_scores_keep_every_column(cli, extension):
    expected_rows = read_rows(Path("outputs/scores.jsonl"))
    rows = run_for_rows(cli, "extract", f"outputs/scores.{extension}")
    for row, expected in zip(rows, expected_rows, strict=True):
        for column, value in expected.items():
            # `extract` passes verdict columns through: as text from CSV, and prefixed if the name is reserved.
            cell = row[column] if column in row else row[f"input_{column}"]
            row[column] = float(cell) if isinstance(value, float) else cell or None
    assert_rows_match(rows, expected_rows)


def test_stored_scores_give_the_same_panel(cli, extension):
    result = cli("summarize", f"outputs/scores.{extension}", "-o", "panel.parquet")
    assert result.code == 0, result.err
    assert_rows_match(pq.read_table("panel.parquet").to_pylist(), pq.read_table("outputs/panel.parquet").to_pylist())


def test_stored_scores_render_as_a_dashboard(cli):
    assert cli("summarize", "outputs/scores.parquet", "-o", "dashboard.html").code == 0
    assert "Quillmere" in Path("dashboard.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("prompt", ["rubric", "paper"])
def test_an_annotation_store_answers_every_request(cli, providers, prompt):
    rows = run_for_rows(
        cli,
        *("annotate", "annotation/pairs.jsonl", "--panel", "annotation/panel.toml"),
        *("--prompt", prompt, "--judge-prompt", prompt, "--store", "annotation/labels.replies.sqlite"),
    )
    assert providers.requests == []
    assert_rows_match(rows, read_expected(f"annotation_{prompt}"))


def test_an_open_batch_is_collected_and_not_resubmitted(cli, providers):
    """The store has a running Anthropic batch, and an OpenAI batch that was recorded but never created."""
    store = "annotation/open_batch.replies.sqlite"
    for fields in json.loads(Path("annotation/provider_batches.json").read_text()):
        providers.jobs[fields["id"]] = Job(**fields)
    with closing(sqlite3.connect(store)) as connection, connection:
        # A handle has the digest of its base URL, and the mock server's port differs between runs.
        (handle,) = connection.execute("SELECT handle FROM batches WHERE id = 1").fetchone()
        stored_digest = json.loads(json.loads(handle)["group"])["endpoint"]
        current_digest = sha256(providers.url.encode()).hexdigest()
        connection.execute("UPDATE batches SET handle = replace(handle, ?, ?)", (stored_digest, current_digest))
    rows = run_for_rows(
        cli,
        *("annotate", "annotation/batch_pairs.jsonl", "--batch", "--store", store),
        *("--annotator", "anthropic:claude-opus-5-6", "--annotator", "openai:gpt-6.2-sol"),
    )
    assert [row["annotator_1"] for row in rows] == ["direct", "fully_evasive"]
    assert [request.model for request in providers.requests] == ["gpt-6.2-sol"] * 2


def test_a_review_keeps_its_labels(cli):
    assert_rows_match(run_for_rows(cli, "review", "review/pairs.csv"), read_expected("review"))


def test_a_stopped_job_resumes_to_the_same_output(cli):
    for path in Path("encoder").iterdir():
        os.utime(path, ns=(ENCODER_MTIME_NS, ENCODER_MTIME_NS))
    result = cli("score", "inputs/pairs.csv", "--model", "encoder", "-o", "stopped_score/scores.jsonl")
    assert result.code == 0, result.err
    assert "11 pairs" in result.err
    rows, expected_rows = read_rows(Path("stopped_score/scores.jsonl")), read_expected("encoder_natural")
    assert_rows_match(rows[:11], expected_rows[:11], tolerance=0)
    assert_rows_match(rows[11:], expected_rows[11:], PROBABILITY_TOLERANCE)
    assert [path.name for path in Path("stopped_score").iterdir()] == ["scores.jsonl"]


@pytest.mark.parametrize("prior", ["natural", "balanced"])
def test_an_encoder_directory_gives_the_recorded_verdicts(cli, prior):
    rows = run_for_rows(cli, "score", "inputs/pairs.csv", "--model", "encoder", "--prior", prior)
    assert_rows_match(rows, read_expected(f"encoder_{prior}"), PROBABILITY_TOLERANCE)


def test_a_causal_directory_gives_the_recorded_verdicts(cli):
    pytest.importorskip("torch")
    rows = run_for_rows(cli, "score", "inputs/causal_pairs.jsonl", "--model", "causal")
    assert_rows_match(rows, read_expected("causal"), PROBABILITY_TOLERANCE)
