"""Mark text that cannot be read, such as a scanned page, so that no pair spans it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from sidestep.records import Role, Turn
from sidestep.transcripts.vocabulary import is_unreadable

GAP_MARKER = "\ufdd0"
"""A Unicode noncharacter. It starts a line that states why text is missing there."""
_SAMPLE_LENGTH = 420


@dataclass(frozen=True, slots=True)
class GapTurn(Turn):
    """Missing or unreadable text. `text` is any speech that follows it before the next label."""

    cause: str = ""
    is_certain: bool = True
    """False if the call may have ended before the gap."""


def build_gap(cause: str, text: str = "") -> GapTurn:
    return GapTurn("Operator", text, role=Role.OPERATOR, cause=cause)


def mark_unreadable_turns(turns: Sequence[Turn]) -> Iterator[Turn]:
    """Yield `turns`, replacing each turn that has an unreadable paragraph with a `GapTurn`."""
    for turn in turns:
        samples = (paragraph[:_SAMPLE_LENGTH] for paragraph in turn.text.split("\n") if len(paragraph) > 150)
        if sample := next(filter(is_unreadable, samples), None):
            yield build_gap(f'the text "{sample[:40]}" is not English words', turn.text)
        else:
            yield turn


def resolve_final_gaps(turns: Sequence[Turn], is_closed: bool) -> list[Turn]:
    """Return `turns` without the trailing gaps if `is_closed`, and otherwise with each one's `is_certain` set.

    `is_closed` means that the call ends before the gaps, as it does before a PDF's back cover.
    """
    count = len(turns)
    while count and isinstance(turns[count - 1], GapTurn):
        count -= 1
    spoken, gaps = turns[:count], [turn for turn in turns[count:] if isinstance(turn, GapTurn)]
    is_complete = (
        bool(spoken) and spoken[-1].text.endswith(".") and all(turn.role is not Role.OPERATOR for turn in spoken)
    )
    return [*spoken, *(replace(gap, is_certain=not is_complete) for gap in gaps if not is_closed)]
