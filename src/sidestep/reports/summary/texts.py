"""The text that a `Summary` omits, read from its sources in a second pass."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sidestep.corpus.summary.asks import read_ask_lists
from sidestep.corpus.summary.columns import Codes, ScoreBatch
from sidestep.corpus.summary.panel import Summary

MAX_TEXT_BYTES = 20_000_000
"""The maximum size of questions and answers, about 700 calls, for which the full text is kept."""

_MAX_FALLBACK_CHARACTERS = 600


@dataclass(frozen=True, slots=True)
class SummaryTexts:
    """Text columns aligned with a summary's arrays."""

    asks: pa.Table
    """`text` and `evidence`, for each element of `Summary.asks`."""
    core_asks: pa.Table
    """`text` and `evidence` for each element of `Summary.rows`; the start of the question and answer if it has none."""
    batches: list[ScoreBatch] | None
    """The rows of the summary's calls, on all topics, or None if their text exceeds `MAX_TEXT_BYTES`."""


def read_texts(summary: Summary) -> SummaryTexts:
    """Return the text of the asks and core asks in `summary`, read from its sources.

    The score batches are included only if their questions and answers total at most `MAX_TEXT_BYTES`.
    """
    asks, core_asks, ask_counts, batches, byte_count = [], [], [], [], 0
    for batch in summary.selection.scores.iter_selected_batches(summary.selection.scores.rows["row"]):
        ask_lists = read_ask_lists(batch)
        flattened = ask_lists.flatten()
        asks.append(pa.table({name: flattened.field(name).cast(pa.string()) for name in ("text", "evidence")}))
        ask_counts.append(pc.list_value_length(ask_lists).fill_null(0).to_numpy())
        question, answer = batch.read_text("question"), batch.read_text("answer")
        text, evidence = _fill_excerpts(batch.read_text("ask"), question), batch.read_text("evidence")
        core_asks.append(pa.table({"text": text, "evidence": _fill_excerpts(evidence, answer)}))
        byte_count += question.nbytes + answer.nbytes
        if byte_count <= MAX_TEXT_BYTES:
            batches.append(batch)
    counts = np.concatenate(ask_counts)
    row_indices = find_unfiltered_rows(summary)
    ask_indices = (counts.cumsum() - counts)[row_indices[summary.asks["row"]]] + summary.asks["index"]
    return SummaryTexts(
        pa.concat_tables(asks).take(ask_indices),
        pa.concat_tables(core_asks).take(row_indices),
        batches if byte_count <= MAX_TEXT_BYTES else None,
    )


def find_unfiltered_rows(summary: Summary) -> Codes:
    """Return the index in `summary.selection.scores` of each of `summary.rows`, which can be filtered by topic."""
    return np.searchsorted(summary.selection.scores.rows["row"], summary.rows["row"])


def _fill_excerpts(sentences: pa.Array, full_texts: pa.Array) -> pa.Array:
    """Return `sentences` with each null replaced by a prefix of its `full_texts` entry, plus "…" if truncated."""
    if not sentences.null_count:
        return sentences
    full_texts = pc.if_else(sentences.is_null(), full_texts, None)
    starts = pc.utf8_slice_codeunits(full_texts, 0, _MAX_FALLBACK_CHARACTERS)
    suffixes = pc.if_else(pc.equal(starts, full_texts), "", " …")
    return pc.coalesce(sentences, pc.binary_join_element_wise(starts, suffixes, ""))
