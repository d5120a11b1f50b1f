"""Conversion of a table's rows to pairs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, repeat
from typing import Any

from sidestep.console import get_logger
from sidestep.errors import SidestepError
from sidestep.records import AnswerTurn, Pair, compute_id, from_columns
from sidestep.tables.cell_parsing import convert_to_text, extract_texts
from sidestep.tables.column_names import (
    ANSWER_ALIASES,
    METADATA_ALIASES,
    QUESTION_ALIASES,
    find_column,
    format_name_list,
    normalize_name,
    reject_ask_level,
)
from sidestep.tables.dates import DateOrder
from sidestep.tables.metadata import MetadataReader
from sidestep.tables.nested import parse_answer_turns
from sidestep.tables.table_stream import ColumnBatch, Row, TableStream, is_blank, is_null_column

logger = get_logger(__name__)

_CALL_KEY_FIELDS = ("call_id", "ticker", "company", "date", "year", "quarter")
_BOTH_OPTIONS = "--question-column and --answer-column"


@dataclass(frozen=True, slots=True, kw_only=True)
class ColumnMapping:
    """The user's options for a table of pairs. A field that is None is inferred."""

    question_column: str | None = None
    answer_column: str | None = None
    date_order: DateOrder | None = None

    @property
    def explicit_columns(self) -> list[str]:
        """Return the values of `question_column` and `answer_column` that are set."""
        return [name for name in (self.question_column, self.answer_column) if name]

    def find_columns(self, columns: Sequence[str]) -> tuple[str | None, str | None]:
        """Return the question and answer columns among `columns`. An explicit name never falls back to an alias."""
        question = find_column(columns, *([self.question_column] if self.question_column else QUESTION_ALIASES))
        answer = find_column(columns, *([self.answer_column] if self.answer_column else ANSWER_ALIASES))
        if question or answer or self.explicit_columns:
            return question, answer
        question, answer = find_column(columns, "q"), find_column(columns, "a")
        return (question, answer) if question and answer else (None, None)  # Without A, Q usually means quarter.

    def require_columns(self, table: TableStream) -> tuple[str, str]:
        """Return the question and answer columns of `table`. Raise `SidestepError` if one is missing or ambiguous."""
        reject_ask_level(table.name, table.columns)
        if not table.columns:
            raise SidestepError(f"{table.name}: the table has no rows.")

        def build_error(cause: str) -> SidestepError:
            return SidestepError(f"{table.name}: {cause}. Its columns are: {format_name_list(table.columns)}.")

        question, answer = self.find_columns(table.columns)
        for explicit_name, column in ((self.question_column, question), (self.answer_column, answer)):
            if explicit_name and not column:
                raise build_error(f"has no column named {explicit_name!r}")
            if column and not explicit_name and find_column(table.columns, f"{column}_2"):
                raise build_error(f"has more than one column named {column!r}. Select one with {_BOTH_OPTIONS}")
        if answer and not question:
            raise build_error(
                "has answers but no questions, which are required to detect evasion. "
                "If a column contains them, specify it with --question-column"
            )
        if not question:
            raise build_error(f"has no question and answer columns. Specify them with {_BOTH_OPTIONS}")
        if not answer or answer == question:
            raise build_error("has questions but no answers. Specify their column with --answer-column")
        return question, answer


