import re
import signal
import subprocess
import sys
from contextlib import nullcontext

import httpx
import pytest

pytest.importorskip("fastapi")

from fastapi.testclient import TestClient

from sidestep.cli import serve
from sidestep.errors import SidestepError
from sidestep.pipeline.job import ScoringJob
from sidestep.web import server
from tests.verdicts import KeywordScorer

PAIR = {"question": "What will gross margin be next year?", "answer": "We are not going to give guidance."}


def test_serves_on_loopback_and_shuts_down_cleanly_during_a_job():
    command = [sys.executable, "-m", "sidestep", "serve", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+/", process.stderr.readline())[0]
            with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
                (verdict,) = client.post("/api/pairs", json={"pairs": [PAIR]}).json()["verdicts"]
                table = "question,answer\n" + "Why?,Because.\n" * 5000
                with client.stream("POST", "/app/score", files={"files": table.encode()}) as long_job:
                    events = long_job.iter_lines()
                    next(events)
                    process.send_signal(signal.SIGINT)
                    *_, last = events
            assert (process.wait(30), process.stderr.read()) == (0, "")
        finally:
            process.kill()
    assert verdict["label"] == "fully_evasive"
    assert "The server is stopping" in last


def test_non_loopback_host_requires_a_token(cli, monkeypatch):
    monkeypatch.delenv("SIDESTEP_TOKEN", raising=False)
    monkeypatch.setattr(server, "run_server", lambda *_: pytest.fail("run_server must not be called"))
    result = cli("serve", "--host", "0.0.0.0")
    assert result.code == 2 and "needs a token" in result.err


def test_port_in_use_raises_an_error():
    with (
        server.open_listener("127.0.0.1", 0) as listener,
        pytest.raises(SidestepError, match=r"already in use.*--port"),
    ):
        server.open_listener("127.0.0.1", listener.getsockname()[1])


@pytest.mark.parametrize(
    ("options", "expected_notice"),
    [
        (["--ray", "local"], "The text goes no further than this server."),
        (["--ray", "127.0.0.1:6379"], "are sent to the Ray cluster at 127.0.0.1:6379."),
        (["--escalate", "large@http://127.0.0.1:1/v1"], "are sent to large@http://127.0.0.1:1/v1."),
    ],
)
def test_page_names_the_remote_hosts(cli, monkeypatch, options, expected_notice):
    pages = []
    monkeypatch.setattr(serve, "open_scoring_job", lambda _: nullcontext(ScoringJob(KeywordScorer(), None, None)))
    monkeypatch.setattr(server, "run_server", lambda app, *_, **__: pages.append(TestClient(app).get("/").text))
    cli("serve", *options)
    assert expected_notice in pages[0]
