"""Summary metrics for an arbitrary grouping of rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sidestep.corpus.summary.columns import LABELS, MISSING_CODE, TACTICS, Codes, RowArrays
from sidestep.stats.intervals import MeanEstimate, shrink_means
from sidestep.stats.metrics import Floats, divide_or_nan

MetricColumns = dict[str, NDArray[Any]]


@dataclass(frozen=True, slots=True)
class Grouping:
    """Row `members[i]` belongs to group `groups[i]`, of `size` groups. A row may belong to several groups, or none."""

    members: Codes
    groups: Codes
    size: int

    @classmethod
    def from_group_indices(cls, group_of_row: Codes, size: int) -> Grouping:
        """Return `size` groups with row `i` in `group_of_row[i]`, or in none if that is `MISSING_CODE`."""
        members = np.flatnonzero(group_of_row != MISSING_CODE)
        return cls(members, group_of_row[members], size)

    @classmethod
    def from_pairs(cls, members: Codes, groups: Codes, size: int) -> Grouping:
        """Return a grouping of the sorted, distinct (`members`, `groups`) pairs whose group is not `MISSING_CODE`."""
        keys = np.unique((members.astype(np.int64) * size + groups)[groups != MISSING_CODE])
        return cls(keys // max(size, 1), keys % max(size, 1), size)

    def take_rows(self, row_indices: Codes) -> Grouping:
        """Return a grouping in which row `i` has the groups of row `row_indices[i]`. `members` must be sorted."""
        starts = np.searchsorted(self.members, row_indices)
        counts = np.searchsorted(self.members, row_indices, side="right") - starts
        indices = np.arange(counts.sum()) + np.repeat(starts - (counts.cumsum() - counts), counts)
        return Grouping(np.repeat(np.arange(len(row_indices)), counts), self.groups[indices], self.size)

    def renumber_groups(self, new_indices: Codes, size: int) -> Grouping:
        """Return the grouping with group `i` renumbered to `new_indices[i]`, of `size` groups."""
        return Grouping(self.members, new_indices[self.groups], size)

    def filter_rows(self, mask: NDArray[np.bool_]) -> Grouping:
        """Return the grouping restricted to the rows where `mask` is true."""
        is_selected = mask[self.members]
        return Grouping(self.members[is_selected], self.groups[is_selected], self.size)

    def count_rows(self) -> Codes:
        """Return the row count of each group."""
        return np.bincount(self.groups, minlength=self.size)

    def count_distinct(self, codes: Codes) -> Codes:
        """Return the number of distinct `codes`, other than `MISSING_CODE`, in each group."""
        coded = self.filter_rows(codes != MISSING_CODE)
        return Grouping.from_pairs(codes[coded.members], coded.groups, self.size).count_rows()

    def sum_values(self, values: NDArray[Any]) -> Floats:
        """Return the sum of `values` in each group."""
        return np.bincount(self.groups, values[self.members], self.size).astype(float)

    def average_values(self, values: NDArray[Any]) -> Floats:
        """Return the mean of `values` in each group, or NaN for an empty group."""
        return divide_or_nan(self.sum_values(values), self.count_rows())

    def count_codes(self, codes: Codes, code_count: int) -> Codes:
        """Return a (`code_count`, `size`) matrix of how often each of `codes` occurs in each group."""
        coded = self.filter_rows(codes != MISSING_CODE)
        cells = codes[coded.members].astype(np.int64) * self.size + coded.groups
        return np.bincount(cells, minlength=code_count * self.size).reshape(code_count, self.size)


def compute_metrics(rows: RowArrays, grouping: Grouping) -> MetricColumns:
    """Return the counts, fractions and means of `rows` for each group in `grouping`.

    All columns except `skipped` and `failed` cover labelled rows only.
    """
    scored = grouping.filter_rows(rows["label"] != MISSING_CODE)
    question_counts = scored.count_rows()
    failed = grouping.filter_rows(rows["failed"] & (rows["label"] == MISSING_CODE)).count_rows()
    evasion = estimate_means("evasion", rows["evasion"], rows["call"], scored)
    labels = dict(zip(LABELS, scored.count_codes(rows["label"], len(LABELS)), strict=True))
    tactics = dict(zip(TACTICS, scored.count_codes(rows["tactic"], len(TACTICS)), strict=True))
    return {
        "calls": scored.count_distinct(rows["call"]),
        "questions": question_counts,
        "skipped": grouping.count_rows() - question_counts - failed,
        "failed": failed,
        **{f"n_{label}": count for label, count in labels.items()},
        **{f"share_{label}": divide_or_nan(count, question_counts) for label, count in labels.items()},
        **evasion,
        "rank": rank_descending(evasion["evasion_shrunk"]),
        "non_answer_rate": scored.average_values(rows["non_answer"]),
        "answer_words": scored.average_values(rows["words"]),
        "question_words": scored.average_values(rows["question_words"]),
        **{f"n_{tactic}": count for tactic, count in tactics.items()},
    }


def sum_evasion(rows: RowArrays, grouping: Grouping) -> Floats:
    """Return the count, evasion sum and squared evasion sum of the labelled `rows` in each group of `grouping`."""
    scored, evasion = grouping.filter_rows(rows["label"] != MISSING_CODE), rows["evasion"]
    return np.array([scored.count_rows(), scored.sum_values(evasion), scored.sum_values(evasion**2)], float)


def compute_changes(call_sums: Floats, histories: Sequence[list[int]]) -> MetricColumns:
    """Return the columns that compare each call's mean evasion in `call_sums` with the earlier calls in `histories`.

    `histories` has each company's call indices in chronological order. Later calls are never used, so that a backtest
    has no look-ahead bias.
    """
    means = divide_or_nan(call_sums[1], call_sums[0])
    earlier, previous, earlier_counts = np.zeros_like(call_sums), np.full_like(means, np.nan), np.zeros(len(means), int)
    for history in histories:
        calls = [call for call in history if call_sums[0, call]]
        earlier[:, calls[1:]] = call_sums[:, calls[:-1]].cumsum(axis=1)
        previous[calls[1:]] = means[calls[:-1]]
        earlier_counts[calls] = range(len(calls))
    baseline = MeanEstimate.from_sums(*earlier)
    change, low, high = MeanEstimate.from_sums(*call_sums).compute_difference(baseline)
    return {
        "earlier_calls": earlier_counts,
        "evasion_earlier": baseline.mean,
        "change": change,
        "change_low": low,
        "change_high": high,
        "change_from_previous": means - previous,
    }


def compute_mean_change(rows: RowArrays, grouping: Grouping, evasion_earlier: Floats) -> Floats:
    """Return, per group in `grouping`, the mean evasion of the labelled `rows` minus their calls' `evasion_earlier`."""
    differences = rows["evasion"] - evasion_earlier[rows["call"]]
    return grouping.filter_rows((rows["label"] != MISSING_CODE) & ~np.isnan(differences)).average_values(differences)


