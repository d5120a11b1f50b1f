"""The variable labels of the leaderboard, error and agreement tables."""

from sidestep.records import Label

_METRIC_LABELS = {
    "accuracy": "Accuracy",
    "macro_f1": "Macro-F1",
    "balanced_accuracy": "Class-balanced accuracy",
    "balanced_macro_f1": "Class-balanced macro-F1",
    "cohen_kappa": "Cohen's kappa",
    "weighted_kappa": "Quadratic-weighted kappa",
    "linear_kappa": "Linear-weighted kappa",
    "krippendorff_alpha": "Krippendorff's nominal alpha of all raters",
    "ordinal_alpha": "Krippendorff's ordinal alpha of all raters",
    "agreement": "Fraction of pairs with the same label",
    "behind_best": "Macro-F1 gap to the best model",
    "ask_precision": "Precision of finding asks",
    "ask_recall": "Recall of finding asks",
    "ask_f1": "F1 of finding asks",
    "ask_status_accuracy": "Status accuracy on matched asks",
    "ask_status_macro_f1": "Status macro-F1 on matched asks",
    "ask_topic_accuracy": "Topic accuracy on matched asks",
    "ask_forward_looking_accuracy": "Forward-looking accuracy on matched asks",
    "ask_evidence_accuracy": "Evidence accuracy on matched asks",
    **{f"{name.lower()}_{label}": f"{name} for {label}" for name in ("F1", "Precision", "Recall") for label in Label},
}
_BOUND_LABELS = {"": "", "_low": ": lower 95% bound", "_high": ": upper 95% bound"}

VARIABLE_LABELS = {
    **{name + suffix: text + bound for name, text in _METRIC_LABELS.items() for suffix, bound in _BOUND_LABELS.items()},
    **{
        f"{gold}_as_{predicted}": f"Number of {gold} pairs classified as {predicted}"
        for gold in Label
        for predicted in (*Label, "none")
    },
    "n": "Number of pairs compared",
    "by": "Column that defines the slice",
    "value": "Value of the slice",
    "rank": "Rank of the model",
    "worst_rank": "Worst plausible rank of the model",
    "tied_with": "Models that are not significantly different",
    "p_against_best": "p-value of the macro-F1 gap to the best model",
    "neighbour_share": "Fraction of errors or disagreements between adjacent labels",
    "ece": "Expected calibration error",
    "brier": "Brier score",
    "chance_macro_f1": "Macro-F1 at chance level",
    "chance_accuracy": "Accuracy at chance level",
    "errors": "Number of misclassified pairs",
    "errors_alone": "Number of pairs that no other model misclassifies",
    "coverage": "Fraction of gold pairs with a prediction",
    "missing": "Number of gold pairs absent from the predictions",
    "failed": "Number of gold pairs on which the model failed",
    "skipped": "Number of gold pairs that the model skipped",
    "unmatched": "Number of predictions outside the gold set",
    "unlabelled": "Number of gold rows without a label",
    "disputed": "Number of gold rows with an open dispute",
    "missing_labels": "Labels that no gold pair has",
    "pairs_per_second": "Pairs scored per second",
    "cost_usd": "Cost in US dollars",
    "prior": "Label prior of the probabilities",
    "gold_column": "Column of the gold labels",
    "clusters": "Number of resampled clusters",
    "gold_ask_count": "Number of gold asks",
    "predicted_ask_count": "Number of predicted asks",
    "matched_ask_count": "Number of predicted asks that match a gold ask",
    "gold_label": "Gold label",
    "missed_by": "Number of models that misclassify the pair",
    "a": "First rater",
    "b": "Second rater",
    "band": "Landis and Koch band of Cohen's kappa",
    "disagreements": "Number of pairs with different labels",
    "only_a": "Number of pairs that only the first rater labelled",
    "only_b": "Number of pairs that only the second rater labelled",
}
