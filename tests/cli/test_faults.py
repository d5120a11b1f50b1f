"""The files and exit codes of `extract` and `score` after signals and I/O errors, tested in subprocesses."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from sidestep import tables
from tests.conftest import ROOT

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals and limits")

ROW_COUNT = 3000
# The real command with a fast scorer. While the file `pause` exists, it blocks halfway through writing the output.
COMMAND = f"""
import pathlib, time
from sidestep import tables
from sidestep.cli import app, extract, score
from sidestep.scoring import loader
from tests.pair_tables import WordScorer

def pause_halfway(records):
    for index, record in enumerate(records):
        while index == {ROW_COUNT // 2} and pathlib.Path("pause").exists():
            pathlib.Path("paused").touch()
            time.sleep(0.02)
        yield record

extract.write_pairs = lambda pairs, *args, **options: tables.write_pairs(pause_halfway(pairs), *args, **options)
score.write_verdicts = lambda rows, *args, **options: tables.write_verdicts(pause_halfway(rows), *args, **options)
loader.load = lambda *_, **__: WordScorer()
app.main()
"""


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    Path("pairs.csv").write_text("question,answer\n" + "".join(f"Why {row}?,Mix.\n" for row in range(ROW_COUNT)))
    Path("out").mkdir()


def start_command(*arguments, **popen_options):
    popen_options.setdefault("preexec_fn", lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    return subprocess.Popen(
        [sys.executable, "-c", COMMAND, *arguments], stderr=subprocess.PIPE, text=True, **popen_options
    )


def start_paused_command(*arguments):
    Path("pause").touch()
    process = start_command(*arguments)
    while not Path("paused").exists():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.02)
    return process


def read_visible_outputs():
    return {path.name: path.read_text() for path in Path("out").iterdir() if not path.name.startswith(".")}


@pytest.mark.parametrize("command", ["extract", "score"])
@pytest.mark.parametrize(
    ("stop_signal", "exit_code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)], ids=["Ctrl-C", "kill -9"]
)
def test_interrupted_run_preserves_the_output_and_can_be_repeated(command, stop_signal, exit_code):
    Path("out/x.jsonl").write_text("old")
    process = start_paused_command(command, "pairs.csv", "-o", "out/x.jsonl")
    process.send_signal(stop_signal)
    assert "Traceback" not in process.communicate()[1]
    assert (process.returncode, read_visible_outputs()) == (exit_code, {"x.jsonl": "old"})
    Path("pause").unlink()
    assert start_command(command, "pairs.csv", "-o", "out/x.jsonl").wait() == 0
    assert [pair.question for pair in tables.read_pairs("out/x.jsonl")] == [f"Why {row}?" for row in range(ROW_COUNT)]
    assert not list(Path("out").glob(".*.part"))


@pytest.mark.parametrize("command", ["extract", "score"])
def test_concurrent_run_on_the_same_output_is_rejected(command):
    first = start_paused_command(command, "pairs.csv", "-o", "out/x.jsonl")
    second = start_command(command, "pairs.csv", "-o", "out/x.jsonl")
    assert "another run" in second.communicate()[1].lower() and second.returncode == 1
    Path("pause").unlink()
    assert (first.wait(), len(read_visible_outputs()["x.jsonl"].splitlines())) == (0, ROW_COUNT)


@pytest.mark.parametrize("name", ["x.jsonl", "x.csv", "x.parquet", "x.xlsx"])
def test_full_disk_preserves_the_output(name):
    import resource

    Path("out", name).write_text("old")
    limit = (20_000, 20_000)
    process = start_command(
        "extract", "pairs.csv", "-o", f"out/{name}", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    )
    assert process.communicate()[1] == f"error: out/{name}: cannot be written: File too large\n"
    assert (process.returncode, [path.read_text() for path in Path("out").iterdir()]) == (1, ["old"])


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_full_disk_on_stdout_is_reported():
    with Path("/dev/full").open("wb") as full_device:
        process = start_command("score", "pairs.csv", "--format", "jsonl", stdout=full_device)
    assert process.communicate()[1] == "error: Standard output cannot be written: No space left on device.\n"
    assert process.returncode == 1


@pytest.mark.parametrize("arguments", [("score", "--format", "jsonl"), ("extract", "--format", "csv"), ("score",)])
def test_closed_pipe_exits_without_a_message(arguments):
    process = start_command(*arguments, "pairs.csv", stdout=subprocess.PIPE)
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == ("", 1)


@pytest.mark.parametrize("command", ["extract", "score"])
def test_read_only_directory_is_rejected_before_reading(cli, monkeypatch, command):
    monkeypatch.setattr(os, "access", lambda *_: False)  # The superuser bypasses file permissions.
    result = cli(command, "missing.csv", "-o", "out/new/x.csv")
    assert result.code == 1 and "is read-only" in result.err and "missing" not in result.err


@pytest.mark.parametrize("command", ["extract", "score"])
@pytest.mark.parametrize(
    "arguments",
    [
        ("pairs.csv", "-o", "out/../pairs.csv"),
        ("pairs.csv", "-o", "link.csv"),
        (".", "-o", "pairs.csv"),
        ("*.csv", "-o", "pairs.csv"),
        ("pairs.csv", "--dedupe", "--dropped", "pairs.csv"),
        ("pairs.csv", "--calls", "calls.csv", "-o", "calls.csv"),
    ],
)
def test_output_that_is_also_an_input_is_rejected(cli, command, arguments):
    Path("link.csv").symlink_to("pairs.csv")
    Path("calls.csv").write_text("file,ticker\npairs.csv,HGCS\n")
    original_text = Path("pairs.csv").read_text()
    result = cli(command, *arguments)
    assert (result.code, Path("pairs.csv").read_text()) == (2, original_text) and "also an input" in result.err


@pytest.mark.parametrize(("arguments", "stream"), [(("-", "-o", "pairs.csv"), "stdin"), (("pairs.csv",), "stdout")])
def test_redirected_output_that_is_also_an_input_is_rejected(arguments, stream):
    with Path("pairs.csv").open("a+b") as pairs:
        process = start_command("extract", *arguments, **{stream: pairs})
    assert "also an input" in process.communicate()[1]
