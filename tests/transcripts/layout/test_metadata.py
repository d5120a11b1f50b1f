from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidestep.tables.fiscal_periods import parse_fiscal_period
from tests.transcripts.sample_call import CALL, read_document_calls


def read_call_with_header(heading):
    (call,) = read_document_calls(f"{heading}\n\n{CALL}")
    return call


@pytest.mark.parametrize(
    "heading",
    [
        "Larkfield Mills (NYSE:LKFM) Q2 2024 Earnings Call July 25, 2024 9:00 AM ET",
        "Larkfield Mills NasdaqGS:LKFM\nFQ2 2024 Earnings Call Transcripts\n"
        "Thursday, July 25, 2024\nConsensus as of Jul-01-2024",
        "25-Jul-2024\nLarkfield Mills (LKFM)\nQ2 2024 Earnings Call",
        "LKFM - Larkfield Mills\nQ2 2024 Larkfield Mills Earnings Call\nJULY 25, 2024 / 1:00PM GMT",
        "# Earnings Call Transcript\n**Company:** Larkfield Mills\n**Ticker:** LKFM\n**Date:** 2024-07-25",
        "30th July 2024\nSymbol: LKFM\n"
        "Sub: transcript of the call held on 25th July 2024, for the quarter ended 30th June 2024.",
    ],
)
def test_metadata_is_parsed_from_header(heading):
    call = read_call_with_header(heading)
    assert (call.company, call.ticker, call.date, call.year, call.quarter) == (
        "Larkfield Mills",
        "LKFM",
        "2024-07-25",
        2024,
        2,
    )


def test_metadata_falls_back_to_welcome_sentence():
    (call,) = read_document_calls(CALL)
    assert (call.company, call.ticker, call.date, call.year, call.quarter) == ("Larkfield Mills", None, None, 2024, 2)


def test_unspoken_uppercase_title_word_is_ticker():
    call = read_call_with_header("Tuesday, July 22, 2014\nLKFM Earnings Conference Call")
    assert (call.company, call.ticker) == ("Larkfield Mills", "LKFM")


def test_ambiguous_date_is_none():
    assert read_call_with_header("Larkfield Mills Earnings Call\n05/06/2024").date is None
    assert read_call_with_header("Larkfield Mills Earnings Call\n05 - 31 - 2024").date == "2024-05-31"


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("Larkfield, Q4 2023 Earnings Call, Feb 09, 2024", (2023, 4)),
        ("Q3 and 9 Months FY '25 Earnings Call", (2025, 3)),
        ("Q1 FY2024-25 results", (2025, 1)),
        ("Fiscal 2023 Third Quarter Results, November 30, 2022", (2023, 3)),
        ("1Q24 results", (2024, 1)),
        ("Fourth Quarter Call, January 5, 2024", (None, 4)),
        ("Investor Day", (None, None)),
    ],
)
def test_fiscal_period_ignores_call_date(title, expected):
    assert parse_fiscal_period(title) == expected


@given(st.dates(date(1990, 1, 1), date(2060, 1, 1)), st.sampled_from(["%B %d, %Y", "%d %b %Y", "%d-%b-%Y", "%Y-%m-%d"]))
def test_common_date_formats_are_parsed(day, date_format):
    assert read_call_with_header(f"Larkfield Mills Earnings Call\n{day:{date_format}}").date == day.isoformat()


@pytest.mark.parametrize("line", ["Dear Sir,", "Re", "Dalal Street, Mumbai", "BSE Limited"])
@pytest.mark.parametrize(("signature", "expected"), [("For Larkfield Ltd", "Larkfield Ltd"), ("", "Larkfield Mills")])
def test_cover_letter_line_is_not_the_company(line, signature, expected):
    call = read_call_with_header(f"{line}\nSub: Transcript of Q2 FY24 Earnings Call\nYours faithfully,\n{signature}")
    assert call.company == expected


@pytest.mark.parametrize(
    ("heading", "ticker"),
    [
        ("Larkfield Mills\n(\nLKFM\n+0.41%\n)\nQ2 2024 Earnings Call", "LKFM"),
        ("9914.TW – Q2 2024 Larkfield Mills Earnings Call", "9914.TW"),
    ],
)
def test_ticker_is_separated_from_company(heading, ticker):
    call = read_call_with_header(heading)
    assert (call.company, call.ticker) == ("Larkfield Mills", ticker)
