"""Readers for Parquet and Arrow."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any

import pyarrow as pa

from sidestep.errors import SidestepError
from sidestep.io.format_version import check_format_version
from sidestep.tables.arrow import convert_record_batch
from sidestep.tables.column_names import deduplicate_names
from sidestep.tables.schemas import build_empty_batch
from sidestep.tables.table_stream import BATCH_ROWS, FORMAT_VERSION, VERSION_KEY, ReadOptions, TableStream


def read_parquet(stream: IO[bytes], options: ReadOptions) -> TableStream:
    """Return a `TableStream` over the Parquet file in `stream`, with page checksum verification."""
    import pyarrow.parquet as pq

    with _translate_arrow_errors(options.name):
        file = pq.ParquetFile(stream, buffer_size=2**20, pre_buffer=False, page_checksum_verification=True)
        batches = file.iter_batches(BATCH_ROWS, use_threads=False)
        return _create_stream(options.name, file.schema_arrow, batches, file.metadata.num_rows)


def read_arrow(stream: IO[bytes], options: ReadOptions) -> TableStream:
    """Return a `TableStream` over `stream`: an Arrow IPC file (Feather), or an IPC stream as `datasets` writes."""
    with _translate_arrow_errors(options.name):
        is_file = stream.read(6) == b"ARROW1"
        stream.seek(0)
        if not is_file:
            return read_arrow_object(pa.ipc.open_stream(stream), options.name)
        file = pa.ipc.open_file(stream)
        return _create_stream(options.name, file.schema, map(file.get_batch, range(file.num_record_batches)))


def read_arrow_object(source: Any, name: str) -> TableStream:
    """Return a `TableStream` named `name` over `source`, which implements the Arrow C stream interface."""
    with _translate_arrow_errors(name):
        reader = pa.RecordBatchReader.from_stream(source)
        return _create_stream(name, reader.schema, reader)


def _create_stream(
    name: str, schema: pa.Schema, batches: Iterable[pa.RecordBatch], row_count: int | None = None
) -> TableStream:
    version = (schema.metadata or {}).get(VERSION_KEY.encode())
    check_format_version(name, version and version.decode(errors="replace"), FORMAT_VERSION)
    names = deduplicate_names(schema.names)

    def iter_slices() -> Iterator[pa.RecordBatch]:
        with _translate_arrow_errors(name):
            for batch in [build_empty_batch(schema)] if row_count == 0 else batches:
                renamed = batch if names == schema.names else batch.rename_columns(names)
                yield from (renamed.slice(start, BATCH_ROWS) for start in range(0, len(batch) or 1, BATCH_ROWS))

    column_batches = map(convert_record_batch, iter_slices())
    return TableStream.from_column_batches(name, names, column_batches, batches=iter_slices(), row_count=row_count)


@contextmanager
def _translate_arrow_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise SidestepError(f"{name}: is corrupt or truncated: {error}") from error
