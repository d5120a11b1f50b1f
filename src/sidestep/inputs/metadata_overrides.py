"""`--calls FILE`: per-file metadata that overrides the metadata in the input files."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

from sidestep.errors import SidestepError
from sidestep.records import CALL_COLUMNS, CallMetadata
from sidestep.tables.cell_parsing import convert_to_text
from sidestep.tables.column_names import find_column, format_name_list
from sidestep.tables.dates import DateOrder
from sidestep.tables.metadata import MetadataReader
from sidestep.tables.readers.reader import parse_tables
from sidestep.tables.table_stream import Row, TableStream

_FILE_ALIASES = ("file", "filename", "path", "filepath", "source", "transcript", "document", "name")


@dataclass(frozen=True, slots=True)
class MetadataOverride:
    """One row of the table: the input path, the metadata fields that it sets, and its other columns."""

    file: str
    metadata: dict[str, Any]
    extra: Row

    def apply_to[F: CallMetadata](self, record: F) -> F:
        """Return a copy of `record` updated with this override's `metadata` and `extra` columns."""
        return replace(record, **self.metadata, extra={**record.extra, **self.extra})


class MetadataOverrides:
    """The rows of a `--calls` table, looked up by path suffix, with or without file extensions."""

    def __init__(self, path: Path, date_order: DateOrder | None) -> None:
        self._path = path
        self._rows: dict[tuple[str, ...], MetadataOverride] = {}
        self._matched_files: set[str] = set()
        for row in parse_tables(path, lambda table: _parse_overrides(table, date_order), _FILE_ALIASES):
            if self._rows.setdefault(_split_path(row.file), row) != row:
                raise SidestepError(f"{path}: has two different rows for {row.file}.")

    def find_override(self, name: str) -> MetadataOverride | None:
        """Return the `MetadataOverride` that matches the longest suffix of the path `name`, or None."""
        *directories, base = _split_path(str(Path(name).absolute()))
        stems = [base.rsplit(".", dot_count)[0] for dot_count in range(3)]
        keys = [
            _split_path(name),
            *((*directories[start:], stem) for start in range(len(directories) + 1) for stem in stems),
        ]
        row = next((self._rows[key] for key in keys if key in self._rows), None)
        if row:
            self._matched_files.add(row.file)
        return row

    def format_notes(self) -> list[str]:
        """Return a list with one warning naming the rows that matched no input, or an empty list if all matched.

        An unmatched row usually has a misspelled file name.
        """
        unused = [row.file for row in self._rows.values() if row.file not in self._matched_files]
        return [f"{self._path}: no input is named {format_name_list(unused, limit=5)}."] if unused else []


def _split_path(path: str) -> tuple[str, ...]:
    return PurePosixPath(path.strip().replace("\\", "/").casefold()).parts


def _parse_overrides(table: TableStream, date_order: DateOrder | None) -> Iterator[MetadataOverride]:
    column = find_column(table.columns, *_FILE_ALIASES)
    if column is None:
        raise SidestepError(
            f"{table.name}: needs a `file` column of input paths. It has: {format_name_list(table.columns)}."
        )
    rows = ({"file": row.pop(column, None), **row} for row in table.rows)
    for metadata, extra in MetadataReader(table.name, date_order, CALL_COLUMNS, strict=True).parse_rows(rows):
        if file := convert_to_text(extra.pop("file")):
            yield MetadataOverride(file, {key: value for key, value in metadata.items() if value is not None}, extra)
