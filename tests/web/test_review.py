import re
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace

import httpx
import pytest

from sidestep.records import Pair
from sidestep.review.store import ReviewStore
from sidestep.tables import read_pairs
from sidestep.web.review import create_app
from tests.browser import serve_app
from tests.label_files import EXAMPLE, LABELS

expect = pytest.importorskip("playwright.sync_api").expect

MARKUP = "<b>Is</b> it <img src=x> on time?"
PAIRS = [
    Pair(MARKUP, f"Hull {n} is late.", id=f"secret-{n}", extra={"label": "secret", "p_direct": "secret"})
    for n in range(3)
]


@pytest.fixture
def store(tmp_path):
    return ReviewStore(tmp_path / "review.sqlite", PAIRS)


@pytest.fixture
def url(store):
    with serve_app(create_app(PAIRS, store, "pairs.csv")) as url:
        yield url


def wait_until_ready(page):
    page.wait_for_selector("#choices button[aria-disabled=false]")


def press_label_key(page, key, done):
    """Label the pair that is displayed, wait until the page advances, and return the pair's answer."""
    wait_until_ready(page)
    answer = page.inner_text("#answer")
    page.keyboard.press(key)
    expect(page.locator("#count")).to_contain_text(f"{done} of")
    return answer


def get_choices(reviewer, store, pairs):
    votes = store.load_votes()
    return {pair.answer: votes[pair.id].choices[reviewer] for pair in pairs if reviewer in votes[pair.id].choices}


def test_a_person_labels_by_keyboard_alone_and_corrects_a_label(page, url, store):
    page.goto(url)
    page.keyboard.type("Ann\n")
    expect(page.locator("#question")).to_have_text(MARKUP)
    expect(page.locator("#rubric")).to_contain_text("core ask")
    page.keyboard.press("r")
    expect(page.locator("#rubric")).to_be_hidden()

    first = press_label_key(page, "1", done=1)
    page.keyboard.press("ArrowLeft")
    expect(page.locator("[aria-pressed=true]")).to_contain_text("Direct")
    page.keyboard.press("3")
    expect(page.locator("#place")).to_have_text("Pair 2")
    skipped = page.inner_text("#answer")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#place")).to_have_text("Pair 3")
    third = press_label_key(page, "0", done=2)
    assert press_label_key(page, "2", done=3) == skipped
    expect(page.locator("#ending")).to_have_text("All done")
    assert get_choices("ann", store, PAIRS) == {first: "fully_evasive", skipped: "intermediate", third: "no_question"}


def test_a_second_person_disagrees_and_a_third_adjudicates(page, url, store):
    for pair, label in zip(PAIRS, LABELS, strict=True):
        store.save_vote(pair, "ann", label)
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(url)
    page.keyboard.type("Bo")
    page.get_by_text("Give a second opinion").click()
    page.get_by_role("button", name="Start").click()
    for done in (1, 2, 3):
        expect(page.locator("[aria-pressed=true], #disputed:visible")).to_have_count(0)
        press_label_key(page, "1", done)

    page.goto(f"{url}?reviewer=cy&task=adjudicate")
    for done in (1, 2):
        expect(page.locator("#disputed")).to_contain_text("The reviewers said: Direct, ")
        assert page.evaluate("document.documentElement.scrollWidth") == 375
        page.get_by_role("button", name="Intermediate").click()
        expect(page.locator("#count")).to_have_text(f"{done} of 2 done")
    outcomes = [votes.outcome for votes in store.load_votes().values()]
    assert outcomes == [("direct", "agreement"), *[("intermediate", "adjudication")] * 2]


def test_nothing_but_the_text_reaches_the_browser(url):
    with httpx.Client(base_url=url, trust_env=False) as client:
        queue = client.get("/queue", params={"reviewer": "ann", "task": "label"})
        texts = [client.get(f"/pairs/{item['key']}") for item in queue.json()["items"]]
        assert {response.json()["answer"] for response in texts} == {pair.answer for pair in PAIRS}
        assert not any("secret" in response.text for response in (client.get("/"), queue, *texts))


