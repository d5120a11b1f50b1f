"""Restriction of scored questions to some of their asks: those on given topics, or those of one executive."""

import dataclasses
from collections.abc import Collection

import numpy as np

from sidestep.corpus.summary.aggregates import Grouping
from sidestep.corpus.summary.columns import LABELS, MISSING_CODE, STATUSES, TOPICS, Codes
from sidestep.corpus.summary.scores import ScoreTable
from sidestep.records import AskStatus, Label, Topic


def filter_topics(scores: ScoreTable, topics: Collection[Topic]) -> ScoreTable:
    """Return the rows of `scores` with an ask on one of `topics`, restricted to those asks, plus the failed rows."""
    ask_indices = np.flatnonzero(np.isin(scores.asks["topic"], [TOPICS.index(topic) for topic in topics]))
    ask_rows = scores.asks["row"][ask_indices]
    row_indices = np.union1d(ask_rows, np.flatnonzero(scores.rows["failed"]))
    return _restrict_rows(scores, row_indices, ask_indices, np.searchsorted(row_indices, ask_rows))


def split_by_group(scores: ScoreTable, rows: Grouping, asks: Grouping) -> tuple[ScoreTable, Grouping]:
    """Return a table with a row of `scores` per (row, group) entry in `rows`, and the grouping of that table.

    Each row is restricted to the asks that `asks` assigns to its group.
    """
    row_keys = rows.members.astype(np.int64) * rows.size + rows.groups  # Sorted, as `Grouping.from_pairs` sorts.
    ask_keys = scores.asks["row"][asks.members].astype(np.int64) * rows.size + asks.groups
    split_scores = _restrict_rows(scores, rows.members, asks.members, np.searchsorted(row_keys, ask_keys))
    return split_scores, Grouping.from_group_indices(rows.groups, rows.size)


def _restrict_rows(scores: ScoreTable, row_indices: Codes, ask_indices: Codes, ask_rows: Codes) -> ScoreTable:
    """Return `scores` restricted to `row_indices` and `ask_indices`.

    `ask_rows` has each retained ask's new row index. If an ask is removed from a labelled row, its `label`, `evasion`,
    `tactic` and `non_answer` are recomputed from the retained asks, because its verdict also reflects the removed one.
    """
    rows = {name: column[row_indices] for name, column in scores.rows.items()}
    asks = {name: column[ask_indices] for name, column in scores.asks.items()} | {"row": ask_rows}
    by_row = Grouping.from_group_indices(ask_rows, len(row_indices))
    ask_counts = by_row.count_rows()
    original_counts = np.bincount(scores.asks["row"], minlength=len(scores.rows["call"]))[row_indices]
    is_restricted = (ask_counts < original_counts) & (rows["label"] != MISSING_CODE)

    status_counts = by_row.count_codes(asks["status"], len(STATUSES))
    is_direct, is_evasive = (
        status_counts[STATUSES.index(status)] == ask_counts for status in (AskStatus.ANSWERED, AskStatus.UNANSWERED)
    )
    label_codes = [LABELS.index(Label.DIRECT), LABELS.index(Label.FULLY_EVASIVE)]
    has_tactic = (by_row.sum_values(asks["is_core"]) > 0) & ~is_direct  # The tactic describes the core ask.
    replacements = {
        "label": np.select([is_direct, is_evasive], label_codes, LABELS.index(Label.INTERMEDIATE)),
        "evasion": by_row.average_values(asks["evasion"]),
        "tactic": np.where(has_tactic, rows["tactic"], MISSING_CODE),
        "non_answer": np.where(has_tactic, rows["non_answer"], 0),
    }
    for name, values in replacements.items():
        rows[name][is_restricted] = values[is_restricted]
    return dataclasses.replace(scores, rows=rows, asks=asks)
