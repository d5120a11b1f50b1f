"""Verdicts and a scorer for report and web tests. The companies, the people and their words are fictional."""

import time

from sidestep.records import NO_QUESTION, Label, Pair, Tactic, Verdict
from sidestep.scoring import Scorer
from sidestep.scoring.reference_distribution import ReferenceDistribution

MODEL = "fiction-1"
MARKUP = "</script><img src=x onerror=alert(1)><b id='injected'>\"&amp; {{ 7*7 }} [red]"
REFERENCE = ReferenceDistribution(
    calls=500, mean=0.2, between=0.002, within=0.05, quantiles=tuple((rank - 50) / 25 for rank in range(101))
)

# A call is encoded as one letter per pair: direct, intermediate, evasive, close (low margin), skipped, or x (failed).
_KINDS = {
    "d": (Label.DIRECT, (0.9, 0.08, 0.02), None, "It was four percent."),
    "i": (Label.INTERMEDIATE, (0.2, 0.7, 0.1), Tactic.NO_FIGURE, "It is moving the right way."),
    "e": (Label.FULLY_EVASIVE, (0.05, 0.1, 0.85), Tactic.REFUSAL, "We do not disclose that."),
    "c": (Label.DIRECT, (0.5, 0.45, 0.05), None, "It was about the same."),
}
EVASION = {kind: probabilities[1] / 2 + probabilities[2] for kind, (_, probabilities, _, _) in _KINDS.items()}


def make_verdict(kind, position=None, model=MODEL, **fields):
    ask = f"What was growth in region {position}?"
    evidence = _KINDS.get(kind, _KINDS["d"])[3]
    texts = {"question": f"Good morning. {ask}", "answer": f"Thanks. {evidence} More soon."}
    pair = Pair(position=position, **(texts | fields))
    return _build_verdict(pair, kind, model, ask, evidence)


def _build_verdict(pair, kind, model, ask, evidence):
    if kind == "s":
        return Verdict(pair, model, skipped=NO_QUESTION)
    if kind == "x":
        return Verdict.from_failure(pair, model, "the server timed out")
    label, probabilities, tactic, _ = _KINDS[kind]
    return Verdict(pair, model, label, None, *probabilities, tactic, ask, evidence, p_non_answer=probabilities[2])


def make_call(kinds, ticker="ACME", year=2025, quarter=1, start=1, **fields):
    """Return the verdicts of one call. Two analysts alternate, and the second executive joins every third answer."""
    defaults = {"source": f"{ticker}-{year}-{quarter}.pdf", "ticker": ticker, "year": year, "quarter": quarter}
    return [
        make_verdict(kind, position, **(defaults | _get_speakers(position) | fields))
        for position, kind in enumerate(kinds, start=start)
    ]


def _get_speakers(position):
    analyst, firm = [("Ines Marlowe", "Larch Securities"), ("Otto Vance", "Birch Bank")][position % 2]
    respondents = "Cleo Hart; Finn Adair" if position % 3 == 0 else "Cleo Hart"
    return {"analyst": analyst, "analyst_firm": firm, "respondents": respondents}


class KeywordScorer(Scorer):
    """Labels an answer that contains "not" as evasive. Sleeps `seconds` per pair, and counts the pairs in `scored`."""

    name = MODEL
    reference = REFERENCE

    def __init__(self, seconds=0.0):
        self.seconds = seconds
        self.scored = 0

    def score(self, pairs):
        for pair in pairs:
            time.sleep(self.seconds)
            self.scored += 1
            yield _build_verdict(pair, "e" if " not " in pair.answer else "d", self.name, pair.question, pair.answer)
