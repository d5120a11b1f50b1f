"""A summary as a note for an e-mail: each company's latest call, set against its earlier ones."""

from collections.abc import Iterator, Sequence

import numpy as np

from sidestep.corpus.summary import ask_metrics, warnings
from sidestep.corpus.summary.by import By
from sidestep.corpus.summary.columns import TOPICS
from sidestep.corpus.summary.panel import Summary
from sidestep.records import Verdict
from sidestep.reports import formatting
from sidestep.reports.call import note as call_note
from sidestep.reports.call.open_asks import OpenAsks
from sidestep.reports.summary.drilldown import read_call_verdicts
from sidestep.reports.summary.topic_history import LatestCall, TopicHistory

MAX_COMPANIES = 10
MAX_QUOTED_ASKS = 5
"""The number of open asks that are quoted per company."""

_MAX_FREQUENT_TOPICS = 3


def render_summary_note(summary: Summary) -> str:
    """Return Markdown for the `MAX_COMPANIES` companies in `summary` whose latest call has the most open asks."""
    history = TopicHistory.from_summary(summary)
    call_indices = _list_latest_calls(summary)
    listed = call_indices[:MAX_COMPANIES]
    blocks = [
        block
        for index, verdicts in zip(listed, read_call_verdicts(summary, listed), strict=True)
        for block in _iter_company_blocks(summary, history, index, verdicts)
    ]
    remarks = list(warnings.iter_summary_warnings(summary, formatting.get_file_name))
    if omitted_count := len(call_indices) - len(listed):
        omitted = formatting.format_count(omitted_count, "company", "companies")
        remarks.insert(0, f"Not listed: {omitted} with no more open asks on the latest call than these.")
    return call_note.format_markdown([*blocks, *map(call_note.join_lines, remarks)])


def _list_latest_calls(summary: Summary) -> list[int]:
    """Return the indices in `summary.calls` of each company's latest call and of every call without a company.

    The indices are in descending order of open ask count.
    """
    rows, asks = summary.rows, summary.asks
    open_rows = np.concatenate((asks["row"][asks["is_open"]], np.flatnonzero(~rows["has_asks"] & (rows["label"] > 0))))
    open_counts = np.bincount(rows["call"][open_rows], minlength=len(summary.calls))
    without_company = [index for index, call in enumerate(summary.calls) if not call.company]
    return sorted([*summary.panel(By.COMPANY).call_indices, *without_company], key=lambda index: -open_counts[index])


def _iter_company_blocks(
    summary: Summary, history: TopicHistory, call_index: int, verdicts: Sequence[Verdict]
) -> Iterator[str]:
    yield f"# {call_note.format_title(summary.calls[call_index].metadata)}"
    open_asks = OpenAsks.from_verdicts(verdicts)
    threads = [thread for thread in open_asks.open if not summary.topics or thread[0].ask.topic in summary.topics]
    if summary.topics:
        total = formatting.format_count(int(history.ask_counts[call_index].sum()), "ask")
        yield f"Open on the selected topics: {history.open_ask_counts[call_index].sum()} of {total}."
    else:
        yield open_asks.summary

    latest = next((latest for latest in history.latest_calls if latest.call_index == call_index), None)
    if latest and latest.earlier_call_indices:
        yield from _iter_new_topics(latest)
        yield from _iter_frequent_topics(summary, history, call_index)
        new_topics = {entry.topic for entry in latest.new_topics}
        threads.sort(key=lambda thread: thread[0].ask.topic not in new_topics)
    if threads:
        yield "Open asks, new topics first:" if latest and latest.new_topics else "Open asks, least answered first:"
        yield from call_note.iter_list_items(threads, MAX_QUOTED_ASKS)


def _iter_new_topics(latest: LatestCall) -> Iterator[str]:
    if not latest.new_topics:
        yield "New this quarter: no topic."
        return
    yield "New this quarter (small counts, not a trend):"
    yield "\n".join(f"- {formatting.get_display_name(entry.topic)}: {entry.description}" for entry in latest.new_topics)


def _iter_frequent_topics(summary: Summary, history: TopicHistory, call_index: int) -> Iterator[str]:
    """Yield a heading and a Markdown list of one company's topics with the most open asks in `history`.

    The company is that of `summary.calls[call_index]`. Nothing is yielded if no topic has an open ask.
    """
    company = summary.calls[call_index].company
    calls = [index for index, call in enumerate(summary.calls) if call.company == company and history.has_asks[index]]
    ask_counts, open_counts, not_answered_counts = (
        counts[calls].sum(axis=0)
        for counts in (history.ask_counts, history.open_ask_counts, history.not_answered_counts)
    )
    reference_shares = ask_metrics.get_reference_shares(summary.topic_rates, list(TOPICS))
    lines = []
    for code in np.argsort(-open_counts, kind="stable")[: min(_MAX_FREQUENT_TOPICS, np.count_nonzero(open_counts))]:
        total = formatting.format_count(int(ask_counts[code]), "ask")
        line = f"- {formatting.get_display_name(TOPICS[code])}: {open_counts[code]} of {total} open"
        if not np.isnan(reference_shares[code]):
            share = formatting.format_percent(not_answered_counts[code] / ask_counts[code])
            line += f" ({share} not answered; {formatting.format_percent(reference_shares[code])} in reference calls)"
        lines.append(line)
    if lines:
        yield f"Most often open over {len(calls)} calls:"
        yield "\n".join(lines)
