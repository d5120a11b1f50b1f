"""The models, prompts and pairs that the causal scoring and training benchmarks share."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch
from transformers import AutoModelForCausalLM, PreTrainedModel

from benchmarks.eva_shape import build_random_model
from benchmarks.harness import get_shared_directory
from sidestep import tables
from sidestep.llm.prompts import Prompt
from sidestep.records import Pair
from sidestep.scoring.causal.packing import select_attention
from sidestep.scoring.hub import fetch_model

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
DTYPE = torch.bfloat16 if DEVICE == "cuda" else torch.float32

PROMPTS = {
    "paper": Prompt.load_annotator_prompt("paper"),
    # The same length as the authors' prompt before and after the pair, so the common prefix is very short.
    "short": Prompt(
        "short",
        "Read this exchange from an earnings call and decide whether the reply is evasive.\n\n"
        "Analyst: {{question}}\nManagement: {{answer}}\n\n"
        'Give only a fenced JSON block like this one:\n```json\n{"label": "direct|intermediate|fully_evasive"}\n```',
    ),
}


@cache
def read_real_pairs() -> list[Pair]:
    """Return the labelled pairs of the development set, which is a random sample of real calls."""
    return [
        pair for pair in tables.read_pairs(get_shared_directory() / "data/labelled/dev.parquet") if pair.extra["label"]
    ]


def sample_pairs(count: int) -> list[Pair]:
    """Return `count` shuffled pairs at evenly spaced length quantiles, to match the real length distribution."""
    by_length = sorted(read_real_pairs(), key=lambda pair: len(pair.question) + len(pair.answer))
    chosen = [by_length[int((index + 0.5) / count * len(by_length))] for index in range(count)]
    random.Random(0).shuffle(chosen)
    return chosen


def build_model(model: str, eva_shaped: bool = False, dtype: torch.dtype = DTYPE) -> PreTrainedModel:
    """Load `model` with transformers, or build random weights in Eva-4B's architecture if `eva_shaped`."""
    if eva_shaped:
        return build_random_model(DEVICE, dtype)
    return AutoModelForCausalLM.from_pretrained(fetch_model(model), dtype=dtype).to(DEVICE)


def describe_model(model: PreTrainedModel) -> str:
    precision = str(model.dtype).removeprefix("torch.")
    device_name = torch.cuda.get_device_name() if DEVICE == "cuda" else "CPU"
    return f"{model.config.model_type} {model.num_parameters() / 1e6:,.0f}M, {precision}, {device_name}"


@contextmanager
def use_packed_attention(model: PreTrainedModel) -> Iterator[None]:
    """Switch `model` to Sidestep's attention inside the block, so that both sides of a comparison share weights."""
    original = model.config._attn_implementation
    model.config._attn_implementation = select_attention(model.config) or original
    try:
        yield
    finally:
        model.config._attn_implementation = original
