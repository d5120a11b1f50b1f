"""The leaderboard: each model's metrics with confidence intervals, and ranks with statistical ties."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sidestep.evaluation.asks.grading import ASK_METRICS, AskGrades, grade_asks
from sidestep.evaluation.predictions import GoldSet, ModelPredictions
from sidestep.records import Verdict
from sidestep.stats import metrics
from sidestep.stats.calibration import CalibrationMetrics, measure_calibration
from sidestep.stats.cluster_sampler import RESAMPLES, SIGNIFICANCE, Interval
from sidestep.stats.metrics import LABELS, NO_LABEL, Floats, Statistic, macro_f1
from sidestep.stats.resampling import Resampler, apply_holm_correction


def _select_label(statistic: Statistic, code: int) -> Statistic:
    return lambda confusion: statistic(confusion)[..., code]


_PER_LABEL_STATISTICS = {
    "f1": metrics.compute_f1,
    "precision": metrics.compute_precision,
    "recall": metrics.compute_recall,
}
STATISTICS: Mapping[str, Statistic] = {
    "accuracy": metrics.compute_accuracy,
    "macro_f1": macro_f1,
    "balanced_accuracy": lambda confusion: metrics.compute_accuracy(metrics.balance_classes(confusion)),
    "balanced_macro_f1": metrics.compute_balanced_macro_f1,
    **{
        f"{name}_{label}": _select_label(statistic, code)
        for name, statistic in _PER_LABEL_STATISTICS.items()
        for code, label in enumerate(LABELS)
    },
    "cohen_kappa": metrics.compute_cohen_kappa,
    "weighted_kappa": metrics.compute_weighted_kappa,
}
"""The metrics that have a confidence interval, by column name."""


@dataclass(frozen=True, kw_only=True)
class LeaderboardRow:
    """One model's results. `figures` has an interval for each of `STATISTICS`."""

    predictions: ModelPredictions
    confusion: Floats
    figures: Mapping[str, Interval]
    calibration: CalibrationMetrics | None
    rank: int
    """One more than the number of models that are significantly better."""
    tied_with: Sequence[str]
    gap_to_best: Interval
    """The best model's macro-F1 minus this model's."""
    p_values: Mapping[str, float]
    """The Holm-corrected p-value of the macro-F1 difference from each other model."""
    asks: AskGrades | None = None
    """None if the model or the gold set has no asks."""

    @property
    def name(self) -> str:
        return self.predictions.name

    @property
    def worst_rank(self) -> int:
        """Return `rank` plus the number of models in `tied_with`: the rank if every tied model were better."""
        return self.rank + len(self.tied_with)

    @property
    def coverage(self) -> float:
        """Return the fraction of gold pairs that have a label in `predictions`."""
        return float(np.mean(self.predictions.labels != NO_LABEL))

    @property
    def adjacent_error_fraction(self) -> float:
        return float(metrics.compute_adjacent_error_fraction(self.confusion))

    @property
    def pairs_per_second(self) -> float | None:
        return len(self.predictions.labels) / self.predictions.seconds if self.predictions.seconds else None


