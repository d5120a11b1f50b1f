"""A hard cost limit: every call reserves its maximum cost before it is made."""

import asyncio
import math


class Budget:
    """`committed` is the cost of earlier calls, plus the reservations of those whose cost is unknown, in US dollars."""

    def __init__(self, limit: float | None, committed: float) -> None:
        self._limit = math.inf if limit is None else limit
        self._committed = committed
        self._in_flight_count = 0
        self._call_finished = asyncio.Event()
        self._limit_reason: str | None = None
        self._stop_reason: str | None = None

    @property
    def stop_reason(self) -> str | None:
        """The reason that further calls are rejected, or None if calls are allowed."""
        return self._stop_reason or self._limit_reason

    def stop_calls(self, cause: str) -> None:
        """Reject all further reservations in this run, with `cause` as the `stop_reason`."""
        self._stop_reason = self._stop_reason or cause

    async def reserve_cost(self, amount: float, *, in_flight: bool = True) -> bool:
        """Reserve `amount` US dollars. Return False if it exceeds the limit or calls are stopped, otherwise True.

        If `amount` exceeds the remaining budget, first wait for in-flight calls to release their reservations. With
        `in_flight`, the reservation counts as an in-flight call.
        """
        while not self.stop_reason and self._committed + amount > self._limit:
            if self._in_flight_count:
                await self._call_finished.wait()
            else:
                self._limit_reason = (
                    f"the cost limit of ${self._limit:,g} is reached: ${self._committed:,.4f} is spent, "
                    f"and the next call could cost ${amount:,.4f}"
                )
        if self.stop_reason:
            return False
        self._committed += amount
        self._in_flight_count += in_flight
        return True

    def release_reservation(self, reserved: float, cost: float | None) -> None:
        """Replace an in-flight call's `reserved` amount with its `cost`. If `cost` is None, keep the reservation."""
        if cost is not None:
            self._committed += cost - reserved
        self._in_flight_count -= 1
        self._call_finished.set()
        self._call_finished.clear()

    def refund_cost(self, amount: float) -> None:
        """Release `amount`, the unused part of a batch's reservation."""
        self._committed -= amount
        self._limit_reason = None

    async def wait_until_idle(self) -> None:
        """Wait until no call is in flight."""
        while self._in_flight_count:
            await self._call_finished.wait()
