"""The HTTP API, on a real server on loopback."""

import asyncio
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

pytest.importorskip("fastapi")

from sidestep.tables.output_columns import SCORE_COLUMNS
from sidestep.web import app, service
from sidestep.web.access_control import AccessPolicy
from sidestep.web.schemas import Scored, VerdictOut
from tests.browser import serve_app
from tests.verdict_reader import read_verdicts
from tests.verdicts import KeywordScorer

PAIR = {"question": "What will margins be?", "answer": "We do not guide."}


@pytest.fixture(scope="module")
def scorer():
    return KeywordScorer(seconds=0.002)


@pytest.fixture(scope="module")
def api(scorer):
    with (
        serve_app(app.create_app(scorer, AccessPolicy())) as url,
        httpx.Client(base_url=url, timeout=60, trust_env=False) as client,
    ):
        yield client


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def post_and_disconnect(url, table, condition):
    """Upload `table` to `url`, and close the connection once `condition()` is true."""

    async def run_request():
        async with httpx.AsyncClient(timeout=60, trust_env=False) as client:
            request = asyncio.create_task(client.post(url, files={"files": ("pairs.csv", table)}))
            await asyncio.to_thread(wait_until, condition)
            request.cancel()

    asyncio.run(run_request())


def test_response_has_score_columns_and_extra_fields(api):
    response = api.post("/api/pairs", json={"pairs": [PAIR | {"id": "a", "ticker": "ACME", "gvkey": "001000"}, PAIR]})
    first, second = Scored.model_validate(response.json()).verdicts
    assert (first.id, first.ticker, first.gvkey, first.label) == ("a", "ACME", "001000", "fully_evasive")
    assert second.id not in ("", "a")
    assert tuple(VerdictOut.model_fields) == SCORE_COLUMNS


def test_a_bad_file_is_named_and_the_rest_are_scored(api, example_call):
    response = api.post(
        "/api/files", files=[("files", ("call.txt", example_call.read_bytes())), ("files", ("bad.pdf", b"%PDF-1.4"))]
    )
    assert {row["source"] for row in response.json()["verdicts"]} == {"call.txt"}
    assert response.json()["failures"][0].startswith("bad.pdf: ")
    assert response.headers["sidestep-failures"] == "1"


@pytest.mark.parametrize("format", ["jsonl", "csv", "xlsx", "parquet"])
def test_tables_in_each_format(api, tmp_path, format):
    (tmp_path / "reply").write_bytes(api.post(f"/api/pairs?format={format}", json={"pairs": [PAIR] * 2}).content)
    assert [verdict.label for verdict in read_verdicts(tmp_path / "reply")] == ["fully_evasive"] * 2


def test_html_response_leaves_no_temporary_file(api, example_call, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    padded = example_call.read_bytes() + b"\n" * 1_100_000  # Large enough to be spooled to disk.
    assert "typical" in api.post("/api/files?format=html", files={"files": ("call.txt", padded)}).text
    assert not list(tmp_path.iterdir())


def test_a_file_name_is_never_opened_as_a_path(api, example_call):
    assert api.post("/api/files", files={"files": (str(example_call), b"Nothing here.")}).status_code == 422


@pytest.mark.parametrize(
    ("path", "request_options", "cause"),
    [
        ("/api/pairs", {"json": {"pairs": [{"question": "Why?"}]}}, "pairs.0.answer: Field required"),
        ("/api/pairs", {"json": {"pairs": []}}, "at least 1"),
        ("/api/pairs", {"content": "{", "headers": {"content-type": "application/json"}}, "JSON"),
        ("/api/pairs?format=pdf", {"json": {"pairs": [PAIR]}}, "query.format"),
        ("/api/files", {}, "files: Field required"),
        ("/api/files", {"files": {"files": ("memo.txt", b"A memo.")}}, "memo.txt: "),
    ],
)
def test_invalid_request_returns_422_with_the_cause(api, path, request_options, cause):
    response = api.post(path, **request_options)
    assert response.status_code == 422 and cause in response.json()["detail"]


def test_lone_surrogate_and_nan_give_valid_json(api):
    body = r'{"pairs": [{"question": "Why \ud800?", "answer": "Because.", "surprise": NaN}]}'
    response = api.post("/api/pairs", content=body, headers={"content-type": "application/json"})
    assert response.json()["verdicts"][0]["surprise"] is None


def test_too_many_pairs_return_413(api, monkeypatch):
    monkeypatch.setattr(service, "MAX_PAIRS", 2)
    assert api.post("/api/pairs", json={"pairs": [PAIR] * 3}).status_code == 413


def test_sixteen_clients_each_get_their_own_verdicts(api):
    def post_pairs(client):
        ids = [f"{client}-{number}" for number in range(5)]
        response = api.post("/api/pairs", json={"pairs": [PAIR | {"id": id} for id in ids]})
        return [row["id"] for row in response.json()["verdicts"]] == ids

    with ThreadPoolExecutor(16) as clients:
        assert all(clients.map(post_pairs, range(32)))


def test_long_job_does_not_block_and_is_cancelled_on_disconnect(api, scorer, monkeypatch):
    monkeypatch.setattr(scorer, "seconds", 0.05)
    table = "question,answer\n" + "Why?,Because.\n" * 5000
    with api.stream("POST", "/app/score", files={"files": ("pairs.csv", table)}):
        wait_until(lambda: api.get("/health").json()["waiting"])
        assert api.post("/api/pairs", json={"pairs": [PAIR]}).status_code == 200
        assert api.get("/health").json()["waiting"] > 1000
    wait_until(lambda: not api.get("/health").json()["waiting"])

    post_and_disconnect(api.base_url.join("/api/files"), table, lambda: api.get("/health").json()["waiting"])
    wait_until(lambda: not api.get("/health").json()["waiting"])


def test_openapi_lists_the_api_and_only_that(api):
    assert list(api.get("/openapi.json").json()["paths"]) == ["/api/pairs", "/api/files", "/health"]
