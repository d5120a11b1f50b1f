"""The asks that the bundled model must get right. The exchanges are written for the purpose, and are fiction."""

import pytest

import sidestep
from sidestep import Pair
from sidestep.records import AnswerTurn
from tests.scoring.test_behaviour import FILLER

TAX_ASK, PLANT_ASK = "What was the tax rate this quarter?", "And second, how much will you spend on the new plant?"
QUESTION = f"Two questions. {TAX_ASK} {PLANT_ASK}"
TAX_ANSWER, PLANT_ANSWER = "The tax rate was 23% this quarter.", "On the new plant, we will spend $60 million."
PLANT_REFUSAL = "We are not going to disclose what we will spend on the new plant."


@pytest.fixture(scope="module")
def scorer():
    return sidestep.load()


def get_ask_rows(verdict):
    return [(ask.text, ask.status, ask.evidence) for ask in verdict.asks]


def test_each_answered_ask_has_its_own_evidence(scorer):
    verdict = scorer.score_one(QUESTION, f"{TAX_ANSWER} {PLANT_ANSWER}")
    assert verdict.label == "direct"
    assert get_ask_rows(verdict) == [(TAX_ASK, "answered", TAX_ANSWER), (PLANT_ASK, "answered", PLANT_ANSWER)]
    assert [ask.forward_looking for ask in verdict.asks] == [False, True]
    assert verdict.asks[1].topic == "investment"


@pytest.mark.parametrize("evidence", [None, PLANT_REFUSAL], ids=["ignored", "refused"])
def test_the_unanswered_ask_is_the_core_ask(scorer, evidence):
    verdict = scorer.score_one(QUESTION, f"{TAX_ANSWER} {evidence or ''}")
    assert get_ask_rows(verdict) == [(TAX_ASK, "answered", TAX_ANSWER), (PLANT_ASK, "unanswered", evidence)]
    assert (verdict.label, verdict.ask, verdict.evidence) == ("intermediate", PLANT_ASK, evidence)


def test_each_ask_has_the_speaker_of_its_evidence(scorer):
    answer = f"{TAX_ANSWER} {PLANT_ANSWER}"
    turns = (AnswerTurn("Ingrid", 0, len(TAX_ANSWER)), AnswerTurn("Tunde", len(TAX_ANSWER) + 1, len(answer)))
    (verdict,) = scorer.score([Pair(QUESTION, answer, answer_turns=turns)])
    assert [ask.respondent for ask in verdict.asks] == ["Ingrid", "Tunde"]


def test_evidence_comes_from_both_ends_of_an_answer_longer_than_the_window(scorer):
    verdict = scorer.score_one(QUESTION, " ".join([TAX_ANSWER, *FILLER * 24, PLANT_ANSWER]))
    assert [(ask.text, ask.evidence) for ask in verdict.asks] == [(TAX_ASK, TAX_ANSWER), (PLANT_ASK, PLANT_ANSWER)]


def test_asks_come_from_both_ends_of_a_question_longer_than_the_window(scorer):
    verdict = scorer.score_one(" ".join([TAX_ASK, *FILLER * 24, PLANT_ASK]), f"{TAX_ANSWER} {PLANT_ANSWER}")
    assert {(TAX_ASK, TAX_ANSWER), (PLANT_ASK, PLANT_ANSWER)} <= {(ask.text, ask.evidence) for ask in verdict.asks}


@pytest.mark.parametrize(
    "reply", ["Next question, please.", "I'll pass.", "Let's move on.", "Thank you.", "Nice try.", "Pass."]
)
@pytest.mark.parametrize("question", ["Is the regulator investigating your accounts?", PLANT_ASK])
def test_a_dismissed_question_is_fully_evasive(scorer, question, reply):
    verdict = scorer.score_one(question, reply)
    assert (verdict.label, verdict.ask, verdict.open_ask_count) == ("fully_evasive", question, 1)


@pytest.mark.parametrize(
    ("question", "reply"),
    [
        (TAX_ASK, "Sorry, could you repeat the question?"),
        ("Great, thanks. That's all from me.", "Next question, please."),
        ("Hi, can you hear me?", "Yes."),
        ("Can I ask one more?", "Sure."),
    ],
)
def test_thanks_and_requests_to_repeat_have_zero_asks(scorer, question, reply):
    verdict = scorer.score_one(question, reply)
    assert (verdict.skipped, verdict.ask_count) == ("no question", 0)
