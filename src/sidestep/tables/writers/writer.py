"""Table output to a file, atomically, or to standard output."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from sidestep.errors import SidestepError
from sidestep.io.atomic_write import write_atomically
from sidestep.records import Level, Pair, Verdict
from sidestep.tables.asks import build_ask_batches, build_ask_rows
from sidestep.tables.output_columns import build_pair_batches, build_pair_row, build_verdict_batches, build_verdict_row
from sidestep.tables.provenance import Provenance
from sidestep.tables.table_stream import BATCH_ROWS, Row
from sidestep.tables.writers.json_rows import write_json_array, write_json_lines
from sidestep.tables.writers.output_paths import is_file_output, resolve_output_format
from sidestep.tables.writers.terminal_sink import TerminalSink

if TYPE_CHECKING:
    import pyarrow as pa

    type Batches = Iterable[pa.RecordBatch] | pa.Table | pa.RecordBatch


_JSON_WRITERS = {"json": write_json_array, "jsonl": write_json_lines}


def write_batches(
    batches: Batches, output: Path | None, format: str | None = None, *, provenance: Provenance | None = None
) -> int:
    """Write `batches`, whose columns can differ, to `output` or standard output; return the row count.

    A table or a `RecordBatchReader` declares its schema, so it is streamed without a temporary copy.
    Parquet and Stata files store `provenance`.
    """
    output_format = resolve_output_format(output, format)
    # The output's file system needs room for the data anyway; the system's temporary directory can be in memory.
    temp_directory = output.resolve().parent if is_file_output(output) else None
    with _open_sink(output) as sink:
        return dump_batches(batches, sink, output_format, temp_directory, provenance=provenance)


def dump_batches(
    batches: Batches,
    sink: IO[bytes],
    format: str,
    temp_directory: Path | None = None,
    *,
    provenance: Provenance | None = None,
) -> int:
    """Write `batches` in `format` to `sink`, which must also be readable, and return the row count.

    Batches that cannot be written before the final schema is known are spooled in `temp_directory`.
    """
    import pyarrow as pa

    from sidestep.tables.arrow import convert_record_batch
    from sidestep.tables.schemas import build_empty_batch, unify_batches

    provenance = provenance or Provenance()
    if isinstance(batches, pa.RecordBatch):
        batches = pa.Table.from_batches([batches])
    if isinstance(batches, pa.Table):
        batches = batches.to_reader(BATCH_ROWS)
    schema = batches.schema if isinstance(batches, pa.RecordBatchReader) else None
    counter = _RowCounter(batches if schema is None else chain([build_empty_batch(schema)], batches), len)
    if format in _JSON_WRITERS:
        _JSON_WRITERS[format]((row for batch in counter for row in convert_record_batch(batch).to_rows()), sink)
    elif format == "parquet":
        from sidestep.tables.writers.parquet import write_parquet

        write_parquet(counter, sink, temp_directory, provenance)
    elif schema is not None:
        _write_with_schema(format, counter, schema, sink, provenance)
    else:
        with unify_batches(counter, temp_directory) as (merged_schema, unified_batches):
            _write_with_schema(format, unified_batches, merged_schema, sink, provenance)
    return counter.row_count


def write_rows(
    rows: Iterable[Row],
    typed_columns: Sequence[str],
    output: Path | None,
    format: str | None = None,
    *,
    provenance: Provenance | None = None,
) -> int:
    """Write `rows`, whose first columns are `typed_columns`, to `output`, and return the row count."""

    def iter_batches() -> Iterator[pa.RecordBatch]:
        from sidestep.tables.arrow import build_record_batches

        yield from build_record_batches(rows, typed_columns)

    return _write_rows_or_batches(map(dict, rows), iter_batches(), output, format, provenance)


def write_pairs(
    pairs: Iterable[Pair], output: Path | None, format: str | None = None, *, provenance: Provenance | None = None
) -> int:
    """Write `pairs` to `output` and return the row count.

    No verdict columns are written, so an extra column named `label` is not renamed.
    """
    rows, batches = map(build_pair_row, pairs), build_pair_batches(pairs, reserved=())
    return _write_rows_or_batches(rows, batches, output, format, provenance)


def write_verdicts(
    verdicts: Iterable[Verdict],
    output: Path | None,
    format: str | None = None,
    level: Level = Level.PAIR,
    *,
    provenance: Provenance | None = None,
) -> int:
    """Write `verdicts` to `output`, one row per pair or per ask according to `level`; return the row count."""
    rows, batches = build_score_rows(verdicts, level), build_score_batches(verdicts, level)
    return _write_rows_or_batches(rows, batches, output, format, provenance)


def build_score_rows(verdicts: Iterable[Verdict], level: Level) -> Iterator[Row]:
    """Yield `verdicts` as output rows, one per pair or per ask according to `level`."""
    yield from build_ask_rows(verdicts) if level is Level.ASK else map(build_verdict_row, verdicts)


def build_score_batches(verdicts: Iterable[Verdict], level: Level) -> Iterator[pa.RecordBatch]:
    """Return an iterator of `verdicts` as Arrow batches, with one row per pair or per ask according to `level`."""
    return build_ask_batches(verdicts) if level is Level.ASK else build_verdict_batches(verdicts)


def _write_rows_or_batches(
    rows: Iterator[Row], batches: Batches, output: Path | None, format: str | None, provenance: Provenance | None
) -> int:
    """Write `rows` to `output` if its format is JSON, else `batches`; return the row count.

    Both are lazy views of the same data, and only one is consumed. Using `rows` avoids importing Arrow.
    """
    output_format = resolve_output_format(output, format)
    if output_format not in _JSON_WRITERS:
        return write_batches(batches, output, format, provenance=provenance)
    counter = _RowCounter(rows, lambda _: 1)
    with _open_sink(output) as sink:
        _JSON_WRITERS[output_format](counter, sink)
    return counter.row_count


def _write_with_schema(
    format: str, batches: Iterable[pa.RecordBatch], schema: pa.Schema, sink: IO[bytes], provenance: Provenance
) -> None:
    if format == "xlsx":
        from sidestep.tables.writers.excel import write_workbook

        write_workbook(batches, schema, sink)
    elif format == "dta":
        from sidestep.tables.writers.stata import write_stata

        write_stata(batches, schema, sink, provenance)
    else:
        from sidestep.tables.writers.delimited import write_delimited

        write_delimited(batches, schema, sink, "\t" if format == "tsv" else ",")


@contextmanager
def _open_sink(output: Path | None) -> Iterator[Any]:
    if not is_file_output(output):
        try:
            sys.stdout.flush()
            yield TerminalSink(sys.stdout.buffer) if sys.stdout.isatty() else sys.stdout.buffer
            sys.stdout.buffer.flush()
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again at exit.
            if isinstance(error, BrokenPipeError):
                raise
            raise SidestepError(f"Standard output cannot be written: {error.strerror or error}.") from error
        return
    with write_atomically(output) as temp_path, temp_path.open("w+b") as file:
        if output.suffix.lower() != ".gz":
            yield file
            return
        import gzip

        with gzip.GzipFile(filename="", mode="wb", fileobj=file, compresslevel=3, mtime=0) as gzip_file:
            yield gzip_file


class _RowCounter[T]:
    """Iterates over `items` and sums their row counts."""

    def __init__(self, items: Iterable[T], count_rows: Callable[[T], int]) -> None:
        self._items, self._count_rows, self.row_count = items, count_rows, 0

    def __iter__(self) -> Iterator[T]:
        for item in self._items:
            self.row_count += self._count_rows(item)
            yield item
