"""Reader for Stata, SAS and SPSS files. It requires the `stata` extra."""

from collections.abc import Iterable, Iterator
from typing import IO, Any

from sidestep import extras
from sidestep.errors import SidestepError, UsageError
from sidestep.io.format_version import check_format_version
from sidestep.tables.cell_parsing import narrow_float
from sidestep.tables.table_stream import FORMAT_VERSION, VERSION_KEY, ColumnBatch, ReadOptions, TableStream, is_blank

_CHUNK_ROWS = 200_000


def read_statistical_file(file_format: str, stream: IO[bytes], options: ReadOptions) -> TableStream:
    """Return a `TableStream` over `stream`, whose `file_format` is `dta`, `sas7bdat`, `xport` or `sav`."""
    try:
        extras.require_extra("stata", f"{options.name}: reading Stata, SAS and SPSS files")
    except UsageError as error:
        raise SidestepError(str(error)) from error  # A `UsageError` would also abort the other input files.
    import pyreadstat

    def read_chunk(offset: int) -> Any:
        stream.seek(0)
        try:
            read_file = getattr(pyreadstat, f"read_{file_format}")
            return read_file(stream, output_format="dict", row_offset=offset, row_limit=_CHUNK_ROWS)
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, OverflowError) as error:
            raise SidestepError(f"{options.name}: is corrupt or truncated: {error}.") from error

    def iter_batches(columns: dict[str, Any], labels: dict[str, dict[Any, str]]) -> Iterator[ColumnBatch]:
        offset = 0
        while True:
            row_count = len(next(iter(columns.values()), ()))
            yield ColumnBatch(row_count, {name: _decode_cells(columns[name], labels.get(name)) for name in columns})
            if row_count < _CHUNK_ROWS:
                return
            columns, _ = read_chunk(offset := offset + _CHUNK_ROWS)

    columns, metadata = read_chunk(0)
    key, _, version = (metadata.file_label or "").partition(" ")
    check_format_version(options.name, version if key == VERSION_KEY else None, FORMAT_VERSION)
    batches = iter_batches(columns, metadata.variable_value_labels)
    return TableStream.from_column_batches(options.name, list(columns), batches)


def _decode_cells(cells: Iterable[Any], labels: dict[Any, str] | None) -> list[Any]:
    """Return `cells` with coded values replaced by their value labels in `labels`, and blank cells by None."""
    return [
        None if is_blank(cell) else labels[cell] if labels and cell in labels else narrow_float(cell) for cell in cells
    ]
