"""The report of one call, in a real browser."""

import dataclasses

import lxml.html
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidestep.errors import SidestepError
from sidestep.records import Label, Verdict
from sidestep.reports.call import highlights
from sidestep.reports.call.note import render_note
from sidestep.reports.call.view import MAX_LISTED
from sidestep.reports.html import render_scores, write_scores
from tests.follow_up_call import build_call
from tests.verdicts import MARKUP, REFERENCE, make_call, make_verdict

expect = pytest.importorskip("playwright.sync_api").expect

CALL = make_call("diecsdxe", company="Acme Anvils", source="/private/directory/acme.pdf")


@pytest.fixture
def open_report(page, tmp_path):
    def open_page(verdicts=CALL, reference=REFERENCE):
        write_scores(verdicts, tmp_path / "report.html", reference=reference)
        page.goto((tmp_path / "report.html").as_uri())
        return page

    return open_page


def list_visible_positions(page):
    return [int(number) for number in page.locator(".exchange:visible .position").all_inner_texts()]


def test_report_compares_the_call_and_lists_every_exchange(open_report):
    page = open_report()
    expect(page.locator(".standing")).to_contain_text("More evasive than a typical call")
    expect(page.locator(".standing")).to_contain_text("3 of 6 questions directly")
    expect(page.locator(".chart svg")).to_contain_text("This call 0.44")
    expect(page.locator(".caveat")).to_contain_text("not deception")
    expect(page.locator(".strip a")).to_have_count(8)
    expect(page.locator("#exchange-3 .verdict")).to_contain_text("Fully evasive Declines to say 85% confidence")
    expect(page.locator("#exchange-3 mark")).to_have_text(["What was growth in region 3?", "We do not disclose that."])
    expect(page.locator("#exchange-3 .answer .prose")).to_have_text("Thanks. We do not disclose that. More soon.")
    expect(page.locator(".close-call")).to_have_text(["Close call: could be intermediate"])
    expect(page.locator("#exchange-5")).to_contain_text("Skipped no question")
    expect(page.locator("#exchange-7")).to_contain_text("Not scored failed: the server timed out")
    assert "/private/directory" not in page.content()


def test_filters_combine_and_the_strip_clears_them(open_report):
    page = open_report()
    page.get_by_role("button", name="Fully evasive").click()
    assert list_visible_positions(page) == [3, 8]
    page.get_by_role("button", name="Close calls").click()
    assert list_visible_positions(page) == [3, 4, 8]
    page.get_by_label("Speaker").select_option("Ines Marlowe")
    assert list_visible_positions(page) == [4, 8]
    page.get_by_label("Search the text").fill("NOT  disclose")
    assert list_visible_positions(page) == [8]
    expect(page.get_by_role("status")).to_have_text(
        "Showing 1 of 3 open asks and 1 of 8 exchanges. "
        "Filter: speaker Ines Marlowe, search “NOT  disclose”, label Fully evasive, label Close calls."
    )

    page.get_by_role("link", name="Exchange 2: intermediate").click()
    expect(page.locator("#exchange-2")).to_be_focused()
    page.get_by_label("Order", exact=True).select_option("Least answered first")
    assert list_visible_positions(page) == [3, 8, 2, 4, 1, 6, 5, 7]


def test_keyboard_navigation(open_report):
    page = open_report()
    page.locator(".strip a").first.focus()
    for key, focused in [
        ("Enter", "#exchange-1"),
        ("j", "#exchange-2"),
        ("k", "#exchange-1"),
    ]:
        page.keyboard.press(key)
        expect(page.locator(focused)).to_be_focused()
    page.keyboard.type("/region 6")
    assert list_visible_positions(page) == [6]


def test_narrow_viewport_and_print_styles(open_report):
    page = open_report(make_call("die" * 20, answer="x" * 300, company="Y" * 60))
    page.set_viewport_size({"width": 360, "height": 700})
    expect(page.locator(".chart svg")).to_have_attribute("width", "298")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.emulate_media(media="print", color_scheme="dark")
    expect(page.get_by_label("Search the text")).to_be_hidden()
    expect(page.locator("html")).to_have_css("color", "rgb(28, 27, 25)")


def test_markup_is_escaped(open_report):
    fields = ("source", "company", "ticker", "analyst", "analyst_firm", "respondents", "question", "answer", "model")
    verdicts = make_call("deiisd", **dict.fromkeys(fields, MARKUP))
    page = open_report(
        [
            dataclasses.replace(verdict, evidence="<img src=x", skipped=verdict.skipped and MARKUP)
            for verdict in verdicts
        ]
    )
    expect(page.locator("h1")).to_have_text(MARKUP)
    expect(page.locator("#exchange-1 .answer .prose")).to_have_text(MARKUP)
    expect(page.locator("#exchange-1 .analyst")).to_have_text(MARKUP)
    expect(page.locator("img, #injected")).to_have_count(0)


