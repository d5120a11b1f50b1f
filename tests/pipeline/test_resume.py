"""An interrupted job, when resumed, writes the same file as an uninterrupted one."""

import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidestep import tables
from sidestep.io.locks import lock_output
from sidestep.pipeline import progress, resume
from sidestep.pipeline.serialization import deserialize_verdicts, serialize_verdicts
from sidestep.records import Label, Pair, Tactic, Verdict
from sidestep.scoring import Scorer, loader

ROWS = [{"question": f"What of item {n}?", "answer": f"Item {n} is fine.", "gvkey": f"{n:06}"} for n in range(60)]


class StubScorer(Scorer):
    """Returns a distinct verdict for each pair, and calls `stop` after `stop_after` pairs."""

    def __init__(self, name="stub", stop_after=None, stop=None, failing_indices=()):
        self.name, self.stop_after, self.stop, self.failing_indices, self.scored_indices = (
            name,
            stop_after,
            stop,
            failing_indices,
            [],
        )

    def score(self, pairs):
        for pair in pairs:
            if len(self.scored_indices) == self.stop_after:
                self.stop()
            index = int(pair.extra["gvkey"])
            self.scored_indices.append(index)
            p = 1 / (index + 3)
            verdict = Verdict(pair, self.name, Label.INTERMEDIATE, None, p, 1 - 2 * p, p, Tactic.VAGUE, pair.question)
            yield Verdict.from_failure(pair, self.name, "timed out") if index in self.failing_indices else verdict


def raise_interrupt():
    raise KeyboardInterrupt


@pytest.fixture
def run_score(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(resume, "SAVE_INTERVAL_SECONDS", 0)
    tables.write_rows(ROWS, (), Path("pairs.csv"))

    def run_command(scorer, *options, output="scores.csv"):
        monkeypatch.setattr(loader, "load", lambda *args, **kwargs: scorer)
        return cli("score", "pairs.csv", "-o", output, *options)

    assert run_command(StubScorer(), output="whole.csv").code == 0
    return run_command


def assert_output_complete():
    assert Path("scores.csv").read_bytes() == Path("whole.csv").read_bytes()
    assert {path.name for path in Path().iterdir()} == {"pairs.csv", "whole.csv", "scores.csv"}


def test_a_job_of_a_replaced_bundled_model_resumes_with_that_model_as_a_directory(run_score):
    run_score(StubScorer(stop_after=17, stop=raise_interrupt))
    assert "different model" in run_score(StubScorer(name="successor")).err
    scorer = StubScorer()
    assert run_score(scorer, "--model", Path(__file__).parents[1] / "fixtures/v1/encoder").code == 0
    assert scorer.scored_indices == list(range(17, 60))
    assert_output_complete()


def test_each_pair_is_scored_once_across_interruptions(run_score):
    scorers = [
        StubScorer(stop_after=17, stop=raise_interrupt),
        StubScorer(stop_after=20, stop=raise_interrupt),
        StubScorer(),
    ]

    for scorer in scorers[:2]:
        assert "Run the same command again" in run_score(scorer).err
        assert not Path("scores.csv").exists()
    result = run_score(scorers[2])

    assert result.code == 0 and "37 pairs are already scored" in result.err
    assert [index for scorer in scorers for index in scorer.scored_indices] == list(range(60))
    assert_output_complete()


def run_in_subprocess(stop):
    """Run the job in a subprocess whose scorer evaluates the expression `stop` after 25 pairs."""
    script = f"""
import os, resource, runpy, signal
namespace = runpy.run_path({__file__!r})
namespace["resume"].SAVE_INTERVAL_SECONDS = 0
namespace["loader"].load = lambda *args, **kwargs: namespace["StubScorer"](stop_after=25, stop=lambda: {stop})
runpy.run_module("sidestep")
"""
    command = [sys.executable, "-c", script.replace('"sidestep")', '"sidestep", run_name="__main__")')]
    return subprocess.run([*command, "score", "pairs.csv", "-o", "scores.csv"], capture_output=True, text=True)


@pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")
def test_resumes_after_sigkill(run_score):
    assert run_in_subprocess("os.kill(os.getpid(), signal.SIGKILL)").returncode == -signal.SIGKILL

    assert run_score(resumed_scorer := StubScorer()).code == 0
    assert resumed_scorer.scored_indices == list(range(25, 60))
    assert_output_complete()


@pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")
def test_resumes_after_a_full_disk(run_score):
    process = run_in_subprocess("resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))")

    assert process.returncode == 1 and "scores.csv" in process.stderr and "Traceback" not in process.stderr
    assert run_score(resumed_scorer := StubScorer()).code == 0
    assert resumed_scorer.scored_indices == list(range(25, 60))
    assert_output_complete()


def test_failed_pair_is_retried(run_score):
    run_score(StubScorer(stop_after=30, stop=raise_interrupt, failing_indices={4}))

    assert run_score(resumed_scorer := StubScorer()).code == 0
    assert resumed_scorer.scored_indices == [4, *range(30, 60)]
    assert_output_complete()


@pytest.mark.parametrize("rows", [ROWS[::-1], ROWS[:10], [*ROWS, ROWS[0]]], ids=["reordered", "shorter", "longer"])
def test_changed_input_is_rejected_and_the_checkpoint_is_kept(run_score, rows):
    run_score(StubScorer(stop_after=30, stop=raise_interrupt))
    tables.write_rows(rows, (), Path("pairs.csv"))

    result = run_score(StubScorer())

    assert result.code == 1 and "different input" in result.err
    tables.write_rows(ROWS, (), Path("pairs.csv"))
    assert "30 pairs are already scored" in run_score(StubScorer()).err
    assert_output_complete()


def test_changed_model_or_prior_is_rejected_until_restart(run_score):
    run_score(StubScorer("older", stop_after=30, stop=raise_interrupt))

    assert "different model" in run_score(StubScorer()).err
    assert "different prior" in run_score(StubScorer("older"), "--prior", "balanced").err
    assert run_score(StubScorer(), "--restart").code == 0
    assert_output_complete()


def test_locked_output_is_rejected_and_the_checkpoint_is_kept(run_score):
    run_score(StubScorer(stop_after=30, stop=raise_interrupt))

    with lock_output(Path("scores.csv")):
        for options in ((), ("--restart",)):
            result = run_score(StubScorer(), *options)
            assert result.code == 1 and "another run" in result.err
    assert "30 pairs are already scored" in run_score(StubScorer()).err


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("PRAGMA user_version = 99", "newer Sidestep"),
        ("UPDATE chunks SET verdicts = x'00'", "damaged"),
        (None, "damaged"),
    ],
)
def test_corrupt_or_newer_checkpoint_is_rejected(run_score, change, message):
    run_score(StubScorer(stop_after=30, stop=raise_interrupt))
    if change:
        with closing(sqlite3.connect(".scores.csv.resume", isolation_level=None)) as database:
            database.execute(change)
    else:
        Path(".scores.csv.resume").write_bytes(b"not a database" * 100)

    result = run_score(StubScorer())

    assert result.code == 1 and message in result.err
    assert run_score(StubScorer(), "--restart").code == 0
    assert_output_complete()


