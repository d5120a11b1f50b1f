"""Conversion between Arrow batches and Python values."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import batched, chain
from typing import Any

import numpy as np
import pyarrow as pa

from sidestep.records import to_columns
from sidestep.tables.cell_parsing import MAX_EXACT_INTEGER, convert_to_texts
from sidestep.tables.nested import FIELD_NAMES
from sidestep.tables.table_stream import BATCH_ROWS, ColumnBatch, Row, is_null_column

_NUMBER_TYPES = {
    **dict.fromkeys(("year", "quarter", "position"), pa.int64()),
    **dict.fromkeys(("ask_count", "open_ask_count", "ask_number", "start", "end"), pa.int64()),
    **dict.fromkeys(("p_answered", "p_partial", "p_unanswered"), pa.float64()),
    **dict.fromkeys(("p_direct", "p_intermediate", "p_fully_evasive", "evasion", "p_non_answer"), pa.float64()),
}


def iter_row_groups[T](items: Iterable[T]) -> Iterator[tuple[T, ...]]:
    """Return an iterator of `items` in groups of `BATCH_ROWS`.

    Empty `items` yields one empty group, so that a header is still written.
    """
    remaining = batched(items, BATCH_ROWS, strict=False)
    return chain([next(remaining, ())], remaining)


def build_record_batches(
    rows: Iterable[Row], typed_columns: Sequence[str] = (), header: Sequence[str] = ()
) -> Iterator[pa.RecordBatch]:
    """Yield `rows` as batches: `typed_columns` with fixed types, then `header` and the rest with inferred types."""
    for group in iter_row_groups(rows):
        names = dict.fromkeys(chain(typed_columns, header, *group))
        yield build_record_batch({name: [row.get(name) for row in group] for name in names}, typed_columns)


def build_record_batch(columns: Mapping[str, Sequence[Any]], typed_columns: Sequence[str]) -> pa.RecordBatch:
    """Build a batch from `columns`. Those in `typed_columns` have fixed types; the other types are inferred."""
    arrays = [
        _build_typed_array(cells, name) if name in typed_columns else _infer_array(cells)
        for name, cells in columns.items()
    ]
    return pa.RecordBatch.from_arrays(arrays, [name.encode(errors="replace").decode() for name in columns])


def convert_record_batch(batch: pa.RecordBatch) -> ColumnBatch:
    """Convert `batch` to Python values. Timestamps are truncated to microseconds, the resolution of `datetime`."""
    columns = [
        column.cast(pa.timestamp("us", column.type.tz), safe=False) if pa.types.is_timestamp(column.type) else column
        for column in batch.columns
    ]
    return ColumnBatch(
        len(batch), {name: column.to_pylist() for name, column in zip(batch.schema.names, columns, strict=True)}
    )


# String and numeric arrays are built from buffers because `pa.array` imports pandas if it is installed, which takes
# longer than reading a transcript.


def _build_typed_array(cells: Sequence[Any], name: str) -> pa.Array:
    if name in FIELD_NAMES:
        return _build_list_array(cells, FIELD_NAMES[name])
    if name == "forward_looking":
        return pa.Array.from_buffers(
            pa.bool_(), len(cells), [_build_validity(cells), _pack_bits(list(map(bool, cells)))]
        )
    return _build_numeric_array(cells, _NUMBER_TYPES[name]) if name in _NUMBER_TYPES else build_string_array(cells)


def _build_list_array(cells: Sequence[Any], field_names: Sequence[str]) -> pa.Array:
    """Build a list-of-struct array with `field_names` from `cells`, each a tuple of records or None."""
    lists = [cell or () for cell in cells]
    columns = to_columns(list(chain.from_iterable(lists)), field_names)
    structs = pa.StructArray.from_arrays(
        [_build_typed_array(column, name) for name, column in columns.items()], field_names
    )
    offsets = np.fromiter(chain([0], map(len, lists)), np.int32).cumsum(dtype=np.int32)
    buffers = [_build_validity(cells), pa.py_buffer(offsets)]
    return pa.Array.from_buffers(pa.list_(structs.type), len(cells), buffers, children=[structs])


def _build_validity(cells: Sequence[Any]) -> pa.Buffer:
    return _pack_bits([cell is not None for cell in cells])


def _build_numeric_array(cells: Sequence[Any], data_type: pa.DataType) -> pa.Array:
    numbers = np.array(cells, np.float64)
    is_valid = ~np.isnan(numbers)
    values = np.where(is_valid, numbers, 0).astype(np.int64 if pa.types.is_integer(data_type) else np.float64)
    return pa.Array.from_buffers(data_type, len(cells), [_pack_bits(is_valid), pa.py_buffer(values)])


def build_string_array(cells: Sequence[Any]) -> pa.Array:
    """Convert `cells` to a string array. A lone surrogate (valid in JSON and file names, not UTF-8) becomes `?`."""
    if is_null_column(cells):
        return pa.nulls(len(cells), pa.string())
    try:
        encoded, validity = list(map(str.encode, cells)), None
    except TypeError, UnicodeError:
        texts = convert_to_texts(cells)
        encoded = [text.encode(errors="replace") if text else b"" for text in texts]
        validity = _pack_bits([text is not None for text in texts])
    ends = np.fromiter(chain([0], map(len, encoded)), np.int64).cumsum()
    data_type = pa.string() if ends[-1] < 2**31 else pa.large_string()
    offsets = ends.astype(np.int32) if data_type == pa.string() else ends
    return pa.Array.from_buffers(
        data_type, len(cells), [validity, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    )


def _pack_bits(flags: Any) -> pa.Buffer:
    return pa.py_buffer(np.packbits(np.asarray(flags, bool), bitorder="little"))


def _infer_array(cells: Sequence[Any]) -> pa.Array:
    """Infer an array from `cells`. Mixed types, integers over 64 bits and dicts (whose keys vary) become strings."""
    cell_types = set(map(type, cells)) - {type(None)}
    if not cell_types:
        return pa.nulls(len(cells))
    if cell_types <= {int, float} and all(abs(cell) <= MAX_EXACT_INTEGER for cell in cells if type(cell) is int):
        return _build_numeric_array(cells, pa.float64() if float in cell_types else pa.int64())
    if len(cell_types) == 1 and cell_types not in ({str}, {dict}):
        try:
            column = pa.array(cells)
            if "struct<>" not in str(column.type):  # Parquet cannot store a struct with no fields.
                return column
        except pa.ArrowException, OverflowError, UnicodeError:
            pass
    return build_string_array(cells)


def flatten_array(column: pa.Array) -> pa.Array:
    """Convert `column` to a type that a format without lists, dictionaries or binary values can store."""
    if pa.types.is_dictionary(column.type):
        return flatten_array(column.dictionary_decode())
    if pa.types.is_string_view(column.type) or pa.types.is_null(column.type):
        return column.cast(pa.string())
    predicates = (pa.types.is_primitive, pa.types.is_string, pa.types.is_large_string, pa.types.is_decimal)
    if pa.types.is_duration(column.type) or not any(is_flat(column.type) for is_flat in predicates):
        return build_string_array(column.to_pylist())
    return column
