"""Converts each file of an export to Parquet. It is scanned three times, and Parquet allows column projection."""

import glob
import gzip
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from sidestep import tables
from sidestep.errors import SidestepError
from sidestep.inputs.capital_iq.columns import is_export, standardize_names
from sidestep.inputs.capital_iq.connection import is_disk_full_error, quote_identifier, quote_literal
from sidestep.io.archives import translate_read_errors
from sidestep.io.format_detection import FileFormat, detect_format, read_header
from sidestep.tables.readers.delimited import sniff_csv

_MAX_HEADER_BYTES = 2**16


@dataclass(frozen=True)
class StagedFile:
    """One file of an export: its display name, the path and schema of its Parquet form, and its original header."""

    name: str
    path: Path
    schema: pa.Schema
    header: tuple[str, ...]

    @cached_property
    def columns(self) -> dict[str, str]:
        """Return the retained columns as a mapping from standard name to Parquet column name."""
        return standardize_names(self.schema.names)


def quote_path(path: Path) -> str:
    """Return `path` as a SQL literal with its glob characters escaped, since DuckDB expands them."""
    return quote_literal(glob.escape(str(path.resolve())))


def stage_file(database: duckdb.DuckDBPyConnection, name: str, path: Path, parquet_path: Path) -> StagedFile:
    """Return `path` as a `StagedFile`. Parquet is not copied; any other format is converted to `parquet_path`."""
    header = None
    with translate_read_errors(name), path.open("rb") as file:
        file_format = detect_format(read_header(file))
        if file_format in (FileFormat.TEXT, FileFormat.GZIP):
            header = _convert_csv(database, path, parquet_path, is_gzip=file_format is FileFormat.GZIP)
    if file_format is FileFormat.PARQUET:
        parquet_path = path
    elif header is None:
        tables.write_batches(tables.read_batches(path), parquet_path)
    try:
        schema = pq.read_schema(parquet_path).remove_metadata()
    except pa.ArrowException as error:
        raise SidestepError(f"{name}: is corrupt or truncated: {error}") from error
    return StagedFile(name, parquet_path, schema, tuple(header or schema.names))


def _convert_csv(
    database: duckdb.DuckDBPyConnection, path: Path, parquet_path: Path, *, is_gzip: bool
) -> Sequence[str] | None:
    """Convert the CSV at `path` to `parquet_path` with DuckDB's parallel reader, and return its header.

    Return None unless the file is a well-formed UTF-8 export.
    The caller falls back to the general table reader, which is slower but accepts more and has better error messages.
    """
    with (gzip.open if is_gzip else open)(path, "rb") as file:
        first_line = file.readline(_MAX_HEADER_BYTES).decode("utf-8-sig", errors="replace")
    csv_format = sniff_csv([first_line])
    header = csv_format.header
    is_padded = f"{csv_format.delimiter} " in first_line  # DuckDB would keep the spaces.
    if is_padded or not (csv_format.is_quoted and is_export(header)):
        return None
    names = standardize_names(header).values()
    projection = ", ".join(f"c{header.index(name)} AS {quote_identifier(name)}" for name in names)
    column_types = {f"c{index}": "VARCHAR" for index in range(len(header))}
    try:
        database.execute(f"""
            COPY (
                SELECT {projection} FROM read_csv(
                    {quote_path(path)}, columns = {column_types}, header = true, auto_detect = false,
                    delim = {quote_literal(csv_format.delimiter)}, quote = '"', escape = '"',
                    compression = '{"gzip" if is_gzip else "none"}', hive_partitioning = false
                )
            ) TO {quote_literal(str(parquet_path))} (FORMAT parquet, ROW_GROUP_SIZE 32768)
        """)
    except (duckdb.InvalidInputException, duckdb.IOException) as error:
        if is_disk_full_error(error):
            raise
        parquet_path.unlink(missing_ok=True)
        return None
    return header
