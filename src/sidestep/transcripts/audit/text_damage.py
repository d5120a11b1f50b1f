"""Find text inside turns that is not speech: a missed label, part of a label, or a page header."""

import re
from collections.abc import Iterator, Sequence

from sidestep.records import Role, Turn
from sidestep.transcripts.audit.findings import Finding, Severity, quote_excerpt
from sidestep.transcripts.dialogue.operator_phrases import iter_presenters
from sidestep.transcripts.dialogue.pairing import Session
from sidestep.transcripts.gaps import GapTurn
from sidestep.transcripts.patterns import join_literals
from sidestep.transcripts.person_names import (
    MAX_SPEAKERS,
    PLACEHOLDER_LABEL,
    has_firm_word,
    has_title,
    is_name,
    is_placeholder,
)
from sidestep.transcripts.vocabulary import is_common_word

_OPENING_TURNS = 4
_CLOCK = r"[\[(]\d\d?:\d\d"
_SENTENCE_START = re.compile(r"[.?!…\n\]](?<![A-Z]\.)(?<![MD][rs]\.)[ \"”]{0,2}+(?=[\w\[(<])")
_NAME_WORD = r"[A-ZÀ-Þ][\w'’-]{1,25}+"
_DETAILS = r"(?:[ ,|()–—-]{1,5}+(?:[A-Z&][\w&.'’-]{0,25}+|and|of)){1,14}?\)?"
_UNKNOWN_LABEL = re.compile(
    rf"({_NAME_WORD}(?: [A-Z]\.)? {_NAME_WORD})(?:(?:{_DETAILS})? ?(?:[:^\]]|{_CLOCK})(?! [a-z])"
    r"|(?:,| --?| [–—]) (?:[A-Z][\w&.]{0,25}+,? ){0,4}(?:Analyst|Officer|C[EFO]O|President) (?![a-z])"
    r"|(?<=[A-Z]{4})\s[A-Z][a-z])"
)
_LEADING_RESIDUE = re.compile(
    r"[:^\])]|(?:--?|[–—])\s(?=[A-Z]\w+ [A-Z&])"
    r"|(?:(?:Chief|Vice|Executive|Operating|Financial|Investor) ){0,3}(?:Analyst|Officer|President|Relations|C[EFO]O)"
    r"(?:[:^\])]|\s(?:[A-Z(]|and Chief))"
)
_LAST_LABEL_WORD = r"(?:Officer|Analyst|Securities|Equities|Advisors|Partners|Research|Relations|Systems|Co\.)"
_INNER_RESIDUE = re.compile(rf"{_LAST_LABEL_WORD}\)?(?: {_CLOCK}\)|[:^\]])(?!\S)")
_STRAY_LABEL_WORD = re.compile(rf"^(?:[A-Z]\w+ )?{_LAST_LABEL_WORD}\s[A-Z]|[.?!]\s(?:[A-Z]\w+ )?{_LAST_LABEL_WORD}$")
_TRAILING_RESIDUE = re.compile(r"[.?!]\s(?:[QA] ?-|\[|D[Rr]\.|[\[(][\d:]{4,8}[\])])\s?$")
_PAGE_FURNITURE = re.compile(
    r"Page \d{1,3} of \d|All [Rr]ights [Rr]eserved|Call Transcript|Question-and-Answer Session"
)
_UNFINISHED_LINE = re.compile(r"[.?!]\s(?:[a-z\[][^.?!]{3,50}|[A-Z]\w+(?: [A-Z&][\w.]*){1,5})(?<![.?!\]])$")
_BARE_INTRODUCTION = re.compile(rf"{_NAME_WORD}(?: {_NAME_WORD}){{1,2}}, [\w&' -]{{2,50}}\.")
"""An operator's whole turn in edited transcripts, such as `Ada Quill, Northgale Capital.`"""
_SECTION_MARKER = re.compile(r"[.?!]\s[QA] - \w")
_TERMINATOR = re.compile(r"[:^](?!\d)")
_TIMESTAMP = re.compile(_CLOCK)


def check_turn_text(session: Session, introductions: Sequence[tuple[str, str | None]]) -> Iterator[Finding]:
    """Yield a finding for each damaged turn in `session`, and a hint for each malformed speaker name.

    `introductions` has the name and firm of each introduced questioner.
    """
    turns = session.turns
    speakers = {turn.speaker for turn in turns if turn.speaker and not is_placeholder(turn.speaker)}
    firms = {firm for _, firm in introductions if firm} | {turn.firm for turn in turns if turn.firm}
    presenters = {name for turn in turns[:_OPENING_TURNS] for name in iter_presenters(turn.text)}
    detector = _LabelDetector(speakers | presenters | {name for name, _ in introductions}, firms)
    is_punctuated = sum(turn.text.endswith((".", "?")) for turn in turns) > 0.6 * len(turns)
    for index, turn in enumerate(turns):
        if isinstance(turn, GapTurn) or turn.text.isupper():  # The patterns depend on case.
            continue
        # Prepared remarks and the last turn are in no pair, unless a missed label hides a question there.
        is_inside = (
            not session.exchanges or (index in session.qa_indices and index < len(turns) - 1) or "?" in turn.text
        )
        if is_inside and (message := detector.describe_damage(turn, session.roles[index])):
            yield Finding(index, message)
        elif index in session.qa_indices and is_punctuated and _has_ragged_edge(turn.text):
            yield Finding(index, "starts or ends mid-sentence", Severity.HINT)
    for name in sorted(speakers)[:MAX_SPEAKERS]:
        if _includes_other_text(name, speakers, firms):
            index = next(index for index, turn in enumerate(turns) if turn.speaker == name)
            yield Finding(index, f"the speaker {name!r} is not a person's name", Severity.HINT)


