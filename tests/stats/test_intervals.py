import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidestep.stats.intervals import MeanEstimate, shrink_means

SCORE_LISTS = st.lists(st.floats(0, 1), min_size=1, max_size=40)


def compute_sums(groups):
    return np.array([[len(group), np.sum(group), np.sum(np.square(group))] for group in groups], float).T


@given(SCORE_LISTS)
def test_interval_contains_the_mean_and_has_positive_width(values):
    estimate = MeanEstimate.from_sums(*compute_sums([values]))
    low, high = estimate.compute_interval()
    assert 0 <= low <= estimate.mean <= high <= 1
    assert high - low > 1e-3


@pytest.mark.parametrize("question_count", [5, 20, 100])
@pytest.mark.parametrize("kind", ["probabilities", "labels"])
def test_intervals_cover_about_95_percent(question_count, kind):
    rng, shape = np.random.default_rng(0), (4000, question_count)
    samples = rng.beta(0.4, 1.6, shape) if kind == "probabilities" else rng.choice(3, shape, p=[0.66, 0.28, 0.06]) / 2
    low, high = MeanEstimate.from_sums(*compute_sums(samples)).compute_interval()
    assert 0.93 <= ((low <= 0.2) & (high >= 0.2)).mean() <= 0.995


def test_difference_interval_has_a_nominal_false_positive_rate():
    rng = np.random.default_rng(1)
    latest, earlier = (MeanEstimate.from_sums(*compute_sums(rng.beta(0.4, 1.6, (4000, size)))) for size in (20, 80))
    _, low, high = latest.compute_difference(earlier)
    assert 0.02 <= ((low > 0) | (high < 0)).mean() <= 0.07


def test_clustering_restores_coverage_when_calls_differ():
    rng = np.random.default_rng(2)
    means = rng.beta(3, 12, (1500, 12, 1))
    samples = rng.beta(2 * means, 2 * (1 - means), (1500, 12, 25))
    naive = MeanEstimate.from_sums(*compute_sums(samples.reshape(1500, -1)))
    scatter = (((samples.mean(axis=2) - naive.mean[:, None]) / 12) ** 2).sum(axis=1)
    covered = [
        ((low <= 0.2) & (high >= 0.2)).mean()
        for low, high in (
            naive.compute_interval(),
            naive.adjust_for_clusters(np.full(1500, 12.0), scatter).compute_interval(),
        )
    ]
    assert covered[0] < 0.8
    assert covered[1] == pytest.approx(0.95, abs=0.025)


@given(st.lists(SCORE_LISTS, min_size=1, max_size=8))
def test_shrunk_mean_is_between_the_group_mean_and_overall_mean(groups):
    count, total, squares = compute_sums(groups)
    group_means, overall = total / count, total.sum() / count.sum()
    shrunk = shrink_means(count, total, squares)
    assert (np.minimum(group_means, overall) - 1e-9 <= shrunk).all()
    assert (shrunk <= np.maximum(group_means, overall) + 1e-9).all()


def test_shrinkage_reduces_mean_squared_error():
    rng = np.random.default_rng(3)
    true_means = rng.beta(8, 30, 800)
    count, total, squares = compute_sums(
        [rng.beta(2 * mean, 2 * (1 - mean), rng.integers(2, 30)) for mean in true_means]
    )
    assert np.mean((shrink_means(count, total, squares) - true_means) ** 2) < 0.6 * np.mean(
        (total / count - true_means) ** 2
    )


def test_identical_labels_do_not_give_a_narrow_interval():
    _, high = MeanEstimate.from_sums(20, 0, 0).compute_interval()
    assert high > 0.5 * (1 - 0.05 ** (1 / 20))  # The mean at which 20 direct labels in a row have a 5% chance.
