"""Streaming score tables into arrays of a few dozen bytes per row and one record per transcript, without text."""

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sidestep import tables
from sidestep.corpus.summary.asks import read_ask_arrays
from sidestep.corpus.summary.columns import Codes, RowArrays, ScoreBatch
from sidestep.entities.company_resolution import get_capital_iq_id
from sidestep.errors import SidestepError
from sidestep.io.archives import STDIN, STDIN_NAME
from sidestep.records import CALL_COLUMNS, PAIR_COLUMNS, TURN_COLUMNS, VERDICT_COLUMNS, CallMetadata
from sidestep.tables.arrow import build_record_batches
from sidestep.tables.cell_parsing import convert_to_text, is_missing
from sidestep.tables.column_names import find_ask_summary_columns, reject_ask_level
from sidestep.tables.metadata import MetadataReader
from sidestep.tables.readers.dataframes import read_dataframe
from sidestep.tables.table_stream import Row

if TYPE_CHECKING:
    from sidestep.inputs.metadata_overrides import MetadataOverrides

_TRANSCRIPT_COLUMNS = (*CALL_COLUMNS, "companyid")
_PER_PAIR_COLUMNS = [
    column for column in (*PAIR_COLUMNS, *VERDICT_COLUMNS, *TURN_COLUMNS) if column not in _TRANSCRIPT_COLUMNS
]
_NAME_COLUMNS = ("analyst", "analyst_firm", "respondents", "model")


@dataclass(frozen=True, slots=True)
class Source:
    """A score table that can be iterated more than once."""

    name: str
    batches: Callable[[], Iterable[pa.RecordBatch]]

    @classmethod
    def file(cls, path: str | Path) -> Self:
        """Return a source for the table at `path`, or for standard input if it is `-`. A pipe is buffered in memory."""
        if str(path) != STDIN and (Path(path).is_file() or not Path(path).exists()):
            return cls(str(path), partial(tables.read_batches, path))
        return cls.from_batches(STDIN_NAME if str(path) == STDIN else str(path), tables.read_batches(path))

    @classmethod
    def from_batches(cls, name: str, batches: Iterable[pa.RecordBatch]) -> Self:
        """Return a source named `name` that buffers `batches` in memory."""
        return cls(name, list(batches).copy)

    @classmethod
    def from_dataframe(cls, frame: object) -> Self:
        """Return a source that buffers `frame`, a pandas, Polars, Arrow or DuckDB table, in memory."""
        table = read_dataframe(frame)
        return cls.from_batches(table.name, table.batches or build_record_batches(table.rows, header=table.columns))

    def iter_score_batches(self) -> Iterator[ScoreBatch]:
        """Yield each non-empty record batch as a `ScoreBatch` with 1-based row numbers and no string view columns."""
        row = 1
        for batch in self.batches():
            if len(batch):
                schema = pa.schema(list(_replace_string_views(pa.struct(batch.schema))))
                yield ScoreBatch(batch.cast(schema), self.name, np.arange(row, row + len(batch)))
                row += len(batch)


