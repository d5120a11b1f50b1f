"""A run's output directory: one model per variant, the last of them also at the root, and temporary checkpoints."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from sidestep.errors import UsageError
from sidestep.io.atomic_write import remove_temp_files, translate_write_errors, write_atomically
from sidestep.io.locks import acquire_lock
from sidestep.scoring.causal.manifest import CausalManifest
from sidestep.training.causal.stages import Stage

_MARKER = ".sidestep-run"
_COMPLETE_MARKER = "whole"


class RunDirectory:
    """The paths of one run. A completed model is never overwritten: a run either resumes or raises `UsageError`."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def get_model_path(self, stage: Stage) -> Path:
        return self.path / stage.name

    def get_checkpoint_path(self, stage: Stage) -> Path:
        return self.path / "checkpoints" / stage.name / stage.fingerprint

    def read_manifest(self, stage: Stage) -> CausalManifest | None:
        return CausalManifest.read_optional(self.get_model_path(stage))

    @contextmanager
    def acquire_lock(self, stages: Sequence[Stage]) -> Iterator[None]:
        """Lock the directory against other runs, and check that its models and checkpoints match `stages`."""
        marker = self.path / _MARKER
        with translate_write_errors(self.path):
            if self.path.exists() and not marker.exists() and (self.path.is_file() or any(self.path.iterdir())):
                raise UsageError(f"{self.path}: exists and is not a training run. Name a new directory with -o.")
            marker.mkdir(parents=True, exist_ok=True)
            with acquire_lock(marker / "lock", self.path):
                for stage in stages:
                    self._check_fingerprint(stage)
                    remove_temp_files(self.get_model_path(stage))  # Left by a kill during a save.
                yield

    def _check_fingerprint(self, stage: Stage) -> None:
        """Raise `UsageError` if a model or a complete checkpoint of `stage` has another fingerprint."""
        model_path, current = self.get_model_path(stage), self.get_checkpoint_path(stage)
        conflicts = [path for path in current.parent.glob("*") if path != current and find_last_checkpoint(path)]
        manifest = self.read_manifest(stage)
        if model_path.exists() and (manifest is None or manifest.fingerprint != stage.fingerprint):
            conflicts.append(model_path)
        if conflicts:
            raise UsageError(f"{conflicts[-1]}: was trained with other settings or data. Delete it, or change -o.")

    def discard_checkpoints(self, stage: Stage) -> None:
        stage_path = self.get_checkpoint_path(stage).parent
        shutil.rmtree(stage_path, ignore_errors=True)
        if stage_path.parent.is_dir() and not any(stage_path.parent.iterdir()):
            stage_path.parent.rmdir()

    def promote_model(self, stage: Stage) -> None:
        """Hard-link the model files of `stage` into the run directory's root, or copy them if linking fails.

        `config.json` is written last, since it makes the root loadable.
        """
        (self.path / "config.json").unlink(missing_ok=True)
        for file in sorted(self.get_model_path(stage).iterdir(), key=lambda file: file.name == "config.json"):
            with write_atomically(self.path / file.name) as temp_path:
                try:
                    os.link(file, temp_path)
                except OSError:  # Network and cloud file systems often do not support hard links.
                    shutil.copyfile(file, temp_path)


def mark_complete(checkpoint: Path) -> None:
    (checkpoint / _COMPLETE_MARKER).touch()


def find_last_checkpoint(directory: Path) -> Path | None:
    """Return the complete checkpoint in `directory` with the highest step, or None."""
    complete = (marker.parent for marker in directory.glob(f"checkpoint-*/{_COMPLETE_MARKER}"))
    return max(complete, key=lambda checkpoint: int(checkpoint.name.rpartition("-")[2]), default=None)
