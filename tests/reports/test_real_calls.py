"""The dashboard on the shared transcripts, if they are available, with verdicts from a stub scorer."""

import pytest

import sidestep
from sidestep.reports.html import write_scores
from tests.verdicts import REFERENCE, KeywordScorer

expect = pytest.importorskip("playwright.sync_api").expect


def test_ten_years_of_one_company_are_one_history(shared, page, tmp_path):
    pairs = sidestep.extract(next((shared / "data" / "transcripts" / "unkeyed").glob("*microsoft*.zip")))
    write_scores(KeywordScorer().score(pairs), tmp_path / "board.html")
    page.goto((tmp_path / "board.html").as_uri())
    expect(page.locator("h1")).to_contain_text("Microsoft")
    expect(page.locator("#trend [aria-label=dot] circle")).to_have_count(41)


@pytest.mark.slow
def test_thousands_of_calls_make_a_small_dashboard(shared, page, tmp_path):
    pairs = sidestep.extract(shared / "data" / "unlabelled.parquet")
    write_scores(KeywordScorer().score(pairs), tmp_path / "board.html", reference=REFERENCE)
    assert (tmp_path / "board.html").stat().st_size < 15_000_000
    page.goto((tmp_path / "board.html").as_uri() + "#call-3454")
    expect(page.locator("#excerpts [role=status]")).to_contain_text("open ask")
