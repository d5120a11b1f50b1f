"""Detection of CSV rows that an unquoted delimiter or line break has split."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from sidestep.tables.column_names import ANSWER_ALIASES, QUESTION_ALIASES, find_column
from sidestep.tables.table_stream import HEADER_SEARCH_ROWS, ReadOptions, is_blank

type CsvRow = tuple[int, list[str], str]
"""A row's first line number, its cells, and its raw text."""

_SENTENCE_END = re.compile(r"[.?!\u2026][\"')\]\u2019\u201d]*\s*$")
_THOUSANDS_GROUP = re.compile(r"\d{3}(?: \w|\.$)")
_QUOTING_HINT = "Quote any text that contains the delimiter or a line break."


class RowValidator:
    """Checks the rows under one `header`. Beyond their width, only tables of questions and answers are checked."""

    def __init__(self, header: CsvRow, delimiter: str, options: ReadOptions) -> None:
        _, self._names, header_text = header
        self._delimiter, self._options = delimiter, options
        alias_groups = (QUESTION_ALIASES, ANSWER_ALIASES, *zip(options.expected_columns))
        text_columns = {find_column(self._names, *aliases) for aliases in alias_groups}
        indices = [index for index, name in enumerate(self._names) if name in text_columns]
        self._text_indices = indices if len(indices) > 1 else []
        self._min_width = max(self._text_indices, default=-1) + 1  # Some programs omit trailing empty cells.
        self._has_prose_delimiter = delimiter in ",;:" and f"{delimiter} " not in header_text
        self._split_indices: list[int] = []
        self._is_quoting = False

    def filter_rows(self, rows: Iterable[CsvRow]) -> Iterator[list[str]]:
        """Yield the cells of each valid row in `rows`, and report each malformed row to `options.on_row_error`."""
        remaining = iter(rows)
        self._infer_style(sample := list(islice(remaining, HEADER_SEARCH_ROWS)))
        previous: CsvRow | None = None
        for row in chain(sample, remaining):
            cause = self._find_damage(row)
            if previous and (cause or len(row[1]) < len(self._names)) and self._is_continuation(previous, row, cause):
                self._options.on_row_error(
                    f"{self._options.name}: line {row[0]} appears to continue the text of line {previous[0]} after a "
                    f"line break, so neither is read. {_QUOTING_HINT}"
                )
                previous = None
                continue
            if previous:
                yield previous[1]
            if cause:
                self._options.on_row_error(f"{self._options.name}: line {row[0]} {cause}. {_QUOTING_HINT}")
            previous = None if cause else row
        if previous:
            yield previous[1]

    def _infer_style(self, sample: Sequence[CsvRow]) -> None:
        """Set `_is_quoting` and `_split_indices` from the rows in `sample`.

        `_is_quoting` is whether any cell contains the delimiter. `_split_indices` lists the text columns whose
        delimiter is not usually followed by a space.
        """
        self._is_quoting = any(self._delimiter in cell for _, cells, _ in sample for cell in cells)
        self._split_indices = [
            index
            for index in self._text_indices
            if self._has_prose_delimiter and 2 * sum(self._is_padded(row, index) for row in sample) <= len(sample) + 1
        ]

    def _is_padded(self, row: CsvRow, index: int) -> bool:
        """Return whether the delimiter after cell `index` of `row` separates unquoted cells and precedes a space."""
        _, cells, text = row
        return index + 1 < len(cells) and f"{cells[index]}{self._delimiter} {cells[index + 1]}" in text

    def _find_damage(self, row: CsvRow) -> str | None:
        cells, width = row[1], len(self._names)
        if len(cells) != width and (len(cells) < self._min_width or not all(map(is_blank, cells[width:]))):
            return f"has {len(cells)} cell{'s' * (len(cells) > 1)}, and the header has {width}"
        for index in self._split_indices:
            if index + 1 < len(cells) and self._is_split_sentence(row, index):
                return f"has a {self._delimiter!r} inside a sentence, which ends the column {self._names[index]} early"
        return None

    def _is_split_sentence(self, row: CsvRow, index: int) -> bool:
        before, after = row[1][index], row[1][index + 1]
        if not (before and after) or before[-1] in "?!":
            return False
        if before[-1].isdigit() and _THOUSANDS_GROUP.match(after):
            return f"{before},{after}" in row[2]
        is_unfinished = not self._is_quoting and not _is_sentence_end(before)
        return (after[0].islower() or is_unfinished) and self._is_padded(row, index)

    def _is_continuation(self, previous: CsvRow, row: CsvRow, cause: str | None) -> bool:
        """Return whether `row`, which is short or has the error `cause`, continues the last cell of `previous`."""
        (_, previous_cells, previous_text), (_, cells, text) = previous, row
        if len(previous_cells) - 1 not in self._text_indices or previous_text.rstrip().endswith('"'):
            return False
        if len(previous_cells) < len(self._names):
            # Undamaged short rows are one row only if they add up to the header, and the second has no real answer.
            is_complement = len(previous_cells) + len(cells) - 1 == len(self._names)
            last_text = "" if cause else cells[self._text_indices[-1]]
            has_pair = " " in last_text or _is_sentence_end(last_text) or "?" in text
            return (is_complement and not has_pair) or (bool(cause) and len(cells) <= len(self._names))
        is_prose = not re.search(rf"{re.escape(self._delimiter)}(?! |\d{{3}}\b)", text)
        is_footer = _is_sentence_end(previous_cells[-1]) and not _is_sentence_end(text) and len(cells) == 1
        return bool(cause) and is_prose and not is_footer


def _is_sentence_end(text: str) -> bool:
    return _SENTENCE_END.search(text[-8:]) is not None
