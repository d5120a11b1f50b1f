"""Converts the `source` argument of the Python API to a list of inputs."""

import io
import os
import sys
from collections.abc import Iterable, Mapping, Sequence, Sized
from typing import Any

from sidestep.errors import UsageError
from sidestep.inputs.discovery import FrameInput, Input, Upload
from sidestep.records import Pair
from sidestep.tables.pairs import ColumnMapping
from sidestep.tables.readers.dataframes import IN_MEMORY_NAME, convert_to_builtin, is_dataframe
from sidestep.tables.readers.json_rows import convert_object_to_rows
from sidestep.tables.table_stream import ReadOptions


def list_source_items(source: object, mapping: ColumnMapping) -> list[Any]:
    """Return a list of the files, tables, pairs or rows in `source`; `mapping` identifies the text columns."""
    if isinstance(source, Pair) or is_file_or_table(source):
        return [source]
    if isinstance(source, Mapping) and _has_aligned_series(source):
        return [sys.modules["pandas"].DataFrame(dict(source))]  # This keeps their index.
    if hasattr(source, "keys"):  # A dict, or one row of a pandas frame.
        columns: Any = source
        cells = {
            str(key): list(value) if isinstance(value, tuple) else convert_to_builtin(value)
            for key, value in columns.items()
        }
        if isinstance(source, Mapping) or all(mapping.find_columns(list(cells))):
            return convert_object_to_rows(cells, ReadOptions(IN_MEMORY_NAME, mapping.explicit_columns))
    if not isinstance(source, Iterable):
        raise UsageError(f"source must be a path, a table or a list of pairs, got {type(source).__name__}.")
    return list(convert_to_builtin(source))


def convert_to_inputs(items: Sequence[Any], mapping: ColumnMapping) -> list[Input]:
    """Return one input for each file or table in `items`, or a single input if `items` are rows."""
    if all(map(is_file_or_table, items)):
        return list(map(_convert_to_input, items))
    if all(isinstance(item, Mapping) for item in items):
        return [FrameInput(list(items))]
    if all(isinstance(item, tuple | list) for item in items):
        if all(mapping.find_columns(getattr(items[0], "_fields", ()))):  # Named tuples, as `itertuples` yields.
            return [FrameInput([item._asdict() for item in items])]
        if all(len(item) == 2 for item in items):
            return [FrameInput([{"question": question, "answer": answer} for question, answer in items])]
    raise UsageError("source must contain only paths, only Pairs, only dicts or only (question, answer) tuples.")


def _has_aligned_series(columns: Mapping[Any, Any]) -> bool:
    """Return whether `columns` has pandas Series with equal indexes, and all non-scalar values have one length."""
    indexes = [column.index for column in columns.values() if hasattr(column, "iloc") and column.ndim == 1]
    lengths = {len(column) for column in columns.values() if isinstance(column, Sized) and not isinstance(column, str)}
    return bool(indexes) and len(lengths) == 1 and all(map(indexes[0].equals, indexes))


def is_file_or_table(item: object) -> bool:
    """Return whether `item` is a path, a file's content, an open file or a data frame."""
    return isinstance(item, str | os.PathLike | bytes | io.IOBase) or is_dataframe(item)


def _convert_to_input(item: Any) -> Input:
    if isinstance(item, io.IOBase):
        content = item.read()
        return Upload(str(getattr(item, "name", "the file")), content.encode() if isinstance(content, str) else content)
    if isinstance(item, bytes):
        return Upload("the bytes", item)
    return FrameInput(item) if is_dataframe(item) else item
