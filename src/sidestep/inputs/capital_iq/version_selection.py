"""Selects the calls: earnings calls only, one version of each, once per company that it is listed under."""

from duckdb import DuckDBPyConnection

from sidestep.errors import SidestepError
from sidestep.inputs.capital_iq.columns import CALL_COLUMN_TYPES, EARNINGS_CALL, FINAL, KNOWN_COLUMN_TYPES, LINK_COLUMNS
from sidestep.inputs.capital_iq.connection import quote_identifier
from sidestep.inputs.capital_iq.views import ViewColumns
from sidestep.tables import dates
from sidestep.tables.column_names import normalize_name

DROP_REASONS = "no_detail_row", "other_event", "no_components", "other_version"
NO_DETAIL, OTHER_EVENT, NO_TEXT, OTHER_VERSION = DROP_REASONS

_CREATE_VERSIONS = f"""
    CREATE TABLE versions AS
    WITH described AS (
        SELECT
            listings.*,
            coalesce(companyid::VARCHAR, companyname) AS _company,
            coalesce(keydevid::VARCHAR, headline || coalesce(event_day.day, ''), event_day.day, 't' || transcriptid)
                AS _event,
            $all_events OR coalesce(
                keydeveventtypeid = {EARNINGS_CALL}, keydeveventtypename ILIKE 'earnings call%', true
            ) AS _is_included,
            coalesce(transcriptpresentationtypeid = {FINAL}, transcriptpresentationtypename ILIKE 'final', false)
                AS _is_final,
            event_day.day AS _date,
            created.day AS _created_on,
            coalesce(
                epoch(TRY_CAST(transcriptcreationtime_utc AS TIME)),
                epoch(try_strptime(transcriptcreationtime_utc, ['%I:%M:%S %p', '%I:%M %p'])::TIME),
                TRY_CAST(transcriptcreationtime_utc AS DOUBLE),
                epoch(TRY_CAST(transcriptcreationdate_utc AS TIMESTAMP))
            ) AS _created_at
        FROM listings
        LEFT JOIN days AS event_day ON event_day.raw_date = day_part(mostimportantdateutc)
        LEFT JOIN days AS created ON created.raw_date = day_part(transcriptcreationdate_utc)
        WHERE transcriptid IS NOT NULL
        QUALIFY row_number() OVER (PARTITION BY transcriptid, _company ORDER BY _is_included DESC, {{ties}}) = 1
            -- A row with a blank companyid is not a listing under a second company.
            AND (companyid IS NOT NULL OR count(companyid) OVER (PARTITION BY transcriptid) = 0)
    )
    SELECT *, CASE
        WHEN _is_included IS NULL THEN '{NO_DETAIL}'
        WHEN NOT _is_included THEN '{OTHER_EVENT}'
        WHEN _file_index IS NULL THEN '{NO_TEXT}'
        WHEN row_number() OVER (
            PARTITION BY _event, _company, _is_included, _file_index IS NULL
            ORDER BY _is_final DESC, _created_on DESC, _created_at DESC, transcriptid DESC
        ) > 1 THEN '{OTHER_VERSION}'
    END AS _dropped
    FROM described FULL JOIN (FROM transcripts WHERE transcriptid IS NOT NULL) USING (transcriptid)
"""


def count_components(database: DuckDBPyConnection) -> list[tuple[int, int]]:
    """Create the table `transcripts` in `database`, with the ids that have components.

    Return (file index, row count) tuples for the rows that have text and an invalid key.
    """
    database.execute("""
        CREATE TABLE counted AS
        SELECT transcriptid, _file_index, count(componentorder) AS valid_count, count(*) AS rows
        FROM components GROUP BY ALL;
        CREATE TABLE transcripts AS
        SELECT transcriptid, min(_file_index) AS _file_index FROM counted WHERE valid_count > 0 GROUP BY ALL
    """)
    if not database.execute("FROM counted WHERE transcriptid IS NULL OR valid_count < rows LIMIT 1").fetchall():
        return []
    return database.execute("""
        SELECT _file_index, count(*) FROM components
        WHERE (transcriptid IS NULL OR componentorder IS NULL) AND componenttext IS NOT NULL GROUP BY ALL ORDER BY ALL
    """).fetchall()


def select_versions(
    database: DuckDBPyConnection,
    views: ViewColumns,
    source: str,
    *,
    all_events: bool,
    date_order: dates.DateOrder | None,
) -> list[str]:
    """Create the table `versions` in `database`: one row per transcript and company, with `_dropped` reasons.

    Return the user's columns that are constant within a call. The others vary by component.
    """
    user_columns = [name for name in views.details if name not in KNOWN_COLUMN_TYPES]
    links = [name for name in user_columns if normalize_name(name) in LINK_COLUMNS]
    others = [quote_identifier(name) for name in user_columns if name not in links]
    keys = [*map(quote_identifier, links), *CALL_COLUMN_TYPES]
    minimums = "".join(f"min({name}) AS {name}, " for name in others)
    varies = ", ".join(
        f"min({name}) IS DISTINCT FROM max({name}) OR count({name}) NOT IN (0, count(*))" for name in others
    )
    database.execute(
        f"CREATE TABLE listings AS SELECT {', '.join(keys)}, {minimums} [{varies}]::BOOL[] AS _varies "
        "FROM details GROUP BY ALL"
    )
    _create_date_table(database, source, date_order)
    database.execute(_CREATE_VERSIONS.format(ties=", ".join(keys)), {"all_events": all_events})
    varying = database.execute("SELECT DISTINCT unnest(list_where(range(len(_varies)), _varies)) FROM listings")
    turn_columns = {others[index] for (index,) in varying.fetchall()}
    turn_columns &= set(map(quote_identifier, views.components + views.speakers))
    return [name for name in user_columns if quote_identifier(name) not in turn_columns]


def _create_date_table(database: DuckDBPyConnection, source: str, order: dates.DateOrder | None) -> None:
    """Create the table `days` in `database`, mapping each distinct date string to ISO format using `order`.

    There are few distinct strings, so Python parses them. Raise `SidestepError` for `source` if one is ambiguous or
    invalid.
    """
    database.execute(r"""
        CREATE MACRO day_part(moment) AS regexp_replace(moment, '[ T:]\d+:\d\d.*', '');
        CREATE TABLE raw_dates AS
        SELECT DISTINCT day_part(unnest([mostimportantdateutc, transcriptcreationdate_utc])) AS raw_date FROM listings
    """)
    raw_dates = [raw_date for (raw_date,) in database.execute("FROM raw_dates WHERE raw_date != ''").fetchall()]
    orders = {dates.detect_date_order(raw_date) for raw_date in raw_dates} - {None}
    order = order or (orders.pop() if len(orders) == 1 else None)
    days = {raw_date: dates.parse_date(raw_date, order) for raw_date in sorted(raw_dates)}
    for raw_date, day in days.items():
        if day is None and dates.is_ambiguous_date(raw_date):
            raise SidestepError(f"{source}: {raw_date!r} could have the day or the month first. Pass --date-order.")
        if day is None and any(map(str.isdigit, raw_date)):
            raise SidestepError(f"{source}: {raw_date[:40]!r} cannot be read as a date. Write dates as 2024-01-31.")
    database.execute(
        "CREATE TABLE days AS SELECT unnest($1::VARCHAR[]) AS raw_date, unnest($2::VARCHAR[]) AS day",
        [list(days), list(days.values())],
    )
