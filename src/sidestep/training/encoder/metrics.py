"""The metrics by which a run compares models. Every question counts, including those that the scorer would skip."""

from dataclasses import dataclass

import numpy as np

from sidestep.records import Prior
from sidestep.scoring.encoder.calibration import Calibration
from sidestep.stats.metrics import build_confusion_matrix, compute_balanced_macro_f1, macro_f1
from sidestep.training.encoder.calibration import compute_label_prior, compute_log_losses, fit_calibration
from sidestep.training.encoder.predictions import Predictions


@dataclass(frozen=True, slots=True)
class Metrics:
    """The results on one labelled set. The status metrics cover the labelled asks that the model finds."""

    question_count: int
    log_loss: float
    macro_f1: float
    balanced_macro_f1: float
    ask_count: int = 0
    status_log_loss: float = np.nan
    status_macro_f1: float = np.nan

    def __str__(self) -> str:
        text = (
            f"log loss {self.log_loss:.4f}, macro-F1 {self.macro_f1:.1%}, "
            f"balanced macro-F1 {self.balanced_macro_f1:.1%} on {self.question_count:,} questions"
        )
        statuses = f"log loss {self.status_log_loss:.4f}, macro-F1 {self.status_macro_f1:.1%}"
        return f"{text}; status {statuses} on {self.ask_count:,} asks" if self.ask_count else text


def compute_metrics(predictions: Predictions, calibration: Calibration | None = None) -> Metrics:
    """Return the label and status metrics of `predictions` under `calibration`, by default one fitted to them."""
    calibration = calibration or fit_calibration(predictions, compute_label_prior(predictions.groups))
    is_question = predictions.groups > 0
    logits, labels = predictions.pair_logits[is_question], predictions.groups[is_question] - 1
    natural, balanced = (calibration.predict_labels(logits, prior)[1] for prior in (Prior.NATURAL, Prior.BALANCED))
    label_metrics = (
        len(labels),
        float(compute_log_losses(natural, labels).mean()),
        float(macro_f1(build_confusion_matrix(labels, natural.argmax(axis=1)))),
        float(compute_balanced_macro_f1(build_confusion_matrix(labels, balanced.argmax(axis=1)))),
    )
    if not len(statuses := predictions.statuses):
        return Metrics(*label_metrics)
    probabilities = predictions.predict_statuses(calibration)
    status_f1 = float(macro_f1(build_confusion_matrix(statuses, probabilities.argmax(axis=1))))
    return Metrics(*label_metrics, len(statuses), float(compute_log_losses(probabilities, statuses).mean()), status_f1)
