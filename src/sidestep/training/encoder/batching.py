"""Splitting pairs into unpadded batches."""

import math
from collections.abc import Callable

import numpy as np

from sidestep.scoring.encoder.packed import Integers
from sidestep.training.encoder.recipe import Schedule

DEFAULT_BATCH_PAIRS = 16
DEFAULT_TOKENS_PER_PAIR = 512

type EpochSampler = Callable[[np.random.Generator], Integers]
"""Returns the pair indices of one epoch, in any order."""


def split_batches(
    pair_indices: Integers, token_counts: Integers, batch_tokens: int, max_pairs: int | None = None
) -> list[Integers]:
    """Return `pair_indices` split, in order, into batches that exceed `batch_tokens` by less than one pair.

    `token_counts` holds each pair's length. `max_pairs`, if given, limits the pairs per batch.
    """
    costs, capacity = token_counts[pair_indices], batch_tokens
    if max_pairs:  # Each pair takes at least 1 / `max_pairs` of a batch.
        costs, capacity = np.maximum(costs * max_pairs, batch_tokens), batch_tokens * max_pairs
    batch_indices = (np.cumsum(costs) - 1) // capacity
    return np.split(pair_indices, np.flatnonzero(np.diff(batch_indices)) + 1) if len(pair_indices) else []


def plan_batches(sample_epoch: EpochSampler, token_counts: Integers, schedule: Schedule, seed: int) -> list[Integers]:
    """Return the pair indices of each training step of `schedule`.

    Each epoch is drawn by `sample_epoch`, shuffled with `seed` and batched by `token_counts`.
    """
    max_pairs = schedule.batch if schedule.batch_tokens else schedule.batch or DEFAULT_BATCH_PAIRS
    batch_tokens = schedule.batch_tokens or DEFAULT_TOKENS_PER_PAIR * (schedule.batch or DEFAULT_BATCH_PAIRS)
    generator, epochs = np.random.default_rng(seed), [np.empty(0, np.int64)]
    for epoch in range(math.ceil(schedule.epochs)):
        order = generator.permutation(sample_epoch(generator))
        epochs.append(order[: math.ceil(len(order) * min(1, schedule.epochs - epoch))])
    return split_batches(np.concatenate(epochs), token_counts, batch_tokens, max_pairs)
