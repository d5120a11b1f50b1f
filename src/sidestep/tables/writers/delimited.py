"""Writer for CSV and TSV."""

from collections.abc import Iterable
from itertools import chain
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from sidestep.tables.arrow import flatten_array
from sidestep.tables.readers.delimited import FORMULA_PATTERN
from sidestep.tables.schemas import build_empty_batch

_NUMBER_PATTERN = r"^[+-]?[0-9]*\.?[0-9]+([eE][+-]?[0-9]+)?$"


def write_delimited(batches: Iterable[pa.RecordBatch], schema: pa.Schema, sink: IO[bytes], delimiter: str) -> None:
    """Write `batches` with `schema` to `sink` as UTF-8 text separated by `delimiter`.

    Text that a spreadsheet would evaluate as a formula is prefixed with an apostrophe.
    """
    names = ["'" + name if FORMULA_PATTERN.match(name) else name for name in schema.names]
    for index, batch in enumerate(chain([build_empty_batch(schema)], batches)):
        escaped = pa.RecordBatch.from_arrays([_escape_formulas(flatten_array(array)) for array in batch.columns], names)
        csv.write_csv(escaped, sink, csv.WriteOptions(include_header=index == 0, delimiter=delimiter))


def _escape_formulas(array: pa.Array) -> pa.Array:
    if not (pa.types.is_string(array.type) or pa.types.is_large_string(array.type)):
        return array
    is_number = pc.match_substring_regex(array, _NUMBER_PATTERN)
    is_formula = pc.and_not(pc.match_substring_regex(array, FORMULA_PATTERN.pattern), is_number)
    return pc.if_else(is_formula, pc.binary_replace_slice(array, 0, 0, "'"), array) if is_formula.true_count else array
