"""Confidence intervals and shrinkage for mean evasion, from sums. Arguments are scalars or arrays of groups."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from sidestep.stats.metrics import Floats

Z_95 = NormalDist().inv_cdf(0.975)
"""The normal quantile of a two-sided 95% interval."""

# Scores have about half the variance of a Bernoulli variable with the same mean. This prior has the weight of eight
# questions, so that three identical scores do not give a zero-width interval.
_PRIOR_DISPERSION = 0.5
_PRIOR_WEIGHT = 8

# Between-group variance is unreliable with few groups, so the shrinkage weight, in questions, is clipped.
_SHRINKAGE_BOUNDS = (5.0, 50.0)


@dataclass(frozen=True, slots=True)
class MeanEstimate:
    """A mean between 0 and 1, and the number of Bernoulli trials that would estimate it equally precisely."""

    mean: Floats
    effective_sample_size: Floats

    @classmethod
    def from_sums(cls, count: ArrayLike, total: ArrayLike, squares: ArrayLike) -> Self:
        """Return the estimate for `count` scores with sum `total` and sum of `squares`; NaN where `count` is 0."""
        n = np.where(np.asarray(count) > 0, count, np.nan)
        mean = np.asarray(total) / n
        scatter = np.maximum(np.asarray(squares) - n * mean**2, 0) / np.maximum(mean * (1 - mean), 1e-9)
        dispersion = (scatter + _PRIOR_WEIGHT * _PRIOR_DISPERSION) / (n - 1 + _PRIOR_WEIGHT)
        is_at_bound = mean * (1 - mean) < 1e-9  # All labels are 0, or all 1, so the sample gives no dispersion.
        return cls(mean, n / np.where(is_at_bound, _PRIOR_DISPERSION, dispersion))

    def adjust_for_clusters(self, call_count: Floats, scatter: Floats) -> MeanEstimate:
        """Return the estimate with its effective sample size reduced for correlation within `call_count` calls.

        The effective sample size never increases.
        `scatter` is the sum, over the group's calls, of (call's fraction of the questions * (its mean - `mean`)) ** 2.
        """
        degrees = np.where(call_count > 1, call_count - 1, np.nan)
        variance = np.maximum(scatter * call_count / degrees * approximate_t_ratio(degrees, order=1) ** 2, 1e-18)
        clustered_size = np.maximum(self.mean * (1 - self.mean), 1e-9) / variance
        return MeanEstimate(self.mean, np.fmin(self.effective_sample_size, clustered_size))

    def compute_interval(self) -> tuple[Floats, Floats]:
        """Return the lower and upper bounds of the 95% Wilson interval of `mean`, which is asymmetric and in [0, 1]."""
        weight = Z_95**2 / self.effective_sample_size
        centre = (self.mean + weight / 2) / (1 + weight)
        half_width = np.sqrt(weight * self.mean * (1 - self.mean) + weight**2 / 4) / (1 + weight)
        return np.clip(centre - half_width, 0, self.mean), np.clip(centre + half_width, self.mean, 1)

    def compute_difference(self, other: MeanEstimate) -> tuple[Floats, Floats, Floats]:
        """Return (difference, low, high): `mean` minus the independent `other.mean`, and its 95% Newcombe interval."""
        (low, high), (other_low, other_high) = self.compute_interval(), other.compute_interval()
        difference = self.mean - other.mean
        return (
            difference,
            difference - np.hypot(self.mean - low, other_high - other.mean),
            difference + np.hypot(high - self.mean, other.mean - other_low),
        )


def approximate_t_ratio(degrees_of_freedom: ArrayLike, order: int = 3) -> Floats:
    """Return the 97.5% quantile of Student's t with `degrees_of_freedom`, divided by `Z_95`.

    It uses Fisher's expansion up to `order`. Order 3 is within 0.3% from four degrees of freedom.
    """
    z = Z_95
    terms = (1, (z**2 + 1) / 4, (5 * z**4 + 16 * z**2 + 3) / 96, (3 * z**6 + 19 * z**4 + 17 * z**2 - 15) / 384)
    return np.asarray(np.polyval(terms[order::-1], 1 / np.asarray(degrees_of_freedom)))


def shrink_means(count: Floats, total: Floats, squares: Floats) -> Floats:
    """Return each group's mean, `total / count`, shrunk towards the overall mean, more strongly for a smaller `count`.

    This is the empirical Bayes estimate, with variances from a one-way analysis of variance on the sums of `squares`.
    """
    n, sums = count[count > 0], total[count > 0]
    if not len(n):
        return np.full(len(count), np.nan)
    overall = sums.sum() / n.sum()
    within = (squares.sum() - (sums**2 / n).sum()) / np.maximum((n - 1).sum(), 1)
    excess = (n * (sums / n - overall) ** 2).sum() - (len(n) - 1) * within
    between = excess / np.maximum(n.sum() - (n**2).sum() / n.sum(), 1)
    weight = np.clip(within / np.maximum(between, 1e-9), *_SHRINKAGE_BOUNDS)
    return np.asarray(np.where(count > 0, (total + weight * overall) / (count + weight), np.nan))
