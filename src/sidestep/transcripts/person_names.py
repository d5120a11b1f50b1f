"""Recognize person names, placeholder labels and job titles, and match different spellings of one name."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import lru_cache

from sidestep.records import Role, Turn
from sidestep.transcripts.patterns import build_word_set, compile_any

MAX_SPEAKERS = 100
MAX_NAME_WORDS = 5
"""The maximum length of a name that no delimiter separates from the text after it."""

_MIN_MISSPELLING_LENGTH = 8
"""Two shorter names that differ in one letter can belong to different people."""

_HONORIFICS = build_word_set("mr mrs ms miss dr prof sir sh shri smt jr sr ii iii iv cfa cpa phd")
PARTICLES = build_word_set(
    "de del della der den di da das do dos du la las le los van von ter ten te 't bin al el y af zu"
)
_NAME_WORD = re.compile(r"[^\W\d_](?:[^\W\d_]|['’.\ufffd-]){0,30}")
_PREFIX = re.compile(r"(?:[a-z]['’]|[ae]l-|d[aeiu]|l[ae]|v[ao]n)(?=[A-Z])")
_LEADING_HONORIFIC = re.compile(r"^(?:Mr|Mrs|Ms|Sh|Shri|Smt)(?:\. ?| )(?=\S+ )")
_LETTERS = re.compile(r"[^\W_]+")
_NON_NAME_WORDS = build_word_set(
    """the and of for in on at by with from is are was were we it this that our your yes no okay ok thanks
    thank hi hello well sure great please first second third fourth finally next again however also but what how why
    when question questions answer answers quarter results earnings conference transcript participants statements
    slide note notes source time total revenue revenues outlook guidance summary overview highlights contents
    website email tel telephone fax ph sub subject ref re encl dear regards ticker symbol code url
    january february september october november december monday tuesday wednesday thursday friday saturday
    inc corp corporation ltd limited llc plc ag company bank services securities research division markets partners
    interpreted inaudible indiscernible crosstalk laughter applause
    investor investors relations"""
)
_FIRM_WORDS = build_word_set(
    """capital securities partners research markets bank advisors advisers equities investment investments asset
    management financial group fund funds holdings associates broking company inc corp llc llp ltd limited plc"""
)
_AMBIGUOUS_NAME_WORDS = build_word_set("an call date or page to you")

_TITLE = compile_any(
    r"\b(?:chief|officer|president|chair(?:man|woman|person)?|director|founder|head|manager|treasurer|secretary)\b",
    r"\b(?:counsel|controller|executive|analyst|associate|partner|principal|relations|strategist|spokes(?:person|man|woman))\b",
    r"\b(?:c[efiorstmb]o|[sea]?vp|md|ir|operator|moderator|host|shareholder|investor)\b",
    flags=re.IGNORECASE,
)
_ANALYST_TITLE = re.compile(r"\b(?:analyst|research(?! (?:and|&) dev)|portfolio manager|shareholder)\b", re.I)
_HOST_TITLE = re.compile(r"investor relations|\bIRO?\b", re.IGNORECASE)
_EXECUTIVE_TITLE = re.compile(
    r"\b(?:chief|c[efotmrb]o|(?<!vice )president|chair(?:man|woman|person)?|founder|treasurer|secretary|counsel"
    r"|controller|[se]vp|executive (?:vice|vp)|financ(?:e|ial) (?:director|officer))\b",
    re.IGNORECASE,
)

FOLLOW_UP = r"(?i:further|follow[- ]?up|supplementary|additional) "
"""The words that can precede `Question` or `Answer` in a label."""
_UNNAMED = r"(?:unidentified|unknown|unnamed|unverified) "
_PLACEHOLDER_PATTERNS = {
    Role.OPERATOR: rf"(?:{_UNNAMED}|the |(?:tele)?conference |call |telephone |chorus |webcast ){{0,3}}"
    r"(?:operator|moderator|coordinator|facilitator)",
    Role.ANALYST: rf"(?:{_UNNAMED})?(?:analysts?|shareholders?|questioner|audience(?: member)?|caller)"
    rf"|(?:{FOLLOW_UP})?question|q",
    Role.MANAGEMENT: rf"(?:{_UNNAMED})?(?:executives?|(?:company|corporate) (?:rep\w+|speaker|participant))"
    rf"|management|(?:{FOLLOW_UP})?(?:answer|response)|a|c[efo]o",
    Role.HOST: "host",
    None: rf"(?:{_UNNAMED})?(?:(?:fe)?male )?(?:speaker|participant|attendees?)|{_UNNAMED.strip()}",
}
PLACEHOLDER_LABEL = (
    r"(?:Operator|OPERATOR|Moderator|MODERATOR|(?i:speaker)\s?\d{1,2}"
    r"|(?i:un(?:identified|known)\s?(?:analyst|speaker|participant|executive|company\s?(?:rep[a-z]{0,10}ti[ve]{1,2}|speaker))))"
)
"""A pattern for the placeholders that are recognizable in the middle of a line."""
_PLACEHOLDER_ROLES = list(_PLACEHOLDER_PATTERNS)
_PLACEHOLDER = re.compile(
    "(?:"
    + "|".join(f"({pattern})" for pattern in _PLACEHOLDER_PATTERNS.values())
    + r")(?:[ _#-]{0,2}\d{1,3}|[ _][a-z])?",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class ListedTurn(Turn):
    """A turn with its speaker's role in the participant list. Lists have errors, so that role is only evidence."""

    listed_role: Role | None = None


