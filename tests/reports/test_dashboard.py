"""The dashboard, in a real browser."""

import csv
from html import escape

import pytest

from sidestep.corpus.summary.panel import Summary
from sidestep.corpus.summary.scores import Source
from sidestep.errors import SidestepError
from sidestep.records import ReadWarning, Topic
from sidestep.reports import formatting
from sidestep.reports.html import render_scores, write_scores
from sidestep.reports.summary import dashboard, excerpts, texts
from sidestep.reports.templating import write_page
from sidestep.tables.output_columns import build_verdict_batches
from tests.reports.topic_calls import TOPIC_CALLS, TOPIC_REFERENCE
from tests.verdicts import MARKUP, make_call

expect = pytest.importorskip("playwright.sync_api").expect

ACME = [
    verdict
    for quarter, kinds in enumerate(["dddddi", "ddddid", "eeeeie"], start=1)
    for verdict in make_call(kinds, quarter=quarter, company="Acme Anvils")
]
CALLS = ACME + make_call("dddddd", ticker="BOLT") + make_call("dddddi", ticker="A", quarter=2)


@pytest.fixture
def open_dashboard(page, tmp_path):
    def open_page(verdicts=CALLS, fragment=""):
        write_scores(verdicts, tmp_path / "dashboard.html", reference=TOPIC_REFERENCE)
        page.goto((tmp_path / "dashboard.html").as_uri() + fragment)
        return page

    return open_page


def locate_names(page):
    return page.locator("#ranking tbody th > :first-child")


def test_navigation_from_ranking_to_exchange_and_back(open_dashboard):
    page = open_dashboard()
    expect(page.locator("h1")).to_have_text("5 calls of 3 companies")
    expect(page.locator("#trend svg")).to_contain_text("Q3 2025")
    expect(page.locator("#tactics svg")).to_contain_text("Declines to say")
    expect(locate_names(page)).to_have_text(["Acme Anvils", "A", "BOLT"])
    expect(page.locator("#ranking tbody tr").first).to_contain_text("▲ +0.70")

    page.get_by_role("link", name="Acme Anvils").click()
    expect(page.locator("#summary .lede")).to_contain_text(
        "fewer than 100 questions, the evasion score is mostly noise"
    )
    page.get_by_role("link", name="Q3 2025").press("Enter")
    expect(page.locator("#report h1")).to_be_focused()
    expect(page.locator("#report .lede").first).to_contain_text("0.70 above the company's earlier calls")
    expect(page.locator("#report .chart svg")).to_be_visible()
    page.get_by_role("button", name="Intermediate").click()
    expect(page.locator(".exchange:visible .answer .prose")).to_have_text(
        ["Thanks. It is moving the right way. More soon."]
    )

    page.go_back()
    expect(locate_names(page)).to_have_count(3)
    page.get_by_role("link", name="All calls").click()
    expect(page.locator("#summary h1")).to_have_text("5 calls of 3 companies")


def test_ranking_sorts_and_filters(open_dashboard):
    page = open_dashboard()
    page.get_by_role("button", name="Direct").click()
    expect(locate_names(page)).to_have_text(["BOLT", "A", "Acme Anvils"])
    page.get_by_role("searchbox").fill("a, bolt")
    expect(locate_names(page)).to_have_text(["BOLT", "A"])
    page.get_by_role("button", name="Analysts").click()
    expect(locate_names(page)).to_have_count(2)
    page.get_by_role("button", name="Companies").click()
    expect(page.get_by_role("searchbox")).to_have_value("a, bolt")

    page.get_by_role("button", name="Calls", exact=True).first.click()
    page.get_by_role("searchbox").fill("q2 anvils")
    expect(locate_names(page)).to_have_text(["Acme Anvils"])
    expect(page.locator("#ranking mark")).to_have_text(["Anvils"])


def test_only_rows_with_enough_questions_are_ranked(open_dashboard, monkeypatch):
    page = open_dashboard()
    expect(page.locator("#ranking")).to_contain_text("No row has the 100 questions that a rank needs")
    expect(page.locator("#ranking .rank")).to_have_count(0)

    monkeypatch.setattr(dashboard, "MIN_RELIABLE_QUESTIONS", 7)
    open_dashboard(ACME + make_call("eeeeee", ticker="BOLT"))
    expect(locate_names(page)).to_have_text(["Acme Anvils", "BOLT"])
    expect(page.locator("#ranking td.rank")).to_have_text(["1", "–"])


