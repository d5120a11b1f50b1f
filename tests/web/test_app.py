"""The web app, in a real browser."""

import codecs
import json
import re
import shutil
import subprocess
from pathlib import Path

import pypdfium2
import pytest

pytest.importorskip("fastapi")

from sidestep import tables
from sidestep.web import app
from sidestep.web.access_control import AccessPolicy
from tests.browser import serve_app
from tests.verdicts import MARKUP, KeywordScorer

expect = pytest.importorskip("playwright.sync_api").expect

TOKEN = "a-long-secret"
UNTITLED_CALL = b"""Operator: Our first question comes from Ines Marlowe with Larch Securities.
Ines Marlowe: What gross margin do you expect next year?
Cleo Hart: We do not guide on that, and we don\xe2\x80\x99t plan to.
"""
UNANSWERED_QUESTION = b"""Operator: Our next question comes from Otto Vance with Birch Bank.
Otto Vance: How many stores did you open in the quarter, and how many do you plan to open next year?
"""
LONG_TABLE = b"question,answer\n" + b"Why?,Because.\n" * 2000


@pytest.fixture(scope="module")
def scorer():
    return KeywordScorer()


@pytest.fixture(scope="module")
def url(scorer):
    access = {"token": TOKEN, "max_bytes": 900_000}
    with serve_app(app.create_app(scorer, AccessPolicy(**access)), **access) as url:
        yield url


@pytest.fixture
def home_page(page, url):
    page.goto(f"{url}?token={TOKEN}")
    return page


def upload_files(page, *files):
    page.locator("input[type=file]").set_input_files(
        [{"name": name, "mimeType": "text/plain", "buffer": content} for name, content in files]
    )


def drop_paths(page, *paths):
    """Drop files or directories on the page, as the operating system does."""
    session = page.context.new_cdp_session(page)
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    for event_type in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": event_type, "x": 300, "y": 300, "data": data})


def expect_heading(page, text):
    expect(page.locator("h1:visible")).to_contain_text(text)


def download_file(page, name):
    page.get_by_role("button", name="Download", exact=True).click()
    with page.expect_download() as download:
        page.locator("#app-downloads").get_by_role("link", name=name).click()
    page.keyboard.press("Escape")
    return download.value


def test_results_survive_navigation_until_they_are_cleared(home_page, example_call, scorer):
    page = home_page
    upload_files(page, ("call.txt", example_call.read_bytes()))
    expect_heading(page, "Harrowgate")
    page.get_by_role("link", name="Score another").click()
    upload_files(page, ("untitled.txt", UNTITLED_CALL))
    expect_heading(page, "untitled.txt")
    scored_count = scorer.scored
    for navigate, heading in [
        (page.reload, "untitled.txt"),
        (page.go_back, "Which questions"),
        (page.go_back, "Harrowgate"),
        (page.go_forward, "Which questions"),
    ]:
        navigate()
        expect_heading(page, heading)
    assert scorer.scored == scored_count

    expect(page.locator("#recent a")).to_contain_text(["untitled.txt", "Harrowgate"])
    page.get_by_role("button", name="Remove Harrowgate").click()
    expect(page.locator("#recent a")).to_have_text(["untitled.txt"])
    page.get_by_role("button", name="Clear all").click()
    expect(page.locator("#recent")).to_be_hidden()
    page.go_forward(wait_until="commit")
    expect(page.get_by_role("alert")).to_contain_text("not stored in this browser")


def test_only_the_latest_results_are_stored(home_page):
    count_and_oldest = home_page.evaluate("""async () => {
      for (let index = 0; index < 21; index++) await resultStore.saveResult({ id: `${index}`, createdAt: index });
      return [(await resultStore.listSummaries()).length, await resultStore.loadResult("0")];
    }""")
    assert count_and_oldest == [20, None]


def test_a_result_can_be_downloaded_if_storage_is_unavailable(home_page):
    home_page.evaluate("() => { indexedDB.open = () => { throw new DOMException('', 'SecurityError'); }; }")
    upload_files(home_page, ("untitled.txt", UNTITLED_CALL))
    expect(home_page.locator("#app-jobs a")).to_have_text(["Report", "Excel", "CSV", "JSON Lines"])


def test_printing_gives_the_whole_report_and_a_saved_report_is_rejected(home_page, example_call):
    upload_files(home_page, ("call.txt", example_call.read_bytes()))
    expect(home_page.locator(".chart svg").first).to_be_visible()
    with pypdfium2.PdfDocument(home_page.pdf()) as document:
        texts = [" ".join(page.get_textpage().get_text_bounded().split()) for page in document]
    assert len(texts) > 2 and "Scored by fiction-1" in texts[-1] and "Score another" not in texts[0]

    drop_paths(home_page, download_file(home_page, "Report").path())
    expect(home_page.locator("#app-jobs [role=alert]")).to_contain_text("a Sidestep report, not a transcript")


