"""The results of the audit's checks."""

from dataclasses import dataclass
from enum import IntEnum
from textwrap import shorten

_EXCERPT_LENGTH = 60


class Severity(IntEnum):
    """The value is the weight of a finding when readings are compared."""

    HINT = 1
    """Too weak to report, since correctly read calls also have it."""
    WARNING = 4
    FAILURE = 16


@dataclass(frozen=True, slots=True)
class Finding:
    """A sign of misreading in the turn at `turn_index` of the call."""

    turn_index: int
    message: str
    severity: Severity = Severity.WARNING


def quote_excerpt(text: str) -> str:
    """Return the start of `text` in quotes, for the user to search the source file with."""
    return f'"{shorten(text[: 2 * _EXCERPT_LENGTH], _EXCERPT_LENGTH, placeholder=" …")}"'
