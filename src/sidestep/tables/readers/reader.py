"""Reading a file as Arrow batches or as pairs."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from sidestep.errors import raise_input_error
from sidestep.io.archives import iter_members, open_file, translate_read_errors
from sidestep.records import Pair
from sidestep.tables.pairs import ColumnMapping, parse_pairs
from sidestep.tables.readers.formats import open_table
from sidestep.tables.table_stream import ReadOptions, TableStream

if TYPE_CHECKING:
    import pyarrow as pa


def read_batches(path: str | Path) -> Iterator[pa.RecordBatch]:
    """Return an iterator of Arrow batches over the table at `path`, in any format; `-` is standard input.

    Every CSV column is a string. JSON and Excel batches can differ in their columns and types.
    """
    from sidestep.tables.arrow import build_record_batches

    return parse_tables(path, lambda table: table.batches or build_record_batches(table.rows, header=table.columns))


def read_table(path: str | Path) -> pa.Table:
    """Read the table at `path` into memory, and return it as a `pyarrow.Table` with one merged schema."""
    from sidestep.tables.schemas import concat_batches

    return concat_batches(read_batches(path))


def read_pairs(
    path: str | Path, *, question_column: str | None = None, answer_column: str | None = None
) -> Iterator[Pair]:
    """Yield a pair for each row at `path`. Columns that are not `Pair` fields go into `extra`."""
    mapping = ColumnMapping(question_column=question_column, answer_column=answer_column)
    return parse_tables(path, lambda table: parse_pairs(table, mapping, table.name), mapping.explicit_columns)


def parse_tables[T](
    path: str | Path, parse: Callable[[TableStream], Iterator[T]], expected_columns: Sequence[str] = ()
) -> Iterator[T]:
    """Yield the results of `parse` for the table at `path`, or for each member if `path` is an archive."""
    with open_file(path) as (file_name, file_stream):
        for name, stream in iter_members(file_name, file_stream):
            with translate_read_errors(name):
                table = open_table(stream, ReadOptions(name, expected_columns))
                if table is None:
                    raise_input_error(
                        f"{name}: is not a table. If it is a transcript, run `sidestep extract` on it first."
                    )
                yield from parse(table)
