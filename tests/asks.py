"""Pairs, verdicts and a scorer with asks. The company, the people and their words are fiction."""

from dataclasses import replace

from sidestep import AnswerTurn, Ask, AskStatus, Label, Pair, Scorer, Topic, Verdict
from sidestep.records import NO_QUESTION

QUESTIONS = ("How many plants are open?", "What will margins be?", "Any buyback?")
ANSWERS = ("Four are open – two in Liège.", 'We do not give "margin" guidance.')


def build_pair(pair_id="a", **fields):
    answer = " ".join(ANSWERS)
    turns = (AnswerTurn("Cleo Hart", 0, len(ANSWERS[0])), AnswerTurn("Finn Adair", len(ANSWERS[0]) + 1, len(answer)))
    defaults = {"source": "call.txt", "ticker": "ACME", "respondents": "Cleo Hart; Finn Adair", "answer_turns": turns}
    return Pair(**{"question": " ".join(QUESTIONS), "answer": answer, "id": pair_id} | defaults | fields)


class AskScorer(Scorer):
    """Returns three asks: answered, refused and unaddressed. The answer `FAIL` fails; an empty one is skipped."""

    name = "asks-1"
    supports_asks = True

    def __init__(self):
        self.scored_count = 0

    def score(self, pairs):
        for pair in pairs:
            self.scored_count += 1
            if pair.answer == "FAIL":
                yield Verdict.from_failure(pair, self.name, "timeout")
            elif not pair.answer:
                yield Verdict(pair, self.name, skipped=NO_QUESTION, supports_asks=True)
            else:
                yield build_verdict(pair)


def build_verdict(pair):
    asks = (
        Ask(QUESTIONS[0], AskStatus.ANSWERED, 0.75, 0.125, 0.125, Topic.OPERATIONS, False, ANSWERS[0]),
        Ask(QUESTIONS[1], AskStatus.UNANSWERED, 0.1, 0.2, 0.7, Topic.MARGINS, True, ANSWERS[1]),
        Ask(QUESTIONS[2], AskStatus.UNANSWERED, topic=Topic.CAPITAL_RETURN),
    )
    asks = tuple(
        replace(ask, respondent=ask.evidence and pair.find_respondent(pair.answer.find(ask.evidence))) for ask in asks
    )
    core = {"ask": asks[1].text, "evidence": asks[1].evidence}
    return Verdict(pair, AskScorer.name, Label.INTERMEDIATE, **core, asks=asks, supports_asks=True)
