"""Training one stage, from its initial weights to a saved model."""

from itertools import batched, chain
from pathlib import Path

import torch
from accelerate import PartialState
from transformers import PreTrainedModel, set_seed

from sidestep.console import get_logger
from sidestep.io.atomic_write import write_atomically
from sidestep.llm.prompts import Prompt
from sidestep.scoring.causal import loader
from sidestep.scoring.causal.chat_template import ChatEncoder
from sidestep.scoring.causal.manifest import CausalManifest
from sidestep.scoring.hub import fetch_model
from sidestep.training.causal.batch_sampler import TokenizedExample
from sidestep.training.causal.model_card import write_model_card
from sidestep.training.causal.recipe import CausalRecipe, LoraSettings
from sidestep.training.causal.run_directory import RunDirectory
from sidestep.training.causal.stages import Stage
from sidestep.training.causal.trainer import PackedTrainer

logger = get_logger(__name__)

_TOKENIZER_BATCH_SIZE = 1024


def train_stage(
    recipe: CausalRecipe, prompt: Prompt, stage: Stage, run_directory: RunDirectory, processes: PartialState
) -> None:
    """Train `stage` of `recipe` in all `processes`, and save the model to `run_directory` in the main process."""
    initial_model = run_directory.get_model_path(stage.parent) if stage.parent else fetch_model(recipe.model)
    use_bfloat16 = recipe.precision == "bfloat16" and processes.device.type == "cuda"
    model = loader.load_model(initial_model, processes.device, torch.bfloat16 if use_bfloat16 else torch.float32)
    tokenizer = loader.load_tokenizer(initial_model)
    limit = loader.get_context_length(model, stage.settings.max_tokens)
    chat_encoder = ChatEncoder(tokenizer, prompt, limit)
    examples = _tokenize_stage(chat_encoder, stage)
    if processes.is_main_process:
        logger.info(
            f"{stage.name}: {len(examples):,} pairs, {chat_encoder.truncated_count:,} truncated to {limit:,} tokens"
        )

    set_seed(recipe.seed)
    if recipe.lora.rank:
        model = _add_adapters(model, recipe.lora)
    checkpoints = run_directory.get_checkpoint_path(stage)
    losses = PackedTrainer(model, examples, recipe, stage.settings, checkpoints).train_model()
    if not processes.is_main_process:
        return

    manifest = CausalManifest(
        name=f"{Path(recipe.model).resolve().name}-{stage.name}-{stage.fingerprint[:7]}",
        prompt=prompt.template,
        prior=stage.prior,
        fingerprint=stage.fingerprint,
        pairs=len(examples),
        losses=losses,
    )
    if recipe.lora.rank:
        model = model.merge_and_unload()
    model.config.use_cache = True  # The Trainer disables the KV cache, which would slow down generation.
    with write_atomically(run_directory.get_model_path(stage)) as temp_path:
        model.save_pretrained(temp_path)
        tokenizer.save_pretrained(temp_path)
        write_model_card(temp_path, recipe, stage, manifest)
        manifest.write_json(temp_path)


def _tokenize_stage(chat_encoder: ChatEncoder, stage: Stage) -> list[TokenizedExample]:
    batches = batched(stage.pairs, _TOKENIZER_BATCH_SIZE, strict=False)
    prompts = chain.from_iterable(map(chat_encoder.encode_prompts, batches))
    return list(map(TokenizedExample, prompts, (chat_encoder.replies[label] for label in stage.labels), strict=True))


def _add_adapters(model: PreTrainedModel, lora: LoraSettings) -> torch.nn.Module:
    from peft import LoraConfig, get_peft_model

    config = LoraConfig(r=lora.rank, lora_alpha=lora.alpha, lora_dropout=lora.dropout, target_modules="all-linear")
    return get_peft_model(model, config)