def test_report_opens_with_the_open_asks_and_their_follow_ups(open_report):
    page = open_report(build_call())
    expect(page.locator("section").first).to_contain_text("4 of 7 asks remain open, including 1 repetition")
    threads = page.locator(".open-asks > .threads > .thread")
    expect(threads.locator("h3")).to_have_text(["Capital return", "Pricing", "Asked again", "Demand"])
    expect(threads.first).to_contain_text("Not taken up")
    expect(page.locator(".answered-later .tag")).to_have_text(["Unanswered", "Answered"])
    expect(page.locator("#exchange-1 .executive")).to_have_text(["Cleo Hart", "Finn Adair"])
    expect(page.locator("#exchange-1 .answer").last).to_contain_text("We do not guide on margins.")


def test_choosing_an_ask_marks_only_its_evidence(open_report):
    page = open_report(build_call())
    evidence = page.locator("#exchange-1 .answer mark:not(.inactive)")
    expect(page.locator("#exchange-1 .question mark")).to_have_count(3)
    page.locator("#exchange-1 .asks button").nth(1).click()
    expect(evidence).to_have_text(["We do not guide on margins."])
    page.locator("#exchange-1 .question mark").first.click()
    expect(evidence).to_have_text(["Four plants are open."])
    page.locator("#exchange-1 .asks button").first.click()
    expect(evidence).to_have_count(2)
    page.locator(".thread").first.get_by_role("link").click()
    expect(page.locator("#exchange-1")).to_be_focused()
    expect(page.locator("#exchange-1 [aria-pressed=true]")).to_contain_text("not taken up")
    expect(evidence).to_have_count(0)


def test_topic_and_status_must_match_the_same_ask(open_report):
    page = open_report(build_call())
    page.get_by_label("Topic").select_option("Margins")
    assert list_visible_positions(page) == [1, 2]
    page.get_by_label("Status").select_option("Answered")
    assert list_visible_positions(page) == [2]
    page.get_by_label("Status").select_option("Open")
    assert list_visible_positions(page) == []
    page.get_by_role("button", name="Clear").click()
    page.get_by_label("Tactic").select_option("Puts it off")
    assert list_visible_positions(page) == [4]
    expect(page.locator(".thread:visible h3")).to_have_text(["Pricing", "Asked again"])


def test_search_matches_all_words_and_highlights_them(open_report):
    page = open_report(build_call())
    page.get_by_label("Search the text").fill("BUYBACK plants")
    assert list_visible_positions(page) == [1]
    read_matches = "[...CSS.highlights.get('search')].map(r => r.startContainer.data.slice(r.startOffset, r.endOffset))"
    assert set(page.evaluate(read_matches)) == {"buyback", "plants"}
    page.get_by_label("Search the text").fill("lants")
    assert list_visible_positions(page) == []
    page.get_by_label("Search the text").fill("we'll (april")
    assert list_visible_positions(page) == [4]


def test_copied_note_matches_the_file_and_states_a_filter(open_report):
    page = open_report(build_call())
    page.context.grant_permissions(["clipboard-read"])

    def copy_note():
        page.locator(".copy").click()
        expect(page.locator(".copy")).to_have_text("Copied")
        return page.evaluate("navigator.clipboard.readText()")

    assert f"# {copy_note()}\n" == render_note(build_call())
    page.get_by_label("Topic").select_option("Demand")
    note = copy_note()
    assert "A filter applies, so only some are listed: topic Demand." in note
    assert "1. Demand" in note and "buyback" not in note
    page.emulate_media(media="print")
    expect(page.get_by_role("status")).to_be_visible()


def test_comparison_and_confidence_are_omitted_if_unavailable():
    page = render_scores([Verdict(verdict.pair, "llm", Label.INTERMEDIATE) for verdict in CALL])
    assert "0 of 8 questions" in page
    assert not any(claim in page for claim in ("typical call", "% confidence", "data-chart"))


def test_short_calls_and_pairs_without_a_call_are_not_compared():
    assert "too few questions to compare" in render_scores(make_call("de"), reference=REFERENCE)
    assert "typical call" not in render_scores([make_verdict(kind) for kind in "ddeeii"], reference=REFERENCE)


def test_only_the_most_evasive_pairs_are_listed_above_the_limit():
    page = render_scores([make_verdict("d")] * MAX_LISTED + [make_verdict("e")] * 5)
    assert page.count("<article") == MAX_LISTED and page.count("<mark>We do not disclose") == 5
    assert "2,000 most evasive of these 2,005" in page


def test_nothing_is_written_for_no_scores(tmp_path):
    with pytest.raises(SidestepError, match="no scores"):
        write_scores([], tmp_path / "report.html")
    assert not list(tmp_path.iterdir())


@given(st.text("ab <>&.\n\"'"), st.integers(0, 5), st.integers(0, 9))
def test_highlighting_never_changes_the_text(text, start, end):
    spans = [highlights.Span(start, end), highlights.Span(start + 1, end - 1)]
    element = lxml.html.fragment_fromstring(f"<p>{highlights.mark_spans(text, spans)}</p>")
    assert element.text_content() == text
    assert "".join(mark.text_content() for mark in element.iter("mark")) == text[start:end]
