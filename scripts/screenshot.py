"""Regenerate docs/images/report.png from the example call. Run as `python -m scripts.screenshot`; it needs Chromium."""

import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

import sidestep
from sidestep.reports.html import write_scores
from tests.browser import find_chromium

ROOT = Path(__file__).parent.parent
WIDTH = 1200
THREAD_COUNT = 4


def main() -> None:
    chromium = find_chromium() or sys.exit("There is no Chromium on PATH.")
    with tempfile.TemporaryDirectory() as directory, sync_playwright() as driver:
        report = Path(directory, "report.html")
        write_scores(sidestep.score(ROOT / "examples" / "call.txt"), report)
        browser = driver.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": WIDTH, "height": 900}, device_scale_factor=1.5)
        page.goto(report.as_uri())
        page.evaluate("document.fonts.ready")
        last_box = page.locator(".thread").all()[:THREAD_COUNT][-1].bounding_box()
        clip = {"x": 0, "y": 0, "width": WIDTH, "height": last_box["y"] + last_box["height"]}
        page.screenshot(path=ROOT / "docs" / "images" / "report.png", clip=clip, full_page=True)


if __name__ == "__main__":
    main()
