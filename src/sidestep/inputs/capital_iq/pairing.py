"""Pairs batches of calls in order, in worker processes if the export is large."""

import copyreg
import pickle
from collections import Counter
from collections.abc import Generator, Iterable, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa

from sidestep.inputs.capital_iq import turns
from sidestep.process_pool import ProcessPool
from sidestep.records import AnswerTurn, Call, Pair, Role, to_columns
from sidestep.transcripts import pair_call

type PairingJob = tuple[pa.RecordBatch, Mapping[int, Call]]
"""Sorted component rows, and the metadata of their calls by rank."""


@dataclass(frozen=True)
class PairingResult:
    """The result of one job. Pairs are stored as columns, which pickle much faster than records."""

    columns: Mapping[str, list[Any]]
    skipped_row_counts: Counter[str]
    last_rank: int


@dataclass(frozen=True)
class BatchPairer:
    """Pairing options. `extra_columns` names the user's columns, which follow the standard ones in each row."""

    answers: Literal["all", "first"]
    roles: Mapping[str, Role] | None
    extra_columns: Sequence[str]

    def run_jobs(self, jobs: Iterable[PairingJob], worker_count: int, directory: Path) -> Generator[PairingResult]:
        """Yield the result of each of `jobs` in order, using `worker_count` processes.

        Workers exchange jobs and results as files in `directory`. If `worker_count` is 1, the jobs run in this process.
        """
        if worker_count == 1:
            yield from map(self._run_job, jobs)
            return
        paths = (_write_pickle(job, directory / f"{index}.job") for index, job in enumerate(jobs))
        try:
            with ProcessPool(worker_count) as pool:
                for _ in range(worker_count):
                    pool.submit_job(_preload_module)
                for _, result_path in pool.map_ordered(self._run_job_file, paths):
                    yield _pop_pickle(result_path)
        except BrokenExecutor as error:
            raise OSError("a worker process was killed, possibly for lack of memory. --threads 1 uses none.") from error

    def _run_job(self, job: PairingJob) -> PairingResult:
        batch, calls = job
        skipped_row_counts: Counter[str] = Counter()
        pairs: list[Pair] = []
        for rank, components in turns.group_by_call(batch, skipped_row_counts):
            call = replace(calls[rank], turns=turns.build_turns(components, skipped_row_counts))
            call_pairs = pair_call(call, roles=self.roles, answers=self.answers, require_answer=True)
            if self.extra_columns:
                call_pairs = list(turns.add_extra_columns(call_pairs, components, self.extra_columns))
            pairs += call_pairs
        return PairingResult(to_columns(pairs, [field.name for field in fields(Pair)]), skipped_row_counts, max(calls))

    def _run_job_file(self, path: Path) -> Path:
        """Run the job pickled at `path`, overwrite the file with its result, and return `path`.

        A pipe would require the parent process's contended GIL for every 64 KB.
        """
        return _write_pickle(self._run_job(_pop_pickle(path)), path)


def _preload_module() -> None:
    """Do nothing; unpickling this function makes a worker import the module while DuckDB is sorting."""


def _write_pickle(content: PairingJob | PairingResult, path: Path) -> Path:
    with path.open("wb") as file:
        pickler = pickle.Pickler(file, pickle.HIGHEST_PROTOCOL)
        pickler.dispatch_table = copyreg.dispatch_table | {AnswerTurn: _reduce_answer_turn}
        pickler.dump(content)
    return path


def _reduce_answer_turn(turn: AnswerTurn) -> tuple[Any, ...]:
    """Return the pickle reduce tuple of `turn`: its class and constructor arguments.

    The default for a frozen dataclass inspects its fields for every instance.
    """
    return AnswerTurn, (turn.speaker, turn.start, turn.end)


def _pop_pickle(path: Path) -> Any:
    content = pickle.loads(path.read_bytes())
    path.unlink()
    return content
