"""Unification of Arrow batches whose columns or column types differ."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import pyarrow as pa

from sidestep.tables.arrow import build_string_array

_MAX_MEMORY_BYTES = 32 * 2**20


def merge_schemas(first: pa.Schema, second: pa.Schema) -> pa.Schema:
    """Return the union of the columns of `first` and `second`, with types promoted to fit both."""
    if first.equals(second):
        return first
    types = {field.name: field.type for field in first}
    for field in second:
        types[field.name] = _promote_types(types.get(field.name, field.type), field.type)
    return pa.schema(list(types.items()), metadata=first.metadata)


def _promote_types(first: pa.DataType, second: pa.DataType) -> pa.DataType:
    try:
        schemas = [pa.schema([("cell", first)]), pa.schema([("cell", second)])]
        return pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    except pa.ArrowException:
        return pa.string()


def cast_batch(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    """Cast `batch` to `schema`, a result of `merge_schemas` on its own schema. Absent columns become null."""
    if batch.schema.equals(schema):
        return batch
    arrays_by_name = dict(zip(batch.schema.names, batch.columns, strict=True))
    columns = [_cast_array(arrays_by_name.get(field.name, pa.nulls(len(batch))), field.type) for field in schema]
    return pa.RecordBatch.from_arrays(columns, schema=schema)


def try_cast_batch(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch | None:
    """Return `batch` cast to `schema`, or None if the cast would drop a column or change a value."""
    try:
        return cast_batch(batch, schema) if merge_schemas(schema, batch.schema).equals(schema) else None
    except pa.ArrowException:
        return None


def build_empty_batch(schema: pa.Schema) -> pa.RecordBatch:
    """Return a batch with `schema` and no rows."""
    return pa.RecordBatch.from_arrays([pa.nulls(0, field.type) for field in schema], schema=schema)


def _cast_array(column: pa.Array, data_type: pa.DataType) -> pa.Array:
    if column.type == data_type:
        return column
    if column.null_count == len(column):
        return pa.nulls(len(column), data_type)
    return build_string_array(column.to_pylist()) if pa.types.is_string(data_type) else column.cast(data_type)


def concat_batches(batches: Iterable[pa.RecordBatch]) -> pa.Table:
    """Concatenate `batches` into one table with the union of their columns."""
    with unify_batches(batches) as (schema, unified_batches):
        return pa.Table.from_batches(list(unified_batches), schema)


@contextmanager
def unify_batches(
    batches: Iterable[pa.RecordBatch], temp_directory: Path | None = None
) -> Iterator[tuple[pa.Schema, Iterator[pa.RecordBatch]]]:
    """Yield the merged schema of `batches` and an iterator of the batches cast to that schema.

    The last batch can add a column, so all are first spooled to an anonymous file in `temp_directory`.
    """
    with tempfile.SpooledTemporaryFile(_MAX_MEMORY_BYTES, dir=str(temp_directory) if temp_directory else None) as spool:
        schema, sizes = None, []
        inexact_columns: set[str] = set()
        for batch in batches:
            schema = batch.schema if schema is None else merge_schemas(schema, batch.schema)
            inexact_columns.update(_find_inexact_columns(batch))
            buffer = pa.BufferOutputStream()
            with pa.ipc.new_stream(buffer, batch.schema) as writer:
                writer.write_batch(batch)
            sizes.append(spool.write(buffer.getvalue()))
        schema = pa.schema([]) if schema is None else schema
        for index, field in enumerate(schema):
            if field.name in inexact_columns and pa.types.is_floating(field.type):
                schema = schema.set(index, field.with_type(pa.string()))
        yield schema, _replay_batches(spool, sizes, schema)


def _find_inexact_columns(batch: pa.RecordBatch) -> Iterator[str]:
    """Yield the names of the integer columns of `batch` that a cast to float64 would round."""
    for name, column in zip(batch.schema.names, batch.columns, strict=True):
        if column.type in (pa.int64(), pa.uint64()):
            try:
                column.cast(pa.float64())
            except pa.ArrowInvalid:
                yield name


def _replay_batches(spool: IO[bytes], sizes: list[int], schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    spool.seek(0)
    for size in sizes:
        for batch in pa.ipc.open_stream(spool.read(size)):
            yield cast_batch(batch, schema)