@lru_cache(maxsize=4096)
def is_placeholder(name: str) -> bool:
    """Return whether `name` is a generic label such as `Operator`, `Unidentified Analyst` or `Speaker 3`."""
    return bool(_PLACEHOLDER.fullmatch(name))


@lru_cache(maxsize=4096)
def get_placeholder_role(name: str) -> Role | None:
    """Return the role that the placeholder label `name` states, or None."""
    match = _PLACEHOLDER.fullmatch(name)
    return _PLACEHOLDER_ROLES[match.lastindex - 1] if match and match.lastindex else None


def is_attendee(name: str) -> bool:
    """Return whether `name` is a placeholder for an audience member, who is rarely an executive."""
    return is_placeholder(name) and name.lower().endswith(("attendee", "attendees", "participant"))


def is_anonymous(name: str) -> bool:
    """Return whether `name`, such as `Unidentified Speaker`, can denote a different person in each turn."""
    is_numbered = is_placeholder(name) and len(make_name_key(name)[-1]) <= 3  # `Speaker 2`, `Speaker B`
    return is_placeholder(name) and not is_numbered and get_placeholder_role(name) is None


def is_name(text: str) -> bool:
    """Return whether `text` has the form of a person's name."""
    words = text.split(maxsplit=7)
    if not 0 < len(words) <= 7 or words[-1] in PARTICLES or not is_name_word(words[0]):
        return False
    if all(word.lower() in _AMBIGUOUS_NAME_WORDS for word in words):
        return False
    ends_sentence = text.endswith(".") and len(words[-1]) > 3
    return not ends_sentence and all(map(is_name_word, words)) and not has_title(text) and bool(make_name_key(text))


def is_name_word(word: str) -> bool:
    if word in PARTICLES:
        return True
    if not (word[:1].isupper() or _PREFIX.match(word)) or (word.endswith(".") and len(word) > 5):
        return False
    return word.lower().rstrip(".") not in _NON_NAME_WORDS and bool(_NAME_WORD.fullmatch(word))


def has_title(text: str) -> bool:
    """Return whether `text` contains a job-title keyword."""
    return bool(_TITLE.search(text))


def has_firm_word(text: str) -> bool:
    """Return whether `text` contains a word that is typical of a financial firm's name."""
    return not _FIRM_WORDS.isdisjoint(make_name_key(text))


