"""Atomic writes: a file or directory is either complete or absent."""

import glob
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sidestep.errors import SidestepError


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a hidden temporary sibling of `path`, and rename it to `path` if the block succeeds."""
    target = path.resolve()  # Replace the target of a symbolic link, not the link.
    temp_path = build_hidden_path(target, f"{secrets.token_hex(4)}.part")
    try:
        with translate_write_errors(path):
            target.parent.mkdir(parents=True, exist_ok=True)
            temp_path.touch()  # Fail on an unwritable directory before the block runs.
            temp_path.unlink()
            yield temp_path
            if temp_path.is_file():
                with temp_path.open("rb+") as file:
                    os.fsync(file.fileno())
                if target.is_file():
                    shutil.copymode(target, temp_path)
            elif target.is_dir():
                target.rmdir()  # Windows cannot rename onto a directory, even an empty one.
            temp_path.replace(target)
    finally:
        _remove_path(temp_path)


@contextmanager
def translate_write_errors(name: object) -> Iterator[None]:
    """Convert an `OSError` in the block to a `SidestepError` that starts with `name`."""
    try:
        yield
    except OSError as error:
        raise SidestepError(f"{name}: cannot be written: {error.strerror or error}") from error


def build_hidden_path(path: Path, suffix: str) -> Path:
    """Return the sibling `.NAME.suffix` of the resolved `path`, with NAME truncated to 100 characters."""
    target = path.resolve()
    return target.with_name(f".{target.name[:100]}.{suffix}")


def remove_temp_files(path: Path) -> None:
    """Delete the temporary files that killed runs left for `path`. The caller must hold a lock on `path`."""
    prefix = build_hidden_path(path, "")
    for temp_path in prefix.parent.glob(f"{glob.escape(prefix.name)}????????.part"):
        _remove_path(temp_path)


def _remove_path(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    elif path.exists():
        path.unlink()
