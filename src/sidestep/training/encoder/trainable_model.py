"""A network with its tokenizer, prepared for training on a device."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import nn

from sidestep.console import track_progress
from sidestep.scoring.encoder.architecture import Logits
from sidestep.scoring.encoder.batch import Batch
from sidestep.scoring.encoder.packed import Integers, Packed
from sidestep.training.encoder.batching import split_batches
from sidestep.training.encoder.losses import compute_soft_targets
from sidestep.training.encoder.targets import Targets

_ROW_WISE_METHODS = ("project_inputs", "apply_feed_forward")
_INFERENCE_BATCH_TOKENS = {"cuda": 98_304, "cpu": 4096}


class TrainableModel(nn.Module):  # type: ignore[misc]
    """Runs a `Network` or a `TeacherNetwork` in bfloat16 on a GPU, and in float32 on a CPU."""

    def __init__(
        self,
        network: Any,
        tokenizer: Tokenizer,
        window_size: int,
        *,
        is_exported: bool = False,
        supports_asks: bool = False,
    ) -> None:
        super().__init__()
        self.network = network
        self.tokenizer = tokenizer
        self.window_size = window_size
        self.is_exported = is_exported
        """Whether the initial weights are those of a model directory, and therefore trained and quantized."""
        self.supports_asks = supports_asks
        self.eval()

    @property
    def device(self) -> torch.device:
        """Return the device of the network's weights."""
        return self.network.words.weight.device

    def forward(self, batch: Batch) -> Logits[torch.Tensor]:
        """Return the network's logits for `batch`, using bfloat16 autocast on CUDA."""
        device_type = batch.ids.device.type
        with torch.autocast(device_type, torch.bfloat16, enabled=device_type == "cuda"):
            logits: Logits[torch.Tensor] = self.network(batch)
        return logits

    def compile_layers(self) -> None:
        """Compile the row-wise methods of the layers. All layers and all batch sizes share the compiled graphs."""
        torch._dynamo.config.recompile_limit = 32
        for layer in self.network.layers:
            for name in _ROW_WISE_METHODS:
                if method := getattr(type(layer), name, None):
                    setattr(layer, name, partial(_call_compiled, method, layer))

    def add_dropout(self, probability: float) -> None:
        """Add dropout with `probability` to the two residual branches of each layer, active in training mode."""
        for layer in self.network.layers if probability else ():
            layer.attention_output = _LinearWithDropout(layer.attention_output, probability)
            layer.down = _LinearWithDropout(layer.down, probability)
        self.train(self.training)

    def freeze_layers(self, layer_count: int) -> None:
        """Freeze the embeddings and the lowest `layer_count` layers, with any pooling between them."""
        if not layer_count:
            return
        network = self.network
        frozen_names = {"words", "positions", "types", "embedding_norm"}
        if self.is_exported and layer_count > network.config.token_layers:
            frozen_names |= {"pool_gate", "pool_norm"}
        modules = [module for name, module in network.named_children() if name in frozen_names]
        for module in (*modules, *network.layers[:layer_count]):
            module.requires_grad_(False)

    @torch.no_grad()  # type: ignore[untyped-decorator]
    def predict_targets(self, packed: Packed, pair_indices: Integers) -> Targets:
        """Return soft targets for `packed`, on the device. They are zero for pairs that are not in `pair_indices`."""
        targets = Targets.allocate(packed, self.device)
        batches = split_batches(pair_indices, packed.token_counts, _INFERENCE_BATCH_TOKENS[self.device.type])
        for indices in track_progress(batches, "predicting targets", len(batches)):
            batch = Batch.from_packed(packed.select_pairs(indices), self.device)
            targets.assign_pairs(packed, indices, compute_soft_targets(self(batch), batch))
        return targets


class _LinearWithDropout(nn.Module):  # type: ignore[misc]
    """Takes over the parameters of a linear layer under the same names, so the `state_dict` is unchanged."""

    def __init__(self, linear: nn.Linear, probability: float) -> None:
        super().__init__()
        self.weight, self.bias, self.probability = linear.weight, linear.bias, probability

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        outputs = nn.functional.linear(inputs, self.weight, self.bias)
        return nn.functional.dropout(outputs, self.probability, self.training)


@cache
def _compile_method(method: Callable[..., Any]) -> Any:
    return torch.compile(method)


def _call_compiled(method: Callable[..., Any], layer: nn.Module, *activations: torch.Tensor) -> Any:
    for tensor in activations:
        torch._dynamo.maybe_mark_dynamic(tensor, 0)
    return _compile_method(method)(layer, *activations)
