"""The three filter stages with which the EvasionBench paper selects its training pairs.

They must never be a default when scoring a call, because they drop one-line refusals.
"""

import re
from dataclasses import dataclass

from sidestep.records import Pair

REASONS = (
    EMPTY := "1_empty",
    OPERATOR := "1_operator",
    PLEASANTRY := "1_pleasantry",
    NO_QUESTION_MARK := "2_no_question_mark",
    SHORT_ANSWER := "2_short_answer",
    MARKER := "2_transcription_marker",
    SHORT_PAIR := "3_short_pair",
)
"""The drop reasons, each prefixed with its stage number. A pair that fails several filters counts under the first."""

_MARKER_PATTERN = re.compile(
    r"[\[(]\s*(?:indiscernible|inaudible|unintelligible|ph|phonetic|audio gap|technical difficult(?:y|ies))\b",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True, kw_only=True)
class PaperFilter:
    """The paper's filters. Its thresholds are an answer of over 30 characters and a pair of at least 500."""

    min_answer: int = 31
    min_pair: int = 500

    def get_drop_reason(self, pair: Pair) -> str | None:
        """Return the reason of the first filter that `pair` fails, or None if it passes all."""
        from sidestep.transcripts import is_pleasantry

        question, answer = pair.question.strip(), pair.answer.strip()
        if not question or not answer:
            return EMPTY
        if "operator" in ((pair.analyst or "").lower(), (pair.respondents or "").lower()):
            return OPERATOR
        if is_pleasantry(question):
            return PLEASANTRY
        if "?" not in question:
            return NO_QUESTION_MARK
        if len(answer) < self.min_answer:
            return SHORT_ANSWER
        if _has_marker(question) or _has_marker(answer):
            return MARKER
        return SHORT_PAIR if len(question) + len(answer) < self.min_pair else None


def _has_marker(text: str) -> bool:
    return ("[" in text or "(" in text) and _MARKER_PATTERN.search(text) is not None  # `in` is 100 times faster.
