"""Display names and number formats shared by the terminal and HTML reports."""

import math
from pathlib import PurePath
from typing import TYPE_CHECKING

from sidestep.llm.prompts import NO_QUESTION_LABEL
from sidestep.records import CallMetadata, Label, Tactic, Topic

if TYPE_CHECKING:
    from sidestep.stats.cluster_sampler import Interval

CAVEAT = "Declining to answer is often proper, and is not deception."

DISPLAY_NAMES: dict[str, str] = {
    Label.DIRECT: "Direct",
    Label.INTERMEDIATE: "Intermediate",
    Label.FULLY_EVASIVE: "Fully evasive",
    NO_QUESTION_LABEL: "No question",
    Tactic.REFUSAL: "Declines to say",
    Tactic.DEFERRAL: "Puts it off",
    Tactic.UNKNOWN: "Does not know",
    Tactic.NO_FIGURE: "Gives no figure",
    Tactic.PARTIAL: "Answers in part",
    Tactic.VAGUE: "Stays vague",
    Tactic.TOPIC_SHIFT: "Changes the subject",
    **{topic: topic.replace("_", " ").capitalize() for topic in Topic},
    Topic.LEGAL_REGULATORY: "Legal and regulatory",
}


def get_display_name(value: str) -> str:
    """Return the display name of a label, vote, tactic or topic, or `value` itself if it has none."""
    return DISPLAY_NAMES.get(value, value)


def format_number(number: float | None, format_spec: str) -> str:
    """Return `number` formatted with `format_spec`, or an en dash if it is None or NaN."""
    return "–" if number is None or math.isnan(number) else format(number, format_spec)


def format_decimal(number: float | None, digits: int = 3) -> str:
    """Return `number` with `digits` decimal places, as in "0.835", or an en dash if it is None or NaN."""
    return format_number(number, f",.{digits}f")


def format_percent(fraction: float | None, digits: int = 0) -> str:
    """Return `fraction` as a percentage with `digits` decimal places: 0.256 gives "26%"."""
    return format_number(fraction, f".{digits}%")


def format_points(fraction: float | None) -> str:
    """Return `fraction` in percentage points with one decimal place, as in the paper: 0.849 gives "84.9"."""
    return format_percent(fraction, 1).removesuffix("%")


def format_score(evasion: float | None) -> str:
    """Return the score `evasion` with two decimal places, or an en dash if it is None or NaN."""
    return format_decimal(evasion, 2)


def format_dollars(amount: float | None) -> str:
    """Return `amount` in dollars to the cent, to two significant digits if below $0.10, or "no price" if None."""
    if amount is None:
        return "no price"
    return f"${amount:,.{1 - math.floor(math.log10(amount)) if 0 < amount < 0.1 else 2}f}"


def format_bounds(interval: Interval, *, as_points: bool = True) -> str:
    """Return the bounds of `interval` as text, in percentage points if `as_points`, or "" if they are NaN.

    The separator is "to" if the lower bound is negative, else an en dash.
    """
    if math.isnan(interval.low):
        return ""
    format_bound = format_points if as_points else format_decimal
    return f"{format_bound(interval.low)}{' to ' if interval.low < 0 else '–'}{format_bound(interval.high)}"


def format_score_interval(low: float | None, high: float | None, separator: str = " to ") -> str:
    """Return the scores `low` and `high` joined by `separator`, as in "0.21 to 0.40", or "" if `low` is None."""
    return "" if low is None else f"{format_score(low)}{separator}{format_score(high)}"


def format_count(number: int, noun: str, plural: str | None = None) -> str:
    """Return `number` and `noun`, as in "1 call" and "3,455 calls". `plural` defaults to `noun` plus "s"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def format_period(year: int | None, quarter: int | None) -> str:
    """Return `quarter` and `year` as a fiscal period, as in "Q3 2025", omitting either if it is None."""
    return " ".join(filter(None, (f"Q{quarter}" if quarter else "", str(year or ""))))


def format_period_or_date(year: int | None, quarter: int | None, date: str | None) -> str:
    """Return the fiscal period if `year` and `quarter` are both set or `date` is None, else `date`."""
    return date if date and not (year and quarter) else format_period(year, quarter)


def get_file_name(source: str | None) -> str | None:
    """Return the base name of `source`, so that a shared report does not disclose directory names."""
    return source and PurePath(source).name


def get_call_title(metadata: CallMetadata) -> str:
    """Return the first non-empty of the company, ticker, file name and call id in `metadata`, or a generic title."""
    return (
        metadata.company
        or metadata.ticker
        or get_file_name(metadata.source)
        or metadata.call_id
        or "Questions and answers"
    )


def format_call_details(metadata: CallMetadata) -> str:
    """Return the ticker, period and date of `metadata`, as in "ACME · Q3 2025 · 2025-10-28".

    The ticker is omitted if `metadata.company` is unset, because it is then the title.
    """
    ticker = metadata.ticker if metadata.company else None
    return " · ".join(filter(None, (ticker, format_period(metadata.year, metadata.quarter), metadata.date)))
