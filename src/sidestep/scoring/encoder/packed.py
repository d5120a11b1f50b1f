"""Tokenized pairs in flat arrays, without padding."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from sidestep.scoring.encoder.architecture import GROUP_SIZE

Integers = NDArray[np.int64]

SPECIAL_TOKEN_COUNT = 3


def compute_bounds(lengths: NDArray[Any]) -> Integers:
    """Return the start offsets of consecutive ranges of `lengths`, followed by the end offset of the last range."""
    bounds = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=bounds[1:])
    return bounds


def concatenate_ranges(starts: Integers, lengths: Integers) -> Integers:
    """Return the concatenation of `range(start, start + length)` over `starts` and `lengths`."""
    bounds = compute_bounds(lengths)
    return np.repeat(starts - bounds[:-1], lengths) + np.arange(bounds[-1])


def argmax_ranges(values: NDArray[Any], lengths: Integers) -> Integers:
    """Return the index in `values` of the first maximum of each consecutive range. All `lengths` must be > 0."""
    starts = compute_bounds(lengths)[:-1]
    is_smaller = values < np.repeat(np.maximum.reduceat(values, starts), lengths)
    indices: Integers = np.minimum.reduceat(np.where(is_smaller, len(values), np.arange(len(values))), starts)
    return indices


@dataclass(frozen=True)
class Packed:
    """Concatenated pairs, each `[CLS] question [SEP] answer [SEP]`.

    A segment is a special token, a sentence, or a piece of a long sentence.
    """

    ids: NDArray[np.int32]
    segment_lengths: Integers
    sentence_indices: Integers
    """For each segment, the index of its sentence within the question or the answer; -1 for a special token."""
    question_counts: Integers
    """For each pair, the number of question segments."""
    answer_counts: Integers

    def __len__(self) -> int:
        return len(self.question_counts)

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """Return the pairs of all `parts`, in order."""
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    @cached_property
    def segment_counts(self) -> Integers:
        """Return the number of segments of each pair, including the special tokens."""
        return self.question_counts + self.answer_counts + SPECIAL_TOKEN_COUNT

    @cached_property
    def segment_bounds(self) -> Integers:
        """Return each pair's start offset in `segment_lengths`, followed by the total segment count."""
        return compute_bounds(self.segment_counts)

    @cached_property
    def segment_token_bounds(self) -> Integers:
        """Return each segment's start offset in `ids`, followed by the total token count."""
        return compute_bounds(self.segment_lengths)

    @cached_property
    def token_bounds(self) -> Integers:
        """Return each pair's start offset in `ids`, followed by the total token count."""
        return self.segment_token_bounds[self.segment_bounds]

    @cached_property
    def token_counts(self) -> Integers:
        """Return the number of tokens of each pair."""
        return np.diff(self.token_bounds)

    @cached_property
    def segment_group_counts(self) -> Integers:
        """Return the number of pooling groups of each segment, each of at most `GROUP_SIZE` tokens."""
        return -(-self.segment_lengths // GROUP_SIZE)

    @cached_property
    def link_counts(self) -> Integers:
        """Return the number of link logits of each pair."""
        return self.question_counts * (self.answer_counts + 1)

    @cached_property
    def link_bounds(self) -> Integers:
        """Return each pair's start offset in `Logits.links`, followed by the total link count."""
        return compute_bounds(self.link_counts)

    @cached_property
    def question_starts(self) -> Integers:
        """Return the index of each pair's first question segment."""
        return self.segment_bounds[:-1] + 1

    @cached_property
    def answer_starts(self) -> Integers:
        """Return the index of each pair's first answer segment."""
        return self.question_starts + self.question_counts + 1

    def get_segment_indices(self, pair_indices: Integers) -> Integers:
        """Return the indices of all segments of the pairs at `pair_indices`."""
        return concatenate_ranges(self.segment_bounds[pair_indices], self.segment_counts[pair_indices])

    def get_link_indices(self, pair_indices: Integers) -> Integers:
        """Return the indices in `Logits.links` of all links of the pairs at `pair_indices`."""
        return concatenate_ranges(self.link_bounds[pair_indices], self.link_counts[pair_indices])

    def select_pairs(self, pair_indices: Integers) -> Self:
        """Return a `Packed` of the pairs at `pair_indices`, in that order."""
        counts = self.question_counts[pair_indices], self.answer_counts[pair_indices]
        return self.select_segments(self.get_segment_indices(pair_indices), *counts)

    def select_segments(self, indices: Integers, question_counts: Integers, answer_counts: Integers) -> Self:
        """Return a `Packed` of the segments at `indices`, which must include the special tokens.

        `question_counts` and `answer_counts` are the segment counts of each new pair.
        """
        lengths = self.segment_lengths[indices]
        ids = self.ids[concatenate_ranges(self.segment_token_bounds[indices], lengths)]
        return type(self)(ids, lengths, self.sentence_indices[indices], question_counts, answer_counts)

    def slice_pairs(self, start: int, stop: int) -> Self:
        """Return the pairs from `start` to `stop` without copying."""
        segments = slice(self.segment_bounds[start], self.segment_bounds[stop])
        return type(self)(
            self.ids[self.token_bounds[start] : self.token_bounds[stop]],
            self.segment_lengths[segments],
            self.sentence_indices[segments],
            self.question_counts[start:stop],
            self.answer_counts[start:stop],
        )
