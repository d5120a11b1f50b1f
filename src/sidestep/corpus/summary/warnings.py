"""Warnings that account for every row that a summary excludes."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator

import numpy as np

from sidestep.corpus.summary.by import By
from sidestep.corpus.summary.call_deduplication import MergedCall
from sidestep.corpus.summary.columns import MISSING_CODE
from sidestep.corpus.summary.panel import Summary, SummaryPanel

EXCLUSION_REASONS = {
    By.CALL: "no `call_id`, nor a company with a quarter or date",
    By.COMPANY: "no `companyid`, ticker or company name",
    By.PERIOD: "no company, year or quarter",
    By.EXECUTIVE: "no named executive",
    By.ANALYST: "no named analyst",
    By.TOPIC: "no asks with a topic",
}
"""The metadata that an excluded row lacks, by grouping key."""

PathFormatter = Callable[[str | None], str | None]
"""Formats a source path for a warning."""

_MAX_LISTED_ENTRIES = 20


def iter_summary_warnings(summary: Summary, format_path: PathFormatter = str) -> Iterator[str]:
    """Yield a warning for each category of row that `summary` excludes under every grouping key."""
    if summary.topics:
        yield f"Only asks on these topics are counted: {', '.join(summary.topics)}."
        rows = summary.selection.scores.rows
        if row_count := int(((rows["label"] != MISSING_CODE) & ~rows["has_asks"]).sum()):
            yield f"Questions that were scored without asks, and so have no topic, left out: {row_count:,}."
    if duplicate_count := summary.selection.duplicate_row_count:
        yield f"Rows that repeat an earlier one, counted once: {duplicate_count:,}."
    originals = [(copy.metadata.source, call) for call in summary.calls for copy in call.copies]
    if copies := [f"{format_path(source)} (same as {_describe_call(call, format_path)})" for source, call in originals]:
        yield f"Copies of a call that is already counted, left out: {len(copies):,}. {format_entries(copies)}."
    if failed := int(summary.rows["failed"].sum()):
        yield f"Rows that could not be scored, in no mean or share: {failed:,}."


def iter_panel_warnings(
    summary: Summary, by: By, panel: SummaryPanel, format_path: PathFormatter = str
) -> Iterator[str]:
    """Yield a warning about the rows of `summary` that `panel`, grouped by `by`, excludes.

    If `by` is `By.CALL`, also warn about duplicate firm-quarters, which duplicate rows in a join.
    """
    if row_count := len(panel.excluded_rows):
        calls = np.unique(summary.rows["call"][panel.excluded_rows]).tolist()
        reason = EXCLUSION_REASONS[by]
        sources = format_entries(dict.fromkeys(_describe_call(summary.calls[call], format_path) for call in calls))
        yield f"Unidentified rows, left out of the summary by {by} ({reason}): {row_count:,}, in {sources}."
    if by is By.CALL:
        quarters = Counter((call.company, *call.period) for call in summary.calls if call.company and call.period)
        if duplicates := [f"{company} {year} Q{quarter}" for (company, year, quarter), n in quarters.items() if n > 1]:
            listing = format_entries(duplicates)
            yield f"Firm-quarters with more than one call, and so more than one row: {len(duplicates):,}. {listing}."


def _describe_call(call: MergedCall, format_path: PathFormatter) -> str:
    metadata = call.metadata
    period = f"{metadata.year} Q{metadata.quarter}" if call.period else metadata.date
    detail = " ".join(filter(None, (metadata.ticker or metadata.company or metadata.call_id, period)))
    return f"{format_path(metadata.source)}" + (f" [{detail}]" if detail else "")


def format_entries(entries: Collection[str]) -> str:
    """Return the first `_MAX_LISTED_ENTRIES` of `entries` joined by semicolons, then the count of any omitted ones."""
    listing, omitted_count = "; ".join(list(entries)[:_MAX_LISTED_ENTRIES]), len(entries) - _MAX_LISTED_ENTRIES
    return f"{listing}; and {omitted_count:,} more" if omitted_count > 0 else listing
