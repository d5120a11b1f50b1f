"""The confidence interval of a binomial proportion."""

import numpy as np

from sidestep.stats.cluster_sampler import Interval
from sidestep.stats.intervals import MeanEstimate


def compute_wilson_interval(success_count: int, trial_count: int) -> Interval:
    """Return `success_count / trial_count` with its 95% Wilson score interval."""
    proportion = success_count / trial_count
    low, high = MeanEstimate(np.array(proportion), np.array(float(trial_count))).compute_interval()
    return Interval(proportion, float(low), float(high))
