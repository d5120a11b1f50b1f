"""Sidestep's trainer against a plain Trainer script, which pads its rows and computes every token's logits."""

import argparse
import gc
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from transformers import DataCollatorForSeq2Seq, PreTrainedModel, PreTrainedTokenizerBase, PrinterCallback, Trainer

from benchmarks.causal_setup import (
    DEVICE,
    PROMPTS,
    SMALL_MODEL,
    build_model,
    describe_model,
    sample_pairs,
    use_packed_attention,
)
from benchmarks.harness import BenchmarkResult, Timing, print_results, time_call
from sidestep.scoring.causal.chat_template import ChatEncoder
from sidestep.scoring.causal.loader import load_tokenizer
from sidestep.scoring.hub import fetch_model
from sidestep.training.causal.batch_sampler import TokenizedExample
from sidestep.training.causal.recipe import CausalRecipe, StageSettings
from sidestep.training.causal.trainer import PackedTrainer, build_training_arguments

PAIRS = 64 if DEVICE == "cuda" else 4
ONE_EPOCH = StageSettings(epochs=1)


def train_baseline(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    examples: Sequence[TokenizedExample],
    recipe: CausalRecipe,
) -> None:
    """Train with the standard Trainer and padding collator, with the same settings and loss."""
    torch.backends.cuda.enable_cudnn_sdp(False)  # It rebuilds its plan per length, which would slow the baseline.
    dataset = [
        {
            "input_ids": example.prompt.tolist() + example.reply.tolist(),
            "labels": [-100] * len(example.prompt) + example.reply.tolist(),
        }
        for example in examples
    ]
    with tempfile.TemporaryDirectory() as directory:
        arguments = build_training_arguments(recipe, ONE_EPOCH, Path(directory))
        arguments.save_strategy = "no"
        trainer = Trainer(model, arguments, DataCollatorForSeq2Seq(tokenizer), dataset)
        trainer.remove_callback(PrinterCallback)
        trainer.train()


def train_packed(model: PreTrainedModel, examples: Sequence[TokenizedExample], recipe: CausalRecipe) -> None:
    with tempfile.TemporaryDirectory() as directory, use_packed_attention(model):
        PackedTrainer(model, examples, recipe, ONE_EPOCH, Path(directory)).train_model()


def measure_training(model: PreTrainedModel, train) -> Timing:
    """Time `train`, and on a GPU also measure its peak memory."""
    model.forward = model.__dict__.pop("_original_forward", model.forward)  # Each Trainer wraps it in autocast.
    gc.collect()
    if DEVICE == "cpu":
        return time_call(train)
    torch.cuda.reset_peak_memory_stats()
    return Timing(time_call(train).seconds, torch.cuda.max_memory_allocated() / 1e6)


def run_benchmarks(
    model: str = SMALL_MODEL, eva_shaped: bool = False, prompts: Sequence[str] = ("paper",), device_batch: int = 8
) -> Iterator[BenchmarkResult]:
    loaded, tokenizer = build_model(model, eva_shaped), load_tokenizer(fetch_model(model))
    # Padded rows and their logits do not fit beside a 4B model's optimizer unless activations are recomputed.
    recipe = CausalRecipe(recompute=eva_shaped, device_batch=device_batch)

    def compare_trainers(examples: Sequence[TokenizedExample]) -> tuple[Timing, Timing]:
        return (
            measure_training(loaded, lambda: train_packed(loaded, examples, recipe)),
            measure_training(loaded, lambda: train_baseline(loaded, tokenizer, examples, recipe)),
        )

    for index, prompt in enumerate(prompts):
        encoder, pairs = ChatEncoder(tokenizer, PROMPTS[prompt], ONE_EPOCH.max_tokens), sample_pairs(PAIRS)
        replies = (encoder.replies[pair.extra["label"]] for pair in pairs)
        examples = list(map(TokenizedExample, encoder.encode_prompts(pairs), replies, strict=True))
        if index == 0:
            short_example = TokenizedExample(examples[0].prompt[-4:], examples[0].reply)
            compare_trainers(examples[:8] if DEVICE == "cuda" else [short_example])  # Warm-up.
        timing, baseline = compare_trainers(examples)
        setting = f"{PAIRS} pairs, {min(device_batch, PAIRS)} at a time, {prompt} prompt"
        yield BenchmarkResult(
            f"causal training: {describe_model(loaded)}", "Python", setting, timing, "plain Trainer", baseline
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=SMALL_MODEL, help="a hub name or a directory")
    parser.add_argument("--eva-shaped", action="store_true", help="random weights of Eva-4B's shape; needs 80 GB")
    parser.add_argument("--prompts", nargs="+", default=["paper"], choices=PROMPTS)
    parser.add_argument("--device-batch", type=int, default=8)
    print_results(run_benchmarks(**vars(parser.parse_args())))
