"""Seeded sampling, sharding and deduplication. Samples and shards are hash-based, so input order has no effect."""

import heapq
import re
import sqlite3
import string
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from hashlib import blake2b
from typing import Self

from sidestep.errors import SidestepError, UsageError
from sidestep.records import Pair

type DropCallback = Callable[[Pair], None]

_HASH_RANGE = 2**63  # The range of SQLite's non-negative integer keys.
_CACHE_KIB = 256 * 1024
_WHITESPACE = string.whitespace.encode()


def _hash_text(text: str, ignored_bytes: bytes = b"") -> int:
    content = text.encode(errors="replace").translate(None, ignored_bytes)
    return int.from_bytes(blake2b(content, digest_size=8).digest()) % _HASH_RANGE


@dataclass(frozen=True, slots=True)
class Shard:
    """Shard `index` of `count`, where `index` starts at 1."""

    index: int
    count: int

    @classmethod
    def from_string(cls, text: str) -> Self:
        """Return the shard that `text` specifies as `I/N`; raise `UsageError` unless 1 <= I <= N."""
        match = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise UsageError(f"--shard must be I/N with I from 1 to N, such as 1/8, got {text!r}.")
        return cls(int(match[1]), int(match[2]))

    def contains_key(self, key: str) -> bool:
        """Return whether `key` hashes to this shard. Each key is in exactly one shard, the same on every machine."""
        return _hash_text(key) % self.count == self.index - 1


def sample_pairs(pairs: Iterable[Pair], size: float, seed: int, on_drop: DropCallback) -> Iterator[Pair]:
    """Yield a uniform sample of `pairs` in input order: `size` pairs, or that fraction if `size` is less than 1.

    `on_drop` receives each excluded pair.
    For a given `seed`, a larger sample contains every smaller one.
    """
    hashed_pairs = ((_hash_text(f"{seed}:{pair.id}"), pair) for pair in pairs)
    if size < 1:
        for pair_hash, pair in hashed_pairs:
            if pair_hash < size * _HASH_RANGE:
                yield pair
            else:
                on_drop(pair)
        return
    heap: list[tuple[int, int, Pair]] = []
    for index, (pair_hash, pair) in enumerate(hashed_pairs):
        if len(heap) < size:
            heapq.heappush(heap, (-pair_hash, index, pair))
        else:
            on_drop(heapq.heappushpop(heap, (-pair_hash, index, pair))[2])
    yield from (pair for _, _, pair in sorted(heap, key=lambda entry: entry[1]))


def deduplicate_pairs(pairs: Iterable[Pair], on_drop: DropCallback) -> Iterator[Pair]:
    """Yield the first occurrence of each question and answer in `pairs`, ignoring case and whitespace.

    `on_drop` receives each duplicate.
    """
    try:
        # An empty path opens a temporary database on disk. A set of 20 million hashes would use 2 GB of memory.
        with closing(sqlite3.connect("", check_same_thread=False)) as database:
            database.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
            database.execute("CREATE TABLE seen (hash INTEGER PRIMARY KEY)")
            for pair in pairs:
                text = f"{pair.question}\0{pair.answer}".lower().replace("\N{NO-BREAK SPACE}", " ")
                if database.execute(
                    "INSERT OR IGNORE INTO seen VALUES (?)", (_hash_text(text, ignored_bytes=_WHITESPACE),)
                ).rowcount:
                    yield pair
                else:
                    on_drop(pair)
    except sqlite3.Error as error:
        raise SidestepError(f"--dedupe cannot write its index in the temporary directory: {error}") from error
