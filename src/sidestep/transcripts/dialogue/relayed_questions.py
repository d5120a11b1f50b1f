"""Detect questions that the operator or host asks, either relayed for someone else or their own."""

import re
from collections.abc import Iterator

from sidestep.transcripts.dialogue import dialogue_acts, operator_phrases
from sidestep.transcripts.dialogue.dialogue_acts import count_words, extract_content, has_question, split_sentences
from sidestep.transcripts.dialogue.operator_phrases import HANDOFF_WINDOW, ORDINAL, has_introduction
from sidestep.transcripts.patterns import PhraseMatcher, compile_any, normalize_speech

_RELAY_PREFILTER = re.compile("uestion| one| ask| know| writes")
_RELAY_PHRASE = compile_any(
    rf"{ORDINAL} (?:\w+ ){{0,2}}(?:question|one)\b",
    r"\basks\b|is asking|would like to know|wants to know|\bwrites\b",
    r"questions? (?:\w+ ){0,4}(?:via|on|through) (?:the |our )?(?:web|chat|online|e-?mail|say)",
    r"questions? (?:\w+ ){0,4}from (?:the |our )?(?:web|chat|online|e-?mail|retail|say|investor|shareholder)",
    r"(?:have|received|got|is) (?:a|another|some|several|two) questions?\b|question (?:here )?(?:is |comes )?from",
)
_ANNOUNCEMENT = PhraseMatcher(
    r"(?<!your )(?<!my )(?:next|another|final|last) question(?:,? (?:\w+ ){0,3}(?:from|asks)\b| is[,:]| reads|:)",
    r"question (?:\w+ ){0,3}(?:from|via|on) the (?:web|chat)",
    keywords=("next question", "another question", "final question", "last question", "the web", "the chat"),
)
_PROCEDURAL_TERM = PhraseMatcher(
    r"\b(?:questions?|participants?|line|call|phone|hear|audible|mute|muted|unmute|handset|queue|screen|slides)\b",
    r"\b(?:remarks|comments|words|to add|add any\w*|proceed|continue|begin|shall (?:we|i)|go ahead|repeat)\b",
)
_EXTERNAL_SOURCE = re.compile(
    r"\b(?:web\w*|chat|online|e-?mail\w*|asks|submitted|(?:question|one) (?:\w+ ){0,2}from)\b"
)
_QUESTION_PART = re.compile(r"\b(?:first|second|third|other|follow-up) (?:\w+ )?(?:question|one|part)|\bto you\b")
_MAX_PROCEDURAL_WORDS = 30
"""A longer question is about the business, even if it has a word such as `continue` or `line`."""
_MAX_QUESTION_GAP = 250
_MIN_QUESTION_WORDS = 6


def find_relayed_question(text: str) -> int | None:
    """Return the offset at which `text` starts to relay someone else's question, or None if it relays none."""
    for start, sentence in split_sentences(text) if _RELAY_PREFILTER.search(text) else ():
        if match := _RELAY_PHRASE.search(normalize_speech(sentence)):
            rest = text[start + match.end() :]
            if "?" not in rest and operator_phrases.is_closing(text[start:]):
                return None
            if not has_question(rest) and has_introduction(sentence):
                rest = text[start + len(sentence) :]  # The first sentence only introduces the questioner.
            is_question = has_question(rest) or not has_introduction(rest)
            return start if is_question and count_words(extract_content(rest)) >= _MIN_QUESTION_WORDS else None
    return None


def has_business_question(text: str) -> bool:
    """Return whether `text` contains a question that is not about the connection or the call's procedure."""
    sentences = extract_content(text) if "?" in text else []
    questions = [sentence for sentence in sentences if sentence.endswith("?") and not _is_procedural_sentence(sentence)]
    return count_words(questions) >= _MIN_QUESTION_WORDS


def _is_procedural_sentence(sentence: str) -> bool:
    return sentence.count(" ") < _MAX_PROCEDURAL_WORDS and _PROCEDURAL_TERM.is_in(sentence)


def is_procedural(text: str) -> bool:
    """Return whether `text` contains questions, all about the connection or the call's procedure."""
    return "?" in text and not has_business_question(text)


def find_question_start(text: str) -> int:
    """Return the offset of the question in `text`, an operator's turn that includes unlabelled analyst speech."""
    start = 0
    for offset, sentence in split_sentences(text[:HANDOFF_WINDOW]):
        if "?" in sentence:
            break
        if (
            operator_phrases.parse_introduction(sentence)[1]
            or has_introduction(sentence)
            or (start and not extract_content(sentence))
        ):
            start = offset + len(sentence)
    return start


def has_question_announcement(text: str) -> bool:
    """Return whether `text` explicitly announces a new questioner, as opposed to the next part of a question."""
    return _ANNOUNCEMENT.is_in(text)


def is_partial_handoff(text: str) -> bool:
    """Return whether `text` delegates part of the current question to a colleague, instead of starting a new one."""
    lowered = normalize_speech(text)
    return not _EXTERNAL_SOURCE.search(lowered) and bool(_QUESTION_PART.search(lowered[:150]) or not has_question(text))


def split_self_answers(text: str) -> Iterator[tuple[str, str]]:
    """Yield (question, answer) for each question relayed in `text`. The answer is the speaker's own, or empty."""
    starts = (start for start, sentence in split_sentences(text) if start and has_question_announcement(sentence[:200]))
    start = 0
    for end in (*starts, len(text)):
        question, answer = _split_question_and_answer(text[start:end].rstrip())
        if answer or end == len(text):
            yield question, answer
            start = end
        elif end - start > HANDOFF_WINDOW:
            start = end  # Discard a question that was not answered.


def _split_question_and_answer(text: str) -> tuple[str, str]:
    end = text.find("?") + 1
    while end and (next_end := text.find("?", end, end + _MAX_QUESTION_GAP) + 1):
        end = next_end
    rest = text[end:].lstrip('"” \n')
    if not end or len(rest) <= _MAX_QUESTION_GAP / 2:
        return text, ""
    is_handoff = dialogue_acts.is_handoff(extract_content(rest[-HANDOFF_WINDOW:])[-1:])
    return (text, "") if is_handoff else (text[: len(text) - len(rest)].rstrip(), rest)
