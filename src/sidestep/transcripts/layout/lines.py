"""Normalize raw text into lines, and join wrapped lines into paragraphs."""

import html
import re
from collections.abc import Sequence

PAGE_BREAK = "\f"
SENTENCE_BOUNDARY = (
    r"(?:(?<=[a-z0-9%][.?!…])|(?<=[A-Z]{2}[.?!])|(?<=[\])”\"—–])|(?<=--)|(?<=\.\.)|(?<= -))"
    r"(?<!\b[JSMD]r\.)(?<!\bMs\.)(?<!Mrs\.)"
)
"""A zero-width pattern for the end of a complete or interrupted sentence. It excludes initials and `Mr.`."""

_MOJIBAKE = re.compile("[ÃÂâ][\x80-\xbf€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]")
_SPECIAL_CHARACTER = re.compile("[\x00-\x08\x0e-\x1b\x7f\xad\u200b-\u2011\u2060\ufeff\ud800-\udfff\ufb00-\ufb06\uff1a]")
_REPLACEMENTS = {
    "ﬀ": "ff",
    "ﬁ": "fi",
    "ﬂ": "fl",
    "ﬃ": "ffi",
    "ﬄ": "ffl",
    "ﬅ": "st",
    "ﬆ": "st",
    "‐": "-",
    "‑": "-",
    "：": ":",
}
"""Replacements for special characters. Those not listed are invisible, and are deleted."""
_ENTITY = re.compile(r"&(?:amp|quot|apos|lt|gt|nbsp|[lr][sd]quo|[mn]dash|#x?[0-9a-f]{1,5});")
_TIME_TAG = re.compile(r"<[Ss]ync [^<>]{0,60}>")
_RULE_OR_TIME = re.compile(r"[-=_.*─—–… |:]{3,}|[\[(]?\d\d?:\d\d(?::\d\d)?[\])]?")
_INLINE_RULE = re.compile(r"-{40}-*+")
_DELIMITING_TIME = re.compile(r"0[0-2]:\d\d:\d\d(?=[A-Z\[](?![MP] ))")
"""A timestamp that is the only delimiter between name and speech, in text copied from a web player."""
_SENTENCE_ENDS = frozenset(".?!…\"”’')]")
_MAX_WRAP_WIDTH = 200


def repair_text(text: str) -> str:
    """Return `text` with mojibake, HTML entities, ligatures and invisible characters repaired."""
    if any(letter in text for letter in "ÃÂâ") and _MOJIBAKE.search(text):
        import ftfy

        text = "\n".join(line if line.isascii() else ftfy.fix_encoding(line) for line in text.split("\n"))
    if _ENTITY.search(text):
        text = html.unescape(text)
    return _SPECIAL_CHARACTER.sub(lambda match: _REPLACEMENTS.get(match[0], ""), _TIME_TAG.sub("", text))


def split_clean_lines(text: str) -> list[str]:
    """Return the lines of `text`, with repaired characters and normalized whitespace.

    A horizontal rule, a timestamp or a run of blank lines becomes one empty line. A form feed is a line of its own.
    """
    lines: list[str] = []
    text = _INLINE_RULE.sub("\n\n", _DELIMITING_TIME.sub(": ", repair_text(text)))
    for page in text.split(PAGE_BREAK):
        for raw in page.splitlines():
            line = raw.strip()
            if "  " in line or not line.isprintable():
                line = " ".join(line.split())
            if line and not _RULE_OR_TIME.fullmatch(line):
                lines.append(line)
            elif lines and lines[-1] not in ("", PAGE_BREAK):
                lines.append("")
        lines.append(PAGE_BREAK)
    return lines[:-1]


def ends_sentence(line: str) -> bool:
    return line[-1:] in _SENTENCE_ENDS or line.endswith(("--", "—", "–", " -"))


def find_common_words(lines: Sequence[str]) -> set[str]:
    """Return the words that occur in lower case in `lines`, and are therefore unlikely to be names."""
    return {word.rstrip(".,;:?!") for word in filter(str.islower, set(" ".join(lines).split()))}


def estimate_wrap_width(lines: Sequence[str]) -> int | None:
    """Return the length of a full line in `lines`, or None if the text is not wrapped."""
    lengths = sorted(len(line) for line in lines if len(line) > 30)
    width = lengths[len(lengths) * 3 // 4] if lengths else 0
    unterminated_count = sum(len(line) > 0.8 * width and not ends_sentence(line) for line in lines)
    return width if width < _MAX_WRAP_WIDTH and unterminated_count > len(lengths) / 5 else None


def join_paragraphs(lines: Sequence[str], width: int | None) -> str:
    """Return `lines` joined into newline-separated paragraphs. `width` is the wrap width, or None if unwrapped."""
    pieces: list[str] = []
    last, blank = "", False
    for line in lines:
        if line and last:
            short = blank or width is None or len(last) < 0.8 * width
            hyphenated = last[-1] == "-" and last[-2:-1].isalpha()
            pieces.append("\n" if short and ends_sentence(last) else "" if hyphenated and width else " ")
        pieces.append(line)
        last, blank = line or last, not line
    return "".join(pieces)
