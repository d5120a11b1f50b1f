from dataclasses import replace

import pytest

from sidestep.errors import SidestepError
from tests.providers import MockReply, make_marked_pairs, reply_by_marker
from tests.providers.fixtures import PROVIDERS
from tests.providers.server import KEYS

PAIRS = make_marked_pairs("direct", "intermediate")
each_provider = pytest.mark.parametrize("model", PROVIDERS)


@pytest.fixture
def run_annotate(annotate, model):
    return lambda *options: annotate(PAIRS, *options, annotators=(model, "a2"), judges=())


@pytest.fixture
def crash_after(monkeypatch, run_annotate):
    """Run with --batch, and raise after the `BatchClient` method `method` returns."""

    def run_until_crash(method):
        from sidestep.llm.provider_batches import BatchClient

        original = getattr(BatchClient, method)

        async def call_then_raise(*arguments):
            await original(*arguments)
            raise SidestepError("killed")

        with monkeypatch.context() as patch:
            patch.setattr(BatchClient, method, call_then_raise)
            assert "killed" in run_annotate("--batch").err

    return run_until_crash


@each_provider
@pytest.mark.parametrize("options", [("--batch",), ()])
def test_open_batch_is_resumed_after_key_rotation(run_annotate, crash_after, providers, monkeypatch, options):
    providers.batches_ended = False
    crash_after("fetch_results")
    providers.batches_ended = True
    for variable in KEYS:
        monkeypatch.setenv(variable, "fictional-rotated-key")
    assert run_annotate(*options).get_column("label") == ["direct", "intermediate"]
    assert (len(providers.jobs), len(providers.requests)) == (1, 4)


@each_provider
def test_batch_without_a_stored_handle_is_recovered(run_annotate, crash_after, providers):
    crash_after("create_batch")
    assert run_annotate("--batch").get_column("label") == ["direct", "intermediate"]
    assert len(providers.jobs) == 1


@each_provider
def test_intent_without_a_batch_is_resubmitted(run_annotate, crash_after, providers):
    crash_after("create_batch")
    providers.jobs.clear()
    assert run_annotate("--batch").get_column("label") == ["direct", "intermediate"]
    assert len(providers.jobs) == 1


@each_provider
def test_a_server_error_after_creating_a_batch_does_not_make_a_second(run_annotate, providers):
    providers.on_create = lambda: 500
    assert run_annotate("--batch").get_column("label") == ["direct", "intermediate"]
    assert len(providers.jobs) == 1


@pytest.mark.parametrize("model", PROVIDERS[:1])
def test_unrecoverable_batch_raises_before_resubmission(run_annotate, crash_after, providers):
    crash_after("create_batch")
    providers.can_list = False
    assert (
        "cannot determine whether the last batch was created" in run_annotate("--batch").err
        and len(providers.jobs) == 1
    )
    assert run_annotate("--batch").code == 0


@pytest.mark.parametrize("model", PROVIDERS[:1])
def test_a_batch_that_the_provider_has_deleted_does_not_block_the_store(run_annotate, crash_after, providers):
    crash_after("fetch_results")
    providers.jobs.clear()
    assert "no longer has the batch job0" in run_annotate("--batch").err
    assert run_annotate("--batch").code == 0


@pytest.mark.parametrize("model", PROVIDERS[:1])
def test_rejected_batch_reports_the_cause_and_is_retried_by_the_next_run(run_annotate, providers):
    providers.on_create = lambda: 402
    assert "could not be created: out of credit" in run_annotate("--batch").err
    providers.on_create = lambda: None
    assert run_annotate("--batch").code == 0


@each_provider
def test_a_schema_is_sent_except_in_geminis_batches(run_annotate, providers, model, tmp_path):
    run_annotate()
    run_annotate("--batch", "--store", tmp_path / "other.sqlite")
    constrained = {
        (request.batched, "'enum'" in str(request.body)) for request in providers.requests if request.model != "a2"
    }
    assert constrained == {(False, True), (True, not model.startswith("google"))}


def test_input_is_split_at_max_requests(annotate, providers, monkeypatch):
    monkeypatch.setattr("sidestep.consensus.voters.batches.MAX_REQUESTS", 4)
    result = annotate(make_marked_pairs(*["direct"] * 10), "--batch", annotators=(PROVIDERS[0], "a2"))
    assert result.get_column("label") == ["direct"] * 10
    assert [len(job.names) for job in providers.jobs.values()] == [4, 4, 2]


def test_no_key_is_stored_or_printed(annotate, providers, monkeypatch, tmp_path):
    monkeypatch.setenv("SIDESTEP_API_KEY", "fictional-server-key")
    report = ("--report", tmp_path / "report.html")
    result = annotate(make_marked_pairs("direct intermediate direct"), "--batch", *report, judges=PROVIDERS)
    written = b"".join(path.read_bytes() for path in tmp_path.iterdir()) + (result.out + result.err).encode()
    assert result.code == 0 and len(providers.jobs) == 3 and b"fictional-" not in written


@each_provider
@pytest.mark.parametrize("max_requests", [2, 100])
def test_a_full_queue_shrinks_and_delays_batches(annotate, providers, monkeypatch, model, max_requests):
    monkeypatch.setattr("sidestep.consensus.voters.batches.MAX_REQUESTS", max_requests)
    providers.max_enqueued_requests = 3
    result = annotate(make_marked_pairs(*["direct"] * 9), "--batch", annotators=(model, "a2"), judges=())
    assert (result.code, result.get_column("label")) == (0, ["direct"] * 9)
    assert sorted(request.pair_index for request in providers.requests if request.batched) == list(range(9))


@pytest.mark.parametrize("model", PROVIDERS[1:])
def test_a_queue_that_stays_full_stops_the_run(run_annotate, providers, monkeypatch):
    monkeypatch.setattr("sidestep.consensus.voters.batches.MAX_STALLED_ROUNDS", 3)
    providers.max_enqueued_requests = 0
    assert "batch queue is still full" in run_annotate("--batch").err
    providers.max_enqueued_requests = 2
    assert run_annotate("--batch").code == 0


def test_an_expired_openai_batch_with_unicode_line_separators_is_collected(annotate, providers):
    separators = "\u2028\u2029\x85"

    def reply_or_expire(request):
        if not request.batched:
            return reply_by_marker(request)
        is_expired = request.pair_index == 1 and not providers.jobs
        return None if is_expired else MockReply(f'{{"label": "direct", "reason": "a{separators}b"}}')

    providers.responder = reply_or_expire
    pairs = [
        replace(pair, answer=f"{pair.answer}{separators} Thanks.") for pair in make_marked_pairs("direct", "direct")
    ]
    result = annotate(pairs, "--batch", annotators=(PROVIDERS[2], "a2"), judges=())
    assert result.get_column("label") == ["direct", "direct"]
    assert [len(job.names) for job in providers.jobs.values()] == [2, 1]
