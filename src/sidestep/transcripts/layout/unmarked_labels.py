"""Detect labels whose only delimiter was bold type: `Ada Quill (Northgale) Two questions.`, `Ada Quill. Two questions.`

Line breaks may be missing too. The first pass finds speaker names, which directly precede the start of a sentence.
The second pass treats each occurrence of such a name as a label, unless it is a mention within a sentence.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import takewhile

from sidestep.transcripts import person_names
from sidestep.transcripts.layout.label_parser import MAX_LABEL_LENGTH, is_description, is_title_word, parse_label
from sidestep.transcripts.layout.lines import SENTENCE_BOUNDARY, find_common_words
from sidestep.transcripts.patterns import build_word_set, join_literals
from sidestep.transcripts.person_names import MAX_NAME_WORDS, is_name, is_placeholder, make_name_key

_LabelMatch = tuple[re.Match[str], str, int]
"""The match of a name, the title or firm after it, and the offset at which the speech starts."""

_MIN_NAME_SCORE = 2
_OPENING_WORDS = build_word_set(
    """good great thanks thank hi hey hello yes yeah okay ok sure well so and but just got right all no my on the that
    that's we we're it it's can could what how maybe sorry morning perfect understood if in one two let i i'm i'll i'd
    i've sir congratulations congrats absolutely"""
)
_MENTION_PREFIXES = build_word_set(
    "to from of with and by for is have our as at like mr mr. ms ms. dr dr. mrs. the ceo cfo ( ["
)
_DASHES = ("-", "–", "--")
_OPERATORS = ("Operator", "Moderator", "OPERATOR")
_CASE_BOUNDARY = re.compile(r"(?<=[a-z]{3})(?=[A-Z\[])")
_WORD = re.compile(rf"\S+?(?:{_CASE_BOUNDARY.pattern}|(?!\S))")
_WORD_END = r"(?![a-z])(?<![A-Z](?=[A-Z]))"
_INITIALS = re.compile(r"(?:[A-Z]\.)+|(?:Mrs?|Ms|Dr|Jr|St)\.")
_TRAILING_INITIAL = re.compile(r"(?:^| )(?:[A-Z]\.|A)$")
_SENTENCE_START = re.compile(rf"(?:{SENTENCE_BOUNDARY}(?<![-–—])(?<!Inc\.)(?<!Co\.) ?|^)(?=[A-Z])", re.MULTILINE)
_INTRODUCED = re.compile(r"\b(?:from|to|line of|have)\s(?=([A-Z][\w.'’-]{1,30})\s([\w'’-]{1,30}))")
_FULL_STOP = re.compile(r"(?:(?:, | [-–—] | \()([^.?!\n]{2,120}?)\)?)?\.\s")
_IN_BRACKETS = re.compile(r" \(([^()]{2,80})\)\s")
_DASH = re.compile(r" (?:--?|[–—]) |--(?=[A-Z])")
_NAME_AND_FIRM = re.compile(r"([A-Z][^\s:,]{0,25}+(?: (?:[A-Z&][^\s:]{0,25}+|of|and)){2,9}) (?:--?|[–—]) (?=[A-Z])")
_MIN_RUN_IN_LABELS = 4
_SPEECH_START = re.compile(r"\s?(?!Instructions)(?=[A-Z\[(“\"$]|\d)")


def insert_label_delimiters(lines: Sequence[str]) -> list[str]:
    """Return `lines` rewritten so that each label starts a line and ends with a colon."""
    text = "\n".join(lines)
    speakers = _find_speaker_names(_CASE_BOUNDARY.sub(" ", text).replace("--", " -- "))
    names = join_literals([*_OPERATORS, *speakers]).replace(r"\ ", r"\s?")
    mentions = re.compile(names + _WORD_END)
    candidates = [match for match in mentions.finditer(text) if not is_mention(text, match.start())]
    # A name often ends a sentence, so a period delimits only those labels that start a line.
    dotted = [name for name in candidates if _is_line_start(text, name.start()) and _FULL_STOP.match(text, name.end())]
    labels = _match_period_labels(dotted) if len(dotted) > len(candidates) / 2 else _match_bare_labels(candidates)
    pieces: list[str] = []
    offset = 0
    for name, details, end in labels:
        if name.start() >= offset:
            label = f"{name[0]} - {details}" if details else name[0]
            pieces += (text[offset : name.start()].rstrip(" \n"), "\n", label.replace("\n", " "), ": ")
            offset = end
    return [" ".join(line.split()) for line in "".join([*pieces, text[offset:]]).split("\n")]


