"""Reading the ids, labels and probabilities of a labelled table."""

from collections import Counter
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from sidestep import tables
from sidestep.entities.normalization import normalize_text
from sidestep.errors import SidestepError
from sidestep.records import Label, Pair
from sidestep.stats.metrics import LABELS, Codes, Floats, encode_labels
from sidestep.tables import cell_parsing
from sidestep.tables.column_names import METADATA_ALIASES, format_name_list
from sidestep.tables.pairs import ColumnMapping, parse_pairs
from sidestep.tables.readers.dataframes import read_dataframe
from sidestep.tables.readers.reader import parse_tables
from sidestep.tables.table_stream import TableStream

_SUM_TOLERANCE = 0.02  # Probabilities may have been rounded to two decimal places.
_COMPARED_CHARACTERS = 30_000  # Excel truncates a cell at 32,767 characters.
_NO_TEXT = ColumnMapping(question_column="(no question)", answer_column="(no answer)")


@dataclass(frozen=True, slots=True, eq=False)
class MemoryTable:
    """A data frame or a list of dicts, and its `name` in messages."""

    name: str
    frame: Any


type LabelSource = str | Path | MemoryTable


class LabelFile:
    """A table that is read once, so `source` may be standard input. A join requires an id column or the text."""

    def __init__(self, source: LabelSource, mapping: ColumnMapping | None = None) -> None:
        self._mapping = mapping or ColumnMapping()
        if isinstance(source, MemoryTable):
            self.name, self._rows = source.name, list(read_dataframe(source.frame, source.name).rows)
        else:
            self.name = "standard input" if str(source) == "-" else str(source)
            self._rows = list(parse_tables(source, lambda table: table.rows, self._mapping.explicit_columns))
        self.columns: list[str] = list(dict.fromkeys(chain.from_iterable(self._rows)))
        self.has_text = bool(self._mapping.explicit_columns) or all(self._mapping.find_columns(self.columns))
        self._id_column = self.find_column(*METADATA_ALIASES["id"])
        if not self._rows:
            raise SidestepError(f"{self.name}: the table has no rows.")
        if not (self._id_column or self.has_text):
            raise SidestepError(
                f"{self.name}: has no id column, nor a question and an answer, and rows are never joined by their "
                f"order. Its columns are: {format_name_list(self.columns)}."
            )

    def find_column(self, *names: str) -> str | None:
        """Return the first of the columns `names` that the file has, or None."""
        return tables.find_column(self.columns, *names)

    def require_column(self, names: Sequence[str], option: str) -> str:
        """Return the first existing column of `names`, or raise `SidestepError`.

        If `names` has several entries, the message suggests the command-line `option`.
        """
        if column := self.find_column(*names):
            return column
        expected = f"column named {names[0]!r}" if len(names) == 1 else f"label column; name it with {option}"
        raise SidestepError(f"{self.name}: has no {expected}. Its columns are: {format_name_list(self.columns)}.")

    def get_cells(self, column: str) -> list[Any]:
        """Return the cells of `column`, unconverted."""
        return [row.get(column) for row in self._rows]

    def read_texts(self, *names: str) -> list[str | None]:
        """Return the first existing column of `names` as text, with None for a blank cell or a missing column."""
        column = self.find_column(*names)
        if column is None:
            return [None] * len(self._rows)
        texts = (cell_parsing.convert_to_text(row.get(column)) for row in self._rows)
        return [text if text and not text.isspace() else None for text in texts]

    @cached_property
    def scored_by(self) -> list[str]:
        """Return the distinct names in the `model` column if `score` wrote the file, else an empty list."""
        is_scored = self.find_column("label") and self.find_column("skipped")
        return [model for model in dict.fromkeys(self.read_texts("model")) if model] if is_scored else []

    @cached_property
    def pairs(self) -> list[Pair]:
        """Return a pair per row, with the ids that `score` assigns, and empty text if `has_text` is false."""
        mapping = self._mapping if self.has_text else _NO_TEXT
        columns = self.columns if self.has_text else _NO_TEXT.explicit_columns
        return list(parse_pairs(TableStream(self.name, columns, iter(self._rows)), mapping, self.name))

    @cached_property
    def ids(self) -> list[str]:
        """Return each row's id, derived from its text if absent. Raise `SidestepError` if a row has neither."""
        ids = self.read_texts(*METADATA_ALIASES["id"])
        if None not in ids:
            return [str(id_) for id_ in ids]
        if not self.has_text:
            raise SidestepError(f"{self.name}: row {ids.index(None) + 1} has no id.")
        return [pair.id for pair in self.pairs]

    def map_ids_to(self, other: LabelFile) -> list[str]:
        """Return the id that each row has in `other`. If either file has no id column, match rows by text."""
        if self._is_joined_by_id(other):
            other_ids = {id_.strip(): id_ for id_ in other.ids}
            return [other_ids.get(id_.strip(), id_) for id_ in self.ids]
        ids_by_text = dict(zip(other._text_keys, other.ids, strict=True))
        return [ids_by_text.get(key, f"{self.name}:{row}") for row, key in enumerate(self._text_keys, start=1)]

    def check_same_texts(self, other: LabelFile) -> None:
        """Raise `SidestepError` if an id has another question or answer in `other`, ignoring case and punctuation."""
        if other is self or not self._is_joined_by_id(other):
            return
        other_rows = {id_.strip(): row for row, id_ in enumerate(other.ids)}
        columns = list(zip(("question", "answer"), self._list_texts(other), other._list_texts(self), strict=True))
        for row, id_ in enumerate(self.ids):
            if (other_row := other_rows.get(id_.strip())) is None:
                continue
            for field, texts, other_texts in columns:
                if _are_different_texts(texts[row], other_texts[other_row]):
                    raise SidestepError(
                        f"{self._describe_row(row)} has the {field} {texts[row][:80]!r}, but "
                        f"{other._describe_row(other_row)} has {other_texts[other_row][:80]!r}. An id must name the "
                        "same pair in both. To join by text, remove the id column from one of them."
                    )

    def read_labels(self, column: str) -> Codes:
        """Return the labels in `column`. An empty cell or `no_question` is `NO_LABEL`; an unknown value is an error."""
        texts = self.read_texts(column)
        label_by_text: dict[str | None, Label | None] = {}
        for text in dict.fromkeys(texts):
            try:
                label_by_text[text] = cell_parsing.parse_label(text or "")
            except ValueError:
                raise SidestepError(
                    f"{self._describe_row(texts.index(text))}: unknown label {str(text)[:60]!r} in column {column}. "
                    f"A label is {', '.join(LABELS)}, or empty."
                ) from None
        return encode_labels(map(label_by_text.__getitem__, texts))

    def read_probabilities(self) -> Floats:
        """Return the `p_` columns as a (row, label) matrix, with NaN for empty cells or if any column is absent.

        Raise `SidestepError` if a row has a negative value, or its sum differs from 1 by more than `_SUM_TOLERANCE`.
        """
        columns = [self.find_column(f"p_{label}") for label in LABELS]
        if not all(columns):
            return np.full((len(self._rows), len(LABELS)), np.nan)
        probabilities = np.stack([self._read_numbers(str(column)) for column in columns], axis=1)
        is_invalid = (probabilities < 0).any(axis=1) | (np.abs(probabilities.sum(axis=1) - 1) > _SUM_TOLERANCE)
        if is_invalid.any():
            row = int(is_invalid.argmax())
            raise SidestepError(
                f"{self._describe_row(row)}: {probabilities[row].tolist()} are not probabilities that sum to 1."
            )
        return probabilities

    def require_text(self) -> None:
        """Raise `SidestepError` unless the file has question and answer columns."""
        self._mapping.require_columns(TableStream(self.name, self.columns, iter(())))

    def _is_joined_by_id(self, other: LabelFile) -> bool:
        return bool(self._id_column and other._id_column) or not (self.has_text and other.has_text)

    def _list_texts(self, other: LabelFile) -> list[list[str]]:
        """Return the questions and the answers, empty without such a column. `other` may name custom columns."""
        own_columns, named_columns = (file._mapping.find_columns(self.columns) for file in (self, other))
        columns = (
            named or own if other._mapping.explicit_columns else own
            for own, named in zip(own_columns, named_columns, strict=True)
        )
        return [[cell_parsing.extract_text(row.get(column or "")) for row in self._rows] for column in columns]

    def _read_numbers(self, column: str) -> Floats:
        with suppress(ValueError, TypeError):
            return np.fromiter((row.get(column) for row in self._rows), float)
        numbers = []
        for row, text in enumerate(self.read_texts(column)):
            try:
                numbers.append(cell_parsing.parse_number(text or ""))
            except ValueError:
                raise SidestepError(
                    f"{self._describe_row(row)}: {str(text)[:60]!r} in {column} is not a number."
                ) from None
        return np.array(numbers, float)

    def _describe_row(self, row: int) -> str:
        row_id = self.read_texts(*METADATA_ALIASES["id"])[row]
        return f"{self.name}: row {row + 1}" + (f" (id {row_id})" if row_id else "")

    @cached_property
    def _text_keys(self) -> list[Hashable]:
        """Return a join key per row: its whitespace-normalized question and answer, and their occurrence number."""
        counts: Counter[tuple[str, str]] = Counter()
        keys: list[Hashable] = []
        for pair in self.pairs:
            text = " ".join(pair.question.split()), " ".join(pair.answer.split())
            counts[text] += 1
            keys.append((text, counts[text]))
        return keys


def _are_different_texts(first: str, second: str) -> bool:
    """Return whether `first` and `second` are non-empty and unequal after truncation and `normalize_text`."""
    if first == second:
        return False
    first, second = (normalize_text(text[:_COMPARED_CHARACTERS]) for text in (first, second))
    return bool(first and second) and first != second
