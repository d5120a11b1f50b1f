"""The time per pair of a model with Eva-4B's architecture, run as its authors run it.

The time does not depend on the weights' values, so random weights replace the real 8 GB.
"""

import time
from collections.abc import Sequence

import torch
from transformers import AutoModelForCausalLM, PreTrainedModel, Qwen3Config
from transformers.initialization import no_init_weights

from sidestep.records import Pair

QWEN3_4B = {
    "vocab_size": 151936,
    "hidden_size": 2560,
    "intermediate_size": 9728,
    "num_hidden_layers": 36,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "head_dim": 128,
    "tie_word_embeddings": True,
}
PROMPT_TOKENS = 60
"""The approximate length of the authors' prompt in the chat template, excluding the pair."""
CHARACTERS_PER_TOKEN = 4.5
REPLY_TOKENS = 12


def build_random_model(device: str = "cpu", dtype: torch.dtype = torch.bfloat16, **changes: int) -> PreTrainedModel:
    """Return Qwen3-4B with one repeated block of random weights. Sampling four billion values would take minutes."""
    with torch.device(device), no_init_weights():
        model = AutoModelForCausalLM.from_config(Qwen3Config(**QWEN3_4B | changes), dtype=dtype)
    model.tie_weights()
    noise = torch.randn(2**22 + 1, generator=torch.Generator().manual_seed(0)).mul(0.02).to(device, dtype)
    for weights in model.parameters():
        for block in weights.data.view(-1).split(len(noise)):
            block.copy_(noise[: len(block)]) if weights.dim() > 1 else block.fill_(1)
    return model.eval()


def generate_sequentially(model: PreTrainedModel, rows: Sequence[Sequence[int]]) -> None:
    """Generate a greedy reply to each of `rows`, one at a time, as the authors' script does."""
    torch.backends.cuda.enable_cudnn_sdp(False)  # It rebuilds its plan per length, which would slow the baseline.
    for row in rows:
        tokens = torch.as_tensor(row, dtype=torch.long, device=model.device)[None]
        model.generate(
            tokens,
            attention_mask=torch.ones_like(tokens),
            do_sample=False,
            min_new_tokens=REPLY_TOKENS,
            max_new_tokens=REPLY_TOKENS,
            pad_token_id=0,
        ).tolist()


def measure_seconds_per_pair(
    pairs: Sequence[Pair], device: str = "cpu", dtype: torch.dtype = torch.bfloat16, **changes: int
) -> float:
    """Return the mean time over `pairs`, after a warm-up. The authors use bfloat16. `changes` override the config."""
    model = build_random_model(device, dtype, **changes)
    lengths = (PROMPT_TOKENS + round(len(pair.question + pair.answer) / CHARACTERS_PER_TOKEN) for pair in pairs)
    rows = [torch.randint(model.config.vocab_size, (length,)) for length in lengths]
    with torch.inference_mode():
        model(rows[0][None, :8].to(device))
    if device != "cpu":
        generate_sequentially(model, rows[:1])
    start = time.perf_counter()
    generate_sequentially(model, rows)
    return (time.perf_counter() - start) / len(rows)
