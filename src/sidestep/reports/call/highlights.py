"""A question and the turns of its answer as HTML, with each ask and its evidence in a `<mark>`."""

import re
from collections.abc import Sequence
from html import escape
from itertools import pairwise
from typing import NamedTuple

from markupsafe import Markup

from sidestep.records import Ask, AskStatus, Verdict
from sidestep.reports.call.exchange import find_evidence_offset, list_answer_turns

_PARAGRAPH_BREAK = re.compile(r"([.?!:;”)>])\r?\n")  # Other line breaks come from word wrapping in the source.


class Span(NamedTuple):
    """A range of text to mark. `ask_number` is 1-based, or 0 for the sentences of a verdict without asks."""

    start: int
    end: int
    ask_number: int = 0
    status: AskStatus | None = None


def mark_question(verdict: Verdict) -> Markup:
    """Return the question of `verdict` as escaped HTML, with each ask in a `<mark>` element."""
    question, spans, end = verdict.pair.question, [], 0
    for number, ask in enumerate(verdict.asks, start=1):
        start = question.find(ask.text, end)  # A question can repeat a sentence.
        if (start := start if start >= 0 else question.find(ask.text)) >= 0:
            spans.append(Span(start, end := start + len(ask.text), number, ask.status))
    return mark_spans(question, spans if verdict.asks else _find_sentence(question, verdict.ask))


def mark_answer_turns(verdict: Verdict) -> list[tuple[str | None, Markup]]:
    """Return (speaker, escaped HTML) for each answer turn of `verdict`, with evidence in `<mark>` elements."""
    pair = verdict.pair
    spans = [span for number, ask in enumerate(verdict.asks, start=1) for span in _find_evidence(verdict, ask, number)]
    spans = spans if verdict.asks else _find_sentence(pair.answer, verdict.evidence)
    return [
        (turn.speaker, mark_spans(pair.answer[: turn.end].rstrip(), spans, turn.start))
        for turn in list_answer_turns(pair)
    ]


def mark_spans(text: str, spans: Sequence[Span], start: int = 0) -> Markup:
    """Return `text[start:]` as escaped HTML, with each of `spans` in a `<mark>` element.

    Overlapping `spans` share an element, which has the least answered of their statuses.
    """
    offsets = {offset for span in spans for offset in (span.start, span.end) if start < offset < len(text)}
    parts = []
    for left, right in pairwise([start, *sorted(offsets), len(text)]):
        covering = [span for span in spans if span.start <= left < right <= span.end]
        part = escape(text[left:right])
        parts.append(f"<mark{_format_attributes(covering)}>{part}</mark>" if covering else part)
    return Markup(_PARAGRAPH_BREAK.sub(r'\1<span class="gap">\n</span>', "".join(parts)))


def _format_attributes(spans: Sequence[Span]) -> str:
    if not (statuses := [span.status for span in spans if span.status]):
        return ""
    numbers = " ".join(str(span.ask_number) for span in spans)
    return f' data-asks="{numbers}" data-status="{max(statuses, key=list(AskStatus).index)}"'


def _find_evidence(verdict: Verdict, ask: Ask, number: int) -> list[Span]:
    start = find_evidence_offset(verdict.pair, ask)
    return [Span(start, start + len(ask.evidence), number, ask.status)] if ask.evidence and start >= 0 else []


def _find_sentence(text: str, sentence: str | None) -> list[Span]:
    return [Span(start, start + len(sentence))] if sentence and (start := text.find(sentence)) >= 0 else []
