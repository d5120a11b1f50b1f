"""The one-pass causal scorer against the authors' way: greedy generation, one pair at a time."""

import argparse
import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from unittest.mock import patch

import torch
from transformers import PreTrainedModel

from benchmarks.causal_setup import (
    DEVICE,
    PROMPTS,
    SMALL_MODEL,
    build_model,
    describe_model,
    sample_pairs,
    use_packed_attention,
)
from benchmarks.eva_shape import generate_sequentially
from benchmarks.harness import SIDESTEP, BenchmarkResult, Timing, print_results, time_call, time_command
from sidestep import tables
from sidestep.records import Pair, Prior
from sidestep.reports.formatting import format_count
from sidestep.scoring import ScorerOptions
from sidestep.scoring.causal.scorer import CausalScorer, loader
from sidestep.scoring.hub import fetch_model

PAIR_COUNT, BASELINE_PAIR_COUNT = (512, 8) if DEVICE == "cuda" else (4, 4)


def build_scorer(loaded: PreTrainedModel, model: str, prompt: str | None = None) -> CausalScorer:
    """Return a `CausalScorer` with the tokenizer of `model` and the in-memory weights `loaded`."""
    with tempfile.TemporaryDirectory() as directory, patch.object(loader, "load_model", return_value=loaded):
        file = Path(directory, "prompt.txt")
        if prompt:
            file.write_text(PROMPTS[prompt].template)
        return CausalScorer(model, ScorerOptions(prior=Prior.BALANCED, device=DEVICE, prompt=prompt and file))


def measure_speed(loaded: PreTrainedModel, model: str, prompt: str) -> BenchmarkResult:
    """Time scoring and generation. On a GPU, generation runs on fewer pairs of similar lengths, and is scaled."""
    scorer, pairs = build_scorer(loaded, model, prompt), sample_pairs(PAIR_COUNT)
    warm_up = pairs[:32] if DEVICE == "cuda" else [Pair("Why?", "Because.")]
    with use_packed_attention(loaded):
        list(scorer.score(warm_up))
        timing = time_call(lambda: list(scorer.score(pairs)))
    prompts = scorer.chat_encoder.encode_prompts(sample_pairs(BASELINE_PAIR_COUNT))
    generate_sequentially(loaded, [prompts[0][-8:]])
    baseline = time_call(lambda: generate_sequentially(loaded, prompts))
    return BenchmarkResult(
        f"causal scoring: {describe_model(loaded)}",
        "Python",
        f"{PAIR_COUNT} pairs, {prompt} prompt",
        timing,
        "greedy, one at a time",
        Timing(baseline.seconds * PAIR_COUNT / BASELINE_PAIR_COUNT),
    )


def measure_agreement(loaded: PreTrainedModel, model: str, pairs: Sequence[Pair], batch_size: int) -> str:
    """Describe how often a trained model's generated label equals its single-pass label on `pairs`."""
    scorer, tokenizer = build_scorer(loaded, model), loader.load_tokenizer(fetch_model(model))
    with use_packed_attention(loaded):
        labels = [verdict.label for verdict in scorer.score(pairs)]
    torch.backends.cuda.enable_cudnn_sdp(False)
    generated = []
    for start in range(0, len(pairs), batch_size):
        texts = [scorer.chat_encoder.render_prompt(pair) for pair in pairs[start : start + batch_size]]
        prompts = tokenizer(texts, add_special_tokens=False, padding=True, padding_side="left", return_tensors="pt")
        replies = loaded.generate(**prompts.to(DEVICE), do_sample=False, max_new_tokens=20)[
            :, prompts.input_ids.shape[1] :
        ]
        generated += [re.findall(r'"label":\s*"(\w+)"', reply) for reply in tokenizer.batch_decode(replies)]
    same = sum([label] == generated_labels for label, generated_labels in zip(labels, generated, strict=True))
    return (
        f"{describe_model(loaded)}: the same label on {same:,} of {len(pairs):,} pairs ({same / len(pairs):.2%}); "
        f"{generated.count([])} replies named none; generated {batch_size} at a time"
    )


def compare_with_bfloat16(loaded: PreTrainedModel, model: str, bfloat16_model: PreTrainedModel) -> BenchmarkResult:
    """Time one pair against generation in bfloat16, which the authors' script uses even where a CPU emulates it."""
    scorer, pairs = build_scorer(loaded, model, "short"), sample_pairs(1)
    with use_packed_attention(loaded):
        timing = time_call(lambda: list(scorer.score(pairs)))
    baseline = time_call(lambda: generate_sequentially(bfloat16_model, scorer.chat_encoder.encode_prompts(pairs)))
    return BenchmarkResult(
        f"causal scoring: {describe_model(loaded)}",
        "Python",
        "1 pair, short prompt",
        timing,
        "greedy, bfloat16",
        baseline,
    )


def measure_command(model: str) -> Iterator[BenchmarkResult]:
    lower_bound = time_command(sys.executable, "-c", "from transformers import LlamaForCausalLM")
    with tempfile.TemporaryDirectory() as directory:
        for count in (1, 10):
            file = Path(directory, f"{count}.parquet")
            tables.write_batches(tables.build_pair_batches(sample_pairs(count)), file)
            timing = time_command(*SIDESTEP, "score", file, "--model", model, "--device", DEVICE, "--format", "csv")
            yield BenchmarkResult(
                "causal scoring", "command", format_count(count, "pair"), timing, "importing transformers", lower_bound
            )


def run_benchmarks(model: str = SMALL_MODEL, eva_shaped: bool = False) -> Iterator[BenchmarkResult]:
    loaded = build_model(model, eva_shaped)
    for prompt in PROMPTS:
        yield measure_speed(loaded, model, prompt)
    if DEVICE == "cpu":
        yield compare_with_bfloat16(loaded, model, build_model(model, eva_shaped, torch.bfloat16))
        if not eva_shaped:
            yield from measure_command(model)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=SMALL_MODEL, help="a hub name or a directory")
    parser.add_argument("--eva-shaped", action="store_true", help="random weights of Eva-4B's shape; 8 to 24 GB")
    parser.add_argument("--agreement", type=Path, metavar="PAIRS", help="instead, compare a trained model's labels")
    parser.add_argument(
        "--at-once", dest="batch_size", type=int, default=1, help="for --agreement: replies generated together"
    )
    parser.add_argument("--dtype", default="float32", choices=["float32", "bfloat16"], help="for --agreement")
    arguments = parser.parse_args()
    if not arguments.agreement:
        print_results(run_benchmarks(arguments.model, arguments.eva_shaped))
        return
    pairs = sorted(tables.read_pairs(arguments.agreement), key=lambda pair: len(pair.question + pair.answer))
    print(
        measure_agreement(
            build_model(arguments.model, dtype=getattr(torch, arguments.dtype)),
            arguments.model,
            pairs,
            arguments.batch_size,
        )
    )


if __name__ == "__main__":
    main()
