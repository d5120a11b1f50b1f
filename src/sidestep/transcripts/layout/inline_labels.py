"""Restore colon-terminated labels that a format conversion has wrapped, or joined to the previous line."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from sidestep.transcripts.layout.label_parser import MAX_LABEL_LENGTH, LabelStyle, is_title_line, parse_label_line
from sidestep.transcripts.layout.lines import SENTENCE_BOUNDARY
from sidestep.transcripts.patterns import join_literals
from sidestep.transcripts.person_names import MAX_SPEAKERS, is_name, is_placeholder

_NAME = r"[A-Z][^\s:,]{0,25}(?: [^\s:,(]{1,25}){0,4}+"
_COMMA_DETAILS = r", [^:.?!]{1,120}+(?:\.[^:?!a-z]{0,30}+)?"
_BRACKETED_DETAILS = r" \([^():]{1,80}\)"
_LABEL_END = rf"(?:{_COMMA_DETAILS}|{_BRACKETED_DETAILS})?:"
_INLINE_LABEL = re.compile(rf"{SENTENCE_BOUNDARY} ?(?=({_NAME}){_LABEL_END})")
_UNBROKEN_LINE_LENGTH = 8000
"""A line longer than this many characters is assumed to be a whole call without line breaks."""


def split_inline_labels(lines: Sequence[str]) -> list[str]:
    """Return `lines` rewritten so that each colon-terminated label is unwrapped and starts a line."""
    joined: list[str] = []
    for line in lines:
        if ":" in line[:100] and joined and (merged_line := _join_wrapped_label(joined[-1], line)):
            joined[-1] = merged_line
        else:
            joined.append(line)
    label_pattern = _compile_label_pattern(joined)
    return [part for line in joined for part in (_split_at_labels(line, label_pattern) if ":" in line else (line,))]


def _join_wrapped_label(first: str, second: str) -> str | None:
    """Return `first` and `second` joined if they are the two parts of one colon-terminated label, else None."""
    if len(first) > MAX_LABEL_LENGTH or ":" in first or not (start := parse_label_line(first)) or start.speech:
        return None
    rest = parse_label_line(second)
    if start.details and len(first) > 40:
        is_continuation = not rest or (first.isupper() and not is_placeholder(rest.name))
        merged_line = f"{first} {second}"
    else:
        title = second.partition(":")[0]
        is_continuation = not rest and not start.details and " " in start.name and bool(title) and is_title_line(title)
        merged_line = f"{first}, {second}"
    label = parse_label_line(merged_line) if is_continuation else None
    return merged_line if label and label.style is LabelStyle.COLON else None


def _compile_label_pattern(lines: Sequence[str]) -> re.Pattern[str]:
    """Return a pattern that matches the label of any speaker in `lines`, at any offset in a line."""
    name_scores: Counter[str] = Counter()
    for line in lines:
        if ":" in line:
            if (label := parse_label_line(line)) and label.style is LabelStyle.COLON:
                name_scores[label.name] += 2
            for match in _INLINE_LABEL.finditer(line, 0, line.rindex(":") + 1):
                name_scores[match[1]] += 2 if len(line) > _UNBROKEN_LINE_LENGTH else 1
    known = [name for name, count in name_scores.most_common(MAX_SPEAKERS) if count > (1 if " " in name else 3)]
    names = ["Operator", "OPERATOR", "Moderator", *(name for name in known if is_name(name) or is_placeholder(name))]
    return re.compile(join_literals(names) + _LABEL_END)


def _split_at_labels(line: str, label_pattern: re.Pattern[str]) -> list[str]:
    inside = (match.start() for match in label_pattern.finditer(line, 0, line.rindex(":") + 1))
    starts = [0, *(start for start in inside if start and _can_start_label(line, start))]
    return [line[start:end].strip() for start, end in pairwise([*starts, len(line)])]


def _can_start_label(line: str, start: int) -> bool:
    """Return whether a label can start at offset `start` of `line`.

    It cannot if the preceding text is part of the label: `Q - `, `Dr. `, a timestamp or a first name. A name after
    `from` is part of an introduction, regardless of the following text.
    """
    if line.endswith(("comes from ", "is from ", "line of "), 0, start):
        return False
    label = parse_label_line(line) if start < MAX_LABEL_LENGTH else None
    return label is None or len(line) - len(label.speech) <= start