@dataclass(frozen=True)
class Leaderboard:
    """Models by descending macro-F1. `cluster_count` is the number of resampled companies, or None for pairs."""

    gold: GoldSet
    standings: Sequence[LeaderboardRow]
    cluster_count: int | None
    resamples: int

    def __getitem__(self, name: str) -> LeaderboardRow:
        return {standing.name: standing for standing in self.standings}[name]

    @cached_property
    def chance_figures(self) -> dict[str, float]:
        """Return each of `STATISTICS` for the expected confusion matrix of random labels with the gold frequencies."""
        counts = np.array(self.gold.label_counts, float)
        confusion = np.outer(counts, np.append(counts / counts.sum(), 0))
        return {name: float(statistic(confusion)) for name, statistic in STATISTICS.items()}

    def compute_accuracy_bounds(self, standing: LeaderboardRow) -> tuple[float, float]:
        """Return the accuracy of `standing` with all disputed gold pairs counted as incorrect, and as correct."""
        correct_count, dispute_count = float(standing.confusion.trace()), self.gold.dispute_count
        pair_count = len(self.gold.pairs) + dispute_count
        return correct_count / pair_count, (correct_count + dispute_count) / pair_count

    def to_rows(self) -> list[dict[str, Any]]:
        """Return one flat row per model. Fractions range from 0 to 1, and an undefined metric is None."""
        return [replace_nan(self._build_row(standing)) for standing in self.standings]

    def _build_row(self, standing: LeaderboardRow) -> dict[str, Any]:
        predictions, calibration = standing.predictions, standing.calibration
        return {
            "model": standing.name,
            "n": len(self.gold.pairs),
            "rank": standing.rank,
            "worst_rank": standing.worst_rank,
            **flatten_intervals(standing.figures),
            "neighbour_share": standing.adjacent_error_fraction,
            "ece": calibration.ece if calibration else None,
            "brier": calibration.brier if calibration else None,
            "tied_with": "; ".join(standing.tied_with),
            **flatten_intervals({"behind_best": standing.gap_to_best}),
            "p_against_best": standing.p_values.get(self.standings[0].name),
            "coverage": standing.coverage,
            **predictions.missing_counts,
            "unmatched": predictions.unmatched_count,
            "unlabelled": len(self.gold.unlabelled),
            "disputed": self.gold.dispute_count,
            "missing_labels": "; ".join(self.gold.missing_labels),
            "chance_macro_f1": self.chance_figures["macro_f1"],
            "chance_accuracy": self.chance_figures["accuracy"],
            **flatten_confusion(standing.confusion),
            "pairs_per_second": standing.pairs_per_second,
            "cost_usd": predictions.cost_usd,
            "prior": predictions.prior,
            "gold_column": self.gold.column,
            "clusters": self.cluster_count,
            **(self._build_ask_columns(standing.asks) if self.gold.asks else {}),
        }

    def _build_ask_columns(self, grades: AskGrades | None) -> dict[str, float | None]:
        undefined = Interval(math.nan, math.nan, math.nan)
        intervals = {f"ask_{name}": grades.figures[name] if grades else undefined for name in ASK_METRICS}
        return {
            "gold_ask_count": self.gold.ask_count,
            "predicted_ask_count": grades.predicted_count if grades else None,
            "matched_ask_count": grades.matched_count if grades else None,
            **flatten_intervals(intervals),
        }


def rank_predictions(
    gold: GoldSet, models: Sequence[ModelPredictions], *, resamples: int = RESAMPLES, seed: int = 0
) -> Leaderboard:
    """Return the leaderboard of `models` on `gold`, by descending macro-F1, with Holm-corrected pairwise tests.

    Intervals use `resamples` bootstrap samples drawn with `seed`.
    """
    models = sorted(models, key=lambda model: -macro_f1(metrics.build_confusion_matrix(gold.labels, model.labels)))
    labels = [model.labels for model in models]
    resampler = Resampler(gold.labels, labels, gold.companies, resamples=resamples, seed=seed)
    p_values = apply_holm_correction(resampler.compute_p_values())
    standings = []
    for index, model in enumerate(models):
        others = {other.name: float(p) for other, p in zip(models, p_values[index], strict=True) if other is not model}
        ask_grades = None
        if gold.asks and model.asks:
            ask_grades = grade_asks(gold.asks, model.asks, gold.companies, resamples=resamples, seed=seed)
        standing = LeaderboardRow(
            predictions=model,
            confusion=resampler.confusions[index],
            figures={name: resampler.compute_interval(index, statistic) for name, statistic in STATISTICS.items()},
            calibration=measure_calibration(gold.labels, model.probabilities),
            rank=1 + int((p_values[index, :index] < SIGNIFICANCE).sum()),
            tied_with=[name for name, p_value in others.items() if p_value >= SIGNIFICANCE],
            gap_to_best=resampler.compute_difference(0, index),
            p_values=others,
            asks=ask_grades,
        )
        standings.append(standing)
    return Leaderboard(gold, standings, resampler.sampler.cluster_count, resamples)


def rank_verdicts(
    gold: GoldSet, verdicts: Mapping[str, Iterable[Verdict]], *, resamples: int = RESAMPLES
) -> Leaderboard:
    """Return the leaderboard on `gold` of the models in `verdicts`, which maps a model name to its verdicts."""
    model_predictions = [ModelPredictions.from_verdicts(gold, name, scored) for name, scored in verdicts.items()]
    return rank_predictions(gold, model_predictions, resamples=resamples)


def flatten_intervals(intervals: Mapping[str, Interval]) -> dict[str, float]:
    """Return the columns `name`, `name_low` and `name_high` for each of `intervals`."""
    return {
        name + suffix: number
        for name, interval in intervals.items()
        for suffix, number in (("", interval.value), ("_low", interval.low), ("_high", interval.high))
    }


def flatten_confusion(confusion: Floats) -> dict[str, int]:
    """Return a `GOLD_as_PREDICTED` column for each cell of `confusion`."""
    names = (*LABELS, "none")
    return {f"{names[row]}_as_{names[column]}": int(count) for (row, column), count in np.ndenumerate(confusion)}


def replace_nan(row: Mapping[str, Any]) -> dict[str, Any]:
    """Return a copy of `row` with each NaN replaced by None, since JSON has no NaN."""
    return {name: None if isinstance(value, float) and math.isnan(value) else value for name, value in row.items()}
