"""Table input and output.

Each format imports its library on first use, so scoring a transcript imports none of them.
"""

from sidestep.io.encoding import decode_text
from sidestep.tables.asks import check_level, require_asks
from sidestep.tables.column_names import find_column
from sidestep.tables.output_columns import build_pair_batches, build_pair_row, build_verdict_batches, build_verdict_row
from sidestep.tables.provenance import Provenance
from sidestep.tables.readers.reader import read_batches, read_pairs, read_table
from sidestep.tables.result_table import ResultTable
from sidestep.tables.unscored import UnscoredPairs
from sidestep.tables.writers.output_paths import check_output, is_file_output, is_html_output, resolve_output_format
from sidestep.tables.writers.writer import (
    build_score_batches,
    build_score_rows,
    dump_batches,
    write_batches,
    write_pairs,
    write_rows,
    write_verdicts,
)

__all__ = [
    "Provenance",
    "ResultTable",
    "UnscoredPairs",
    "build_pair_batches",
    "build_pair_row",
    "build_score_batches",
    "build_score_rows",
    "build_verdict_batches",
    "build_verdict_row",
    "check_level",
    "check_output",
    "decode_text",
    "dump_batches",
    "find_column",
    "is_file_output",
    "is_html_output",
    "read_batches",
    "read_pairs",
    "read_table",
    "require_asks",
    "resolve_output_format",
    "write_batches",
    "write_pairs",
    "write_rows",
    "write_verdicts",
]
