"""Windows that keep every ask of a pair that is longer than the model's input.

The question is split into blocks, and each block is scored with every part of the answer. The block's final window
holds the answer segments that best match its asks. If there are several blocks, one more window, with the most
important segments of both sides, gives the pair's label. One scoring pass precedes the final one.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sidestep.scoring.encoder.architecture import CORE, IS_ASK, Logits
from sidestep.scoring.encoder.onnx_runner import ArrayLogits, Runner
from sidestep.scoring.encoder.packed import SPECIAL_TOKEN_COUNT, Integers, Packed, concatenate_ranges
from sidestep.scoring.encoder.windows import (
    NEGLIGIBLE_MARGIN,
    QUESTION_FRACTION,
    Window,
    count_tokens,
    get_window,
    pack_windows,
    replace_pairs,
    select_best_segments,
    split_segments,
)

MAX_ANSWER_PASSES = 4
"""With more blocks than this, each reads only the answer segments that share its words, so the work stays linear."""


class FittedPairs(NamedTuple):
    """Windows that fit the model: one for each pair, in order, followed by the blocks of long questions."""

    windows: Packed
    pair_indices: Integers
    """The pair of each window."""


class _Block(NamedTuple):
    question: Integers
    answer_parts: list[Integers]


def submit_long_pairs(packed: Packed, runner: Runner, window_size: int) -> Callable[[], FittedPairs]:
    """Submit the pairs of `packed` that exceed `window_size` tokens to `runner`, split into parts.

    Returns a function that blocks until the parts are scored and returns the `FittedPairs` for all of `packed`.
    """
    long_indices = np.flatnonzero(packed.token_counts > window_size)
    if not len(long_indices):
        return lambda: FittedPairs(packed, np.arange(len(packed)))
    plans = [_split_pair(packed, get_window(packed, index), window_size) for index in long_indices.tolist()]
    parts = [Window(block.question, part) for blocks in plans for block in blocks for part in block.answer_parts]
    packed_parts = pack_windows(packed, parts)
    wait_for_logits = runner.submit(packed_parts)

    def wait_for_windows() -> FittedPairs:
        logits = _split_logits(packed_parts, wait_for_logits())
        windows = [_select_windows(packed, blocks, logits, window_size) for blocks in plans]
        label_windows = [pair_windows[0] for pair_windows in windows]
        block_windows = [window for pair_windows in windows for window in pair_windows[1:]]
        block_pairs = np.repeat(long_indices, [len(pair_windows) - 1 for pair_windows in windows])
        fitted = replace_pairs(packed, long_indices, label_windows + block_windows)
        return FittedPairs(fitted, np.append(np.arange(len(packed)), block_pairs))

    return wait_for_windows


def _compute_answer_limit(packed: Packed, question: Integers, window_size: int) -> int:
    return window_size - SPECIAL_TOKEN_COUNT - count_tokens(packed, question)


def _split_pair(packed: Packed, pair: Window, window_size: int) -> list[_Block]:
    questions = split_segments(packed, pair.question, int(window_size * QUESTION_FRACTION))
    blocks = []
    for question in questions:
        answer, limit = pair.answer, _compute_answer_limit(packed, question, window_size)
        if len(questions) > MAX_ANSWER_PASSES and len(answer):
            budget = max(limit, count_tokens(packed, answer) * MAX_ANSWER_PASSES / len(questions))
            answer = select_best_segments(packed, answer, _score_overlap(packed, question, answer), budget)
        blocks.append(_Block(question, split_segments(packed, answer, limit)))
    return blocks


def _score_overlap(packed: Packed, question: Integers, answer: Integers) -> NDArray[np.floating]:
    """Return a score for each `answer` segment of `packed`: its token overlap with any `question` segment.

    Tokens are weighted by inverse frequency. The best match of each question segment scores 1.
    """
    bounds, lengths = packed.segment_token_bounds, packed.segment_lengths[answer]
    ids = packed.ids[concatenate_ranges(bounds[answer], lengths)]
    weights = 1 / np.bincount(ids)[ids]
    segment_of_token = np.repeat(np.arange(len(answer)), lengths)
    best = np.zeros(len(answer))
    for segment in question.tolist():
        matches = np.isin(ids, packed.ids[bounds[segment] : bounds[segment + 1]])
        overlap = np.bincount(segment_of_token[matches], weights[matches], len(answer))
        best = np.maximum(best, overlap / (overlap.sum() or 1))
        best[overlap.argmax()] = 1
    return best


def _split_logits(packed: Packed, logits: ArrayLogits) -> Iterator[ArrayLogits]:
    sentences = np.split(logits.sentence, packed.segment_bounds[1:-1])
    links = np.split(logits.links, packed.link_bounds[1:-1])
    return (Logits(*outputs) for outputs in zip(logits.pair, sentences, links, strict=True))


def _score_block(block: _Block, logits: Iterator[ArrayLogits]) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
    """Return the ask scores of the question segments of `block`, and the evidence scores of its answer segments.

    Consumes one item of `logits` per answer part. An evidence score is the segment's highest log probability as the
    evidence of any ask.
    """
    count = len(block.question)
    questions, evidence = [], []
    for part in block.answer_parts:
        _, sentence, links = next(logits)
        links = links.reshape(count, 1 + len(part))
        questions.append(sentence[1 : 1 + count])
        # Link logits are comparable between parts only relative to their own "no evidence" column.
        evidence.append(np.vstack([sentence[2 + count : -1, CORE], links[:, 1:] - links[:, :1]]))
    question = np.max(questions, axis=0)
    is_ask = (question[:, IS_ASK] > 0) | (question[:, CORE] == question[:, CORE].max(initial=-np.inf))
    scores = np.hstack(evidence)[np.append(True, is_ask)]
    scores -= np.logaddexp.reduce(scores, axis=1, keepdims=True)
    if scores.size:  # The best segment of each ask is kept, however flat its distribution.
        scores[np.arange(len(scores)), scores.argmax(axis=1)] = 0
    return question[:, CORE] + np.minimum(question[:, IS_ASK], 0), scores.max(axis=0)


def _select_windows(
    packed: Packed, blocks: list[_Block], logits: Iterator[ArrayLogits], window_size: int
) -> list[Window]:
    """Return the label window of the pair split into `blocks`, then each block's window if there are several.

    Segments of `packed` are selected by their `logits` to fit in `window_size` tokens.
    """

    def select_answer(question: Integers, answer: Integers, scores: NDArray[np.floating]) -> Window:
        limit = _compute_answer_limit(packed, question, window_size)
        if count_tokens(packed, answer) > limit:
            answer = select_best_segments(packed, answer, scores, limit, -NEGLIGIBLE_MARGIN)
        return Window(question, answer)

    questions = [block.question for block in blocks]
    answers = [np.concatenate(block.answer_parts) for block in blocks]
    ask_scores, evidence_scores = zip(*[_score_block(block, logits) for block in blocks], strict=True)
    windows = [select_answer(*block) for block in zip(questions, answers, evidence_scores, strict=True)]
    if len(windows) == 1:
        return windows
    question_limit = window_size * QUESTION_FRACTION
    question = select_best_segments(packed, np.concatenate(questions), np.concatenate(ask_scores), question_limit)
    used = [index for index, segments in enumerate(questions) if np.isin(segments, question).any()]
    answer, inverse = np.unique(np.concatenate([answers[index] for index in used]), return_inverse=True)
    scores = np.full(len(answer), -np.inf)
    np.maximum.at(scores, inverse, np.concatenate([evidence_scores[index] for index in used]))
    return [select_answer(question, answer, scores), *windows]
