"""Fill a call's missing ticker, date and fiscal period from a file name such as `AAPL_2025_Q3`."""

import re
from dataclasses import replace
from pathlib import PureWindowsPath
from typing import Any

from sidestep.records import Call
from sidestep.tables.dates import parse_date
from sidestep.tables.fiscal_periods import parse_fiscal_period
from sidestep.transcripts.patterns import build_word_set

_SUFFIXES = re.compile(r"(?:\.(?:[a-z][a-z\d]{1,6}|TXT|PDF|DOCX|HTML?|JSON)){1,3}$")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_DATES = [
    re.compile(rf"(?<![a-z\d]){pattern}(?:t[\d -]{{4,8}})?(?![a-z\d])", re.IGNORECASE)
    for pattern in (
        r"(?P<year>(?:19|20)\d\d)(?P<separator>[ .-]?)(?P<month>[01]\d)(?P=separator)(?P<day>[0-3]\d)",
        rf"(?P<year>\d{{4}})[ -](?P<month>{_MONTH})[ -](?P<day>\d\d?)",
        rf"(?P<day>\d\d?)[ -]?(?P<month>{_MONTH})[ -]?(?P<year>\d{{4}})",
        rf"(?P<month>{_MONTH})[ -](?P<day>\d\d?),?[ -](?P<year>\d{{4}})",
    )
]
_PERIOD_TOKEN = re.compile(r"(?:f?q[1-4]|[1-4]q|fy|\d){1,8}", re.IGNORECASE)
_TICKER = re.compile(r"[A-Z]{1,5}(?:\.[A-Z]{1,2})?")
_GENERIC_WORDS = build_word_set(
    "earnings earning call calls conference concall transcript transcripts results final draft copy edited corrected "
    "raw clean text notes test qa qna presentation fiscal"
)


def parse_file_name(source: str) -> dict[str, Any]:
    """Return the metadata fields in the last component of the path `source`.

    An upper-case word is a ticker only if the name has a date or a quarter, and no other word but `_GENERIC_WORDS`.
    """
    stem = _SUFFIXES.sub("", PureWindowsPath(source).name[-200:]).replace("_", " ")
    date = None
    if match := next(filter(None, (pattern.search(stem) for pattern in _DATES)), None):
        template = "{year}-{month}-{day}" if match["month"].isdigit() else "{day} {month} {year}"
        date, stem = parse_date(template.format_map(match)), stem.replace(match[0], " ")
    year, quarter = parse_fiscal_period(stem)
    tokens = (token for token in re.findall(r"[^\s(),-]+", stem) if token.lower() not in _GENERIC_WORDS)
    words = [token for token in tokens if not _PERIOD_TOKEN.fullmatch(token)]
    ticker = words[0] if (date or quarter) and len(words) == 1 and _TICKER.fullmatch(words[0]) else None
    fields = {"ticker": ticker, "date": date, "year": year, "quarter": quarter}
    return {name: value for name, value in fields.items() if value}


def apply_file_name(call: Call) -> Call:
    """Return `call` with null fields filled from `call.source`, omitting a period that conflicts with `call`."""
    fields = parse_file_name(call.source or "")
    if any(getattr(call, name) not in (None, fields.get(name)) for name in ("year", "quarter")):
        fields = {name: value for name, value in fields.items() if name not in ("year", "quarter")}
    fields = {name: value for name, value in fields.items() if getattr(call, name) is None}
    return replace(call, **fields, file_name_fields=fields)