PROBABILITIES, TEXTS = st.none() | st.floats(0, 1), st.none() | st.text(st.characters(codec=None))
LABELS, TACTICS = st.sampled_from([None, *Label]), st.sampled_from([None, *Tactic])
PAIR = Pair("Why?", "Because.")


@given(
    st.lists(
        st.builds(
            Verdict, st.just(PAIR), st.text(), LABELS, TEXTS, *[PROBABILITIES] * 3, TACTICS, TEXTS, TEXTS, PROBABILITIES
        )
    )
)
def test_serialization_round_trip(verdicts):
    assert repr(deserialize_verdicts(serialize_verdicts(verdicts), [PAIR] * len(verdicts))) == repr(verdicts)


def test_progress_log_shows_the_remaining_time(run_score, monkeypatch):
    monkeypatch.setattr(progress, "LOG_INTERVAL_SECONDS", 0)

    lines = run_score(StubScorer()).err.splitlines()

    assert lines[29].startswith("Scored 30 of 60 pairs") and lines[29].endswith(" left")


def test_large_job_is_streamed_with_an_estimated_total():
    read_count = 0

    def generate_pairs():
        nonlocal read_count
        for read_count in range(1, 1_000_001):  # noqa: B007
            yield Pair("Why?", "Because.", id="one")

    job = progress.JobProgress(lambda: read_count / 1_000_000)
    next(job.count_pairs(generate_pairs()))

    assert read_count < 20_000
    assert str(job) == "0 of about 1,000,000 pairs"


def test_scoring_parquet_imports_no_document_reader(tmp_path):
    tables.write_rows(ROWS, (), tmp_path / "pairs.parquet")
    script = f"""
import runpy, sys
namespace = runpy.run_path({__file__!r})
namespace["loader"].load = lambda *args, **kwargs: namespace["StubScorer"]()
from sidestep.cli.app import app
app(["score", "pairs.parquet", "-o", "scores.parquet"], standalone_mode=False)
print(*sys.modules)
"""
    process = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)

    heavy = {"duckdb", "pypdfium2", "lxml", "docx", "ftfy", "charset_normalizer", "jinja2", "onnxruntime", "loky"}
    assert not heavy & set(process.stdout.split())
