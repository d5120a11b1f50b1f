"""The optimization loop of every stage. On a CPU, a resumed run ends with the same weights as an uninterrupted one."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch.nn.functional import pad

from sidestep.console import get_logger, track_progress
from sidestep.errors import SidestepError
from sidestep.io.atomic_write import write_atomically
from sidestep.scoring.encoder.architecture import GRADE_COUNT, PAIR_OUTPUTS
from sidestep.scoring.encoder.batch import Batch, copy_to_device
from sidestep.scoring.encoder.packed import Integers, Packed
from sidestep.training.encoder.losses import compute_loss
from sidestep.training.encoder.optimizers import create_optimizers
from sidestep.training.encoder.recipe import Schedule
from sidestep.training.encoder.targets import Targets
from sidestep.training.encoder.trainable_model import TrainableModel

logger = get_logger(__name__)

MAX_GRADIENT_NORM = 1.0


@dataclass(frozen=True, slots=True)
class TrainingJob:
    """Everything except the initial weights that determines the result of a training stage."""

    packed: Packed
    targets: Targets
    batches: Sequence[Integers]
    """The pair indices of each step."""
    schedule: Schedule
    seed: int
    auxiliary_weight: float = 1.0
    protocols: Integers | None = None
    """For a teacher, each pair's row of `protocol_bias`."""


def train_model(model: TrainableModel, job: TrainingJob, title: str, checkpoint: Path, interval_seconds: float) -> None:
    """Train `model` in place on `job`, resuming from `checkpoint` and saving it every `interval_seconds`.

    `title` labels the progress bar and log messages. No training step synchronizes the device with the host.
    """
    model.freeze_layers(job.schedule.frozen_layers)
    optimizers = create_optimizers(model.network, job.schedule)
    peak_rates = [group["lr"] for optimizer in optimizers for group in optimizer.param_groups]
    first_step, step_count = _load_checkpoint(checkpoint, model, optimizers), len(job.batches)
    groups = [group for optimizer in optimizers for group in optimizer.param_groups]  # Loading replaces the groups.
    parameters = [parameter for group in groups for parameter in group["params"]]
    targets = job.targets.move_to(model.device)
    start_time = save_time = time.monotonic()
    model.train()
    for step in track_progress(range(first_step, step_count), title, step_count - first_step):
        torch.manual_seed(job.seed + step)  # Dropout must not depend on where the run was resumed.
        _compute_step_loss(model, job, targets, job.batches[step]).backward()
        torch.nn.utils.clip_grad_norm_(parameters, MAX_GRADIENT_NORM)
        for group, peak_rate in zip(groups, peak_rates, strict=True):
            group["lr"] = peak_rate * _compute_rate_factor(step, step_count, job.schedule.warmup)
        for optimizer in optimizers:
            optimizer.step()
            optimizer.zero_grad()
        if time.monotonic() - save_time >= interval_seconds:
            _save_checkpoint(checkpoint, step + 1, model, optimizers)
            save_time = time.monotonic()
    model.eval()
    if not all(parameter.isfinite().all() for parameter in parameters):
        raise SidestepError(f"{title}: the weights are not finite; lower `learning_rate`")
    logger.info(f"{title}: {step_count - first_step:,} steps in {time.monotonic() - start_time:,.0f} s.")


def _compute_step_loss(model: TrainableModel, job: TrainingJob, targets: Targets, indices: Integers) -> torch.Tensor:
    batch = Batch.from_packed(job.packed.select_pairs(indices), model.device)
    logits = model(batch)
    if job.protocols is not None:
        bias = model.network.protocol_bias[copy_to_device(job.protocols[indices], model.device)]
        logits = logits._replace(pair=logits.pair + pad(bias, (0, PAIR_OUTPUTS - GRADE_COUNT)))
    return compute_loss(logits, batch, targets.select_pairs(job.packed, indices), job.auxiliary_weight)


def _compute_rate_factor(step: int, step_count: int, warmup: float) -> float:
    warmup_steps = math.ceil(warmup * step_count)
    return (step + 1) / warmup_steps if step < warmup_steps else (step_count - step) / (step_count - warmup_steps)


def _save_checkpoint(path: Path, step: int, model: TrainableModel, optimizers: list[torch.optim.Optimizer]) -> None:
    optimizer_states = [optimizer.state_dict() for optimizer in optimizers]
    with write_atomically(path) as draft, draft.open("wb") as file:
        torch.save({"step": step, "model": model.state_dict(), "optimizers": optimizer_states}, file)


def _load_checkpoint(path: Path, model: TrainableModel, optimizers: list[torch.optim.Optimizer]) -> int:
    """Restore `model` and `optimizers` from `path` and return the completed step count, or 0 if `path` is missing."""
    if not path.exists():
        return 0
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # torch raises a different type for each kind of damage.
        raise SidestepError(f"{path}: the checkpoint is damaged; delete it to restart this stage") from error
    model.load_state_dict(state["model"])
    for optimizer, optimizer_state in zip(optimizers, state["optimizers"], strict=True):
        optimizer.load_state_dict(optimizer_state)
    logger.info(f"Resuming after step {state['step']:,}.")
    return int(state["step"])