def test_export_is_safe_for_excel_and_states_the_filter(open_dashboard):
    names = ['O’Hare\'s "Tools", Inc.', "=1+1", "@SUM(A1)"]
    page = open_dashboard(
        [row for index, name in enumerate(names) for row in make_call("de", f"T{index}", company=name)]
        + make_call("dd", "T0", quarter=2, company=names[0])
    )

    def export_rows(button_name):
        with page.expect_download() as download:
            page.get_by_role("button", name=button_name).click()
        content = download.value.path().read_bytes()
        assert content.startswith(b"\xef\xbb\xbf")
        return download.value.suggested_filename, list(csv.DictReader(content.decode("utf-8-sig").splitlines()))

    file_name, rows = export_rows("Export all rows")
    assert file_name == "sidestep-companies.csv"
    assert {row["Name"] for row in rows} == {names[0], "'=1+1", "'@SUM(A1)"}
    assert {row["Filter"] for row in rows} == {"None"}

    page.get_by_role("searchbox").fill("tools o'hare")
    file_name, [row] = export_rows("Export 1 filtered row")
    assert file_name == "sidestep-companies-filtered.csv"
    assert (row["Questions"], row["Filter"]) == ("4", "Search: tools o'hare (1 of 3 rows)")
    assert float(row["Change"]) < 0


