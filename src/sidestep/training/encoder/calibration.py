"""Fitting temperatures and biases by log loss, through the scorer's own decoding."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from sidestep.records import AskStatus
from sidestep.scoring.encoder.calibration import NATURAL_MIX, Calibration, Floats
from sidestep.scoring.encoder.packed import Integers
from sidestep.training.encoder.predictions import Predictions

MAX_NATURAL_EVASIVE_SHARE = 0.15
"""Labels with a larger share of `fully_evasive` were not sampled at random, so they do not estimate the prior."""

_GROUP_COUNT = 4
_L2_PENALTY = 4.0
"""A normal prior with standard deviation 0.35 on each bias and on the log temperature. It matters on small sets."""


def compute_label_prior(groups: Sequence[int] | Integers) -> tuple[float, ...]:
    """Return the relative frequencies of the three labels in `groups`, with additive smoothing so that none is zero."""
    counts = np.bincount(groups, minlength=_GROUP_COUNT)[1:] + 0.5
    return tuple((counts / counts.sum()).round(4).tolist())


def compute_log_losses(probabilities: Floats, classes: Integers) -> Floats:
    """Return the log loss of each row of `probabilities`, given its true class index in `classes`."""
    losses: Floats = -np.log(probabilities[np.arange(len(classes)), classes] + 1e-12)
    return losses


def fit_calibration(predictions: Predictions, prior: Sequence[float], base: Calibration | None = None) -> Calibration:
    """Return a `Calibration` fitted to `predictions`, whose label distribution is `prior`.

    The label parameters are fitted first, then the status parameters given the calibrated labels. Parameters for which
    `predictions` has no labels are copied from `base`, the calibration of the initial weights.
    """
    groups, has_no_question = predictions.groups, bool((predictions.groups == 0).any())

    def compute_pair_losses(temperature: float, biases: Sequence[float]) -> Floats:
        no_question, labels = Calibration(temperature, biases).predict_labels(predictions.pair_logits)
        no_question = no_question * has_no_question
        return compute_log_losses(np.column_stack([no_question, (1 - no_question[:, None]) * labels]), groups)

    fitted = Calibration(*_fit_parameters(compute_pair_losses, _GROUP_COUNT), tuple(prior))
    if base and not has_no_question:
        fitted = copy_no_question_bias(base, fitted)

    def compute_status_losses(temperature: float, biases: Sequence[float]) -> Floats:
        candidate = replace(fitted, status_temperature=temperature, status_biases=biases)
        return compute_log_losses(predictions.predict_statuses(candidate), predictions.statuses)

    if len(predictions.statuses):
        temperature, biases = _fit_parameters(compute_status_losses, len(AskStatus))
        return replace(fitted, status_temperature=temperature, status_biases=biases)
    defaults = base or Calibration()
    return replace(fitted, status_temperature=defaults.status_temperature, status_biases=defaults.status_biases)


def copy_no_question_bias(base: Calibration, fitted: Calibration) -> Calibration:
    """Return `fitted` with `base`'s "no question" bias, relative to the mean bias of the labels."""
    relative_bias = base.biases[0] - np.dot(base.biases[1:], base.prior)
    bias = round(float(relative_bias + np.dot(fitted.biases[1:], fitted.prior)), 4)
    return replace(fitted, biases=(bias, *fitted.biases[1:]))


def convert_to_natural_prior(calibration: Calibration) -> Calibration:
    """Return `calibration` with its biases shifted to `NATURAL_MIX`, the label distribution of real calls.

    It is unchanged unless it was fitted on an enriched or balanced set, with a `fully_evasive` prior above
    `MAX_NATURAL_EVASIVE_SHARE`.
    """
    if calibration.prior[-1] <= MAX_NATURAL_EVASIVE_SHARE:
        return calibration
    biases = np.add(calibration.biases, [0, *np.log(np.divide(NATURAL_MIX, calibration.prior))])
    return replace(calibration, biases=tuple(biases.round(4).tolist()), prior=NATURAL_MIX)


def _fit_parameters(
    compute_losses: Callable[[float, Sequence[float]], Floats], bias_count: int
) -> tuple[float, tuple[float, ...]]:
    """Return the temperature and `bias_count` biases that minimize the sum of `compute_losses` plus an L2 penalty.

    Uses Powell's method, because decoding is not smooth.
    """

    def compute_objective(parameters: Floats) -> float:
        losses = compute_losses(float(np.exp(parameters[0])), parameters[1:].tolist())
        return float(losses.sum() + _L2_PENALTY * parameters @ parameters)

    size, options = 1 + bias_count, {"ftol": 1e-8}
    result = minimize(compute_objective, np.zeros(size), method="Powell", bounds=[(-5, 5)] * size, options=options)
    return round(float(np.exp(result.x[0])), 4), tuple(result.x[1:].round(4).tolist())
