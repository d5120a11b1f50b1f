"""Capital IQ column names and type codes, and detection of its tables by header."""

import re
from collections.abc import Sequence

from sidestep.tables.column_names import normalize_name

EARNINGS_CALL = 48
FINAL = 5
OPENING, PRESENTER, QUESTION, ANSWER, OPERATOR, UNKNOWN = 1, 2, 3, 4, 7, 8

ID, TEXT = "BIGINT", "VARCHAR"

CALL_COLUMN_TYPES = {
    "companyid": ID,
    "keydevid": ID,
    "transcriptid": ID,
    "companyname": TEXT,
    "headline": TEXT,
    "mostimportantdateutc": TEXT,
    "keydeveventtypeid": ID,
    "keydeveventtypename": TEXT,
    "transcriptpresentationtypeid": ID,
    "transcriptpresentationtypename": TEXT,
    "transcriptcreationdate_utc": TEXT,
    "transcriptcreationtime_utc": TEXT,
}
"""The columns read from `wrds_transcript_detail`, and their SQL types."""

TURN_COLUMN_TYPES = {
    "transcriptid": ID,
    "transcriptcomponentid": ID,
    "componentorder": ID,
    "transcriptcomponenttypeid": ID,
    "transcriptcomponenttypename": TEXT,
    "transcriptpersonname": TEXT,
    "companyofperson": TEXT,
    "speakertypeid": ID,
    "speakertypename": TEXT,
    "componenttext": TEXT,
}
"""The columns read from `wrds_transcript_person` and `ciqtranscriptcomponent`, and their SQL types."""

KNOWN_COLUMN_TYPES = CALL_COLUMN_TYPES | TURN_COLUMN_TYPES

LINK_COLUMNS = ("gvkey", "permno", "permco", "cik", "cusip", "isin", "ticker", "tic", "tickersymbol")
"""Other vendors' company identifiers. A link table can give a company several, which duplicates its rows."""

COMPONENT_TYPES = {
    "presentation operator message": OPENING,
    "presenter speech": PRESENTER,
    "question": QUESTION,
    "answer": ANSWER,
    "question and answer operator message": OPERATOR,
    "unknown question and answer message": UNKNOWN,
}
SPEAKER_TYPES = {"operator": 1, "executives": 2, "analysts": 3, "shareholders": 4, "attendees": 5}

# Per-component columns that do not apply to a pair, and the index columns that pandas writes.
_IGNORED_COLUMNS = re.compile(r"componenttextpreview|transcriptpersonid|proid|wordcount|unnamed\d+|indexlevel\d+|")
_INTERNAL_COLUMNS = re.compile(
    r"_(company|created_at|created_on|date|dropped|event|file_index|is_final|is_included|kind|rank|varies)", re.I
)
"""The columns that the queries add. An input column with one of these names gets the prefix `input`."""
_KNOWN_NAMES = {normalize_name(name): name for name in KNOWN_COLUMN_TYPES}


def standardize_names(columns: Sequence[str]) -> dict[str, str]:
    """Return a dict from standard name to original name for the `columns` that are not ignored.

    A column without a standard name is keyed by its own name. Of duplicates, the first is retained.
    """
    names: dict[str, tuple[str, str]] = {}
    for column in columns:
        if not _IGNORED_COLUMNS.fullmatch(normalize_name(column)):
            name = _KNOWN_NAMES.get(normalize_name(column), column)
            name = f"input{name}" if _INTERNAL_COLUMNS.fullmatch(name) else name
            names.setdefault(name.lower(), (name, column))
    return dict(names.values())


def is_export(columns: Sequence[str]) -> bool:
    """Return whether `columns` is the header of one of the three Capital IQ tables, or of a join of them."""
    keys = {normalize_name(column) for column in columns}
    if {"question", "answer"} <= keys:  # Sidestep's output retains the Capital IQ ids.
        return False
    if keys & {"componenttext", "componenttextpreview"}:
        return bool(keys & {"transcriptid", "transcriptcomponentid", "keydevid"})
    has_other_text = any(re.search("text|content|question|answer|^transcript$", name) for name in keys)
    is_detail_or_person = keys & {"keydevid", "mostimportantdateutc", "componentorder", "transcriptcomponentid"}
    return "transcriptid" in keys and bool(is_detail_or_person) and not has_other_text
