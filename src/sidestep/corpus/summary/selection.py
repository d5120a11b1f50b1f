"""Selection of the rows to summarize: one model, the requested companies, and one copy of each call."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from sidestep.corpus.follow_ups import link_follow_ups
from sidestep.corpus.summary.call_deduplication import MergedCall, Transcript, merge_transcripts
from sidestep.corpus.summary.columns import MISSING_CODE
from sidestep.corpus.summary.row_deduplication import find_duplicate_rows, read_shingles, split_versions
from sidestep.corpus.summary.scores import ScoreTable
from sidestep.entities.company_resolution import resolve_company_keys
from sidestep.errors import SidestepError
from sidestep.records import CallMetadata
from sidestep.tables.column_names import format_name_list


@dataclass(frozen=True, slots=True)
class Selection:
    """The selected rows. `scores.rows["call"]` indexes `calls`; `scores.asks` has `is_open` and `is_answered_later`."""

    scores: ScoreTable
    model: str | None
    calls: list[MergedCall]
    duplicate_row_count: int


def select_rows(
    scores: ScoreTable, models: Sequence[str] = (), company_filter: Callable[[CallMetadata], bool] | None = None
) -> Selection:
    """Return the deduplicated rows of `models` in `scores`, with each row assigned to a call.

    With `company_filter`, a company is kept only if the metadata of at least one of its transcripts passes it.
    """
    scores, model = _filter_models(scores, models)
    is_duplicate = find_duplicate_rows(scores, "transcript", "model", "label")
    scores = scores.filter_rows(~is_duplicate)
    if len(models) > 1 and find_duplicate_rows(scores, "transcript").any():
        raise SidestepError(f"{scores.name}: these models scored the same pairs, so they cannot be pooled: {model}.")

    scores = split_versions(scores)
    transcripts = _build_transcripts(scores)
    if company_filter:
        companies = {transcript.company for transcript in transcripts if company_filter(transcript.metadata)} - {None}
        transcripts = [transcript for transcript in transcripts if transcript.company in companies]
        if not transcripts:
            raise SidestepError(f"{scores.name}: has no call of a company on the watchlist.")
    calls = merge_transcripts(transcripts, partial(read_shingles, scores))

    call_indices = np.full(len(scores.transcripts), MISSING_CODE, np.int32)
    for index, call in enumerate(calls):
        call_indices[[part.index for part in call.parts]] = index
    scores.rows["call"] = call_indices[scores.rows["transcript"]]
    scores = scores.filter_rows(scores.rows["call"] != MISSING_CODE)
    is_overlap = find_duplicate_rows(scores, "call", "model", "label") & (scores.rows["text"] != 0)
    scores = scores.filter_rows(~is_overlap)  # The parts of a call can have rows in common.
    follow_ups = link_follow_ups(scores.asks.pop("follow_up_key"), scores.rows["call"][scores.asks["row"]])
    scores.asks.update(is_open=follow_ups.is_open, is_answered_later=follow_ups.is_answered_later)
    return Selection(scores, model, calls, int(is_duplicate.sum() + is_overlap.sum()))


def _filter_models(scores: ScoreTable, requested: Sequence[str]) -> tuple[ScoreTable, str | None]:
    """Return the rows of `scores` from the `requested` models, and those models' names joined by ` + `.

    Raise `SidestepError` if a requested model is absent, or if `requested` is empty and `scores` has several models:
    pooling, for an escalated run, is opt-in.
    """
    names = [*scores.names, ""]  # `MISSING_CODE` indexes the last element.
    codes = {names[code]: code for code in np.unique(scores.rows["model"]).tolist()}
    available = format_name_list([repr(model) for model in sorted(codes)])
    if not requested and len(codes) > 1:
        raise SidestepError(
            f"{scores.name}: has scores of {len(codes)} models, which cannot be mixed: {available}. "
            "Choose one with --model. If they are from one escalated run, name each with --model."
        )
    if missing := [model for model in requested if model not in codes]:
        raise SidestepError(f"{scores.name}: has no scores of the model {missing[0]!r}, only of {available}.")
    selected = {model: codes[model] for model in requested or codes}
    return scores.filter_rows(np.isin(scores.rows["model"], list(selected.values()))), " + ".join(selected) or None


def _iter_executives(scores: ScoreTable) -> Iterator[tuple[int, str]]:
    rows, names = scores.rows, scores.names
    keys = rows["transcript"].astype(np.int64) * len(names) + rows["respondents"]
    for key in np.unique(keys[rows["respondents"] != MISSING_CODE]).tolist():
        transcript, respondents = divmod(key, len(names))
        yield from ((transcript, name) for name in names[respondents].split(";"))


def _build_transcripts(scores: ScoreTable) -> list[Transcript]:
    rows, count = scores.rows, len(scores.transcripts)
    question_counts = np.bincount(rows["transcript"][rows["label"] != MISSING_CODE], minlength=count)
    first, last = np.full(count, np.iinfo(np.int32).max, np.int32), np.full(count, MISSING_CODE, np.int32)
    np.minimum.at(first, rows["transcript"], rows["position"])
    np.maximum.at(last, rows["transcript"], rows["position"])
    spans = [None if span[0] == MISSING_CODE else span for span in zip(first.tolist(), last.tolist(), strict=True)]
    companies = resolve_company_keys(
        scores.transcripts, partial(_iter_executives, scores), partial(read_shingles, scores)
    )
    return [
        Transcript(index, scores.transcripts[index], companies[index], int(question_counts[index]), spans[index])
        for index in np.flatnonzero(np.bincount(rows["transcript"])).tolist()
    ]
