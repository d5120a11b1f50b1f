"""How logits become asks, with a rule-based runner in place of a network. The companies are fiction."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sidestep import Pair
from sidestep.records import AnswerTurn
from sidestep.scoring.encoder.architecture import PAIR_OUTPUTS, SENTENCE_OUTPUTS, Logits
from sidestep.scoring.encoder.preprocessing import MIN_WORKER_PAIRS
from sidestep.scoring.encoder.verdicts import MAX_CHARACTERS
from tests.scoring.tiny_models import VOCABULARY, RuleRunner, create_scorer

FILLER = "Our teams worked very hard through a busy season in every region that we serve. "
KEYWORDS = [VOCABULARY.tokenizer.id_to_token(token).title() for token in range(5000, 6000)]
KEYWORDS = [word for word in KEYWORDS if word.isalpha() and len(word) > 3]


def score_pair(question, answer, **fields):
    return next(create_scorer(RuleRunner()).score([Pair(question, answer, **fields)]))


def test_asks_are_in_spoken_order_and_the_core_ask_is_open():
    verdict = score_pair("Good morning. Tax was what? Capex is how much?", "Thanks for joining. Tax was 23%.")
    assert [(ask.text, ask.status, ask.evidence) for ask in verdict.asks] == [
        ("Tax was what?", "answered", "Tax was 23%."),
        ("Capex is how much?", "unanswered", None),
    ]
    assert (verdict.label, verdict.ask, verdict.evidence) == ("intermediate", "Capex is how much?", None)


def test_the_respondent_is_found_at_the_offset_of_the_sentence_not_of_an_earlier_substring():
    first, second = "She said Tax was 23%. ", "Tax was 23%."
    turns = (AnswerTurn("Ingrid", 0, len(first)), AnswerTurn("Tunde", len(first), len(first + second)))
    (ask,) = score_pair("Tax was what?", first + second, answer_turns=turns).asks
    assert (ask.evidence, ask.respondent) == (second, "Tunde")
    assert score_pair("Tax was what?", second, respondents="Mei").asks[0].respondent == "Mei"


def test_a_sentence_of_several_segments_is_one_ask():
    question = "Tax " + "and so on?and " * 70
    assert [ask.text for ask in score_pair(question, "Tax was 23%.").asks] == [question.strip()]


@pytest.mark.parametrize(
    ("question", "answer"),
    [("Thanks.", "Thank you."), ("Why?", ""), ("", "No comment."), ("Why?", "x" * MAX_CHARACTERS), ("", FILLER * 99)],
    ids=["thanks", "no answer", "no question", "too long", "long answer alone"],
)
def test_a_skipped_pair_has_zero_asks(question, answer):
    verdict = score_pair(question, answer)
    assert (verdict.label, verdict.asks, verdict.ask_count) == (None, (), 0)


@pytest.mark.parametrize(
    "reply", ["Next question, please.", "Next question?", "I'll pass.", "Thank you.", "Moving on."]
)
def test_a_curt_reply_does_not_hide_the_asks(reply):
    verdict = score_pair("Tax was what? Capex is how much?", reply)
    assert (verdict.label, verdict.open_ask_count) == ("fully_evasive", 2)


@pytest.mark.parametrize("reply", ["Say that again.", "For 2031?", "I'm sorry.", "Good morning.", "We had some…"])
def test_a_reply_that_precedes_the_answer_is_skipped(reply):
    assert score_pair("Tax was what?", reply).skipped == "no question"


def test_permission_to_ask_is_skipped():
    assert score_pair("Can I ask one more?", "Sure.").skipped == "no question"


def create_long_pair(ask_count):
    """Each ask's evidence is at the opposite end of the answer, and the first ask has none."""
    asks = [f"{word} was what?" for word in KEYWORDS[:ask_count]]
    evidence = [f"{word} was fine." for word in KEYWORDS[1:ask_count]]
    question, answer = f" {FILLER * 3}".join(asks), f" {FILLER * 6}".join([FILLER * 70, *evidence[::-1]])
    return Pair(question, answer), list(zip(asks, [None, *evidence], strict=True))


@pytest.mark.parametrize("ask_count", [3, 20, 100], ids=["one block", "several blocks", "shortlisted answers"])
def test_a_long_pair_keeps_every_ask_with_evidence_from_anywhere(ask_count):
    pair, expected = create_long_pair(ask_count)
    short = Pair("Tax was what?", "Tax was 23%.")
    before, verdict, after = create_scorer(RuleRunner()).score([short, pair, short])
    assert [(ask.text, ask.evidence) for ask in verdict.asks] == expected
    assert (verdict.label, verdict.ask, verdict.open_ask_count) == ("intermediate", expected[0][0], 1)
    assert before == after == score_pair(short.question, short.answer)


def test_the_tokens_scored_are_linear_in_the_length_of_a_pair():
    runners = {60: RuleRunner(), 240: RuleRunner()}
    for ask_count, runner in runners.items():
        assert next(create_scorer(runner).score([create_long_pair(ask_count)[0]])).ask_count == ask_count
    assert runners[240].token_count < 4.5 * runners[60].token_count


def test_worker_processes_give_the_same_verdicts():
    pairs = [Pair(f"{word} was what?", f"Sure. {word} was fine.") for word in KEYWORDS] * 4
    runner = RuleRunner()
    runner.chunk_size = MIN_WORKER_PAIRS
    assert len(pairs) > 2 * runner.chunk_size
    assert list(create_scorer(runner, spare_cores=2).score(pairs)) == list(create_scorer(runner).score(pairs))


class RandomRunner:
    chunk_size = 4

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)

    def submit(self, packed):
        shapes = ((len(packed), PAIR_OUTPUTS), (len(packed.segment_lengths), SENTENCE_OUTPUTS), packed.link_bounds[-1])
        return lambda: Logits(*(self.random.normal(0, 4, shape).astype(np.float32) for shape in shapes))


texts = st.lists(st.sampled_from(["Why? ", "Thanks. ", "\u200b\n\n", FILLER * 30, "so " * 400]), max_size=5).map(
    "".join
)


@settings(max_examples=60, deadline=None)
@given(st.lists(st.builds(Pair, texts, texts), max_size=6), st.integers(0, 2**32))
def test_asks_agree_with_the_verdict_for_any_logits(pairs, seed):
    verdicts = list(create_scorer(RandomRunner(seed)).score(pairs))
    assert [verdict.pair for verdict in verdicts] == pairs
    for verdict in verdicts:
        assert bool(verdict.asks) == (verdict.label is not None)
        if verdict.label is not None:
            assert (verdict.open_ask_count == 0) == (verdict.label == "direct")
            core = verdict.core_ask
            assert (core.evidence, core.is_open) == (verdict.evidence, verdict.label != "direct")
        for ask in verdict.asks:
            probabilities = {"answered": ask.p_answered, "partial": ask.p_partial, "unanswered": ask.p_unanswered}
            assert sum(probabilities.values()) == pytest.approx(1)
            assert ask.status == max(probabilities, key=probabilities.get)
            assert ask.text in verdict.pair.question
            assert ask.status == "unanswered" if ask.evidence is None else ask.evidence in verdict.pair.answer
