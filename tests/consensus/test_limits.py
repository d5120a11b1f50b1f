import asyncio
import socket
import threading
import time
from itertools import count, pairwise
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidestep.consensus.voters.budget import Budget
from sidestep.llm.client import MAX_CONSECUTIVE_FAILURES, ModelClient
from tests.providers import MockReply, make_marked_pairs, reply_by_marker
from tests.providers.fixtures import PROVIDERS

OPUS = PROVIDERS[0]
CALL_COST = (500 * 4 + 20 * 20) / 1e6


@pytest.fixture
def write_panel(providers, tmp_path):
    """Write a panel file whose annotators cost $0.01 per call and reserve $0.02."""

    def write_file(*settings):
        names = [providers.format_model_spec(name) for name in ("a1", "a2")]
        model_settings = "\n".join(("input_price = 0", "output_price = 500", "max_tokens = 40", *settings))
        path = tmp_path / "panel.toml"
        path.write_text(f"annotators = {names}\n" + "".join(f"[models.'{name}']\n{model_settings}\n" for name in names))
        return "--panel", path

    return write_file


def reply_with_delay(request):
    time.sleep(0.02)
    return reply_by_marker(request)


def test_concurrency_limit_applies_to_the_whole_panel(annotate, providers):
    barrier, request_indexes = threading.Barrier(3, timeout=60), count()

    def reply_after_barrier(request):
        if next(request_indexes) < barrier.parties:
            barrier.wait()
        return reply_with_delay(request)

    providers.responder = reply_after_barrier
    annotate(make_marked_pairs(*["direct intermediate direct"] * 10), "--concurrency", 3)
    assert providers.max_in_flight == 3


def test_per_model_concurrency_limit(annotate, providers, write_panel):
    providers.responder = reply_with_delay
    annotate(make_marked_pairs(*["direct"] * 8), *write_panel("concurrency = 1"))
    assert providers.max_in_flight <= 2


def test_rate_limit_spaces_call_starts_evenly(annotate, monkeypatch):
    """The limiter runs on a simulated clock, so the intervals do not depend on the machine's load."""
    clock, start_times, send_request = SimpleNamespace(now=0.0), [], ModelClient.send_request

    async def advance_clock(seconds):
        await asyncio.sleep(0)
        clock.now += seconds

    async def record_start(client, request):
        start_times.append(clock.now)
        return await send_request(client, request)

    monkeypatch.setattr("sidestep.llm.rate_limiter.time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(
        "sidestep.llm.rate_limiter.asyncio", SimpleNamespace(**vars(asyncio) | {"sleep": advance_clock})
    )
    monkeypatch.setattr(ModelClient, "send_request", record_start)
    assert annotate(make_marked_pairs(*["direct"] * 6), "--rate", 30).code == 0
    assert [later - earlier for earlier, later in pairwise(start_times)] == [2.0] * 11


@pytest.mark.parametrize("model", [*PROVIDERS, "a1"])
def test_retry_honours_retry_after(annotate, providers, model):
    times = []

    def reply_rate_limited_once(request):
        if request.model == "a2":
            return reply_by_marker(request)
        times.append(time.monotonic())
        wait = {"Retry-After": "0.2"} if model == "a1" else {"Retry-After-Ms": "200"}
        return MockReply(status=429, headers=wait) if len(times) == 1 else reply_by_marker(request)

    providers.responder = reply_rate_limited_once
    assert annotate(make_marked_pairs("direct"), annotators=(model, "a2")).get_column("label") == ["direct"]
    assert len(times) == 2 and times[1] - times[0] >= 0.2


def test_max_cost_is_never_exceeded_and_counts_earlier_runs(annotate, providers, write_panel):
    providers.responder, pairs = reply_with_delay, make_marked_pairs(*["direct"] * 30)
    stopped = annotate(pairs, *write_panel(), "--max-cost", 0.205)
    assert len(providers.requests) == 19 and stopped.code == 1 and "cost limit of $0.205" in stopped.err
    assert len(stopped.rows) == 30 and stopped.get_column("label").count("direct") >= 8
    assert "not asked" in stopped.rows[-1]["skipped"]
    annotate(pairs, *write_panel(), "--max-cost", 0.205)
    assert len(providers.requests) == 19
    assert (annotate(pairs, *write_panel(), "--max-cost", 1).code, len(providers.requests)) == (0, 60)


def test_max_cost_holds_when_every_reply_reaches_max_tokens(annotate, providers, write_panel):
    providers.responder = lambda request: MockReply.from_label(request, "direct", output_tokens=40)
    annotate(make_marked_pairs(*["direct"] * 30), *write_panel(), "--max-cost", 0.11, "--concurrency", 32)
    assert len(providers.requests) == 5


