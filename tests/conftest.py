import io
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from sidestep.cli.app import main

pytest_plugins = ["tests.browser", "tests.import_skips"]

ROOT = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--update-golden", action="store_true", help="rewrite the expected outputs of test_golden.py")


@dataclass
class CommandResult:
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capfd, monkeypatch):
    """Return a function that runs `sidestep ARGS...` in this process and returns a `CommandResult`."""

    def run_command(*args, stdin=b""):
        monkeypatch.setattr(sys, "argv", ["sidestep", *map(str, args)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        capfd.readouterr()
        with pytest.raises(SystemExit) as exit_info:
            main()
        return CommandResult(exit_info.value.code or 0, *capfd.readouterr())

    return run_command


@pytest.fixture(scope="session")
def example_call():
    return ROOT / "examples" / "call.txt"


@pytest.fixture(scope="session")
def shared():
    """Return the directory of real transcripts and labels, which is third-party text kept outside the repository."""
    directory = Path(os.environ.get("SIDESTEP_SHARED", ROOT.parent / "shared"))
    if not directory.is_dir():
        pytest.skip("SIDESTEP_SHARED does not name a directory")
    return directory
