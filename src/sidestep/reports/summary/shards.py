"""Compression of per-call data into the shards that the dashboard decompresses on demand."""

import base64
import gzip
import json
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import batched

CALLS_PER_SHARD = 16
"""Calls are compressed together to deduplicate their markup, in shards small enough to decompress quickly."""


def build_shards(calls: Iterable[object]) -> list[str]:
    """Return `calls` in batches of `CALLS_PER_SHARD`, each as a gzipped, base64-encoded JSON array."""
    with ThreadPoolExecutor(1) as compressor:  # zlib releases the GIL, so producing `calls` overlaps with it.
        return list(compressor.map(_compress_shard, batched(calls, CALLS_PER_SHARD, strict=False)))


def _compress_shard(calls: Sequence[object]) -> str:
    text = json.dumps(calls, separators=(",", ":"))
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=6, mtime=0)).decode()
