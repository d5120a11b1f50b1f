"""`sidestep.evaluate`, the counterpart of the command."""

import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sidestep.api.messages import replace_options, translate_options
from sidestep.api.record_lists import Pairs, Verdicts
from sidestep.api.scoring import score
from sidestep.errors import UsageError, parse_choice
from sidestep.records import Pair, Prior, Verdict
from sidestep.scoring import Scorer, ScorerOptions
from sidestep.tables import Provenance, ResultTable

if TYPE_CHECKING:
    from sidestep.evaluation.label_file import LabelSource

_RESAMPLE_RANGE = range(100, 100_001)
_KEYWORDS = (
    "label_column",
    "prediction_column",
    "question_column",
    "answer_column",
    "by",
    "prompt",
    "device",
    "restart",
)


@translate_options(*_KEYWORDS)
def evaluate(
    gold: object,
    *,
    predictions: object = None,
    model: str | Path | Scorer | Sequence[str | Path | Scorer] | None = None,
    by: str | Sequence[str] | None = None,
    label_column: str | None = None,
    prediction_column: str | None = None,
    question_column: str | None = None,
    answer_column: str | None = None,
    prior: Prior | str = Prior.NATURAL,
    device: str = "cpu",
    threads: int | None = None,
    prompt: str | Path | None = None,
    keep: str | os.PathLike[str] | None = None,
    restart: bool = False,
    resamples: int = 10_000,
    seed: int = 0,
) -> ResultTable:
    """Measure models against the labels in `gold`, and return one row per model, then one per model and slice of `by`.

    `gold` is a path, a data frame, a list of dicts, or the result of `extract` or `score`. `predictions` is one such
    source, a list of them, or a dict of them by model name. `model` is one or more models to run. With neither, the
    verdicts in `gold` are measured if it is the result of `score`, and otherwise the bundled model. The other
    keywords match the command's options. Cautions and partial failures are issued as a warning.
    """
    from sidestep.evaluation import run
    from sidestep.evaluation.variable_labels import VARIABLE_LABELS
    from sidestep.reports.evaluation import captions, html
    from sidestep.tables.arrow import build_record_batches
    from sidestep.tables.schemas import concat_batches

    if resamples not in _RESAMPLE_RANGE or seed < 0:
        raise UsageError(f"resamples must be from 100 to 100,000 and seed at least 0, got {resamples} and {seed}.")
    options = ScorerOptions(prior=parse_choice(Prior, prior, "prior"), device=device, threads=threads, prompt=prompt)
    models = [] if model is None else list(model) if isinstance(model, list | tuple) else [model]
    gold_source = _convert_source(gold, "gold")
    sources = _list_predictions(predictions)
    for scorer in (item for item in models if not isinstance(item, str | Path)):
        text_columns = {"question_column": question_column, "answer_column": answer_column}
        sources.append((None, score(gold, model=scorer, **text_columns)))  # type: ignore[arg-type]
    if isinstance(gold, Verdicts) and not (models or sources):
        sources = [(None, gold)]
    slice_columns = [by] if isinstance(by, str) else by
    result = run.evaluate(
        gold_source,
        models=[item for item in models if isinstance(item, str | Path)],
        predictions=[
            gold_source if source is gold else _convert_source(source, name or f"predictions_{number}")
            for number, (name, source) in enumerate(sources, 1)
        ],
        prediction_names=[name for name, _ in sources],
        by=slice_columns,
        columns=run.ColumnOverrides(
            label=label_column, prediction=prediction_column, question=question_column, answer=answer_column
        ),
        options=options,
        keep=Path(keep).expanduser() if keep else None,
        restart=restart,
        resamples=resamples,
        seed=seed,
    )
    failures = (replace_options(failure, {name: name for name in _KEYWORDS}) for failure in result.failures)
    if messages := [*failures, *captions.iter_warnings(result.board, "prior='balanced'")]:
        warnings.warn("\n".join(messages), stacklevel=3)
    inputs = (gold, *(source for _, source in sources))
    return ResultTable(
        concat_batches(build_record_batches(result.to_rows(sliced=bool(slice_columns)))),
        Provenance(
            "evaluate",
            options={"prior": options.prior, "resamples": resamples, "seed": seed},
            variable_labels=VARIABLE_LABELS,
        ),
        input_files=[path for source in inputs for path in _list_input_files(source)],
        report_writers={".html": lambda path: html.write_leaderboard(result.board, path, result.slices)},
    )


def _list_predictions(predictions: object) -> list[tuple[str | None, object]]:
    """Return each source in `predictions` with its model name, which is None unless it is given as a dict key."""
    if isinstance(predictions, Mapping):
        return [(str(name), source) for name, source in predictions.items()]
    if isinstance(predictions, list | tuple) and not (predictions and _has_rows(predictions, (Mapping, Pair, Verdict))):
        return [(None, source) for source in predictions]
    return [] if predictions is None else [(None, predictions)]


def _has_rows(items: Sequence[Any], row_types: type | tuple[type, ...]) -> bool:
    return all(isinstance(item, row_types) for item in items)


def _convert_source(source: object, name: str) -> LabelSource:
    """Return `source` as a `Path`, or as a `MemoryTable` identified by `name` in error messages."""
    from sidestep.evaluation.label_file import MemoryTable
    from sidestep.tables.readers.dataframes import is_dataframe

    if isinstance(source, str | os.PathLike):
        return Path(source).expanduser()
    if isinstance(source, list | tuple):
        if _has_rows(source, Mapping):
            return MemoryTable(name, list(source))
        for record_type, list_type in ((Verdict, Verdicts), (Pair, Pairs)):
            if _has_rows(source, record_type):
                return MemoryTable(name, list_type(source).to_arrow())
    if is_dataframe(source):
        return MemoryTable(name, source)
    raise UsageError(
        f"{name} must be a path, a data frame, a list of dicts, or the result of `extract` or `score`, "
        f"got {type(source).__name__}."
    )


def _list_input_files(source: object) -> Sequence[str | Path]:
    if isinstance(source, str | os.PathLike):
        return [Path(source).expanduser()]
    return source.input_files if isinstance(source, Pairs | Verdicts) else ()
