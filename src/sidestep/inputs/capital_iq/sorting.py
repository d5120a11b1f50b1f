"""The main query: the components of the selected calls, joined with their speakers and sorted out of core."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa
from duckdb import DuckDBPyConnection

from sidestep.inputs.capital_iq.columns import COMPONENT_TYPES, KNOWN_COLUMN_TYPES, PRESENTER, SPEAKER_TYPES
from sidestep.inputs.capital_iq.connection import quote_identifier
from sidestep.inputs.capital_iq.views import ViewColumns

BATCH_ROW_COUNT = 8192
_MAX_THREADS = 2  # Each thread buffers about 120,000 full rows while merging, regardless of their size.

_SPEAKER_COLUMNS = (
    *("transcriptcomponenttypeid", "transcriptcomponenttypename", "speakertypeid", "speakertypename"),
    *("transcriptpersonname", "companyofperson"),
)


def iter_sorted_batches(
    database: DuckDBPyConnection, views: ViewColumns, extra_columns: Sequence[str]
) -> Iterator[pa.RecordBatch]:
    """Yield sorted batches of complete calls from `database`, for `turns.group_by_call`.

    The batches include `extra_columns`. Prepared remarks, a large share of the text, are excluded.
    """
    joined = [name for name in (*_SPEAKER_COLUMNS, *extra_columns) if name in views.speakers]

    def build_value_sql(name: str) -> str:
        sides = {"components": name in views.components or name in KNOWN_COLUMN_TYPES, "speaker": name in joined}
        return f"coalesce({', '.join(f'{side}.{quote_identifier(name)}' for side, exists in sides.items() if exists)})"

    def build_code_sql(stem: str, names: dict[str, int]) -> str:
        cases = " ".join(f"WHEN '{name}' THEN {number}" for name, number in names.items())
        return f"coalesce({build_value_sql(stem + 'id')}, CASE lower({build_value_sql(stem + 'name')}) {cases} END)"

    extra_sql = "".join(f", {build_value_sql(name)}" for name in extra_columns)
    query = f"""
        SELECT
            _rank, components.componentorder, {build_code_sql("transcriptcomponenttype", COMPONENT_TYPES)} AS _kind,
            {build_code_sql("speakertype", SPEAKER_TYPES)}, {build_value_sql("transcriptpersonname")},
            {build_value_sql("companyofperson")}, componenttext {extra_sql}
        FROM components
        JOIN selected_calls ON selected_calls.transcriptid = components.transcriptid
            AND coalesce(selected_calls.companyid = components.companyid, true)
        {_build_speaker_join(joined) if joined else ""}
        WHERE _kind IS DISTINCT FROM {PRESENTER} AND components.componentorder IS NOT NULL
        ORDER BY _rank, components.componentorder, componenttext IS NULL, transcriptcomponentid {extra_sql}
    """
    database.execute(f"SET threads = least(current_setting('threads'), {_MAX_THREADS})")
    yield from _align_to_calls(database.sql(query).to_arrow_reader(BATCH_ROW_COUNT))


def _build_speaker_join(columns: Sequence[str]) -> str:
    """Return a SQL `LEFT JOIN` clause that selects `columns` from the `speakers` view.

    The view can contain duplicates, so it is aggregated to one row per component.
    """
    values = ", ".join(f"min({name}) AS {name}" for name in map(quote_identifier, columns))
    return f"""
        LEFT JOIN (
            SELECT transcriptid, componentorder, {values}
            FROM speakers SEMI JOIN selected_calls USING (transcriptid) GROUP BY ALL
        ) AS speaker
        ON speaker.transcriptid = components.transcriptid AND speaker.componentorder = components.componentorder
    """


def _align_to_calls(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Yield `batches` with the last call of each, which may be incomplete, moved to the start of the next."""
    pending: list[pa.RecordBatch] = []
    for batch in batches:
        ranks = batch["_rank"]
        if last_call_start := len(ranks) and bisect_left(ranks, ranks[-1].as_py(), key=lambda rank: rank.as_py()):
            yield pa.concat_batches([*pending, batch.slice(0, last_call_start)])
            pending.clear()
        pending.append(batch.slice(last_call_start))
    if any(pending):
        yield pa.concat_batches(pending)
