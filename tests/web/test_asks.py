"""Asks over HTTP, on a real server on loopback."""

import httpx
import pytest

pytest.importorskip("fastapi")

from sidestep import tables
from sidestep.tables.asks import ASK_LEVEL_COLUMNS
from sidestep.web import app
from sidestep.web.access_control import AccessPolicy
from sidestep.web.schemas import AskRowOut, Scored, ScoredAsks
from tests.asks import AskScorer, build_pair
from tests.browser import serve_app

BODY = {"pairs": [tables.build_pair_row(build_pair("a")), {"id": "b", "question": "Why?", "answer": "FAIL"}]}


@pytest.fixture(scope="module")
def scorer():
    return AskScorer()


@pytest.fixture(scope="module")
def client(scorer):
    with (
        serve_app(app.create_app(scorer, AccessPolicy())) as url,
        httpx.Client(base_url=url, trust_env=False) as client,
    ):
        yield client


def test_verdicts_have_their_asks(client):
    scored, failed = Scored.model_validate(client.post("/api/pairs", json=BODY).json()).verdicts
    assert [ask.respondent for ask in scored.asks] == ["Cleo Hart", "Finn Adair", None]
    assert (scored.open_ask_count, len(scored.answer_turns), failed.asks) == (2, 2, None)


def test_ask_level_has_one_row_per_ask_and_reports_failed_pairs(client):
    response = ScoredAsks.model_validate(client.post("/api/pairs?level=ask", json=BODY).json())
    assert [(row.id, row.ask_number) for row in response.asks] == [("a", 1), ("a", 2), ("a", 3)]
    assert response.failures == ["1 of the pairs failed: timeout (no rows for id b)"]
    assert set(AskRowOut.model_fields) == set(ASK_LEVEL_COLUMNS)


def test_files_give_the_ask_level_in_other_formats(client):
    files = {"files": ("pairs.csv", b"question,answer\nWhy?,Mix.\nWhen?,FAIL\n")}
    response = client.post("/api/files?level=ask&format=csv", files=files)
    assert (len(response.text.splitlines()), response.headers["sidestep-failures"]) == (4, "1")


def test_unavailable_level_is_rejected_before_scoring(client, scorer, monkeypatch):
    scored_count = scorer.scored_count
    assert client.post("/api/pairs?level=ask&format=html", json=BODY).status_code == 422
    monkeypatch.setattr(scorer, "supports_asks", False)
    response = client.post("/api/pairs?level=ask", json=BODY)
    assert (response.status_code, scorer.scored_count) == (422, scored_count)
    assert "asks-1 does not" in response.json()["detail"]


def test_the_api_page_describes_the_level(client):
    page = client.get("/docs").text
    assert "?level=" in page and "Scored or ScoredAsks" in page and "<h2>AskRowOut</h2>" in page
