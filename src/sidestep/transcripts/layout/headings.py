"""Detect headings: of sections, of participant lists, and of the legal boilerplate at the end of a transcript."""

import re
from collections import Counter
from collections.abc import Sequence
from enum import Enum, auto

from sidestep.transcripts.patterns import compile_any
from sidestep.transcripts.person_names import is_placeholder


class Heading(Enum):
    REMARKS = auto()
    QUESTIONS = auto()
    QUESTION = auto()
    """Marks the next turn as a question, whoever its speaker is."""
    ANSWER = auto()
    MANAGEMENT = auto()
    ANALYSTS = auto()
    PARTICIPANTS = auto()
    BOILERPLATE = auto()


LIST_HEADINGS = (Heading.MANAGEMENT, Heading.ANALYSTS, Heading.PARTICIPANTS)

# Matched against a line's letters alone, so spacing ("P R E S E N T A T I O N"), case and punctuation do not matter.
_PEOPLE = "(?:partici?pi?ants?|speakers?|representatives|attendees)"
_HEADINGS = {
    Heading.QUESTION: "question",
    Heading.ANSWER: "answer",
    Heading.QUESTIONS: "(?:analysts?)?(?:questions?(?:and)?answers?|q(?:and)?as?)"
    "(?:session|section|period|operatormessage)?",
    Heading.REMARKS: "presentation(?:operatormessage|session)?|presenterspeech|(?:prepared|opening)remarks|mda"
    "|managementdiscussion(?:section)?|(?:fullconferencecall)?transcript|takeaways|industryglossary",
    Heading.MANAGEMENT: f"(?:company|corporate|management){_PEOPLE}"
    "|(?:company)?executives|presenters|management(?:team)?",
    Heading.ANALYSTS: f"(?:conferencecall|other|analyst|qa){_PEOPLE}|analysts",
    Heading.PARTICIPANTS: f"(?:call)?{_PEOPLE}",
    Heading.BOILERPLATE: "(?:legal|important)?(?:disclaimers?|notices?)|definitions|footnotes?|termsofuse"
    "|ends?|endof(?:transcript|call)|durationminutes"
    "|(?:cautionary(?:note|statements?)(?:regarding|on)?)?forwardlookingstatements?",
}
_KINDS = list(_HEADINGS)
_HEADING = re.compile("|".join(f"({pattern})" for pattern in _HEADINGS.values()))
_NUMBERED_SPEAKER = re.compile(r"(?:speaker|participant)[ _#-]{0,2}\d", re.IGNORECASE)
_NOT_LETTERS = re.compile("[^a-z]+")

_INLINE_HEADING = re.compile(
    r"((?:Company|Corporate|Conference Call) Participants|Questions?[- ](?:and|&)[- ]Answers?(?: Session)?)"
    r":?(?= [A-Z\[])"
)
_BOILERPLATE = compile_any(
    r"disclaimer ?[:–-]|copyright policy|transcript powered by|document \w{20}",
    r"(?:note: )?this (?:article is a transcript|is a transcription|(?:transcript|document) (?:is|has|may|cont))",
    r"the information (?:in the transcript|contained in|herein)",
    r"certain statements (?:in|contained in) this (?:transcript|document)",
    r"[\w ]{1,30} reserves the right to make changes",
    r"\d{1,2} stocks we like|more \w{1,6} analysis$",
    flags=re.IGNORECASE,
)


def find_headings(lines: Sequence[str]) -> dict[int, Heading]:
    """Return the headings in `lines`, keyed by line index."""
    candidates = {index: heading for index, line in enumerate(lines) if line and (heading := parse_heading(line))}
    line_counts = Counter(lines[index] for index in candidates)
    has_both_markers = {Heading.QUESTION, Heading.ANSWER} <= set(candidates.values())
    headings = {}
    for index, heading in candidates.items():
        if heading in (Heading.QUESTION, Heading.ANSWER) and not has_both_markers:
            heading = Heading.QUESTIONS  # One half of a wrapped "Question and Answer" heading.
        # "Analysts" or "Management" repeated throughout a call is a speaker label, not a list heading.
        # So is one directly below a "Question" or "Answer" marker.
        above = candidates.get(index - 1 if lines[index - 1] else index - 2)
        follows_marker = has_both_markers and above in (Heading.QUESTION, Heading.ANSWER, Heading.REMARKS)
        is_label = (follows_marker or line_counts[lines[index]] > 2) and is_placeholder(lines[index].rstrip(":"))
        if not (heading in LIST_HEADINGS and is_label):
            headings[index] = heading
    return headings


def parse_heading(line: str) -> Heading | None:
    """Return the `Heading` type of `line`, or None. The last line of a wrapped sentence is not a heading."""
    if line[0].islower():
        return None
    is_short = len(line) <= 70 and line[-1] not in ".?,;" and "..." not in line
    if is_short and (match := _HEADING.fullmatch(_NOT_LETTERS.sub("", line.lower()))) and match.lastindex:
        kind = _KINDS[match.lastindex - 1]
        return None if kind in LIST_HEADINGS and _NUMBERED_SPEAKER.search(line) else kind
    return Heading.BOILERPLATE if _BOILERPLATE.match(line.lstrip("[(* ")) else None


def split_inline_headings(lines: Sequence[str]) -> list[str]:
    """Return `lines` with each common heading on its own line, for text that has lost its line breaks."""
    return [part.strip() for line in lines for part in (_INLINE_HEADING.split(line) if len(line) > 200 else (line,))]
