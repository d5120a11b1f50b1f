"""Terminal messages, loggers and progress bars, with markup disabled and control characters replaced."""

import logging
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from rich.console import Console

if TYPE_CHECKING:
    from rich.progress import Progress

stdout_console = Console(markup=False, emoji=False, highlight=False)
stderr_console = Console(markup=False, emoji=False, highlight=False, stderr=True)

_CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def sanitize_text(text: object) -> str:
    """Return `text` with each control character, such as a terminal escape, replaced by U+FFFD."""
    return _CONTROL_CHARACTERS.sub("\N{REPLACEMENT CHARACTER}", str(text))


def print_message(message: object, style: str | None = None) -> None:
    """Write the sanitized `message` to standard error in the Rich `style`."""
    stderr_console.print(sanitize_text(message), style=style, soft_wrap=True)


def get_logger(name: str) -> logging.Logger:
    """Return the logger `name`, with a filter that replaces control characters in its messages for every handler."""
    logger = logging.getLogger(name)
    logger.addFilter(_sanitize_record)
    return logger


def _sanitize_record(record: logging.LogRecord) -> bool:
    record.msg, record.args = sanitize_text(record.getMessage()), None
    return True


def create_progress_bar(status_format: str | None = None) -> Progress:
    """Return a transient progress bar on standard error.

    `status_format`, a Rich `TextColumn` format, replaces the default columns for the count and the times.
    """
    from rich import progress

    status_columns = (
        [progress.TextColumn(status_format, markup=False)]
        if status_format
        else [progress.MofNCompleteColumn(), progress.TimeElapsedColumn(), progress.TimeRemainingColumn()]
    )
    columns = progress.TextColumn("{task.description}", markup=False), progress.BarColumn(20), *status_columns
    return progress.Progress(*columns, console=stderr_console, transient=True, redirect_stdout=False)


def track_progress[T](items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Yield `items`, with a progress bar of length `total` titled `description` if standard error is a terminal."""
    if not stderr_console.is_terminal:
        yield from items
        return
    with create_progress_bar() as bar:
        yield from bar.track(items, total=total, description=sanitize_text(description))
