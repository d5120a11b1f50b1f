"""Alpha Vantage's `EARNINGS_CALL_TRANSCRIPT` function."""

import time

import requests

from sidestep.errors import SidestepError
from sidestep.fetch.http_errors import find_error_message, translate_request_errors
from sidestep.fetch.provider import TIMEOUT_SECONDS, Period, ProviderUnavailableError, SpeakerTurn, Transcript

API_URL = "https://www.alphavantage.co/query"
REQUEST_INTERVAL_SECONDS = 1.2
"""A free key allows one request per second."""


class AlphaVantage:
    """A `Provider`. The service reports errors, including rate limits, in a JSON body with HTTP status 200."""

    name = "Alpha Vantage"

    def __init__(self, api_key: str) -> None:
        self._api_key = api_key
        self._next_request_time = 0.0

    def list_periods(self, ticker: str) -> None:
        """Return None for every `ticker`, because Alpha Vantage has no endpoint that lists transcripts."""

    def fetch_transcript(self, ticker: str, period: Period) -> Transcript | None:
        """Return the transcript of `ticker` for `period`, or None if the reply's list of turns is empty."""
        query = {"function": "EARNINGS_CALL_TRANSCRIPT", "symbol": ticker, "quarter": str(period)}
        time.sleep(max(0.0, self._next_request_time - time.monotonic()))
        with translate_request_errors(self.name, self._api_key):
            response = requests.get(API_URL, query | {"apikey": self._api_key}, timeout=TIMEOUT_SECONDS)
            self._next_request_time = time.monotonic() + REQUEST_INTERVAL_SECONDS
            response.raise_for_status()
            reply = response.json()
            if message := find_error_message(reply):
                raise (SidestepError if "Error Message" in reply else ProviderUnavailableError)(message)
            turns = [
                SpeakerTurn(speaker=turn["speaker"], title=turn.get("title"), content=turn["content"])
                for turn in reply["transcript"]
                if turn["content"]
            ]
            if turns and (reply["symbol"].upper(), reply["quarter"]) != (ticker, str(period)):
                raise SidestepError(f"expected {ticker} {period}, got {reply['symbol']} {reply['quarter']}.")
        return Transcript(turns) if turns else None
