"""Quotations of an ask and its evidence, extended with adjacent sentences so that they can be read alone."""

import re
from typing import NamedTuple

from sidestep.records import Ask, Pair
from sidestep.reports.call.exchange import find_evidence_offset, list_answer_turns, truncate_text
from sidestep.sentences import split_sentences

MAX_CHARACTERS = 700
_MIN_WORDS = 12
_MIN_ASK_WORDS = 18  # A short ask usually takes its subject from the sentence before it.
_MAX_CONTEXT_SENTENCES = 2
_MAX_CONTEXT_WORDS = 60
_MIN_CONTEXT_WORDS = 5  # A shorter sentence before the quotation is usually a greeting.

# "That" is a reference at the start or end of a clause or after a preposition, and otherwise usually a conjunction.
_REFERENCE = re.compile(
    r"\b(?:those|these|them|if so)\b|\b(?:that|this|there|it)[,.?]"
    r"|\b(?:of|on|about|to|in|for|from|with|is|was|does|did|will|would|can|could) (?:that|it)\b"
    r"|^(?:(?:and|but|so),? )*(?:that|this|it|they|or)\b",
    re.IGNORECASE,
)


class Quote(NamedTuple):
    """A sentence with the context `before` and `after` it, and its speaker if known."""

    speaker: str
    before: str
    sentence: str
    after: str = ""

    @property
    def text(self) -> str:
        """The non-empty values of `before`, `sentence` and `after`, joined by spaces."""
        return " ".join(filter(None, (self.before, self.sentence, self.after)))


def quote_ask(pair: Pair, ask: Ask, previous_ask: Ask | None = None) -> Quote:
    """Return a `Quote` of `ask.text`, with the preceding sentences of `pair.question` that it depends on.

    If it refers back beyond its own turn, the context is `previous_ask`, from the pair that `pair` follows.
    """
    speaker = ", ".join(filter(None, (pair.analyst, pair.analyst_firm)))
    preceding = pair.question[: max(pair.question.find(ask.text), 0)]
    before = _select_preceding(preceding, ask.text)
    if previous_ask and not before and _REFERENCE.search(ask.text):
        before = f"[After asking: {truncate_text(previous_ask.text, MAX_CHARACTERS)}]"
    return Quote(speaker, before, truncate_text(ask.text, MAX_CHARACTERS))


def quote_evidence(pair: Pair, ask: Ask) -> Quote | None:
    """Return a `Quote` of `ask.evidence` with context from its turn of `pair.answer`, or None without evidence."""
    if not ask.evidence:
        return None
    sentence = truncate_text(ask.evidence, MAX_CHARACTERS)
    start = find_evidence_offset(pair, ask)
    end = start + len(ask.evidence)
    turn = next((turn for turn in list_answer_turns(pair) if turn.start <= start and end <= turn.end), None)
    speaker = ask.respondent or (turn and turn.speaker) or (pair.respondents or "").replace("; ", " or ")
    if turn is None or (turn.speaker is None and ";" in (pair.respondents or "")):
        return Quote(speaker, "", sentence)  # An adjacent sentence could be another speaker's.
    before = _select_preceding(pair.answer[turn.start : start], sentence) if _REFERENCE.search(sentence) else ""
    is_short = _count_words(f"{before} {sentence}") < _MIN_WORDS
    following = split_sentences(pair.answer[end : turn.end]) if is_short else []
    return Quote(speaker, before, sentence, truncate_text(following[0], MAX_CHARACTERS) if following else "")


def _select_preceding(text: str, sentence: str) -> str:
    """Return the end of `text` as context if `sentence` is short or contains a back-reference, else ""."""
    context: list[str] = []
    is_dependent = _count_words(sentence) < _MIN_ASK_WORDS or bool(_REFERENCE.search(sentence))
    for previous in reversed(split_sentences(text)[-_MAX_CONTEXT_SENTENCES:] if is_dependent else []):
        if _count_words(previous) < _MIN_CONTEXT_WORDS:
            break
        context.insert(0, previous)
        if _count_words(" ".join(context)) >= _MIN_WORDS:
            break
    words = " ".join(context).split()
    return " ".join(words if len(words) <= _MAX_CONTEXT_WORDS else ["…", *words[-_MAX_CONTEXT_WORDS:]])


def _count_words(text: str) -> int:
    return len(text.split())
