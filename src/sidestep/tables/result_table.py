"""The table that `sidestep.summarize` and `sidestep.evaluate` return."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from sidestep.tables.display import render_html_preview, render_text_preview
from sidestep.tables.provenance import Provenance
from sidestep.tables.table_stream import Row
from sidestep.tables.writers.output_paths import check_output
from sidestep.tables.writers.writer import write_batches

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    import pyarrow as pa


@dataclass(frozen=True, slots=True, repr=False, eq=False)
class ResultTable:
    """An immutable table that converts to a data frame, writes itself to a file and displays in a notebook."""

    table: pa.Table
    provenance: Provenance = field(default_factory=Provenance)
    _: KW_ONLY
    input_files: Sequence[str | Path] = ()
    """The files that were read, which `write` refuses to overwrite."""
    report_writers: Mapping[str, Callable[[Path], object]] = field(default_factory=dict)
    """For an extension such as `.html`, the function that writes a report instead of the table."""

    def to_arrow(self) -> pa.Table:
        """Return the rows as a `pyarrow.Table`."""
        return self.table

    def to_pandas(self) -> pd.DataFrame:
        """Return the rows as a pandas DataFrame. Integer columns use the nullable `Int64` dtype."""
        import pandas as pd
        import pyarrow as pa

        return self.table.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)

    def to_polars(self) -> pl.DataFrame:
        """Return the rows as a Polars DataFrame."""
        import polars as pl

        return pl.DataFrame(self.table)

    def write(self, path: str | os.PathLike[str]) -> None:
        """Write the table, or a report, to `path` in the format of its extension."""
        output = Path(path).expanduser()
        extension = output.suffix.lower()
        write_report = self.report_writers.get(".html" if extension == ".htm" else extension)
        check_output(output, self.input_files, report_extensions=self.report_writers)
        if write_report:
            write_report(output)
        else:
            write_batches(self.table, output, provenance=self.provenance)

    def __len__(self) -> int:
        return len(self.table)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.table.__arrow_c_stream__(requested_schema)

    def __repr__(self) -> str:
        return render_text_preview(len(self), self._get_row)

    def _repr_html_(self) -> str:
        return render_html_preview(len(self), self._get_row)

    def _get_row(self, index: int) -> Row:
        return dict(self.table.slice(index, 1).to_pylist()[0])
