"""The verdicts of a summary's calls, and the per-call reports that the dashboard embeds."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from sidestep.corpus.summary.asks import read_ask_lists
from sidestep.corpus.summary.columns import LABELS, MISSING_CODE, TACTICS, Codes, ScoreBatch
from sidestep.corpus.summary.panel import Summary
from sidestep.records import CALL_COLUMNS, Ask, Pair, ReadWarning, Verdict
from sidestep.reports.call.view import CallView
from sidestep.reports.templating import render_template
from sidestep.tables.nested import parse_answer_turns, parse_records

_PAIR_TEXT_COLUMNS = ("id", "question", "answer", "analyst", "analyst_firm", "respondents", "follows")
_VERDICT_TEXT_COLUMNS = ("skipped", "ask", "evidence")
_PROBABILITY_COLUMNS = ("p_direct", "p_intermediate", "p_fully_evasive", "p_non_answer")


def render_call_reports(
    summary: Summary, batches: Iterable[ScoreBatch], warnings: Sequence[ReadWarning] = ()
) -> Iterator[str]:
    """Yield the HTML report of each of `summary.calls`, including the `warnings` about that call.

    `batches` must contain the rows of `summary.selection.scores`.
    """
    records = dict(enumerate(record for batch in batches for record in _read_records(batch)))
    call_verdicts = _iter_call_verdicts(summary, range(len(summary.calls)), records)
    for call, verdicts in zip(summary.calls, call_verdicts, strict=True):
        reference = summary.reference if call.is_identified else None
        view = CallView.from_verdicts(verdicts, reference, metadata=call.metadata, warnings=warnings)
        yield render_template("call.html", view=view)


def read_call_verdicts(summary: Summary, call_indices: Sequence[int]) -> Iterator[list[Verdict]]:
    """Read the sources of `summary`, and return an iterator of one verdict list per call in `call_indices`."""
    rows = summary.selection.scores.rows
    row_indices = np.flatnonzero(np.isin(rows["call"], call_indices))
    batches = summary.selection.scores.iter_selected_batches(rows["row"][row_indices])
    records = (record for batch in batches for record in _read_records(batch))
    return _iter_call_verdicts(summary, call_indices, dict(zip(row_indices.tolist(), records, strict=True)))


def sort_exchanges(summary: Summary) -> Codes:
    """Return the indices of the rows of `summary.selection.scores`, sorted by call and then by position."""
    rows = summary.selection.scores.rows
    return np.lexsort((rows["position"], rows["call"]))


def _iter_call_verdicts(
    summary: Summary, call_indices: Iterable[int], records: Mapping[int, dict[str, Any]]
) -> Iterator[list[Verdict]]:
    """Yield the verdicts of each call of `summary` in `call_indices`, sorted by position.

    `records` maps each row index to that row's fields.
    """
    call_ends = np.bincount(summary.selection.scores.rows["call"], minlength=len(summary.calls)).cumsum()
    rows_by_call = np.split(sort_exchanges(summary), call_ends[:-1])
    for call_index in call_indices:
        metadata = summary.calls[call_index].get_fields(CALL_COLUMNS)
        yield [_build_verdict(summary, index, records[index] | metadata) for index in rows_by_call[call_index].tolist()]


def _read_records(batch: ScoreBatch) -> Iterator[dict[str, Any]]:
    columns = {name: batch.read_text(name).to_pylist() for name in (*_PAIR_TEXT_COLUMNS, *_VERDICT_TEXT_COLUMNS)}
    for name in _PROBABILITY_COLUMNS:
        columns[name] = [None if np.isnan(value) else value for value in batch.read_fractions(name).tolist()]
    columns["asks"] = list(_parse_asks(batch))
    turns_column = batch.find_column("answer_turns")
    columns["answer_turns"] = batch.batch[turns_column].to_pylist() if turns_column else [None] * len(batch.batch)
    return (dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True))


def _parse_asks(batch: ScoreBatch) -> Iterator[tuple[Ask, ...] | None]:
    for index, cell in enumerate(read_ask_lists(batch).to_pylist()):
        try:
            yield parse_records("asks", cell)
        except ValueError as error:
            raise batch.build_row_error(index, f"asks is not a list of asks ({error})") from None


def _build_verdict(summary: Summary, index: int, record: dict[str, Any]) -> Verdict:
    """Return the `Verdict` for row `index` of `summary.selection.scores`, with its other fields from `record`."""
    rows = summary.selection.scores.rows
    position, label, tactic = (int(rows[name][index]) for name in ("position", "label", "tactic"))
    record = record | {name: record[name] or "" for name in ("question", "answer")}
    pair = Pair(
        **{name: record[name] for name in (*_PAIR_TEXT_COLUMNS, *CALL_COLUMNS)},
        position=None if position == MISSING_CODE else position,
        answer_turns=parse_answer_turns(record["answer_turns"], record["answer"]) or (),
    )
    return Verdict(
        pair,
        summary.model or "",
        label=None if label == MISSING_CODE else LABELS[label],
        tactic=None if tactic == MISSING_CODE else TACTICS[tactic],
        asks=record["asks"] or (),
        supports_asks=record["asks"] is not None,
        **{name: record[name] for name in (*_VERDICT_TEXT_COLUMNS, *_PROBABILITY_COLUMNS)},
    )
