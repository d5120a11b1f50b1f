"""`Pairs` and `Verdicts`: lists of records that are also tables."""

import os
import warnings
from collections.abc import Container, Iterator, Sequence
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from sidestep import tables
from sidestep.errors import UsageError, parse_choice
from sidestep.records import Level, Pair, ReadWarning, Verdict
from sidestep.tables.display import render_html_preview, render_text_preview
from sidestep.tables.table_stream import Row
from sidestep.tables.writers.output_paths import NOTE_EXTENSIONS, is_note_output

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    import pyarrow as pa

type LevelName = Literal["pair", "ask"]

_PREVIEW_FIRST_COLUMNS = ("ticker", "date", "analyst", "label", "evasion", "tactic", "question", "answer")
_PREVIEW_OMITTED_COLUMNS = ("asks", "answer_turns")


class _RecordList[R: (Pair, Verdict)](list[R]):
    """A list of records that converts to a table with the commands' output columns.

    With `level="ask"`, a list of verdicts converts to one row per ask.
    """

    failures: Sequence[str] = ()
    """A message for each file or row that could not be read."""
    warnings: Sequence[ReadWarning] = ()
    """The evidence that a transcript was misread, which reports show."""
    input_files: Sequence[str] = ()
    """The files that were read, which `write` refuses to overwrite."""
    options: Row = {}  # noqa: RUF012
    """The keyword arguments that produced the records, which Parquet and Stata files store."""
    _report_extensions: Container[str] = ()

    def copy_origin(self, source: object) -> Self:
        """Copy `failures`, `warnings`, `input_files` and `options` from `source` if it has them. Return `self`."""
        if isinstance(source, _RecordList):
            self.failures, self.warnings = source.failures, source.warnings
            self.input_files, self.options = source.input_files, source.options
        return self

    def to_arrow(self, *, level: LevelName = "pair") -> pa.Table:
        """Return the records as a `pyarrow.Table` with one row per `level`: `pair` or `ask`."""
        from sidestep.tables.schemas import concat_batches

        return concat_batches(self._iter_batches(parse_choice(Level, level, "level")))

    def to_pandas(self, *, level: LevelName = "pair") -> pd.DataFrame:
        """Return a pandas DataFrame with one row per `level`. Pair rows that were read from one keep their index."""
        frame = tables.ResultTable(self.to_arrow(level=level)).to_pandas()
        labels = [(record.pair if isinstance(record, Verdict) else record).index_label for record in self]
        is_default = labels in ([None] * len(self), list(range(len(self))))
        if level == Level.PAIR and not is_default:
            import pandas as pd

            frame.index = pd.Index(labels)  # Unnamed, because a named index is also a column.
        return frame

    def to_polars(self, *, level: LevelName = "pair") -> pl.DataFrame:
        """Return the records as a Polars DataFrame with one row per `level`: `pair` or `ask`."""
        return tables.ResultTable(self.to_arrow(level=level)).to_polars()

    def write(self, path: str | os.PathLike[str], *, level: LevelName = "pair") -> None:
        """Write one row per `level` to `path`, in its extension's format. Verdicts also support `.html` and `.md`."""
        output = Path(path).expanduser()
        tables.check_output(output, self.input_files, report_extensions=self._report_extensions)
        self._write_output(output, parse_choice(Level, level, "level"))

    def _write_output(self, output: Path, level: Level) -> None:
        tables.write_batches(self._iter_batches(level), output, provenance=self._build_provenance(level))

    def _iter_batches(self, level: Level) -> Iterator[pa.RecordBatch]:
        raise NotImplementedError

    def _build_provenance(self, level: Level) -> tables.Provenance:
        raise NotImplementedError

    def _build_preview_row(self, index: int) -> Row:
        record = self[index]
        row: Row = tables.build_verdict_row(record) if isinstance(record, Verdict) else tables.build_pair_row(record)
        names = (name for name in (*_PREVIEW_FIRST_COLUMNS, *row) if name not in _PREVIEW_OMITTED_COLUMNS)
        return {name: row.get(name) for name in names}

    def _repr_html_(self) -> str:
        return render_html_preview(len(self), self._build_preview_row)

    def _repr_pretty_(self, printer: Any, is_cycle: bool) -> None:
        """Write a text preview to IPython's `printer`, so that the notebook does not store the records' full text."""
        printer.text(render_text_preview(len(self), self._build_preview_row))


class Pairs(_RecordList[Pair]):
    """A list of pairs."""

    def _iter_batches(self, level: Level) -> Iterator[pa.RecordBatch]:
        if level is Level.ASK:
            raise UsageError("level='ask' needs verdicts, got unscored pairs. Pass them to `score` first.")
        return tables.build_pair_batches(self, reserved=())

    def _build_provenance(self, level: Level) -> tables.Provenance:
        return tables.Provenance("extract", options=self.options)


class Verdicts(_RecordList[Verdict]):
    """A list of verdicts."""

    _report_extensions = NOTE_EXTENSIONS

    def _iter_batches(self, level: Level) -> Iterator[pa.RecordBatch]:
        if level is Level.ASK and (failures := tables.UnscoredPairs(self).describe_failures(level)):
            warnings.warn("\n".join(failures), skip_file_prefixes=(str(Path(__file__).parent),))
        return tables.build_score_batches(self, level)

    def _build_provenance(self, level: Level) -> tables.Provenance:
        from sidestep.reports.call.overview import get_model_name

        return tables.Provenance("score", get_model_name(self), {"level": level, **self.options})

    def _write_output(self, output: Path, level: Level) -> None:
        tables.check_level(level, is_html=tables.is_html_output(output) or is_note_output(output))
        if is_note_output(output):
            from sidestep.reports.call.note import write_note

            return write_note(self, output, warnings=self.warnings)
        if not tables.is_html_output(output):
            return super()._write_output(output, level)
        from sidestep.reports.html import write_scores

        return write_scores(self, output, warnings=self.warnings)

    def _repr_html_(self) -> str:
        """Return HTML: for a single call, its report in a sandboxed iframe; otherwise a preview table."""
        from sidestep.reports.call.overview import ReportScope
        from sidestep.reports.html import render_scores

        if ReportScope.from_verdicts(self) is not ReportScope.CALL:
            return super()._repr_html_()
        # Without a base, a link to a fragment would load the notebook's own URL in the frame.
        page = render_scores(self, warnings=self.warnings).replace("<head>", '<head><base href="about:srcdoc">', 1)
        return (
            f'<iframe title="Sidestep report" sandbox="allow-scripts" srcdoc="{escape(page)}" '
            'style="width: 100%; height: 720px; border: 0"></iframe>'
        )
