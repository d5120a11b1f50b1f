"""Find speaker labels by searching for the speakers' names, wherever they are in a line.

This is the alternative to `label_detection`, which parses each line alone. It ignores line breaks, case and spacing,
and extends each name over the adjacent firm, title, timestamp and punctuation.
"""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from sidestep.records import Role
from sidestep.transcripts.gaps import GAP_MARKER
from sidestep.transcripts.layout.headings import find_headings, split_inline_headings
from sidestep.transcripts.layout.label_parser import TIMESTAMP, LabelStyle, SpeakerLabel, is_description
from sidestep.transcripts.layout.lines import estimate_wrap_width
from sidestep.transcripts.layout.speaker_lexicon import build_lexicon
from sidestep.transcripts.layout.unmarked_labels import is_mention, trim_speech
from sidestep.transcripts.patterns import join_literals
from sidestep.transcripts.person_names import PLACEHOLDER_LABEL, format_name, has_title, make_name_key

_TITLE_WORD = (
    r"(?:Chief|Officer|President|Vice|Senior|Executive|Financial|Finance|Operating|Operations|Technology|Commercial"
    r"|Marketing|Accounting|Revenue|Investor|Relations|Director|Managing|Chair(?:man|woman|person)?|(?:Co-)?Founder"
    r"|Head|Group|General|Counsel|Treasurer|Secretary|Corporate|Interim|Deputy|Manager|Analyst|Research|Equity|Division"
    r"|C[EFOTM]O|[SE]?VP|IR|MD)\b(?!\s(?!and\s|of\s)[a-z])"
)
_TITLE = re.compile(rf"{_TITLE_WORD}(?:(?:,|\sand|\sof|\s&)?\s{_TITLE_WORD}){{0,12}}")
_FIRM_SUFFIX = r"(?:,?\s(?:Inc|Ltd|Limited|LLC|LLP|Corp|Corporation|Group|Securities|Capital|Markets)\b){0,3}"
_FIRM_END = r"(?:(?<=\bCo)\.|(?<=Inc|Ltd)\.|(?<=Corp)\.)?+(?!\w|\s(?!{names})[a-z])"
_HONORIFIC = r"(?:(?i:dr|mrs?|ms|prof)\.?\s)?"
_SEPARATORS = re.compile(rf"(?:{TIMESTAMP}|[\s,;|/()–—-]){{0,40}}+")
_TERMINATED = re.compile(rf"((?:{TIMESTAMP}|[^:^\]>?!]){{0,220}}+)([:^\]>])(?:>?:|>)?")
_BRACKETED = re.compile(r"[^()]{2,120}(?=\))")
_TRAILING_PUNCTUATION = re.compile(rf"(?:\s{{0,2}}(?:{TIMESTAMP}|\)|--?(?=\s)|[–—])){{0,4}}+")
_SPEECH_START = re.compile(r"\s{0,3}(?:(?!Instructions)[A-Z\d\[(“\"$]|\Z)")
_TIMESTAMP = re.compile(TIMESTAMP)
_MARKER_ROLES = {"Q": Role.ANALYST, "A": Role.MANAGEMENT}
_MAX_DETAILS = 5


def find_anchored_labels(lines: Sequence[str]) -> tuple[list[str], dict[int, SpeakerLabel]]:
    """Return `lines` rewritten with each label on its own line, and the labels keyed by line index."""
    lines = split_inline_headings(lines)
    scanner = _LabelScanner(lines)
    boundaries = {*find_headings(lines), *(n for n, line in enumerate(lines) if line.startswith(GAP_MARKER))}
    rewritten: list[str] = []
    labels: dict[int, SpeakerLabel] = {}
    start = 0
    for end in (*sorted(boundaries), len(lines)):
        for label, speech in scanner.split_text("\n".join(lines[start:end])):
            if label:
                if speech and not is_description(speech.replace("\n", " ")[:200]):  # Else it is in a participant list.
                    labels[len(rewritten)] = label
                rewritten.append(" - ".join(filter(None, (label.name, label.details))))
            rewritten += [line.strip() for line in speech.split("\n")]
        rewritten += lines[end : end + 1]
        start = end + 1
    return rewritten, labels


def _join_phrases(phrases: Iterable[str]) -> str:
    """Return a case-insensitive pattern for any of `phrases`, with optional spaces. Empty `phrases` never match."""
    return "(?i:" + join_literals([*phrases] or ["\0"]).replace(r"\ ", r"\s{0,2}") + ")"


