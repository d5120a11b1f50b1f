"""Output path validation and output format resolution."""

import os
import stat
import sys
from collections.abc import Container, Iterable
from contextlib import suppress
from pathlib import Path
from typing import IO, TypeGuard

from sidestep import extras
from sidestep.errors import SidestepError, UsageError

_FORMATS = {
    **{name: name for name in ("csv", "tsv", "json", "jsonl", "parquet", "xlsx", "dta")},
    "ndjson": "jsonl",
    "pq": "parquet",
}
NOTE_EXTENSIONS = (".md",)
_TEXT_FORMATS = ("csv", "tsv", "json", "jsonl")


def is_file_output(output: Path | None) -> TypeGuard[Path]:
    """Return whether `output` is a file path and not standard output."""
    return output is not None and str(output) != "-"


def resolve_output_format(output: Path | None, format: str | None = None) -> str:
    """Return the format for the extension of `output`; for standard output, `format` or `jsonl`."""
    if not is_file_output(output):
        if format not in (*_TEXT_FORMATS, None):
            raise UsageError(f"--format must be one of {', '.join(_TEXT_FORMATS)} for standard output, got {format}.")
        return str(format or "jsonl")
    if format is not None:
        raise UsageError(f"--format {format} applies to standard output and conflicts with -o {output}. Give only one.")
    name = output.name.lower()
    output_format = _FORMATS.get(Path(name.removesuffix(".gz")).suffix[1:])
    if output_format is None or (name.endswith(".gz") and output_format not in _TEXT_FORMATS):
        raise UsageError(
            f"{output}: the extension picks the format, and must be .csv, .tsv, .json or .jsonl (each also with .gz), "
            ".parquet, .xlsx or .dta. Commands that write a report also accept .html."
        )
    if output_format == "dta":
        extras.require_extra("stata", "Writing a Stata file")
    return output_format


def check_output(
    output: Path | None,
    inputs: Iterable[str | Path],
    format: str | None = None,
    *,
    report_extensions: Container[str] = (),
) -> None:
    """Raise an error if `output` is not writable, has an unknown format, or is one of `inputs`.

    Commands call this before any work. An `.html` path passes, as does one with any of `report_extensions`.
    """
    is_report = is_html_output(output) or (output is not None and output.suffix.lower() in report_extensions)
    if format is not None or not is_report:
        resolve_output_format(output, format)
    output_id = _get_file_id(output if is_file_output(output) else sys.stdout)
    for path in inputs if output_id else ():
        if _get_file_id(sys.stdin if str(path) == "-" else Path(path)) == output_id:
            name = output if is_file_output(output) else path
            raise UsageError(f"{name}: the output is also an input, and would overwrite it. Specify another file.")
    if is_file_output(output):
        try:
            _check_writable(output)
        except OSError as error:
            raise SidestepError(f"{output}: cannot be written: {error.strerror}.") from error


def _check_writable(output: Path) -> None:
    with suppress(FileNotFoundError, NotADirectoryError):
        if not stat.S_ISREG(output.stat().st_mode):
            raise UsageError(f"{output}: is a directory or a device. Specify a regular file.")
    directory = next(parent for parent in output.resolve().parents if parent.exists())
    if not directory.is_dir():
        raise SidestepError(f"{output}: cannot be written: {directory} is not a directory.")
    if not os.access(directory, os.W_OK | os.X_OK):
        raise SidestepError(f"{output}: cannot be written: the directory {directory} is read-only.")
    if output.exists() and not os.access(output, os.W_OK):
        raise SidestepError(f"{output}: cannot be written: the file is read-only.")


def is_html_output(output: Path | None) -> bool:
    """Return whether `output` has an HTML extension."""
    return output is not None and output.suffix.lower() in (".html", ".htm")


def is_note_output(output: Path | None) -> bool:
    """Return whether `output` has the extension of a Markdown note."""
    return output is not None and output.suffix.lower() in NOTE_EXTENSIONS


def _get_file_id(file: Path | IO[str]) -> tuple[int, int] | None:
    """Return the device and inode numbers of `file`, or None if it is not an accessible regular file.

    They are the same through any link or redirection.
    """
    with suppress(OSError, ValueError):
        status = file.stat() if isinstance(file, Path) else os.fstat(file.fileno())
        return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
    return None
