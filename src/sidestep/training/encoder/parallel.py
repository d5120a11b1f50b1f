"""Applying a function to chunks of a list on every core."""

from collections.abc import Callable, Sequence

from sidestep.process_pool import ProcessPool, get_cpu_count

CHUNK_SIZE = 6700
"""Independent of the number of cores, so that seeded results are the same on every machine."""


def map_chunks[Item, Result](function: Callable[[Sequence[Item]], Result], items: Sequence[Item]) -> list[Result]:
    """Return `function(chunk)` for each consecutive chunk of `items`. A single chunk runs in this process."""
    chunks = [items[start : start + CHUNK_SIZE] for start in range(0, len(items), CHUNK_SIZE)]
    with ProcessPool(min(len(chunks), get_cpu_count())) as pool:
        return [result for _, result in pool.map_ordered(function, chunks)]
