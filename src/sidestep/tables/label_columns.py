"""The column names that are recognized as gold labels and as predicted labels, in order of precedence."""

GOLD_COLUMNS = ("gold_label", "true_label", "human_label", "gold")
PUBLISHED_COLUMN = "eva4b_label"
"""The label column of the published EvasionBench file. Its labels are Eva-4B's predictions."""
LABEL_COLUMNS = ("prediction", "predicted_label", "predicted", "pred_label", "pred", "label", PUBLISHED_COLUMN)
"""`label` has low precedence because a predictions file often keeps the gold label under that name."""