def test_max_cost_splits_batches_to_fit_the_budget(annotate, providers):
    result = annotate(
        make_marked_pairs(*["direct"] * 6), "--batch", "--max-cost", 0.3, annotators=(OPUS, OPUS), judges=()
    )
    assert result.get_column("label") == ["direct"] * 6 and len(providers.requests) == 12
    assert len(providers.jobs) > 2 and f"${12 * CALL_COST / 2:.3f} in this run" in result.out


@pytest.mark.parametrize("model", ["a1", "anthropic:claude-unheard-of"])
def test_max_cost_rejects_a_model_with_no_price(annotate, providers, model):
    result = annotate(make_marked_pairs("direct"), "--max-cost", 5, annotators=(OPUS, OPUS), judges=(model,))
    assert (result.code, providers.requests) == (2, []) and "no known price" in result.err and model in result.err


@given(st.lists(st.tuples(st.integers(0, 9), st.none() | st.floats(0, 1)), max_size=25), st.integers(0, 40))
def test_no_mix_of_calls_overspends(calls, limit):
    spent = []

    async def make_call(budget, max_cost, fraction):
        if await budget.reserve_cost(max_cost):
            await asyncio.sleep(0)
            spent.append(max_cost * (1 if fraction is None else fraction))
            budget.release_reservation(max_cost, None if fraction is None else spent[-1])

    async def run_calls():
        budget = Budget(limit, 0)
        await asyncio.gather(*(make_call(budget, *each) for each in calls))

    asyncio.run(run_calls())
    assert sum(spent) <= limit + 1e-9
    assert len(spent) == len(calls) or sum(spent) + 9 > limit - 1e-9


def test_a_dry_run_needs_no_key_makes_no_call_and_leaves_no_file(annotate, providers, monkeypatch, tmp_path):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    result = annotate(make_marked_pairs(*["direct"] * 1_000), "--dry-run", "--panel", "paper")
    assert result.code == 0 and "About 2,483 new calls, for an estimated $" in result.out
    assert providers.headers == [] and [path.name for path in tmp_path.iterdir()] == ["pairs.jsonl"]


def test_a_dry_run_counts_only_what_is_not_stored(annotate):
    pairs = make_marked_pairs("direct", "direct intermediate direct")
    annotate(pairs, judges=("j1",))
    assert "About 2 new calls" in annotate(pairs, "--dry-run").out


@pytest.mark.parametrize("model", [*PROVIDERS, "a1"])
@pytest.mark.parametrize(("status", "cause"), [(401, "key refused"), (404, "model not found")])
def test_a_bad_key_or_name_stops_the_run_at_once(annotate, providers, model, status, cause):
    providers.responder = lambda request: (
        reply_with_delay(request) if request.model == "a2" else MockReply(status=status)
    )
    result = annotate(make_marked_pairs(*["direct"] * 50), "--concurrency", 2, annotators=(model, "a2"))
    assert (result.code, result.rows) == (1, []) and cause in result.err and model in result.err
    assert len(providers.requests) <= 4


def test_a_judges_missing_key_is_found_before_any_call(annotate, providers, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    result = annotate(make_marked_pairs("direct"), judges=(PROVIDERS[2],))
    assert (result.code, providers.requests) == (2, []) and "Set OPENAI_API_KEY" in result.err


def test_consecutive_annotator_failures_stop_the_run(annotate, providers):
    providers.responder = lambda request: (
        MockReply(finish_reason="length") if request.model == "a1" else reply_by_marker(request)
    )
    result = annotate(make_marked_pairs(*["direct"] * 200), "--concurrency", 2)
    assert (result.code, len(result.rows)) == (1, 200) and "kept failing: output cap reached" in result.err
    assert len(providers.requests) <= 2 * MAX_CONSECUTIVE_FAILURES + 10


def test_unreachable_judge_has_failed_votes(annotate):
    with socket.socket() as unlistening_socket:
        unlistening_socket.bind(("127.0.0.1", 0))
        unreachable_model = f"j3@http://127.0.0.1:{unlistening_socket.getsockname()[1]}/v1"
        result = annotate(
            make_marked_pairs(*["direct intermediate direct"] * 5), judges=("j1", "j2", unreachable_model)
        )
    assert (result.code, result.get_column("label")) == (0, ["direct"] * 5)
    assert all(failure.startswith("cannot connect") for failure in result.get_column("judge_3_failure"))
