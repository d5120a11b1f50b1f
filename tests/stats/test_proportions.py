import pytest

from sidestep.stats.proportions import compute_wilson_interval


@pytest.mark.parametrize(("success_count", "trial_count"), [(0, 5), (3, 10), (3_519, 5_541)])
def test_wilson_interval_matches_statsmodels(success_count, trial_count):
    proportion = pytest.importorskip("statsmodels.stats.proportion")
    expected = proportion.proportion_confint(success_count, trial_count, method="wilson")
    actual = compute_wilson_interval(success_count, trial_count)
    assert (actual.low, actual.high) == pytest.approx(expected, abs=1e-9)
