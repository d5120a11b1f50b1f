"""Fixtures for page tests: headless Chromium, and a server on loopback."""

import shutil
import threading
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
TIMEOUT_MS = 60_000
"""The timeout of every browser operation, long enough for a heavily loaded machine."""


def find_chromium():
    return next(filter(None, map(shutil.which, BROWSERS)), None)


@pytest.fixture(scope="module")
def browser():
    """Launch one Chromium per test module, because Playwright's running event loop would break later asyncio tests."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not (executable := find_chromium()):
        pytest.skip("there is no Chromium on PATH")
    playwright.expect.set_options(timeout=TIMEOUT_MS)
    with playwright.sync_playwright() as driver:
        chromium = driver.chromium.launch(executable_path=executable)
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """Yield a page that fails the test on a script error, a policy violation, a dialog or an external request."""
    context = browser.new_context(viewport={"width": 1280, "height": 900})
    context.set_default_timeout(TIMEOUT_MS)
    page = context.new_page()
    errors = []

    def is_external(url):
        return urlsplit(url).scheme in ("http", "https") and urlsplit(url).hostname != "127.0.0.1"

    context.route(is_external, lambda route: (errors.append(f"request to {route.request.url}"), route.abort()))
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("dialog", lambda dialog: (errors.append(f"dialog: {dialog.message}"), dialog.dismiss()))
    page.on("console", lambda message: "Content Security Policy" in message.text and errors.append(message.text))
    yield page
    context.close()
    assert not errors


@contextmanager
def serve_app(app, **access):
    """Serve `app` with the access policy `access` on a free loopback port, and yield its URL."""
    from sidestep.web import server
    from sidestep.web.access_control import AccessPolicy

    with server.open_listener("127.0.0.1", 0) as listener:
        uvicorn_server = server.create_server(app, AccessPolicy(**access))
        thread = threading.Thread(target=uvicorn_server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield server.get_url(listener)
        finally:
            uvicorn_server.should_exit = True
            thread.join()
