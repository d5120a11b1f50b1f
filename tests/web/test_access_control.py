"""`AccessControlMiddleware` around a small in-process app. No test opens a socket."""

import pytest

pytest.importorskip("fastapi")

from fastapi import FastAPI, Request
from fastapi.testclient import TestClient

from sidestep.errors import UsageError
from sidestep.web.access_control import AccessControlMiddleware, AccessPolicy

TOKEN = "a-long-secret"


def create_client(**access):
    app = FastAPI()

    @app.api_route("/{path:path}", methods=["GET", "POST"])
    async def get_body_size(request: Request):
        return len(await request.body())

    return TestClient(AccessControlMiddleware(app, AccessPolicy(**access)), base_url="http://localhost:8000")


@pytest.mark.parametrize(
    ("host", "status"),
    [
        *[(host, 200) for host in ("localhost:8000", "LOCALHOST", "127.0.0.1:8000", "[::1]:8000")],
        *[(host, 403) for host in ("other.example", "localhost.other.example", "192.0.2.1", "", "[")],
    ],
)
def test_loopback_server_accepts_only_loopback_hosts(host, status):
    assert create_client().get("/", headers={"host": host}).status_code == status


@pytest.mark.parametrize(
    ("origin", "status"),
    [("http://localhost:8000", 200), ("http://localhost:9000", 403), ("https://other.example", 403), ("null", 403)],
)
def test_cross_origin_requests_are_rejected(origin, status):
    assert create_client().post("/", headers={"origin": origin}).status_code == status


@pytest.mark.parametrize(
    "access",
    [{"host": "0.0.0.0"}, {"host": "::"}, {"host": ""}, {"allowed_hosts": ("desk.example",)}, {"token": "short"}],
)
def test_missing_or_short_token_raises(access):
    with pytest.raises(UsageError, match="token"):
        AccessPolicy(**access)


def test_non_loopback_policy_allows_ip_addresses_and_allowed_hosts():
    access = AccessPolicy(host="0.0.0.0", token=TOKEN, allowed_hosts=("Desk.example",))
    assert [access.is_allowed_host(host) for host in ("192.0.2.1:80", "desk.example", "other.example")] == [
        True,
        True,
        False,
    ]


def test_the_token_is_needed_everywhere_but_the_health_check():
    client = create_client(token=TOKEN)
    assert client.get("/health").status_code == 200
    assert client.get("/").status_code == 401
    assert client.get("/?token=wröng").status_code == 401
    assert client.post("/", headers={"authorization": "Bearer wrong"}).status_code == 401
    assert client.post("/", headers={"authorization": f"Bearer {TOKEN}"}).status_code == 200


def test_query_token_is_exchanged_for_a_session_cookie():
    client = create_client(token=TOKEN)
    assert TOKEN not in str(client.get(f"/?token={TOKEN}").url)
    assert TOKEN not in client.cookies.values()
    assert client.post("/").status_code == 200


def test_size_is_limited_whether_or_not_it_is_declared():
    client = create_client(max_bytes=100)
    assert client.post("/", content=b"x" * 100).json() == 100
    assert client.post("/", content=b"x" * 101).status_code == 413
    assert client.post("/", content=iter([b"x" * 60] * 2)).status_code == 413


def test_responses_disable_caching_and_framing():
    headers = create_client().get("/").headers
    assert (headers["cache-control"], headers["x-frame-options"]) == ("no-store", "DENY")
