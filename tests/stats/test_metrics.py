import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sklearn
from sklearn.calibration import calibration_curve
from sklearn.utils.class_weight import compute_sample_weight
from statsmodels.stats.inter_rater import cohens_kappa

from sidestep.records import Label
from sidestep.stats import metrics
from sidestep.stats.calibration import measure_calibration

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")

LABELS = [0, 1, 2]
PAPER_CONFUSION = np.array([[251, 79, 4, 0], [23, 292, 18, 0], [3, 25, 305, 0]], float)


def generate_labellings(highest_prediction):
    pairs = st.lists(st.tuples(st.integers(0, 2), st.integers(0, highest_prediction)), min_size=1, max_size=60)
    return pairs.map(lambda both: np.array(both).T)


def approximate(expected):
    return pytest.approx(expected, nan_ok=True, abs=1e-9)


def test_the_papers_matrix_gives_the_papers_row():
    values = [
        metrics.macro_f1(PAPER_CONFUSION),
        *metrics.compute_f1(PAPER_CONFUSION),
        metrics.compute_accuracy(PAPER_CONFUSION),
        metrics.compute_adjacent_error_fraction(PAPER_CONFUSION),
    ]
    assert [round(100 * float(value), 1) for value in values] == [84.9, 82.2, 80.1, 92.4, 84.8, 95.4]


@given(generate_labellings(metrics.NO_LABEL))
def test_metrics_match_scikit_learn_with_a_missing_prediction_as_wrong(labels):
    gold, predicted = labels
    confusion = metrics.build_confusion_matrix(gold, predicted)
    assert (confusion == sklearn.confusion_matrix(gold, predicted, labels=[0, 1, 2, 3])[:3]).all()
    assert metrics.compute_accuracy(confusion) == approximate(sklearn.accuracy_score(gold, predicted))
    expected = sklearn.precision_recall_fscore_support(
        gold, predicted, labels=LABELS, average=None, zero_division=np.nan
    )
    for statistic, expected_values in zip(
        (metrics.compute_precision, metrics.compute_recall, metrics.compute_f1), expected, strict=False
    ):
        assert statistic(confusion) == approximate(expected_values)
    assert metrics.macro_f1(confusion) == approximate(np.mean(expected[2][expected[3] > 0]))


@given(generate_labellings(2))
def test_macro_f1_and_balanced_metrics_match_scikit_learn(labels):
    confusion, weights = metrics.build_confusion_matrix(*labels), compute_sample_weight("balanced", labels[0])
    assert metrics.macro_f1(confusion) == approximate(
        sklearn.f1_score(*labels, labels=np.unique(labels[0]), average="macro")
    )
    assert metrics.compute_balanced_macro_f1(confusion) == approximate(
        sklearn.f1_score(*labels, labels=np.unique(labels[0]), average="macro", sample_weight=weights)
    )
    assert metrics.compute_accuracy(metrics.balance_classes(confusion)) == approximate(
        sklearn.balanced_accuracy_score(*labels)
    )


@given(generate_labellings(2), st.sampled_from([None, "linear", "quadratic"]))
def test_kappas_match_scikit_learn(labels, weights):
    expected = sklearn.cohen_kappa_score(*labels, labels=LABELS, weights=weights)
    assert metrics.compute_cohen_kappa(metrics.build_confusion_matrix(*labels), weights) == approximate(expected)


@given(generate_labellings(metrics.NO_LABEL))
def test_weighted_kappa_gives_a_missing_prediction_the_maximum_cost(labels):
    confusion = metrics.build_confusion_matrix(*labels)
    costs = np.array([[0, 1, 4, 4], [1, 0, 1, 4], [4, 1, 0, 4], [4, 4, 4, 0]])
    expected = cohens_kappa(np.vstack([confusion, np.zeros(4)]), weights=costs, return_results=False)
    assert metrics.compute_weighted_kappa(confusion) == approximate(expected)


def test_kappa_takes_any_number_of_categories():
    counts = np.random.default_rng(0).integers(30, size=(5, 5))
    assert metrics.compute_cohen_kappa(counts) == approximate(cohens_kappa(counts).kappa)


@given(generate_labellings(metrics.NO_LABEL))
def test_adjacent_error_fraction_is_relative_to_all_errors(labels):
    errors = [(gold, predicted) for gold, predicted in labels.T if gold != predicted]
    is_adjacent = [predicted != metrics.NO_LABEL and abs(gold - predicted) == 1 for gold, predicted in errors]
    assert metrics.compute_adjacent_error_fraction(metrics.build_confusion_matrix(*labels)) == approximate(
        np.mean(is_adjacent)
    )


@pytest.mark.parametrize(
    "statistic",
    [metrics.compute_balanced_macro_f1, metrics.compute_weighted_kappa, metrics.compute_f1, metrics.compute_accuracy],
)
def test_a_stack_of_matrices_gives_one_value_per_matrix(statistic):
    stack = np.random.default_rng(0).integers(3, size=(2, 5, 3, 4)).astype(float)
    assert statistic(stack) == approximate(np.array([[statistic(matrix) for matrix in row] for row in stack]))


def test_pairs_with_no_gold_label_are_excluded():
    confusion = metrics.build_confusion_matrix([Label.DIRECT, None, "Fully Evasive"], ["direct", "direct", None])
    assert confusion.tolist() == [[1, 0, 0, 0], [0, 0, 0, 0], [0, 0, 0, 1]]


def test_landis_and_koch_bands():
    categories = [metrics.interpret_kappa(kappa) for kappa in (-0.1, 0, 0.2, 0.21, 0.6, 0.8, 0.835, 1, np.nan)]
    assert categories == ["poor", "slight", "slight", "fair", "moderate", "substantial", *["almost perfect"] * 2, None]


@given(st.integers(0, 2**32), st.integers(1, 300))
def test_calibration_matches_scikit_learn(seed, size):
    rng = np.random.default_rng(seed)
    gold, probabilities = rng.integers(3, size=size), rng.dirichlet([0.6] * 3, size)
    calibration = measure_calibration(gold, probabilities)
    assert calibration.brier == approximate(
        sklearn.brier_score_loss(gold, probabilities, labels=LABELS, scale_by_half=False)
    )
    accuracies, confidences = calibration_curve(
        probabilities.argmax(axis=1) == gold, probabilities.max(axis=1), n_bins=10, strategy="uniform", pos_label=True
    )
    assert [bin.accuracy for bin in calibration.bins] == approximate(accuracies)
    assert [bin.confidence for bin in calibration.bins] == approximate(confidences)
    sizes = np.histogram(probabilities.max(axis=1), bins=10, range=(0, 1))[0]
    assert calibration.ece == approximate(np.average(abs(accuracies - confidences), weights=sizes[sizes > 0]))


def test_calibration_needs_probabilities():
    assert measure_calibration(np.array([0, 1]), np.full((2, 3), np.nan)) is None
