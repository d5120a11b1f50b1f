"""Expands paths, directories and globs to a list of files."""

import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from sidestep.io.archives import STDIN, is_ignored_name


class Upload(NamedTuple):
    """An in-memory file. `is_explicit` is false if it was uploaded as a member of a directory."""

    name: str
    content: bytes
    is_explicit: bool = True


@dataclass(frozen=True, slots=True)
class FrameInput:
    """A pandas, Polars or Arrow table."""

    table: object


@dataclass(frozen=True, slots=True)
class FileInput:
    """A path on disk, or `-`. `is_explicit` is false if it was found through a directory or a glob."""

    path: str
    is_explicit: bool = True


Input = str | os.PathLike[str] | tuple[str, bytes] | Upload | FrameInput
type ResolvedInput = FileInput | Upload | FrameInput


def resolve_inputs(inputs: Iterable[Input], on_error: Callable[[str], None]) -> list[ResolvedInput]:
    """Return `inputs` in order, with directories and globs expanded in name order and duplicate files removed.

    `on_error` receives the error messages from the expansion.
    """
    resolved: list[ResolvedInput] = []
    real_paths: set[str] = set()
    for item in inputs:
        if isinstance(item, FrameInput | tuple):
            resolved.append(item if isinstance(item, FrameInput) else Upload(*item))
            continue
        for file in _expand_pattern(os.fspath(item), on_error):
            if (real_path := os.path.realpath(file.path)) not in real_paths:
                real_paths.add(real_path)
                resolved.append(file)
    return resolved


def get_input_size(item: ResolvedInput) -> int:
    """Return the size of `item` in bytes, and at least 1, as its weight in the progress estimate."""
    if isinstance(item, FileInput) and item.path != STDIN and os.path.isfile(item.path):  # noqa: PTH113
        return Path(item.path).stat().st_size or 1
    return max(len(item.content), 1) if isinstance(item, Upload) else 1


def _expand_pattern(pattern: str, on_error: Callable[[str], None]) -> Iterator[FileInput]:
    if pattern == STDIN:
        yield FileInput(STDIN)
        return
    if "\n" in pattern or "\0" in pattern or not pattern:
        on_error(f"{pattern[:40]!r} is not a path. Pass a file, a directory or a glob.")
        return
    # os.path accepts any string, whereas Path raises for one that is too long or has an unknown `~user`.
    path = pattern if os.path.lexists(pattern) else os.path.expanduser(pattern)  # noqa: PTH111
    is_explicit = os.path.lexists(path)
    matches = [path] if is_explicit else sorted(glob.glob(path, recursive=True))  # noqa: PTH207
    if not matches and "://" in pattern:
        on_error(f"{pattern}: is a URL, and nothing is downloaded. Save the file first.")
    elif not matches and re.fullmatch(r"[A-Z]{1,5}([.-][A-Z])?", pattern):
        on_error(f"{pattern}: no such file. If it is a ticker, download its calls with `sidestep fetch {pattern}`.")
    elif not matches:
        on_error(f"{pattern}: {'no such file' if glob.escape(pattern) == pattern else 'no file matches'}.")
    for match in matches:
        if not os.path.isdir(match):  # noqa: PTH112
            if is_explicit or not is_ignored_name(Path(match).name):
                yield FileInput(match, is_explicit)
        elif files := list(_walk_directory(match, on_error)):
            yield from files
        elif is_explicit:
            on_error(f"{pattern}: the directory contains no files.")


def _walk_directory(root: str, on_error: Callable[[str], None]) -> Iterator[FileInput]:
    def report_error(error: OSError) -> None:
        on_error(f"{error.filename}: cannot be read: {error.strerror}.")

    visited: set[str] = set()
    for directory, subdirectories, names in os.walk(root, onerror=report_error, followlinks=True):
        if (real_path := os.path.realpath(directory)) in visited:  # A symbolic link cycle.
            subdirectories.clear()
            continue
        visited.add(real_path)
        subdirectories[:] = sorted(name for name in subdirectories if not is_ignored_name(name))
        for path in (Path(directory, name) for name in sorted(names) if not is_ignored_name(name)):
            if os.path.isfile(path) or not os.path.exists(path):  # noqa: PTH110, PTH113  Opening a FIFO would block.
                yield FileInput(str(path), is_explicit=False)
