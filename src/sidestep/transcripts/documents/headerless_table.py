"""Read a CSV of turns that has no header row, identifying the speaker and text columns by their contents."""

import csv
import io
from itertools import islice

from sidestep.transcripts.person_names import is_name, is_placeholder

_MIN_WIDTHS = {",": 2, ";": 2, "\t": 3}
"""The minimum column count for each delimiter. `Name<tab>text` lines are read as plain text."""
_MIN_ROW_COUNT, _SAMPLE_ROW_COUNT = 4, 50
_SAMPLE_LENGTH = 2**18
_MIN_NAME_FRACTION = 0.8


def parse_headerless_turns(text: str) -> list[dict[str, str]] | None:
    """Return a `speaker` and `text` record for each row of `text`, or None if it is not a table of turns."""
    for delimiter, min_width in _MIN_WIDTHS.items():
        try:
            sample = list(islice(_parse_rows(text[:_SAMPLE_LENGTH], delimiter), _SAMPLE_ROW_COUNT))[:-1]
            if len(sample) < _MIN_ROW_COUNT or len(sample[0]) < min_width or len(set(map(len, sample))) > 1:
                continue
            if indices := _find_turn_columns(list(zip(*sample, strict=True))):
                return [{key: row[index] for key, index in indices.items()} for row in _parse_rows(text, delimiter)]
        except csv.Error, IndexError:
            continue
    return None


def _parse_rows(text: str, delimiter: str) -> filter[list[str]]:
    return filter(any, csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))


def _find_turn_columns(columns: list[tuple[str, ...]]) -> dict[str, int] | None:
    """Return the `speaker` and `text` indices in `columns`, or None if no column has recurring names.

    The text column is the longest, and the speaker column has the most distinct, recurring names.
    """
    text_index = max(range(len(columns)), key=lambda index: sum(map(len, columns[index])))
    name_counts = {
        index: len(set(cells))
        for index, cells in enumerate(columns)
        if index != text_index
        and 1 < len(set(cells)) < len(cells)
        and sum(is_name(cell) or is_placeholder(cell) for cell in cells) >= _MIN_NAME_FRACTION * len(cells)
    }
    return {"speaker": max(name_counts, key=name_counts.__getitem__), "text": text_index} if name_counts else None
