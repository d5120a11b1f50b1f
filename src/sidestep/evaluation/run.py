"""The evaluation pipeline: read the gold set and predictions, run the models, rank them, and compute slices."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

from sidestep import tables
from sidestep.errors import SidestepError, UsageError
from sidestep.evaluation import slices
from sidestep.evaluation.error_analysis import ErrorAnalysis
from sidestep.evaluation.label_file import LabelFile, LabelSource, MemoryTable
from sidestep.evaluation.leaderboard import Leaderboard, rank_predictions
from sidestep.evaluation.loaders import disambiguate_names, load_gold_set, load_predictions
from sidestep.evaluation.predictions import GoldSet, ModelPredictions
from sidestep.pipeline.job import ScorerConfig, open_scoring_job
from sidestep.scoring import loader
from sidestep.scoring.scorer import ScorerOptions, get_scorer_info
from sidestep.stats.cluster_sampler import RESAMPLES
from sidestep.tables.column_names import deduplicate_names
from sidestep.tables.pairs import ColumnMapping

MAX_MODELS = 50


@dataclass(frozen=True, slots=True, kw_only=True)
class ColumnOverrides:
    """The column names that the user specified. A field that is None is detected automatically."""

    label: str | None = None
    prediction: str | None = None
    question: str | None = None
    answer: str | None = None


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """The leaderboard and its slices. `failures` has a message for each model or file that failed, fully or partly."""

    board: Leaderboard
    slices: Sequence[slices.Slice]
    failures: Sequence[str]

    def to_rows(self, *, sliced: bool = False) -> list[dict[str, Any]]:
        """Return one row per model and, if `sliced`, one per model and slice, identified by `by` and `value`."""
        analysis = ErrorAnalysis(self.board)
        slice_columns = {"by": None, "value": None} if sliced else {}
        rows = [{"model": row["model"], **slice_columns, **row} for row in self.board.to_rows()]
        for row, total, unique in zip(rows, analysis.error_counts, analysis.unique_error_counts, strict=True):
            row.update(errors=total, errors_alone=unique)
        return rows + [row for part in self.slices if sliced for row in part.to_rows()]


def evaluate(
    gold: LabelSource,
    *,
    models: Sequence[str | Path] = (),
    predictions: Sequence[LabelSource] = (),
    prediction_names: Sequence[str | None] = (),
    by: Sequence[str] | None = None,
    columns: ColumnOverrides | None = None,
    options: ScorerOptions | None = None,
    keep: Path | None = None,
    restart: bool = False,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Evaluation:
    """Return the leaderboard and slices of `models` and the `predictions` files, evaluated on the labels in `gold`.

    With neither, evaluate the bundled model.
    `by` defaults to the paper's slices. If the directory `keep` is given, each model's verdicts are saved there, and
    an interrupted run resumes unless `restart` is set. `prediction_names` overrides the model names of `predictions`.
    """
    models = models or ([] if predictions else ["bundled"])
    columns, options = columns or ColumnOverrides(), options or ScorerOptions()
    _check_model_count(len(models) + len(predictions))
    for model in models:
        loader.check_model(model)
    gold_file = LabelFile(gold, ColumnMapping(question_column=columns.question, answer_column=columns.answer))
    gold_set = load_gold_set(gold_file, columns.label)
    if models:
        gold_file.require_text()
    if by is None:
        by = list(slices.PAPER_SLICES) if gold_file.has_text else []
    groups = {name: slices.group_rows(gold_set.pairs, name) for name in by}
    output_paths = _build_output_paths(keep, models)
    for path in output_paths:
        tables.check_output(path, [source for source in (gold, *predictions) if not isinstance(source, MemoryTable)])

    results: list[ModelPredictions] = []
    errors: list[SidestepError] = []
    for source, name in zip_longest(predictions, prediction_names):
        with _collect_errors(errors):
            file = gold_file if _is_same_source(source, gold) else LabelFile(source)
            loaded = load_predictions(file, gold_set, gold_file, columns.prediction)
            results += [replace(loaded[0], name=name)] if name and len(loaded) == 1 else loaded
    for model, path in zip(models, output_paths, strict=True):
        with _collect_errors(errors, work_done=any(result.seconds for result in results)):
            results.append(_score_gold_set(model, gold_set, options, path, restart, errors))
    if not results:
        raise errors[0]
    _check_model_count(len(results))
    board = rank_predictions(gold_set, disambiguate_names(results), resamples=resamples, seed=seed)
    measured_slices = [part for name, rows in groups.items() for part in slices.measure_slices(board, name, rows, seed)]
    return Evaluation(board=board, slices=measured_slices, failures=[str(error) for error in errors])


def _is_same_source(first: LabelSource, second: LabelSource) -> bool:
    return first is second if MemoryTable in (type(first), type(second)) else str(first) == str(second)


def _score_gold_set(
    model: str | Path,
    gold: GoldSet,
    options: ScorerOptions,
    keep: Path | None,
    restart: bool,
    errors: list[SidestepError],
) -> ModelPredictions:
    """Score the `gold` pairs with `model` under `options`, and return the predictions.

    If `keep` is set, save the verdicts there, and resume an interrupted run unless `restart` is set. Append an error to
    `errors` if any pair fails. Timing excludes model loading; a resumed run has no timing or cost.
    """
    with open_scoring_job(ScorerConfig(model, options), keep, [gold.source], restart=restart) as job:
        scorer, resumed, start = job.scorer, job.resumed_count, time.perf_counter()
        verdicts = list(job.score_pairs(gold.pairs, lambda: 0))
        seconds = time.perf_counter() - start
        if keep:
            provenance = tables.Provenance("evaluate", scorer.name, asdict(options))
            tables.write_batches(tables.build_verdict_batches(verdicts), keep, provenance=provenance)
    if failed := [verdict for verdict in verdicts if verdict.failed]:
        first = f"The first, {failed[0].pair.id}, {failed[0].skipped}"
        errors.append(SidestepError(f"{scorer.name}: {len(failed):,} of {len(verdicts):,} pairs failed. {first}"))
    predictions = replace(
        ModelPredictions.from_verdicts(gold, scorer.name, verdicts),
        source=None if loader.is_remote(model) else str(model),
        prior=str(options.prior) if any(verdict.probabilities for verdict in verdicts) else None,
    )
    return predictions if resumed else replace(predictions, seconds=seconds, cost_usd=get_scorer_info(scorer).cost)


def _build_output_paths(directory: Path | None, models: Sequence[str | Path]) -> list[Path | None]:
    """Return a unique Parquet path in `directory` for each of `models`, or None for each if `directory` is None.

    The file name is the last component of the model's path, without any server URL.
    """
    names = (re.sub(r"[^\w.]+", "-", Path(str(model).partition("@")[0]).name) or "model" for model in models)
    return [directory and directory / f"{name}.parquet" for name in deduplicate_names(list(names))]


@contextmanager
def _collect_errors(errors: list[SidestepError], *, work_done: bool = False) -> Iterator[None]:
    """Catch a `SidestepError` from the `with` block and append it to `errors`, so that other results are retained.

    Re-raise a `UsageError` unless `work_done` is true.
    """
    try:
        yield
    except SidestepError as error:
        if isinstance(error, UsageError) and not work_done:
            raise
        errors.append(error)


def _check_model_count(model_count: int) -> None:
    if model_count > MAX_MODELS:
        raise UsageError(f"Got {model_count} models; the limit is {MAX_MODELS}, as all are compared pairwise.")
