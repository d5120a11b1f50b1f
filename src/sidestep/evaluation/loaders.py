"""Loading gold sets, predictions and raters from label files: label column selection and naming."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, cycle, takewhile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sidestep.errors import SidestepError, UsageError
from sidestep.evaluation.agreement import Rater
from sidestep.evaluation.asks.columns import find_gold_ask_column, find_predicted_ask_column
from sidestep.evaluation.asks.matching import PairAsks, are_comparable
from sidestep.evaluation.asks.parsing import parse_ask_column
from sidestep.evaluation.label_file import LabelFile
from sidestep.evaluation.predictions import (
    DISPUTED,
    UNRESOLVED,
    GoldSet,
    ModelPredictions,
    check_unique_ids,
    resolve_clusters,
)
from sidestep.records import FAILURE_PREFIX
from sidestep.tables.column_names import deduplicate_names, normalize_name
from sidestep.tables.label_columns import GOLD_COLUMNS, LABEL_COLUMNS, PUBLISHED_COLUMN

VOTE_COLUMN = re.compile(r"label[_ ].+|annotator_\d+", re.IGNORECASE)
"""Matches a reviewer's column in a `review` export, or an annotator's in the output of `annotate`."""
MAX_RATERS = 30


def read_gold(path: str | Path, column: str | None = None) -> GoldSet:
    """Return the gold set in the file at `path`, with labels from `column`, or from a default column if it is None."""
    return load_gold_set(LabelFile(path), column)


def load_gold_set(file: LabelFile, column: str | None = None) -> GoldSet:
    """Return the gold set in `file`, with labels from `column`, or else from the first default column that exists.

    In a scored file, `label` has the lowest priority among the defaults.
    """
    defaults = [*GOLD_COLUMNS, *([] if file.scored_by else ["label"]), "input_label", PUBLISHED_COLUMN, "label"]
    column = file.require_column([column] if column else defaults, "--label-column")
    ask_column = find_gold_ask_column(file, column)
    asks = file.get_cells(ask_column) if ask_column else ()
    gold = GoldSet.from_pairs(file.pairs, file.read_labels(column), asks=asks, source=file.name, column=column)
    reasons = zip(file.pairs, file.read_texts("skipped"), strict=True)
    dispute_count = sum(reason in (DISPUTED, UNRESOLVED) and pair.id in gold.unlabelled for pair, reason in reasons)
    return replace(gold, labeller=_identify_labeller(file, column), ask_column=ask_column, dispute_count=dispute_count)


def _identify_labeller(file: LabelFile, column: str) -> str | None:
    """Return the name of the model that produced `column` of `file`, or None if the file does not indicate one."""
    if normalize_name(column) == normalize_name(PUBLISHED_COLUMN):
        return "Eva-4B"
    if normalize_name(column) != "label":
        return None
    return " + ".join(file.scored_by) or ("the panel" if file.find_column("annotator_1_model") else None)


def _get_prediction_columns(file: LabelFile) -> Sequence[str]:
    """Return the candidate prediction columns of `file`: only `label` if it is scored, as others are input copies."""
    return ("label",) if file.scored_by else LABEL_COLUMNS


def load_predictions(
    file: LabelFile, gold: GoldSet, gold_file: LabelFile, column: str | None = None
) -> list[ModelPredictions]:
    """Return the predictions in `column` of `file`, aligned with `gold`, which was read from `gold_file`.

    The list has one entry, or one per `model` value if ids repeat but are unique within each model. If `column` is
    None, a default column is used.
    """
    column = file.require_column([column] if column else _get_prediction_columns(file), "--prediction-column")
    if file.name == gold_file.name and column == gold.column:
        raise UsageError(
            f"{file.name}: the column {column} would be both the gold labels and the predictions. "
            "Name them with --label-column and --prediction-column."
        )
    file.check_same_texts(gold_file)
    ids, labels, probabilities = file.map_ids_to(gold_file), file.read_labels(column), file.read_probabilities()
    if gold.index_by_id.keys().isdisjoint(ids):
        raise SidestepError(
            f"{file.name}: none of its ids (such as {file.ids[0]!r}) is among the labelled ones of {gold.source} "
            f"(such as {gold.pairs[0].id!r}). Predictions are joined by id."
        )
    failed = np.array([(reason or "").startswith(FAILURE_PREFIX) for reason in file.read_texts("skipped")])
    if file.scored_by and normalize_name(column) != "label":
        # The `model`, probability and `skipped` columns describe `label`, not `column`.
        probabilities[:], failed[:], rows_by_model = np.nan, False, {column: np.arange(len(ids))}
    else:
        rows_by_model = _group_rows_by_model(file, ids)
    asks = _read_predicted_asks(file, column, ids, gold, gold_file)
    results = []
    for name, rows in rows_by_model.items():
        model_ids = [ids[row] for row in rows]
        result = ModelPredictions.from_arrays(gold, name, model_ids, labels[rows], probabilities[rows], failed[rows])
        aligned_asks = gold.align_asks((ids[row], asks[row]) for row in rows) if asks else None
        results.append(replace(result, asks=aligned_asks, source=file.name))
    return results


def _read_predicted_asks(
    file: LabelFile, prediction_column: str, ids: Sequence[str], gold: GoldSet, gold_file: LabelFile
) -> list[PairAsks] | None:
    """Return the asks that belong to `prediction_column` in each row of `file`; `ids` joins the rows to `gold`.

    Return None if `gold` or `file` has no asks, or if the column is the gold ask column of `gold_file`.
    """
    column = find_predicted_ask_column(file, prediction_column) if gold.asks else None
    if column is None or (file.name == gold_file.name and column == gold.ask_column):
        return None
    cells = [cell if id_ in gold.index_by_id else None for id_, cell in zip(ids, file.get_cells(column), strict=True)]
    pairs = file.pairs
    if gold_file.has_text:  # Sentences given as text are located in the text that the gold offsets refer to.
        pairs = list(map({pair.id: pair for pair in gold.pairs}.get, ids, pairs, strict=True))
    asks = parse_ask_column(cells, pairs, file.name)
    if not gold_file.has_text:
        _check_comparable(gold, ids, asks, file.name)
    return asks


def _check_comparable(gold: GoldSet, ids: Sequence[str], asks: Sequence[PairAsks], source: str) -> None:
    """Raise `SidestepError` naming `source` unless `asks` and the `gold` asks for `ids` both have offsets or text."""
    for id_, predicted in zip(ids, asks, strict=True):
        expected = gold.asks[gold.index_by_id[id_]] if gold.asks and predicted else None
        if not all(are_comparable(first, second) for first in expected or () for second in predicted or ()):
            raise SidestepError(
                f"{source}: the asks of id {id_} cannot be compared with those of {gold.source}, as one file gives "
                "offsets and the other text. Add the question and answer columns to the gold set."
            )


def _group_rows_by_model(file: LabelFile, ids: Sequence[str]) -> dict[str, NDArray[np.intp]]:
    models = file.read_texts("model")
    model_names = [model for model in dict.fromkeys(models) if model]
    # Duplicate ids that are unique within each model imply several models.
    if None not in models and len(set(ids)) < len(ids) == len(set(zip(models, ids, strict=True))):
        return {model: np.flatnonzero(np.array(models) == model) for model in model_names}
    check_unique_ids(file.ids, file.name)
    return {model_names[0] if len(model_names) == 1 else _get_stem(file.name): np.arange(len(ids))}


def disambiguate_names(model_predictions: Sequence[ModelPredictions]) -> list[ModelPredictions]:
    """Return `model_predictions` with unique names, suffixing a duplicate with its source path minus common parents."""

    def qualify_name(predictions: ModelPredictions) -> str:
        paths = [Path(other.source or "").parts for other in model_predictions if other.name == predictions.name]
        if len(paths) == 1 or not predictions.source:
            return predictions.name
        prefix_length = sum(1 for _ in takewhile(lambda level: len(set(level)) == 1, zip(*paths, strict=False)))
        path = Path(predictions.source)
        return f"{predictions.name} ({'/'.join(path.parts[prefix_length:]) or path.name})"

    names = deduplicate_names([qualify_name(predictions) for predictions in model_predictions])
    return [replace(predictions, name=name) for predictions, name in zip(model_predictions, names, strict=True)]


def load_raters(files: Sequence[LabelFile], columns: Sequence[str] = ()) -> list[Rater]:
    """Return a rater for each of `files`, or for each of `columns` (default: the vote columns) of a single file.

    With several files, `columns` names one label column for all files, or one per file.
    """
    if len(files) == 1:
        columns = columns or [column for column in files[0].columns if VOTE_COLUMN.fullmatch(column)]
        if len(columns) < 2:
            raise UsageError(
                "Agreement takes two or more sets of labels: more files, or --column for each of one file's columns."
            )
        selected = [(files[0], files[0].require_column([column], "--column")) for column in columns]
        names = [column for _, column in selected]
    else:
        if len(columns) not in (0, 1, len(files)):
            raise UsageError(f"Give --column once for all the files, or once for each of the {len(files)}.")
        selected = []
        for file, column in zip(files, cycle(columns or [""])):
            aliases = [column] if column else [*_get_prediction_columns(file), *GOLD_COLUMNS]
            selected.append((file, file.require_column(aliases, "--column")))
        stems = [_get_stem(file.name) for file in files]
        names = stems if len(set(stems)) == len(stems) else [f"{file.name} ({column})" for file, column in selected]
    if len(selected) > MAX_RATERS:
        raise UsageError(f"Got {len(selected)} sets of labels; the limit is {MAX_RATERS}.")
    for file in files:
        check_unique_ids(file.ids, file.name)
    for earlier, later in combinations(files, 2):
        later.check_same_texts(earlier)
    return [
        _build_rater(name, file, column, files[0])
        for name, (file, column) in zip(deduplicate_names(names, ["id", "question", "answer"]), selected, strict=True)
    ]


def _build_rater(name: str, file: LabelFile, column: str, first: LabelFile) -> Rater:
    ids = file.map_ids_to(first)
    return Rater(name, ids, file.read_labels(column), dict(zip(ids, resolve_clusters(file.pairs), strict=True)))


def _get_stem(name: str) -> str:
    return Path(name.removesuffix(".gz")).stem
