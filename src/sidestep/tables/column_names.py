"""Column name aliases, matching and deduplication."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from itertools import count

from sidestep.errors import SidestepError
from sidestep.records import ASK_SUMMARY_COLUMNS, PAIR_COLUMNS, VERDICT_COLUMNS

QUESTION_ALIASES = (
    *("question", "questions", "question_text", "analyst_question", "analyst_questions", "question_asked"),
    *("q_text", "question_body", "question_content", "analyst_text", "query", "prompt"),
)
ANSWER_ALIASES = (
    *("answer", "answers", "answer_text", "management_answer", "management_response", "executive_answer"),
    *("executive_response", "mgmt_answer", "mgmt_response", "company_answer", "company_response", "a_text"),
    *("answer_body", "answer_content", "response", "responses", "response_text", "reply", "management_reply"),
)
TEXT_KEYS = ("text", "content")
"""The keys that can contain the text of a turn that is an object or a row."""
_TURN_NAMES = (*TEXT_KEYS, "speaker", "speaker_name", "speaker_type", "role", "type")
METADATA_ALIASES = {
    "id": ("id", "uid", "pair_id", "qa_id"),
    "source": ("source",),
    "call_id": ("call_id", "keydevid", "transcript_id"),
    "company": ("company", "company_name", "conm"),
    "ticker": ("ticker", "symbol", "ticker_symbol", "tic"),
    "date": ("date", "call_date", "event_date", "earnings_date"),
    "year": ("year", "fiscal_year", "fyear", "fyearq", "fy"),
    "quarter": ("quarter", "fiscal_quarter", "fqtr", "qtr"),
    "position": ("position",),
    "analyst": ("analyst", "analyst_name"),
    "analyst_firm": ("analyst_firm",),
    "respondents": ("respondents", "respondent", "executive", "executive_name"),
}


@lru_cache(maxsize=4096)
def normalize_name(name: str) -> str:
    """Return `name` in lowercase, without whitespace or punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


KNOWN_NAMES = frozenset(
    normalize_name(name)
    for names in (
        QUESTION_ALIASES,
        ANSWER_ALIASES,
        _TURN_NAMES,
        PAIR_COLUMNS,
        VERDICT_COLUMNS,
        *METADATA_ALIASES.values(),
    )
    for name in names
)


def find_column(columns: Iterable[str], *names: str) -> str | None:
    """Return the name in `columns` that matches the earliest of `names`, exactly or normalized, or None."""
    columns = list(columns)
    for name in names:
        if name in columns:
            return name
        for column in columns:
            if normalize_name(column) == normalize_name(name) != "":
                return column
    return None


def find_ask_summary_columns(columns: Collection[str]) -> list[str]:
    """Return the names in `columns` that match `ASK_SUMMARY_COLUMNS`: the asks and their derived values.

    `asks` and `topic` are common names, so without `asks` and both counts they are extra input columns.
    """
    if not all(find_column(columns, name) for name in ("open_ask_count", "ask_count", "asks")):
        return []
    return [column for name in ASK_SUMMARY_COLUMNS if (column := find_column(columns, name))]


def is_ask_level(columns: Collection[str]) -> bool:
    """Return whether `columns` belong to a table with one row per ask."""
    has_ask_columns = all(find_column(columns, name) for name in ("ask_number", "text", "status"))
    return has_ask_columns and not all(find_column(columns, name) for name in ("question", "answer"))


def reject_ask_level(table_name: str, columns: Collection[str]) -> None:
    """Raise `SidestepError` for `table_name` if `columns` is an ask-level header.

    Its rows would be miscounted as pairs or as turns.
    """
    if is_ask_level(columns):
        raise SidestepError(
            f"{table_name}: has one row an ask (level 'ask'), and one row a pair is required. "
            "Use scores with level 'pair', which is the default."
        )


def deduplicate_names(names: Sequence[str], reserved: Iterable[str] = (), max_length: int | None = None) -> list[str]:
    """Return `names` truncated to `max_length`, with `_2`, `_3`... appended to repeated or `reserved` ones.

    The comparison is case-insensitive, because many programs ignore the case of column names.
    """
    used_keys = {name.casefold() for name in reserved}
    input_keys = {name.casefold() for name in names}
    counters: dict[str, count[int]] = {}
    unique_names = []
    for name in names:
        candidate = name[:max_length]
        while candidate.casefold() in used_keys or (candidate != name and candidate.casefold() in input_keys):
            suffix = f"_{next(counters.setdefault(name, count(2)))}"
            candidate = name[: max_length and max_length - len(suffix)] + suffix
        used_keys.add(candidate.casefold())
        unique_names.append(candidate)
    return unique_names


def format_name_list(columns: Sequence[str], limit: int = 12) -> str:
    """Return the first `limit` names of `columns`, comma-separated, followed by the count of omitted names."""
    text = ", ".join(column[:40] for column in columns[:limit])
    return text + (f" and {len(columns) - limit} more" if len(columns) > limit else "")
