"""Calibration metrics: the Brier score, expected calibration error and reliability bins."""

from dataclasses import dataclass

import numpy as np

from sidestep.stats.metrics import LABELS, NO_LABEL, Codes, Floats

BIN_COUNT = 10


@dataclass(frozen=True, slots=True)
class ReliabilityBin:
    """The mean confidence and the accuracy of the pairs whose highest probability is in one bin."""

    confidence: float
    accuracy: float
    pair_count: int


@dataclass(frozen=True, slots=True)
class CalibrationMetrics:
    """The Brier score (0 to 2, summed over the labels), and the points of the reliability plot."""

    brier: float
    bins: tuple[ReliabilityBin, ...]

    @property
    def ece(self) -> float:
        """Return the expected calibration error: the mean of |confidence - accuracy| over `bins`, weighted by size."""
        gaps = [abs(bin.confidence - bin.accuracy) for bin in self.bins]
        return float(np.average(gaps, weights=[bin.pair_count for bin in self.bins]))


def measure_calibration(gold: Codes, probabilities: Floats) -> CalibrationMetrics | None:
    """Return the Brier score and reliability bins of `probabilities` against `gold`, or None if no pair is valid.

    A pair is valid if it has a gold label and no NaN probability.
    """
    is_valid = (gold != NO_LABEL) & ~np.isnan(probabilities).any(axis=1)
    if not is_valid.any():
        return None
    gold, probabilities = gold[is_valid], probabilities[is_valid]
    confidence, is_correct = probabilities.max(axis=1), probabilities.argmax(axis=1) == gold
    indices = np.searchsorted(np.linspace(0, 1, BIN_COUNT + 1)[1:-1], confidence)
    sums = zip(*(np.bincount(indices, weights).tolist() for weights in (confidence, is_correct, None)), strict=True)
    bins = (ReliabilityBin(total / count, correct / count, count) for total, correct, count in sums if count)
    squared_errors = (probabilities - np.eye(len(LABELS))[gold]) ** 2
    return CalibrationMetrics(float(squared_errors.sum(axis=1).mean()), tuple(bins))
