"""Metadata of the selected calls, in output order."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa
from duckdb import DuckDBPyConnection

from sidestep.inputs.capital_iq.columns import CALL_COLUMN_TYPES
from sidestep.inputs.capital_iq.connection import quote_identifier
from sidestep.inputs.capital_iq.staging import StagedFile
from sidestep.inputs.capital_iq.views import ViewColumns
from sidestep.records import Call, CallMetadata
from sidestep.tables import cell_parsing, find_column
from sidestep.tables.arrow import build_record_batch, build_string_array
from sidestep.tables.column_names import METADATA_ALIASES, normalize_name

_RECORD_COLUMNS = ("companyname", "mostimportantdateutc")
_PERIOD = re.compile(r"\bF?(?:Q([1-4])|H([12])|(Nine Months))?\s*(?:FY\s*)?((?:19|20)\d\d) (?:Earnings|Sales)", re.I)


def parse_headline_period(headline: str) -> tuple[int | None, int | None]:
    """Return the fiscal year and quarter in `headline`. A half, nine months or a full year maps to its last quarter."""
    if not (match := _PERIOD.search(headline)):
        return None, None
    quarter, half, nine_months, year = match.groups()
    return int(year), int(quarter) if quarter else 2 * int(half) if half else 3 if nine_months else 4


class SelectedCalls:
    """The calls that `versions` retains, by date, company and event. Stored as Arrow, since there can be a million."""

    def __init__(
        self, database: DuckDBPyConnection, views: ViewColumns, user_columns: Sequence[str], files: Sequence[StagedFile]
    ) -> None:
        self._files = files
        self._field_columns = {
            key: find_column(user_columns, *METADATA_ALIASES[key]) for key in ("ticker", "year", "quarter")
        }
        known_columns = [name for name in CALL_COLUMN_TYPES if name in views.details and name not in _RECORD_COLUMNS]
        self._extra_columns = known_columns + [name for name in user_columns if normalize_name(name) != "ticker"]
        query = f"""
            SELECT {", ".join(map(quote_identifier, [*CALL_COLUMN_TYPES, *user_columns]))}, _date, _file_index
            FROM versions WHERE _dropped IS NULL ORDER BY _date, companyid, _company, keydevid, transcriptid
        """
        self._table = database.sql(query).to_arrow_table().combine_chunks()

    def __len__(self) -> int:
        return len(self._table)

    def get_calls(self, ranks: pa.Array) -> dict[int, Call]:
        """Return a dict from each rank in `ranks` to its `Call`, without turns."""
        return dict(zip(ranks.to_pylist(), map(self._build_call, self._table.take(ranks).to_pylist()), strict=True))

    def apply_filter(self, skip: Callable[[CallMetadata], str | None]) -> Counter[str]:
        """Drop the calls for which `skip` returns a reason, and return the count for each reason."""
        rows = (row for batch in self._table.to_batches(1024) for row in batch.to_pylist())
        reasons = [skip(self._build_call(row)) for row in rows]
        self._table = self._table.filter(build_string_array(reasons).is_null())
        return Counter(filter(None, reasons))

    def build_key_table(self) -> pa.Table:
        """Return each call's `transcriptid`, `companyid` and `_rank`, for the join with its components."""
        (ranks,) = build_record_batch({"_rank": range(len(self))}, typed_columns=()).columns
        return self._table.select(["transcriptid", "companyid"]).append_column("_rank", ranks)

    def _build_call(self, row: dict[str, Any]) -> Call:
        cells = {
            key: cell_parsing.convert_to_text(row[column]) if column else None
            for key, column in self._field_columns.items()
        }
        year, quarter = parse_headline_period(row["headline"] or "")
        event, company = row["keydevid"] or row["transcriptid"], row["companyid"] or row["companyname"]
        return Call(
            source=self._files[row["_file_index"]].name,
            call_id=f"{event}-{company}" if company else str(event),  # Two companies can share an event.
            company=row["companyname"],
            ticker=cells["ticker"] or None,
            date=row["_date"],
            year=year or cell_parsing.parse_year(cells["year"] or ""),
            quarter=quarter or cell_parsing.parse_quarter(cells["quarter"] or ""),
            extra={name: row[name] for name in self._extra_columns},
        )
