import asyncio
import itertools
import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from sidestep.errors import SidestepError, UsageError
from sidestep.llm.model_spec import ModelSpec
from sidestep.records import Label, Tactic
from sidestep.scoring import load
from tests.providers import MockReply, make_marked_pairs, reply_by_marker
from tests.providers.fixtures import PROVIDERS, providers
from tests.providers.server import KEYS

__all__ = ["providers"]


@pytest.fixture
def scorer(providers):
    return load(providers.format_model_spec("m"))


@pytest.mark.parametrize(("model", "key"), list(zip(PROVIDERS, KEYS.values(), strict=True)))
def test_each_provider_gives_verdicts_and_gets_only_its_own_key(providers, model, key):
    reply = {"label": "intermediate", "reason": "No figure.", "tactic": "no_figure", "quote": "Fine."}
    providers.responder = lambda _: MockReply(json.dumps(reply))
    scorer = load(model)
    verdict = scorer.score_one("How were sales?", "Fine. Next question.")
    assert (verdict.label, verdict.tactic, verdict.evidence) == (Label.INTERMEDIATE, Tactic.NO_FIGURE, "Fine.")
    assert (verdict.model, verdict.probabilities, verdict.evasion) == (model, None, 0.5)
    assert scorer.calls == 1 and 0 < scorer.cost < 0.01
    assert [other for other in KEYS.values() if other in providers.headers[0]] == [key]


@pytest.mark.parametrize("tokens", [500, 300_000])
def test_the_cost_is_the_list_price_with_its_higher_rate_for_long_prompts(providers, tokens):
    from genai_prices import Usage, calc_price

    providers.responder = lambda request: MockReply.from_label(request, "direct", input_tokens=tokens)
    scorer = load("openai:gpt-6.2-sol")
    scorer.score_one("Sales?", "Up.")
    expected_price = calc_price(Usage(input_tokens=tokens, output_tokens=20), "gpt-6.2-sol", provider_id="openai")
    assert scorer.cost == pytest.approx(float(expected_price.total_price))


def test_verdicts_keep_the_order_of_their_pairs(scorer, providers):
    providers.responder = lambda request: time.sleep(0.01 * (4 - request.pair_index)) or reply_by_marker(request)
    verdicts = list(scorer.score(make_marked_pairs("direct", "intermediate", "fully_evasive", "no_question")))
    assert [verdict.label for verdict in verdicts] == [*Label, None]
    assert (verdicts[3].skipped, verdicts[3].failed, scorer.cost) == ("no question", False, None)


def test_prefetch_is_bounded(providers, monkeypatch):
    monkeypatch.setenv("SIDESTEP_CONCURRENCY", "2")
    numbers = itertools.count()
    verdicts = load(providers.format_model_spec("m")).score(
        make_marked_pairs("direct", start=number)[0] for number in numbers
    )
    assert next(verdicts).label == Label.DIRECT
    verdicts.close()
    assert next(numbers) <= 16 and providers.max_in_flight <= 2


def test_scorer_can_be_called_from_threads_and_from_a_running_loop(scorer):
    async def score_in_event_loop():
        return scorer.score_one("Sales?", "Up.").label

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: asyncio.run(score_in_event_loop()), range(8))) == {Label.DIRECT}


def test_a_server_gets_no_providers_key_or_headers(providers, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "fictional-organisation")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Secret: fictional-header")
    load(f"openai:gpt-6.2-sol@{providers.url}").score_one("Sales?", "Up.")
    monkeypatch.setenv("SIDESTEP_API_KEY", "its-very-own-key\n")
    load(providers.format_model_spec("m")).score_one("Sales?", "Up.")
    assert "fictional" not in "".join(providers.headers) and "Authorization" not in providers.headers[0]
    assert "Bearer its-very-own-key" in providers.headers[1]


def test_a_panel_file_cannot_send_a_providers_key_elsewhere(providers):
    with pytest.raises(UsageError, match="only to its own provider"):
        ModelSpec.from_string(providers.format_model_spec("m")).get_api_key("OPENAI_API_KEY")


def test_a_redirect_is_not_followed(scorer, providers):
    providers.responder = lambda _: MockReply(status=307, headers={"Location": f"{providers.url}/elsewhere"})
    assert scorer.score_one("Sales?", "Up.").failed
    assert not any(headers.startswith("/elsewhere") for headers in providers.headers)


def test_a_rejected_key_raises_without_quoting_it_and_can_be_tried_again(providers, monkeypatch):
    monkeypatch.setenv("SIDESTEP_API_KEY", "its-very-own-key")
    providers.responder = lambda _: MockReply("Unknown key its-very-own-key.", status=401)
    scorer = load(providers.format_model_spec("m"))
    with pytest.raises(SidestepError, match=r"key refused.*Unknown key \[key\]"):
        list(scorer.score(make_marked_pairs(*["direct"] * 100)))
    assert len(providers.requests) <= 16
    providers.responder = reply_by_marker
    assert scorer.score_one("Sales?", "Up.").label == Label.DIRECT


@pytest.mark.parametrize("refusal", [MockReply(status=400), MockReply("Unknown response_format.", status=500)])
def test_server_without_schema_support_gets_plain_requests(scorer, providers, refusal):
    providers.responder = lambda request: refusal if "response_format" in request.body else reply_by_marker(request)
    assert [scorer.score_one("Sales?", "Up.").label for _ in range(3)] == [Label.DIRECT] * 3
    assert ["response_format" in request.body for request in providers.requests] == [True, False, False, False]


@pytest.mark.parametrize(
    "url", ["http://me:hunter2@127.0.0.1/v1", "http://127.0.0.1/v1?key=hunter2", "http://127.0.0.1:hunter2"]
)
def test_a_url_that_could_hold_a_secret_is_rejected_unquoted(url):
    with pytest.raises(UsageError) as error:
        ModelSpec.from_string(f"m@{url}")
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize("path", ["", "/", "/v1", "/v1/", "/v1/chat/completions"])
def test_url_path_is_normalized(path):
    assert ModelSpec.from_string(f"org/llama3:8b@http://127.0.0.1:1{path}") == ModelSpec(
        "org/llama3:8b", url="http://127.0.0.1:1/v1"
    )


def test_score_takes_a_remote_model_and_exits_1_for_a_failed_row(cli, providers):
    providers.responder = lambda request: MockReply("Hm.") if "Costs?" in request.prompt else reply_by_marker(request)
    table = b"question,answer\nSales?,Up.\nCosts?,Down.\n"
    result = cli(
        "score", "-", "--model", providers.format_model_spec("m"), "--prompt", "paper", "--format", "jsonl", stdin=table
    )
    assert (result.code, [json.loads(line)["label"] for line in result.out.splitlines()]) == (1, ["direct", None])


def test_score_escalates_to_a_remote_model(cli, providers):
    providers.responder = lambda _: MockReply('{"label": "fully_evasive"}')
    pair = ["--question", "What was revenue?", "--answer", "It was $4 million.", "--format", "jsonl"]
    result = cli("score", *pair, "--escalate", providers.format_model_spec("m"), "--escalate-below", 1)
    row = json.loads(result.out)
    assert (row["label"], row["model"]) == (
        "fully_evasive",
        providers.format_model_spec("m"),
    ) and "Escalated 1 of 1" in result.err
