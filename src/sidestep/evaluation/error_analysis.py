"""Error analysis: errors shared between models, errors unique to one model, and the most severe errors."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sidestep.evaluation.leaderboard import Leaderboard
from sidestep.records import Label, Pair
from sidestep.stats.metrics import LABELS, NO_LABEL, decode_label


@dataclass(frozen=True, slots=True)
class Misclassification:
    """A pair that at least one model misclassified. `predicted` is None for a model that gave no label."""

    pair: Pair
    gold: Label
    predicted: Mapping[str, Label | None]

    @property
    def error_count(self) -> int:
        return sum(label != self.gold for label in self.predicted.values())

    @property
    def models_by_label(self) -> dict[Label | None, list[str]]:
        """Return the model names in `predicted` grouped by their label, the most frequent label first."""
        labels = (label for label, _ in Counter(self.predicted.values()).most_common())
        return {label: [name for name, predicted in self.predicted.items() if predicted == label] for label in labels}

    def to_row(self) -> dict[str, Any]:
        pair = self.pair
        labels = {f"label_{model}": label for model, label in self.predicted.items()}
        text = {"id": pair.id, "question": pair.question, "answer": pair.answer}
        return {**text, "gold_label": self.gold, "missed_by": self.error_count, **labels}


class ErrorAnalysis:
    """Error counts of the models on `board`, in leaderboard order."""

    def __init__(self, board: Leaderboard) -> None:
        self._board = board
        self._predicted = np.stack([standing.predictions.labels for standing in board.standings])
        is_error = self._predicted != board.gold.labels
        self._errors_per_pair = is_error.sum(axis=0)
        indicators = is_error.astype(np.float32)
        self.shared_error_counts: NDArray[np.int_] = (indicators @ indicators.T).astype(int)
        """Entry (i, j) is the number of pairs that both model i and model j misclassify."""
        self.error_counts: list[int] = self.shared_error_counts.diagonal().tolist()
        self.unique_error_counts: list[int] = (is_error & (self._errors_per_pair == 1)).sum(axis=1).tolist()
        """The number of pairs that each model alone misclassifies."""
        self.error_histogram: list[int] = np.bincount(self._errors_per_pair, minlength=len(is_error) + 1).tolist()
        """Entry k is the number of pairs that exactly k models misclassify."""

    def list_worst_errors(self, limit: int | None = None) -> Sequence[Misclassification]:
        """Return up to `limit` errors, by descending total label distance, then ascending gold label probability.

        Where many models agree on another label, the gold label is often wrong.
        """
        gold, standings = self._board.gold, self._board.standings
        distances = np.where(self._predicted == NO_LABEL, 0.5, np.abs(self._predicted - gold.labels)).sum(axis=0)
        rows = np.flatnonzero(self._errors_per_pair)
        probabilities = [standing.predictions.probabilities[rows, gold.labels[rows]] for standing in standings]
        return [
            Misclassification(
                gold.pairs[row],
                LABELS[gold.labels[row]],
                {standing.name: decode_label(standing.predictions.labels[row]) for standing in standings},
            )
            for row in rows[np.lexsort((np.nansum(probabilities, axis=0), -distances[rows]))][:limit]
        ]
