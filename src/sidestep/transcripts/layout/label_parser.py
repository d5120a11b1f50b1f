"""Parse one line as a speaker label, in any of the formats that vendors and issuers use."""

import re
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import lru_cache
from itertools import islice

from sidestep.records import Role
from sidestep.transcripts.patterns import build_word_set
from sidestep.transcripts.person_names import FOLLOW_UP, PARTICLES, has_firm_word, has_title, is_name, is_placeholder

MAX_LABEL_LENGTH = 220


class LabelStyle(Enum):
    """The delimiter between a label and its speech."""

    OWN_LINE = auto()
    COLON = auto()
    BRACKETS = auto()
    DASH = auto()
    ANCHORED = auto()
    """Found by its name. All its details have been parsed, so speech follows it."""


@dataclass(frozen=True, slots=True)
class SpeakerLabel:
    """A parsed label: the name, its title or firm, the role that a Q or A marks, and any speech on the same line."""

    name: str
    details: str = ""
    marked_role: Role | None = None
    style: LabelStyle = LabelStyle.OWN_LINE
    speech: str = ""

    @property
    def is_bare_name(self) -> bool:
        """Return whether the label is a person's name with no `details` or `speech`."""
        return not (self.details or self.speech or is_placeholder(self.name))


_CLOCK = r"\d{1,2}:\d\d(?::\d\d)?(?:[.,]\d{1,3})?"
_SPEECH_TIMESTAMP = re.compile(
    rf"(?:^|(?<=[.?!]) )[\[(]{_CLOCK}[\])]:?(?![,.]| [a-z])|^{_CLOCK}(?= [A-Z](?![M.]|[DS]?T\b))"
)
TIMESTAMP = rf"[\[(]?{_CLOCK}(?: ?[-–] ?[\d:.,]{{4,12}})?[\])]?"
_PARTICLE = "|".join(PARTICLES)
_PLACEHOLDER_START = rf"(?i:operator|moderator|speaker|spk|un(?:iden|known)|company|conference|{FOLLOW_UP})"
_LOWER_CASE_FIRST = rf"(?!(?:{_PARTICLE}) [A-Z])[a-z]+[ ,.]"
_NAME_CONNECTOR = rf"(?:(?:{_PARTICLE}) ?){{1,2}}[A-Z]|(?:from|by|of|with|at) [A-Z]"
_LOWER_CASE_SECOND = rf"[A-Z][a-z’']*+,? (?!{_NAME_CONNECTOR})[a-z]"
_OBVIOUS_SPEECH = re.compile(rf"$|(?!{_PLACEHOLDER_START})(?:{_LOWER_CASE_FIRST}|{_LOWER_CASE_SECOND})")
"""A fast prefilter: most lines have an ordinary lower-case word among their first two."""
_LABEL_PREFIX = re.compile(rf"(?:[*•·▪■●►] ?|(?:-|>>) |{TIMESTAMP}:? (?:[-–] )?|\d{{1,3}}[.)] )")
_LABEL_SUFFIX = re.compile(rf" ?(?:[-–|] )?(?:\[\d{{1,4}}\]|\{{BIO[^{{}}]{{0,30}}\}}|{TIMESTAMP})$")
_LABEL_SUFFIX_ENDS = frozenset("])}0123456789")
_MARKER_ROLES = {"Q": Role.ANALYST, "A": Role.MANAGEMENT}
_MARKER_DELIMITERS = (r" ?[-–—:]{1,2} ?", r"(?<=\d)[.)] ", r"(?<=[nr]) (?:from|by) ", r" ?\((?=[^()]*\)$)")
_LEADING_MARKER = re.compile(
    rf"(Q|A|Question|Answer|Questioner|Company Speaker)(?: ?\d\d?)?(?:{'|'.join(_MARKER_DELIMITERS)})"
)
_FOLLOW_UP_MARKER = re.compile(rf"{FOLLOW_UP}(?i:(question)|answer|response) ?[:–—-] ?(?=.)")
_TRAILING_MARKER = re.compile(r" ([QA])$")
_NAME_LAST = re.compile(r"(.{3,120}?)(?: \(([^()]{3,50})\)|(?:,| --?| [–—|/]) ([^,()–—|/]{3,50}+))")
_NICKNAME = re.compile(r"""^(\S+) ["“(][A-Z][a-z]{1,12}["”)](?= [A-Z])""")
_NAME_SUFFIX = re.compile(r", ?(?=(?:Jr|Sr|II|III|IV|JR|SR)\b)")
_SEPARATOR = re.compile(r" ?(?:--|[–—,;|(/\[]) ?| -+ ?|- | -$| (?:from|of|with|at) ")
_TITLE_START = r"(?:Group )?(?:C[EFO]O|Chief|Chairman|Head of|Analyst|Executive|(?:Senior )?(?:Vice )?President)"
_TITLE_IN_NAME = re.compile(rf"(?: |(?<=[a-z])){_TITLE_START}\b.*")
_UP_TO_COLON = re.compile(r"((?:[^:^]{1,220}+|:(?=\d\d)){1,5}+)[:^][-–]? ?")
_STYLES = (
    (LabelStyle.BRACKETS, re.compile(r"(?:<<|«|<|\[)([^<>\[\]«»]{1,200})(?:>>|»|>|\]) ?:? ?")),
    (LabelStyle.COLON, _UP_TO_COLON),
    (LabelStyle.OWN_LINE, re.compile(rf"(?![a-z]+$)(.{{1,{MAX_LABEL_LENGTH}}}+)(?<![?!])$")),
    (LabelStyle.DASH, re.compile(r"([^–—]{1,80}?) (?:[–—]|--?) ")),
    (LabelStyle.COLON, re.compile(r"([QA]\d{0,2})[.)] ")),
)
_TIME_FIRST = re.compile(rf"{TIMESTAMP}(?: (?=[A-Z])(?![AP]M)|$)")
_BRACKETS_FIRST = re.compile(r"\(([A-Z][^()]{1,80})\):?(?: |$)")
_TITLE_WORDS = build_word_set(
    """and of the for at in on to de du la plc inc ltd llc co global senior vice group general financial finance
    operating corporate investor managing deputy interim equity research technology business development member board
    management strategy operations communications marketing accounting"""
)
_SPEECH_WORDS = build_word_set("thank thanks yes okay we you our your is are was that this have will so but if what")
_ABBREVIATION = re.compile(
    r"(?:\b(?:inc|corp|co|cos|ltd|llc|llp|lp|plc|bhd|pvt|pty|ag|sa|jr|sr|div|mgmt|intl|assoc)|[ .][a-z])\.$", re.I
)
_EVENT = re.compile(r"earnings (?:call|conf)|transcript", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d_](?:[\w'’&-]|\.(?=\w))*")


def parse_label_line(line: str) -> SpeakerLabel | None:
    """Return the candidate label in `line`, or None. `find_labels` confirms it against the whole document."""
    if _OBVIOUS_SPEECH.match(line):
        return None
    if leading := _LABEL_PREFIX.match(line):
        line = line[leading.end() :]
    if marker := _FOLLOW_UP_MARKER.match(line):
        named = parse_label_line(f"{'Question' if marker[1] else 'Answer'}: {line[marker.end() :]}")
        if named and not is_placeholder(named.name):
            return named
    for style, pattern in _STYLES:
        if not (match := pattern.match(line)):
            continue
        if label := (style is LabelStyle.COLON and _parse_name_last(match[1])) or parse_label(match[1]):
            return label if style is LabelStyle.OWN_LINE else _attach_speech(label, style, line[match.end() :])
    return None


def _parse_name_last(text: str) -> SpeakerLabel | None:
    """Return the label in `text` if its firm or title is first, as in `Northgale Capital (Ada Quill)`, else None."""
    if not (match := _NAME_LAST.fullmatch(text.strip())):
        return None
    details, name = match[1], match[2] or match[3]
    if " " not in name or not is_name(name) or has_firm_word(name) or not is_description(details):
        return None
    first = _split_name_and_details(_strip_leading_marker(details)[1])[0]
    is_affiliation = has_firm_word(first) or (has_title(first) and not is_placeholder(first))
    return SpeakerLabel(name, details) if is_affiliation else None


def strip_timestamps(speech: str) -> str:
    """Return `speech` without timestamps that are in brackets or start a paragraph."""
    return _SPEECH_TIMESTAMP.sub("", speech).lstrip() if ":" in speech else speech


def _attach_speech(label: SpeakerLabel, style: LabelStyle, speech: str) -> SpeakerLabel:
    """Return `label` with `style` and `speech` set.

    A leading timestamp, a bracketed firm or the name after `Q:` is first consumed from `speech`.
    """
    if time := _TIME_FIRST.match(speech):
        speech = speech[time.end() :]
    brackets = _BRACKETS_FIRST.match(speech)
    details = label.details
    if is_placeholder(label.name):
        second = brackets or _UP_TO_COLON.match(speech)
        if named := _parse_nested_label(label.name, second[1] if second else speech):
            label, details, speech = named, named.details, speech[second.end() :] if second else ""
    elif brackets and not details and is_description(brackets[1]):
        details, speech = brackets[1], speech[brackets.end() :]
    return SpeakerLabel(label.name, details, label.marked_role, style, speech)


def _parse_nested_label(outer_name: str, text: str) -> SpeakerLabel | None:
    """Return the label in `text` that is nested after the placeholder `outer_name`, or None.

    The forms are `Q: Name: text`, `Q: (Name) text`, `Q: Name, Firm` and `Operator: Operator: text`.
    """
    inner, marked_role = parse_label(text), _MARKER_ROLES.get(outer_name[0])
    if inner and (inner.name == outer_name or ((marked_role or outer_name == "Speaker") and " " in inner.name)):
        return replace(inner, marked_role=marked_role)
    return None


@lru_cache(maxsize=1024)
def parse_label(text: str) -> SpeakerLabel | None:
    """Parse `text`, a label without speech, into a name and details. Return None if it is not a label."""
    if len(text := text.strip()) > MAX_LABEL_LENGTH:
        return None
    stripped = _LABEL_SUFFIX.sub("", text) if text[-1:] in _LABEL_SUFFIX_ENDS else text
    is_numbered = text.endswith("]") and not stripped.endswith("]")  # StreetEvents appends "[4]" only to labels.
    marked_role, stripped = _strip_leading_marker(stripped)
    name, details = _split_name_and_details(stripped)
    if not (is_placeholder(name) or is_name(name)):
        return None
    if details and not is_numbered and (_EVENT.search(details) or not is_description(details)):
        return None
    return SpeakerLabel(name, details, marked_role)


def _strip_leading_marker(text: str) -> tuple[Role | None, str]:
    """Return the role that a prefix such as `Q - ` or `Question 2:` marks, and the rest of `text`."""
    match = _LEADING_MARKER.match(text)
    if not match or match.end() == len(text):
        return None, text
    rest = text[match.end() :]
    return _MARKER_ROLES.get(match[1][0], Role.MANAGEMENT), rest.removesuffix(")") if match[0].endswith("(") else rest


def _split_name_and_details(text: str) -> tuple[str, str]:
    name, *rest = _SEPARATOR.split(_NAME_SUFFIX.sub(" ", _NICKNAME.sub(r"\1", text)), maxsplit=1)
    details = rest[0].strip(" ,;-–—") if rest else ""
    for opening, closing in ("()", "[]"):
        if details.count(closing) > details.count(opening):
            details = details.replace(closing, "", 1)
    if not is_placeholder(name) and (title_match := _TITLE_IN_NAME.search(name)) and " " in name[: title_match.start()]:
        name, details = name[: title_match.start()], f"{title_match[0].strip()}, {details}".rstrip(", ")
    return name, "" if details == "nan" else details  # pandas writes a missing title as "nan".


def is_description(text: str) -> bool:
    """Return whether `text` has the form of a job title or a firm name, as opposed to speech."""
    if len(text) > MAX_LABEL_LENGTH or text[-1] in "?!…:]" or text.endswith("--") or text[0] == "[":
        return False
    return (text[-1] != "." or bool(_ABBREVIATION.search(text[-8:]))) and _has_no_speech(text)


@lru_cache(maxsize=1024)
def _has_no_speech(text: str) -> bool:
    words = _WORD.findall(text)
    if text.isupper():  # Case is uninformative, so test the vocabulary.
        return bool(words) and _SPEECH_WORDS.isdisjoint(word.lower() for word in words)
    speech_words = (word for word in words if word.islower() and not is_title_word(word))
    excess_word = next(islice(speech_words, len(words) // 8, None), None)
    return bool(words) and not excess_word and words[0].lower() not in ("thank", "thanks", "yes", "okay")


def is_title_line(text: str) -> bool:
    """Return whether `text` is a job title, optionally with a firm."""
    return is_description(text) and has_title(text)


@lru_cache(maxsize=4096)
def is_title_word(word: str) -> bool:
    """Return whether `word` may appear in lower case in a job title or a firm name."""
    return word in _TITLE_WORDS or has_title(word)


def split_role_marker(description: str) -> tuple[str, Role | None]:
    """Return `description` without a trailing Q or A, and the role that this letter marks."""
    match = _TRAILING_MARKER.search(f" {description}")
    return (description[:-1].strip(), _MARKER_ROLES[match[1]]) if match else (description, None)


@lru_cache(maxsize=1024)
def split_title_and_firm(details: str) -> tuple[str | None, str | None]:
    """Return the job title and the firm in `details`, which may give them in either order."""
    details = re.sub(r",? Research Division", "", details, flags=re.IGNORECASE)
    parts = re.split(r" ?(?:--|[;|]) ?| [-–—] ", details)
    if len(parts) == 1 or all(map(has_title, parts)):
        parts = details.split(", ")
    parts = [part.strip() for part in parts if part.strip()]
    title = ", ".join(part for part in parts if has_title(part))
    firm = ", ".join(part for part in parts if not has_title(part))
    return title or None, firm or None
