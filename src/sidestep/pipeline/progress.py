"""Progress reporting for a scoring job: a bar in a terminal, otherwise periodic log messages."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from itertools import islice

from sidestep.console import create_progress_bar, get_logger, stderr_console
from sidestep.records import Pair, Verdict
from sidestep.scoring import Scorer

logger = get_logger(__name__)

LOG_INTERVAL_SECONDS = 30.0
_REDRAW_INTERVAL_SECONDS = 0.2
_READ_AHEAD_COUNT = 10_000


class JobProgress:
    """The counters of one job. `get_input_progress` returns the fraction of the input read, to estimate `total`."""

    def __init__(self, get_input_progress: Callable[[], float], resumed_count: int = 0) -> None:
        self.scored_count = 0
        self._get_input_progress = get_input_progress
        self._resumed_count = resumed_count
        self._read_count = 0
        self._is_exhausted = False
        self._start_time = time.monotonic()

    def count_pairs(self, pairs: Iterable[Pair]) -> Iterator[Pair]:
        """Yield and count `pairs`, buffering `_READ_AHEAD_COUNT` so that a small job's `total` is exact immediately."""
        remaining = iter(pairs)
        buffer = deque(islice(remaining, _READ_AHEAD_COUNT))
        self._read_count, self._start_time = len(buffer), time.monotonic()
        self._is_exhausted = len(buffer) < _READ_AHEAD_COUNT
        for pair in remaining:
            self._read_count += 1
            buffer.append(pair)
            yield buffer.popleft()
        self._is_exhausted = True
        yield from buffer

    def count_verdict(self) -> None:
        """Increment `scored_count`. Restart the timer after the resumed verdicts, which would inflate the rate."""
        self.scored_count += 1
        if self.scored_count == self._resumed_count:
            self._start_time = time.monotonic()

    @property
    def total(self) -> int | None:
        """The job's pair count: exact once the input is exhausted, an estimate before, or None if unknown."""
        if self._is_exhausted:
            return self._read_count
        fraction_read = self._get_input_progress()
        return round(self._read_count / fraction_read) if fraction_read else None

    def __str__(self) -> str:
        total = self.total
        count = (
            f"{self.scored_count:,} of {'' if self._is_exhausted else 'about '}{total:,}"
            if total
            else f"{self.scored_count:,}"
        )
        if self.scored_count <= self._resumed_count:
            return f"{count} pairs"
        rate = (self.scored_count - self._resumed_count) / max(time.monotonic() - self._start_time, 1e-3)
        time_left = f", {timedelta(seconds=round((total - self.scored_count) / rate))} left" if total else ""
        return f"{count} pairs, {rate:,.{0 if rate >= 10 else 2}f} a second{time_left}"


def score_with_progress(scorer: Scorer, pairs: Iterable[Pair], progress: JobProgress) -> Iterator[Verdict]:
    """Yield the verdicts of `scorer` for `pairs`, updating and reporting `progress`."""
    interval = _REDRAW_INTERVAL_SECONDS if stderr_console.is_terminal else LOG_INTERVAL_SECONDS
    with _open_reporter(progress) as report_progress:
        next_report_time = time.monotonic() + interval
        for verdict in scorer.score(progress.count_pairs(pairs)):
            progress.count_verdict()
            if time.monotonic() >= next_report_time:
                report_progress()
                next_report_time = time.monotonic() + interval
            yield verdict


@contextmanager
def _open_reporter(progress: JobProgress) -> Iterator[Callable[[], None]]:
    if not stderr_console.is_terminal:
        yield lambda: logger.info("Scored %s", progress)
        return
    with create_progress_bar("{task.fields[status]}") as bar:
        task = bar.add_task("Scoring", total=None, status="")
        yield lambda: bar.update(task, status=str(progress), completed=progress.scored_count, total=progress.total)
