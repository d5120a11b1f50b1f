"""Optional dependencies, and the command that installs each."""

import json
import os
import re
import shlex
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from sidestep.errors import UsageError

_MODULES = {
    "stata": ("pyreadstat", "pandas"),
    "web": ("fastapi", "uvicorn", "python_multipart"),
    "fetch": ("earningscall", "requests"),
    "llm": ("pydantic_ai",),
    "torch": ("torch", "transformers", "onnx"),
    "train": ("torch", "transformers", "onnx", "accelerate", "peft", "scipy"),
    "ray": ("ray",),
}
_WINDOWS_BARE_WORD = re.compile(r"[\w.:/\\-]+")


def require_extra(extra: str, purpose: str) -> None:
    """Raise `UsageError` with the install command unless `extra` is installed.

    `purpose` is the subject of the message, such as "Reading Stata files".
    """
    if not _is_installed(extra):
        command = format_command(_build_install_command(extra))
        hint = " In PowerShell, put & before the command." if command.startswith('"') else ""
        raise UsageError(f"{purpose} needs the '{extra}' extra.{hint} Install it with: {command}")


def format_command(arguments: list[str]) -> str:
    """Return `arguments` quoted for this platform's shell. Only double quotes work in both cmd and PowerShell."""
    if sys.platform != "win32":
        return shlex.join(arguments)
    return " ".join(text if _WINDOWS_BARE_WORD.fullmatch(text) else f'"{text}"' for text in arguments)


def _is_installed(extra: str) -> bool:
    return all(find_spec(module) for module in _MODULES[extra])


def _build_install_command(extra: str) -> list[str]:
    """Return the arguments that add `extra` to the running environment: a uv tool, or one with or without pip."""
    if Path(sys.prefix, "uv-receipt.toml").is_file():
        # `uv tool install` removes whatever is not requested, so the installed extras are repeated.
        extras = ",".join(name for name in _MODULES if name == extra or _is_installed(name))
        python_version = f"{sys.version_info.major}.{sys.version_info.minor}"
        return [_find_uv(), "tool", "install", "--python", python_version, *_build_requirement(extras)]
    if find_spec("pip"):
        return [sys.executable, "-m", "pip", "install", *_build_requirement(extra)]
    return [_find_uv(), "pip", "install", "--python", sys.executable, *_build_requirement(extra)]


def _find_uv() -> str:
    """Return the uv executable: `uv` if it is on PATH, else `$UV`, else the README's `.uv/bin/uv`, else `uv`."""
    if shutil.which("uv"):
        return "uv"
    local_executable = Path(sys.prefix).parent / ".uv" / "bin" / "uv"
    return os.environ.get("UV") or (str(local_executable) if local_executable.is_file() else "uv")


def _build_requirement(extras: str) -> list[str]:
    """Return the installer arguments that install Sidestep with `extras` from this distribution's origin URL.

    The bare name `sidestep` would resolve to a different package on a package index.
    """
    origin = _read_origin()
    if "url" not in origin:
        return [f"PATH/TO/CHECKOUT[{extras}]"]
    if "vcs_info" in origin:
        return [f"sidestep[{extras}] @ git+{origin['url']}@{origin['vcs_info']['commit_id']}"]
    if origin.get("dir_info", {}).get("editable"):
        return ["-e", f"{Path.from_uri(origin['url'])}[{extras}]"]
    return [f"sidestep[{extras}] @ {origin['url']}"]


def _read_origin() -> dict[str, Any]:
    """Return the distribution's `direct_url.json` (PEP 610), or an empty dict if it has none."""
    from importlib.metadata import distributions

    contents = (distribution.read_text("direct_url.json") for distribution in distributions(name="sidestep"))
    return dict(json.loads(next(contents, None) or "{}"))
