import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

from sidestep.stats.cluster_sampler import compute_expansion_factor
from sidestep.stats.metrics import compute_accuracy, compute_cohen_kappa, macro_f1
from sidestep.stats.resampling import Resampler, apply_holm_correction, bootstrap

LABEL_PRIOR = np.array([0.69, 0.26, 0.05])
SEEDS = st.integers(0, 2**32)


def simulate_predictions(rng, gold, skill):
    """Return the gold label with probability `skill`, and otherwise a uniformly random label."""
    return np.where(rng.random(len(gold)) < skill, gold, rng.integers(3, size=len(gold)))


def build_true_confusion(skill):
    return np.pad(LABEL_PRIOR[:, None] * (skill * np.eye(3) + (1 - skill) / 3), ((0, 0), (0, 1)))


def compute_reference_macro_f1(gold, predicted, axis=-1):
    """Compute macro-F1 independently of the code under test, for SciPy to resample."""
    true_positives = [((gold == label) & (predicted == label)).sum(axis) for label in range(3)]
    sizes = [(gold == label).sum(axis) + (predicted == label).sum(axis) for label in range(3)]
    return np.mean(2 * np.array(true_positives) / sizes, axis=0)


@settings(max_examples=6)
@given(SEEDS, st.sampled_from([70, 300]))  # Covers per-pair and grouped sampling.
def test_intervals_match_scipy(seed, size):
    rng = np.random.default_rng(seed)
    gold = rng.integers(3, size=size)
    predicted = simulate_predictions(rng, gold, 0.6)
    actual = bootstrap(gold, predicted)
    reference = stats.bootstrap(
        (gold, predicted), compute_reference_macro_f1, paired=True, method="percentile", rng=rng
    )
    bounds = actual.value + (np.array(reference.confidence_interval) - actual.value) * compute_expansion_factor(size)
    assert (actual.low, actual.high) == pytest.approx(bounds, abs=0.04 * (actual.high - actual.low))


@given(st.integers(5, 5000))
def test_expansion_factor_matches_students_t(unit_count):
    expected = stats.t.ppf(0.975, unit_count - 1) / stats.norm.ppf(0.975) * (unit_count / (unit_count - 1)) ** 0.5
    assert compute_expansion_factor(unit_count) == pytest.approx(expected, rel=0.003)


@settings(max_examples=15)
@given(SEEDS, st.sampled_from([60, 2000]))
def test_the_paired_test_of_accuracy_is_mcnemars(seed, size):
    rng = np.random.default_rng(seed)
    gold = rng.integers(3, size=size)
    a, b = simulate_predictions(rng, gold, 0.7), simulate_predictions(rng, gold, 0.67)
    resampler = Resampler(gold, [a, b])
    difference = resampler.compute_difference(0, 1, compute_accuracy)
    p_value = resampler.compute_p_values(compute_accuracy)[0, 1]
    table = [[0, ((a == gold) & (b != gold)).sum()], [((a != gold) & (b == gold)).sum(), 0]]
    assert p_value == pytest.approx(mcnemar(table, exact=True).pvalue, abs=0.02)
    assert difference.low < difference.value == pytest.approx((a == gold).mean() - (b == gold).mean())


@settings(max_examples=4)
@given(SEEDS)
def test_the_clustered_paired_test_matches_scipys_exact_one(seed):
    rng = np.random.default_rng(seed)
    gold, companies = rng.integers(3, size=120), np.arange(120) % 8
    both = np.stack([simulate_predictions(rng, gold, 0.7), simulate_predictions(rng, gold, 0.6)])

    def compute_difference(first, second):
        return np.subtract(
            *(compute_reference_macro_f1(gold, both[side[companies], range(120)]) for side in (first, second))
        )

    exact = stats.permutation_test((np.zeros(8, int), np.ones(8, int)), compute_difference, permutation_type="samples")
    assert Resampler(gold, both, companies.tolist()).compute_p_values()[0, 1] == pytest.approx(exact.pvalue, abs=0.02)


@settings(max_examples=8)  # statsmodels runs a full garbage collection in each call.
@given(SEEDS, st.integers(2, 8))
def test_holm_matches_statsmodels(seed, models):
    upper, matrix = np.triu_indices(models, 1), np.ones((models, models))
    matrix[upper] = matrix.T[upper] = np.random.default_rng(seed).random(len(upper[0])) ** 4
    corrected = apply_holm_correction(matrix)
    assert corrected[upper] == pytest.approx(multipletests(matrix[upper], method="holm")[1])
    assert (corrected == corrected.T).all()


def measure_coverage(companies, pairs_per_company, spread, *, clustered=True, trials=400):
    """Return how often the intervals of three metrics contain the true value, when `skill` varies by company."""
    rng, covered = np.random.default_rng(1), []
    clusters = np.repeat(np.arange(companies), pairs_per_company)
    for _ in range(trials):
        gold = rng.choice(3, size=len(clusters), p=LABEL_PRIOR)
        predicted = simulate_predictions(rng, gold, rng.uniform(0.65 - spread, 0.65 + spread, companies)[clusters])
        resampler = Resampler(gold, [predicted], clusters.tolist() if clustered else None, resamples=1000)
        intervals = {
            statistic: resampler.compute_interval(0, statistic)
            for statistic in (macro_f1, compute_accuracy, compute_cohen_kappa)
        }
        covered.append(
            [
                bounds.low <= statistic(build_true_confusion(0.65)) <= bounds.high
                for statistic, bounds in intervals.items()
            ]
        )
    return np.mean(covered, axis=0)


@pytest.mark.parametrize("design", [(1000, 1, 0), (100, 10, 0.35), (8, 40, 0.35)])
def test_intervals_cover_about_95_percent(design):
    assert measure_coverage(*design) == pytest.approx(0.95, abs=0.03)


def test_ignoring_companies_causes_undercoverage():
    assert measure_coverage(8, 40, 0.35, clustered=False, trials=100).max() < 0.85


def test_family_wise_error_rate_is_controlled():
    rng, false_positive_count = np.random.default_rng(2), 0
    for _ in range(150):
        gold = rng.choice(3, size=200, p=LABEL_PRIOR)
        resampler = Resampler(gold, [simulate_predictions(rng, gold, 0.7) for _ in range(4)], resamples=600)
        false_positive_count += (apply_holm_correction(resampler.compute_p_values()) < 0.05).any()
    assert false_positive_count / 150 < 0.09


def test_too_few_companies_are_not_clusters():
    gold = np.arange(60) % 3
    predicted = simulate_predictions(np.random.default_rng(0), gold, 0.5)
    assert bootstrap(gold, predicted, clusters=["one"] * 60) == bootstrap(gold, predicted)


def test_a_pair_with_no_company_is_its_own_cluster():
    assert Resampler(["direct"] * 12, [["direct"] * 12], [*"aabbccddee", None, None]).sampler.unit_count == 7


def test_one_pair_has_no_interval():
    interval = bootstrap(["direct"], ["direct"])
    assert interval.value == 1
    assert np.isnan([interval.low, interval.high]).all()
