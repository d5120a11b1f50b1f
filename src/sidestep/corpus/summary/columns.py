"""Conversion of one batch of a score table to numpy arrays, independent of file format and cell spelling."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sidestep.errors import SidestepError
from sidestep.records import FAILURE_PREFIX, NON_ANSWER_TACTICS, AskStatus, Label, Tactic, Topic
from sidestep.stats.metrics import Floats
from sidestep.tables import cell_parsing, find_column
from sidestep.tables.arrow import flatten_array
from sidestep.tables.column_names import ANSWER_ALIASES, METADATA_ALIASES, QUESTION_ALIASES

Codes = NDArray[np.integer[Any]]
RowArrays = dict[str, NDArray[Any]]

MISSING_CODE = -1
"""The code of an empty cell."""
LABELS, TACTICS, STATUSES, TOPICS = tuple(Label), tuple(Tactic), tuple(AskStatus), tuple(Topic)

_ALLOWED_VALUES = {
    "label": LABELS,
    "tactic": TACTICS,
    "status": STATUSES,
    "topic": TOPICS,
    "forward_looking": ("true", "false"),
}
_ALIASES = METADATA_ALIASES | {"question": QUESTION_ALIASES, "answer": ANSWER_ALIASES}


class ScoreBatch:
    """A record batch whose columns are looked up by alias. A missing column reads as null."""

    def __init__(self, batch: pa.RecordBatch, name: str, row_numbers: Codes) -> None:
        self.batch = batch
        self._name = name
        self._row_numbers = row_numbers

    def nest_batch(self, batch: pa.RecordBatch, row_indices: Codes) -> ScoreBatch:
        """Return `batch` as a `ScoreBatch` whose errors report the row numbers of the source rows at `row_indices`."""
        return ScoreBatch(batch, self._name, self._row_numbers[row_indices])

    def build_row_error(self, index: int, cause: str) -> SidestepError:
        """Return an error that names the file, the row at `index` and `cause`."""
        return SidestepError(f"{self._name}: row {self._row_numbers[index]}: {cause}.")

    def find_column(self, column: str) -> str | None:
        """Return the name in this batch that matches `column` or one of its aliases, or None."""
        return find_column(self.batch.schema.names, *_ALIASES.get(column, (column,)))

    def read_text(self, column: str) -> pa.Array:
        """Return `column` as a string array, which is all null if the column is absent."""
        name = column if column in self.batch.schema.names else self.find_column(column)
        return flatten_array(self.batch[name]).cast(pa.string()) if name else pa.nulls(len(self.batch), pa.string())

    def encode_column(
        self, column: str, encode: Callable[[str], int], dtype: type[np.integer[Any]] = np.int32
    ) -> Codes:
        """Return a `dtype` array of `encode` applied to each cell of `column`, with `MISSING_CODE` for an empty cell.

        `encode` is called once per distinct value. Raise `SidestepError` if it raises `ValueError`.
        """
        encoded = self.read_text(column).dictionary_encode()
        indices = encoded.indices.fill_null(MISSING_CODE).to_numpy()
        codes = []
        for index, cell in enumerate(encoded.dictionary.to_pylist()):
            try:
                codes.append(MISSING_CODE if cell_parsing.is_missing(cell) else encode(cell.strip()))
            except ValueError:
                raise self._build_cell_error(indices == index, column) from None
        return np.asarray(np.array([*codes, MISSING_CODE], dtype)[indices])

    def read_fractions(self, column: str) -> Floats:
        """Return `column` as floats from 0 to 1, with NaN for an empty cell."""
        name = self.find_column(column)
        if name and pa.types.is_floating(self.batch[name].type):
            values = self.batch[name].to_numpy(zero_copy_only=False).astype(float)
        else:
            values = np.array([_parse_number(cell) for cell in self.read_text(column).to_pylist()], float)
        if (is_invalid := (values < 0) | (values > 1 + 1e-6)).any():
            raise self._build_cell_error(is_invalid, column)
        return np.asarray(np.minimum(values, 1))

    def read_arrays(self) -> RowArrays:
        """Return this batch's numeric per-row arrays by name. `label` and `tactic` index `LABELS` and `TACTICS`."""
        labels = self.encode_column("label", _encode_label, np.int8)
        tactics = self.encode_column("tactic", lambda cell: TACTICS.index(Tactic(cell.lower())), np.int8)
        return {
            "label": labels,
            "tactic": tactics,
            "failed": self.encode_column("skipped", lambda cell: cell.startswith(FAILURE_PREFIX)) == 1,
            "evasion": self._read_evasion(labels),
            "non_answer": self._read_non_answer(labels, tactics).astype(np.float32),
            "words": self._count_words("answer"),
            "question_words": self._count_words("question"),
            "position": self.encode_column("position", lambda cell: cell_parsing.parse_integer(cell) or MISSING_CODE),
            "text": self._hash_texts(),
            "id": np.fromiter((hash(cell or "") for cell in self.read_text("id").to_pylist()), np.int64),  # 0 if empty.
        }

    def _hash_texts(self) -> Codes:
        """Return a hash of each row's question and answer, which is 0 if both are empty."""
        questions, answers = (self.read_text(name).fill_null("").to_pylist() for name in ("question", "answer"))
        texts = zip(questions, answers, strict=True)
        return np.fromiter((hash(pair) if any(pair) else 0 for pair in texts), np.int64, len(self.batch))

    def _count_words(self, column: str) -> NDArray[np.float32]:
        """Return the word count of each cell of `column`, or NaN if it is absent. Faster than Arrow's `split`."""
        if not self.find_column(column):
            return np.full(len(self.batch), np.nan, np.float32)
        texts = self.read_text(column).fill_null("")
        _, offset_buffer, byte_buffer = texts.buffers()
        offsets = np.frombuffer(offset_buffer, np.int32, len(texts) + 1, 4 * texts.offset)
        is_visible = np.frombuffer(byte_buffer or b"", np.uint8)[offsets[0] : offsets[-1]] > ord(" ")
        offsets = offsets - offsets[0]
        is_word_start = np.empty_like(is_visible)
        np.greater(is_visible[1:], is_visible[:-1], out=is_word_start[1:])
        cell_starts = offsets[offsets < len(is_visible)]
        is_word_start[cell_starts] = is_visible[cell_starts]
        counts = [np.count_nonzero(is_word_start[start:end]) for start, end in pairwise(offsets.tolist())]
        return np.array(counts, np.float32)

    def _read_evasion(self, labels: Codes) -> Floats:
        """Return the `evasion` column, with missing values derived from the probabilities, or else from `labels`."""
        evasion = self.read_fractions("evasion")
        if np.isnan(evasion[labels != MISSING_CODE]).any():
            expected = self.read_fractions("p_intermediate") / 2 + self.read_fractions("p_fully_evasive")
            evasion = _fill_nan(_fill_nan(evasion, np.minimum(expected, 1)), labels / 2)
        return evasion

    def _read_non_answer(self, labels: Codes, tactics: Codes) -> Floats:
        """Return `p_non_answer`, with missing values set to 1 for a non-answer tactic in `tactics` and otherwise 0.

        A missing value stays NaN if the row has no tactic and its entry in `labels` is not `direct`.
        """
        is_non_answer = np.isin(tactics, [TACTICS.index(tactic) for tactic in NON_ANSWER_TACTICS])
        is_known = (tactics != MISSING_CODE) | (labels == LABELS.index(Label.DIRECT))
        return _fill_nan(self.read_fractions("p_non_answer"), np.where(is_known, is_non_answer, np.nan))

    def _build_cell_error(self, is_invalid: NDArray[np.bool_], column: str) -> SidestepError:
        row = int(is_invalid.argmax())
        allowed = _ALLOWED_VALUES.get(column)
        expected = f"one of {', '.join(allowed)}" if allowed else "a number from 0 to 1"
        cell = self.read_text(column)[row].as_py()[:40]
        return self.build_row_error(row, f"{column} is {cell!r}, not {expected}")


def _encode_label(cell: str) -> int:
    label = cell_parsing.parse_label(cell)
    return MISSING_CODE if label is None else LABELS.index(label)


def _parse_number(cell: str | None) -> float | None:
    """Return `cell` as a float, None if it is empty, or infinity, which fails the range check, if it is invalid."""
    try:
        return cell_parsing.parse_number(cell or "")
    except ValueError:
        return np.inf


def _fill_nan(values: Floats, fallback: NDArray[Any]) -> Floats:
    return np.where(np.isnan(values), fallback, values)
