"""Bootstrap intervals and paired permutation tests, vectorized over models."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from itertools import combinations, compress

import numpy as np

from sidestep.stats import metrics
from sidestep.stats.cluster_sampler import RESAMPLES, ClusterSampler, Interval
from sidestep.stats.metrics import CELL_COUNT, CONFUSION_SHAPE, NO_LABEL, Floats, Labels, Statistic, macro_f1

_PERMUTATIONS_PER_TEST = 100  # Lets the smallest possible p-value remain significant after Holm's correction.


class Resampler:
    """Resamples `gold` and all `predictions` jointly, so that comparisons between models are paired.

    Pairs with the same entry in `clusters`, such as a company, are drawn together. Unlabelled pairs are excluded.
    """

    def __init__(
        self,
        gold: Labels,
        predictions: Sequence[Labels],
        clusters: Sequence[Hashable] | None = None,
        *,
        resamples: int = RESAMPLES,
        seed: int = 0,
    ) -> None:
        codes = metrics.encode_labels(gold)
        labelled = codes != NO_LABEL
        cells = [
            model * CELL_COUNT + metrics.compute_cell_indices(codes, metrics.encode_labels(labels))[labelled]
            for model, labels in enumerate(predictions)
        ]
        clusters = None if clusters is None else list(compress(clusters, labelled.tolist()))
        self.sampler = ClusterSampler(np.stack(cells, axis=1), len(predictions) * CELL_COUNT, clusters, seed=seed)
        self.confusions = self.sampler.totals.reshape(-1, *CONFUSION_SHAPE)
        self._resamples = resamples

    def compute_interval(self, index: int, statistic: Statistic = macro_f1) -> Interval:
        """Return `statistic` of the model at `index` with its 95% interval, whose bounds are NaN if they are equal."""
        value = float(statistic(self.confusions[index]))
        return self.sampler.compute_interval(value, statistic(self._bootstrapped[index])).omit_empty_bounds()

    def compute_difference(self, first: int, second: int, statistic: Statistic = macro_f1) -> Interval:
        """Return `statistic` of the model at index `first` minus that of `second`, with its 95% interval."""
        difference = statistic(self.confusions[first]) - statistic(self.confusions[second])
        resampled = statistic(self._bootstrapped[first]) - statistic(self._bootstrapped[second])
        return self.sampler.compute_interval(float(difference), resampled)

    def compute_p_values(self, statistic: Statistic = macro_f1) -> Floats:
        """Return the matrix of two-sided permutation p-values for the difference in `statistic` between models."""
        tests = list(combinations(range(len(self.confusions)), 2))
        p_values = np.ones((len(self.confusions),) * 2)
        if not tests:
            return p_values
        permutation_count = max(self._resamples, _PERMUTATIONS_PER_TEST * len(tests))
        subsets = self.sampler.sample_subsets(permutation_count)
        swapped, unswapped = _reshape_to_matrices(subsets), _reshape_to_matrices(self.sampler.totals[:, None] - subsets)
        values = statistic(self.confusions)
        for a, b in tests:
            differences = statistic(unswapped[a] + swapped[b]) - statistic(unswapped[b] + swapped[a])
            smaller_count = np.count_nonzero(np.abs(differences) < abs(values[a] - values[b]) - 1e-12)
            p_values[a, b] = p_values[b, a] = 1 - smaller_count / (permutation_count + 1)
        return p_values

    @cached_property
    def _bootstrapped(self) -> Floats:
        return _reshape_to_matrices(self.sampler.sample_bootstrap(self._resamples))


def bootstrap(
    gold: Labels, predicted: Labels, statistic: Statistic = macro_f1, clusters: Sequence[Hashable] | None = None
) -> Interval:
    """Return `statistic` of `predicted` against `gold`, with its 95% bootstrap interval."""
    return Resampler(gold, [predicted], clusters).compute_interval(0, statistic)


def apply_holm_correction(p_values: Floats) -> Floats:
    """Return the symmetric matrix `p_values` adjusted by Holm's method, which controls the family-wise error rate."""
    upper = np.triu_indices(len(p_values), 1)
    order = np.argsort(p_values[upper])
    rows, columns = upper[0][order], upper[1][order]
    stepped = np.maximum.accumulate(p_values[rows, columns] * np.arange(len(order), 0, -1))
    corrected = np.ones_like(p_values)
    corrected[rows, columns] = corrected[columns, rows] = np.minimum(stepped, 1)
    return corrected


def _reshape_to_matrices(totals: Floats) -> Floats:
    """Return `totals` as confusion matrices indexed by (model, sample). Samples stay contiguous, for vectorization."""
    return np.moveaxis(totals.reshape(-1, *CONFUSION_SHAPE, totals.shape[1]), -1, 1)
