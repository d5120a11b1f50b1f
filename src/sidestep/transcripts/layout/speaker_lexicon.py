"""Collect the names of a call's speakers and firms from its text, without assuming a label format."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import dropwhile

from sidestep.transcripts.dialogue.operator_phrases import iter_introductions, iter_presenters
from sidestep.transcripts.layout.label_parser import TIMESTAMP, is_title_word
from sidestep.transcripts.layout.unmarked_labels import is_mention
from sidestep.transcripts.person_names import (
    MAX_SPEAKERS,
    PARTICLES,
    format_name,
    has_firm_word,
    has_title,
    is_misspelling,
    is_name,
    make_name_key,
)
from sidestep.transcripts.vocabulary import is_common_word

_WORD = r"(?:[A-Z]\.(?= [A-Z])|[A-ZÀ-Þ](?:[^\W\d_]|['’-](?=[^\W\d_])){0,30}+)"
_RUN = re.compile(rf"(?<![\w'’-]){_WORD}(?: (?:(?:{'|'.join(PARTICLES)}) ){{0,2}}{_WORD}){{0,11}}+")
"""Consecutive capitalized words."""
_LABEL_START = re.compile(
    rf"(?:\n|[.?!…\"”)\]]|--|[–—]|\b[QA] ?[-:]|{TIMESTAMP}) ?[\[<]?(?:(?:Dr|Mrs?|Ms)\.? )?\Z", re.ASCII
)
_LABEL_END = re.compile(rf" ?(?:[:^\]>]|{TIMESTAMP})")
_LABEL_CONTINUATION = re.compile(r"\n|,? ?(?:--?|[–—|(])?\s?[A-Z(\[-]")
_BRACKETED_NAME = re.compile(r"\s\(((?:Dr\. )?[^\W\d_][^()]{3,40})\)")
_LOWER_CASE_LABEL = re.compile(
    rf"(?:(?:^|[.?!] )\[?(?=[a-z'’-]{{2,20}}+ [a-z'’-]{{2,20}}+ ?(?:[:^\]]|{TIMESTAMP}))|\b[QA] - )"
    r"([a-z'’-]{2,20}+ [a-z'’-]{2,20}+)",
    re.MULTILINE,
)
_CAMEL_CASE = re.compile(r"([A-Z][\w-]{1,20}?[a-zà-ÿ])(?<!Mac)([A-Z][\w'’-]{2,20}(?<![A-Z]))")
_MAX_CANDIDATES = 4 * MAX_SPEAKERS


@dataclass(frozen=True, slots=True)
class SpeakerLexicon:
    """The names of people, in each spelling that occurs, and of firms."""

    people: list[str]
    firms: list[str]


def build_lexicon(text: str) -> SpeakerLexicon:
    """Return a lexicon of the people and firms that `text` introduces, or names at a candidate label position."""
    unwrapped = text.replace("\n", " ")
    introductions = list(iter_introductions(unwrapped))[:MAX_SPEAKERS]
    runs = list(_RUN.finditer(text))
    people = list(dict.fromkeys([*(name for name, _ in introductions if " " in name), *iter_presenters(unwrapped)]))[
        :MAX_SPEAKERS
    ]
    firms = {firm for _, firm in introductions if firm} | _find_shared_firms(runs)
    firm_starts = {firm.split()[0].lower() for firm in firms} - {word for n in people for word in make_name_key(n)}
    occurrences: defaultdict[str, list[tuple[list[str], bool]]] = defaultdict(list)
    for words, is_terminated in _iter_label_candidates(text, runs, firm_starts):
        size = _count_name_words(words)
        if is_name(name := format_name(" ".join(words[:size]))) and not has_firm_word(name):
            occurrences[name].append((words[size:], is_terminated))
    mentions = {run[0] for run in runs if is_mention(text, run.start())}
    candidates = list(occurrences)[:_MAX_CANDIDATES]
    for name in candidates:
        found = occurrences[name]
        rare_count = sum(not is_common_word(word) for word in name.split())
        is_terminated = any(is_terminated for _, is_terminated in found)
        is_confirmed = len(found) > 1 or name in mentions or rare_count + is_terminated >= 2
        is_variant = any(is_misspelling(name, other) for other in (*people, *candidates) if other != name)
        if name not in people and (is_confirmed or is_variant):
            people.append(_add_third_word(name, found, firm_starts))
    return SpeakerLexicon(people[:MAX_SPEAKERS], sorted(firms)[:MAX_SPEAKERS])


def _find_shared_firms(runs: list[re.Match[str]]) -> set[str]:
    """Return the firm names in `runs`: each name adjacent to several people's names, and the company's name.

    The first run is the company's name if a legal suffix or a parenthesis follows it.
    """
    neighbors: defaultdict[str, set[str]] = defaultdict(set)
    for run in runs:
        words = run[0].split()
        if len(words) > 3:
            neighbors[" ".join(words[2:])].add(words[0].lower())
        if bracketed := _BRACKETED_NAME.match(run.string, run.end()):
            neighbors[run[0]].update([bracketed[1][:3].lower()] if is_name(bracketed[1]) else [])
    firms = {firm for firm, names in neighbors.items() if len(names) > 1}
    firms.update(run[0] for run in runs[:1] if run.string.startswith((", Inc", " (", ", Ltd"), run.end()))
    return {firm for firm in firms if not has_title(firm) and not is_common_word(firm.split()[0])}


def _iter_label_candidates(
    text: str, runs: Iterable[re.Match[str]], firm_starts: set[str]
) -> Iterator[tuple[list[str], bool]]:
    """Yield (words, whether a terminator follows) for each of `runs` that is at a label position in `text`.

    `firm_starts` has the first words of known firms. Lower-case labels in `text` are yielded last.
    """
    for run in runs:
        words = run[0].split()
        is_firm = words[0].lower() in firm_starts or has_firm_word(run[0])
        if is_firm and (bracketed := _BRACKETED_NAME.match(text, run.end())):
            yield bracketed[1].title().removeprefix("Dr. ").split(), True
        before = text[max(run.start() - 30, 0) : run.start()]
        if run.start() and not _LABEL_START.search(before):
            continue
        if camel_case := _CAMEL_CASE.fullmatch(words[0]):
            words[:1] = camel_case.groups()
        words = list(dropwhile(lambda word: is_title_word(word.lower()), words))
        is_terminated = bool(_LABEL_END.match(text, run.end())) or any(
            word.lower() in firm_starts for word in words[2:3]
        )
        is_label_like = is_terminated or _LABEL_CONTINUATION.match(text, run.end()) or len(words) > 2
        if len(words) > 1 and is_label_like and words[0].lower() not in firm_starts:
            yield words, is_terminated
    for match in _LOWER_CASE_LABEL.finditer(text):
        if not all(map(is_common_word, words := match[1].title().split())):
            yield words, True


def _count_name_words(words: list[str]) -> int:
    """Return the word count of the shortest name that starts `words` and does not end in an initial or a particle."""
    complete = (n for n in range(1, len(words)) if len(words[n].rstrip(".")) > 1 and words[n] not in PARTICLES)
    return next(complete, len(words) - 1) + 1


def _add_third_word(name: str, occurrences: list[tuple[list[str], bool]], firm_starts: set[str]) -> str:
    """Return `name` with the word that follows it in all its `occurrences`, if that word can be a surname."""
    following = {words[0] if words else "" for words, _ in occurrences}
    word = following.pop()
    if following or not word or is_common_word(word) or word.lower() in firm_starts or has_title(word):
        return name
    is_last = all(len(words) == 1 and is_terminated for words, is_terminated in occurrences)
    return f"{name} {format_name(word)}" if is_last or len(occurrences) > 2 else name