def split_run_in_labels(lines: list[str]) -> list[str]:
    """Return `lines` split between each `Name Firm - Title` label and the speech on the same line.

    `lines` is returned unchanged if it has fewer than `_MIN_RUN_IN_LABELS` such labels.
    """
    splits: dict[str, tuple[str, str]] = {}
    for line in lines:
        if (match := _NAME_AND_FIRM.match(line)) and is_name(" ".join(line.split(maxsplit=2)[:2])):
            rest = line[match.end() :]
            title = trim_speech(rest[:MAX_LABEL_LENGTH])
            speech = rest[len(title) :]
            if person_names.has_title(title) and ":" not in title and speech and not parse_label(line):
                splits[line] = f"{match[1]} - {title.rstrip()}", speech
    if len(splits) < _MIN_RUN_IN_LABELS:
        return lines
    return [part for line in lines for part in splits.get(line, (line,))]


def _find_speaker_names(text: str) -> list[str]:
    """Return the speaker names in `text`: those whose occurrences in label contexts score `_MIN_NAME_SCORE` or more."""
    common_words = find_common_words([text])
    offsets = [match.end() for match in _SENTENCE_START.finditer(text)]
    starts = [text[offset : offset + 120].split()[: MAX_NAME_WORDS + 2] for offset in offsets]
    name_counts = Counter(name for words in starts for name in _iter_name_candidates(words))
    introduced_names = {name for first, last in _INTRODUCED.findall(text) for name in (first, f"{first} {last}")}
    scores: Counter[str] = Counter()
    for offset, words in zip(offsets, starts, strict=True):
        if not (name := _select_name(words, name_counts, common_words)):
            continue
        name_words, next_word = name.split(), words[name.count(" ") + 1]
        is_rare = [word.lower() not in common_words for word in name_words]
        is_introduced = name in introduced_names and any(is_rare)
        has_period = words[len(name_words) - 1] != name_words[-1]
        precedes_speech = _is_opening_word(next_word) or next_word in _DASHES
        if len(name_words) > 1:
            is_delimited = has_period or next_word[0] in "(-–—" or next_word.endswith(",")
            starts_speech = is_delimited or next_word.lower().strip(".") in common_words
            is_likely = starts_speech and (all(is_rare) or (any(is_rare) and name_counts[name] > 1))
            if is_likely or is_introduced or _is_opening_word(next_word) or is_placeholder(name):
                scores[name] += _MIN_NAME_SCORE
        elif all(is_rare) and precedes_speech and (not has_period or _is_line_start(text, offset)):
            scores[name] += _MIN_NAME_SCORE if is_introduced else 1  # A single word is weaker evidence.
    names = [name for name, score in scores.most_common(person_names.MAX_SPEAKERS) if score >= _MIN_NAME_SCORE]
    parts = {word for name in names if " " in name for word in name.split()}
    return [name for name in names if name not in parts]


def _is_opening_word(word: str) -> bool:
    return word[0].isupper() and word != "I." and word.lower().replace("’", "'").strip(",.") in _OPENING_WORDS


