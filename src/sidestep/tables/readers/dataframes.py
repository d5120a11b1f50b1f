"""Reader for in-memory tables."""

import sys
from typing import Any

from sidestep.tables.column_names import deduplicate_names
from sidestep.tables.table_stream import BATCH_ROWS, ColumnBatch, TableStream

IN_MEMORY_NAME = "the table"
"""The name used in messages for a table that has no file."""


def is_dataframe(item: object) -> bool:
    """Return whether `item` is a pandas, Polars, Arrow or DuckDB table."""
    has_columns = any(hasattr(type(item), name) for name in ("columns", "schema"))
    return has_columns and (hasattr(item, "__arrow_c_stream__") or _is_lazy_frame(item))


def _is_lazy_frame(item: object) -> bool:
    return (polars := sys.modules.get("polars")) is not None and isinstance(item, polars.LazyFrame)


def read_dataframe(frame: Any, name: str = IN_MEMORY_NAME) -> TableStream:
    """Return a `TableStream` named `name` over `frame`: a pandas, Polars, Arrow or DuckDB table, or a dict list."""
    if isinstance(frame, list):
        rows = [{str(key): convert_to_builtin(cell) for key, cell in row.items()} for row in frame]
        return TableStream(name, list(dict.fromkeys(key for row in rows for key in row)), iter(rows))
    if hasattr(frame, "iloc"):  # The Arrow export of pandas fails on a column of mixed types.
        return _read_pandas(frame, name)
    from sidestep.tables.readers.columnar import read_arrow_object

    return read_arrow_object(frame.collect() if _is_lazy_frame(frame) else frame, name)


def _read_pandas(frame: Any, name: str) -> TableStream:
    original_index = frame.index
    if any(level is not None and level not in frame.columns for level in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    names = deduplicate_names([str(column) for column in frame.columns])

    def convert_rows(rows: slice) -> ColumnBatch:
        chunk = frame.iloc[rows]
        columns = {name: _convert_series(chunk.iloc[:, index]) for index, name in enumerate(names)}
        return ColumnBatch(len(chunk), dict(columns), original_index[rows].tolist())

    batches = (convert_rows(slice(start, start + BATCH_ROWS)) for start in range(0, len(frame), BATCH_ROWS))
    return TableStream.from_column_batches(name, names, batches)


def _convert_series(series: Any) -> list[Any]:
    """Convert `series` to built-in values, with None for every pandas missing-value marker."""
    cells: list[Any] = series.astype(object).where(series.notna(), None).tolist()
    return list(map(convert_to_builtin, cells)) if series.dtype == object else cells


def convert_to_builtin(value: Any) -> Any:
    """Return `value` as a built-in type: a list for an array or series, a Python scalar for a NumPy scalar.

    `NA` and `NaT` become None; other values are unchanged.
    """
    if (pandas := sys.modules.get("pandas")) and (value is pandas.NA or value is pandas.NaT):
        return None
    return value.tolist() if hasattr(value, "tolist") else value
