"""`--prompt asks`, against the loopback providers. The speakers are fictional."""

import json

import pytest

from sidestep.records import AnswerTurn, Ask, AskStatus, Label, Pair, Topic
from sidestep.scoring import load
from tests.providers import MockReply
from tests.providers.fixtures import PROVIDERS

MARGIN, LAUNCH = "What was the\nmargin on <b>pumps?", "When is the launch?"
PAIR = Pair(
    f"Good morning. {MARGIN} {LAUNCH}",
    "It was 41%. Not today.\nNot today.",
    answer_turns=(AnswerTurn("Nora Halvorsen", 0, 22), AnswerTurn("Ivo Brandt", 23, 33)),
)
ANSWERED = {"sentence": 2, "topic": "margins", "forward_looking": False, "evidence": 1, "status": "answered"}
REFUSED = {"sentence": 3, "topic": "products", "forward_looking": True, "evidence": 3, "status": "unanswered"}


@pytest.fixture
def score_reply(providers):
    def score_pair(label, asks, model=None, prompt="asks"):
        providers.responder = lambda _: MockReply(
            json.dumps({"asks": asks, "label": label, "reason": "", "tactic": None})
        )
        scorer = load(model or providers.format_model_spec("m"), prompt=prompt)
        (verdict,) = scorer.score([PAIR])
        assert scorer.supports_asks == verdict.supports_asks == (prompt == "asks")
        return verdict

    return score_pair


@pytest.mark.parametrize("model", [None, *PROVIDERS])
def test_sentence_numbers_become_verbatim_asks_in_spoken_order(score_reply, providers, model):
    verdict = score_reply("intermediate", [REFUSED, ANSWERED], model)
    assert verdict.asks == (
        Ask(MARGIN, AskStatus.ANSWERED, None, None, None, Topic.MARGINS, False, "It was 41%.", "Nora Halvorsen"),
        Ask(LAUNCH, AskStatus.UNANSWERED, None, None, None, Topic.PRODUCTS, True, "Not today.", "Ivo Brandt"),
    )
    assert (verdict.label, verdict.ask, verdict.evidence) == (Label.INTERMEDIATE, LAUNCH, "Not today.")
    assert '"forward_looking": {' in json.dumps(providers.requests[0].body)


@pytest.mark.parametrize("evidence", [0, None])
def test_the_core_ask_of_an_evasive_answer_is_open(score_reply, evidence):
    verdict = score_reply("intermediate", [ANSWERED, REFUSED | {"evidence": evidence}])
    assert (verdict.ask, verdict.evidence, verdict.core_ask.respondent) == (LAUNCH, None, None)


def test_two_entries_for_one_sentence_are_merged(score_reply):
    (ask,) = score_reply("intermediate", [ANSWERED, REFUSED | {"sentence": 2}]).asks
    assert (ask.text, ask.status, ask.evidence) == (MARGIN, AskStatus.PARTIAL, "Not today.")


def test_a_turn_without_a_question_has_zero_asks(score_reply):
    verdict = score_reply("no_question", [])
    assert (verdict.skipped, verdict.ask_count) == ("no question", 0)


def test_other_prompts_give_no_asks(score_reply):
    verdict = score_reply("direct", [ANSWERED], prompt="rubric")
    assert (verdict.label, verdict.ask_count) == (Label.DIRECT, None)


@pytest.mark.parametrize(
    ("label", "asks", "cause"),
    [
        ("direct", None, "non-empty list"),
        ("direct", [], "non-empty list"),
        ("direct", [2], "list of objects"),
        ("direct", [{"sentence": 2}], "has no topic"),
        ("direct", [ANSWERED | {"sentence": 0}], "from 1 to 3"),
        ("direct", [ANSWERED | {"sentence": True}], "from 1 to 3"),
        ("direct", [ANSWERED | {"evidence": 4}], "from 0 to 3"),
        ("direct", [ANSWERED | {"topic": "pumps"}], "Topic"),
        ("direct", [ANSWERED | {"status": None}], "AskStatus"),
        ("direct", [ANSWERED | {"forward_looking": "no"}], "true or false"),
        ("direct", [ANSWERED, REFUSED], "1 of 2 asks are open"),
        ("fully_evasive", [ANSWERED], "0 of 1 asks are open"),
    ],
)
def test_a_malformed_or_contradictory_reply_is_a_failure(score_reply, label, asks, cause):
    verdict = score_reply(label, asks)
    assert (verdict.failed, verdict.label, verdict.asks) == (True, None, ())
    assert cause in verdict.skipped