def estimate_means(name: str, values: NDArray[Any], calls: Codes, grouping: Grouping) -> MetricColumns:
    """Return the mean of `values` per group in `grouping`, its 95% interval clustered by `calls`, and its shrunk mean.

    The keys are `name`, and `name` with the suffixes `_low`, `_high` and `_shrunk`.
    """
    sums = grouping.count_rows().astype(float), grouping.sum_values(values), grouping.sum_values(values * values)
    estimate = MeanEstimate.from_sums(*sums)
    if values.dtype == bool:  # Each value is one Bernoulli trial.
        estimate = MeanEstimate(estimate.mean, np.where(sums[0] > 0, sums[0], np.nan))
    keys = calls[grouping.members].astype(np.int64) * grouping.size + grouping.groups
    cells, cell_of_member = np.unique(keys, return_inverse=True)
    cell_groups = cells % max(grouping.size, 1)
    residuals = np.bincount(cell_of_member, values[grouping.members] - estimate.mean[grouping.groups])
    call_counts = np.bincount(cell_groups, minlength=grouping.size).astype(float)
    scatter = divide_or_nan(np.bincount(cell_groups, residuals**2, grouping.size), sums[0] ** 2)
    low, high = estimate.adjust_for_clusters(call_counts, scatter).compute_interval()
    return {name: estimate.mean, f"{name}_low": low, f"{name}_high": high, f"{name}_shrunk": shrink_means(*sums)}


def rank_descending(values: Floats) -> Floats:
    """Return the rank of each of `values`, with 1 for the highest and NaN for NaN. Ties share a rank."""
    negated = -values.round(12)
    return np.where(np.isnan(values), np.nan, np.searchsorted(np.sort(negated), negated) + 1)
