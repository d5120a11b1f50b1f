"""Running a causal recipe: training each incomplete stage, then comparing the variants."""

import gc
import re
from contextlib import nullcontext
from pathlib import Path
from pickle import UnpicklingError

import torch
from accelerate import PartialState
from safetensors import SafetensorError

from sidestep.console import get_logger
from sidestep.errors import SidestepError, UsageError
from sidestep.evaluation.predictions import GoldSet
from sidestep.llm.prompts import Prompt
from sidestep.training.causal.ablation import Ablation, compare_variants
from sidestep.training.causal.recipe import CausalRecipe
from sidestep.training.causal.run_directory import RunDirectory
from sidestep.training.causal.stage_training import train_stage
from sidestep.training.causal.stages import Stage, plan_stages

logger = get_logger(__name__)

_FILE_ERROR = re.compile("PytorchStream|inline_container|iostream")
"""Matches the plain `RuntimeError` that torch raises when it cannot write or read a file."""


def run_recipe(recipe: CausalRecipe, data: Path, output: Path, gold: GoldSet | None = None) -> Ablation | None:
    """Train `recipe` on `data` into `output`, resuming any earlier run.

    Returns the `Ablation`, evaluated on `gold` if given, in the main process, and None in other processes.
    """
    if Path(recipe.model).resolve() == output.resolve():
        raise UsageError(f"{output}: is both the model to start from and the output. Name a new directory with -o.")
    prompt = Prompt.load_annotator_prompt(recipe.prompt)
    stages = plan_stages(recipe, prompt, data)
    run_directory = RunDirectory(output)
    processes = PartialState(cpu=not torch.cuda.is_available())
    device = processes.device
    with run_directory.acquire_lock(stages) if processes.is_main_process else nullcontext():
        if processes.is_main_process:
            _log_configuration(recipe, processes)
        for stage in stages:
            _run_stage(recipe, prompt, stage, run_directory, processes)
        processes.destroy_process_group()
        if not processes.is_main_process:
            return None
        run_directory.promote_model(stages[-1])
        return compare_variants(recipe, stages, run_directory, gold, str(device) if device.type == "cuda" else "cpu")


def _run_stage(
    recipe: CausalRecipe, prompt: Prompt, stage: Stage, run_directory: RunDirectory, processes: PartialState
) -> None:
    processes.wait_for_everyone()
    if run_directory.read_manifest(stage) is None:
        try:
            train_stage(recipe, prompt, stage, run_directory, processes)
        except torch.OutOfMemoryError as error:
            raise SidestepError(
                "The GPU ran out of memory. Run again with --set device_batch=2 --set recompute=true, which resumes "
                "and changes no result, or use the paper-lora recipe."
            ) from error
        except (SafetensorError, UnpicklingError, RuntimeError) as error:
            if isinstance(error, RuntimeError) and not _FILE_ERROR.search(str(error)):
                raise
            raise SidestepError(
                f"{run_directory.path}: the disk is full, or a checkpoint is damaged. Free space and rerun, or delete "
                f"{run_directory.get_checkpoint_path(stage)} to restart this stage. ({str(error).splitlines()[0]})"
            ) from error
        gc.collect()  # The Trainer holds the weights and the optimizer in reference cycles.
    elif processes.is_main_process:
        logger.info(f"{stage.name}: already trained")
    processes.wait_for_everyone()
    if processes.is_main_process:
        run_directory.discard_checkpoints(stage)


def _log_configuration(recipe: CausalRecipe, processes: PartialState) -> None:
    count = processes.num_processes
    target = f"{count} processes" if count > 1 else str(processes.device)
    accumulation = recipe.get_accumulation_steps(count)
    logger.info(f"Training {recipe.model} on {target}: {recipe.batch} pairs per step, accumulation {accumulation}.")
    if count == 1 and (gpu_count := torch.cuda.device_count()) > 1:
        logger.info(f"To use all {gpu_count} GPUs, run: torchrun --nproc-per-node {gpu_count} -m sidestep train ...")
