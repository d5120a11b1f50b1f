"""Rejoin labels that an HTML-to-text conversion has split into one line per element, such as name, `--` and title."""

import re
from collections.abc import Sequence

from sidestep.transcripts.layout.label_parser import is_description, parse_label

_SEPARATORS = ("--", "-", "–", "—", "|", ",", ":")
_LEADING_SEPARATOR = re.compile(r"(?:--?|[–—|,:]) ")
_MAX_BRACKETED_LINES = 8


def join_split_labels(lines: Sequence[str]) -> list[str]:
    """Return `lines` with each label that is split at a separator or a bracket joined into one line."""
    joined: list[str] = []
    index = 0
    while index < len(lines):
        line, index = lines[index], index + 1
        if line == "(" and ")" in (inside := lines[index : index + _MAX_BRACKETED_LINES]):
            size = inside.index(")")
            line, index = f"({' '.join(filter(None, inside[:size]))})", index + size + 1
            _append_to_last(joined, line)
        elif line in _SEPARATORS and _ends_with_label(joined):
            index += index + 1 < len(lines) and not lines[index]
            following = lines[index] if index < len(lines) else ""
            if line == ":" or (following and is_description(following)):
                _append_to_last(joined, f"{line} {following}".rstrip())
                index += 1
        elif _is_label_remainder(line) and _ends_with_label(joined):
            _append_to_last(joined, line)
        else:
            joined.append(line)
    return joined


def _is_label_remainder(line: str) -> bool:
    """Return whether `line` is a separator and the rest of a label. A single hyphen usually starts a list item."""
    separator = _LEADING_SEPARATOR.match(line)
    return separator is not None and (line[0] == ":" or ((line[0] != "-" or line[1] == "-") and is_description(line)))


def _ends_with_label(lines: list[str]) -> bool:
    last = next(filter(None, reversed(lines[-2:])), "")
    return bool(last) and parse_label(last) is not None


def _append_to_last(lines: list[str], text: str) -> None:
    """Append `text` to the last non-empty line of `lines`, in place."""
    if lines and not lines[-1]:
        lines.pop()
    last = lines.pop() if lines else ""
    lines.append(f"{last}{'' if text[0] in ',:' else ' '}{text}".lstrip())
