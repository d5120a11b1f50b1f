import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidestep import SidestepError
from sidestep.tables.dates import DateOrder, parse_date
from sidestep.tables.metadata import MetadataReader
from sidestep.tables.table_stream import BATCH_ROWS


def parse_rows(*rows, order=None):
    return list(MetadataReader("pairs.csv", order).parse_rows(rows))


@given(
    st.dates(datetime.date(1995, 1, 1), datetime.date(2060, 1, 1)),
    st.sampled_from(
        ["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d.%m.%Y", "%d%b%Y", "%d-%b-%y", "%A, %B %d, %Y", "%F 00:00:00"]
    ),
)
def test_date_formats(day, date_format):
    assert parse_rows({"Date": day.strftime(date_format)}) == [({"date": day.isoformat()}, {})]


@pytest.mark.parametrize(
    "text",
    [
        "2025-Oct-28",
        "Tue Oct 28 16:30:00 2025",
        "Tue Oct 28 16:30:00 EDT 2025",
        "16:30 Oct 28, 2025",
        "Q3 2025 October 28, 2025",
        "28th of October 2025",
        "28OCT25:16:30:00",
        "Oct 28, 25",
    ],
)
def test_adjacent_number_is_not_part_of_the_date(text):
    assert parse_date(text) == "2025-10-28"


@pytest.mark.parametrize("text", ["Q3 Oct 2025", "28 Oct 16:30", "Oct 28 16:30", "October 2025"])
def test_incomplete_date_is_none(text):
    assert parse_date(text) is None


def test_dotted_dates_default_to_day_first():
    dotted = {"date": "01.02.2024"}
    assert parse_rows(dotted)[0][0] == {"date": "2024-02-01"}
    assert parse_rows(dotted, order=DateOrder.MONTH_FIRST)[0][0] == {"date": "2024-01-02"}
    assert parse_rows(dotted, {"date": "10.28.2024"})[0][0] == {"date": "2024-01-02"}


def test_year_with_extra_detail_is_kept():
    assert parse_rows({"year": "Q3 2024"}) == [({"year": 2024}, {"year": "Q3 2024"})]


@pytest.mark.parametrize("cell", [45958, "45958", 20251028, 1761609600000, datetime.date(2025, 10, 28)])
def test_numeric_and_native_dates(cell):
    assert parse_rows({"date": cell}) == [({"date": "2025-10-28"}, {})]


@pytest.mark.parametrize(("later_date", "expected"), [("25/01/2024", "2024-02-01"), ("01/25/2024", "2024-01-02")])
def test_later_date_determines_the_date_order(later_date, expected):
    assert [metadata["date"] for metadata, _ in parse_rows({"date": "01/02/2024"}, {"date": later_date})] == [
        expected,
        "2024-01-25",
    ]


def test_date_in_a_later_batch_determines_the_date_order():
    rows = [{"date": "01/02/2024"}] * BATCH_ROWS + [{"date": "25/01/2024"}]
    assert parse_rows(*rows)[0] == ({"date": "2024-02-01"}, {})


def test_ambiguous_date_is_kept_and_not_guessed(caplog):
    assert parse_rows({"date": "01/02/2024"}) == [({}, {"date": "01/02/2024"})]
    assert "--date-order" in caplog.text
    assert parse_rows({"date": "01/02/2024"}, order=DateOrder.DAY_FIRST) == [({"date": "2024-02-01"}, {})]


@pytest.mark.parametrize(("last_date", "expected"), [("28/04/2025", "2025-04-03"), ("04/28/2025", "2025-03-04")])
def test_last_row_determines_the_date_order_of_a_long_column(last_date, expected):
    rows = parse_rows(*({"date": "03/04/2025", "row": index} for index in range(30_000)), {"date": last_date})
    assert rows[:-1] == [({"date": expected}, {"row": index}) for index in range(30_000)]


def test_conflicting_date_orders_never_give_two_readings():
    day_first, month_first, ambiguous = {"date": "28/04/2025"}, {"date": "04/28/2025"}, {"date": "03/04/2025"}
    rows = parse_rows(day_first, month_first, *[ambiguous] * 25_000, day_first)
    assert {metadata.get("date") for metadata, _ in rows[2:-1]} == {None}
    with pytest.raises(SidestepError, match=r"day first \('28/04/2025'\) and the month first"):
        parse_rows(day_first, *[ambiguous] * 25_000, month_first)


@pytest.mark.parametrize(
    "row",
    [{"year": 2024.0, "quarter": "3.0"}, {"Year": "FY24", "Quarter": "Q3"}, {"quarter": "2024Q3"}, {"quarter": "3Q24"}],
)
def test_fiscal_periods(row):
    assert parse_rows(row) == [({"year": 2024, "quarter": 3}, {})]


def test_lossy_cells_stay_in_the_extra_columns():
    row = {"symbol": "HGCS", "date": "2025-10-28 16:30", "quarter": "H1", "year": "NA", "gvkey": "001004"}
    ((metadata, extra),) = parse_rows(row)
    assert metadata == {"ticker": "HGCS", "date": "2025-10-28"}
    assert extra == {"symbol": "HGCS", "date": "2025-10-28 16:30", "quarter": "H1", "gvkey": "001004"}


def test_empty_cell_does_not_inherit_the_previous_value():
    assert [
        metadata.get("ticker") for metadata, _ in parse_rows({"ticker": "A"}, {"ticker": None}, {"ticker": "A"})
    ] == [
        "A",
        None,
        "A",
    ]
