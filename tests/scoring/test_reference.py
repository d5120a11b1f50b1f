import json

import numpy as np
import pytest

from sidestep.errors import SidestepError
from sidestep.scoring.encoder.manifest import Manifest, get_bundled_reference
from sidestep.scoring.model_files import BUNDLED_MODEL_DIRECTORY
from sidestep.scoring.reference_distribution import ReferenceDistribution, fit_distribution


def simulated(sizes, seed):
    random = np.random.default_rng(seed)
    means = np.repeat(random.beta(8, 30, len(sizes)), sizes)
    return random.beta(2 * means, 2 * (1 - means)), np.repeat(np.arange(len(sizes)), sizes)


@pytest.fixture(scope="module")
def typical():
    return fit_distribution(*simulated(np.random.default_rng(0).integers(6, 60, 3000), seed=1))


@pytest.mark.parametrize("questions", [6, 20, 80])
def test_a_tenth_of_calls_of_any_length_lie_above_the_ninetieth_percentile(typical, questions):
    scores, _ = simulated([questions] * 3000, seed=2)
    percentiles = np.array(
        [typical.compute_percentile(mean, questions) for mean in scores.reshape(-1, questions).mean(axis=1)]
    )
    assert (percentiles > 90).mean() == pytest.approx(0.1, abs=0.025)


def test_the_same_mean_is_less_remarkable_in_a_short_call(typical):
    assert 50 < typical.compute_percentile(0.33, 5) < typical.compute_percentile(0.33, 50)


def test_percentile_and_evasion_are_inverses(typical):
    assert typical.compute_percentile(typical.compute_evasion(73, 18), 18) == pytest.approx(73)


def test_it_survives_json(typical):
    assert ReferenceDistribution.from_json(json.loads(json.dumps(typical.to_json()))) == typical


def test_unscored_pairs_and_short_calls_are_left_out():
    built = fit_distribution([0.1] * 5 + [None] + [0.3] * 5 + [1.0] * 4, ["a"] * 6 + ["b"] * 5 + ["c"] * 4)
    assert (built.calls, built.mean) == (2, 0.2)


def test_one_call_is_no_reference():
    with pytest.raises(SidestepError, match="at least two calls"):
        fit_distribution([0.1] * 9, ["a"] * 9)


def test_only_the_bundled_models_name_finds_its_reference():
    bundled = Manifest.read(BUNDLED_MODEL_DIRECTORY)
    assert get_bundled_reference(bundled.name) == bundled.reference is not None
    assert get_bundled_reference(f"{bundled.name}+balanced") is None