def test_bad_votes_are_rejected(url, store):
    vote = {"reviewer": "ann", "task": "label", "choice": "direct"}
    with httpx.Client(base_url=url, trust_env=False) as client:
        path = f"/pairs/{client.get('/queue', params=vote).json()['items'][0]['key']}/label"
        assert client.put("/pairs/absent/label", json=vote).status_code == 404
        assert client.put(path, json=vote | {"choice": "maybe"}).status_code == 422
        assert client.put(path, json=vote | {"reviewer": " "}).status_code == 400
        assert client.put(path, json=vote, headers={"origin": "null"}).status_code == 403
    assert not any(votes.choices for votes in store.load_votes().values())


def test_failed_save_does_not_advance_the_page(page, url, store):
    page.goto(f"{url}?reviewer=ann")
    expect(page.locator("#place")).to_have_text("Pair 1")
    store.path.write_text("damaged" * 100)
    wait_until_ready(page)
    page.keyboard.press("1")
    expect(page.get_by_role("alert")).to_contain_text(re.compile("Not saved.*not a database"))
    expect(page.locator("#count")).to_have_text("0 of 3 done")


@contextmanager
def run_until_killed(store, port=0):
    """Run the real command, yield its URL, and end it with SIGKILL."""
    command = [sys.executable, "-m", "sidestep", "review", EXAMPLE, "--store", store, "--port", str(port)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield next(found[0] for line in server.stderr if (found := re.search(r"http://\S+", line)))
        finally:
            server.kill()


def test_sigkill_during_review_loses_no_label(page, tmp_path):
    path, pairs = tmp_path / "review.sqlite", list(read_pairs(EXAMPLE))
    with run_until_killed(path) as url:
        page.goto(f"{url}?reviewer=ann")
        expected = {press_label_key(page, str(n % 3 + 1), done=n + 1): LABELS[n % 3] for n in range(5)}
    wait_until_ready(page)
    current_answer = page.inner_text("#answer")
    page.keyboard.press("1")
    expect(page.get_by_role("alert")).to_contain_text("Not saved")
    assert get_choices("ann", ReviewStore(path, pairs), pairs) == expected

    with run_until_killed(path, httpx.URL(url).port):
        assert press_label_key(page, "2", done=6) == current_answer
        page.reload()
        expect(page.locator("#place")).to_have_text("Pair 7")
    assert get_choices("ann", ReviewStore(path, pairs), pairs) == expected | {current_answer: "intermediate"}


def open_task(page, url, reviewer="ann", task="label"):
    page.goto(f"{url}?reviewer={reviewer}&task={task}")
    wait_until_ready(page)


def test_a_double_key_press_labels_one_pair(page, url, store):
    open_task(page, url)
    # The second key is dispatched in the page, so that its delay does not depend on the test's scheduling.
    page.evaluate("""() => new MutationObserver((_, observer) => {
        observer.disconnect();
        setTimeout(() => dispatchEvent(new KeyboardEvent("keydown", { key: "3" })), 100);
    }).observe(document.getElementById("answer"), { childList: true })""")
    answer = press_label_key(page, "1", done=1)
    expect(page.locator("#saved")).to_contain_text("Key ignored")
    assert get_choices("ann", store, PAIRS) == {answer: "direct"}


def test_a_slow_save_is_shown_and_loses_no_key(page, url, store):
    open_task(page, url)
    answer, held_routes = page.inner_text("#answer"), []
    page.route("**/label", lambda route: held_routes.append(route), times=1)
    page.keyboard.press("1")
    expect(page.locator("#saved")).to_have_text("Saving: Direct…")
    wait_until_ready(page)
    page.keyboard.press("2")
    page.keyboard.press("ArrowLeft")
    held_routes[0].continue_()
    expect(page.locator(".status")).to_have_text(re.compile(r"Pair 1\s*1 of 3 done"))
    expect(page.locator("[aria-pressed=true]")).to_contain_text("Intermediate")
    assert get_choices("ann", store, PAIRS) == {answer: "intermediate"}


def test_back_shows_the_pair_just_labelled(page, url):
    open_task(page, url)
    page.keyboard.press("ArrowRight")
    expect(page.locator("#place")).to_have_text("Pair 2")
    answers = [press_label_key(page, "1", done) for done in (1, 2, 3)]  # The skipped first pair is labelled last.
    for _ in ("before a reload", "after a reload"):
        expect(page.locator("#end")).to_be_visible()
        for answer in reversed(answers):
            page.keyboard.press("ArrowLeft")
            expect(page.locator("#answer")).to_have_text(answer)
        page.reload()


def test_a_stale_tab_cannot_label_other_text_with_the_same_ids(page, url, tmp_path):
    other_pairs = [replace(pair, answer=f"{pair.answer} Revised.") for pair in PAIRS]
    other_store = ReviewStore(tmp_path / "other.sqlite", other_pairs)
    open_task(page, url)
    with serve_app(create_app(other_pairs, other_store, "other.csv")) as other_url:

        def forward_request(route):
            target = route.request.url.replace(url, other_url)
            response = httpx.put(target, json=route.request.post_data_json, trust_env=False)
            route.fulfill(status=response.status_code, body=response.text)

        page.route("**/label", forward_request)
        page.keyboard.press("1")
        expect(page.get_by_role("alert")).to_contain_text(re.compile("Not saved.*Reload"))
    assert other_store.list_names() == []


def test_a_ruling_survives_a_party_to_the_dispute(page, url, store):
    store.save_vote(PAIRS[0], "ann", "direct")
    store.save_vote(PAIRS[0], "bo", "intermediate")
    open_task(page, url, "ann", "adjudicate")
    store.save_vote(PAIRS[0], "cy", "fully_evasive", ruling=True)
    page.keyboard.press("1")
    expect(page.get_by_role("alert")).to_contain_text("Not saved. cy has ruled")
    page.reload()
    expect(page.locator("#ending")).to_have_text("Nothing to do here yet")
    store.save_vote(PAIRS[0], "bo", "direct")
    assert store.load_votes()[PAIRS[0].id].outcome == ("fully_evasive", "adjudication")


def test_finished_second_opinions_stay_in_the_queue(page, url, store):
    for pair in PAIRS[:2]:
        store.save_vote(pair, "ann", "direct")
        store.save_vote(pair, "bo", "direct")
    store.save_vote(PAIRS[2], "ann", "fully_evasive")
    open_task(page, url, "bo", "second")
    expect(page.locator(".status")).to_have_text(re.compile(r"Second opinion.*2 of 3 done"))


def test_names_keep_their_marks_and_a_version_1_name_can_be_resumed(page, url, store):
    store.save_vote(PAIRS[0], "र_म", "direct")  # Release 0.1.0 stored both राम and रीमा under this name.
    open_task(page, url, "रीमा")
    press_label_key(page, "1", done=1)
    open_task(page, url, "राम")
    expect(page.locator("#count")).to_have_text("0 of 3 done")
    page.get_by_role("link", name="continue as र_म").click()
    expect(page.locator("#count")).to_have_text("1 of 3 done")
    assert store.list_names() == ["र_म", "रीमा"]


@pytest.mark.parametrize("size", [{"width": 1280, "height": 720}, {"width": 320, "height": 568}])
def test_task_labels_and_buttons_stay_in_view_with_a_long_answer(page, tmp_path, size):
    pair = Pair("When does the hull ship?", "The yard is busy. " * 400, id="long")
    store = ReviewStore(tmp_path / "long.sqlite", [pair])
    store.save_vote(pair, "ann", "direct")
    store.save_vote(pair, "bo", "fully_evasive")
    page.set_viewport_size(size)
    with serve_app(create_app([pair], store, "pairs.csv")) as url:
        open_task(page, url, "cy", "adjudicate")
        expect(page.locator("#task")).to_have_text("Adjudication")
        for offset in (0, 600):
            page.evaluate(f"scrollTo(0, {offset})")
            for selector in ("#task", "#disputed", "#choices", "#back"):
                expect(page.locator(selector)).to_be_in_viewport(ratio=1)
        assert page.evaluate("document.documentElement.scrollWidth") == size["width"]
