"""Ask counts by call and topic, and the topics that are newly open on a company's latest call."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sidestep.corpus.summary.aggregates import Grouping
from sidestep.corpus.summary.columns import TOPICS, Codes
from sidestep.corpus.summary.panel import Summary
from sidestep.records import Topic
from sidestep.reports import formatting

LOOKBACK_CALLS = 4
"""The number of earlier calls, a year's, that a call is compared with. Over many years every topic is open once."""


@dataclass(frozen=True, slots=True)
class NewTopic:
    """A topic with an open ask on a call, and none on the earlier calls that it is compared with."""

    topic: Topic
    earlier_call_count: int
    ask_count: int
    open_ask_count: int
    earlier_ask_count: int

    @property
    def description(self) -> str:
        """The counts as text, as in "2 of 3 asks open; not asked on the previous 4 calls"."""
        earlier_calls = "call" if self.earlier_call_count == 1 else f"{self.earlier_call_count} calls"
        before = "not asked"
        if self.earlier_ask_count:
            before = f"{formatting.format_count(self.earlier_ask_count, 'ask')}, none open,"
        asks = formatting.format_count(self.ask_count, "ask")
        return f"{self.open_ask_count} of {asks} open; {before} on the previous {earlier_calls}"


@dataclass(frozen=True, slots=True)
class LatestCall:
    """A company's latest call, the earlier calls that it is compared with, and its new topics."""

    call_index: int
    earlier_call_indices: list[int]
    new_topics: list[NewTopic]
    """Sorted by open ask count, descending. Empty without earlier calls."""


@dataclass(frozen=True, slots=True)
class TopicHistory:
    """Matrices with one row per call of a summary and one column per topic in `TOPICS`."""

    ask_counts: Codes
    open_ask_counts: Codes
    not_answered_counts: Codes
    """The open asks and those answered only in a follow-up, which is what the reference rates count."""
    has_asks: NDArray[np.bool_]
    """Whether each call was scored with asks."""
    latest_calls: list[LatestCall]
    """One entry for each company whose latest call was scored with asks."""

    @classmethod
    def from_summary(cls, summary: Summary) -> Self:
        """Return the ask counts of `summary` by call and topic, and the new topics of each company's latest call.

        Calls scored without asks are excluded from the comparison, because their topics are unknown.
        """
        asks, calls = summary.asks, summary.rows["call"]
        by_call = Grouping.from_group_indices(calls[asks["row"]], len(summary.calls))
        ask_counts = by_call.count_codes(asks["topic"], len(TOPICS)).T
        open_counts = by_call.filter_rows(asks["is_open"]).count_codes(asks["topic"], len(TOPICS)).T
        later_counts = by_call.filter_rows(asks["is_answered_later"]).count_codes(asks["topic"], len(TOPICS)).T
        all_rows = summary.selection.scores.rows
        has_asks = np.bincount(all_rows["call"][all_rows["has_asks"]], minlength=len(summary.calls)) > 0
        latest_calls = []
        for *history, latest in summary.histories:
            if has_asks[latest]:
                earlier = [index for index in history[-LOOKBACK_CALLS:] if has_asks[index]]
                new_topics = _find_new_topics(ask_counts, open_counts, latest, earlier) if earlier else []
                latest_calls.append(LatestCall(latest, earlier, new_topics))
        return cls(ask_counts, open_counts, open_counts + later_counts, has_asks, latest_calls)


def _find_new_topics(ask_counts: Codes, open_counts: Codes, latest: int, earlier: list[int]) -> list[NewTopic]:
    is_new = (open_counts[latest] > 0) & (open_counts[earlier].sum(axis=0) == 0)
    counts = np.column_stack((ask_counts[latest], open_counts[latest], ask_counts[earlier].sum(axis=0))).tolist()
    topics = [NewTopic(TOPICS[code], len(earlier), *counts[code]) for code in np.flatnonzero(is_new).tolist()]
    return sorted(topics, key=lambda topic: -topic.open_ask_count)
