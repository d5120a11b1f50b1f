"""Assignment of training examples to steps and processes.

Each step's batch depends only on the seed. The process count and `device_batch` only decide how it is split into
micro-batches, so the result is the same on any number of GPUs, and a run can resume on other hardware.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import batched

import numpy as np

from sidestep.scoring.causal.packing import Tokens
from sidestep.training.causal.recipe import CausalRecipe


@dataclass(frozen=True, slots=True)
class TokenizedExample:
    """The tokens of one training example. The loss is computed on `reply` only."""

    prompt: Tokens
    reply: Tokens


@dataclass(frozen=True, slots=True)
class MicroBatch:
    """The examples of one forward pass. Over a step, the mean of `weight` times summed loss is the loss per token."""

    examples: Sequence[TokenizedExample]
    weight: float


def iter_batches(
    examples: Sequence[TokenizedExample], recipe: CausalRecipe, epochs: int
) -> Iterator[list[TokenizedExample]]:
    """Yield batches of `recipe.batch` `examples` for `epochs` epochs, reshuffling every epoch.

    An epoch's last batch may be smaller.
    """
    for epoch in range(epochs):
        order = np.random.default_rng([recipe.seed, epoch]).permutation(len(examples)).tolist()
        for indexes in batched(order, recipe.batch, strict=False):
            yield [examples[index] for index in indexes]


def assign_micro_batches(
    batch: Sequence[TokenizedExample], recipe: CausalRecipe, process_index: int, process_count: int
) -> list[MicroBatch]:
    """Return the micro-batches of `batch` for `process_index`, assigned round-robin by length to balance them."""
    pass_count = recipe.get_accumulation_steps(process_count) * process_count
    by_length = sorted(batch, key=lambda example: len(example.prompt))
    weight = pass_count / sum(len(example.reply) for example in batch)
    groups = (by_length[index::pass_count] for index in range(process_index, pass_count, process_count))
    # Gradients are synchronized across processes, so a process with no examples runs a pass with weight 0.
    return [MicroBatch(group, weight) if group else MicroBatch(by_length[:1], 0.0) for group in groups]