def infer_title_role(title: str) -> Role | None:
    """Return the role that `title` implies, or None if it is ambiguous, as `Managing Director` is."""
    if _HOST_TITLE.search(title):
        return Role.HOST
    if _EXECUTIVE_TITLE.search(title) and "analyst" not in title.lower():
        return Role.MANAGEMENT
    return Role.ANALYST if _ANALYST_TITLE.search(title) else None


@lru_cache(maxsize=4096)
def make_name_key(name: str) -> tuple[str, ...]:
    """Return the words of `name` in lower case, without accents or honorifics."""
    unaccented = "".join(letter for letter in unicodedata.normalize("NFKD", name) if not unicodedata.combining(letter))
    words = _LETTERS.findall(unaccented.lower().replace("'", "").replace("’", ""))
    return tuple(word for word in words if word not in _HONORIFICS)


def is_similar_name(one: str, other: str) -> bool:
    """Return whether `one` and `other` are variants of one name, such as Doug and Douglas, or Levi and Levy."""
    if one[:1] != other[:1] or min(len(one), len(other)) < 3:
        return one == other
    return one.startswith(other) or other.startswith(one) or SequenceMatcher(None, one, other).ratio() >= 0.75


def is_misspelling(one: str, other: str) -> bool:
    """Return whether the names `one` and `other` differ only in case, spaces or a single edit.

    An edit is a substituted, missing or transposed letter. Names under `_MIN_MISSPELLING_LENGTH` letters allow none.
    """
    one, other = sorted(("".join(make_name_key(one)), "".join(make_name_key(other))), key=len)
    if len(other) < _MIN_MISSPELLING_LENGTH or len(other) - len(one) > 1:
        return bool(one) and one == other
    start = next((index for index, letter in enumerate(one) if letter != other[index]), len(one))
    one, other = one[start:], other[start:]
    return one == other[1:] or one[1:] == other[1:] or (one[:2] == other[1::-1] and one[2:] == other[2:])


def format_name(name: str) -> str:
    """Return `name` in title case if it is all upper case, and without an honorific before a full name."""
    if name.isupper() and len(name) > 3:
        name = re.sub(r"\bMc([a-z])", lambda match: "Mc" + match[1].upper(), name.title())
    return _LEADING_HONORIFIC.sub("", name)


class NameIndex:
    """An index of one call's speakers that supports lookup by any spelling of a name."""

    _MAX_CANDIDATES = 20  # Bounds the comparisons per surname, so that a lookup takes constant time.

    def __init__(self, names: Iterable[str] = ()) -> None:
        self._by_key: dict[tuple[str, ...], str] = {}
        self._by_word: dict[str, list[str]] = {}
        for name in names:
            self.add_name(name)

    def add_name(self, name: str) -> str:
        """Add `name` to the index, and return the spelling under which that person was first added."""
        if known := self.find_name(name):
            return known
        key = make_name_key(name)
        self._by_key[key] = name
        for word in () if is_placeholder(name) else set(key):
            self._by_word.setdefault(word, []).append(name)
        return name

    def find_name(self, name: str) -> str | None:
        """Return the indexed spelling that matches `name`, or None unless exactly one person matches."""
        key = make_name_key(name)
        if key in self._by_key or not key or is_placeholder(name):
            return self._by_key.get(key)
        candidates = self._by_word.get(key[-1], [])[: self._MAX_CANDIDATES]
        matches = [other for other in candidates if len(key) == 1 or _is_same_person(key, make_name_key(other))]
        return matches[0] if len(matches) == 1 else None


def _is_same_person(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    if one[-1] != other[-1] or len(other) == 1:
        return False
    by_initial = one[0][0] == other[0][0] and min(len(one[0]), len(other[0])) == 1
    by_middle_name = any(len(first) > 1 and first in rest[1:-1] for first, rest in ((one[0], other), (other[0], one)))
    return by_initial or by_middle_name or is_similar_name(one[0], other[0])
