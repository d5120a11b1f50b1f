"""Helpers that build regular expressions and sets from long lists of phrases and words.

Every repetition in the reader's patterns is bounded, or runs on a bounded slice, so matching takes linear time.
"""

import re
from collections.abc import Iterable


def compile_any(*phrases: str, flags: int = 0) -> re.Pattern[str]:
    return re.compile("|".join(phrases), flags)


def normalize_speech(text: str) -> str:
    """Return `text` in lower case with ASCII apostrophes, the form that the speech patterns expect."""
    return text.lower().replace("’", "'").replace("\ufffd", "'")


class PhraseMatcher:
    """Patterns for normalized speech. `keywords` is a fast prefilter: every match must contain one of them."""

    def __init__(self, *phrases: str, keywords: tuple[str, ...] = ("",)) -> None:
        self._pattern, self._keywords = compile_any(*phrases), keywords

    def is_in(self, text: str) -> bool:
        lowered = normalize_speech(text)
        for keyword in self._keywords:
            if keyword in lowered:
                return bool(self._pattern.search(lowered))
        return False


def join_literals(texts: Iterable[str]) -> str:
    """Return a pattern that matches any of the literal `texts`, longest first."""
    return f"(?:{'|'.join(map(re.escape, sorted(texts, key=len, reverse=True)))})"


def build_word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())
