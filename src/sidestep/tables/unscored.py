"""Counts of the pairs that received no label."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from sidestep.records import FAILURE_PREFIX, Level, Verdict

_MAX_CAUSES = 10
_MAX_IDS = 5


class UnscoredPairs:
    """Counts skipped and failed pairs by cause, and keeps the first ids of each."""

    def __init__(self, verdicts: Iterable[Verdict] = ()) -> None:
        self._counts: Counter[str] = Counter()
        self._first_ids: dict[str, list[str]] = defaultdict(list)
        for verdict in verdicts:
            self._record_verdict(verdict)

    def record_verdicts(self, verdicts: Iterable[Verdict]) -> Iterator[Verdict]:
        """Yield `verdicts` unchanged, counting the unscored verdicts by cause."""
        for verdict in verdicts:
            self._record_verdict(verdict)
            yield verdict

    def describe_failures(self, level: Level) -> list[str]:
        """Return one message for each of the `_MAX_CAUSES` most frequent failure causes.

        If `level` is `ask`, the messages list pair ids, because ask-level output omits failed pairs.
        """
        return [
            f"{count:,} of the pairs {cause}" + (self._format_ids(cause) if level is Level.ASK else "")
            for cause, count in self._counts.most_common()
            if cause.startswith(FAILURE_PREFIX)
        ][:_MAX_CAUSES]

    def describe_skips(self) -> list[str]:
        """Return a string such as `3 (no question)` for each recorded cause that lacks `FAILURE_PREFIX`."""
        return [f"{count:,} ({cause})" for cause, count in self._counts.items() if not cause.startswith(FAILURE_PREFIX)]

    def _record_verdict(self, verdict: Verdict) -> None:
        if cause := verdict.skipped:
            self._counts[cause] += 1
            if self._counts[cause] <= _MAX_IDS:
                self._first_ids[cause].append(verdict.pair.id)

    def _format_ids(self, cause: str) -> str:
        ellipsis = ", ..." if self._counts[cause] > _MAX_IDS else ""
        return f" (no rows for id {', '.join(self._first_ids[cause])}{ellipsis})"
