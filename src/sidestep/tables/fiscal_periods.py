"""Fiscal year and quarter parsing, for transcript text and table cells."""

import re

from sidestep.tables.dates import DATE_IN_PROSE, FULL_YEAR_PATTERN, expand_year

_ORDINALS = {"first": 1, "1st": 1, "second": 2, "2nd": 2, "third": 3, "3rd": 3, "fourth": 4, "4th": 4}
_QUARTER = re.compile(
    r"(?<![a-z])f?q ?([1-4])(?=\D|$|\d\d\b|20\d\d\b)"
    r"|\b([1-4]) ?q(?![a-z])"
    rf"|\b({'|'.join(_ORDINALS)})[ -](?:fiscal )?quarter",
    re.IGNORECASE,
)
FISCAL_YEAR = re.compile(
    rf"fy ?['‘’]? ?(?:20\d\d[-–/])?((?:20)?\d\d)(?!\d)|(?<!\d)({FULL_YEAR_PATTERN})", re.IGNORECASE
)
_SHORT_YEAR = re.compile(r"(?: ?['‘’]|[ /-]?)(\d\d)\b")
_MAX_YEAR_DISTANCE = 40


def parse_fiscal_period(text: str) -> tuple[int | None, int | None]:
    """Return the fiscal year and number of the first quarter in `text`: `FQ2 2025`, `fiscal 2023 third quarter`.

    Both are None if `text` names no quarter.
    """
    text = DATE_IN_PROSE.sub(lambda date: "#" * len(date[0]), text)  # A date's year can differ from the fiscal year.
    if not (quarter := _QUARTER.search(text)):
        return None, None
    number = int(quarter[1] or quarter[2] or _ORDINALS[quarter[3].lower()])
    if not quarter[3] and (short_year := _SHORT_YEAR.match(text, quarter.end())):
        return expand_year(short_year[1]), number
    after = FISCAL_YEAR.search(text, quarter.end(), quarter.end() + _MAX_YEAR_DISTANCE)
    before = [*FISCAL_YEAR.finditer(text, max(quarter.start() - 12, 0), quarter.start())]
    year = before[-1] if before and not (after and after.start() <= quarter.end() + 1) else after
    return (expand_year(year[1] or year[2]) if year else None), number
