"""Classification metrics computed from a confusion matrix.

A matrix has a row per gold label and a column per predicted label, in the order of `Label`, and a fourth column for
pairs without a prediction. Every function also accepts a stack of matrices, to evaluate all resamples in one call.
An undefined metric, such as the recall of a label that never occurs, is NaN.
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sidestep.records import Label

Codes = NDArray[np.int8]
"""Labels as indices into `LABELS`, or `NO_LABEL`."""
Floats = NDArray[np.floating[Any]]
Statistic = Callable[[Floats], Floats]
Labels = Codes | Iterable[Label | str | None]

LABELS = tuple(Label)
NO_LABEL = len(LABELS)
CONFUSION_SHAPE = (len(LABELS), len(LABELS) + 1)
CELL_COUNT = CONFUSION_SHAPE[0] * CONFUSION_SHAPE[1]

_CODES: dict[str | None, int] = {None: NO_LABEL} | {label: code for code, label in enumerate(LABELS)}
_LABEL_DISTANCE = np.array([[0, 1, 2, 2], [1, 0, 1, 2], [2, 1, 0, 2]])  # No prediction has the maximum distance.

# Over axes this short, `einsum` is several times faster than `sum`.
_sum_rows: Statistic = partial(np.einsum, "...ij->...i")
_sum_columns: Statistic = partial(np.einsum, "...ij->...j")
_sum_labels: Statistic = partial(np.einsum, "...i->...")
_sum_cells: Statistic = partial(np.einsum, "...ij->...")
_get_true_positives: Statistic = partial(np.diagonal, axis1=-2, axis2=-1)


def encode_labels(labels: Labels) -> Codes:
    """Return `labels` as int8 indices into `LABELS`, with `NO_LABEL` for None. An integer array is only cast."""
    if isinstance(labels, np.ndarray) and labels.dtype.kind in "iu":
        return labels.astype(np.int8, copy=False)
    return np.fromiter((_CODES[label if label in _CODES else Label(str(label))] for label in labels), np.int8)


def decode_label(code: int) -> Label | None:
    """Return the label for `code`, or None for `NO_LABEL`."""
    return None if code == NO_LABEL else LABELS[code]


def compute_cell_indices(gold: Codes, predicted: Codes) -> NDArray[np.intp]:
    """Return the flat confusion matrix index of each (`gold`, `predicted`) pair; out of range without a gold label."""
    return gold.astype(np.intp) * CONFUSION_SHAPE[1] + predicted


def build_confusion_matrix(gold: Labels, predicted: Labels) -> Floats:
    """Return the confusion matrix of `predicted` against `gold`, excluding pairs without a gold label."""
    counts = np.bincount(compute_cell_indices(encode_labels(gold), encode_labels(predicted)), minlength=CELL_COUNT)
    return counts[:CELL_COUNT].reshape(CONFUSION_SHAPE).astype(float)


def divide_or_nan(numerator: ArrayLike, denominator: ArrayLike) -> Floats:
    """Return `numerator / denominator`, with NaN and no warning for 0 / 0."""
    with np.errstate(invalid="ignore", divide="ignore"):
        quotient: Floats = np.true_divide(np.asarray(numerator), np.asarray(denominator))
    return quotient


def balance_classes(confusion: Floats) -> Floats:
    """Return `confusion` with each non-empty row normalized to sum to 1, so that gold labels have equal weight."""
    return confusion / np.maximum(_sum_rows(confusion), 1)[..., None]


def compute_accuracy(confusion: Floats) -> Floats:
    """Return the accuracy of `confusion`: the sum of its diagonal divided by the sum of all cells."""
    return divide_or_nan(np.einsum("...ii->...", confusion[..., :NO_LABEL]), _sum_cells(confusion))


def compute_precision(confusion: Floats) -> Floats:
    """Return each label's precision in `confusion`: its true positives divided by its prediction count."""
    return divide_or_nan(_get_true_positives(confusion), _sum_columns(confusion)[..., :NO_LABEL])


def compute_recall(confusion: Floats) -> Floats:
    """Return each label's recall in `confusion`: its true positives divided by its gold count."""
    return divide_or_nan(_get_true_positives(confusion), _sum_rows(confusion))


def compute_f1(confusion: Floats) -> Floats:
    """Return each label's F1 in `confusion`: the harmonic mean of its precision and recall."""
    totals = _sum_rows(confusion) + _sum_columns(confusion)[..., :NO_LABEL]
    return divide_or_nan(2 * _get_true_positives(confusion), totals)


def macro_f1(confusion: Floats) -> Floats:
    """Return the mean F1 over the gold labels present in `confusion`, so that predictions cannot change that set."""
    by_label = compute_f1(confusion)
    occurs = _sum_rows(confusion) > 0
    return divide_or_nan(_sum_labels(np.where(occurs, by_label, 0)), _sum_labels(occurs.astype(float)))


def compute_balanced_macro_f1(confusion: Floats) -> Floats:
    """Return the macro-F1 of `confusion` reweighted to equal gold label frequencies, as in the paper's sets."""
    return macro_f1(balance_classes(confusion))


def compute_adjacent_error_fraction(confusion: Floats) -> Floats:
    """Return the fraction of the errors in `confusion` that are between `intermediate` and an adjacent label."""
    return divide_or_nan(_sum_cells(confusion * (_LABEL_DISTANCE == 1)), _sum_cells(confusion * (_LABEL_DISTANCE > 0)))


def compute_cohen_kappa(confusion: Floats, weights: Literal["linear", "quadratic"] | None = None) -> Floats:
    """Return Cohen's kappa of `confusion`. With `weights`, an error's cost is linear or quadratic in label distance.

    Without `weights`, `confusion` may have any number of categories, such as the labels and "no question".
    """
    cost = _LABEL_DISTANCE ** {"linear": 1, "quadratic": 2}[weights] if weights else 1 - np.eye(*confusion.shape[-2:])
    expected = np.einsum("...j,...j->...", _sum_rows(confusion) @ cost, _sum_columns(confusion))
    return 1 - divide_or_nan(_sum_cells(confusion * cost) * _sum_cells(confusion), expected)


def compute_weighted_kappa(confusion: Floats) -> Floats:
    """Return Cohen's kappa of `confusion` with quadratic weights, the standard for an ordinal scale."""
    return compute_cohen_kappa(confusion, "quadratic")


def interpret_kappa(kappa: float) -> str | None:
    """Return Landis and Koch's category for `kappa`, or None if it is NaN."""
    if np.isnan(kappa):
        return None
    bands = {0.2: "slight", 0.4: "fair", 0.6: "moderate", 0.8: "substantial", 1.0: "almost perfect"}
    return "poor" if kappa < 0 else next(category for limit, category in bands.items() if round(kappa, 9) <= limit)
