import krippendorff
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from statsmodels.stats.inter_rater import cohens_kappa

from sidestep.errors import SidestepError
from sidestep.evaluation.agreement import Rater, measure_agreement
from sidestep.stats.metrics import encode_labels


def build_rater(name, labels, ids=None):
    return Rater(name, ids or [str(row) for row in range(len(labels))], encode_labels(labels))


@given(st.integers(0, 2**32), st.integers(2, 5), st.sampled_from([6, 40, 600]))
def test_alpha_matches_the_krippendorff_library(seed, raters, size):
    rng = np.random.default_rng(seed)
    votes = np.where(rng.random((raters, size)) < 0.5, rng.integers(3, size=size), rng.integers(4, size=(raters, size)))
    pairable = votes[:, (votes < 3).sum(axis=0) > 1]
    assume(len(set(pairable.flat) - {3}) > 1)
    agreement = measure_agreement(
        [build_rater(f"r{index}", labels) for index, labels in enumerate(votes)], resamples=50
    )
    for alpha, level in ((agreement.alpha, "nominal"), (agreement.ordinal_alpha, "ordinal")):
        expected = krippendorff.alpha(np.where(votes == 3, np.nan, votes), level_of_measurement=level)
        assert alpha.value == pytest.approx(expected)


def test_kappas_interval_matches_the_asymptotic_interval():
    counts = np.array([[300, 30, 4], [45, 270, 20], [3, 28, 300]])
    first, second = np.repeat(np.indices((3, 3)).reshape(2, -1), counts.ravel(), axis=1)
    agreement = measure_agreement([build_rater("a", first), build_rater("b", second)])
    (comparison,) = agreement.pairwise
    kappa, expected = comparison.metrics["cohen_kappa"], cohens_kappa(counts)
    assert kappa.value == pytest.approx(expected.kappa)
    assert (kappa.low, kappa.high) == pytest.approx((expected.kappa_low, expected.kappa_upp), abs=0.003)
    assert (agreement.alpha.low, agreement.alpha.high) == pytest.approx((kappa.low, kappa.high), abs=0.004)
    assert (comparison.band, comparison.disagreement_count) == ("almost perfect", 130)


def test_labels_are_joined_by_id_and_the_rest_is_counted():
    first = build_rater("ann", ["direct", "intermediate", "fully_evasive", "direct"], list("wxyz"))
    second = build_rater("bo", ["direct", "direct", "intermediate", None], list("vyxw"))
    agreement = measure_agreement([first, second])
    (row,) = agreement.to_rows()
    assert (row["n"], row["agreement"], row["only_a"], row["only_b"]) == (2, 0.5, 2, 1)
    assert row["fully_evasive_as_direct"] == 1
    assert list(agreement.iter_disagreements({})) == [{"id": "y", "ann": "fully_evasive", "bo": "direct"}]


def test_kappa_is_undefined_for_constant_labels():
    (row,) = measure_agreement([build_rater("a", ["direct"] * 5), build_rater("b", ["direct"] * 5)]).to_rows()
    assert (row["agreement"], row["cohen_kappa"], row["band"], row["krippendorff_alpha"]) == (1, None, None, None)


def test_raters_without_common_ids_are_rejected():
    with pytest.raises(SidestepError, match="no labelled id in common"):
        measure_agreement([build_rater("a", ["direct"], ["x"]), build_rater("b", ["direct"], ["y"])])
