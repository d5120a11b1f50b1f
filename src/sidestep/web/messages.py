"""Rewrites error messages for web clients, which cannot pass command-line options."""

import re

_REWRITES = (
    (r"--question-column and --answer-column", 'the headers "question" and "answer"'),
    (r"--(question|answer)-column", r'the header "\1"'),
    (r"Pass --date-order", "Write dates as 2024-01-31"),
    (r"; give --date-order( \(.*?\))?", "; write dates as 2024-01-31"),
    (r"Pass its path", "Upload it alone"),
    (r"Pass the transcript", "Upload the transcript"),
    (r",? or (?:give|pass|use) --[a-z-]+", ""),
    (r" \(--[a-z-]+[ a-z]*\)", ""),
)
_OPTION = re.compile(r"(?<!\S)`?--[a-z]+(?:-[a-z]+)*\b(?!\.\w)")
_SENTENCE_BOUNDARY = re.compile(r"(?<=\.) (?=[A-Z`-])")


def remove_option_hints(message: str) -> str:
    """Return `message` with each CLI option rewritten as its in-file equivalent, or else its sentence removed.

    The first sentence of each line is kept, because it names the file and the cause.
    """
    for pattern, replacement in _REWRITES:
        message = re.sub(pattern, replacement, message)
    lines = (_SENTENCE_BOUNDARY.split(line) for line in message.split("\n"))
    return "\n".join(" ".join([first, *(text for text in rest if not _OPTION.search(text))]) for first, *rest in lines)
