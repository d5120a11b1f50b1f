"""Split a file that contains several calls at the boundaries between them."""

import re
from collections.abc import Iterator

from sidestep.tables.fiscal_periods import parse_fiscal_period
from sidestep.transcripts.layout.label_parser import parse_label_line
from sidestep.transcripts.layout.metadata import is_call_title

_WELCOME = re.compile(r"welcome\b[^?!]{0,30} to [^?!]{0,120}(?:call|conference|webcast|results|earnings)")
_CLOSING = re.compile(
    r"(?:may|can) (?:now |all ){0,2}disconnect|concludes? (?:today's|today’s|the|our|this) [\w ]{0,30}call"
    r"|^document \w{20}|reserves the right to make changes|^duration: \d"
)
_MAX_TITLE_TO_WELCOME_LINES = 150
"""The maximum number of lines, mostly participant lists, between a title and the welcome sentence."""
_MIN_CALL_LENGTH = 5000


def split_calls(lines: list[str]) -> Iterator[list[str]]:
    """Yield the `lines` of each call. A call starts at a new title or a welcome after a previous Q&A or closing."""
    start = 0
    detector = _BoundaryDetector()
    for index, line in enumerate(lines):
        if (boundary := detector.find_boundary(lines, index)) is not None and boundary > start:
            yield lines[start:boundary]
            start, detector = boundary, _BoundaryDetector()
            detector.titles.update(filter(is_call_title, lines[boundary : index + 1]))
        detector.length += len(line)
        detector.has_question = detector.has_question or "?" in line
    yield lines[start:]


class _BoundaryDetector:
    """The state accumulated from the current call's lines."""

    def __init__(self) -> None:
        self.length = 0
        self.has_question = False
        self.closing_index: int | None = None
        self.titles: set[str] = set()
        self.period: tuple[int | None, int | None] | None = None
        self.other_title_index: int | None = None

    def find_boundary(self, lines: list[str], index: int) -> int | None:
        """Consume `lines[index]`, and return the first line index of a new call if one has started, else None."""
        line = lines[index]
        lowered = line.lower()
        has_started = self.has_question or self.length > _MIN_CALL_LENGTH
        names_event = "earning" in lowered or "results" in lowered or "call" in lowered
        if names_event and is_call_title(line) and self._is_new_title(line) and has_started:
            if self.closing_index is not None:
                return _find_header_start(lines, index, self.closing_index)
            self.other_title_index = index if parse_fiscal_period(line) != self.period else self.other_title_index
        if not has_started:
            return None
        if "welcome" in lowered and _WELCOME.search(" ".join(lines[index : index + 2])[:1000].lower()):
            if self.other_title_index is not None and index - self.other_title_index < _MAX_TITLE_TO_WELCOME_LINES:
                return _find_header_start(lines, self.other_title_index, 0)
            if self.closing_index is not None:
                return _find_turn_start(lines, index, self.closing_index)
        if _has_closing_keyword(lowered) and _CLOSING.search(lowered) and "objection" not in lowered:
            self.closing_index = index
        return None

    def _is_new_title(self, line: str) -> bool:
        """Record the title `line` and return whether it is new. Page headers repeat a title with a page number."""
        normalized = re.sub(r"(?i)page \d.*| \d{1,3}$|^\d{1,3} ", "", line)
        is_new = normalized not in self.titles
        self.titles.add(normalized)
        if self.period is None and all(period := parse_fiscal_period(line)):
            self.period = period
        return is_new


def _has_closing_keyword(lowered: str) -> bool:
    """Return whether `lowered` can match `_CLOSING`. This prefilter is faster than the pattern."""
    return "disconnect" in lowered or "conclude" in lowered or "reserves" in lowered or lowered.startswith("d")


def _find_header_start(lines: list[str], title: int, closing_index: int) -> int:
    """Return the index of the header's first line in `lines`: `title`, or the preceding index.

    The company name often precedes the title. That line is included only if its index exceeds `closing_index`.
    """
    above = title - 1
    return above if above > closing_index and lines[above] and not lines[above].endswith((".", "]", "?")) else title


def _find_turn_start(lines: list[str], welcome: int, closing_index: int) -> int:
    return next((n for n in range(closing_index + 1, welcome + 1) if lines[n] and parse_label_line(lines[n])), welcome)