def test_a_directory_dropped_on_a_result_gives_a_dashboard_with_history(home_page, example_call, tmp_path):
    page, directory = home_page, tmp_path / "calls"
    shutil.copytree(example_call.parent / "calls", directory / "nested")
    (directory / "Thumbs.db").write_bytes(b"\0")
    upload_files(page, ("untitled.txt", UNTITLED_CALL))
    expect_heading(page, "untitled.txt")
    download_file(page, "CSV").save_as(directory / "scores.csv")
    drop_paths(page, directory)
    expect(page.locator(".input-messages li")).to_contain_text(["calls/scores.csv: contains earlier scores"])
    expect(page.locator(".input-messages li")).to_have_count(1)

    page.get_by_role("button", name="Calls", exact=True).first.click()
    page.locator("#ranking").get_by_role("link", name="Harrowgate").first.click()
    expect(page.locator(".exchange").first).to_be_visible()
    page.reload()
    expect(page.locator(".exchange").first).to_be_visible()
    page.go_back()
    expect(page.locator("#ranking")).to_be_visible()
    page.go_back()
    expect_heading(page, "untitled.txt")


def test_a_file_dropped_during_scoring_is_queued(home_page, example_call, scorer, monkeypatch):
    monkeypatch.setattr(scorer, "seconds", 0.05)
    upload_files(home_page, ("pairs.csv", LONG_TABLE))
    expect(home_page.get_by_role("status")).to_contain_text("of 2,000 exchanges")
    drop_paths(home_page, example_call)
    upload_files(home_page, ("untitled.txt", UNTITLED_CALL))
    expect(home_page.get_by_role("status")).to_contain_text(["Scored", "Queued", "Queued"])
    scorer.seconds = 0
    home_page.get_by_role("button", name="Stop").nth(0).click()
    expect(home_page.locator("#app-jobs a")).to_contain_text(["Open Harrowgate", "Open untitled.txt"])
    expect(home_page.get_by_role("alert")).to_have_count(0)


def test_downloads_are_unfiltered_and_name_the_file_that_failed(home_page, example_call):
    failed_name = "<img src=x onerror=alert(1)>.txt"
    upload_files(home_page, ("call.txt", example_call.read_bytes()), (failed_name, b"A memo."))
    expect(home_page.locator(".input-messages")).to_contain_text(f"{failed_name}: ")
    exchange_count = home_page.locator(".exchange").count()
    home_page.get_by_role("searchbox").fill("margin gross")
    assert 0 < home_page.locator(".exchange:visible").count() < exchange_count
    assert home_page.evaluate("CSS.highlights.get('search').size") >= 2
    expect(home_page.locator("#app-downloads")).to_contain_text("Filters and searches on this page do not apply")

    for name, extension in (("Excel", "xlsx"), ("CSV", "csv"), ("JSON Lines", "jsonl")):
        download = download_file(home_page, name)
        assert re.fullmatch(rf"Harrowgate-[\w-]+-scores\.{extension}", download.suggested_filename)
        rows = tables.read_table(download.path()).to_pylist()
        assert len(rows) == exchange_count + 1 and rows[-1]["skipped"].startswith(f"failed: {failed_name}: ")
    assert "onerror=alert(1)&gt;.txt: " in Path(download_file(home_page, "Report").path()).read_text(encoding="utf-8")


def test_a_call_is_given_its_company_and_period_without_rescoring(home_page, example_call, scorer):
    page = home_page
    upload_files(page, ("call.txt", example_call.read_bytes()), ("untitled.txt", UNTITLED_CALL))
    page.get_by_role("button", name="Calls", exact=True).first.click()
    expect(page.locator("#ranking")).to_contain_text("untitled.txt")
    scored_count = scorer.scored
    page.get_by_role("button", name="Company and period").click()
    fields = page.get_by_role("group", name="untitled.txt")
    for label, value in {"Company": "Quillmont <b>", "Ticker": "QLMT", "Fiscal year": "2025"}.items():
        fields.get_by_label(label).fill(value)
    fields.get_by_label("Quarter").select_option("Q3")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#ranking")).to_contain_text("Quillmont <b>")

    page.set_viewport_size({"width": 360, "height": 700})
    expect(page.locator("#ranking th[aria-sort]")).to_be_visible()
    page.locator("#ranking").get_by_role("searchbox").fill("quillmont")
    with page.expect_download() as export:
        page.get_by_role("button", name="Export 1 filtered row").click()
    assert "Search: quillmont" in Path(export.value.path()).read_text(encoding="utf-8")

    path = Path(download_file(page, "CSV").path())
    rows = tables.read_table(path).to_pylist()
    assert [str(rows[-1][name]) for name in ("ticker", "year", "quarter")] == ["QLMT", "2025", "3"]
    assert "Harrowgate" in rows[0]["company"] and scorer.scored == scored_count
    assert path.read_bytes().startswith(codecs.BOM_UTF8 + b'"id"') and "don’t" in rows[-1]["answer"]


