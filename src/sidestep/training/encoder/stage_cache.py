"""The `work` directory: the result of each stage is stored under a digest of all its inputs."""

import shutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from hashlib import blake2b
from pathlib import Path

import numpy as np
import torch
from pydantic import BaseModel
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from sidestep.console import get_logger
from sidestep.errors import SidestepError
from sidestep.io.atomic_write import write_atomically
from sidestep.training.encoder.trainable_model import TrainableModel
from sidestep.training.encoder.training_loop import TrainingJob, train_model

logger = get_logger(__name__)

FORMAT_DIRECTORY = "format-2"
"""Format 1 stored the stages of a different network directly in the `work` directory."""

type Tensors = dict[str, torch.Tensor]


class StageCache:
    """Runs each stage unless an earlier run with the same inputs has finished it."""

    def __init__(self, work_directory: Path, checkpoint_seconds: float) -> None:
        self._directory = work_directory / FORMAT_DIRECTORY
        self._checkpoint_seconds = checkpoint_seconds
        if any(path.suffix in (".safetensors", ".checkpoint") for path in work_directory.glob("*")):
            logger.info(
                f"{work_directory} has stages in format 1, from an earlier trainer. They are ignored and not deleted."
            )

    def get_or_compute(self, name: str, inputs: object, compute: Callable[[Path], Tensors]) -> Tensors:
        """Return the stored result for `name` and `inputs`, or else that of `compute(checkpoint_path)`."""
        digest = blake2b(digest_size=8)
        _update_digest(digest, inputs)
        path = self._directory / f"{name}-{digest.hexdigest()}.safetensors"
        if path.exists():
            logger.info(f"{name}: using {path}.")
        else:
            checkpoint = path.with_suffix(".checkpoint")
            tensors = {key: tensor.contiguous().cpu() for key, tensor in compute(checkpoint).items()}
            with write_atomically(path) as draft:
                draft.write_bytes(save(tensors))
            checkpoint.unlink(missing_ok=True)
        try:
            stored: Tensors = load_file(path)
        except SafetensorError as error:
            raise SidestepError(f"{path}: the file is damaged; delete it to run this stage again") from error
        return stored

    def run_training(self, name: str, model: TrainableModel, job: TrainingJob, key: object = None) -> None:
        """Train `model` in place with `job`, or load the weights that are cached for it under `name`.

        `key` adds any other setting that affects the weights to the cache key.
        """

        def compute_weights(checkpoint: Path) -> Tensors:
            train_model(model, job, name, checkpoint, self._checkpoint_seconds)
            return dict(model.state_dict())

        model.load_state_dict(self.get_or_compute(name, (model.state_dict(), job, key), compute_weights))

    def delete(self) -> None:
        """Delete the cached stages, and their parent `work` directory if it is then empty."""
        shutil.rmtree(self._directory, ignore_errors=True)
        with suppress(OSError):
            self._directory.parent.rmdir()


def _update_digest(digest: blake2b, value: object) -> None:
    """Update `digest` with `value`, recursively.

    Class and field names are not hashed, so renaming them does not invalidate cached stages.
    """
    if isinstance(value, torch.Tensor):
        value = value.cpu().numpy()
    elif is_dataclass(value):
        value = [getattr(value, field.name) for field in fields(value)]
    elif isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, np.ndarray):
        digest.update(repr(value.shape).encode())
        digest.update(np.ascontiguousarray(value).data)
    elif isinstance(value, list | tuple):
        digest.update(f"[{len(value)}]".encode())
        for item in value:
            _update_digest(digest, item)
    elif isinstance(value, BaseModel):
        _update_digest(digest, value.model_dump())
    else:
        digest.update(f"{value!a},".encode())
