"""Limits on the number of concurrent calls and on their start rate."""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager, nullcontext

DEFAULT_CONCURRENCY = 16
MAX_CONCURRENCY = 1_024


class RateLimiter:
    """Allows `concurrency` calls at once and `rate` evenly spaced starts per minute. None means no limit."""

    def __init__(self, concurrency: int | None = None, rate: float | None = None) -> None:
        self._semaphore = asyncio.Semaphore(concurrency) if concurrency else nullcontext()
        self._interval = 60 / rate if rate else 0.0
        self._start_lock = asyncio.Lock()
        self._next_start = 0.0

    def pause_calls(self, seconds: float) -> None:
        """Block new calls for `seconds`, as requested by a server's Retry-After header."""
        self._next_start = max(self._next_start, time.monotonic() + seconds)

    @asynccontextmanager
    async def acquire_slot(self) -> AsyncGenerator[None]:
        """Acquire the concurrency semaphore, wait for the rate limit, and release the semaphore on context exit."""
        async with self._semaphore:
            async with self._start_lock:
                while (delay := self._next_start - time.monotonic()) > 0:
                    await asyncio.sleep(delay)
                self._next_start = time.monotonic() + self._interval
            yield
