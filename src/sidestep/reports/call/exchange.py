"""Derived values and formatting for a single verdict."""

from collections.abc import Iterable
from itertools import pairwise
from operator import attrgetter

from sidestep.records import AnswerTurn, Ask, Label, Pair, Verdict
from sidestep.reports import formatting

CLOSE_MARGIN = 0.15
"""A verdict is a close call if its label's probability exceeds the runner-up's by less than this margin."""


def get_confidence(verdict: Verdict) -> float | None:
    """Return the probability of `verdict.label`, or None if `verdict` has no label or no probabilities."""
    if verdict.label is None or verdict.probabilities is None:
        return None
    return dict(zip(Label, verdict.probabilities, strict=True))[verdict.label]


def get_runner_up(verdict: Verdict) -> Label | None:
    """Return the most probable label other than `verdict.label` if it is within `CLOSE_MARGIN` of it, else None."""
    if verdict.label is None or verdict.probabilities is None:
        return None
    probabilities = dict(zip(Label, verdict.probabilities, strict=True))
    label_probability = probabilities.pop(verdict.label)
    second = max(probabilities, key=probabilities.__getitem__)
    return second if label_probability - probabilities[second] < CLOSE_MARGIN else None


def list_answer_turns(pair: Pair) -> list[AnswerTurn]:
    """Return contiguous speaker turns that cover all of `pair.answer`.

    If `pair.answer_turns` is empty, return a single turn, whose speaker is set only if there is one respondent.
    """
    if not pair.answer_turns:
        return [AnswerTurn(pair.find_respondent(0), 0, len(pair.answer))]
    turns = sorted(pair.answer_turns, key=attrgetter("start"))
    bounds = pairwise([0, *(turn.start for turn in turns[1:]), len(pair.answer)])
    return [AnswerTurn(turn.speaker, start, end) for turn, (start, end) in zip(turns, bounds, strict=True)]


def find_evidence_offset(pair: Pair, ask: Ask) -> int:
    """Return the offset of `ask.evidence` in `pair.answer`, or -1. Turns of `ask.respondent` are searched first."""
    if not ask.evidence:
        return -1
    turns = (turn for turn in pair.answer_turns if turn.speaker == ask.respondent)
    offsets = (pair.answer.find(ask.evidence, turn.start, turn.end) for turn in turns)
    return next((offset for offset in offsets if offset >= 0), pair.answer.find(ask.evidence))


def list_least_answered(verdicts: Iterable[Verdict]) -> list[Verdict]:
    """Return the `verdicts` that have a label other than direct, in descending order of evasion."""
    unanswered = (verdict for verdict in verdicts if verdict.label not in (None, Label.DIRECT))
    return sorted(unanswered, key=lambda verdict: -(verdict.evasion or 0))


def format_analyst(verdict: Verdict) -> str:
    """Return the comma-separated analyst name and firm of `verdict.pair`, omitting either if it is unknown."""
    return ", ".join(filter(None, (verdict.pair.analyst, verdict.pair.analyst_firm)))


def truncate_text(text: str, limit: int) -> str:
    """Return `text` with whitespace collapsed, truncated at a word boundary if it exceeds `limit` characters."""
    line = " ".join(text.split())
    return line if len(line) <= limit else line[:limit].rsplit(" ", 1)[0] + " …"


def format_probabilities(verdict: Verdict) -> str:
    """Return `verdict.probabilities` as in "direct 70%, intermediate 25%, fully evasive 5%", or "" if None."""
    pairs = zip(Label, verdict.probabilities or (), strict=False)
    return ", ".join(
        f"{formatting.get_display_name(label).lower()} {formatting.format_percent(p)}" for label, p in pairs
    )


def format_outcome(verdict: Verdict) -> str:
    """Return the display name of `verdict.label`, or else "Not scored" if `verdict` failed, or else "Skipped"."""
    return (
        formatting.get_display_name(verdict.label) if verdict.label else "Not scored" if verdict.failed else "Skipped"
    )


def get_css_classes(verdict: Verdict) -> str:
    """Return the space-separated CSS classes by which the exchange of `verdict` is styled and filtered."""
    return f"{verdict.label or 'skipped'}{' close' if get_runner_up(verdict) else ''}"
