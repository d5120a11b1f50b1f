"""The interface of a transcript provider, and the records that it returns."""

import re
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, Protocol, Self, TypedDict

from sidestep.errors import SidestepError

TIMEOUT_SECONDS = 60


class ProviderName(StrEnum):
    """The supported providers."""

    ALPHA_VANTAGE = "alphavantage"
    EARNINGS_CALL = "earningscall"


class ProviderUnavailableError(SidestepError):
    """A rate limit, a rejected key or a connection failure, after which any further request would also fail."""


class Period(NamedTuple):
    """A fiscal quarter, written as `2025Q3`."""

    year: int
    quarter: int

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """Return the period parsed from `text`, such as "2025Q3", or None if `text` has another format."""
        match = re.fullmatch(r"(\d{4})Q([1-4])", text.upper())
        return cls(int(match[1]), int(match[2])) if match else None

    def add_quarters(self, quarter_count: int) -> Period:
        """Return the period `quarter_count` quarters later, or earlier if that is negative."""
        year, quarter_index = divmod(self.year * 4 + self.quarter - 1 + quarter_count, 4)
        return Period(year, quarter_index + 1)

    def __str__(self) -> str:
        return f"{self.year}Q{self.quarter}"


class SpeakerTurn(TypedDict):
    """One turn, as it is saved."""

    speaker: str | None
    title: str | None
    content: str


@dataclass(frozen=True, slots=True)
class Transcript:
    """A call's turns, with its company name and ISO 8601 date if the provider supplies them."""

    turns: list[SpeakerTurn]
    company: str | None = None
    date: str | None = None


class Provider(Protocol):
    """A transcript service. No error message contains the API key."""

    name: str

    def list_periods(self, ticker: str) -> list[Period] | None:
        """Return the periods of the past calls of `ticker`, or None if the service cannot list them."""

    def fetch_transcript(self, ticker: str, period: Period) -> Transcript | None:
        """Return the transcript of `ticker` for `period`, or None if the service has none."""
