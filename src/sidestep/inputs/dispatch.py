"""Dispatches one unpacked file to the table reader or the transcript reader, and yields its events."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import IO, Literal

from sidestep.errors import SidestepError
from sidestep.inputs.capital_iq.columns import is_export
from sidestep.inputs.events import ReadEvent, ReadMessage, RoleExplanation, TableStart
from sidestep.io.archives import translate_read_errors
from sidestep.records import VERDICT_COLUMNS, Call, Role
from sidestep.tables.column_names import METADATA_ALIASES, find_column, format_name_list, is_ask_level, reject_ask_level
from sidestep.tables.metadata import MetadataReader
from sidestep.tables.pairs import ColumnMapping, parse_pairs
from sidestep.tables.readers.formats import open_table
from sidestep.tables.table_stream import ReadOptions, TableConfidence, TableStream

_MAX_ROW_ERRORS = 20
_PEEK_ROWS = 5


@dataclass(frozen=True, slots=True, kw_only=True)
class ReadSettings:
    """The options that apply to every input file."""

    mapping: ColumnMapping
    roles: Mapping[str, Role] | None
    answers: Literal["all", "first"]
    explain: bool


@dataclass
class _RowErrors:
    """The first `_MAX_ROW_ERRORS` row errors of a table, and the count of the rest."""

    messages: list[str] = field(default_factory=list)
    omitted_count: int = 0

    def add_error(self, message: str) -> None:
        if len(self.messages) < _MAX_ROW_ERRORS:
            self.messages.append(message)
        else:
            self.omitted_count += 1


def read_stream(name: str, stream: IO[bytes], is_explicit: bool, settings: ReadSettings) -> Iterator[ReadEvent]:
    """Yield the `ReadEvent`s of the file `name` in `stream`.

    Errors are yielded, not raised, so that other files are still read.
    Unless `is_explicit`, the output of an earlier run is skipped, because its pairs would be counted twice.
    """
    row_errors, is_document, failure = _RowErrors(), False, None
    try:
        with translate_read_errors(name):
            table = open_table(stream, ReadOptions(name, settings.mapping.explicit_columns, row_errors.add_error))
            if (
                table
                and not is_explicit
                and (set(VERDICT_COLUMNS) <= set(table.columns) or is_ask_level(table.columns))
            ):
                note = f"{name}: contains earlier scores, and is skipped. Pass its path to score it again."
                yield ReadMessage(note, is_failure=False)
            elif table and _is_table(table, settings.mapping):
                yield from read_table(table, settings, name)
            else:
                is_document = True
                yield from _read_document(name, stream, table, settings)
    except SidestepError as error:
        failure = str(error)
    except Exception as error:
        failure = f"{name}: cannot be read; it may be corrupt ({type(error).__name__}: {error})."
    if not is_document:  # Row errors from sniffing prose as CSV are meaningless.
        yield from map(ReadMessage, row_errors.messages)
        if row_errors.omitted_count:
            yield ReadMessage(f"{name}: {row_errors.omitted_count:,} more rows could not be read.")
    if failure:
        yield ReadMessage(failure)


def read_table(table: TableStream, settings: ReadSettings, source: str | None) -> Iterator[ReadEvent]:
    """Yield the `ReadEvent`s of `table`, whose rows are pairs, calls, turns or Capital IQ records.

    `settings` selects the columns, and `source` is the default for `Pair.source`.
    """
    reject_ask_level(table.name, table.columns)
    text_columns = settings.mapping.find_columns(table.columns)
    if not all(text_columns) and is_export(table.columns):
        yield TableStart(is_export=True)
    elif not all(text_columns):
        from sidestep.transcripts import read_table_calls

        table, has_turn_list = _peek_turn_list(table)
        if not (has_turn_list or _has_call_columns(table)):
            settings.mapping.require_columns(table)
        rows = MetadataReader(table.name, settings.mapping.date_order).resolve_dates(table.rows)
        try:
            yield from _pair_calls(read_table_calls(rows, table.name), table.name, settings)
        except SidestepError:
            if any(text_columns):  # The `text` column is not a transcript, so report the missing column of pairs.
                settings.mapping.require_columns(table)
            raise
    else:
        yield TableStart(table.row_count, has_ids=find_column(table.columns, *METADATA_ALIASES["id"]) is not None)
        yield from parse_pairs(table, settings.mapping, source)


def _is_table(table: TableStream, mapping: ColumnMapping) -> bool:
    """Return whether the format or the header of `table` identifies it as a table and not a transcript."""
    text_columns = mapping.find_columns(table.columns)
    if table.confidence is TableConfidence.CERTAIN or all(text_columns) or is_ask_level(table.columns):
        return True
    is_regular = table.confidence is TableConfidence.REGULAR
    return is_regular and (any(text_columns) or is_export(table.columns) or _has_call_columns(table))


def _has_call_columns(table: TableStream) -> bool:
    from sidestep.transcripts import has_call_columns

    return has_call_columns(table.columns)


def _peek_turn_list(table: TableStream) -> tuple[TableStream, bool]:
    """Return an unconsumed copy of `table`, and whether one of its first rows has a cell that is a list of turns."""
    from sidestep.transcripts import has_turn_list

    rows = list(islice(table.rows, _PEEK_ROWS))
    return replace(table, rows=chain(rows, table.rows)), any(map(has_turn_list, rows))


def _read_document(
    name: str, stream: IO[bytes], table: TableStream | None, settings: ReadSettings
) -> Iterator[ReadEvent]:
    """Yield the `ReadEvent`s of the transcript `name` in `stream`.

    If parsing fails and `table` may be a table of pairs, raise a `SidestepError` that describes its missing columns.
    """
    try:
        yield from _pair_calls(_load_calls(name, stream, table), name, settings)
    except SidestepError as error:
        if table is None:
            raise
        mapping, is_plausible = settings.mapping, table.confidence is not TableConfidence.UNCERTAIN
        if mapping.find_columns(table.columns)[1] or (mapping.explicit_columns and is_plausible):
            mapping.require_columns(table)
        if not is_plausible or len(table.columns) < 2:
            raise
        raise SidestepError(
            f"{str(error).rstrip('.')}. If it is a table of pairs, name its columns with --question-column and "
            f"--answer-column. It has: {format_name_list(table.columns)}."
        ) from error


def _load_calls(name: str, stream: IO[bytes], table: TableStream | None) -> Iterator[Call]:
    from sidestep.transcripts import MAX_BYTES, read_calls, read_table_calls

    if table and table.document is not None:
        return read_calls(table.document, name)
    if table and table.confidence is TableConfidence.REGULAR:
        table, has_turn_list = _peek_turn_list(table)
        if has_turn_list:
            return read_table_calls(table.rows, name)
    stream.seek(0)
    content = bytearray()
    while len(content) <= MAX_BYTES and (block := stream.read(2**24)):
        content += block
    if len(content) > MAX_BYTES:
        raise SidestepError(f"{name}: is not a table, and is over the limit of {MAX_BYTES >> 20} MB for one document.")
    return read_calls(bytes(content), name)


def _pair_calls(calls: Iterable[Call], name: str, settings: ReadSettings) -> Iterator[ReadEvent]:
    from sidestep import transcripts

    call_number = 0
    for call_number, call in enumerate(calls, start=1):
        audit = transcripts.audit_call(call, roles=settings.roles, answers=settings.answers)
        pairs = audit.pairs
        if settings.roles or settings.explain:
            speakers = transcripts.explain_roles(call, roles=settings.roles) if settings.explain else []
            unmatched_names = frozenset(transcripts.find_unmatched_names(call, settings.roles or {}))
            yield RoleExplanation(replace(call, turns=(), dropped=audit.dropped), len(pairs), speakers, unmatched_names)
        yield from audit.warnings
        yield from (ReadMessage(str(failure)) for failure in audit.failures)
        yield from pairs
        if not pairs and not audit.failures:
            details = ", ".join(filter(None, (call.company or call.ticker, call.date)))
            subject = ("the call" if call_number == 1 else f"call {call_number}") + (f" ({details})" if details else "")
            yield ReadMessage(
                f"{name}: {subject} has no question-and-answer session. "
                "`sidestep extract --explain` shows which speakers were classified as analysts."
            )
    if not call_number:
        raise SidestepError(f"{name}: contains no transcript.")
