"""Selection of only as many pairs as each class needs, in rounds that do not depend on timing."""

import math
from collections import Counter, deque
from collections.abc import Sequence

from sidestep.consensus.voters.base import Voter
from sidestep.consensus.voters.local import CHUNK_SIZE
from sidestep.consensus.work_queue import WorkQueue
from sidestep.records import Label

_FALLBACK_PREDICTIONS = {
    Label.DIRECT: (Label.INTERMEDIATE, Label.FULLY_EVASIVE, None),
    Label.INTERMEDIATE: (Label.FULLY_EVASIVE, Label.DIRECT, None),
    Label.FULLY_EVASIVE: (Label.INTERMEDIATE, Label.DIRECT, None),
}


class ClassQuota:
    """Selects pairs in input order or, given a `predictor`, those predicted to be in a class below its quota."""

    def __init__(self, queue: WorkQueue, per_class: int, predictor: Voter | None = None) -> None:
        self._queue = queue
        self._per_class = per_class
        self._predictor = predictor
        self._label_counts: Counter[str | None] = Counter()
        self._attempt_counts: Counter[Label] = Counter()
        self._next_row = 0
        self._rows_by_prediction: dict[str | None, deque[int]] = {prediction: deque() for prediction in (*Label, None)}

    @property
    def shortfall(self) -> dict[Label, int]:
        """The number of pairs that each class below its quota still needs."""
        return {label: count for label in Label if (count := self._per_class - self._label_counts[label]) > 0}

    def record_round(self, rows: Sequence[int]) -> None:
        """Add the decided label of each row index in `rows` to the per-class counts."""
        self._label_counts.update(decision.label for row in rows if (decision := self._queue.get_decision(row)))

    async def select_next_round(self) -> Sequence[int]:
        """Return the row indexes to label next. The result is empty if every quota is met or the input is exhausted."""
        sizes = {label: self._compute_round_size(label, count) for label, count in self.shortfall.items()}
        if self._predictor is None:
            start = self._next_row
            self._next_row = min(len(self._queue), start + max(sizes.values(), default=0))
            self._attempt_counts.update(dict.fromkeys(Label, self._next_row - start))
            return range(start, self._next_row)
        rows = []
        for label, size in reversed(sizes.items()):  # The rarest class selects first.
            rows += await self._select_candidates(self._predictor, label, size)
            self._attempt_counts[label] += size
        return sorted(rows)

    def _compute_round_size(self, label: Label, missing_count: int) -> int:
        """Return the number of pairs to submit to obtain `missing_count` more pairs of class `label`.

        It assumes an upper bound on the class's observed rate, which keeps both the round count and the excess low.
        """
        label_count = self._label_counts[label]
        upper_bound = label_count + 2 * math.sqrt(label_count) + 3
        return max(missing_count, int(missing_count * self._attempt_counts[label] / upper_bound))

    async def _select_candidates(self, predictor: Voter, label: Label, size: int) -> list[int]:
        """Return up to `size` row indexes that `predictor` classifies as `label`.

        If the input is exhausted, add rows of the classes in `_FALLBACK_PREDICTIONS[label]`, in that order.
        """
        while len(self._rows_by_prediction[label]) < size and self._next_row < len(self._queue):
            await self._predict_next_chunk(predictor)
        rows: list[int] = []
        for prediction in (label, *_FALLBACK_PREDICTIONS[label]):
            candidates = self._rows_by_prediction[prediction]
            rows += [candidates.popleft() for _ in range(min(size - len(rows), len(candidates)))]
        return rows

    async def _predict_next_chunk(self, predictor: Voter) -> None:
        rows = range(self._next_row, min(len(self._queue), self._next_row + CHUNK_SIZE))
        pairs = [self._queue.get_pair(row) for row in rows]
        for pair in pairs:
            if predictor.get_stored_vote(pair) is None:
                await predictor.request_vote(pair)
        await predictor.flush_pending()
        for row, pair in zip(rows, pairs, strict=True):
            vote = predictor.get_stored_vote(pair)
            self._rows_by_prediction.get(vote.label if vote else None, self._rows_by_prediction[None]).append(row)
        self._next_row = rows.stop
