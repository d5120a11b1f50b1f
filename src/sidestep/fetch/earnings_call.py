"""EarningsCall, through its `earningscall` package."""

import datetime
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import earningscall
import requests
from earningscall import api
from earningscall.company import Company
from earningscall.errors import ClientError
from earningscall.transcript import normalize_transcript_payload

from sidestep.errors import SidestepError
from sidestep.fetch.http_errors import find_error_message, translate_request_errors
from sidestep.fetch.provider import TIMEOUT_SECONDS, Period, ProviderUnavailableError, SpeakerTurn, Transcript

_SPEAKER_LEVEL = 2
"""The lowest transcript level that has speakers. Level 1 is one string, which cannot be split into pairs."""


class EarningsCall:
    """A `Provider`. It configures the `earningscall` package, whose settings are global."""

    name = "EarningsCall"

    def __init__(self, api_key: str) -> None:
        self._api_key = earningscall.api_key = api_key
        earningscall.enable_requests_cache = False  # The cache would store the key in the temporary directory.
        earningscall.retry_strategy = {"strategy": "linear", "base_delay": 0, "max_attempts": 1}
        self._companies: dict[str, Company] = {}

    def list_periods(self, ticker: str) -> list[Period]:
        """Return the periods of the past calls of `ticker`. The service also lists scheduled calls."""
        now = datetime.datetime.now(datetime.UTC)
        with translate_request_errors(self.name, self._api_key):
            return [
                Period(event.year, event.quarter)
                for event in _call_with_timeout(self._find_company(ticker).events)
                if not event.conference_date or event.conference_date.astimezone() <= now
            ]

    def fetch_transcript(self, ticker: str, period: Period) -> Transcript | None:
        """Return the transcript of `ticker` for `period`, or None if the service replies with HTTP 404."""
        with translate_request_errors(self.name, self._api_key):
            company = self._find_company(ticker)
            exchange = company.company_info.exchange or ""
            try:  # `Company.get_transcript` would discard the message of an error reply.
                reply = _call_with_timeout(lambda: api.get_transcript(exchange, ticker, *period, _SPEAKER_LEVEL)) or {}
            except requests.HTTPError as error:
                if error.response is not None and error.response.status_code == 404:
                    return None
                raise
            if not (turns := _build_turns(reply)):
                raise SidestepError(find_error_message(reply) or f"the transcript for {period} has no speakers.")
            events = _call_with_timeout(company.events)
        timestamp = next((event.conference_date for event in events if (event.year, event.quarter) == period), None)
        return Transcript(turns, company.name, timestamp.date().isoformat() if timestamp else None)

    def _find_company(self, ticker: str) -> Company:
        if ticker not in self._companies:
            if not (company := _call_with_timeout(lambda: earningscall.get_company(ticker))):
                raise SidestepError("no company has this ticker.")
            self._companies[ticker] = company
        return self._companies[ticker]


def _build_turns(reply: dict[str, Any]) -> list[SpeakerTurn]:
    """Return the non-empty speaker turns in `reply`. An unnamed speaker keeps the provider's id, such as `spk03`."""
    payload = normalize_transcript_payload(reply)
    speakers_by_id = payload.get("speaker_name_map_v2") or {}
    turns = []
    for turn in payload.get("speakers") or ():
        speaker = speakers_by_id.get(turn["speaker"]) or {}
        if turn.get("text"):
            name = speaker.get("name") or turn["speaker"]
            turns.append(SpeakerTurn(speaker=name, title=speaker.get("title"), content=turn["text"]))
    return turns


def _call_with_timeout[T](function: Callable[[], T]) -> T:
    """Return `function()`, or raise `TimeoutError` after `TIMEOUT_SECONDS`. `earningscall` sets no timeout itself."""
    future: Future[T] = Future()

    def run_function() -> None:
        try:
            future.set_result(function())
        except ClientError as error:
            future.set_exception(ProviderUnavailableError(str(error)))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run_function, name="sidestep-fetch", daemon=True).start()
    return future.result(TIMEOUT_SECONDS)