def _has_ragged_edge(text: str) -> bool:
    last_word = text.rstrip(",").removesuffix(" --").removesuffix(" –").rpartition(" ")[2]
    is_named_ending = last_word[-1:].isalnum() and last_word[:1].isupper() and not is_common_word(last_word)
    return text[:1].islower() or is_named_ending or bool(_TIMESTAMP.match(text) or _UNFINISHED_LINE.search(text[-60:]))


def _includes_other_text(name: str, speakers: set[str], firms: set[str]) -> bool:
    """Return whether the speaker `name` contains a firm keyword, one of `firms`, or another name in `speakers`."""
    words = name.split()
    if has_firm_word(name) or any(firm in name or firm.split()[0] in words[1:] for firm in firms if firm.find(" ") > 2):
        return True
    return len(words) > 2 and any(other in name for other in speakers if other != name and " " in other)


class _LabelDetector:
    """Matches a label at the start of a sentence, where a mention of a name is followed by ordinary words."""

    def __init__(self, names: set[str], firms: set[str]) -> None:
        full_names = sorted(name for name in names if " " in name)[:MAX_SPEAKERS] or ["\0"]
        name = "(?i:" + join_literals(full_names).replace(r"\ ", " ?") + ")"
        firm = join_literals(sorted(firms)[:MAX_SPEAKERS] or ["\0"])
        self._label = re.compile(
            rf"(?:[QA] ?[-–:] ?)?[\[<]?(?:Dr\. )?(?:{name}|{PLACEHOLDER_LABEL}(?! Instr))"
            rf"(?: ?[:^\]>\n]| ?{_CLOCK}| (?:--?|[–—]) [A-Z]| \([A-Z]| (?!I\b)[A-Z]"
            rf"|, {firm}(?![,?]|\.(?! -))|[ ,–—-]{{0,4}}$)"
            rf"|(?:[A-Z][\w&]{{0,25}}+ ){{1,5}}\({_NAME_WORD} {_NAME_WORD}\)[:^]?\s(?!I\b)[A-Z]"
        )
        self._terminated = rf"(?:{name}|{PLACEHOLDER_LABEL})\)? ?[:^]$"  # Compiled only if a turn has a colon.
        self._firm = re.compile(rf"\(?{firm}\.?(?:[:^\])]|\s?[A-Z(–—-])")

    def describe_damage(self, turn: Turn, role: Role) -> str | None:
        text = turn.text
        if match := _LEADING_RESIDUE.match(text) or self._firm.match(text) or _find_stray_residue(text):
            return f"part of a speaker label is in the text: {quote_excerpt(match.string[match.start() :])}"
        if role is not Role.OPERATOR and (match := _PAGE_FURNITURE.search(text)):
            return f"a heading, page header or footer is in the text: {quote_excerpt(text[match.start() :])}"
        is_introduction = role is Role.OPERATOR and _BARE_INTRODUCTION.fullmatch(text)
        if not is_introduction and (offset := self._find_label(text)) is not None:
            return f"a speaker label is inside {turn.speaker}'s turn: {quote_excerpt(text[offset:])}"
        return None

    def _find_label(self, text: str) -> int | None:
        for start in (0, *(match.end() for match in _SENTENCE_START.finditer(text))):
            if self._label.match(text, start):
                return start
            if (match := _UNKNOWN_LABEL.match(text, start)) and _is_unusual_name(match[1]):
                return start
        if marker := _SECTION_MARKER.search(text):
            return marker.start() + 2
        ends = (match.end() for match in _TERMINATOR.finditer(text))
        ends = (end for end in ends if not text.startswith(" from ", end))  # A stray colon in an introduction.
        matches = (re.compile(self._terminated).search(text, max(end - 50, 0), end) for end in ends)
        return next((match.start() for match in matches if match), None)


def _find_stray_residue(text: str) -> re.Match[str] | None:
    """Return the match in `text` of a label fragment that a page or line break split from its label, or None."""
    edges = (
        _TRAILING_RESIDUE.search(text[-20:])
        or _STRAY_LABEL_WORD.match(text)
        or _STRAY_LABEL_WORD.search(text, max(len(text) - 40, 1))
    )
    return edges or (_INNER_RESIDUE.search(text) if ":" in text or "^" in text or "]" in text else None)


def _is_unusual_name(text: str) -> bool:
    return is_name(text) and not has_title(text) and not all(map(is_common_word, text.split()))
