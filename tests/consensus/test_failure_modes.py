"""Thirteen failure modes known from other labelling tools, each tested through the providers' SDKs."""

from collections import Counter

import pytest

from tests.providers import MockReply, make_marked_pairs, reply_by_marker
from tests.providers.fixtures import PROVIDERS

LABELS = ["direct", "intermediate", "fully_evasive"]
PAIRS = make_marked_pairs(*LABELS)
DISPUTE = make_marked_pairs("direct intermediate intermediate")

MODES = [*((model, "live") for model in [*PROVIDERS, "chat"]), *((model, "batch") for model in PROVIDERS)]
each_mode = pytest.mark.parametrize(("model", "mode"), MODES)
each_batch_mode = pytest.mark.parametrize(("model", "mode"), MODES[4:])


@pytest.fixture
def run_annotate(annotate, model, mode):
    """The model under test is the first annotator and the one judge."""

    def run_annotate(pairs, *options, judges=(model,)):
        return annotate(
            pairs, *options, *(["--batch"] if mode == "batch" else []), annotators=(model, "a2"), judges=judges
        )

    return run_annotate


def override_first_reply(reply):
    return lambda request: reply if request.pair_index == 0 and request.model != "a2" else reply_by_marker(request)


def count_model_requests(providers):
    return Counter(request.pair_index for request in providers.requests if request.model != "a2")


@each_mode
def test_1_a_restart_from_the_store_ends_without_a_call(run_annotate, providers, mode):
    first = run_annotate(PAIRS + make_marked_pairs("direct intermediate direct", start=3))
    assert first.get_column("label") == [*LABELS, "direct"]
    assert {request.batched for request in providers.requests if request.model != "a2"} == {mode == "batch"}
    providers.headers.clear()
    again = run_annotate(PAIRS + make_marked_pairs("direct intermediate direct", start=3))
    assert (again.code, again.rows, providers.headers) == (0, first.rows, [])


@each_mode
def test_2_changing_one_step_keeps_the_other_replies(run_annotate, providers, model):
    run_annotate(DISPUTE)
    providers.requests.clear()
    assert run_annotate(DISPUTE, judges=(model, "new")).get_column("label") == ["intermediate"]
    assert [request.model for request in providers.requests] == ["new"]
    providers.requests.clear()
    run_annotate(DISPUTE, "--judge-prompt", "paper")
    assert [bool(request.labels) for request in providers.requests] == [True]


@each_batch_mode
def test_3_expired_batch_returns_partial_results(run_annotate, providers, model):
    providers.responder = lambda request: (
        None if request.batched and not providers.jobs and request.pair_index == 0 else reply_by_marker(request)
    )
    result = run_annotate(PAIRS)
    assert (result.code, result.get_column("label")) == (0, LABELS)
    expected_count = 2 if model.startswith("google") else 1  # Gemini keeps nothing of a job that expires.
    assert count_model_requests(providers) == {0: 2, 1: expected_count, 2: expected_count}


@each_mode
def test_4_no_credit_stops_the_run_without_permanent_failures(run_annotate, providers, mode):
    pairs = make_marked_pairs(*["direct"] * 30)
    providers.responder = lambda request: (
        MockReply(status=402) if request.pair_index >= 5 and request.model != "a2" else reply_by_marker(request)
    )
    stopped = run_annotate(pairs, "--concurrency", 2)
    assert (stopped.code, stopped.rows) == (1, []) and "out of credit" in stopped.err
    assert count_model_requests(providers).total() <= (30 if mode == "batch" else 7)
    providers.responder = reply_by_marker
    assert run_annotate(pairs).get_column("label") == ["direct"] * 30
    assert [count_model_requests(providers)[number] for number in range(5)] == [1] * 5


@each_mode
@pytest.mark.parametrize(("finish_reason", "cause"), [("length", "output cap reached"), ("refusal", "refused")])
def test_5_abnormal_finish_reason_overrides_a_complete_label(run_annotate, providers, finish_reason, cause):
    providers.responder = override_first_reply(MockReply('{"label": "direct"}', finish_reason))
    result = run_annotate(PAIRS)
    assert result.get_column("label") == [None, *LABELS[1:]] and cause in result.rows[0]["skipped"]


@each_mode
def test_6_row_with_exhausted_retries_stays_in_the_output(run_annotate, providers, mode):
    providers.responder = override_first_reply(MockReply(status=429, headers={"Retry-After": "0"}))
    result = run_annotate(PAIRS)
    assert (result.code, result.get_column("id")) == (1, ["p0", "p1", "p2"])
    assert result.rows[0]["skipped"].startswith("failed: annotator 1: rate limited")
    assert count_model_requests(providers)[0] == (3 if mode == "batch" else 6)


@each_mode
def test_7_an_unreadable_verdict_is_no_vote(run_annotate, providers, model):
    providers.responder = lambda request: (
        MockReply("A is better.") if request.labels and request.model != "j2" else reply_by_marker(request)
    )
    (row,) = run_annotate(DISPUTE, judges=(model, "j2", model)).rows
    assert [row[f"judge_{n}"] for n in (1, 2, 3)] == [None, "intermediate", None]
    assert (row["label"], row["decided_by"]) == (None, None)


@each_mode
def test_8_a_malformed_label_is_not_read_as_a_valid_one(run_annotate, providers):
    replies = ['{"label": "indirect"}', '{"label": "direct or intermediate"}', 'It is not {"label": "direct"}.']
    providers.responder = lambda request: (
        reply_by_marker(request) if request.model == "a2" else MockReply(replies[request.pair_index])
    )
    result = run_annotate(PAIRS)
    assert result.get_column("annotator_1") == [None] * 3
    assert all(failure.startswith("unreadable reply") for failure in result.get_column("annotator_1_failure"))


@each_mode
def test_9_reasoning_that_reaches_max_tokens_fails_the_run(run_annotate, providers):
    providers.responder = override_first_reply(MockReply(finish_reason="length", output_tokens=4096))
    result = run_annotate(PAIRS)
    assert result.code == 1 and "output cap reached (raise max_tokens)" in result.rows[0]["skipped"]


@each_mode
def test_10_no_temperature_is_sent(run_annotate, providers):
    providers.responder = lambda request: (
        MockReply(status=400) if "temperature" in str(request.body) else reply_by_marker(request)
    )
    assert run_annotate(DISPUTE).get_column("label") == ["intermediate"]


@each_mode
def test_11_a_refusal_without_content_fails_only_its_row(run_annotate, providers):
    providers.responder = override_first_reply(MockReply(finish_reason="refusal"))
    result = run_annotate(PAIRS)
    assert result.get_column("label") == [None, *LABELS[1:]] and result.rows[0]["annotator_1_failure"] == "refused"


@each_batch_mode
def test_12_batch_replies_are_matched_whatever_their_order(run_annotate, providers):
    assert run_annotate(PAIRS).get_column("annotator_1") == LABELS
    (job,) = providers.jobs.values()
    assert job.encode_results().index(job.names[-1].encode()) < job.encode_results().index(job.names[0].encode())


@each_mode
@pytest.mark.parametrize(
    "reply", [MockReply(status=500), MockReply(status=400), MockReply("Sorry?")], ids=["500", "400", "prose"]
)
def test_13_an_error_is_not_stored_as_an_answer(run_annotate, providers, reply):
    providers.responder = override_first_reply(reply)
    assert run_annotate(PAIRS).code == 1
    providers.responder, providers.requests = reply_by_marker, []
    result = run_annotate(PAIRS)
    assert (result.code, result.get_column("label"), len(providers.requests)) == (0, LABELS, 1)
