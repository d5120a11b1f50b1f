"""A list of common English words, which distinguishes words from names and from fragments of words."""

import re
from functools import cache, lru_cache
from operator import add
from pathlib import Path

WORD_LIST_PATH = Path(__file__).with_name("words.txt")

_MIN_SAMPLE_WORDS = 25
_MAX_UNKNOWN_FRACTION = 0.3
"""About 2% of the lower-case words in speech are not listed."""
_TRAILING_LETTERS = re.compile(r"(?<![\w'’-])[A-Za-z][a-z]*+$")


@cache
def load_words() -> frozenset[str]:
    return frozenset(WORD_LIST_PATH.read_text(encoding="ascii").split())


def is_common_word(word: str) -> bool:
    """Return whether `word` is in the vocabulary, ignoring case, trailing punctuation and a contraction suffix."""
    return word.lower().replace("’", "'").partition("'")[0].rstrip(".,;:?!") in load_words()


def measure_unknown_fraction(text: str) -> float:
    """Return the out-of-vocabulary fraction of the lower-case words in `text`, or 0 below `_MIN_SAMPLE_WORDS`."""
    words = list(filter(str.isalpha, filter(str.islower, text.split())))
    if len(words) < _MIN_SAMPLE_WORDS:
        return 0.0
    return 1 - sum(map(load_words().__contains__, words)) / len(words)


@lru_cache(maxsize=1024)
def is_unreadable(text: str) -> bool:
    """Return whether `text` is mostly word fragments, another language, or the symbols of a wrong font encoding."""
    if measure_unknown_fraction(text) > _MAX_UNKNOWN_FRACTION:
        return True
    if len(text) < 16 * _MIN_SAMPLE_WORDS or " the " in text or " and " in text:
        return False
    tokens = [token for token in text.split() if not token.strip("$%().,-").replace(",", "").replace(".", "").isdigit()]
    return 10 * sum(len(token) for token in tokens if len(token) > 1 and is_common_word(token)) < sum(map(len, tokens))


def join_split_words(text: str) -> str:
    """Return `text` without the stray spaces in words such as `Sept ember`, where one part alone is not a word."""
    words, lines = load_words(), text.split("\n")
    for index, line in enumerate(lines):
        # Few lines have adjacent tokens that form a word, and this test runs without a Python loop.
        tokens = line.lower().replace(",", "").replace(".", "").replace("?", "").split(" ")
        if not words.isdisjoint(map(add, tokens, tokens[1:], strict=False)):
            joined: list[str] = []
            for token in line.split(" "):
                if joined and token[:1].islower() and _is_split_word(joined[-1], token):
                    joined[-1] += token
                else:
                    joined.append(token)
            lines[index] = " ".join(joined)
    return "\n".join(lines)


def _is_split_word(left: str, right: str) -> bool:
    words = load_words()
    head, tail = left.lower(), right.rstrip(".,;:?!")
    if head + tail not in words or (head in words and tail in words):
        return False
    if head == "et" or (len(head) == 1 and left[-1].isupper() and tail in words):  # "et cetera", "plan B and"
        return False
    return bool(head) and _TRAILING_LETTERS.search(left) is not None
