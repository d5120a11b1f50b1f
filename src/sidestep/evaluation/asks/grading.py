"""The ask metrics of one model, with bootstrap intervals."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from sidestep.evaluation.asks.matching import LocatedAsk, PairAsks, is_same_evidence, match_asks
from sidestep.records import AskStatus
from sidestep.stats import metrics
from sidestep.stats.cluster_sampler import RESAMPLES, ClusterSampler, Interval
from sidestep.stats.metrics import CELL_COUNT, CONFUSION_SHAPE, NO_LABEL, Floats, divide_or_nan

ASK_METRICS = (
    "precision",
    "recall",
    "f1",
    "status_accuracy",
    "status_macro_f1",
    "topic_accuracy",
    "forward_looking_accuracy",
    "evidence_accuracy",
)

_STATUS_CODES = {None: NO_LABEL} | {status: code for code, status in enumerate(AskStatus)}
_ATTRIBUTES = ("topic", "forward_looking", "evidence")
# The layout of a count vector: the status confusion matrix, three ask counts, then (correct, graded) by attribute.
_GOLD, _PREDICTED, _MATCHED = range(CELL_COUNT, CELL_COUNT + 3)
_CORRECT = {name: _MATCHED + 1 + 2 * index for index, name in enumerate(_ATTRIBUTES)}
_GRADED = {name: index + 1 for name, index in _CORRECT.items()}
_WIDTH = max(_GRADED.values()) + 1


@dataclass(frozen=True, kw_only=True)
class AskGrades:
    """One model's results on the gold pairs that list their asks."""

    figures: Mapping[str, Interval]
    """Each of `ASK_METRICS`. NaN where it is undefined, or where the gold set or the model omits the field."""
    predicted_count: int
    matched_count: int
    uncovered_pair_count: int
    """The number of those pairs for which the model lists no asks at all (null). Their gold asks count as missed."""


def grade_asks(
    gold: Sequence[PairAsks],
    predicted: Sequence[PairAsks],
    clusters: Sequence[Hashable] | None = None,
    *,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> AskGrades:
    """Return the `ASK_METRICS` and ask counts of `predicted` against `gold`, which are both indexed by pair.

    A pair whose gold asks are None is excluded. Intervals use `resamples` bootstrap samples of `clusters`, drawn with
    `seed`.
    """
    rows = [(expected, actual) for expected, actual in zip(gold, predicted, strict=True) if expected is not None]
    if clusters is not None:
        clusters = list(compress(clusters, (expected is not None for expected in gold)))
    predicted_asks = [ask for _, actual in rows for ask in actual or ()]
    fields = {name for name in ("status", *_ATTRIBUTES) if any(_has_field(ask, name) for ask in predicted_asks)}
    counts = np.array([_count_pair(expected, actual or (), fields) for expected, actual in rows]).reshape(-1, _WIDTH)
    sampler = ClusterSampler(np.tile(np.arange(_WIDTH), (len(rows), 1)), _WIDTH, clusters, counts, seed)
    values, resampled = _compute_metrics(sampler.totals), _compute_metrics(sampler.sample_bootstrap(resamples).T)
    return AskGrades(
        figures={
            name: sampler.compute_interval(float(values[name]), resampled[name]).omit_empty_bounds()
            for name in ASK_METRICS
        },
        predicted_count=len(predicted_asks),
        matched_count=int(sampler.totals[_MATCHED]),
        uncovered_pair_count=sum(actual is None for _, actual in rows),
    )


def _has_field(ask: LocatedAsk, name: str) -> bool:
    return ask.has_evidence_field if name == "evidence" else getattr(ask, name) is not None


def _count_pair(gold: Sequence[LocatedAsk], predicted: Sequence[LocatedAsk], predicted_fields: set[str]) -> Floats:
    """Match one pair's `predicted` asks to its `gold` asks, and return its count vector of length `_WIDTH`.

    A field is graded if the gold ask has it and it is in `predicted_fields`.
    """
    counts = np.zeros(_WIDTH)
    matches = match_asks(gold, predicted)
    counts[[_GOLD, _PREDICTED, _MATCHED]] = len(gold), len(predicted), len(matches)
    for expected, actual in matches:
        for name in predicted_fields:
            if not _has_field(expected, name):
                continue
            if name == "status":
                counts[_STATUS_CODES[expected.status] * CONFUSION_SHAPE[1] + _STATUS_CODES[actual.status]] += 1
                continue
            expected_value, actual_value = getattr(expected, name), getattr(actual, name)
            counts[_GRADED[name]] += 1
            counts[_CORRECT[name]] += (
                is_same_evidence(expected_value, actual_value) if name == "evidence" else expected_value == actual_value
            )
    return counts


def _compute_metrics(totals: Floats) -> dict[str, Floats]:
    """Return each of `ASK_METRICS` by name, computed from the count vectors along the last axis of `totals`."""
    gold, predicted, matched = (totals[..., index] for index in (_GOLD, _PREDICTED, _MATCHED))
    confusion = totals[..., :CELL_COUNT].reshape(*totals.shape[:-1], *CONFUSION_SHAPE)
    return {
        "precision": divide_or_nan(matched, predicted),
        "recall": divide_or_nan(matched, gold),
        "f1": divide_or_nan(2 * matched, gold + predicted),
        "status_accuracy": metrics.compute_accuracy(confusion),
        "status_macro_f1": metrics.macro_f1(confusion),
        **{
            f"{name}_accuracy": divide_or_nan(totals[..., _CORRECT[name]], totals[..., _GRADED[name]])
            for name in _ATTRIBUTES
        },
    }
