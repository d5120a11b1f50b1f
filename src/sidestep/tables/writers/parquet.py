"""Writer for Parquet."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from sidestep.tables.provenance import PROVENANCE_KEY, Provenance
from sidestep.tables.schemas import build_empty_batch, try_cast_batch, unify_batches
from sidestep.tables.table_stream import BATCH_ROWS, FORMAT_VERSION, VERSION_KEY

_ROW_GROUP_BYTES = 32 * 2**20
_FREE_TEXT_COLUMNS = ("question", "answer", "ask", "evidence", "text")
"""These neither repeat nor get range queries, so dictionary encoding and statistics would only cost time."""


def write_parquet(
    batches: Iterable[pa.RecordBatch], sink: IO[bytes], temp_directory: Path | None, provenance: Provenance
) -> None:
    """Write `batches` and `provenance` to `sink` as Parquet, using the schema of the first batch.

    If a later batch is incompatible, spool all batches in `temp_directory` and rewrite `sink` with a merged schema.
    """
    remaining = iter(batches)
    first = next(remaining, None)
    schema = pa.schema([]) if first is None else first.schema
    incompatible = _write_compatible_batches(
        chain([] if first is None else [first], remaining), schema, sink, provenance
    )
    if incompatible is not None:
        written = pq.ParquetFile(sink).iter_batches(BATCH_ROWS)
        all_batches = chain([build_empty_batch(schema)], written, [incompatible], remaining)
        with unify_batches(all_batches, temp_directory) as (merged_schema, unified_batches):
            sink.seek(0)
            sink.truncate()
            _write_compatible_batches(unified_batches, merged_schema, sink, provenance)


def _write_compatible_batches(
    batches: Iterator[pa.RecordBatch], schema: pa.Schema, sink: IO[bytes], provenance: Provenance
) -> pa.RecordBatch | None:
    """Write `batches` to `sink` as a complete Parquet file, stopping at one that cannot be cast to `schema`.

    Return that batch, or None if all were written.
    """
    schema = _annotate_schema(schema, provenance)
    indexed_columns = [name for name in schema.names if name not in _FREE_TEXT_COLUMNS]
    options = {"use_dictionary": indexed_columns, "write_statistics": indexed_columns, "write_page_checksum": True}
    with pq.ParquetWriter(sink, schema, **options) as writer, ThreadPoolExecutor(1) as executor:
        pending_write: Future[None] = executor.submit(lambda: None)
        row_group, byte_count, incompatible = [], 0, None
        for batch in batches:
            if (converted := try_cast_batch(batch, schema)) is None:
                incompatible = batch
                break
            row_group.append(converted)
            if (byte_count := byte_count + batch.nbytes) >= _ROW_GROUP_BYTES:
                pending_write.result()
                pending_write = executor.submit(writer.write_table, pa.Table.from_batches(row_group, schema))
                row_group, byte_count = [], 0
        pending_write.result()
        if row_group:
            writer.write_table(pa.Table.from_batches(row_group, schema))
    return incompatible


def _annotate_schema(schema: pa.Schema, provenance: Provenance) -> pa.Schema:
    """Return `schema` with the format version and `provenance` in its metadata, and a `label` in each field's."""
    fields = [
        field.with_metadata((field.metadata or {}) | {b"label": provenance.get_variable_label(field.name)})
        for field in schema
    ]
    metadata = {VERSION_KEY.encode(): str(FORMAT_VERSION), PROVENANCE_KEY.encode(): provenance.to_json()}
    return pa.schema(fields, metadata=(schema.metadata or {}) | metadata)