def test_single_company_opens_company_view_without_overflow(open_dashboard, page):
    page.set_viewport_size({"width": 360, "height": 700})
    open_dashboard(ACME)
    expect(page.locator("h1")).to_have_text("Acme Anvils")
    expect(locate_names(page).first).to_have_text("Q3 2025")
    page.get_by_label("Sort by").select_option("non_answer_rate")
    expect(page.locator("#ranking th[aria-sort]")).to_have_text("Non-answer probability")
    expect(page.locator("#ranking th[aria-sort]")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_large_dashboard_embeds_excerpts_with_a_notice(open_dashboard, monkeypatch):
    monkeypatch.setattr(texts, "MAX_TEXT_BYTES", 100)
    monkeypatch.setattr(excerpts, "MAX_EXCERPTS", 60)
    many = [verdict for year in range(2000, 2025) for verdict in make_call("didee", year=year)]
    page = open_dashboard(many)
    expect(page.locator("#remarks")).to_contain_text("only the open asks and their evidence, at most 2 per call")
    assert "--" not in page.locator("main").inner_text()
    expect(locate_names(page)).to_have_count(20)
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    expect(locate_names(page)).to_have_count(25)
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    page.get_by_role("button", name="Show more").click()
    page.get_by_role("link", name="Q1 2000").click()
    expect(page.locator("#span")).to_have_text("Q1 2000")
    expect(page.locator("#figures")).to_contain_text("2 answers")
    expect(page.locator(".excerpt")).to_contain_text(["region 4", "region 5"])
    expect(page.locator(".excerpt")).to_have_count(2)


@pytest.mark.parametrize("call_id", ["x", None])
def test_call_without_a_company_is_ranked_under_its_file_name(open_dashboard, call_id):
    unknown = make_call("ee", ticker=None, year=None, quarter=None, call_id=call_id, source="mystery.pdf")
    page = open_dashboard(ACME + unknown + make_call("d", source="second-vendor.txt"))
    expect(page.locator("#remarks li").first).to_contain_text("second-vendor.txt")
    expect(locate_names(page)).to_have_text(["mystery.pdf", "Acme Anvils"])
    page.get_by_role("button", name="Calls", exact=True).first.click()
    page.get_by_role("link", name="mystery.pdf").click()
    expect(page.locator(".exchange")).to_have_count(2)


def test_people_link_to_their_exchanges(open_dashboard):
    page = open_dashboard(ACME)
    page.get_by_role("button", name="Analysts").click()
    page.get_by_role("link", name="Otto Vance").click()
    expect(page.locator(".excerpt")).to_have_count(9)
    page.go_back()
    page.get_by_role("button", name="Executives").click()
    page.get_by_role("link", name="Finn Adair").click()
    expect(page.locator(".excerpt")).to_have_count(6)
    page.get_by_role("button", name="Open asks only").click()
    expect(page.locator(".excerpt")).to_have_count(3)
    page.get_by_role("link", name="Read the exchange").first.click()
    expect(page.locator("#exchange-3")).to_be_focused()
    expect(page.locator("#report .eyebrow").first).to_contain_text("Q3 2025")


def test_topic_map_drills_down_to_the_sentences(open_dashboard):
    page = open_dashboard(TOPIC_CALLS)
    page.get_by_role("link", name="ACME").click()
    expect(page.locator("#new-topics li")).to_have_text(
        [
            "Pricing2 of 3 asks open; 1 ask, none open, on the previous 2 calls",
            "Deals1 of 1 ask open; not asked on the previous 2 calls",
        ]
    )
    pricing_row = page.locator("#topic-map tbody tr", has_text="Pricing")
    expect(pricing_row.locator("td")).to_have_text(["0/1", "", "2/3", "2 of 4", "50%", "40%"])
    pricing_row.get_by_role("link", name="Q3 2025").click()
    expect(page.locator("#summary .lede")).to_contain_text("2 of 3 asks left open. In the reference calls, 40%")
    expect(page.locator(".excerpt .tag")).to_have_text(["Unanswered", "Partial", "Answered"])
    expect(page.locator(".excerpt").first).to_contain_text("Not taken up.")
    expect(page.locator(".excerpt").nth(1)).to_contain_text("Finn Adair")


def test_topic_view_has_reference_rates_and_companies(open_dashboard):
    page = open_dashboard(TOPIC_CALLS)
    page.get_by_role("button", name="Topics", exact=True).click()
    expect(page.locator("#ranking tbody tr").first.locator("th, td")).to_have_text(["Pricing", "5", "3", "60%", "40%"])
    page.get_by_role("link", name="Pricing").click()
    expect(locate_names(page)).to_have_text(["ACME", "BOLT"])
    expect(page.locator(".excerpt")).to_have_count(5)


def test_topic_filter_links_to_the_whole_call(page, tmp_path):
    source = Source.from_batches("scores", build_verdict_batches(TOPIC_CALLS))
    write_page(dashboard.render_dashboard(Summary([source], topics=[Topic.DEALS])), tmp_path / "deals.html")
    page.goto((tmp_path / "deals.html").as_uri() + "#all/deals")
    expect(page.locator("#summary .notice")).to_contain_text("Topics: Deals")
    expect(page.locator(".excerpt")).to_contain_text(["deals"])
    page.get_by_role("link", name="Read the exchange").click()
    expect(page.locator("#exchange-5")).to_be_focused()


def test_companies_known_only_by_id_are_not_one_call():
    assert "#company-" in render_scores(
        [verdict for id in (7, 8) for verdict in make_call("dd", ticker=None, extra={"companyid": id})]
    )


def test_markup_is_escaped(open_dashboard):
    fields = dict.fromkeys(("source", "company", "ticker", "analyst", "respondents", "answer"), MARKUP)
    page = open_dashboard(
        make_call("de", **fields)
        + make_call("ee", quarter=2, **fields)
        + make_call("d", **fields | {"source": MARKUP * 2})
    )
    expect(page.locator("h1")).to_have_text(MARKUP)
    page.get_by_role("button", name="Analysts").click()
    expect(locate_names(page)).to_have_text([MARKUP])
    page.get_by_role("link", name=MARKUP).last.click()
    expect(page.locator(".excerpt").first).to_contain_text(MARKUP)
    expect(page.locator("img, #injected")).to_have_count(0)
    page.evaluate("location.hash = '#call-0'")
    expect(page.locator(".exchange .answer .prose").first).to_have_text(MARKUP)
    expect(page.locator("img, #injected")).to_have_count(0)


def test_links_work_in_a_srcdoc_iframe(page, tmp_path):
    warning = ReadWarning("BOLT-2025-1.pdf", None, None, "no operator was found")
    html = render_scores(CALLS, warnings=[warning], notices=["A filter removed 2 pairs."])
    iframe = f'<iframe sandbox="allow-scripts" width="1200" height="880" srcdoc="{escape(html)}"></iframe>'
    (tmp_path / "notebook.html").write_text(iframe, encoding="utf-8-sig")
    page.goto((tmp_path / "notebook.html").as_uri())
    frame = page.frame_locator("iframe")
    expect(frame.locator("#summary .notice")).to_contain_text(["removed 2 pairs", "misread: BOLT-2025-1.pdf"])
    frame.get_by_role("link", name="BOLT").press("Enter")
    frame.get_by_role("link", name="Q1 2025").press("Enter")
    expect(frame.locator("#report")).to_contain_text(warning.message)


def test_too_many_calls_raise(monkeypatch):
    monkeypatch.setattr(dashboard, "MAX_CALLS", 4)
    with pytest.raises(SidestepError, match="at most 4 calls"):
        render_scores(CALLS)


def test_warnings_omit_directory_names(open_dashboard):
    copy, unidentified = (
        make_call("dd", ticker="BOLT", source="/clients/merger/bolt.pdf"),
        make_call("d", None, source="/clients/x.pdf"),
    )
    page = open_dashboard(CALLS + copy + unidentified)
    expect(page.locator("#remarks")).to_contain_text("bolt.pdf (same as")
    expect(page.locator("#ranking")).to_contain_text("x.pdf")
    assert "clients" not in page.content()


def test_percentages_round_as_in_python(open_dashboard):
    page = open_dashboard(make_call("dddddiii") + make_call("dddddiii", ticker="BOLT"))
    expect(page.locator("#summary .lede")).to_contain_text(f"answered {formatting.format_percent(5 / 8)} of 16")
