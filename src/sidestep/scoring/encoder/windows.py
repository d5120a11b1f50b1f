"""Windows over pairs that are longer than the model's input, and their reduction by core-sentence scores."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sidestep.scoring.encoder.architecture import CORE
from sidestep.scoring.encoder.onnx_runner import Runner
from sidestep.scoring.encoder.packed import SPECIAL_TOKEN_COUNT, Integers, Packed

QUESTION_FRACTION = 3 / 8
"""The fraction of a window that a question may occupy when its pair does not fit."""
NEGLIGIBLE_MARGIN = 7.0
"""A segment whose logit is this far below the best is a thousand times less likely, and is dropped."""


class Window(NamedTuple):
    """The segments of one forward pass, as indices into a `Packed`."""

    question: Integers
    answer: Integers


def get_window(packed: Packed, pair_index: int) -> Window:
    """Return the window with all question and answer segments of the pair at `pair_index` in `packed`."""
    return Window(
        packed.question_starts[pair_index] + np.arange(packed.question_counts[pair_index]),
        packed.answer_starts[pair_index] + np.arange(packed.answer_counts[pair_index]),
    )


def pack_windows(packed: Packed, windows: Sequence[Window]) -> Packed:
    """Return a `Packed` with one pair for each of `windows`, built from the segments of `packed`."""
    cls, sep = [0], [len(packed.segment_lengths) - 1]
    indices = np.concatenate([side for question, answer in windows for side in (cls, question, sep, answer, sep)])
    counts = np.array([(len(question), len(answer)) for question, answer in windows])
    return packed.select_segments(indices, counts[:, 0], counts[:, 1])


def replace_pairs(packed: Packed, pair_indices: Integers, windows: Sequence[Window]) -> Packed:
    """Return `packed` with the pairs at `pair_indices` replaced by the first `windows`, and the rest appended."""
    order = np.arange(len(packed) + len(windows) - len(pair_indices))
    order[np.append(pair_indices, order[len(packed) :])] = len(packed) + np.arange(len(windows))
    return Packed.concatenate([packed, pack_windows(packed, windows)]).select_pairs(order)


def count_tokens(packed: Packed, segments: Integers) -> int:
    """Return the total token count of the `segments` of `packed`."""
    return int(packed.segment_lengths[segments].sum())


def split_segments(packed: Packed, segments: Integers, max_tokens: int) -> list[Integers]:
    """Return the `segments` of `packed` split into parts of similar token count, each of at most `max_tokens`."""
    total = count_tokens(packed, segments)
    target = total / max(1, -(-total // max_tokens))
    starts, filled = [], 0
    for index, length in enumerate(packed.segment_lengths[segments].tolist()):
        if filled >= target or filled + length > max_tokens:
            starts.append(index)
            filled = 0
        filled += length
    return np.split(segments, starts)


def select_best_segments(
    packed: Packed, segments: Integers, scores: NDArray[np.floating], max_tokens: float, min_score: float = -np.inf
) -> Integers:
    """Return the `segments` of `packed` with the highest `scores` above `min_score` that fit in `max_tokens`.

    The result has at least one segment, and preserves the input order.
    """
    ranking = np.argsort(-scores, kind="stable")
    filled = np.cumsum(packed.segment_lengths[segments[ranking]])
    count = max(1, int(((filled <= max_tokens) & (scores[ranking] > min_score)).sum()))
    return segments[np.sort(ranking[:count])]


def condense_pairs(packed: Packed, runner: Runner, window_size: int) -> Packed:
    """Return `packed` with each pair reduced to at most `window_size` tokens, using only `runner`'s `CORE` output.

    The side that is too long is split into parts, each part is scored with the other side, and each keeps its better
    half. This repeats until the pair fits, so the work is linear in its length.
    """
    long_indices = np.flatnonzero(packed.token_counts > window_size)
    if not len(long_indices):
        return packed
    windows = [get_window(packed, index) for index in long_indices.tolist()]
    capacity, question_limit = window_size - SPECIAL_TOKEN_COUNT, int(window_size * QUESTION_FRACTION)
    pending = list(range(len(windows)))
    while pending := [index for index in pending if count_tokens(packed, np.concatenate(windows[index])) > capacity]:
        parts = [_split_window(packed, windows[index], capacity, question_limit) for index in pending]
        packed_parts = pack_windows(packed, list(chain.from_iterable(parts)))
        core = runner.submit(packed_parts)().sentence[:, CORE]
        scores = iter(np.split(core, packed_parts.segment_bounds[1:-1]))
        for index, window_parts in zip(pending, parts, strict=True):
            windows[index] = _merge_parts(packed, windows[index], window_parts, scores, question_limit)
    return replace_pairs(packed, long_indices, windows)


def _split_window(packed: Packed, window: Window, capacity: int, question_limit: int) -> list[Window]:
    question_length = count_tokens(packed, window.question)
    if question_length > question_limit:
        opening = split_segments(packed, window.answer, question_limit)[0]
        questions = split_segments(packed, window.question, capacity - count_tokens(packed, opening))
        return [Window(question, opening) for question in questions]
    return [Window(window.question, part) for part in split_segments(packed, window.answer, capacity - question_length)]


def _merge_parts(
    packed: Packed, window: Window, parts: list[Window], scores: Iterator[NDArray[np.floating]], question_limit: int
) -> Window:
    reduces_question = count_tokens(packed, window.question) > question_limit
    if reduces_question:
        sides = [(part.question, next(scores)[1 : 1 + len(part.question)]) for part in parts]
    else:
        sides = [(part.answer, next(scores)[2 + len(part.question) : -1]) for part in parts]
    min_score = max(side_scores.max() for _, side_scores in sides) - NEGLIGIBLE_MARGIN
    kept = np.concatenate(
        [
            select_best_segments(packed, segments, side_scores, count_tokens(packed, segments) / 2, min_score)
            for segments, side_scores in sides
        ]
    )
    return Window(kept, window.answer) if reduces_question else Window(window.question, kept)
