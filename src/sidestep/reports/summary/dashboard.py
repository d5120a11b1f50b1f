"""The dashboard: one page that embeds every summary table as JSON, and each call's text compressed."""

import datetime
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from sidestep.corpus.summary import ask_metrics, warnings
from sidestep.corpus.summary.by import By
from sidestep.corpus.summary.columns import STATUSES, TOPICS
from sidestep.corpus.summary.panel import Summary
from sidestep.errors import SidestepError
from sidestep.records import Label, ReadWarning, Tactic
from sidestep.reports import formatting
from sidestep.reports.summary import dashboard_tables
from sidestep.reports.summary.drilldown import render_call_reports
from sidestep.reports.summary.excerpts import Excerpts
from sidestep.reports.summary.shards import CALLS_PER_SHARD, build_shards
from sidestep.reports.summary.texts import read_texts
from sidestep.reports.summary.topic_history import LOOKBACK_CALLS, TopicHistory
from sidestep.reports.templating import render_template

MAX_CALLS = 10_000

MIN_RELIABLE_QUESTIONS = 100
"""The number of questions that a row needs for a rank. Under the reference distribution's variances, a mean evasion has
a reliability of 0.7 at this count, and about 0.35 for one call."""


def render_dashboard(
    summary: Summary,
    initial_grouping: By = By.COMPANY,
    *,
    read_warnings: Sequence[ReadWarning] = (),
    notices: Sequence[str] = (),
) -> str:
    """Return the HTML dashboard of `summary`, with the ranking by `initial_grouping` selected.

    The run's `notices` are shown on every summary page, and each of `read_warnings` in its call's report.
    """
    if len(summary.calls) > MAX_CALLS:
        raise SidestepError(
            f"A dashboard can contain at most {MAX_CALLS:,} calls, got {len(summary.calls):,}. "
            "Write a table instead, or summarize a watchlist of fewer companies."
        )
    panels = {by: summary.panel(by) for by in dashboard_tables.COLUMNS}
    texts = read_texts(summary)
    excerpts = Excerpts.from_summary(summary, texts, panels[By.ANALYST], panels[By.EXECUTIVE])
    shards = {"excerpt": build_shards(excerpts.iter_calls())}
    if texts.batches is not None:
        shards["report"] = build_shards(render_call_reports(summary, texts.batches, read_warnings))
    topic_names = ", ".join(map(formatting.get_display_name, summary.topics))
    data = {
        "tables": dashboard_tables.build_tables(summary, panels),
        "overall": dashboard_tables.compute_overall_metrics(summary),
        "times": _compute_call_times(summary),
        "typical": summary.reference and summary.reference.mean,
        "scope": topic_names and f"Topics: {topic_names}",
        "initialGrouping": initial_grouping,
        "minReliableQuestions": MIN_RELIABLE_QUESTIONS,
        "hasFullText": texts.batches is not None,
        "callsPerShard": CALLS_PER_SHARD,
        "labels": {label: formatting.get_display_name(label) for label in Label},
        "tactics": {tactic: formatting.get_display_name(tactic) for tactic in Tactic},
        "statuses": [status.capitalize() for status in STATUSES],
        **_serialize_topics(summary),
    }
    return render_template(
        "dashboard.html",
        data=data,
        shards=shards,
        notices=[*notices, *_describe_read_warnings(read_warnings)],
        remarks=list(_iter_remarks(summary)),
        excerpt_limit=excerpts.call_limit,
        lookback_calls=LOOKBACK_CALLS,
        model=summary.model,
    )


def _describe_read_warnings(read_warnings: Sequence[ReadWarning]) -> Iterator[str]:
    file_names = list(dict.fromkeys(formatting.get_file_name(warning.source) or "text" for warning in read_warnings))
    if file_names:
        yield f"These transcripts may have been misread: {warnings.format_entries(file_names)}."


def _iter_remarks(summary: Summary) -> Iterator[str]:
    yield from warnings.iter_summary_warnings(summary, formatting.get_file_name)
    if call_count := sum(not call.company for call in summary.calls):
        yield f"Calls that state no company, listed under their file names and in no company's history: {call_count:,}."


def _serialize_topics(summary: Summary) -> dict[str, Any]:
    """Return JSON data for `summary`: topics with reference rates, ask counts by call and topic, and new topics."""
    history = TopicHistory.from_summary(summary)
    rates = ask_metrics.get_reference_shares(summary.topic_rates, list(TOPICS)).round(4).tolist()
    calls, topics = np.nonzero(history.ask_counts)
    return {
        "topics": [
            {
                "key": topic,
                "name": formatting.get_display_name(topic),
                "reference_rate": None if np.isnan(rate) else rate,
            }
            for topic, rate in zip(TOPICS, rates, strict=True)
        ],
        "topicCounts": {
            "call": calls.tolist(),
            "topic": topics.tolist(),
            "asks": history.ask_counts[calls, topics].tolist(),
            "open_asks": history.open_ask_counts[calls, topics].tolist(),
            "not_answered": history.not_answered_counts[calls, topics].tolist(),
        },
        "latestCalls": {
            latest.call_index: {
                "earlierCallCount": len(latest.earlier_call_indices),
                "newTopics": [{"topic": entry.topic, "description": entry.description} for entry in latest.new_topics],
            }
            for latest in history.latest_calls
        },
    }


def _compute_call_times(summary: Summary) -> list[float | None]:
    """Return the time of each of `summary.calls` as a fractional year, or None if it is unknown.

    The time is from the fiscal period if all of the company's calls have one, else from the date.
    """
    times: list[float | None] = [None] * len(summary.calls)
    for history in summary.histories:
        by_period = all(summary.calls[index].period for index in history)
        for index in history:
            call = summary.calls[index]
            if by_period and call.period:
                times[index] = call.period[0] + (call.period[1] - 1) / 4
            elif call.metadata.date:
                day = datetime.date.fromisoformat(call.metadata.date).timetuple()
                times[index] = round(day.tm_year + (day.tm_yday - 1) / 366, 4)
    return times
