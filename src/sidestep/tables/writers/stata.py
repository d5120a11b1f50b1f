"""Writer for Stata files. It requires the `stata` extra."""

import json
import re
import struct
import warnings
from collections.abc import Iterable, Sequence
from typing import IO, Any

import pandas as pd
import pyarrow as pa
from pandas.io.stata import StataWriterUTF8

from sidestep.tables.cell_parsing import MAX_EXACT_INTEGER, convert_to_text
from sidestep.tables.column_names import deduplicate_names
from sidestep.tables.provenance import Provenance
from sidestep.tables.table_stream import FORMAT_VERSION, VERSION_KEY

_MAX_NAME_LENGTH = 32
_MAX_FIXED_WIDTH = 80
_MAX_LABEL_LENGTH = 80
_MAX_NOTE_BYTES = 67_783
_CHARACTERISTIC_NAME_BYTES = 129


def write_stata(batches: Iterable[pa.RecordBatch], schema: pa.Schema, sink: IO[bytes], provenance: Provenance) -> None:
    """Write `batches` to `sink` as a Stata 14+ file, with `provenance` as notes.

    Column names in `schema` that are invalid in Stata are replaced.
    """
    table = pa.Table.from_batches(list(batches), schema)
    valid_names = [re.sub(r"^(?=\d|$)|\W+", "_", name) for name in schema.names]
    names = deduplicate_names(valid_names, max_length=_MAX_NAME_LENGTH)
    frame = pd.DataFrame(dict(zip(names, map(_convert_to_series, table.columns), strict=True)))
    text_columns = [name for name in names if frame[name].dtype == object]
    labels = [provenance.get_variable_label(name)[:_MAX_LABEL_LENGTH] for name in schema.names]
    with warnings.catch_warnings(action="ignore", category=pd.errors.InvalidColumnName):  # Reserved words get a `_`.
        _StataWriterWithNotes(
            sink,
            frame,
            notes=_build_notes(provenance),
            version=118,
            write_index=False,
            data_label=f"{VERSION_KEY} {FORMAT_VERSION}",
            variable_labels=dict(zip(names, labels, strict=True)),
            convert_strl=[name for name in text_columns if any(len(text) > _MAX_FIXED_WIDTH for text in frame[name])],
            convert_dates={new: "td" for new, field in zip(names, schema, strict=True) if pa.types.is_date(field.type)},
        ).write_file()


def _build_notes(provenance: Provenance) -> list[str]:
    fields = provenance.to_dict()
    options = json.dumps(fields.pop("options"), ensure_ascii=False)
    return [*(f"sidestep {name}: {value}" for name, value in fields.items() if value), f"sidestep options: {options}"]


class _StataWriterWithNotes(StataWriterUTF8):  # type: ignore[misc]
    """Adds dataset notes, which pandas cannot write. Stata stores them as the characteristics `_dta[noteN]`."""

    def __init__(self, sink: IO[bytes], frame: Any, notes: Sequence[str], **options: Any) -> None:
        super().__init__(sink, frame, byteorder="little", **options)
        self._notes = notes

    def _write_characteristics(self) -> None:
        records = []
        for number, text in enumerate([str(len(self._notes)), *self._notes]):  # `note0` is the note count.
            names = (name.ljust(_CHARACTERISTIC_NAME_BYTES, b"\0") for name in (b"_dta", b"note%d" % number))
            content = text.encode(errors="replace")[:_MAX_NOTE_BYTES].decode(errors="ignore").encode()
            record = b"".join(names) + content + b"\0"
            records.append(self._tag(struct.pack("<I", len(record)) + record, "ch"))
        self._update_map("characteristics")
        self._write_bytes(self._tag(b"".join(records), "characteristics"))


def _convert_to_series(column: pa.ChunkedArray) -> Any:
    """Convert `column` to a pandas Series of a Stata-compatible dtype, or of strings if no dtype is lossless."""
    data_type = column.type
    if pa.types.is_date(data_type) or (pa.types.is_timestamp(data_type) and data_type.tz is None):
        return column.cast(pa.timestamp("ms"), safe=False).to_pandas()
    if pa.types.is_integer(data_type) or pa.types.is_boolean(data_type) or pa.types.is_floating(data_type):
        numbers = column.cast(pa.float64(), safe=False).to_pandas()
        if pa.types.is_floating(data_type):
            return numbers.where(numbers.abs() < float("inf"))
        if not (numbers.abs() >= MAX_EXACT_INTEGER).any():
            return numbers if (numbers.abs() > 2**30).any() else numbers.astype("Int32")
    return pd.Series([(convert_to_text(cell) or "").replace("\0", "") for cell in column.to_pylist()], dtype=object)
