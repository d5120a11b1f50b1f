"""`sidestep fetch`."""

import os
import re
from pathlib import Path
from typing import Annotated

import typer

from sidestep import extras
from sidestep.console import print_message
from sidestep.errors import SidestepError, UsageError
from sidestep.fetch.provider import Period, Provider, ProviderName

_KEY_VARIABLES = {
    ProviderName.ALPHA_VANTAGE: "ALPHAVANTAGE_API_KEY",
    ProviderName.EARNINGS_CALL: "EARNINGSCALL_API_KEY",
}
_TICKER = re.compile(r"[A-Za-z0-9][A-Za-z0-9.-]{0,14}")


def fetch(
    *,
    tickers: Annotated[list[str], typer.Argument(help="Ticker symbols, such as NVDA.", show_default=False)],
    output_directory: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", file_okay=False, help="The directory to save them in.")
    ] = Path("calls"),
    quarters: Annotated[int, typer.Option(metavar="N", min=1, max=100, help="The number of quarters per ticker.")] = 4,
    until: Annotated[
        str | None, typer.Option(metavar="2025Q3", help="The last fiscal quarter.", show_default="the latest")
    ] = None,
    provider: Annotated[
        ProviderName | None,
        typer.Option(case_sensitive=False, help="The service.", show_default="the first whose key is set"),
    ] = None,
) -> None:
    """Download transcripts with your own API key. Files that exist are kept.

    The key is read from `ALPHAVANTAGE_API_KEY` or `EARNINGSCALL_API_KEY`.
    """
    if invalid_tickers := [ticker for ticker in tickers if not _TICKER.fullmatch(ticker)]:
        raise UsageError(f"A ticker has at most 15 letters, digits, dots and hyphens, got {invalid_tickers[0]!r}.")
    last_period = None if until is None else Period.parse(until)
    if until is not None and not last_period:
        raise UsageError(f"--until must be a fiscal quarter such as 2025Q3, got {until!r}.")
    extras.require_extra("fetch", "Downloading transcripts")
    from sidestep.fetch.download import download_transcripts

    symbols = [ticker.upper() for ticker in tickers]
    summary = download_transcripts(_create_provider(provider), symbols, output_directory, quarters, last_period)
    print_message(f"{summary.saved_count:,} downloaded and {summary.existing_count:,} already in {output_directory}.")
    if summary.failures:
        raise SidestepError("\n".join(summary.failures))


def _create_provider(requested_name: ProviderName | None) -> Provider:
    """Return the provider `requested_name` or, if None, the first whose API key environment variable is set."""
    names = [requested_name] if requested_name else list(ProviderName)
    for name in names:
        if not (api_key := os.environ.get(_KEY_VARIABLES[name], "").strip()):
            continue
        if name is ProviderName.ALPHA_VANTAGE:
            from sidestep.fetch.alpha_vantage import AlphaVantage

            return AlphaVantage(api_key)
        from sidestep.fetch.earnings_call import EarningsCall

        return EarningsCall(api_key)
    variables = " or ".join(_KEY_VARIABLES[name] for name in names)
    hint = " Alpha Vantage's is free: https://www.alphavantage.co/support/#api-key" * (
        ProviderName.ALPHA_VANTAGE in names
    )
    raise UsageError(f"Set {variables} to your API key.{hint}")