def parse_pairs(table: TableStream, mapping: ColumnMapping, source: str | None) -> Iterator[Pair]:
    """Yield a `Pair` for each row of `table`, reading the text columns that `mapping` selects.

    Rows with empty text are included. `source` is the default for `Pair.source`.
    """
    text_columns = mapping.require_columns(table)
    fields = [
        field for field, names in METADATA_ALIASES.items() if find_column(table.columns, *names) not in text_columns
    ]
    reader = MetadataReader(table.name, mapping.date_order, fields)
    row_number, has_warned, has_empty_row = 1, False, False
    for batch in reader.infer_date_order(table.iter_column_batches()):
        has_text_columns = all(name in batch.columns for name in text_columns)
        question_column, answer_column = text_columns if has_text_columns else mapping.find_columns(list(batch.columns))
        if question_column and normalize_name(question_column).endswith("questions"):
            _reject_question_lists(table.name, batch.columns[question_column], row_number)
        questions = extract_texts(batch.pop_column(question_column))
        answers = extract_texts(batch.pop_column(answer_column))
        has_empty_row = has_empty_row or _warn_of_empty_row(table.name, questions, answers, row_number)
        turns_column, turn_cells, follows = _pop_turn_columns(batch, answer_column)
        metadata, extras = reader.split_batch(batch)
        columns = {**metadata.columns, "question": questions, "answer": answers, "extra": extras}
        if batch.index_labels:
            columns["index_label"] = batch.index_labels
        if turns_column and not (is_null_column(turn_cells) and is_null_column(follows)):
            columns["follows"] = [None if is_blank(cell) else convert_to_text(cell) for cell in follows]
            columns["answer_turns"] = list(map(_parse_turns, turn_cells, answers, extras, repeat(turns_column)))
            if not has_warned and (has_warned := any(turns_column in extra for extra in extras)):
                logger.warning(
                    f"warning: {table.name}: a cell of {turns_column} is not a JSON list of `speaker`, `start` and "
                    "`end` within its answer. Such cells are copied to the output, and `answer_turns` is null."
                )
        columns["source"] = [row_source or source for row_source in metadata.pop_column("source")]
        columns["id"] = _fill_missing_ids(metadata, questions, answers, row_number)
        row_number += batch.row_count
        yield from from_columns(Pair, batch.row_count, columns)
    if row_number == 1:
        raise SidestepError(f"{table.name}: the table has a header but no rows.")


def _warn_of_empty_row(table_name: str, questions: Sequence[str], answers: Sequence[str], row_number: int) -> bool:
    """Log a warning for the first row that is empty in `questions` and `answers`; return whether one exists.

    Such a row usually contains units or totals. `row_number` is the row number of `questions[0]`.
    """
    rows = enumerate(zip(questions, answers, strict=True), start=row_number) if not all(questions) else ()
    if empty_row_number := next((number for number, texts in rows if not any(texts)), None):
        logger.warning(
            "warning: %s: data row %d has no question and no answer. Such rows are kept, and get no label.",
            table_name,
            empty_row_number,
        )
    return empty_row_number is not None


def _reject_question_lists(table_name: str, cells: Sequence[Any], first_row_number: int) -> None:
    for row_number, cell in enumerate(cells, start=first_row_number):
        if isinstance(cell, list) and len(cell) > 1:
            raise SidestepError(f"{table_name}: row {row_number} has a list of {len(cell)} questions. Use one per row.")


def _pop_turn_columns(batch: ColumnBatch, answer_column: str | None) -> tuple[str | None, Sequence[Any], Sequence[Any]]:
    """Remove `answer_turns` and `follows` from `batch`; return the turns column's name and both columns' cells.

    Turn offsets are valid only for a column named `answer`. Without turns and `id`, `follows` is an extra column.
    """
    is_answer = normalize_name(answer_column or "") == "answer"
    turns_column = find_column(batch.columns, "answer_turns") if is_answer else None
    follows_column = turns_column and find_column(batch.columns, "id") and find_column(batch.columns, "follows")
    return turns_column, batch.pop_column(turns_column), batch.pop_column(follows_column)


def _parse_turns(cell: Any, answer: str, extra: Row, column_name: str) -> tuple[AnswerTurn, ...]:
    """Return the turns of `answer` parsed from `cell`.

    If `cell` is invalid, store it in `extra[column_name]` and return an empty tuple.
    """
    if (turns := parse_answer_turns(cell, answer)) is None:
        extra[column_name] = cell
    return turns or ()


def _fill_missing_ids(
    metadata: ColumnBatch, questions: Sequence[str], answers: Sequence[str], row_number: int
) -> Sequence[str]:
    """Pop and return the `id` column of `metadata`, with missing ids computed from `questions` and `answers`.

    The hash includes the call fields and the position, counted from `row_number`, so that identical rows get different
    ids.
    """
    ids = metadata.pop_column("id")
    if all(ids):
        return ids
    call_keys = (metadata.columns.get(field, repeat(None)) for field in _CALL_KEY_FIELDS)
    computed_ids = map(compute_id, *call_keys, count(row_number), map(str.strip, questions), map(str.strip, answers))
    return [row_id or computed_id for row_id, computed_id in zip(ids, computed_ids, strict=True)]
