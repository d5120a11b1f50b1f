"""From the logits of a chunk of pairs to their asks, with array operations over the whole chunk."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sidestep.scoring.encoder.architecture import CORE, IS_ASK
from sidestep.scoring.encoder.onnx_runner import ArrayLogits
from sidestep.scoring.encoder.packed import Integers, Packed, argmax_ranges, concatenate_ranges

CORE_EVIDENCE_WEIGHT = 2.0
"""The weight of an answer sentence's `CORE` logit in the core ask's links. Both outputs predict the same sentence."""


@dataclass(frozen=True, slots=True)
class AskLogits:
    """One row per ask, ordered by pair and then as spoken."""

    counts: Integers
    """The number of asks of each pair. It is 0 only for a pair without a question or without an answer."""
    sentence_indices: Integers
    logits: NDArray[np.floating]
    """The ask's row of `Logits.sentence`."""
    evidence_indices: Integers
    """The index of the answer sentence with the best link."""
    has_evidence: NDArray[np.bool_]
    """Whether any link is likelier than "no evidence"."""


def find_asks(windows: Packed, logits: ArrayLogits, pair_indices: Integers | None = None) -> AskLogits:
    """Return each pair's asks in `windows`: the sentences with `IS_ASK` > 0 in `logits`, and the top `CORE` sentence.

    `pair_indices` is that of `FittedPairs`; by default each window is a pair. A sentence with several segments is
    represented by the one with the highest `IS_ASK` logit.
    """
    pair_indices = np.arange(len(windows)) if pair_indices is None else pair_indices
    pair_count = int(pair_indices.max()) + 1
    question_counts = windows.question_counts * (windows.answer_counts > 0)
    segments = concatenate_ranges(windows.question_starts, question_counts)
    window_indices = np.repeat(np.arange(len(windows)), question_counts)
    pairs, sentences = pair_indices[window_indices], windows.sentence_indices[segments]
    is_block = window_indices >= pair_count

    # A block has the ask's full context, so it takes precedence over the label window, which decides only CORE.
    order = np.lexsort((-logits.sentence[segments, IS_ASK], ~is_block, sentences, pairs))
    starts = np.flatnonzero(np.diff(pairs[order], prepend=-1) | np.diff(sentences[order], prepend=-1))
    rows = order[starts]
    sentence_logits = logits.sentence[segments[rows]]
    core = np.where(is_block, np.finfo(np.float32).min, logits.sentence[segments, CORE])
    sentence_logits[:, CORE] = np.maximum.reduceat(core[order], starts)

    is_core = np.zeros(len(rows), np.bool_)
    is_core[argmax_ranges(sentence_logits[:, CORE], np.unique_counts(pairs[rows]).counts)] = True
    is_ask = is_core | (sentence_logits[:, IS_ASK] > 0)
    rows = rows[is_ask]
    evidence = _find_evidence(windows, logits, window_indices[rows], segments[rows], is_core[is_ask])
    return AskLogits(
        np.bincount(pairs[rows], minlength=pair_count), sentences[rows], sentence_logits[is_ask], *evidence
    )


def _find_evidence(
    windows: Packed, logits: ArrayLogits, window_indices: Integers, segments: Integers, is_core: NDArray[np.bool_]
) -> tuple[Integers, NDArray[np.bool_]]:
    answer_counts = windows.answer_counts[window_indices]
    link_rows = segments - windows.question_starts[window_indices]
    none_links = windows.link_bounds[window_indices] + link_rows * (answer_counts + 1)
    scores = logits.links[concatenate_ranges(none_links + 1, answer_counts)]
    has_evidence = scores[argmax_ranges(scores, answer_counts)] > logits.links[none_links]
    answer_segments = concatenate_ranges(windows.answer_starts[window_indices], answer_counts)
    core_scores = np.repeat(CORE_EVIDENCE_WEIGHT * is_core, answer_counts) * logits.sentence[answer_segments, CORE]
    return windows.sentence_indices[answer_segments[argmax_ranges(scores + core_scores, answer_counts)]], has_evidence
