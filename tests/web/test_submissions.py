"""Reading uploads in a worker process, and the messages that reading gives."""

import asyncio
import os
import tempfile
import time
from pathlib import Path

import httpx
import psutil
import pytest

pytest.importorskip("fastapi")

from sidestep.errors import SidestepError
from sidestep.inputs import Upload
from sidestep.web import app, submissions
from sidestep.web.access_control import AccessPolicy
from sidestep.web.messages import remove_option_hints
from tests.browser import serve_app
from tests.verdicts import KeywordScorer
from tests.web.test_api import post_and_disconnect, wait_until

TABLE = b"question,answer\nWhy?,Because.\n"


@pytest.mark.parametrize("path", ["/api/files", "/app/score"])
def test_disconnect_kills_the_reader_and_deletes_its_files(path, tmp_path, monkeypatch, caplog):
    pid_path = tmp_path / "worker.pid"

    def read_forever(uploads, max_pair_count, temp_directory):
        Path(temp_directory, "copy").touch()
        (tmp_path / "worker.part").write_text(str(os.getpid()))
        (tmp_path / "worker.part").rename(pid_path)
        time.sleep(600)

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with serve_app(app.create_app(KeywordScorer(), AccessPolicy())) as url:
        with monkeypatch.context() as patch:
            patch.setattr(submissions, "_read_in_worker", read_forever)
            post_and_disconnect(httpx.URL(url).join(path), TABLE, pid_path.exists)
        worker_pid = int(pid_path.read_text())
        wait_until(lambda: not psutil.pid_exists(worker_pid) and not list(tmp_path.glob("sidestep-*")))
        response = httpx.post(
            f"{url}api/files", files=[("files", ("pairs.csv", TABLE))] * 2, timeout=60, trust_env=False
        )
    assert [row["source"] for row in response.json()["verdicts"]] == ["pairs.csv", "pairs (2).csv"]
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


def test_a_reader_crash_is_an_input_error(monkeypatch):
    monkeypatch.setattr(submissions, "_read_in_worker", lambda *_: os._exit(1))
    with pytest.raises(SidestepError, match="reader crashed"):
        asyncio.run(submissions.UploadReader().read_uploads([Upload("pairs.csv", TABLE)], 10))


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("answers.csv", "id,answer\n1,Yes.\n2,No.\n", 'the header "question"'),
        ("other.csv", "left,right\nWhy?,Because.\nHow?,So.\n", 'the headers "question" and "answer"'),
        ("remarks.txt", "Cleo Hart: Welcome, all.\nFinn Adair: Revenue grew.\nCleo Hart: Goodbye.\n", "no question"),
    ],
)
def test_reader_messages_name_no_option(name, content, expected):
    (message,) = submissions.read_submission([Upload(name, content.encode())], 10).failures
    assert message.startswith(name) and expected in message and "--" not in message


def test_a_file_name_that_resembles_an_option_is_kept():
    message = "Acme Inc. Q3 --final.pdf: is empty."
    assert remove_option_hints(f"{message} Add --restart to start again.") == message


@pytest.mark.parametrize(
    "hint",
    [
        "; give --date-order (in Python, date_order).",
        "; write dates as 2024-01-31, or give --date-order.",
        ". Pass --date-order.",
    ],
)
def test_the_date_order_hint_becomes_a_date_format(hint):
    assert remove_option_hints(f"calls.csv: could have the day first{hint}").endswith("rite dates as 2024-01-31.")
