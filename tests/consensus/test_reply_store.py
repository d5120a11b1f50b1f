import json
import random
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import closing

import pytest

from sidestep.consensus.voters.reply_store import ReplyStore
from sidestep.records import Pair
from tests.providers import make_marked_pairs, reply_by_marker

MIX = ["direct", "intermediate", "direct intermediate direct", "fully_evasive"]


def test_more_pairs_cost_only_their_own_calls(annotate, providers):
    annotate(make_marked_pairs(*MIX))
    providers.requests.clear()
    result = annotate(make_marked_pairs("direct", start=4) + make_marked_pairs(*MIX))
    assert [request.pair_index for request in providers.requests] == [4, 4]
    assert len(result.rows) == 5 and "New calls      2" in result.out


@pytest.mark.parametrize("options", [(), ("--batch",)])
def test_the_same_text_under_two_ids_is_paid_for_once(annotate, providers, options):
    pairs = [Pair("Sales?", "Up.", id=f"copy{number}") for number in range(5)]
    assert (
        annotate(pairs, *options, annotators=("anthropic:claude-opus-5-6", "a2")).get_column("label") == ["direct"] * 5
    )
    assert len(providers.requests) == 2


def test_changed_prompt_changes_the_reply_key(annotate, providers):
    annotate(make_marked_pairs("direct"))
    annotate(make_marked_pairs("direct"), "--prompt", "paper")
    assert len({(request.model, request.prompt) for request in providers.requests}) == len(providers.requests) == 4


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("PRAGMA user_version = 2", "a newer Sidestep"),
        ("PRAGMA application_id = 1", "not a store of replies"),
        (None, "damaged"),
    ],
)
def test_invalid_store_is_rejected_and_unmodified(annotate, providers, tmp_path, statement, cause):
    path = tmp_path / "labels.replies.sqlite"
    ReplyStore(path).close()
    if statement:
        with closing(sqlite3.connect(path)) as connection:
            connection.execute(statement)
    else:
        path.write_bytes(b"notes " * 1_000)
    before = path.read_bytes()
    result = annotate(make_marked_pairs("direct"))
    assert result.code == 1 and path.name in result.err and cause in result.err
    assert (path.read_bytes(), providers.requests) == (before, [])


@pytest.mark.parametrize("is_new", [True, False])
def test_two_runs_cannot_share_a_store(annotate, tmp_path, is_new):
    path = tmp_path / "labels.replies.sqlite"
    if not is_new:
        ReplyStore(path).close()
    with closing(ReplyStore(path)):
        result = annotate(make_marked_pairs("direct"))
    assert result.code == 1 and "in use by another run" in result.err


@pytest.fixture
def signal_after_calls(build_panel_options, providers, write_pairs, tmp_path):
    """Start `annotate` in a subprocess, and signal it after the server has received `calls` more requests."""

    def run_and_signal(pairs, calls, signal_number, delay=0.0):
        reached, target = threading.Event(), len(providers.requests) + calls

        def reply_with_delay(request):
            if len(providers.requests) >= target:
                reached.set()
            time.sleep(0.01)
            return reply_by_marker(request)

        providers.responder = reply_with_delay
        command = [
            "annotate",
            write_pairs(pairs),
            *build_panel_options(),
            "--concurrency",
            "4",
            "-o",
            tmp_path / "labels.jsonl",
        ]
        with subprocess.Popen([sys.executable, "-m", "sidestep", *command], stderr=subprocess.PIPE) as process:
            assert reached.wait(120)
            time.sleep(delay)
            process.send_signal(signal_number)
            return process.communicate()[1].decode(), process.returncode

    return run_and_signal


def count_stored_replies(path):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute("SELECT count(reply) FROM calls").fetchone()[0]


def test_after_kills_the_labels_are_the_same_and_only_calls_in_flight_are_repeated(
    annotate, providers, signal_after_calls, tmp_path
):
    pairs, rng, lost = make_marked_pairs(*MIX * 25), random.Random(7), 0
    for _ in range(3):
        signal_after_calls(pairs, rng.randint(5, 50), signal.SIGKILL, rng.uniform(0, 0.02))
        assert not (tmp_path / "labels.jsonl").exists()
        lost_before, lost = lost, len(providers.requests) - count_stored_replies(tmp_path / "labels.replies.sqlite")
        assert lost - lost_before <= 4
    resumed = annotate(pairs)
    times = Counter(json.dumps(request.body) for request in providers.requests)
    assert len(times) == 2 * 100 + 3 * 25 and times.total() - len(times) <= 3 * 4
    assert resumed.rows == annotate(pairs, "--store", tmp_path / "fresh.sqlite").rows


def test_sigint_waits_for_in_flight_replies(providers, signal_after_calls, tmp_path):
    messages, code = signal_after_calls(make_marked_pairs(*MIX * 100), 20, signal.SIGINT)
    assert code == 130 and "Traceback" not in messages
    assert count_stored_replies(tmp_path / "labels.replies.sqlite") == len(providers.requests) < 400
