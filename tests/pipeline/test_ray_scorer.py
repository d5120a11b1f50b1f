"""Scoring on a real Ray cluster on loopback writes the same file as a single process."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress

import psutil
import pytest

from sidestep import tables
from sidestep.pipeline import ray_scorer
from sidestep.pipeline.serialization import deserialize_verdicts
from sidestep.scoring import ScorerOptions, loader
from tests.asks import AskScorer, build_pair

# Without the API server, which would query cloud metadata services.
HEAD_NODE_SCRIPT = """
import sys, ray
from unittest.mock import patch
with patch("ray._private.node.Node.start_api_server"):
    cluster = ray.init("local", num_cpus=2, object_store_memory=200_000_000)
print(cluster.address_info["gcs_address"], flush=True)
sys.stdin.read()
ray.shutdown()
"""
ANSWERS = ("We do not disclose that.", "It rose by {}% on the year.", "There are many moving pieces, {} of them.")


@pytest.fixture(scope="module")
def environment():
    pytest.importorskip("ray")
    with tempfile.TemporaryDirectory() as home:  # A short path, because Ray makes sockets in it.
        loopback_settings = {
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_AUTH_MODE": "disabled",
        }
        yield os.environ | loopback_settings | {"HOME": home, "RAY_TMPDIR": home}


@pytest.fixture(scope="module")
def cluster(environment):
    """Yield the address of a two-core cluster and the parent of all its processes."""
    with psutil.Popen(
        [sys.executable, "-c", HEAD_NODE_SCRIPT], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment
    ) as head:
        address = head.stdout.readline().decode().strip()
        try:
            assert address.startswith("127.0.0.1:")
            yield address, head
        finally:
            child_processes = head.children(recursive=True)
            head.stdin.close()
            for process in psutil.wait_procs([head, *child_processes], timeout=60)[1]:
                process.kill()


@pytest.fixture
def pairs(cli, tmp_path):
    rows = [{"question": f"How did sales of item {n} do?", "answer": ANSWERS[n % 3].format(n)} for n in range(160)]
    tables.write_rows([*rows, {"question": "Thanks.", "answer": None}], (), tmp_path / "pairs.csv")
    assert cli("score", tmp_path / "pairs.csv", "-o", tmp_path / "expected.csv").code == 0
    return tmp_path / "pairs.csv"


def start_job(environment, pairs, *options):
    command = [sys.executable, "-m", "sidestep", "score", pairs, "-o", pairs.with_name("ray.csv"), *options]
    return psutil.Popen(command, env=environment, stderr=subprocess.PIPE, text=True)


def assert_matches_single_process(job, pairs):
    _, stderr = job.communicate(timeout=900)
    assert job.returncode == 0, stderr
    assert pairs.with_name("ray.csv").read_bytes() == pairs.with_name("expected.csv").read_bytes()


def find_busy_workers(head):
    """Return the scoring actors under `head`. Ray sets each process title to the running method."""
    workers = []
    for process in head.children(recursive=True):
        with suppress(psutil.Error):
            if "MapBatches(ScorerActor)" in (title := " ".join(process.cmdline()).strip()) and "__init__" not in title:
                workers += [process] if process.status() == psutil.STATUS_RUNNING or title.endswith("submit") else []
    return workers


@pytest.mark.slow
def test_output_matches_a_single_process_when_a_worker_is_killed(cluster, environment, pairs):
    address, head = cluster
    job = start_job(environment, pairs, "--ray", address)
    checkpoint_path = pairs.with_name(".ray.csv.resume")
    while not (checkpoint_path.exists() and len(workers := find_busy_workers(head)) == 2):
        assert job.poll() is None, job.stderr.read()
        time.sleep(0.1)

    workers[0].kill()

    assert_matches_single_process(job, pairs)


@pytest.mark.slow
def test_local_cluster_matches_a_single_process_and_shuts_down(environment, pairs):
    job = start_job(environment, pairs, "--ray", "local")
    child_processes = set()
    while job.poll() is None:
        with suppress(psutil.Error):
            child_processes.update(job.children(recursive=True))
        time.sleep(0.5)

    assert_matches_single_process(job, pairs)
    assert child_processes
    assert not [
        process
        for process in psutil.wait_procs(child_processes, timeout=30)[1]
        if process.status() != psutil.STATUS_ZOMBIE
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "message"), [(("--model", "nowhere"), "is not a model"), (("--threads", "64"), "no node of the Ray")]
)
def test_cluster_errors_have_no_traceback(cluster, environment, example_call, tmp_path, options, message):
    (tmp_path / "call.txt").write_bytes(example_call.read_bytes())

    _, stderr = start_job(environment, tmp_path / "call.txt", "--ray", cluster[0], *options).communicate(timeout=300)

    assert message in stderr and "Traceback" not in stderr


@pytest.mark.parametrize(
    "options",
    [("--ray", "ray://127.0.0.1:1"), ("--ray", "local", "--device", "cuda:1"), ("--ray", "local", "-m", "openai:any")],
)
def test_invalid_arguments_are_rejected_before_ray_starts(cli, example_call, options):
    result = cli("score", example_call, *options)

    assert result.code == 2 and "ray" in result.err.lower()


def test_a_worker_receives_the_speakers_and_returns_the_asks(monkeypatch):
    monkeypatch.setattr(loader, "load", lambda *_, **__: AskScorer())
    pairs = [build_pair("a"), build_pair("b", answer_turns=(), respondents="Cleo Hart")]
    reply = ray_scorer.ScorerActor("asks", ScorerOptions())(ray_scorer._build_block_table(pairs))
    verdicts = deserialize_verdicts(reply["verdicts"][0].as_py(), pairs)
    assert verdicts == list(AskScorer().score(pairs))
    assert [verdict.asks[1].respondent for verdict in verdicts] == ["Finn Adair", "Cleo Hart"]
