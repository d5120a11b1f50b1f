"""Cluster resampling as a matrix product.

Every metric is a function of a few totals over the pairs, such as the cells of a confusion matrix. The totals of a
resample are a weighted sum of the per-cluster totals, so all resamples of all models are `weights @ counts`.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sidestep.stats.intervals import approximate_t_ratio
from sidestep.stats.metrics import Floats

RESAMPLES = 10_000
SIGNIFICANCE = 0.05
MIN_CLUSTERS = 5
"""With fewer clusters, between-cluster variance cannot be estimated, so individual pairs are resampled."""

_WEIGHTS_PER_BLOCK = 1 << 17  # Fits in the CPU cache.
_GROUPED_DRAW_COST = 8  # The cost of one draw for a group of identical pairs, in single draws.


@dataclass(frozen=True, slots=True)
class Interval:
    """A point estimate and its 95% confidence interval."""

    value: float
    low: float
    high: float

    def omit_empty_bounds(self) -> Interval:
        """Return this interval with NaN bounds if `low` equals `high`, as constant resamples do not imply certainty."""
        return Interval(self.value, np.nan, np.nan) if self.low == self.high else self


class ClusterSampler:
    """Draws random samples of clusters of pairs.

    Pair `i` adds `amounts[i, k]` (default 1) to the total at index `cells[i, k]`, of `width` totals. Pairs with the
    same entry in `clusters` are drawn together; a pair whose entry is None is its own cluster.
    """

    def __init__(
        self,
        cells: NDArray[np.intp],
        width: int,
        clusters: Sequence[Hashable] | None = None,
        amounts: Floats | None = None,
        seed: int = 0,
    ) -> None:
        members = _index_clusters(clusters, len(cells))
        self.unit_count = int(members.max(initial=-1)) + 1
        """The number of sampling units: clusters, or else pairs."""
        self.cluster_count = self.unit_count if self.unit_count < len(cells) else None
        self._row_counts = np.ones(self.unit_count, np.intp)
        if self.cluster_count is None:
            # Unclustered pairs have few distinct rows, so the cost depends on their number, not on the pair count.
            rows = cells.astype(np.int16) if amounts is None else np.hstack([cells, amounts])
            row_bytes = np.ascontiguousarray(rows).view(f"V{rows.shape[1] * rows.itemsize}").ravel()
            _, first, row_counts = np.unique(row_bytes, return_index=True, return_counts=True)
            if len(first) * _GROUPED_DRAW_COST < len(cells):
                cells, amounts = cells[first], None if amounts is None else amounts[first]
                members, self._row_counts = np.arange(len(first)), row_counts
        indices = (members[:, None] * width + cells).ravel()
        counts = np.bincount(indices, None if amounts is None else amounts.ravel(), len(self._row_counts) * width)
        self.totals: Floats = self._row_counts @ counts.reshape(-1, width).astype(float)
        self._counts, self._seed = counts.reshape(-1, width).astype(np.float32), seed

    def sample_bootstrap(self, sample_count: int) -> Floats:
        """Return the totals of `sample_count` resamples with replacement, one per column."""
        return self._sample_totals(self._sample_with_replacement, sample_count)

    def sample_subsets(self, sample_count: int) -> Floats:
        """Return the totals of `sample_count` subsets, one per column, that include each unit with probability 0.5."""
        return self._sample_totals(self._sample_bernoulli, sample_count)

    def compute_interval(self, value: float, resampled: Floats) -> Interval:
        """Return the expanded percentile interval of `value` from its `resampled` values.

        The bounds are clipped to [0, 1], or to [-1, 1] if any resample is negative, as kappas and differences can be.
        """
        ordered = np.sort(resampled[~np.isnan(resampled)])
        if self.unit_count < 2 or np.isnan(value) or not len(ordered):
            return Interval(float(value), np.nan, np.nan)
        tail = int(len(ordered) * SIGNIFICANCE / 2)
        bounds = value + (ordered[[tail, -1 - tail]] - value) * compute_expansion_factor(self.unit_count)
        low, high = np.clip(bounds, -1 if ordered[0] < 0 else 0, 1)
        return Interval(float(value), float(min(low, value)), float(max(high, value)))

    def _sample_totals(
        self, draw: Callable[[np.random.Generator, int], NDArray[np.integer]], sample_count: int
    ) -> Floats:
        rng = np.random.default_rng(self._seed)
        totals = np.zeros((len(self.totals), sample_count))
        step = max(16, _WEIGHTS_PER_BLOCK // max(len(self._counts), 1))
        for start in range(0, sample_count if self.unit_count else 0, step):
            block = totals[:, start : start + step]
            block[:] = (draw(rng, block.shape[1]).astype(np.float32) @ self._counts).T
        return totals

    def _sample_with_replacement(self, rng: np.random.Generator, sample_count: int) -> NDArray[np.integer]:
        if len(self._counts) < self.unit_count:
            return rng.multinomial(self.unit_count, self._row_counts / self.unit_count, size=sample_count)
        indices = rng.integers(self.unit_count, size=(sample_count, self.unit_count))
        indices += np.arange(sample_count)[:, None] * self.unit_count
        return np.bincount(indices.ravel(), minlength=indices.size).reshape(indices.shape)

    def _sample_bernoulli(self, rng: np.random.Generator, sample_count: int) -> NDArray[np.integer]:
        if len(self._counts) < self.unit_count:
            return rng.binomial(self._row_counts, 0.5, size=(sample_count, len(self._row_counts)))
        return rng.integers(2, size=(sample_count, self.unit_count), dtype=np.bool_).view(np.uint8)


def compute_expansion_factor(unit_count: int) -> float:
    """Return the factor that widens a percentile interval from `unit_count` sampling units to correct its bias.

    It corrects for dividing the variance by n instead of n - 1, and for using the normal quantile instead of Student's
    t.
    """
    return float(approximate_t_ratio(unit_count - 1) * (unit_count / (unit_count - 1)) ** 0.5)


def _index_clusters(clusters: Sequence[Hashable] | None, pair_count: int) -> NDArray[np.intp]:
    """Return a cluster index for each of `pair_count` pairs, equal for pairs with the same non-None key in `clusters`.

    If `clusters` is None or has fewer than `MIN_CLUSTERS` distinct keys, each pair is its own cluster.
    """
    if clusters is not None and len(set(clusters) - {None}) >= MIN_CLUSTERS:
        indices: dict[Hashable, int] = {}
        keys = ((None, row) if cluster is None else cluster for row, cluster in enumerate(clusters))
        return np.fromiter((indices.setdefault(key, len(indices)) for key in keys), np.intp)
    return np.arange(pair_count)
