import json
import shlex
import sys
from types import SimpleNamespace

import pytest

from sidestep import UsageError, extras

URL = "file:///src/sidestep"


@pytest.fixture
def get_install_command(monkeypatch, tmp_path):
    """Return the suggested command for the `web` extra, in an environment at `tmp_path/.venv` with no uv on PATH."""
    (tmp_path / ".venv").mkdir()
    monkeypatch.setattr(sys, "prefix", str(tmp_path / ".venv"))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("UV", raising=False)

    def get_command(installed_modules=(), **origin):
        distribution = SimpleNamespace(read_text=lambda name: json.dumps({"url": URL} | origin))
        monkeypatch.setattr("importlib.metadata.distributions", lambda name: [distribution])
        monkeypatch.setattr(extras, "find_spec", lambda module: module in installed_modules)
        with pytest.raises(UsageError) as error:
            extras.require_extra("web", "Serving")
        return shlex.split(str(error.value).partition("Install it with: ")[2])

    return get_command


@pytest.mark.parametrize(
    ("origin", "expected"),
    [
        ({}, [f"sidestep[web] @ {URL}"]),
        ({"vcs_info": {"commit_id": "abc"}}, [f"sidestep[web] @ git+{URL}@abc"]),
        ({"dir_info": {"editable": True}}, ["-e", "/src/sidestep[web]"]),
    ],
)
def test_the_requirement_names_the_origin_of_this_copy(get_install_command, origin, expected):
    assert get_install_command(["pip"], **origin) == [sys.executable, "-m", "pip", "install", *expected]


def test_an_environment_without_pip_uses_the_uv_that_the_readme_installs(get_install_command, tmp_path):
    executable = tmp_path / ".uv" / "bin" / "uv"
    executable.parent.mkdir(parents=True)
    executable.touch()
    assert get_install_command()[:5] == [str(executable), "pip", "install", "--python", sys.executable]


def test_windows_command_uses_double_quotes(monkeypatch):
    monkeypatch.setattr(extras, "sys", SimpleNamespace(platform="win32"))
    arguments = [r"C:\venv\python.exe", "-m", "pip", "install", f"sidestep[web] @ {URL}", r"C:\src[web,llm]"]
    assert extras.format_command(arguments) == (
        rf'C:\venv\python.exe -m pip install "sidestep[web] @ {URL}" "C:\src[web,llm]"'
    )


def test_a_uv_tool_is_reinstalled_with_its_current_extras(get_install_command, tmp_path):
    (tmp_path / ".venv" / "uv-receipt.toml").touch()
    expected = ["uv", "tool", "install", "--python", "3.14", f"sidestep[web,llm] @ {URL}"]
    assert get_install_command(["pydantic_ai"]) == expected
