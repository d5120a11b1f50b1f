"""A round-robin queue that shares one scorer among all requests."""

import threading
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field

from sidestep.errors import SidestepError
from sidestep.records import Pair, Verdict
from sidestep.scoring import Scorer

MAX_WAITING_PAIRS = 200_000


class QueueUnavailableError(SidestepError):
    """The queue is full, or the server is stopping."""


@dataclass(slots=True, eq=False)
class QueuedJob:
    """One request's pairs. `verdicts` grows as they are scored, and cancelling `future` drops the remaining pairs."""

    pairs: Sequence[Pair]
    verdicts: list[Verdict] = field(default_factory=list)
    future: Future[list[Verdict]] = field(default_factory=Future)
    dispatched_count: int = 0


class ScoringQueue:
    """Passes the scorer one pair from each job in rotation, on a worker thread.

    The scorer receives one continuous stream, so it batches as it does for a file and needs no locks, and a small
    request does not wait for a large one to finish.
    """

    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer
        self._lock = threading.RLock()
        self._waiting: deque[QueuedJob] = deque()
        self._running = False

    def submit_pairs(self, pairs: Sequence[Pair]) -> QueuedJob:
        """Enqueue `pairs`, which must not be empty, and return their job.

        Raise `QueueUnavailableError` if the backlog would exceed `MAX_WAITING_PAIRS`.
        """
        job = QueuedJob(pairs)
        with self._lock:
            if self.backlog + len(pairs) > MAX_WAITING_PAIRS:
                raise QueueUnavailableError(f"More than {MAX_WAITING_PAIRS:,} pairs would be waiting. Try again later.")
            self._waiting.append(job)
            if not self._running:
                self._running = True
                threading.Thread(target=self._run_worker, name="sidestep-queue", daemon=True).start()
        return job

    def fail_pending_jobs(self) -> None:
        """Fail every waiting job with `QueueUnavailableError`, so that its client receives the reason."""
        self._fail_jobs([], QueueUnavailableError("The server is stopping."))

    @property
    def backlog(self) -> int:
        """The number of pairs not yet passed to the scorer."""
        with self._lock:
            return sum(len(job.pairs) - job.dispatched_count for job in self._waiting if not job.future.done())

    def _run_worker(self) -> None:
        while self._update_running():
            active_jobs: deque[QueuedJob] = deque()
            try:
                for verdict in self._scorer.score(self._iter_pairs(active_jobs)):
                    _deliver_verdict(verdict, active_jobs.popleft())
            except Exception as error:
                self._fail_jobs(list(active_jobs), error)

    def _update_running(self) -> bool:
        """Set `_running` to whether a job is waiting, and return it. If False, the next job starts a new worker."""
        with self._lock:
            self._running = bool(self._waiting)
            return self._running

    def _iter_pairs(self, active_jobs: deque[QueuedJob]) -> Iterator[Pair]:
        """Yield queued pairs until the queue is empty, appending each pair's job to `active_jobs`.

        Blocking for more pairs would delay verdicts if the scorer reads ahead.
        """
        while job := self._pop_next_job():
            active_jobs.append(job)
            yield job.pairs[job.dispatched_count - 1]

    def _pop_next_job(self) -> QueuedJob | None:
        with self._lock:
            while self._waiting:
                job = self._waiting.popleft()
                if not job.future.done():
                    job.dispatched_count += 1
                    if job.dispatched_count < len(job.pairs):
                        self._waiting.append(job)
                    return job
        return None

    def _fail_jobs(self, active_jobs: list[QueuedJob], error: Exception) -> None:
        """Set `error` on `active_jobs`, or on every waiting job if `active_jobs` is empty."""
        with self._lock:
            failed = active_jobs or list(self._waiting)
            self._waiting = deque(job for job in self._waiting if job not in failed)
        for job in failed:
            with suppress(InvalidStateError):
                job.future.set_exception(error)


def _deliver_verdict(verdict: Verdict, job: QueuedJob) -> None:
    job.verdicts.append(verdict)
    if len(job.verdicts) == len(job.pairs):
        with suppress(InvalidStateError):  # The future was cancelled concurrently.
            job.future.set_result(job.verdicts)
