"""An estimate of how much text a provider accepts in open batches. No API reports that limit."""

import math


class BatchQuota:
    """Limits the characters that one round submits. A round ends when all its batches have ended.

    There is no limit until a batch is rejected. The limit then halves until a batch is accepted, and doubles until
    one is rejected again, since the first rejections may have been caused by the account's other jobs.
    """

    def __init__(self) -> None:
        self.stalled_round_count = 0
        """The number of consecutive rounds in which every batch was rejected."""
        self._limit = math.inf
        self._is_growing = True
        self._last_accepted_size = 0
        self._reserved_size = 0
        self._accepted_size = 0
        self._rejected_sizes: list[int] = []

    @property
    def has_rejection(self) -> bool:
        """Whether a batch of this round was rejected."""
        return bool(self._rejected_sizes)

    def has_capacity(self, size: int) -> bool:
        """Return whether a request of `size` characters fits in this round. The first request always does."""
        return not self.has_rejection and (not self._reserved_size or self._reserved_size + size <= self._limit)

    def reserve_capacity(self, size: int) -> None:
        """Add a queued request's `size`, in characters, to this round's reserved size."""
        self._reserved_size += size

    def record_batch(self, size: int, *, is_rejected: bool) -> None:
        """Record an ended batch of `size` characters as accepted or `is_rejected`. `size` is 0 for an earlier run's."""
        if is_rejected:
            self._rejected_sizes.append(size)
        else:
            self._accepted_size += size

    def end_round(self) -> None:
        """Set the next round's limit from the outcomes of this round's batches."""
        rejected_size = min(filter(None, self._rejected_sizes), default=math.inf)
        if not self.has_rejection:
            self._limit *= 2 if self._is_growing else 1
        elif self._accepted_size or 0 < self._last_accepted_size < rejected_size:
            self._limit, self._is_growing = self._accepted_size or self._last_accepted_size, False
        else:
            self._limit, self._is_growing = min(self._limit, rejected_size) / 2, True
        is_stalled = self.has_rejection and not self._accepted_size
        self.stalled_round_count = self.stalled_round_count + 1 if is_stalled else 0
        self._last_accepted_size, self._reserved_size, self._accepted_size = self._accepted_size, 0, 0
        self._rejected_sizes = []
