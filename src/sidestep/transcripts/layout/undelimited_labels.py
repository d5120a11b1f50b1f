"""Split labels in which only the font separated the name from the firm: `Ada Quill Northgale Capital - Analyst`."""

import re
from collections import Counter

from sidestep.transcripts.layout.label_parser import MAX_LABEL_LENGTH, is_description, parse_label
from sidestep.transcripts.person_names import MAX_NAME_WORDS, has_title, is_name

_FIRM_MENTION = re.compile(r"(?: (?:with|from|of|at|to the|to)|,) ([A-Z][\w&.'’-]{0,30})")


def insert_firm_delimiters(lines: list[str]) -> list[str]:
    """Return `lines` with a dash between name and firm, if the document's labels have no delimiter there."""
    before_title = {line: left for line in set(lines) if " - " in line and (left := _get_text_before_title(line))}
    undelimited = {line: left.split() for line, left in before_title.items() if not _has_separator(line, left)}
    # A firm's first word recurs in colleagues' labels, or follows "from" in an analyst's introduction.
    name_firm_pairs = {(words[0], word) for words in undelimited.values() for word in words[2:]}
    word_counts = Counter(word for _, word in name_firm_pairs)
    firms = {word for word, person_count in word_counts.items() if person_count > 1 and len(word) > 2}
    firm_label_count = sum(not is_name(before_title[line]) or words[-1] in firms for line, words in undelimited.items())
    if firm_label_count < max(2, len(before_title) / 5):
        return lines
    speech = " ".join(line for line in lines if line not in before_title)
    firms |= {word.rstrip(".") for word in _FIRM_MENTION.findall(speech)}
    replacements = {}
    for line, words in undelimited.items():
        if name := _extract_name(words, firms):
            replacements[line] = f"{name} -{line[len(name) :]}"
    return [replacements.get(line, line) for line in lines]


def _get_text_before_title(line: str) -> str | None:
    left, _, right = line.partition(" - ")
    return left if len(line) <= MAX_LABEL_LENGTH and has_title(right) and is_description(line) else None


def _has_separator(line: str, left: str) -> bool:
    label = parse_label(line)
    return left.count(" ") < 2 or (label is not None and label.name != left and left[len(label.name) :][:1] in ",;")


def _extract_name(words: list[str], firms: set[str]) -> str | None:
    """Return the name formed by the `words` before one in `firms`, or else the shortest valid name, or None."""
    sizes = range(2, min(len(words), MAX_NAME_WORDS + 1))
    complete_sizes = [n for n in sizes if len(words[n - 1].rstrip(".")) > 1]  # A name does not end in an initial.
    name_sizes = [n for n in complete_sizes if is_name(" ".join(words[:n]))]
    size = next((n for n in name_sizes if words[n].rstrip(",.") in firms), name_sizes[0] if name_sizes else None)
    return " ".join(words[:size]) if size else None