def test_a_pasted_pair_and_then_a_pasted_transcript(home_page, example_call):
    home_page.get_by_role("button", name="One pair").click()
    home_page.get_by_role("textbox", name="Question").fill(MARKUP)
    home_page.get_by_role("textbox", name="Answer").fill("We will not say.")
    home_page.get_by_role("button", name="Score the pair").click()
    expect(home_page.locator(".verdict")).to_contain_text("Fully evasive")
    expect(home_page.locator(".question .prose")).to_have_text(MARKUP)

    home_page.get_by_role("link", name="Score another").click()
    home_page.get_by_role("button", name="Pasted transcript").click()
    home_page.get_by_role("textbox").fill(example_call.read_text(encoding="utf-8"))
    home_page.get_by_role("button", name="Score the call").click()
    expect_heading(home_page, "Harrowgate")


def test_a_reader_warning_reaches_the_page_and_the_api(home_page, url):
    content = UNTITLED_CALL + UNANSWERED_QUESTION
    upload = {"files": {"name": "cut.txt", "mimeType": "text/plain", "buffer": content}}
    response = home_page.request.post(f"{url}api/files", multipart=upload)
    (note,) = response.json()["notes"]
    assert note.startswith("cut.txt: ") and response.headers["sidestep-notes"] == "1"
    upload_files(home_page, ("cut.txt", content))
    expect(home_page.locator(".input-messages li")).to_have_text([note])


def test_errors_name_the_cause_and_no_option(home_page):
    upload_files(home_page, ("answers.csv", b"id,answer\n1,Yes.\n2,No.\n"))
    expect(home_page.get_by_role("alert")).to_contain_text('the header "question"')
    upload_files(home_page, ("large.txt", b"x" * 900_001))
    expect(home_page.get_by_role("alert")).to_contain_text("limit of 0.9 MB")


def test_an_expired_session_gives_a_sign_in_page_that_returns_to_the_result(home_page, example_call):
    page = home_page
    upload_files(page, ("untitled.txt", UNTITLED_CALL))
    page.get_by_role("link", name="Score another").wait_for()
    page.context.clear_cookies()
    drop_paths(page, example_call)
    expect(page.locator("#app-jobs [role=alert]")).to_contain_text("session has expired")
    assert page.reload().status == 401
    page.get_by_label("Token").fill("an-old-secret")
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_role("alert")).to_contain_text("token is wrong")
    page.get_by_label("Token").fill(TOKEN)
    page.get_by_role("button", name="Sign in").click()
    expect_heading(page, "untitled.txt")
    assert TOKEN not in page.url


def test_the_api_reference_works_offline_and_on_a_phone(home_page):
    home_page.set_viewport_size({"width": 360, "height": 700})
    home_page.get_by_role("link", name="HTTP API").click()
    expect(home_page.locator("h2")).to_contain_text(["POST /api/pairs", "POST /api/files", "GET /health", "VerdictOut"])
    expect(home_page.locator("#limits")).to_contain_text(re.compile("0.9 MB.*50,000", re.DOTALL))
    assert home_page.evaluate("document.documentElement.scrollWidth") == 360


@pytest.mark.skipif(not shutil.which("curl"), reason="there is no curl on PATH")
def test_the_api_examples_work_as_copied(home_page, tmp_path, monkeypatch):
    home_page.get_by_role("link", name="HTTP API").click()
    monkeypatch.setenv("SIDESTEP_TOKEN", TOKEN)
    monkeypatch.setenv("no_proxy", "*")
    outputs = [
        subprocess.run(home_page.inner_text(selector), shell=True, cwd=tmp_path, check=True, capture_output=True).stdout
        for selector in ("#pairs-example", "#files-example")
    ]
    reply, documented_reply = json.loads(outputs[0]), json.loads(home_page.inner_text("#reply-example"))
    assert list(reply) == list(documented_reply)
    assert reply["verdicts"][0].keys() >= documented_reply["verdicts"][0].keys() >= {"label", "evasion"}
    assert "Ines Marlowe" in (tmp_path / "report.html").read_text(encoding="utf-8")
