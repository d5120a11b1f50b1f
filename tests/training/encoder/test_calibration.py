from dataclasses import replace

import pytest

pytest.importorskip("torch")

import numpy as np

from sidestep.scoring.encoder.architecture import SENTENCE_OUTPUTS
from sidestep.scoring.encoder.asks import AskLogits
from sidestep.scoring.encoder.calibration import GRADE_GROUPS, Calibration, softmax
from sidestep.training.encoder.calibration import compute_label_prior, fit_calibration
from sidestep.training.encoder.predictions import Predictions

PRIOR = (1 / 3, 1 / 3, 1 / 3)


def sample_classes(logits, generator):
    return (logits + generator.gumbel(size=logits.shape)).argmax(axis=1)


def convert_to_grade_logits(group_logits):
    return (group_logits - np.log(np.bincount(GRADE_GROUPS)))[:, GRADE_GROUPS]


def test_overconfident_and_biased_labels_are_calibrated():
    generator = np.random.default_rng(0)
    expected = generator.normal(0, 1.5, (3000, 4))
    predictions = Predictions(
        convert_to_grade_logits(2 * expected + [0, -1, 0, 1]), sample_classes(expected, generator)
    )
    calibration = fit_calibration(predictions, compute_label_prior(predictions.groups))
    no_question, labels = calibration.predict_labels(predictions.pair_logits)
    assert np.abs(labels - softmax(expected[:, 1:])).mean() < 0.02
    assert np.abs(no_question - softmax(expected)[:, 0]).mean() < 0.02


def test_status_calibration_recovers_the_probabilities_that_generated_the_statuses():
    generator = np.random.default_rng(0)
    group_logits, counts = generator.normal(0, 1.5, (800, 4)), generator.integers(1, 4, 800)
    rows = np.arange(counts.sum())
    asks = AskLogits(counts, rows, generator.normal(size=(len(rows), SENTENCE_OUTPUTS)), rows, rows > 0)
    predictions = Predictions(
        convert_to_grade_logits(group_logits), sample_classes(group_logits, generator), asks, rows
    )
    expected = predictions.predict_statuses(Calibration(status_temperature=2, status_biases=(0.6, -0.6, 0)))
    predictions = replace(predictions, statuses=sample_classes(np.log(expected), generator))
    assert np.abs(predictions.predict_statuses(Calibration()) - expected).mean() > 0.08
    assert np.abs(predictions.predict_statuses(fit_calibration(predictions, PRIOR)) - expected).mean() < 0.025


def test_parameters_without_labels_are_copied_from_the_base():
    generator = np.random.default_rng(0)
    logits = generator.normal(size=(500, 4))
    predictions = Predictions(convert_to_grade_logits(logits), 1 + sample_classes(logits[:, 1:], generator))
    base = Calibration(1, (0.7, -0.4, -0.4, -0.4), PRIOR, 1.5, (0.1, 0.2, 0.3))
    fitted = fit_calibration(predictions, PRIOR, base)
    assert fitted.biases[0] - np.mean(fitted.biases[1:]) == pytest.approx(1.1, abs=1e-3)
    assert (fitted.status_temperature, fitted.status_biases) == (1.5, (0.1, 0.2, 0.3))
