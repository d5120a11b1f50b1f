import itertools
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidestep.errors import UsageError
from sidestep.records import NO_QUESTION, Ask, AskStatus, Label, Pair, Verdict
from sidestep.scoring import Scorer
from sidestep.scoring.escalation import EscalatingScorer


class Local(Scorer):
    """As sure as the number that the answer is."""

    name = "local"

    def score(self, pairs):
        for pair in pairs:
            if pair.answer == "thanks":
                yield Verdict(pair, self.name, skipped=NO_QUESTION)
            else:
                sure = float(pair.answer)
                yield Verdict(pair, self.name, Label.DIRECT, None, sure, 1 - sure, 0.0, ask="Sales?")


class Expert(Scorer):
    name = "expert"

    def __init__(self, fails=False):
        self.seen, self.fails = [], fails

    def score(self, pairs):
        for pair in pairs:
            self.seen.append(pair)
            yield (
                Verdict.from_failure(pair, self.name, "busy")
                if self.fails
                else Verdict(pair, self.name, Label.INTERMEDIATE)
            )


@given(st.lists(st.floats(0.5, 1)), st.floats(0, 1))
def test_only_the_unsure_pairs_leave_and_each_verdict_names_its_model(chances, below):
    pairs, expert = [Pair("Sales?", str(chance)) for chance in chances], Expert()
    verdicts = list(EscalatingScorer(Local(), expert, below).score(pairs))
    assert [verdict.pair for verdict in verdicts] == pairs
    assert [verdict.model for verdict in verdicts] == ["expert" if chance < below else "local" for chance in chances]
    assert expert.seen == [verdict.pair for verdict in verdicts if verdict.model == "expert"]


def test_an_escalated_verdict_drops_the_probabilities_that_it_overrules():
    verdict = EscalatingScorer(Local(), Expert()).score_one("Sales?", "0.5")
    assert (verdict.label, verdict.probabilities, verdict.ask) == (Label.INTERMEDIATE, None, "Sales?")


def test_a_turn_that_is_no_question_stays_at_home():
    assert EscalatingScorer(Local(), Expert(), 1).score_one("Thanks.", "thanks").model == "local"


def test_where_the_expert_fails_the_local_verdict_stands_and_is_counted():
    scorer = EscalatingScorer(Local(), Expert(fails=True))
    assert scorer.score_one("Sales?", "0.5").model == "local"
    assert scorer.failed_count == 1 and "1 keep the local verdict, as it failed: busy" in scorer.format_summary()


def test_a_model_without_probabilities_cannot_escalate():
    with pytest.raises(UsageError, match="no probabilities"):
        EscalatingScorer(Expert(), Expert()).score_one("Sales?", "Up.")


def test_verdicts_of_a_slow_model_are_not_held_back_for_a_full_chunk(monkeypatch):
    monkeypatch.setattr("sidestep.scoring.escalation.monotonic", itertools.count().__next__)  # A second a pair.
    pairs = iter([Pair("Sales?", "0.9")] * 100)
    next(EscalatingScorer(Local(), Expert()).score(pairs))
    assert len(list(pairs)) == 95


class Constant(Scorer):
    def __init__(self, verdict):
        self.name, self.verdict = verdict.model, verdict

    def score(self, pairs):
        return (replace(self.verdict, pair=pair) for pair in pairs)


PAIR = Pair("Sales? Costs?", "Up. No comment.")
LOCAL_ASKS = (Ask("Sales?", AskStatus.ANSWERED, evidence="Up."),)
EXPERT_ASKS = (Ask("Costs?", AskStatus.UNANSWERED),)
LOCAL_VERDICT = Verdict(PAIR, "local", Label.DIRECT, None, 0.5, 0.5, 0, ask="Sales?", evidence="Up.", asks=LOCAL_ASKS)


@pytest.mark.parametrize(
    ("expert_fields", "expected"),
    [
        ({"label": Label.INTERMEDIATE, "ask": "Costs?", "asks": EXPERT_ASKS}, ("Costs?", None, EXPERT_ASKS, 1)),
        ({"label": Label.INTERMEDIATE, "evidence": "No comment."}, (None, "No comment.", (), None)),
        ({"label": Label.INTERMEDIATE}, ("Sales?", None, (), None)),
        ({"label": Label.DIRECT, "evidence": "No comment."}, ("Sales?", "Up.", LOCAL_ASKS, 1)),
        ({"skipped": NO_QUESTION}, (None, None, (), 0)),
    ],
)
def test_asks_and_evidence_come_from_one_model_and_agree_with_the_label(expert_fields, expected):
    scorer = EscalatingScorer(Constant(LOCAL_VERDICT), Constant(Verdict(PAIR, "expert", **expert_fields)))
    (verdict,) = scorer.score([PAIR])
    assert (verdict.ask, verdict.evidence, verdict.asks, verdict.ask_count) == expected
    assert (verdict.model, verdict.label) == ("expert", expert_fields.get("label"))
    assert ("--prompt asks" in scorer.format_summary()) == (verdict.ask_count is None)
