"""Selection of the columns that contain a file's gold asks and predicted asks."""

from sidestep.evaluation.asks.parsing import is_ask_column
from sidestep.evaluation.label_file import LabelFile
from sidestep.tables.column_names import normalize_name
from sidestep.tables.label_columns import GOLD_COLUMNS


def find_gold_ask_column(file: LabelFile, label_column: str) -> str | None:
    """Return the name of the ask column of `file` that belongs to the gold labels in `label_column`, or None."""
    has_model_asks = _has_model_asks(file) and normalize_name(label_column) != "label"
    return _find_ask_column(file, "gold_asks", *(["input_asks"] if has_model_asks else ["asks", "input_asks"]))


def find_predicted_ask_column(file: LabelFile, prediction_column: str) -> str | None:
    """Return the name of the ask column of `file` that belongs to the predictions in `prediction_column`, or None.

    A prediction file often retains the gold set's `label` and `asks`, which must not be graded as predictions.
    """
    is_label_column = normalize_name(prediction_column) == "label"
    if file.scored_by:
        return _find_ask_column(file, "asks") if is_label_column and _has_model_asks(file) else None
    has_gold_labels = not is_label_column and file.find_column("label", *GOLD_COLUMNS)
    return _find_ask_column(file, "predicted_asks", *([] if has_gold_labels else ["asks"]))


def _has_model_asks(file: LabelFile) -> bool:
    """Return whether `score` wrote the `asks` column of `file`. In format version 1 it is always an input copy."""
    if not (file.scored_by and file.find_column("asks")):
        return False
    if file.find_column("ask_count", "input_asks"):
        return True
    return any('"p_answered"' in text for text in file.read_texts("asks") if text)


def _find_ask_column(file: LabelFile, *names: str) -> str | None:
    columns = filter(None, map(file.find_column, names))
    return next((column for column in columns if is_ask_column(file.get_cells(column))), None)
