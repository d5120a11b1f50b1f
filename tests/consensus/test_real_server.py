"""A real language model behind a real server: llama.cpp, with SmolLM2-135M-Instruct."""

import json
import shutil
import socket
import sqlite3
import subprocess
import sys
import time
import urllib.request
from contextlib import closing, suppress

import pytest

from sidestep.records import Pair
from tests.conftest import ROOT

pytestmark = pytest.mark.slow

VOTES = {"direct", "intermediate", "fully_evasive", "no_question"}


@pytest.fixture(scope="module")
def model():
    pytest.importorskip("gguf")
    if not shutil.which("llama-server"):
        pytest.skip("llama-server is not on PATH")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with subprocess.Popen([sys.executable, ROOT / "scripts" / "serve_small_llm.py", str(port)]) as server:
        try:
            while not is_server_ready(port):
                assert server.poll() is None, "the server stopped"
                time.sleep(1)
            yield f"smollm2@http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


def is_server_ready(port):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with suppress(OSError), direct.open(f"http://127.0.0.1:{port}/health", timeout=5):
        return True
    return False


def test_a_panel_labels_a_dozen_pairs_and_a_rerun_makes_no_request(cli, model, tmp_path):
    pairs, output = tmp_path / "pairs.csv", tmp_path / "labels.jsonl"
    pairs.write_text("\n".join((ROOT / "examples" / "labelled.csv").read_text().splitlines()[:13]))
    panel = ["--annotator", model, "--annotator", "bundled", *["--judge", model] * 3, "--prompt", "paper"]
    first = cli("annotate", pairs, *panel, "--concurrency", 1, "-o", output)
    rows = list(map(json.loads, output.read_text().splitlines()))
    assert (first.code, len(rows)) == (0, 12) and {row["annotator_1"] for row in rows} <= VOTES
    assert {row["decided_by"] for row in rows} >= {"judges"}
    assert "New calls      0" in cli("annotate", pairs, *panel, "-o", output).out


def test_output_label_equals_the_raw_reply(cli, model, write_pairs, tmp_path):
    pairs, store = write_pairs([Pair("What was revenue?", "It was $4 million.")]), tmp_path / "store.sqlite"
    panel = ["--annotator", model, "--annotator", "bundled"]
    row = json.loads(cli("annotate", pairs, *panel, "--store", store, "--format", "jsonl").out)
    with closing(sqlite3.connect(store)) as connection:
        ((text,),) = connection.execute("SELECT reply FROM calls WHERE model = ?", (model,))
    reply = json.loads(text, strict=False)
    assert list(reply) == ["label", "reason", "tactic", "quote"]
    assert (row["annotator_1"], row["annotator_1_failure"]) == (reply["label"], None)


def test_the_default_prompt_gets_a_label(cli, model):
    pair = ["--question", "What was revenue?", "--answer", "It was $4 million."]
    row = json.loads(cli("score", *pair, "--model", model, "--format", "jsonl").out)
    assert row["model"] == model and (row["label"] in VOTES or row["skipped"] == "no question")