class _LabelScanner:
    def __init__(self, lines: Sequence[str]) -> None:
        lexicon = build_lexicon("\n".join(lines))
        self._spellings = {"".join(make_name_key(name)): name for name in lexicon.people}
        self._full_line_length = 0.75 * (estimate_wrap_width(lines) or math.inf)
        names = rf"(?:{_join_phrases(lexicon.people)}|{PLACEHOLDER_LABEL})(?![a-zà-ÿ])"
        firms = _join_phrases(lexicon.firms) + _FIRM_SUFFIX + _FIRM_END.format(names=names)
        self._name, self._firm = re.compile(names), re.compile(firms)
        self._label_start = re.compile(
            rf"(?<![^\W\d])(?:{TIMESTAMP}:?\s(?:- )?)?(?:(?P<marker>[QA])\s?[-–—:]\s{{0,2}})?(?P<bracket>\[|<<?)?"
            rf"(?:(?P<first>{firms}|{_TITLE.pattern})(?:\s{{1,2}}\(|,\s|\s[-–—]{{1,2}}\s))?"
            rf"{_HONORIFIC}(?P<name>{names})"
        )

    def split_text(self, text: str) -> Iterator[tuple[SpeakerLabel | None, str]]:
        """Yield (None, the text before the first label), then each label in `text` with its speech."""
        previous, speech_start, offset = None, 0, 0
        while match := self._label_start.search(text, offset):
            offset = match.end()
            if parsed := self._parse_label(match):
                yield previous, text[speech_start : match.start()].strip()
                previous, speech_start = parsed
                offset = speech_start
        yield previous, text[speech_start:].strip()

    def _parse_label(self, match: re.Match[str]) -> tuple[SpeakerLabel, int] | None:
        """Return the label that `match` starts and the offset of its speech, or None if it only mentions the name."""
        text = match.string
        if is_mention(text, match.start()) or text[max(match.start() - 2, 0) : match.start()].startswith(","):
            return None
        name = self._spellings.get("".join(make_name_key(match["name"]))) or format_name(
            " ".join(match["name"].split())
        )
        label = SpeakerLabel(name, marked_role=_MARKER_ROLES.get(match["marker"]), style=LabelStyle.ANCHORED)
        if not (parsed := self._parse_terminated_details(match)):
            parsed = self._parse_bare_details(text, match.end())
            if not _SPEECH_START.match(text, parsed[1]) and not self._name.match(text, parsed[1] + 1):
                return None
        details = " - ".join(filter(None, (match["first"], parsed[0])))
        return replace(label, details=" ".join(details.split())), parsed[1]

    def _parse_terminated_details(self, match: re.Match[str]) -> tuple[str, int] | None:
        """Return the details between the name in `match` and a terminator, such as a colon, and the end offset.

        Return None if there is no terminator, or if the text before it is not a title or firm.
        """
        rest = _TERMINATED.match(match.string, match.end())
        if not rest or (rest[2] in "]>" and not match["bracket"]) or self._name.search(rest[1]):
            return None
        details = " ".join(_TIMESTAMP.sub("", rest[1]).split()).strip(" ,;|()–—-")
        return (details, rest.end()) if not details or is_description(details) else None

    def _parse_bare_details(self, text: str, end: int) -> tuple[str, int]:
        """Return the firm and title after the name that ends at offset `end` of `text`, and their end offset."""
        details: list[str] = []
        while len(details) < _MAX_DETAILS and (separators := _SEPARATORS.match(text, end)):
            start = separators.end()
            separator = _TIMESTAMP.sub("", separators[0])
            is_last = _TIMESTAMP.search(separators[0]) and "\n" not in separator
            if is_last or not (detail := self._match_detail(text, start, separator, is_first=not details)):
                break
            details.append(detail)
            end = start + len(detail)
        trailing = _TRAILING_PUNCTUATION.match(text, end)
        return " - ".join(details), trailing.end() if trailing else end

    def _match_detail(self, text: str, start: int, separator: str, is_first: bool) -> str:
        """Return the firm or title at offset `start` of `text`, after `separator`, or "" if there is none.

        `is_first` is true for the first detail after the name.
        """
        if self._name.match(text, start):
            return ""
        if separator.endswith("(") and (bracketed := _BRACKETED.match(text, start)) and is_description(bracketed[0]):
            return bracketed[0]
        rest = text[start : start + 250].partition("\n")[0]
        line_length = len(text[max(start - 250, 0) : start].rpartition("\n")[2]) + len(rest)
        is_separated = bool(separator.strip(" )\n")) or ("\n" in separator and (is_first or has_title(rest)))
        is_whole_line = is_separated and bool(rest) and line_length < self._full_line_length
        if is_whole_line and is_description(rest) and not self._name.search(rest):
            return rest.rstrip(" ,–—-")
        if known := self._firm.match(text, start):
            return known[0]
        if (title := _TITLE.match(text, start)) and has_title(title[0]):
            return title[0]
        has_dash = any(dash in separator for dash in "-–—")
        return trim_speech(self._name.split(rest, maxsplit=1)[0]).rstrip() if has_dash and is_first else ""
