"""`sidestep.summarize`, the counterpart of the command."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from sidestep import tables
from sidestep.api.messages import translate_options
from sidestep.api.record_lists import Verdicts
from sidestep.corpus.summary.by import By
from sidestep.errors import UsageError, parse_choice
from sidestep.records import Topic, Verdict
from sidestep.tables.writers.output_paths import NOTE_EXTENSIONS

if TYPE_CHECKING:
    from sidestep.corpus.summary.scores import Source


@translate_options("by", "topic", "model", "watchlist", "calls")
def summarize(
    scores: object,
    *,
    by: By | str | None = None,
    topic: str | Sequence[str] | None = None,
    model: str | Sequence[str] | None = None,
    watchlist: str | os.PathLike[str] | None = None,
    calls: str | os.PathLike[str] | None = None,
) -> tables.ResultTable:
    """Aggregate `scores` and return one row per `by`: call (default), company, period, executive, analyst or topic.

    `scores` is the result of `score`, a path, a pandas, Polars or Arrow table, or a list of these. The keywords are the
    options of `sidestep summarize`. Excluded rows are reported with `warnings.warn`.
    """
    from sidestep.corpus.summary.job import SummaryOptions, run_summary
    from sidestep.corpus.summary.variable_labels import get_variable_labels

    options = SummaryOptions(
        by=parse_choice(By, str(by or By.CALL).lower(), "by"),
        topics=[parse_choice(Topic, name.lower(), "topic") for name in _list_names(topic)],
        models=_list_names(model),
        watchlist=Path(watchlist).expanduser() if watchlist else None,
        calls=Path(calls).expanduser() if calls else None,
    )
    items = _list_items(scores)
    sources = [_open_source(item) for item in items]
    messages: list[str] = []
    summary, panel = run_summary(sources, options, messages.append)
    if messages:
        warnings.warn("\n".join(messages), stacklevel=3)

    def write_dashboard(output: Path) -> None:
        from sidestep.reports.summary.dashboard import render_dashboard
        from sidestep.reports.templating import write_page

        write_page(render_dashboard(summary, options.by if by else By.COMPANY), output)

    def write_note(output: Path) -> None:
        from sidestep.reports.summary.note import render_summary_note
        from sidestep.reports.templating import write_page

        write_page(render_summary_note(summary), output)

    recorded = {"by": options.by, "topic": topic, "model": model, "watchlist": watchlist, "calls": calls}
    return tables.ResultTable(
        panel.table,
        tables.Provenance("summarize", summary.model, recorded, get_variable_labels(options.by)),
        input_files=[*options.input_files, *(path for item in items for path in _list_input_files(item))],
        report_writers={".html": write_dashboard} | dict.fromkeys(NOTE_EXTENSIONS, write_note),
    )


def _list_names(names: str | Sequence[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def _list_items(scores: object) -> list[object]:
    """Return each path, data frame or list of verdicts in `scores`."""
    from sidestep.tables.readers.dataframes import is_dataframe

    if isinstance(scores, str | os.PathLike):
        return [Path(scores).expanduser()]
    if is_dataframe(scores):
        return [scores]
    if not isinstance(scores, Iterable) or isinstance(scores, bytes | Mapping):
        raise UsageError(f"scores must be the result of `score`, a path or a data frame, got {type(scores).__name__}.")
    items = scores if isinstance(scores, list) else list(scores)
    if all(isinstance(item, Verdict) for item in items):
        return [items]
    return [nested for item in items for nested in _list_items(item)]


def _open_source(item: object) -> Source:
    from sidestep.corpus.summary.scores import Source

    if isinstance(item, Path):
        return Source.file(item)
    if isinstance(item, list):
        return Source.from_batches("the scores", tables.build_verdict_batches(item))
    return Source.from_dataframe(item)


def _list_input_files(item: object) -> Sequence[str | Path]:
    if isinstance(item, Verdicts):
        return item.input_files
    return [item] if isinstance(item, Path) else []
