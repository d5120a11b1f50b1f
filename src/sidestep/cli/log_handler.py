"""The logging handler that prints the library's log records during a command."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from sidestep.console import print_message

_STYLES = {logging.WARNING: "yellow", logging.ERROR: "red"}


class _ConsoleHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print_message(record.getMessage(), style=_STYLES.get(record.levelno))


@contextmanager
def log_to_console() -> Iterator[None]:
    """Write the `sidestep` logger's records of level INFO and above to standard error while the context is active."""
    logger, handler = logging.getLogger("sidestep"), _ConsoleHandler()
    level, propagate = logger.level, logger.propagate
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False  # Some libraries add a root handler, which would repeat each message.
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        logger.propagate = propagate
