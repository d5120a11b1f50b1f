"""The format-independent interface to an open table."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import batched, chain, groupby, repeat
from operator import is_
from typing import TYPE_CHECKING, Any, Self

from sidestep.errors import raise_input_error

if TYPE_CHECKING:
    import pyarrow as pa

Row = dict[str, Any]

FORMAT_VERSION = 1
"""The version of Sidestep's output tables, stored under `VERSION_KEY` in the formats that support metadata."""
VERSION_KEY = "sidestep.format"
BATCH_ROWS = 2048
HEADER_SEARCH_ROWS = 60
MAX_COLUMNS = 16_384


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """A reader's inputs: the file name for messages, the user's column names, and the callback for an invalid row."""

    name: str
    expected_columns: Sequence[str] = ()
    on_row_error: Callable[[str], None] = raise_input_error


class TableConfidence(Enum):
    """The confidence that a file is a table and not a transcript."""

    CERTAIN = "a format that stores only tables"
    REGULAR = "text with a header and rows of the same width"
    NESTED = "one JSON document"
    UNCERTAIN = "text that could be prose with commas"


@dataclass(frozen=True, slots=True)
class ColumnBatch:
    """Consecutive rows with the same columns, stored by column because Python maps a column much faster than rows."""

    row_count: int
    columns: dict[str, Sequence[Any]]
    index_labels: Sequence[Hashable] | None = None
    """The index of the rows, if they come from pandas."""

    def pop_column(self, name: str | None) -> Sequence[Any]:
        """Remove and return the column `name`. Return a column of None if it is absent."""
        return self.columns.pop(name) if name in self.columns else [None] * self.row_count

    def to_rows(self) -> list[Row]:
        """Return the batch as a list of new dicts, one per row, keyed by column name."""
        rows: list[Row] = [{} for _ in range(self.row_count)]
        for name, column in self.columns.items():
            for row, cell in zip(rows, column, strict=True):
                row[name] = cell
        return rows


@dataclass(frozen=True, slots=True)
class TableStream:
    """An open table. Consume exactly one of `rows`, `batches` and `iter_column_batches()`, once.

    `columns` comes from the first rows; later JSON rows can add more. `batches` is None unless the format is
    Arrow-based. `row_count` is None unless the file states it. `document` is the parsed tree of a JSON document.
    """

    name: str
    columns: Sequence[str]
    rows: Iterator[Row]
    batches: Iterator[pa.RecordBatch] | None = None
    confidence: TableConfidence = TableConfidence.CERTAIN
    row_count: int | None = None
    document: dict[str, Any] | list[Any] | None = None
    _column_batches: Iterator[ColumnBatch] | None = None

    @classmethod
    def from_column_batches(cls, name: str, columns: Sequence[str], data: Iterator[ColumnBatch], **fields: Any) -> Self:
        """Return a `TableStream` with `name` and `columns` over `data`, the batches of a columnar format."""
        return cls(name, columns, chain.from_iterable(map(ColumnBatch.to_rows, data)), _column_batches=data, **fields)

    def iter_column_batches(self) -> Iterator[ColumnBatch]:
        """Return an iterator of `ColumnBatch`: the reader's own batches if it has any, else `rows` transposed."""
        return self._column_batches or group_column_batches(self.rows)


def group_column_batches(rows: Iterable[Row]) -> Iterator[ColumnBatch]:
    """Transpose `rows` into batches of at most `BATCH_ROWS`. A change in the keys starts a new batch."""
    for names, same_key_rows in groupby(rows, tuple):
        for chunk in batched(same_key_rows, BATCH_ROWS, strict=False):
            yield ColumnBatch(len(chunk), dict(zip(names, zip(*map(dict.values, chunk), strict=True), strict=True)))


def is_null_column(column: Sequence[Any]) -> bool:
    """Return whether every cell of `column` is None, short-circuiting at the first non-null cell."""
    return all(map(is_, column, repeat(None)))


def is_blank(cell: object) -> bool:
    """Return whether `cell` is None, NaN, or a string with only whitespace."""
    if isinstance(cell, str):
        return not cell or cell.isspace()
    return cell is None or (isinstance(cell, float) and cell != cell)
