"""The dashboard's ranking tables, as lists by column name, which is half the JSON size of a list of records."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sidestep.corpus.summary import aggregates, ask_metrics
from sidestep.corpus.summary.aggregates import Grouping
from sidestep.corpus.summary.by import By
from sidestep.corpus.summary.panel import Summary, SummaryPanel
from sidestep.records import Label, Tactic
from sidestep.reports import formatting

type Columns = dict[str, list[Any]]

_METRICS = (
    *("calls", "questions", "asks", "open_asks", "evasion", "evasion_low", "evasion_high", "evasion_shrunk"),
    *("non_answer_rate", "answer_words", "change", "change_low", "change_high"),
    *(f"n_{label}" for label in Label),
)
_TACTICS = tuple(f"n_{tactic}" for tactic in Tactic)
_COMPANY = ("company_key", "company", "ticker")
_SHARE = "share_not_answered"
COLUMNS = {
    By.COMPANY: (*_COMPANY, *_METRICS, *_TACTICS),
    By.CALL: (*_COMPANY, "year", "quarter", "date", "percentile", *(name for name in _METRICS if name != "calls")),
    By.PERIOD: ("year", "quarter", *_METRICS),
    By.EXECUTIVE: ("executive", *_COMPANY, *_METRICS),
    By.ANALYST: ("analyst", "analyst_firm", *_METRICS),
    By.TOPIC: ("topic", "asks", "open_asks", _SHARE, f"{_SHARE}_low", f"{_SHARE}_high"),
}


def build_tables(summary: Summary, panels: Mapping[By, SummaryPanel]) -> dict[By, Columns]:
    """Return the columns of each of `panels` as JSON-serializable lists, keyed by grouping.

    Calls in `summary` that the company or call panel omits are appended to that panel's columns.
    """
    tables = {by: _serialize_table(panel.table, COLUMNS[by]) for by, panel in panels.items()}
    file_names = [formatting.get_file_name(call.metadata.source) for call in summary.calls]
    for by, keys in (
        (By.CALL, range(len(summary.calls))),
        (By.COMPANY, [call.company or index for index, call in enumerate(summary.calls)]),
    ):
        included = {keys[index] for index in panels[by].call_indices}
        omitted = [index for index, key in enumerate(keys) if key not in included]
        if omitted:
            omitted_columns = _serialize_table(_summarize_calls(summary, keys, omitted), COLUMNS[by])
            tables[by] = {name: cells + omitted_columns[name] for name, cells in tables[by].items()}
        tables[by]["call"] = indices = panels[by].call_indices + omitted
        tables[by]["source"] = [file_names[index] for index in indices]
    for by in (By.EXECUTIVE, By.ANALYST):
        tables[by]["call_indices"] = _list_calls(summary, panels[by].rows)
    return tables


def compute_overall_metrics(summary: Summary) -> dict[str, Any]:
    """Return the metrics aggregated over all of `summary.rows`, keyed by metric name."""
    single_group = Grouping.from_group_indices(np.zeros(len(summary.rows["call"]), np.int32), 1)
    columns = _serialize_table(pa.table(_compute_metrics(summary, single_group)), (*_METRICS, *_TACTICS))
    return {name: cells[0] for name, cells in columns.items()}


def _serialize_table(table: pa.Table, names: Sequence[str]) -> Columns:
    """Return the columns `names` of `table` with floats rounded. An absent column is all None."""
    columns = (table[name] if name in table.column_names else pa.nulls(len(table)) for name in names)
    rounded = (pc.round(column, 4) if pa.types.is_floating(column.type) else column for column in columns)
    return {name: column.to_pylist() for name, column in zip(names, rounded, strict=True)}


def _summarize_calls(summary: Summary, keys: Sequence[Hashable], call_indices: list[int]) -> pa.Table:
    """Return a table with the metadata and group metrics of each call of `summary` in `call_indices`.

    Calls with equal entries in `keys` form a group. Shrinkage is estimated over all groups.
    """
    group_indices: dict[Hashable, int] = {}
    groups = np.array([group_indices.setdefault(key, len(group_indices)) for key in keys])
    grouping = Grouping.from_group_indices(groups[summary.rows["call"]], len(group_indices))
    table = pa.table(_compute_metrics(summary, grouping)).take(groups[call_indices])
    calls = [summary.calls[index] for index in call_indices]
    for name in ("company", "ticker", "year", "quarter", "date"):
        table = table.append_column(name, pa.array([getattr(call.metadata, name) for call in calls]))
    return table.append_column("company_key", pa.array([call.company for call in calls]))


def _compute_metrics(summary: Summary, grouping: Grouping) -> dict[str, pa.Array]:
    metrics = aggregates.compute_metrics(summary.rows, grouping)
    if summary.has_asks:
        metrics |= ask_metrics.compute_ask_metrics(summary.scores, grouping, None)
    return {name: pa.array(values, from_pandas=True) for name, values in metrics.items()}


def _list_calls(summary: Summary, rows: Grouping) -> list[list[int]]:
    """Return, for each group in `rows`, the indices of the calls in `summary` in which that group has a row."""
    pairs = Grouping.from_pairs(summary.rows["call"][rows.members], rows.groups, rows.size)
    calls: list[list[int]] = [[] for _ in range(rows.size)]
    for call, group in zip(pairs.members.tolist(), pairs.groups.tolist(), strict=True):
        calls[group].append(call)
    return calls
