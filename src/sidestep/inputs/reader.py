"""Reads all inputs as one stream of pairs, and collects failures and warnings."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Literal

from sidestep.errors import SidestepError, UsageError
from sidestep.inputs.discovery import FileInput, Input, get_input_size, resolve_inputs
from sidestep.inputs.dispatch import ReadSettings
from sidestep.inputs.events import ReadEvent, ReadMessage, RoleExplanation
from sidestep.inputs.input_files import InputFile, read_input_files
from sidestep.inputs.metadata_overrides import MetadataOverrides
from sidestep.io.archives import translate_read_errors
from sidestep.records import CallMetadata, Pair, ReadWarning, Role
from sidestep.tables.column_names import format_name_list
from sidestep.tables.dates import DateOrder
from sidestep.tables.pairs import ColumnMapping


class InputReader:
    """A single-use iterable of the pairs in paths, globs, archives, `-`, `(name, bytes)` uploads and data frames.

    An unreadable input does not stop iteration. Afterwards `failures` has a message for each, `notes` has warnings,
    and `funnel` has the transcript counts of a Capital IQ export. `progress` estimates the fraction read, from 0 to 1.
    `warnings` has the transcript audit's findings as records, each before its call's first pair; `notes` includes them.
    """

    def __init__(
        self,
        inputs: Iterable[Input],
        *,
        question_column: str | None = None,
        answer_column: str | None = None,
        date_order: DateOrder | None = None,
        roles: Mapping[str, Role] | None = None,
        answers: Literal["all", "first"] = "all",
        calls: Path | None = None,
        all_events: bool = False,
        skip: Callable[[CallMetadata], str | None] | None = None,
        explain: Callable[[RoleExplanation], None] | None = None,
        cores: int | None = None,
    ) -> None:
        """Resolve `inputs`. `skip` returns a reason to drop a Capital IQ call; `explain` receives every other call."""
        if answers not in ("all", "first"):
            raise UsageError(f"answers must be 'all' or 'first', got {answers!r}.")
        self.failures: list[str] = []
        self.notes: list[str] = []
        self.warnings: list[ReadWarning] = []
        self.funnel: list[str] = []
        self.progress = 0.0
        mapping = ColumnMapping(question_column=question_column, answer_column=answer_column, date_order=date_order)
        self._settings = ReadSettings(mapping=mapping, roles=roles, answers=answers, explain=explain is not None)
        self._overrides = MetadataOverrides(calls, date_order) if calls else None
        self._all_events, self._skip, self._explain, self._cores = all_events, skip, explain, cores
        self._inputs = [
            item
            for item in resolve_inputs(inputs, self.failures.append)
            if not (calls and isinstance(item, FileInput) and Path(item.path).resolve() == calls.resolve())
        ]
        self._total_bytes = sum(map(get_input_size, self._inputs)) or 1
        self._ids = _IdDeduplicator()
        self._unmatched_names = set(roles or ())
        self._export_files: list[tuple[str, Path]] = []

    @property
    def files(self) -> list[str]:
        """Return the input file paths, with directories and globs expanded."""
        return [item.path for item in self._inputs if isinstance(item, FileInput)]

    def __iter__(self) -> Iterator[Pair]:
        with ExitStack() as stack:
            files = stack.enter_context(closing(read_input_files(self._inputs, self._settings, self._cores)))
            for file, events in files:
                yield from self._handle_events(file, events, stack)
            if self._export_files:
                yield from self._read_export()
        self.progress = 1.0
        self.failures[:] = dict.fromkeys(self.failures)
        self.notes += self._ids.format_notes() + (self._overrides.format_notes() if self._overrides else [])
        if self._unmatched_names:
            self.notes.append(f"--role: no speaker is named {format_name_list(sorted(self._unmatched_names))}.")

    def _handle_events(self, file: InputFile, events: Iterable[ReadEvent], stack: ExitStack) -> Iterator[Pair]:
        override = self._overrides.find_override(file.name) if self._overrides and file.name else None
        event_count = len(events) if isinstance(events, list) else None
        has_ids, tracks_ids = False, True
        for index, event in enumerate(events):
            if index % 32 == 1:  # Event 0 can be the `TableStart` that sets `event_count`.
                self._update_progress(file, index / event_count if event_count else None)
            if isinstance(event, Pair):
                pair = override.apply_to(event) if override else event
                yield self._ids.deduplicate_id(pair, file.name, is_user_id=has_ids) if tracks_ids else pair
            elif isinstance(event, ReadMessage):
                (self.failures if event.is_failure else self.notes).append(event.text)
            elif isinstance(event, ReadWarning):
                call_id = override.metadata.get("call_id", event.call_id) if override else event.call_id
                self.warnings.append(replace(event, call_id=call_id))
                self.notes.append(str(event))
            elif isinstance(event, RoleExplanation):
                self._unmatched_names &= event.unmatched_names
                if self._explain:
                    self._explain(replace(event, call=override.apply_to(event.call)) if override else event)
            else:
                if self._explain:
                    self.notes.append(f"{file.name}: its columns state the roles, so there are no roles to explain.")
                if event.is_export:
                    self._export_files.append((file.name, file.path or _spool_file(file, stack)))
                has_ids, event_count = event.has_ids, event_count or event.row_count
                # Tracking ids costs memory. A streamed table needs it only if another file can repeat generated ids.
                tracks_ids = not (
                    file.outer_stream and (has_ids or (len(self._inputs), self.files) == (1, [file.name]))
                )

    def _update_progress(self, file: InputFile, fraction: float | None) -> None:
        """Set `progress` from the `fraction` of `file` that is consumed or, if that is None, from its stream offset."""
        size = len(file.byte_range)
        offset = file.outer_stream.tell() if file.outer_stream and fraction is None else size * (fraction or 0)
        self.progress = min((file.byte_range.start + min(offset, size)) / self._total_bytes, 1.0)

    def _read_export(self) -> Iterator[Pair]:
        from sidestep.inputs.capital_iq.reader import ExportReader

        export = ExportReader(
            self._export_files,
            answers=self._settings.answers,
            roles=self._settings.roles,
            all_events=self._all_events,
            date_order=self._settings.mapping.date_order,
            skip=self._skip,
            cores=self._cores,
        )
        export_fraction = min(sum(path.stat().st_size for _, path in self._export_files) / self._total_bytes, 1.0)
        self._unmatched_names.clear()  # ExportReader does not report which names matched.
        try:
            for pair in export:
                self.progress = 1 - export_fraction * (1 - export.progress)
                yield pair
            self.funnel = export.format_summary()
        except SidestepError as error:
            if export.funnel.kept_count:  # Input errors precede the first pair, so the disk or a worker has failed.
                raise
            self.failures.append(str(error))
        self.failures += export.failures


def _spool_file(file: InputFile, stack: ExitStack) -> Path:
    """Return the path of a temporary copy of `file`, deleted when `stack` closes.

    DuckDB cannot read an archive member or a pipe.
    """
    with translate_read_errors(file.name):
        return file.write_copy(Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sidestep-"))))


class _IdDeduplicator:
    """Keeps ids unique when the same call or table is read twice, as from a PDF and its copy."""

    def __init__(self) -> None:
        self._id_counts: Counter[int] = Counter()
        self._duplicate_counts: Counter[tuple[str, bool]] = Counter()

    def deduplicate_id(self, pair: Pair, file_name: str, *, is_user_id: bool) -> Pair:
        """Return `pair`, with a numeric suffix on its id if that is a duplicate and not `is_user_id`.

        `follows` refers to the latest pair with that id, so it gets that pair's suffix.
        """
        if pair.follows and not is_user_id and (occurrence := self._id_counts.get(hash(pair.follows), 0)) > 1:
            pair = replace(pair, follows=f"{pair.follows}-{occurrence}")
        occurrence = self._id_counts[hash(pair.id)] = self._id_counts.get(hash(pair.id), 0) + 1
        if occurrence == 1:
            return pair
        self._duplicate_counts[file_name, is_user_id] += 1
        return pair if is_user_id else replace(pair, id=f"{pair.id}-{occurrence}")

    def format_notes(self) -> list[str]:
        """Return one warning message for each file with duplicate ids, including the duplicate count."""
        return [
            f"{name}: {count:,} of its rows have a duplicate id. A join on `id` requires unique values."
            if is_user_id
            else f"{name}: {count:,} of its pairs were read before. Their ids end in -2, -3 and so on."
            for (name, is_user_id), count in self._duplicate_counts.items()
        ]
