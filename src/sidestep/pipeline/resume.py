"""Resumable scoring.

Only verdicts are checkpointed. A resumed run rereads its input, reuses the saved verdict of each pair that has one,
and rewrites the whole output, so no row is lost or duplicated and every output format is supported.
"""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from sidestep.console import get_logger
from sidestep.errors import SidestepError
from sidestep.pipeline.checkpoint import CheckpointMismatchError, JobCheckpoint
from sidestep.records import Pair, Verdict
from sidestep.scoring import Scorer, ScorerOptions

logger = get_logger(__name__)

SAVE_INTERVAL_SECONDS = 2.0
_MAX_CHUNK_SIZE = 20_000


def build_job_settings(
    scorer: Scorer, model: str, options: ScorerOptions, inputs: Sequence[str | Path]
) -> dict[str, Any]:
    """Return the settings of `scorer`, `model`, `options` and `inputs` that must match for a job to resume.

    Device, threads and file paths are excluded. The keys and values are stored in the checkpoint.
    """
    model_files = [path.stat() for path in Path(model).iterdir() if path.is_file()] if Path(model).is_dir() else []
    prompt = Path(options.prompt or "")
    return {
        "model": [scorer.name, sorted([stat.st_size, stat.st_mtime_ns] for stat in model_files)],
        "prior": options.prior,
        "prompt": sha256(prompt.read_bytes()).hexdigest() if prompt.is_file() else prompt.name,
        "input": [Path(path).stat().st_size for path in inputs if Path(path).is_file()],
    }


def _find_changed_settings(saved: Mapping[str, Any], current: Mapping[str, Any], model_name: str) -> list[str]:
    """Return the keys of `saved` whose value in `current` differs.

    A bundled model is saved by its name alone, which includes its checksum. A directory with the same `model_name`
    therefore resumes the job after an upgrade has replaced the bundled model.
    """
    return [key for key, value in saved.items() if current.get(key) != value and value != [model_name, []]]


class ResumableScorer(Scorer):
    """A scorer that replays the verdicts in `checkpoint`, then yields and saves those of `scorer`."""

    def __init__(self, scorer: Scorer, checkpoint: JobCheckpoint) -> None:
        self.name = scorer.name
        self.resumed_count = checkpoint.verdict_count
        self.saved_count = self.resumed_count
        self._scorer = scorer
        self._checkpoint = checkpoint
        self._pending: list[Verdict] = []

    def score(self, pairs: Iterable[Pair]) -> Iterator[Verdict]:
        """Yield one verdict for each of `pairs`. Raise `SidestepError` if they differ from the checkpoint's pairs."""
        remaining = iter(pairs)
        yield from self._replay_checkpoint(remaining)
        next_save_time = time.monotonic() + SAVE_INTERVAL_SECONDS
        for verdict in self._scorer.score(remaining):
            self._pending.append(verdict)
            if time.monotonic() >= next_save_time or len(self._pending) >= _MAX_CHUNK_SIZE:
                self.save_pending()
                next_save_time = time.monotonic() + SAVE_INTERVAL_SECONDS
            yield verdict

    def save_pending(self) -> None:
        """Append the unsaved verdicts to the checkpoint as one chunk."""
        verdicts, self._pending = self._pending, []
        if verdicts:
            self._checkpoint.save_chunk(verdicts)
            self.saved_count += len(verdicts)

    def _replay_checkpoint(self, pairs: Iterator[Pair]) -> Iterator[Verdict]:
        for chunk_number, verdicts in self._checkpoint.iter_chunks(pairs):
            if failed := [verdict.pair for verdict in verdicts if verdict.failed]:
                retried = iter(list(self._scorer.score(failed)))
                verdicts = [next(retried) if verdict.failed else verdict for verdict in verdicts]
                self._checkpoint.save_chunk(verdicts, chunk_number)
            yield from verdicts


@contextmanager
def open_resumable_scorer(
    scorer: Scorer, output: Path, settings: Mapping[str, Any], *, restart: bool = False
) -> Iterator[ResumableScorer]:
    """Yield a wrapper of `scorer` that checkpoints verdicts for the locked `output`. Success deletes the checkpoint.

    Raise `CheckpointMismatchError` if `settings` differ from the saved ones. `restart` discards the saved verdicts.
    """
    checkpoint = JobCheckpoint(output, restart=restart)
    keep = True
    try:
        resumable = ResumableScorer(scorer, checkpoint)
        if not resumable.resumed_count:
            checkpoint.save_settings(settings)
        elif changed_settings := _find_changed_settings(checkpoint.settings, settings, scorer.name):
            raise CheckpointMismatchError(checkpoint, " and ".join(changed_settings))
        else:
            logger.info(f"Resuming {output}: {resumable.resumed_count:,} pairs are already scored.")
        try:
            yield resumable
            keep = False
        except CheckpointMismatchError:
            raise
        except BaseException:
            keep = resumable.saved_count > 0  # An empty checkpoint is deleted, so a corrected command can run.
            if keep:
                with suppress(SidestepError):  # The original error may be a full disk.
                    resumable.save_pending()
                logger.info(f"{resumable.saved_count:,} verdicts are saved. Run the same command again to resume.")
            raise
    finally:
        checkpoint.close()
        if not keep:
            checkpoint.delete_files()
