import re

import pytest

from sidestep.evaluation import slices
from sidestep.evaluation.leaderboard import rank_verdicts
from sidestep.evaluation.predictions import GoldSet
from sidestep.records import Label, Pair, Verdict
from sidestep.reports.evaluation import html as leaderboard_page
from sidestep.reports.evaluation import terminal

expect = pytest.importorskip("playwright.sync_api").expect

MARKUP = "<img src=x>[bold]\x1b[2J"
PROBABILITIES = {"p_direct": 0.6, "p_intermediate": 0.3, "p_fully_evasive": 0.1}


def build_leaderboard(size):
    pairs = [Pair(f"{MARKUP} Why?", "It may slip.", id=f"{MARKUP}{n}", extra={"desk": MARKUP}) for n in range(size)]
    labels = [list(Label)[n % 3] for n in range(size)]
    verdicts = {
        MARKUP: [Verdict(pair, "", label) for pair, label in zip(pairs, labels, strict=True)],
        "trusting": [Verdict(pair, "", Label.DIRECT, **PROBABILITIES) for pair in pairs],
        "silent": [],
    }
    board = rank_verdicts(GoldSet.from_pairs(pairs, labels), verdicts, resamples=200)
    return board, slices.measure_slices(board, "desk", slices.group_rows(pairs, "desk"))


@pytest.mark.parametrize("size", [1, 30])
def test_page_renders_charts_and_escapes_markup(page, tmp_path, size):
    board, parts = build_leaderboard(size)
    leaderboard_page.write_leaderboard(board, tmp_path / "board.html", parts)
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto((tmp_path / "board.html").as_uri())
    expect(page.locator("#ranking .chart circle")).to_have_count(3)
    expect(page.locator("#models .chart circle")).to_have_count(1)
    expect(page.locator("#ranking tbody tr").first).to_contain_text("<img src=x>")
    expect(page.locator("#chance td").nth(1)).to_have_text("33.3" if size == 30 else "100.0")
    expect(page.locator(".mistake").first).to_contain_text(re.compile(r"No label\s*silent"))
    expect(page.locator("img")).to_have_count(0)
    assert "nan" not in page.inner_text("main").lower()
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_terminal_output_escapes_markup_and_control_characters(capfd):
    terminal.print_leaderboard(*build_leaderboard(30))
    output = capfd.readouterr().out
    assert "\x1b" not in output
    assert "<img src=x>[bold]" in output
    assert re.search(r"Chance\s+33.3", output) and "nothing by silent" in output
    assert "silent labelled 0.0% of the pairs; the rest (30 missing) count as wrong" in output
