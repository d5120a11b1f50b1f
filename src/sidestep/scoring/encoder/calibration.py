"""From an encoder's logits to calibrated probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sidestep.records import Prior
from sidestep.scoring.encoder.architecture import GRADE_COUNT
from sidestep.scoring.encoder.packed import Integers, argmax_ranges, compute_bounds

GRADE_GROUPS = (0, 1, 1, 2, 2, 2, 3, 3)
"""The group of each grade: no question, then the three labels in order."""
NATURAL_MIX = (0.69, 0.26, 0.05)
"""The label distribution of unfiltered calls, from a random sample of 1,049 model-labelled questions."""

_GROUP_STARTS = np.unique(GRADE_GROUPS, return_index=True)[1]
_MARGINAL_WEIGHT = 0.7
"""Of 0.3, 0.5, 0.7 and 1, this weight gives the lowest status log loss on the development set."""
_TIE_MARGIN = 0.05
"""The logit margin by which a status that the label forces leads. It stays visible in rounded probabilities."""

Floats = NDArray[np.float64]


def softmax(logits: ArrayLike) -> Floats:
    """Return the float64 softmax of `logits` along the last axis."""
    values = np.asarray(logits, dtype=np.float64)
    weights = np.exp(values - values.max(axis=-1, keepdims=True))
    probabilities: Floats = weights / weights.sum(axis=-1, keepdims=True)
    return probabilities


def compute_group_logits(pair_logits: ArrayLike) -> Floats:
    """Return the logits of the four grade groups for each row of `pair_logits`, which is a `Logits.pair`."""
    grades = np.asarray(pair_logits, dtype=np.float64)[:, :GRADE_COUNT]
    groups: Floats = np.logaddexp.reduceat(grades, _GROUP_STARTS, axis=1)
    return groups


def change_prior(probabilities: ArrayLike, source: Sequence[float], target: Sequence[float]) -> Floats:
    """Return the label `probabilities` converted from the prior `source` to the prior `target`, by Bayes' rule."""
    weights = np.asarray(probabilities, dtype=np.float64) * target / source
    converted: Floats = weights / weights.sum(axis=-1, keepdims=True)
    return converted


def combine_status_logits(status_logits: ArrayLike, labels: Floats, ask_counts: Integers) -> Floats:
    """Return `status_logits` conditioned on each pair's label probabilities `labels`, before status calibration.

    `status_logits` has `ask_counts[i]` > 0 consecutive rows for row i of `labels`. Treated as independent, a pair's
    statuses are all answered, all unanswered, or neither. Jeffrey's rule gives these three events the probabilities
    of `direct`, `fully_evasive` and `intermediate`, which yields a marginal distribution for each ask. The result is
    a weighted geometric mean of that and the ask's own distribution.
    """
    statuses = softmax(np.clip(np.asarray(status_logits, dtype=np.float64), -12, 12))
    unanimous = np.multiply.reduceat(statuses, compute_bounds(ask_counts)[:-1]) * (1, 0, 1)
    mixed = np.maximum(statuses - np.repeat(unanimous, ask_counts, axis=0), 0)
    pair = np.repeat(labels, ask_counts, axis=0)
    marginals = pair * (1, 0, 1) + pair[:, 1:2] * mixed / mixed.sum(axis=1, keepdims=True)
    logits: Floats = _MARGINAL_WEIGHT * np.log(marginals + 1e-12) + (1 - _MARGINAL_WEIGHT) * np.log(statuses)
    return logits


def constrain_status_logits(logits: Floats, labels: Floats, ask_counts: Integers) -> Floats:
    """Return the status `logits` with `answered` shifted minimally, so that their argmax agrees with that of `labels`.

    Pair i has `ask_counts[i]` rows of `logits`. A direct pair gets no open ask. Any other pair gets at least one: the
    ask that needs the smallest shift.
    """
    is_direct = labels.argmax(axis=1) == 0
    best_open = logits[:, 1:].max(axis=1)
    answered = np.where(
        np.repeat(is_direct, ask_counts), np.maximum(logits[:, 0], best_open + _TIE_MARGIN), logits[:, 0]
    )
    forced = argmax_ranges(best_open - answered, ask_counts)[~is_direct]
    answered[forced] = np.minimum(answered[forced], best_open[forced] - _TIE_MARGIN)
    return np.column_stack([answered, logits[:, 1:]])


@dataclass(frozen=True, slots=True)
class Calibration:
    """A temperature and biases for the pair's groups and for the statuses, and the label prior that they assume."""

    temperature: float = 1.0
    biases: Sequence[float] = (0.0, 0.0, 0.0, 0.0)
    prior: Sequence[float] = (1 / 3, 1 / 3, 1 / 3)
    status_temperature: float = 1.0
    """Applied, with `status_biases`, to the result of `combine_status_logits`."""
    status_biases: Sequence[float] = (0.0, 0.0, 0.0)

    def predict_labels(self, pair_logits: ArrayLike, prior: Prior = Prior.NATURAL) -> tuple[Floats, Floats]:
        """Return the "no question" probability and the label probabilities of each row of `pair_logits`.

        The label probabilities use `prior`, and are conditional on the row being a question.
        """
        logits = compute_group_logits(pair_logits) / self.temperature + self.biases
        labels = softmax(logits[:, 1:])
        if prior is Prior.BALANCED:
            labels = change_prior(labels, self.prior, (1, 1, 1))
        return softmax(logits)[:, 0], labels

    def predict_statuses(self, status_logits: ArrayLike, labels: Floats, ask_counts: Integers) -> Floats:
        """Return the calibrated status probabilities for `status_logits`, which has `ask_counts[i]` rows for pair i.

        A prior affects them only through the label probabilities `labels`, so it is applied once.
        """
        logits = combine_status_logits(status_logits, labels, ask_counts) / self.status_temperature + self.status_biases
        return softmax(constrain_status_logits(logits, labels, ask_counts))
