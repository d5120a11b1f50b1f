"""The note of a call's open asks, its quotations, and the reader warnings that it shares with the report."""

from dataclasses import replace

import lxml.html
import pytest
from markdown_it import MarkdownIt

from sidestep import AnswerTurn
from sidestep.records import ReadWarning
from sidestep.reports.call.note import MAX_THREADS, render_note
from sidestep.reports.call.quotes import quote_ask, quote_evidence
from sidestep.reports.html import render_scores
from tests.follow_up_call import CEO, CFO, build_call, build_exchange
from tests.verdicts import MARKUP, make_call


def test_note_lists_open_asks_and_then_those_answered_on_a_follow_up():
    note = render_note(build_call())
    open_asks, answered_later = note.split("Answered on a follow-up:")
    assert open_asks.startswith("# Open asks: Acme Anvils · Q1 2025\n\n4 of 7 asks remain open")
    assert "1. Capital return: unanswered (exchange 1)" in open_asks and "- A: not taken up" in open_asks
    assert "- Asked again: unanswered (puts it off, exchange 4)" in open_asks
    assert "- A (Finn Adair): “We do not guide on margins.”" in answered_later
    assert "We do not guide" not in open_asks and "/private" not in note


def test_note_has_a_limited_section_per_call_from_a_scorer_without_asks():
    note = render_note(make_call("e" * (MAX_THREADS + 2)) + make_call("dd", ticker="BOLT"))
    assert note.count("We do not disclose that.") == MAX_THREADS and "And 2 more." in note
    assert "# Open asks: BOLT · Q1 2025\n\n0 of 2 asks remain open." in note


@pytest.mark.parametrize("text", [MARKUP, "![a](b) *c* _d_ `e` ~~f~~ \\*", "one\n\n# two"])
def test_quoted_text_is_not_rendered_as_markup(text):
    verdict = build_exchange(1, [(text, "demand", "partial", CEO, text)], company=text)
    page = lxml.html.fromstring(MarkdownIt().enable("strikethrough").render(render_note([verdict])))
    assert {element.tag for element in page.iterdescendants()} == {"h1", "p", "ol", "ul", "li"}
    assert page.text_content().count(" ".join(text.split())) == 3


def test_ordinary_punctuation_is_not_escaped():
    text = "Is R&D [ph] <5% of sales, or ~$2 million?"
    assert text in render_note([build_exchange(1, [(text, "margins", "partial", None, None)])])


def test_a_dependent_ask_is_quoted_with_its_context_but_no_greeting():
    question = "Good morning. You mentioned a delay at the Leeds plant. How large is that?"
    verdict = build_exchange(1, [("How large is that?", "operations", "partial", None, None)], question=question)
    assert quote_ask(verdict.pair, verdict.asks[0]).text == question.removeprefix("Good morning. ")


def test_a_follow_up_that_refers_back_is_quoted_after_the_previous_ask():
    first = build_exchange(1, [("What did the recall cost?", "margins", "answered", CFO, "Two million.")])
    second = build_exchange(2, [("Will you recover any of that?", "margins", "unanswered", None, None)], follows="1")
    assert "[After asking: What did the recall cost?] Will you recover any of that?" in render_note([first, second])


def test_evidence_is_extended_only_within_its_speakers_turn():
    first, second = "I will let Finn answer. That is private.", "That is private. We report it in May."
    turns = (AnswerTurn(CEO, 0, len(first)), AnswerTurn(CFO, len(first) + 1, len(first) + 1 + len(second)))
    ask = ("What is the price?", "pricing", "unanswered", CFO, "That is private.")
    verdict = build_exchange(1, [ask], answer=f"{first}\n{second}", answer_turns=turns)
    quote = quote_evidence(verdict.pair, verdict.asks[0])
    assert (quote.speaker, quote.text) == (CFO, second)


@pytest.mark.parametrize("render", [render_note, render_scores])
def test_only_the_calls_own_warnings_are_shown(render):
    warning = ReadWarning("/private/acme.pdf", "acme", 2, "has two speakers.")
    text = render(build_call(), warnings=[warning, replace(warning, call_id="other", message="is truncated.")])
    assert "Exchange 2: has two speakers." in text and "is truncated" not in text and "/private" not in text
