"""A process pool for CPU-bound Python code, which threads cannot run in parallel."""

import gc
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import contextmanager
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, Self, cast

if TYPE_CHECKING:
    from concurrent.futures import Future

_IDLE_TIMEOUT_SECONDS = 10
_PENDING_JOBS_PER_WORKER = 4


def get_cpu_count() -> int:
    """Return the number of CPUs that this process may use, given its affinity mask and a container's CPU quota."""
    from loky import cpu_count  # Unlike os.process_cpu_count, it reads the cgroup quota.

    return min(os.process_cpu_count() or 1, int(cpu_count()))


class ProcessPool:
    """A lazily started loky pool, which does not re-import `__main__`. Workers exit if their parent is killed.

    `worker_count` defaults to `get_cpu_count()`. `map_ordered` runs in this process for its first `serial_seconds`,
    so that a short job does not pay for worker startup.
    """

    def __init__(self, worker_count: int | None = None, *, serial_seconds: float = 0) -> None:
        self._worker_count, self._serial_seconds = worker_count, serial_seconds
        self._executor: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._kill_workers()

    @property
    def worker_count(self) -> int:
        """The maximum number of worker processes."""
        self._worker_count = self._worker_count or get_cpu_count()
        return self._worker_count

    def map_ordered[T, R](
        self, function: Callable[[T], R], items: Iterable[T], on_crash: Callable[[T], R] | None = None
    ) -> Generator[tuple[T, R]]:
        """Yield `(item, function(item))` in the order of `items`, with a bounded number of jobs pending.

        A worker crash raises `BrokenExecutor`. With `on_crash`, each affected item is retried in its own process
        instead, and one that crashes again has the result `on_crash(item)`.
        """
        remaining = iter(items)
        while (head := list(islice(remaining, 1))) and self._executor is None:
            if self._serial_seconds <= 0 and self.worker_count > 1:
                break
            start_time = time.perf_counter()
            result = function(head[0])
            self._serial_seconds -= time.perf_counter() - start_time
            yield head[0], result
        head += islice(remaining, 1)
        if self._executor is None and len(head) < 2:
            yield from ((item, function(item)) for item in head)
            return
        pending: deque[tuple[T, Future[R]]] = deque()
        for item in chain(head, remaining):
            pending.append((item, self.submit_job(function, item)))
            if len(pending) > self.worker_count * _PENDING_JOBS_PER_WORKER:
                yield _wait_for_result(function, *pending.popleft(), on_crash)
        while pending:
            yield _wait_for_result(function, *pending.popleft(), on_crash)

    def submit_job[R](self, function: Callable[..., R], *arguments: object) -> Future[R]:
        """Return a future for `function(*arguments)` in a worker, starting the pool or restarting it after a crash."""
        from loky import BrokenProcessPool, ProcessPoolExecutor

        self._executor = self._executor or ProcessPoolExecutor(
            self.worker_count, timeout=_IDLE_TIMEOUT_SECONDS, initializer=_initialize_worker, initargs=(os.getpid(),)
        )
        try:
            with _block_sigint():
                return cast("Future[R]", self._executor.submit(function, *arguments))
        except BrokenProcessPool:
            self._kill_workers()
            return self.submit_job(function, *arguments)

    def _kill_workers(self) -> None:
        if self._executor:
            self._executor.shutdown(kill_workers=True)
            self._executor = None


def _wait_for_result[T, R](
    function: Callable[[T], R], item: T, future: Future[R], on_crash: Callable[[T], R] | None
) -> tuple[T, R]:
    from concurrent.futures import BrokenExecutor

    if on_crash and isinstance(future.exception(), BrokenExecutor):  # One crash fails every pending job.
        with ProcessPool(1) as retry_pool:
            future = retry_pool.submit_job(function, item)
            if isinstance(future.exception(), BrokenExecutor):
                return item, on_crash(item)
    return item, future.result()


@contextmanager
def _block_sigint() -> Generator[None]:
    """Block SIGINT in the context, so that new workers inherit the signal mask and print no traceback on Ctrl-C."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    from multiprocessing import resource_tracker

    resource_tracker.ensure_running()  # Starting the tracker unblocks SIGINT, so it must start first.
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)


def raise_gc_threshold() -> None:
    """Raise the garbage collector's first threshold to 50,000 allocations.

    Records have no reference cycles, and the default threshold costs 10% of a long job's run time.
    """
    gc.set_threshold(50_000)


def _initialize_worker(parent_pid: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl-C.
    raise_gc_threshold()
    if os.name == "posix":
        threading.Thread(target=_exit_when_orphaned, args=(parent_pid,), daemon=True).start()


def _exit_when_orphaned(parent_pid: int) -> None:
    """Exit this worker when its parent `parent_pid` terminates. Sending a result would otherwise block forever."""
    while os.getppid() == parent_pid:
        time.sleep(1)
    os._exit(1)
