"""Packed rows must give the same results as each row run separately with the attention of transformers."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

torch = pytest.importorskip("torch")

from transformers import AutoModelForCausalLM

from sidestep.scoring.causal.loader import load_model
from sidestep.scoring.causal.packing import PackedLayout, compute_final_logits
from tests.tiny_causal import make_model

ARCHITECTURES = {
    "qwen3": {},
    "llama": {},
    "mistral": {"sliding_window": 4},
    "lfm2": {"layer_types": ["conv", "full_attention"]},
    "gpt2": {},
}
tokens = st.lists(st.integers(2, 5), min_size=3, max_size=12)


@pytest.fixture(scope="module", params=ARCHITECTURES)
def models(request, tmp_path_factory):
    directory = make_model(tmp_path_factory.mktemp("model"), request.param, **ARCHITECTURES[request.param])
    return load_model(directory, torch.device("cpu"), torch.float32), AutoModelForCausalLM.from_pretrained(directory)


def compute_logits_per_row(model, rows, counts):
    logits = [model(torch.tensor(row).long()[None]).logits[0] for row in rows]
    return torch.cat([tensor[-count:] for tensor, count in zip(logits, counts, strict=True)])


@settings(max_examples=12)
@given(prefix=st.lists(st.integers(2, 99), max_size=6), suffixes=st.lists(tokens, min_size=1, max_size=4))
def test_logits_are_those_of_each_row_alone(models, prefix, suffixes):
    packed_model, baseline_model = models
    rows = [np.array(prefix + suffix, dtype=np.int32) for suffix in suffixes]
    counts = [1 + index % 3 for index in range(len(rows))]
    with torch.no_grad():
        torch.testing.assert_close(
            compute_final_logits(packed_model, rows, counts), compute_logits_per_row(baseline_model, rows, counts)
        )


def test_gradients_are_those_of_each_row_alone(models):
    packed_model, baseline_model = models
    rows = [np.array([7, 8, 9, *range(start, start + start // 10)], dtype=np.int32) for start in (30, 90, 50)]
    compute_final_logits(packed_model, rows, [2, 3, 1]).square().mean().backward()
    compute_logits_per_row(baseline_model, rows, [2, 3, 1]).square().mean().backward()
    for first, second in zip(packed_model.parameters(), baseline_model.parameters(), strict=True):
        torch.testing.assert_close(first.grad, second.grad)


@given(prefix_length=st.integers(0, 5), lengths=st.lists(st.integers(1, 7), min_size=1, max_size=5))
def test_padded_and_per_row_attention_agree(prefix_length, lengths):
    torch.manual_seed(0)
    layout = PackedLayout(prefix_length, lengths, torch.device("cpu"))
    parts = [torch.randn(prefix_length + sum(lengths), heads, 8, requires_grad=True) for heads in (4, 2, 2)]
    padded_output, per_row_output = layout._attend_padded_batch(*parts), layout._attend_per_row(*parts)
    torch.testing.assert_close(padded_output, per_row_output)
    torch.testing.assert_close(
        *(torch.autograd.grad(tensor.square().mean(), parts) for tensor in (padded_output, per_row_output))
    )
