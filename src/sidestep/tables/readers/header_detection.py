"""Header detection in a grid of cells, as CSV files and workbooks store it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import batched, chain, islice
from typing import Any

from sidestep.errors import SidestepError
from sidestep.tables.column_names import (
    ANSWER_ALIASES,
    KNOWN_NAMES,
    QUESTION_ALIASES,
    deduplicate_names,
    normalize_name,
)
from sidestep.tables.table_stream import (
    BATCH_ROWS,
    HEADER_SEARCH_ROWS,
    MAX_COLUMNS,
    ColumnBatch,
    ReadOptions,
    TableConfidence,
    TableStream,
    is_blank,
)

type Grid = Iterable[Sequence[Any]]
"""The cells of each row."""

_MAX_NAME_LENGTH = 120


def find_header(rows: Sequence[Sequence[Any]], expected_columns: Sequence[str] = ()) -> tuple[int, int]:
    """Return the index of the header in `rows`, and the number of known column names in it.

    The header is the row that names the question and answer columns, else the row with the most known names, else the
    first row of about the median width (a title is narrower).
    """
    text_names = {normalize_name(name) for name in (*expected_columns, *QUESTION_ALIASES, *ANSWER_ALIASES)}
    known_names = KNOWN_NAMES | text_names
    widths = [sum(not is_blank(cell) for cell in cells) for cells in rows]
    if not (sorted_widths := sorted(filter(None, widths))):
        return 0, 0
    names_by_row = [{normalize_name(cell) for cell in cells if _is_name(cell)} & known_names for cells in rows]
    best_names = max(names_by_row, key=lambda names: (len(names & text_names) >= 2, len(names)))
    if len(best_names) >= 2:
        return names_by_row.index(best_names), len(best_names)
    median_width = sorted_widths[len(sorted_widths) // 2]
    index = next(index for index, width in enumerate(widths) if width >= max(median_width - 1, min(median_width, 2)))
    return index, len(names_by_row[index])


def is_plausible_header(cells: Sequence[Any]) -> bool:
    """Return whether the non-blank `cells` are two or more short strings."""
    values = [cell for cell in cells if not is_blank(cell)]
    return len(values) >= 2 and all(map(_is_name, values))


def _is_name(cell: object) -> bool:
    return isinstance(cell, str) and len(cell) <= _MAX_NAME_LENGTH


def split_header[R](
    rows: Iterable[R], get_cells: Callable[[R], Sequence[Any]], options: ReadOptions
) -> tuple[R, Iterator[R]]:
    """Return the header row of `rows` and an iterator of the non-blank rows after it.

    `get_cells` returns the cells of a row. Title rows before the header are discarded.
    """
    remaining = (row for row in rows if not all(map(is_blank, get_cells(row))))
    if not (head := list(islice(remaining, HEADER_SEARCH_ROWS))):
        raise SidestepError(f"{options.name}: is empty.")
    header_index, _ = find_header(list(map(get_cells, head)), options.expected_columns)
    return head[header_index], chain(head[header_index + 1 :], remaining)


def read_grid(
    header: Sequence[Any], grid: Grid, options: ReadOptions, confidence: TableConfidence = TableConfidence.CERTAIN
) -> TableStream:
    """Return a `TableStream` with the columns of `header` and the rows of `grid`, skipping repeated headers."""
    names = deduplicate_names(
        [f"column_{number}" if is_blank(cell) else str(cell).strip() for number, cell in enumerate(header, start=1)]
    )
    if len(names) > MAX_COLUMNS:
        raise SidestepError(f"{options.name}: has {len(names):,} columns; the limit is {MAX_COLUMNS:,}.")
    data_rows = _iter_data_rows(grid, header)
    rows = (dict(zip(names, _replace_empty_cells(cells), strict=True)) for cells in data_rows)
    if unnamed := {name for name, cell in zip(names, header, strict=True) if is_blank(cell)}:
        rows = ({name: cell for name, cell in row.items() if name not in unnamed or not is_blank(cell)} for row in rows)
        return TableStream(options.name, [name for name in names if name not in unnamed], rows, confidence=confidence)
    batches = (
        ColumnBatch(len(chunk), dict(zip(names, map(_replace_empty_cells, zip(*chunk, strict=True)), strict=True)))
        for chunk in batched(data_rows, BATCH_ROWS, strict=False)
    )
    return TableStream(options.name, names, rows, confidence=confidence, _column_batches=batches)


def _iter_data_rows(grid: Grid, header: Sequence[Any]) -> Iterator[Sequence[Any]]:
    """Yield the rows of `grid`, padded or truncated and reordered to match `header`.

    Repeated header rows, which concatenated files contain in any case or column order, are skipped.
    """
    width, header_keys = len(header), list(map(_normalize_header_cell, header))
    key_set, indices = set(header_keys), None
    for cells in grid:
        if _normalize_header_cell(cells[0]) in key_set:
            keys = list(map(_normalize_header_cell, cells))
            if sorted(keys) == sorted(header_keys):
                indices = list(map(keys.index, header_keys)) if len(key_set) == width else None
                continue
        fitted = cells if len(cells) == width else [*cells, *[None] * width][:width]
        yield [fitted[index] for index in indices] if indices else fitted


def _replace_empty_cells(cells: Sequence[Any]) -> Sequence[Any]:
    """Return `cells` with None for each empty string."""
    if "" not in cells:
        return cells
    return [None] * len(cells) if cells.count("") == len(cells) else [None if cell == "" else cell for cell in cells]


def _normalize_header_cell(cell: object) -> str:
    return str(cell)[:_MAX_NAME_LENGTH].strip('\ufeff" ').lower()
