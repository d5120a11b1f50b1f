"""Normalization of tickers, names, ids and text, which vendors spell differently."""

import re
import unicodedata
from functools import lru_cache

from sidestep.tables.cell_parsing import is_missing

_LEGAL_FORMS = {
    *("inc", "incorporated", "corp", "corporation", "co", "company", "ltd", "limited", "plc", "llc", "lp"),
    *("nv", "sa", "ag", "se", "ab", "asa", "oyj", "spa", "the", "and"),
}
_AMERICAN_LISTING = re.compile(r"^(?:NASDAQ\w*|NYSE\w*|AMEX)\s*:\s*|(?:\.(?:O|OQ|N)|[- ]US)$")
_NUMBER = re.compile(r"0*(\d+)(?:\.0*)?")
_NON_ALPHANUMERIC = re.compile(r"[\W_]+")
_ASCII_NON_ALPHANUMERIC = bytes(code for code in range(128) if not chr(code).isalnum())
_ANONYMOUS_SPEAKER = re.compile(
    r"(unidentified|unknown|unnamed)\b.*"
    r"|(analyst|executive|speaker|participant|management|company representative)s?[\d _]*"
)


@lru_cache(maxsize=2**16)
def normalize_ticker(text: str | None) -> str | None:
    """Return the ticker `text` in canonical form (`nyse: brk-b` becomes `BRK.B`), or None for a missing value.

    `NA` is a missing value, because R writes an empty cell that way.
    """
    if text is None or is_missing(text):
        return None
    symbol = _AMERICAN_LISTING.sub("", unicodedata.normalize("NFKC", text).strip().upper())
    return re.sub(r"[-/ ]", ".", symbol).strip(".") or None


@lru_cache(maxsize=2**16)
def normalize_company(text: str | None) -> str | None:
    """Return the company name `text` in canonical form (`The Acme Co.` becomes `acme`), or None for a missing value.

    Case, accents, punctuation, `.com`, a leading "the" and trailing legal forms are removed.
    """
    if text is None or is_missing(text):
        return None
    words = _split_words(re.sub(r"(?i)\.com\b", "", text))
    while len(words) > 1 and words[-1] in _LEGAL_FORMS:
        words.pop()
    return " ".join(words).removeprefix("the ") or None


@lru_cache(maxsize=2**16)
def normalize_spelling(text: str) -> str | None:
    """Return the name `text` case-folded, without accents or punctuation; None if empty or like "Unknown Analyst"."""
    name = " ".join(_split_words(text))
    return None if _ANONYMOUS_SPEAKER.fullmatch(name) else name or None


@lru_cache(maxsize=2**16)
def normalize_person(text: str) -> str | None:
    """Return `normalize_spelling` of `text` without middle initials."""
    words = (normalize_spelling(text) or "").split()
    return " ".join(word for index, word in enumerate(words) if len(word) > 1 or index in (0, len(words) - 1)) or None


def normalize_text(text: str) -> str:
    """Return the case-folded letters and digits of `text`. Split assignment hashes the result, so it must be stable."""
    # `translate` is much faster than the pattern, which is therefore applied only to non-ASCII text.
    stripped = text.casefold().encode(errors="ignore").translate(None, _ASCII_NON_ALPHANUMERIC).decode()
    return stripped if stripped.isascii() else _NON_ALPHANUMERIC.sub("", stripped)


def normalize_identifier(text: str | None) -> str:
    """Return an integer `text` in canonical form (`001690` and `1690.0` become `1690`), else its `normalize_text`."""
    number = _NUMBER.fullmatch((text or "").strip())
    return number[1] if number else normalize_text(text or "")


def is_abbreviation(symbol: str, name: str) -> bool:
    """Return whether `symbol` is a subsequence of `name` with the same first letter, as `ANVL` is of `anvil`."""
    letters = iter(name.upper())
    return symbol[0] == name[0].upper() and all(letter in letters for letter in symbol.partition(".")[0])


def _split_words(name: str) -> list[str]:
    decomposed = unicodedata.normalize("NFKD", name.replace("&", " and ").casefold())
    stripped = re.sub("[.'’\u0300-\u036f]", "", decomposed)
    if stripped.isascii():
        return re.findall(r"\w+", stripped)
    # `\w` omits combining marks, which are the vowels of scripts such as Devanagari and Thai.
    return "".join(char if unicodedata.category(char)[0] in "LMN" else " " for char in stripped).split()
