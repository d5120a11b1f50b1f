"""Selects the quarters to download, and saves each transcript as `TICKER-2025Q3.json`."""

import datetime
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sidestep.console import get_logger
from sidestep.errors import SidestepError
from sidestep.fetch.provider import Period, Provider, ProviderUnavailableError, Transcript
from sidestep.io.atomic_write import translate_write_errors, write_atomically

logger = get_logger(__name__)

_MAX_FISCAL_OFFSET = 4
"""The most quarters by which a company's latest reported fiscal quarter differs from the last calendar quarter."""
_MAX_CONSECUTIVE_MISSES = 2
"""The search for later quarters ends after this many without a transcript, so it passes a gap of one."""


@dataclass(slots=True)
class DownloadSummary:
    """The outcome of `download_transcripts`. `failures` has a message for each ticker that failed."""

    saved_count: int = 0
    existing_count: int = 0
    failures: list[str] = field(default_factory=list)


def download_transcripts(
    provider: Provider, tickers: Sequence[str], output_directory: Path, quarter_count: int, until: Period | None = None
) -> DownloadSummary:
    """Download transcripts of `tickers` from `provider` to `output_directory`, and return the counts and failures.

    Each ticker's range is `quarter_count` quarters that end with `until`, or else with its latest transcript.

    Existing files are kept. Tickers with the fewest files come first, so that a rerun after a rate limit progresses.
    """
    with translate_write_errors(output_directory):
        output_directory.mkdir(parents=True, exist_ok=True)
    summary = DownloadSummary()
    downloads = [_TickerDownload(provider, ticker, output_directory) for ticker in dict.fromkeys(tickers)]
    for download in sorted(downloads, key=lambda download: len(download.saved_periods)):
        try:
            download.save_quarters(quarter_count, until, summary)
        except SidestepError as error:
            summary.failures.append(f"{download.ticker}: {error}")
            if isinstance(error, ProviderUnavailableError):
                summary.failures.append("Stopped. To resume, run the same command again.")
                break
    return summary


def get_last_calendar_quarter() -> Period:
    """Return the latest calendar quarter that has ended."""
    today = datetime.date.today()
    return Period(today.year, (today.month + 2) // 3).add_quarters(-1)


class _TickerDownload:
    """One ticker's files. Each period is requested at most once, because a free key allows few requests."""

    def __init__(self, provider: Provider, ticker: str, output_directory: Path) -> None:
        self.ticker = ticker
        self._provider, self._output_directory = provider, output_directory
        self._transcripts: dict[Period, Transcript | None] = {}
        paths = output_directory.glob(f"{ticker}-????Q?.json")
        self.saved_periods = {period for path in paths if (period := Period.parse(path.stem[-6:]))}

    def save_quarters(self, quarter_count: int, until: Period | None, summary: DownloadSummary) -> None:
        """Save the missing transcripts of the `quarter_count` quarters ending with `until`, latest first.

        `until` defaults to the latest period with a transcript. Saved and existing files are counted in `summary`.
        """
        last_period = until or self._find_latest_period()
        periods = [last_period.add_quarters(-offset) for offset in range(quarter_count)]
        for period in periods:
            if period in self.saved_periods:
                summary.existing_count += 1
            elif transcript := self._fetch_transcript(period):
                self._write_transcript(period, transcript)
                summary.saved_count += 1
            else:
                logger.warning("warning: %s has no transcript for %s %s.", self._provider.name, self.ticker, period)
        if not any(map(self._has_transcript, periods)):
            raise SidestepError(f"{self._provider.name} has no transcript from {periods[-1]} to {last_period}.")

    def _find_latest_period(self) -> Period:
        listed_periods = self._provider.list_periods(self.ticker)
        candidates = self._iter_candidates() if listed_periods is None else sorted(listed_periods, reverse=True)
        if period := next(filter(self._has_transcript, candidates), None):
            return period
        raise SidestepError(
            f"{self._provider.name} has no recent transcript. Check the ticker, or give its last quarter with --until."
        )

    def _iter_candidates(self) -> Iterator[Period]:
        """Yield the candidates for the latest period with a transcript, in descending order.

        The first is found by probing forward from the last calendar quarter, or from the latest saved period if that is
        later.
        """
        calendar_quarter = get_last_calendar_quarter()
        period, miss_count = max([calendar_quarter, *self.saved_periods]), 0
        while miss_count < _MAX_CONSECUTIVE_MISSES and period <= calendar_quarter.add_quarters(_MAX_FISCAL_OFFSET):
            miss_count = 0 if self._has_transcript(period) else miss_count + 1
            period = period.add_quarters(1)
        while (period := period.add_quarters(-1)) >= calendar_quarter.add_quarters(-_MAX_FISCAL_OFFSET):
            yield period

    def _has_transcript(self, period: Period) -> bool:
        return period in self.saved_periods or self._fetch_transcript(period) is not None

    def _fetch_transcript(self, period: Period) -> Transcript | None:
        if period not in self._transcripts:
            self._transcripts[period] = self._provider.fetch_transcript(self.ticker, period)
        return self._transcripts[period]

    def _write_transcript(self, period: Period, transcript: Transcript) -> None:
        document = {
            "provider": self._provider.name,
            "ticker": self.ticker,
            "company": transcript.company,
            "date": transcript.date,
            **period._asdict(),
            "transcript": transcript.turns,
        }
        path = self._output_directory / f"{self.ticker}-{period}.json"
        with write_atomically(path) as temp_path:
            temp_path.write_text(json.dumps(document, indent=1) + "\n", encoding="ascii")
        logger.info("Saved %s", path)