@dataclass(frozen=True, slots=True)
class ScoreTable:
    """One array per column. `rows["transcript"]` indexes `transcripts`; speaker and model columns index `names`."""

    sources: Sequence[Source]
    rows: RowArrays
    asks: RowArrays
    """The arrays of `read_ask_arrays`. `asks["row"]` indexes `rows`; `rows["has_asks"]` is false without asks."""
    transcripts: list[CallMetadata]
    """The distinct call metadata. `extra` has the input columns that are constant within every transcript."""
    names: list[str]

    @property
    def name(self) -> str:
        """Return the first source's name and the count of any other sources, for error messages."""
        other_count = len(self.sources) - 1
        return self.sources[0].name + (f" and {other_count} more" if other_count else "")

    def iter_source_rows(self, mask: NDArray[np.bool_] | None = None) -> Iterator[ScoreBatch]:
        """Yield batches with all source columns for `self.rows`, or for those of them where `mask` is true."""
        return self.iter_selected_batches(self.rows["row"] if mask is None else self.rows["row"][mask])

    def iter_selected_batches(self, selected: NDArray[np.integer]) -> Iterator[ScoreBatch]:
        """Read the sources again, and yield batches of the rows at the sorted source indices `selected`."""
        start = 0
        for source in self.sources if len(selected) else ():
            for score_batch in source.iter_score_batches():
                row_count = len(score_batch.batch)
                first, last = np.searchsorted(selected, (start, start + row_count))
                if last - first == row_count:
                    yield score_batch
                elif last > first:
                    indices = selected[first:last] - start
                    yield score_batch.nest_batch(score_batch.batch.take(indices), indices)
                start += row_count

    def filter_rows(self, mask: NDArray[np.bool_]) -> ScoreTable:
        """Return a table with only the rows where `mask` is true, and their asks."""
        if mask.all():
            return self
        is_selected = mask[self.asks["row"]]
        asks = {name: column[is_selected] for name, column in self.asks.items()}
        asks["row"] = (mask.cumsum(dtype=np.int32) - 1)[asks["row"]]
        return dataclasses.replace(self, rows={name: column[mask] for name, column in self.rows.items()}, asks=asks)


def load_scores(sources: Sequence[Source], overrides: MetadataOverrides | None = None) -> ScoreTable:
    """Return all rows of `sources` as one `ScoreTable`, with `overrides` applied to the call metadata.

    Raise `SidestepError` if all sources are empty. An individual source, such as a shard of a bulk job, may be empty.
    """
    loader = _ScoreLoader(overrides)
    for source in sources:
        loader.read_source(source)
    if not loader.transcripts:
        raise SidestepError(f"{sources[0].name}: the table has no rows.")
    rows = {name: np.concatenate(loader.rows.pop(name)) for name in list(loader.rows)}
    asks = {name: np.concatenate(loader.asks.pop(name)) for name in list(loader.asks)}
    rows["row"] = np.arange(len(rows["label"]), dtype=np.int32)
    transcripts = [
        dataclasses.replace(call, extra={name: cell for name, cell in call.extra.items() if name not in loader.varying})
        for call in loader.transcripts
    ]
    return ScoreTable(sources, rows, asks, transcripts, list(loader.names))


