"""Detect the phrases that moderate a call: introducing an analyst, moving to the next question, and closing."""

import re
from collections.abc import Iterator
from functools import lru_cache

from sidestep.transcripts.dialogue.dialogue_acts import count_words, extract_content, is_pleasantry, split_sentences
from sidestep.transcripts.patterns import PhraseMatcher
from sidestep.transcripts.person_names import has_title, is_name

ORDINAL = r"(?:first|next|last|final|following|follow-up|another|one more)"
_INTRODUCTION = PhraseMatcher(
    rf"{ORDINAL} (?:\w+ )?(?:questions?|caller|questioner|participant)\b[^.?!]{{0,40}}?\b(?:from|to|with|of|by)\b",
    rf"{ORDINAL} (?:one|call) (?:is|comes|will come|would be) from",
    r"(?:from|to|on|is|have) the line of|line is (?:now )?(?:open|live)",
    r"(?:go|move|turn|going|moving)(?: on| over| now)? to our next",
    r"(?:go|move|hear)(?: on)? (?:next|now|first) (?:to|from)",
    r"next,? (?:we have|we'll|we will|up|is|in line)|(?:have|take) a question from",
    r"with your question|unmute your|ask your question",
    keywords=("question", "next", " line", "caller", "participant", " from", "now to", "first to", "unmute"),
)
_TRANSITION = PhraseMatcher(
    r"(?<!the )(?<!an )\boperator\b[^.?!]{0,60}(?:question|caller)|^(?:okay,? )?operator\W*$",
    r"(?:next|last|final) (?:question|caller)(?:,? please|,? operator|\W*$)",
    r"time for (?:\w+ ){1,4}questions?",
    r"(?:take|have|to|for) (?:the|our) (?:next|last|final) (?:question|caller|analyst)(?:,? \w+){0,4}\W*$",
    keywords=("operator", "question", "caller", "analyst"),
)
_CALLER_PHRASE = re.compile(
    r"(?:uestion (?:[a-z']{1,10},? ){0,5}?(?:from|to)|ext,? (?:we have|up is|(?:we'll go )?to|from)"
    r"| the line of|(?:move|go) (?:on|next|now) to) (?=[A-Z])"
)
_PRESENTER = re.compile(r", (?:our|the company's) (?:C[A-Z]O|Chief|President|Chair|Head|VP|Vice|Executive)")
_FIRST_INTRODUCTION = re.compile(r"irst question (?:\w+ ){0,4}from ")
_TRANSITION_PREFILTER = re.compile("ext |ast |inal |time for|a question from")
_CLOSING = PhraseMatcher(
    r"(?:no|(?:not|n't) (?:\w+ ){1,2}any) (?:further|more|other|additional) (?:\w+ )?questions?",
    r"(?:concludes?|wraps? up|end of) (?:\S+ ){0,3}(?:call|conference|session|q&a|question|webcast)",
    r"(?:closing|concluding) (?:remarks?|comments?|words|thoughts)|(?:final|last) (?:remarks|words)|final comments",
    r"all the time we have|we(?:'re| are|'ve run| have run) out of time|to wrap things up",
    r"brings us to (?:the end|a close|the top of the hour)|if there(?:'s| is) nothing (?:else|further)",
    r"that(?:'s| is| was) (?:all (?:of )?(?:our|the)|(?:our|the) (?:last|final)) (?:question|caller)",
    r"(?:addressed|answered) all (?:of )?(?:the|your) questions",
    r"thanks?(?: \S+){0,6} for (?:joining|attending|participating|listening|dialing|tuning|being (?:with us|on the))",
    r"(?:thanks?(?: \S+){0,6} for|appreciate) (?:all )?(?:your|the) (?:\w+ )?"
    r"(?:time|interest|participation|attention)(?: today| this| in| and|\W*$)",
    r"(?:thank you|thanks)(?: very much| again)?,? (?:to )?(?:all|every(?:one|body))\b",
    r"^\W*(?:\w+,? ){0,3}(?:in closing|to close(?: out)?,|to wrap up)",
    r"(?:before we|let me|i'll|i'd like to) (?:just )?(?:close|end|wrap|conclude|sign off)(?: up| out)?"
    r"(?:,| the call| today| by| with)",
    r"a replay of|may (?:now )?disconnect|see you (?:all )?next (?:quarter|time)",
    r"^(?:\w+ ){1,2}look forward to (?:speaking|talking|seeing)(?: \w+){0,3} (?:you|everyone)",
    keywords=(
        *("question", "conclud", "wrap", "end of", "clos", "final ", " time", "thank", "appreciate", " end"),
        *("sign off", "replay", "disconnect", "see you", "look forward", "last ", "the hour", "nothing"),
    ),
)
_OPERATOR_PHRASE = PhraseMatcher(
    r"operator instructions|listen-only|press (?:the )?(?:star|\*)", r"may (?:now )?disconnect|line is (?:now )?open"
)
_INTERRUPTION = PhraseMatcher(
    r"interrupt|pardon|sorry|audible|audio|handset|muted?\b|(?:re|dis|stay )connected|stand by",
    r"(?:join|return to) the|(?:sir|ma'am|management),? (?:please|you may)",
)

