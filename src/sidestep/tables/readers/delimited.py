"""Reader for CSV and TSV, and the CSV dialect sniffer."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from operator import itemgetter
from typing import TYPE_CHECKING

from sidestep.errors import SidestepError
from sidestep.io.encoding import describe_misdecoded_line, is_misdecoded, iter_lines
from sidestep.tables.readers.header_detection import find_header, is_plausible_header, read_grid, split_header
from sidestep.tables.readers.row_validation import CsvRow, RowValidator
from sidestep.tables.table_stream import HEADER_SEARCH_ROWS, ReadOptions, TableConfidence, TableStream

if TYPE_CHECKING:
    from _csv import Reader

MAX_CELL_CHARACTERS = 32 * 2**20
FORMULA_PATTERN = re.compile(r"^'*[=+\-@\t\r]")
"""Text that a spreadsheet evaluates unless an apostrophe precedes it.

Leading apostrophes match too, so the reader can always remove exactly the one that the writer added.
"""
_DELIMITERS = ",\t;|~^:"
_SAMPLE_CHARACTERS = 2**18
_SEP_DIRECTIVE = re.compile(r'"?sep=(.)"?[\t,;]*\s*', re.IGNORECASE)
_MARKDOWN_RULE = re.compile(r"\|?(?: *:?-{3,}:? *\|)+(?: *:?-{3,}:?)?\s*")


@dataclass(frozen=True, slots=True)
class CsvFormat:
    """The dialect and the header of delimited text."""

    delimiter: str
    is_quoted: bool
    header: Sequence[str]
    known_name_count: int
    regular_fraction: float
    """The fraction of the sampled rows that have as many cells as `header`."""

    @property
    def confidence(self) -> TableConfidence:
        """Return the `TableConfidence` that the sampled text is a table and not prose."""
        is_regular = is_plausible_header(self.header) and self.regular_fraction >= 0.9 and self.delimiter != ":"
        return TableConfidence.REGULAR if is_regular or self.known_name_count >= 2 else TableConfidence.UNCERTAIN


def sniff_csv(lines: Sequence[str], expected_columns: Sequence[str] = ()) -> CsvFormat:
    """Return the `CsvFormat` with the highest-ranked dialect for `lines`, the first lines of a file.

    Dialects are ranked by the known and `expected_columns` names in their header, then by regular row widths. Excel's
    `sep=` directive on the first line sets the delimiter. `header` is empty if no row can be parsed.
    """
    delimiters = _DELIMITERS
    if lines and (directive := _SEP_DIRECTIVE.fullmatch(lines[0])):
        delimiters, lines = directive[1], lines[1:]
    dialects = [*((delimiter, True) for delimiter in delimiters), ("\t", False)]
    return max(
        (_evaluate_dialect(lines, delimiter, is_quoted, expected_columns) for delimiter, is_quoted in dialects),
        key=lambda result: (result.known_name_count, is_plausible_header(result.header), result.regular_fraction),
    )


def read_delimited(text: io.TextIOWrapper, options: ReadOptions) -> TableStream:
    """Return a `TableStream` over the delimited `text`. Cells remain strings, preserving `007` and long ids."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    lines = iter_lines(text, options.name)
    sample, character_count = [], 0
    for line in lines:
        sample.append(line)
        if (character_count := character_count + len(line)) > _SAMPLE_CHARACTERS:
            break
    csv_format = sniff_csv(sample, options.expected_columns)
    if sample and _SEP_DIRECTIVE.fullmatch(sample[0]):
        sample[0] = "\n"  # An empty line preserves the line numbers.
    if csv_format.delimiter == "|" and len(sample) > 1 and _MARKDOWN_RULE.fullmatch(sample[1]):
        options.on_row_error(f"{options.name}: line 2 is the header rule of a Markdown table. Save the table as CSV.")
        sample[1] = "\n"
    all_rows = _parse_rows(chain(sample, lines), csv_format, text.encoding, options)
    header, rows = split_header(all_rows, itemgetter(1), options)
    grid = RowValidator(header, csv_format.delimiter, options).filter_rows(rows)
    return read_grid(header[1], grid, options, csv_format.confidence)


def _create_reader(lines: Iterable[str], delimiter: str, is_quoted: bool) -> Reader:
    if is_quoted:
        return csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=delimiter != "\t")
    return csv.reader(lines, delimiter=delimiter, quoting=csv.QUOTE_NONE)


def _evaluate_dialect(
    lines: Sequence[str], delimiter: str, is_quoted: bool, expected_columns: Sequence[str]
) -> CsvFormat:
    rows: list[list[str]] = []
    error_count = 0
    reader = _create_reader(lines, delimiter, is_quoted)
    while len(rows) + error_count < HEADER_SEARCH_ROWS:
        try:
            rows.extend(islice(filter(any, reader), HEADER_SEARCH_ROWS - len(rows)))
            break
        except csv.Error:
            error_count += reader.line_num < len(lines)  # The sample can end inside a quoted cell.
    if not rows:
        return CsvFormat(delimiter, is_quoted, (), 0, 0.0)
    header_index, known_name_count = find_header(rows, expected_columns)
    header, widths = rows[header_index], Counter(map(len, rows[header_index:]))
    regular_fraction = widths[len(header)] / (widths.total() + error_count)
    return CsvFormat(delimiter, is_quoted, header, known_name_count, regular_fraction)


def _parse_rows(lines: Iterable[str], csv_format: CsvFormat, encoding: str, options: ReadOptions) -> Iterator[CsvRow]:
    """Parse `lines` in `csv_format`, and yield each row's line number, cells and raw text.

    Formula escapes are removed. A row that is malformed or invalid in `encoding` is reported to `options.on_row_error`
    and skipped.
    """
    row_lines: list[str] = []

    def record_line(line: str) -> str:
        row_lines.append(line)
        return line

    reader = _create_reader(map(record_line, lines), csv_format.delimiter, csv_format.is_quoted)
    while True:
        line_number = reader.line_num + 1
        row_lines.clear()
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if "field limit" in str(error):
                raise SidestepError(
                    f"{options.name}: line {line_number} has a cell over the limit of {MAX_CELL_CHARACTERS >> 20} MB."
                ) from error
            span = f"lines {line_number} to" if reader.line_num > line_number else "line"
            options.on_row_error(
                f"{options.name}: {span} {reader.line_num}: a quote is not closed, or not doubled in a cell ({error})."
            )
            continue
        if is_misdecoded(text := "".join(row_lines), encoding):
            offset = [is_misdecoded(line, encoding) for line in row_lines].index(True)
            options.on_row_error(describe_misdecoded_line(options.name, line_number + offset))
        else:
            cells = [cell[1:] if cell and cell[0] == "'" and FORMULA_PATTERN.match(cell) else cell for cell in cells]
            yield line_number, cells, text