class _ScoreLoader:
    def __init__(self, overrides: MetadataOverrides | None) -> None:
        self._overrides = overrides
        self._transcript_indices: dict[Hashable, int] = {}
        self.rows: dict[str, list[NDArray[Any]]] = defaultdict(list)
        self.asks: dict[str, list[NDArray[Any]]] = defaultdict(list)
        self.row_count = 0
        self.transcripts: list[CallMetadata] = []
        self.names: dict[str, int] = {}
        self.varying: set[str] = set()

    def read_source(self, source: Source) -> None:
        first_rows: dict[str, tuple[int, Row]] = {}
        local_indices = []
        for score_batch in source.iter_score_batches():
            reject_ask_level(source.name, score_batch.batch.schema.names)
            if not score_batch.find_column("label"):
                raise SidestepError(
                    f"{source.name}: has no `label` column, so it has no scores. Create them with `sidestep score`."
                )
            local_indices.append(self._index_transcripts(score_batch, first_rows))
            for name, column in score_batch.read_arrays().items():
                self.rows[name].append(column)
            for name in _NAME_COLUMNS:
                self.rows[name].append(score_batch.encode_column(name, self._encode_name))
            self._read_asks(score_batch)
        parsed = MetadataReader(source.name).parse_rows(row for _, row in first_rows.values())
        indices = np.array([self._add_transcript(source.name, *row) for row in parsed], np.int32)
        self.rows["transcript"] += [indices[codes] for codes in local_indices]

    def _add_transcript(self, file_name: str, metadata: Row, extra: Row) -> int:
        """Return the index of the transcript with `metadata`, adding it if new, and merge the `extra` columns into it.

        `file_name` is the default `source`. The rows of one transcript can be in several files.
        """
        fields = {key: cell for key, cell in metadata.items() if key in CALL_COLUMNS and not is_missing(str(cell))}
        call = dataclasses.replace(CallMetadata(source=file_name, extra=extra), **fields)
        if self._overrides and (override := self._overrides.find_override(call.source or file_name)):
            call = override.apply_to(call)
        identity = (*(getattr(call, name) for name in CALL_COLUMNS if name != "source"), get_capital_iq_id(call))
        key = (fields.get("source") if any(identity) else call.source, identity)
        index = self._transcript_indices.setdefault(key, len(self.transcripts))
        if index == len(self.transcripts):
            self.transcripts.append(call)
        else:
            known = self.transcripts[index]
            shared_names = known.extra.keys() & call.extra.keys()
            self.varying.update(name for name in shared_names if not _is_same_text(known.extra[name], call.extra[name]))
            self.transcripts[index] = dataclasses.replace(known, extra={**call.extra, **known.extra})
        return index

    def _read_asks(self, score_batch: ScoreBatch) -> None:
        has_asks, asks = read_ask_arrays(score_batch, self._encode_name)
        asks["row"] += self.row_count
        self.row_count += len(has_asks)
        self.rows["has_asks"].append(has_asks)
        for name, column in asks.items():
            self.asks[name].append(column)

    def _encode_name(self, name: str) -> int:
        return self.names.setdefault(name, len(self.names))

    def _index_transcripts(self, score_batch: ScoreBatch, first_rows: dict[str, tuple[int, Row]]) -> Codes:
        """Add each new transcript in `score_batch` to `first_rows`, and return each row's transcript index there.

        Only the first row of a transcript in the batch is converted to Python objects.
        """
        key_parts = (score_batch.read_text(field).fill_null("") for field in _TRANSCRIPT_COLUMNS)
        keys = pc.binary_join_element_wise(*key_parts, "\x1f").dictionary_encode()
        key_indices = keys.indices.to_numpy()
        _, first_indices = np.unique(key_indices, return_index=True)

        identifying = {score_batch.find_column(field) for field in _TRANSCRIPT_COLUMNS}
        excluded = {score_batch.find_column(name) for name in _PER_PAIR_COLUMNS} | self.varying
        excluded.update(find_ask_summary_columns(score_batch.batch.schema.names))
        retained = [name for name in score_batch.batch.schema.names if name not in excluded]
        extra_columns = [name for name in retained if name not in identifying]
        for name in extra_columns:
            cells = score_batch.read_text(name)
            if not cells.take(first_indices[key_indices]).equals(cells):
                self.varying.add(name)

        indices = []
        rows = score_batch.batch.select(retained).take(first_indices).to_pylist()
        for key, row in zip(keys.dictionary.to_pylist(), rows, strict=True):
            index, first = first_rows.setdefault(key, (len(first_rows), row))
            if first is not row:
                self.varying.update(name for name in extra_columns if not _is_same_text(first.get(name), row[name]))
            indices.append(index)
        return np.asarray(np.array(indices, np.int32)[key_indices])


def _replace_string_views(data_type: pa.DataType) -> pa.DataType:
    """Return `data_type` with plain strings in place of the string views of Polars, which `take` does not support."""
    if pa.types.is_struct(data_type):
        return pa.struct([field.with_type(_replace_string_views(field.type)) for field in data_type])
    if pa.types.is_large_list(data_type):
        return pa.large_list(_replace_string_views(data_type.value_type))
    return pa.string() if pa.types.is_string_view(data_type) else data_type


def _is_same_text(first: object, second: object) -> bool:
    return convert_to_text(first) == convert_to_text(second)
