"""Resolution of the spellings of speakers' names to people."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from sidestep.entities.normalization import normalize_person, normalize_spelling, normalize_text

if TYPE_CHECKING:
    from nameparser import Matching, ParsedName

_MAX_CANDIDATES = 50  # Bounds the comparisons per surname, which prevents quadratic time on bad input.
_VOWELS_AND_H = re.compile("[aeiouh]")


@dataclass(slots=True)
class Spelling:
    """One spelling of a name, with the calls, companies and analyst firms that it occurs with."""

    name: str
    calls: set[int] = field(default_factory=set)
    companies: set[int] = field(default_factory=set)
    firms: set[str] = field(default_factory=set)


def resolve_people(spellings: Sequence[Spelling]) -> list[list[int]]:
    """Cluster `spellings` by person, independently of their order, and return each person's list of indices.

    Two spellings that occur in the same call are never merged. A spelling that matches several people is merged with
    none of them.
    """
    people: list[list[int]] = []
    people_by_key: dict[str, list[int]] = defaultdict(list)
    surnames = [_list_possible_surnames(spelling.name) for spelling in spellings]
    surname_counts = Counter(surname for candidates in surnames for surname in candidates)
    for index in sorted(range(len(spellings)), key=lambda index: (-len(spellings[index].name), spellings[index].name)):
        spelling = spellings[index]
        is_shared = any(surname_counts[surname] > 1 for surname in surnames[index])  # Parsing is slow.
        keys = _get_matching().keys(_parse_name(spelling.name)) if is_shared else frozenset()
        candidates = {person for key in keys for person in people_by_key[key][:_MAX_CANDIDATES]}
        matches = [
            person
            for person in candidates
            if all(_is_same_person(spelling, spellings[other]) for other in people[person])
        ]
        if len(matches) != 1:
            matches = [len(people)]
            people.append([])
        people[matches[0]].append(index)
        for key in keys:
            people_by_key[key].append(matches[0])
    return people


def _list_possible_surnames(name: str) -> set[str]:
    """Return the normalized words of `name`, excluding initials and, unless `name` has a comma, the first word."""
    words = (normalize_spelling(name) or "").split()
    return {word for word in (words if "," in name else words[1:]) if len(word) > 1}


def _is_same_person(first: Spelling, second: Spelling) -> bool:
    if not first.calls.isdisjoint(second.calls):
        return False
    names = _parse_name(first.name), _parse_name(second.name)
    shares_company = not first.companies.isdisjoint(second.companies)
    if not _get_matching().check(*names).consistent:
        return shares_company and _is_romanization_variant(*names)
    has_other_firm = bool(first.firms and second.firms) and first.firms.isdisjoint(second.firms)
    return shares_company or not has_other_firm or normalize_person(first.name) == normalize_person(second.name)


def _is_romanization_variant(first: ParsedName, second: ParsedName) -> bool:
    """Return whether `first` and `second` have the same surname and romanization variants of one given name.

    One given name must be the other's two syllables concatenated, ignoring vowels and `h`, as "Jensen" is of "Jen
    Hsun".
    """
    if normalize_text(first.family) != normalize_text(second.family):
        return False
    joined, syllables = sorted((list(_iter_given_names(name)) for name in (first, second)), key=len)
    if (len(joined), len(syllables)) != (1, 2) or not joined[0].startswith(syllables[0]):
        return False
    return _VOWELS_AND_H.sub("", joined[0]) == _VOWELS_AND_H.sub("", "".join(syllables))


def _iter_given_names(name: ParsedName) -> Iterator[str]:
    """Yield the normalized given and middle names of `name`, split at hyphens and without initials."""
    words = map(normalize_text, re.split(r"[\s-]+", f"{name.given} {name.middle}"))
    return (word for word in words if len(word) > 1)


@lru_cache(maxsize=4_096)
def _parse_name(name: str) -> ParsedName:
    return _get_matching().parser.parse(name)


@cache
def _get_matching() -> Matching:
    """Return a matcher that also accepts nicknames, alternative spellings, and a middle name used as a first name."""
    from nameparser import Outcome, Parser

    parser = Parser()
    extra_outcomes = {Outcome.FAMILIAR_FORM, Outcome.ALTERNATE_SPELLING, Outcome.ACROSS_ROLES}
    return parser.matching(accept=parser.matching().accept | extra_outcomes)