def _iter_name_candidates(words: list[str]) -> Iterator[str]:
    """Yield each prefix of `words` that has the form of a name and is not the start of an ordinary sentence."""
    for size in range(1, min(len(words), MAX_NAME_WORDS + 1)):
        last = words[size - 1]
        ends_sentence = last.endswith(".") and not _INITIALS.fullmatch(last)
        name = " ".join(words[:size]).removesuffix("." * ends_sentence)
        may_be_name = person_names.is_name_word(last.rstrip(".") or last) or is_placeholder(name)
        if _is_opening_word(last) or not (may_be_name or is_placeholder(words[0])):
            return
        if not words[size][0].islower() and (is_name(name) or is_placeholder(name)):
            yield name
        if ends_sentence:
            return


def _select_name(words: list[str], name_counts: Counter[str], common_words: Collection[str]) -> str | None:
    """Return the name that `words` start with, or "" if there is none.

    A longer name is preferred if `name_counts` shows that it is the usual form, and its last word is not in
    `common_words` or precedes an opening word. It is also preferred if a dash follows it.
    """
    names = [name for name in _iter_name_candidates(words) if not _TRAILING_INITIAL.search(name)]
    if placeholders := list(filter(is_placeholder, names)):
        return placeholders[-1]
    shortest, *longer = [name for name in names if len(make_name_key(name)) > 1] or names or [""]
    for name in reversed(longer):
        last, next_word = name.rpartition(" ")[2], words[name.count(" ") + 1]
        is_usual = name_counts[name] > name_counts[shortest] / 2
        if (is_usual and (last.lower() not in common_words or _is_opening_word(next_word))) or next_word in _DASHES:
            return name
    return shortest


def _is_line_start(text: str, start: int) -> bool:
    return not start or text[start - 1] == "\n"


def is_mention(text: str, start: int) -> bool:
    """Return whether the word before offset `start` of `text` marks a name there as part of a sentence."""
    before = text[max(start - 12, 0) : start].split()
    return bool(before) and before[-1].lower() in _MENTION_PREFIXES


def _match_period_labels(names: Iterable[re.Match[str]]) -> Iterator[_LabelMatch]:
    for name in names:
        if (rest := _FULL_STOP.match(name.string, name.end())) and (not rest[1] or is_description(rest[1])):
            yield name, rest[1] or "", rest.end()


def _match_bare_labels(names: Sequence[re.Match[str]]) -> Iterator[_LabelMatch]:
    after_dashes = {name: _parse_dash_details(name) for name in names}
    shortest: dict[str, str] = {}  # A speaker's title is constant, whereas the speech after it varies.
    for name, (details, _) in sorted(after_dashes.items(), key=lambda item: len(item[1][0])):
        if details:
            shortest.setdefault(name[0], details)
    for name, (details, start) in after_dashes.items():
        if start:
            details = shortest[name[0]] if details and details.startswith(shortest[name[0]]) else details
            yield name, details.rstrip(" -–—"), start + len(details)
        elif (firm := _IN_BRACKETS.match(name.string, name.end())) and is_description(firm[1]):
            yield name, firm[1], firm.end()
        elif _SPEECH_START.match(name.string, name.end()):
            yield name, "", name.end()


def _parse_dash_details(name: re.Match[str]) -> tuple[str, int]:
    """Return the firm or title after the match `name` and a dash, and its offset, or ("", 0) if there is no dash."""
    if not (dash := _DASH.match(name.string, name.end())):
        return "", 0
    following = name.string[dash.end() : dash.end() + MAX_LABEL_LENGTH]
    return trim_speech(name.re.split(following, maxsplit=1)[0]).rstrip(), dash.end()


def trim_speech(text: str) -> str:
    """Return the prefix of `text` that can be a title or firm, without the speech that follows it.

    The speech starts at the first opening word, or else at the last capitalized word before lower-case prose.
    """
    words = list(_WORD.finditer(text))
    described = list(takewhile(lambda word: not word[0].islower() or is_title_word(word[0]), words))
    capitals = [word for word in described if not word[0].islower()]
    openers = (word for word in capitals if _is_opening_word(word[0]) or word[0][0] == "[")
    first = next(openers, capitals[-1] if capitals and len(described) < len(words) else None)
    return text[: first.start()] if first else text if described else ""
