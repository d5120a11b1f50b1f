"""Reads a Capital IQ export as pairs: DuckDB selects and sorts the turns, and `pair_call` streams over them."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import pyarrow as pa
from duckdb import DuckDBPyConnection

from sidestep.filters.funnel import Funnel
from sidestep.inputs.capital_iq.call_metadata import SelectedCalls
from sidestep.inputs.capital_iq.columns import KNOWN_COLUMN_TYPES
from sidestep.inputs.capital_iq.connection import open_connection
from sidestep.inputs.capital_iq.pairing import BatchPairer
from sidestep.inputs.capital_iq.sorting import iter_sorted_batches
from sidestep.inputs.capital_iq.staging import StagedFile, stage_file
from sidestep.inputs.capital_iq.version_selection import DROP_REASONS, count_components, select_versions
from sidestep.inputs.capital_iq.views import ViewColumns, create_views
from sidestep.process_pool import get_cpu_count
from sidestep.records import CallMetadata, Pair, Role, from_columns
from sidestep.tables.dates import DateOrder

MAX_WORKERS = 6
"""With more workers than this, the single process that writes the pairs is the bottleneck."""
MIN_CALLS_PER_WORKER = 2000
"""Pairing fewer calls takes less time than starting a process."""
NO_QA = "no_questions"


@dataclass
class ExportReader:
    """A single-use iterable of the pairs in one export. `files` are `(name, path)` tuples in any order.

    One unreadable file fails the whole export, because any call may have rows in that file.
    """

    files: Sequence[tuple[str, Path]]
    answers: Literal["all", "first"] = "all"
    roles: Mapping[str, Role] | None = None
    all_events: bool = False
    date_order: DateOrder | None = None
    skip: Callable[[CallMetadata], str | None] | None = None
    """Returns a reason to drop a call, or None. The text of a dropped call is never sorted or paired."""
    cores: int | None = None

    failures: list[str] = field(default_factory=list, init=False)
    """Messages about dropped rows in files that were otherwise readable."""
    progress: float = field(default=0.0, init=False)
    """The fraction of the selected calls that have been paired."""
    funnel: Funnel = field(default_factory=lambda: Funnel("transcripts", DROP_REASONS), init=False)
    _skipped_row_counts: Counter[str] = field(default_factory=Counter, init=False)
    _notes: list[str] = field(default_factory=list, init=False)

    @property
    def name(self) -> str:
        """Return the export's display name: its alphabetically first file name and the count of other files."""
        first_name, other_count = min(name for name, _ in self.files), len(self.files) - 1
        return f"{first_name} and {other_count} more" if other_count else first_name

    def __iter__(self) -> Iterator[Pair]:
        cpu_count = self.cores or get_cpu_count()
        with open_connection(self.name, cpu_count) as (database, directory):
            files = [
                stage_file(database, name, path, directory / f"{index}.parquet")
                for index, (name, path) in enumerate(sorted(dict(self.files).items()))
            ]
            views = create_views(database, files)
            call_columns = self._select_versions(database, views, files)
            candidates = dict.fromkeys(views.components + views.speakers)
            turn_columns = [name for name in candidates if name not in (*KNOWN_COLUMN_TYPES, *call_columns)]
            calls = SelectedCalls(database, views, call_columns, files)
            if self.skip:
                self.funnel.dropped_counts.update(calls.apply_filter(self.skip))
            database.register("selected_calls", calls.build_key_table())
            batches = iter_sorted_batches(database, views, turn_columns)
            yield from self._pair_batches(calls, batches, turn_columns, cpu_count, directory)
        self.progress = 1.0

    def _select_versions(
        self, database: DuckDBPyConnection, views: ViewColumns, files: Sequence[StagedFile]
    ) -> list[str]:
        for index, row_count in count_components(database):
            self.failures.append(
                f"{files[index].name}: {row_count:,} of its rows have no readable transcriptid or componentorder."
            )
        columns = select_versions(database, views, self.name, all_events=self.all_events, date_order=self.date_order)
        reasons = database.execute("SELECT _dropped, count(*) FROM versions WHERE _dropped IS NOT NULL GROUP BY ALL")
        self.funnel.dropped_counts.update(reasons.fetchall())
        if not self.all_events and not {"keydeveventtypeid", "keydeveventtypename"} & set(views.details):
            self._notes.append("There is no keydeveventtypeid column, so every event is treated as an earnings call.")
        if not {"keydevid", "headline"} & set(views.details):
            self._notes.append("There is no keydevid column, so calls are identified by company and date.")
        return columns

    def _pair_batches(
        self,
        calls: SelectedCalls,
        batches: Iterable[pa.RecordBatch],
        columns: list[str],
        cpu_count: int,
        directory: Path,
    ) -> Iterator[Pair]:
        self.funnel.dropped_counts[NO_QA] = len(calls)
        jobs = ((batch, calls.get_calls(batch["_rank"].unique())) for batch in batches)
        worker_count = min(cpu_count, MAX_WORKERS, 1 + len(calls) // MIN_CALLS_PER_WORKER)
        with closing(BatchPairer(self.answers, self.roles, columns).run_jobs(jobs, worker_count, directory)) as results:
            for result in results:
                paired_call_count = result.columns["position"].count(1)
                self.funnel.dropped_counts[NO_QA] -= paired_call_count
                self.funnel.kept_count += paired_call_count
                self._skipped_row_counts += result.skipped_row_counts
                self.progress = (result.last_rank + 1) / len(calls)
                yield from from_columns(Pair, len(result.columns["id"]), result.columns)

    def format_summary(self) -> list[str]:
        """Return summary lines with the transcript counts by outcome; valid after iteration.

        A transcript listed under two companies is counted twice.
        """
        skipped = ", ".join(f"{count:,} {reason}" for reason, count in sorted(self._skipped_row_counts.items()))
        lines = [f"{self.name}: a Capital IQ export", *self.funnel.format_lines(), *self._notes]
        return [*lines, f"Rows left out of those calls: {skipped}."] if skipped else lines
