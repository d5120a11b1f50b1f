from itertools import product

import numpy as np
import pytest

from sidestep.scoring.encoder.calibration import Calibration, combine_status_logits, softmax


@pytest.mark.parametrize("ask_count", [1, 2, 4])
def test_combined_statuses_pool_the_own_and_the_marginal_distribution(ask_count):
    logits, labels = np.random.default_rng(0).normal(size=(ask_count, 3)), np.array([[0.2, 0.5, 0.3]])
    outcomes = np.array(list(product(range(3), repeat=ask_count)))
    joint = softmax(logits)[np.arange(ask_count), outcomes].prod(axis=1)
    events = np.select([(outcomes == 0).all(axis=1), (outcomes == 2).all(axis=1)], [0, 2], 1)
    joint *= (labels[0] / np.bincount(events, joint))[events]
    marginals = [np.bincount(statuses, joint) for statuses in outcomes.T]
    expected = softmax(0.7 * np.log(marginals) + 0.3 * logits)
    assert softmax(combine_status_logits(logits, labels, np.array([ask_count]))) == pytest.approx(expected)


def test_only_the_likeliest_open_ask_is_opened_for_a_pair_that_is_not_direct():
    logits, labels = np.array([[3, 0, 0], [2.5, 1, 0], [3, 0, 0]]), np.array([[0.45, 0.5, 0.05]])
    assert Calibration().predict_statuses(logits, labels, np.array([3])).argmax(axis=1).tolist() == [0, 1, 0]


def test_status_biases_cannot_open_an_ask_of_a_direct_pair():
    calibration = Calibration(status_biases=(0, 3, 0))
    (statuses,) = calibration.predict_statuses(np.zeros((1, 3)), np.array([[0.6, 0.3, 0.1]]), np.array([1]))
    assert statuses[0] > statuses[1] > 0.45