_NAME_WORD = r"[A-Z][\w'’-]{1,25}"
_NAME = rf"(?:[A-Z]\. ?){{0,3}}{_NAME_WORD}(?: (?:(?:van|von|de|der|da|di|[A-Z]\.) ){{0,2}}{_NAME_WORD}){{0,3}}?"
_FIRM = r"(?:[A-Z&](?:[\w&'’-]{0,25}+|\.)\.?(?<![a-z]{3}\.)(?:,? (?:and |of )?(?=[A-Z&]))?){1,8}"
_NAME_AND_FIRM = re.compile(
    r"(?:^|\b(?:from|to|of|is|have|be|with|by) )(?:(?:Mr|Ms|Mrs|Dr)\.? )?"
    rf"({_NAME})(?:(?:, | - | \(|,? (?:with|from|of|at) )(?:the )?({_FIRM})|[.,?]|$| who)"
)
_LAST_NAME_PAIR = re.compile(rf"{_NAME_WORD} {_NAME_WORD}$")
HANDOFF_WINDOW = 400
"""The number of characters at the end of a turn that are searched for a handoff."""


def has_introduction(text: str) -> bool:
    """Return whether `text` ends with a phrase that introduces a questioner."""
    return _INTRODUCTION.is_in(text[-HANDOFF_WINDOW:])


def has_named_introduction(text: str) -> bool:
    """Return whether `text` ends by introducing a questioner by name."""
    return has_introduction(text) and parse_introduction(text)[0] is not None


def is_first_introduction(text: str) -> bool:
    """Return whether `text` ends by introducing the first questioner by name."""
    return bool(_FIRST_INTRODUCTION.search(text[-HANDOFF_WINDOW:])) and parse_introduction(text)[0] is not None


def has_operator_phrase(text: str) -> bool:
    return _OPERATOR_PHRASE.is_in(text[:2000])


def is_closing(text: str) -> bool:
    """Return whether `text` announces the end of the Q&A or the call."""
    return any(_CLOSING.is_in(sentence) for _, sentence in split_sentences(text[:HANDOFF_WINDOW]))


@lru_cache(maxsize=64)
def parse_introduction(text: str) -> tuple[str | None, str | None]:
    """Return the name and firm of the questioner whom the end of `text` introduces. Either is None if absent.

    The forms are "Our next question comes from Ada Quill with Northgale" and "Ada Quill, Northgale".
    """
    for _, sentence in reversed(split_sentences(text[-HANDOFF_WINDOW:])):
        for match in _NAME_AND_FIRM.finditer(sentence) if not sentence[1:].islower() else ():
            name, firm = match.groups()
            has_full_name = firm and " " in name
            is_introduced = match.start(1) > 0 and ("question" in sentence or _INTRODUCTION.is_in(sentence))
            if (has_full_name or is_introduced) and is_name(name) and not name.isupper():
                return name, firm.rstrip(" ,.") if firm and not has_title(firm) else None
    return None, None


def iter_introductions(text: str) -> Iterator[tuple[str, str | None]]:
    """Yield the name and firm of each questioner who is introduced anywhere in `text`."""
    for match in _CALLER_PHRASE.finditer(text):
        name, firm = _parse_caller(text, match)
        if name:
            yield name, firm


def iter_caller_introductions(text: str) -> Iterator[tuple[int, str]]:
    """Yield the offset and name of each introduction in `text` that has a full name and a firm."""
    for match in _CALLER_PHRASE.finditer(text):
        name, firm = _parse_caller(text, match)
        if name and firm and " " in name:
            yield match.start(), name


def _parse_caller(text: str, phrase: re.Match[str]) -> tuple[str | None, str | None]:
    return parse_introduction("question from " + split_sentences(text[phrase.end() : phrase.end() + 150])[0][1])


def iter_presenters(text: str) -> Iterator[str]:
    """Yield each name in `text` that is presented with a title, as in "Nora Halvorsen, our CFO"."""
    for title in _PRESENTER.finditer(text):
        if (name := _LAST_NAME_PAIR.search(text[max(title.start() - 60, 0) : title.start()])) and is_name(name[0]):
            yield name[0]


def strip_transition(text: str) -> str:
    """Return `text` without a trailing transition such as "Operator, next question"."""
    ending = text[-160:]
    if "perator" not in ending and not ("uestion" in ending and _TRANSITION_PREFILTER.search(ending)):
        return text
    start = max(len(text) - HANDOFF_WINDOW, 0)
    for offset, sentence in split_sentences(text[start:])[-3:]:
        is_whole = offset or not start
        if is_whole and (_TRANSITION.is_in(sentence) or has_named_introduction(sentence)):
            return text[: start + offset].rstrip()
    return text


def strip_closing_remarks(text: str, min_sentences: int) -> str:
    """Return `text` without its closing remarks. The first `min_sentences` sentences are always kept."""
    for start, sentence in split_sentences(text)[min_sentences:]:
        if _CLOSING.is_in(sentence):
            kept = text[:start].rstrip()
            return kept if min_sentences or count_words(extract_content(kept)) > 25 else ""
    return text


def is_interruption(text: str) -> bool:
    """Return whether an operator's `text` is a pleasantry, or concerns the connection or the queue."""
    return is_pleasantry(text) or _INTERRUPTION.is_in(text[:HANDOFF_WINDOW])


def is_exchange_boundary(text: str) -> bool:
    """Return whether an operator's `text` closes the Q&A or introduces a questioner, even by name and firm alone."""
    return has_introduction(text) or parse_introduction(text)[1] is not None or is_closing(text)
