"""Date parsing. The day and month order of 01/02/2024 comes from the caller or the column and is never guessed."""

import datetime
import re
from collections.abc import Iterator
from enum import StrEnum
from functools import lru_cache


class DateOrder(StrEnum):
    """The order of the day and the month in a date such as 01/02/2024."""

    DAY_FIRST = "dmy"
    MONTH_FIRST = "mdy"


FULL_YEAR_PATTERN = r"(?:19|20)\d\d(?!\d)"
MONTH_PATTERN = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    r"|nov(?:ember)?|dec(?:ember)?)\.?"
)
_MONTH_PREFIXES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_ORDINAL_SUFFIX = "(?:st|nd|rd|th)"

DATE_IN_PROSE = re.compile(
    rf"{MONTH_PATTERN}[ -]?\d\d?(?: ?{_ORDINAL_SUFFIX})?(?: ?, ?|[ -]){FULL_YEAR_PATTERN}"
    rf"|(?<!\d)\d\d?(?: ?{_ORDINAL_SUFFIX})?(?: of |[ -])?{MONTH_PATTERN}"
    rf"(?:(?:, ?|[ -])?{FULL_YEAR_PATTERN}|-\d\d(?!\d))"
    rf"|(?<!\d){FULL_YEAR_PATTERN}[-/.]\d\d?[-/.]\d\d?(?!\d)"
    rf"|(?<![\d.])\d\d? ?[-/.] ?\d\d? ?[-/.] ?{FULL_YEAR_PATTERN}",
    re.IGNORECASE,
)
"""Stricter than the patterns for a cell, which is known to contain a date."""
_TWO_DIGITS = re.compile(r"\d\d")
_PADDING = re.compile(rf"(?<=\d) ?{_ORDINAL_SUFFIX}| of| (?=[-/.])|(?<=[-/]) ", re.IGNORECASE)

_YEAR_FIRST = re.compile(r"(\d{4})([-/.]?)(\d\d?)\2(\d\d?)(?!\d)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)(?!\d)")
_MONTH = rf"(?P<month>{'|'.join(_MONTH_PREFIXES)})[a-z]*[-\s.,]*"
_DAY = rf"(?P<day>\d\d?){_ORDINAL_SUFFIX}?"
_YEAR = r"(?P<year>\d{4}|\d\d(?!:\d\d(?!:\d\d:)))(?!\d)"
"""Excludes the hour of `16:30`, but matches the year in SAS's `28OCT25:16:30:00`."""
_NAMED_MONTH_PATTERNS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"^(?P<year>\d{{4}})[-\s.]*{_MONTH}{_DAY}(?![\d:])",
        rf"{_MONTH}{_DAY}[-\s,]+(?:\d\d:\d\d:\d\d (?:[a-z]+ )?)?(?P<year>\d{{4}})(?!\d)",
        rf"(?<![\w:]){_DAY}(?: of)?[-\s.]*{_MONTH}{_YEAR}",
        rf"{_MONTH}{_DAY}[-\s,]+{_YEAR}",
    )
]
_UNIX_TIME = re.compile(r"(9\d{8}|1\d{9})(?:000)*")
_SERIAL_DATE = re.compile(r"(\d{5})(?:\.\d+)?")
_SERIAL_EPOCH = datetime.date(1899, 12, 30)
_SERIAL_RANGE = range(32_874, 73_051)
"""Spreadsheet serial dates for 1990 to 2099. Smaller values could be Stata's (epoch 1960) or R's (epoch 1970)."""
_TIME_OF_DAY = re.compile(r"(?<![\d:+-])(?!0?0:00(?!:[1-9]|:0[1-9]))\d\d?:\d\d")


@lru_cache(maxsize=2**14)
def parse_date(text: str, order: DateOrder | None = None) -> str | None:
    """Return the ISO date in the cell `text`, or None if it has none, or is ambiguous and `order` is None."""
    text = text.strip()[:80]
    if match := _UNIX_TIME.fullmatch(text):
        return datetime.datetime.fromtimestamp(int(match[1]), datetime.UTC).date().isoformat()
    if (match := _SERIAL_DATE.fullmatch(text)) and int(match[1]) in _SERIAL_RANGE:
        return (_SERIAL_EPOCH + datetime.timedelta(int(match[1]))).isoformat()
    if (match := _YEAR_FIRST.match(text)) and (match[2] or len(match[0]) == 8):
        return _format_iso_date(match[1], int(match[3]), int(match[4]))
    if candidates := _parse_in_both_orders(text):
        if len(unique_dates := set(candidates.values())) == 1:
            return unique_dates.pop()
        if order is None and "." in text[:3]:  # Most locales that separate with dots put the day first.
            order = DateOrder.DAY_FIRST
        return candidates[order] if order else None
    for pattern in _NAMED_MONTH_PATTERNS:
        if match := pattern.search(text):
            return _format_iso_date(match["year"], _MONTH_PREFIXES.index(match["month"].lower()) + 1, int(match["day"]))
    return None


def find_dates(text: str) -> Iterator[tuple[int, str]]:
    """Yield the offset and the ISO form of each date in the prose `text`, except ambiguous ones such as 05/06/2024."""
    for match in DATE_IN_PROSE.finditer(text) if _TWO_DIGITS.search(text) else ():
        if date := parse_date(_PADDING.sub("", match[0])):
            yield match.start(), date


def expand_year(digits: str) -> int:
    """Convert the 2-digit or 4-digit year `digits` to an int. As in POSIX, 2 digits map to 1969 through 2068."""
    return int(digits) if len(digits) == 4 else int(digits) + (2000 if int(digits) < 69 else 1900)


def has_time(text: str) -> bool:
    """Return whether `text` includes a time of day other than midnight."""
    return _TIME_OF_DAY.search(text[:80]) is not None


def is_year_last(text: str) -> bool:
    """Return whether `text` starts with a numeric date whose last field is the year, such as 01/02/2024."""
    return _YEAR_LAST.match(text.lstrip()) is not None


def replace_year_last_date(text: str, order: DateOrder | None) -> str:
    """Return `text` with a leading year-last date, such as 01/02/2024, converted to ISO format.

    An invalid date is unchanged, as is an ambiguous one that `order` does not resolve.
    """
    date = parse_date(text, order) if is_year_last(text) else None
    return _YEAR_LAST.sub(date, text, count=1) if date else text


def is_ambiguous_date(text: str) -> bool:
    """Return whether `text` parses to different valid dates in day-first and month-first order."""
    return len(set(_parse_in_both_orders(text.strip()).values())) > 1


def detect_date_order(text: str) -> DateOrder | None:
    """Return the only order in which `text` is a valid date, as for 25/01/2024, or None."""
    candidates = _parse_in_both_orders(text.strip())
    return next(iter(candidates)) if len(candidates) == 1 else None


def _parse_in_both_orders(text: str) -> dict[DateOrder, str]:
    if not (match := _YEAR_LAST.match(text)):
        return {}
    first, second, year = int(match[1]), int(match[3]), match[4]
    candidates = {
        DateOrder.DAY_FIRST: _format_iso_date(year, second, first),
        DateOrder.MONTH_FIRST: _format_iso_date(year, first, second),
    }
    return {order: date for order, date in candidates.items() if date}


def _format_iso_date(year: str, month: int, day: int) -> str | None:
    try:
        return datetime.date(expand_year(year), month, day).isoformat()
    except ValueError:
        return None
