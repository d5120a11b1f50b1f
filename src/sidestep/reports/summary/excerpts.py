"""The asks and their evidence, which the dashboard lists by topic, executive, analyst or call."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sidestep.corpus.summary.columns import MISSING_CODE, Codes, RowArrays
from sidestep.corpus.summary.panel import Summary, SummaryPanel
from sidestep.reports.summary.drilldown import sort_exchanges
from sidestep.reports.summary.shards import CALLS_PER_SHARD
from sidestep.reports.summary.texts import SummaryTexts, find_unfiltered_rows

MAX_EXCERPTS = 45_000
"""The maximum number of asks in a dashboard without the full text."""


@dataclass(frozen=True, slots=True)
class Excerpts:
    """One row per ask, sorted by call and then in the order spoken. A labelled pair without asks gives its core ask."""

    table: pa.Table
    call_counts: Codes
    """The number of rows of each call."""
    call_limit: int | None
    """The maximum number of open asks per call, or None if none is omitted."""

    @classmethod
    def from_summary(
        cls, summary: Summary, texts: SummaryTexts, analysts: SummaryPanel, executives: SummaryPanel
    ) -> Self:
        """Return the excerpts of the asks in `summary`, with their row indices in `analysts` and `executives`.

        If `texts` has the full text, every ask is included. Otherwise only open asks are, limited to each call's most
        evasive if there are more than `MAX_EXCERPTS`.
        """
        rows = summary.rows
        asks, text_table = _list_asks(summary, texts)
        calls = rows["call"][asks["row"]]
        selected: Codes = np.arange(len(calls))
        call_limit = None
        if texts.batches is None:
            selected, call_limit = _select_open_asks(asks, calls)
        exchange_numbers = _number_exchanges(summary)
        selected = selected[np.lexsort((exchange_numbers[asks["row"][selected]], calls[selected]))]

        row_indices = asks["row"][selected]
        names = pa.array(summary.scores.names, pa.string())
        columns = {
            "exchange": exchange_numbers[row_indices],
            "status": asks["status"][selected],
            "isOpen": asks["is_open"][selected].astype(np.int8),
            "topic": asks["topic"][selected],
            "text": text_table["text"].take(selected),
            "evidence": text_table["evidence"].take(selected),
            "analystName": _decode_names(names, rows["analyst"][row_indices]),
            "respondentName": _decode_names(names, asks["respondent"][selected]),
            "analyst": _list_groups(analysts, asks["row"], len(texts.asks)).take(selected),
            "executive": _list_groups(executives, asks["row"], len(texts.asks)).take(selected),
        }
        return cls(pa.table(columns), np.bincount(calls[selected], minlength=len(summary.calls)), call_limit)

    def iter_calls(self) -> Iterator[dict[str, list[Any]]]:
        """Yield each call's rows of `self.table` as a dict from column name to list of values."""
        offsets = [0, *self.call_counts.cumsum().tolist()]
        for first in range(0, len(self.call_counts), CALLS_PER_SHARD):
            bounds = offsets[first : first + CALLS_PER_SHARD + 1]
            columns = self.table.slice(bounds[0], bounds[-1] - bounds[0]).to_pydict()
            for start, end in pairwise(bound - bounds[0] for bound in bounds):
                yield {name: cells[start:end] for name, cells in columns.items()}


def _list_asks(summary: Summary, texts: SummaryTexts) -> tuple[RowArrays, pa.Table]:
    """Return the column arrays of the asks in `summary`, and a table of their text from `texts`.

    Both end with the core asks of the labelled pairs that have no asks.
    """
    rows, asks = summary.rows, summary.asks
    is_core_only = rows["label"] != MISSING_CODE
    is_core_only[asks["row"]] = False
    core = np.flatnonzero(is_core_only)
    parts: dict[str, tuple[NDArray[Any], NDArray[Any]]] = {
        "row": (asks["row"], core),
        "status": (asks["status"], rows["label"][core]),  # `STATUSES` is in the order of `LABELS`.
        "is_open": (asks["is_open"], rows["label"][core] > 0),
        "topic": (asks["topic"], np.full(len(core), MISSING_CODE, np.int8)),
        "respondent": (asks["respondent"], rows["respondents"][core]),
        "evasion": (asks["evasion"], rows["evasion"][core]),
    }
    text_table = pa.concat_tables([texts.asks, texts.core_asks.take(core)])
    return {name: np.concatenate(arrays) for name, arrays in parts.items()}, text_table


def _select_open_asks(asks: RowArrays, calls: Codes) -> tuple[Codes, int | None]:
    """Return the indices of the selected open `asks`, and the per-call limit or None if all are selected.

    `calls` is each ask's call index. The limit keeps each call's most evasive asks. It is the largest that selects at
    most `MAX_EXCERPTS` asks, but is at least 1.
    """
    indices = np.flatnonzero(asks["is_open"])
    if len(indices) <= MAX_EXCERPTS:
        return indices, None
    indices = indices[np.lexsort((-asks["evasion"][indices], calls[indices]))]
    ranks = _number_within_groups(calls[indices])
    call_limit = max(int(np.searchsorted(np.bincount(ranks).cumsum(), MAX_EXCERPTS, side="right")), 1)
    return np.sort(indices[ranks < call_limit]), call_limit


def _number_exchanges(summary: Summary) -> Codes:
    """Return the 1-based index of each of `summary.rows` in its call's report."""
    order = sort_exchanges(summary)
    numbers = np.empty(len(order), np.int32)
    numbers[order] = _number_within_groups(summary.selection.scores.rows["call"][order]) + 1
    return numbers[find_unfiltered_rows(summary)]


def _number_within_groups(sorted_groups: Codes) -> Codes:
    """Return each element's 0-based index within its run of equal values in `sorted_groups`."""
    return np.arange(len(sorted_groups)) - np.searchsorted(sorted_groups, sorted_groups)


def _decode_names(names: pa.Array, codes: Codes) -> pa.Array:
    return names.take(pa.array(codes, mask=codes == MISSING_CODE))


def _list_groups(panel: SummaryPanel, ask_rows: Codes, ask_count: int) -> pa.Array:
    """Return a list array with the indices of the `panel` rows to which each ask is attributed.

    `ask_rows` is each ask's index in the summary's rows. Its entries from index `ask_count` on are core asks.
    """
    core_asks = panel.rows.take_rows(ask_rows[ask_count:])
    members = np.concatenate((panel.asks.members, core_asks.members + ask_count))
    offsets = np.searchsorted(members, np.arange(len(ask_rows) + 1))
    groups = np.concatenate((panel.asks.groups, core_asks.groups))
    return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), pa.array(groups))
