"""A transformers Trainer for packed batches, with checkpoints that are safe against interruption."""

import math
import shutil
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import PartialState
from torch.nn.functional import cross_entropy
from torch.utils.data import DataLoader
from transformers import PrinterCallback, Trainer, TrainerCallback, TrainerState, TrainingArguments

from sidestep.console import get_logger
from sidestep.errors import SidestepError
from sidestep.scoring.causal.packing import compute_final_logits
from sidestep.training.causal.batch_sampler import MicroBatch, TokenizedExample, assign_micro_batches, iter_batches
from sidestep.training.causal.recipe import CausalRecipe, StageSettings
from sidestep.training.causal.run_directory import find_last_checkpoint, mark_complete

logger = get_logger(__name__)

_LOG_INTERVAL_SECONDS = 15


class _OneDeviceArguments(TrainingArguments):  # type: ignore[misc]
    @property
    def n_gpu(self) -> int:
        """Return the GPU count capped at 1, since DataParallel would split each packed sequence across all GPUs."""
        return min(int(super().n_gpu), 1)


def build_training_arguments(recipe: CausalRecipe, settings: StageSettings, checkpoints: Path) -> TrainingArguments:
    """Convert `recipe` and `settings` to `TrainingArguments` that save checkpoints in `checkpoints`."""
    on_gpu = torch.cuda.is_available()
    arguments = _OneDeviceArguments(
        output_dir=str(checkpoints),
        use_cpu=not on_gpu,
        bf16=on_gpu and recipe.precision != "float32",
        seed=recipe.seed,
        num_train_epochs=1,  # `iter_batches` concatenates all epochs.
        per_device_train_batch_size=recipe.device_batch,
        learning_rate=settings.learning_rate,
        lr_scheduler_type=recipe.schedule,
        warmup_steps=recipe.warmup,
        weight_decay=recipe.weight_decay,
        adam_beta1=recipe.betas[0],
        adam_beta2=recipe.betas[1],
        max_grad_norm=recipe.max_grad_norm,
        ddp_find_unused_parameters=False,
        save_steps=recipe.checkpoint_steps,
        logging_steps=1,
        logging_nan_inf_filter=False,
        disable_tqdm=True,
        report_to="none",
        activation_checkpointing=recipe.recompute,
    )
    arguments.gradient_accumulation_steps = recipe.get_accumulation_steps(arguments.world_size)
    return arguments


class PackedTrainer(Trainer):  # type: ignore[misc]
    """Computes the loss on reply tokens only, with one packed sequence per forward pass."""

    def __init__(
        self,
        model: torch.nn.Module,
        examples: Sequence[TokenizedExample],
        recipe: CausalRecipe,
        settings: StageSettings,
        checkpoints: Path,
    ) -> None:
        arguments = build_training_arguments(recipe, settings, checkpoints)
        micro_batches = [
            micro_batch
            for step in iter_batches(examples, recipe, settings.epochs)
            for micro_batch in assign_micro_batches(step, recipe, arguments.process_index, arguments.world_size)
        ]
        callbacks = [_ProgressCallback(), _CheckpointCallback()]
        super().__init__(model, arguments, train_dataset=micro_batches, callbacks=callbacks)
        self.remove_callback(PrinterCallback)

    def train_model(self) -> list[float]:
        """Train, resuming from the last complete checkpoint if there is one, and return each step's loss."""
        checkpoint = find_last_checkpoint(Path(self.args.output_dir))
        if checkpoint and self.is_world_process_zero():
            logger.info(f"  resuming from {checkpoint}")
        self.train(resume_from_checkpoint=checkpoint and str(checkpoint))
        return [entry["loss"] for entry in self.state.log_history if "loss" in entry]

    def get_train_dataloader(self) -> DataLoader:
        """Return a loader that preserves order: the micro-batches are already shuffled and assigned to this process."""
        return DataLoader(
            self.train_dataset, collate_fn=lambda items: {"micro_batch": items[0]}, generator=torch.Generator()
        )

    def compute_loss(self, model: torch.nn.Module, inputs: dict[str, MicroBatch], **unused: Any) -> torch.Tensor:
        micro_batch = inputs["micro_batch"]
        replies = [example.reply for example in micro_batch.examples]
        rows = [np.concatenate([example.prompt, example.reply[:-1]]) for example in micro_batch.examples]
        targets = torch.as_tensor(np.concatenate(replies), dtype=torch.long, device=self.args.device)
        logits = compute_final_logits(model, rows, [len(reply) for reply in replies])
        return cross_entropy(logits.float(), targets, reduction="sum") * micro_batch.weight


class _ProgressCallback(TrainerCallback):  # type: ignore[misc]
    """Logs progress periodically, and raises `SidestepError` if the loss or the gradient norm is not finite."""

    def on_train_begin(self, args: Any, state: TrainerState, control: Any, **unused: Any) -> None:
        self._first_step = state.global_step
        self._start_time = self._last_log_time = time.monotonic()

    def on_log(self, args: Any, state: TrainerState, control: Any, logs: dict[str, float], **unused: Any) -> None:
        if "loss" not in logs:
            return
        step, now = state.global_step, time.monotonic()
        if not math.isfinite(logs["loss"] + logs.get("grad_norm", 0)):
            raise SidestepError(f"Training diverged at step {step}. Lower learning_rate.")
        is_due = step == state.max_steps or now > self._last_log_time + _LOG_INTERVAL_SECONDS
        if state.is_world_process_zero and is_due:
            self._last_log_time = now
            minutes = (now - self._start_time) / (step - self._first_step) * (state.max_steps - step) / 60
            logger.info(f"  step {step:,} of {state.max_steps:,}, loss {logs['loss']:.4f}, {minutes:,.0f} min left")


class _CheckpointCallback(TrainerCallback):  # type: ignore[misc]
    """Marks a checkpoint complete, then deletes older ones. The Trainer does not write checkpoints atomically."""

    def on_step_end(self, args: Any, state: TrainerState, control: Any, **unused: Any) -> None:
        if state.global_step == state.max_steps:
            control.should_save = False  # The finished model is saved next, without the optimizer.

    def on_save(self, args: Any, state: TrainerState, control: Any, **unused: Any) -> None:
        PartialState().wait_for_everyone()
        if state.is_world_process_zero:
            newest = Path(args.output_dir, f"checkpoint-{state.global_step}")
            mark_complete(newest)
            for older in set(newest.parent.glob("checkpoint-*")) - {newest}:
                shutil.rmtree(older)
