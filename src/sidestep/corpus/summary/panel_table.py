"""Assembly of a summary's keys, metrics and extra input columns into an Arrow table."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from sidestep.corpus.summary.aggregates import MetricColumns
from sidestep.corpus.summary.call_deduplication import MergedCall
from sidestep.tables.arrow import build_record_batches
from sidestep.tables.output_columns import resolve_extra_names
from sidestep.tables.schemas import concat_batches
from sidestep.tables.table_stream import Row


def build_panel_table(
    keys: Sequence[Row], metrics: MetricColumns, model: str | None, extras: Sequence[Row]
) -> pa.Table:
    """Return a table with a row for each of `keys`, followed by the columns of `metrics`, `model` and `extras`.

    NaN and masked values of `metrics` become null.
    """
    columns = _build_key_columns(keys)
    columns |= {name: pa.array(values, from_pandas=True) for name, values in metrics.items()}
    columns["rank"] = columns["rank"].cast(pa.int64())
    columns["model"] = pa.array([model] * len(keys), pa.string())
    if any(extras):
        extra_table = concat_batches(build_record_batches(extras))
        names = resolve_extra_names(tuple(extra_table.column_names), tuple(columns))
        columns |= zip(names, extra_table.columns, strict=True)
    return pa.table(columns)


def _build_key_columns(keys: Sequence[Row]) -> dict[str, pa.Array]:
    return {
        name: pa.array([key[name] for key in keys], pa.int64() if name.endswith(("year", "quarter")) else pa.string())
        for name in (keys[0] if keys else ())
    }


def collect_company_extras(calls: Sequence[MergedCall], members: list[list[int]]) -> list[Row]:
    """Return the extra columns of `calls`, such as `gvkey`, for each company's list of call indices in `members`.

    A column that varies within any company is omitted for all companies.
    """
    merged: list[dict[str, Any]] = [{} for _ in members]
    varying = set()
    for extras, indices in zip(merged, members, strict=True):
        for name, cell in (entry for index in indices for entry in calls[index].metadata.extra.items()):
            if cell is not None and cell == cell and extras.setdefault(name, cell) != cell:
                varying.add(name)
    return [{name: cell for name, cell in extras.items() if name not in varying} for extras in merged]
