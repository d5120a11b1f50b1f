"""A ModernBERT with the encoder's heads, on unpadded batches."""

from typing import Any

import torch
from torch import nn
from torch.nn.functional import gelu

from sidestep.scoring.encoder.architecture import GRADE_COUNT, Logits
from sidestep.scoring.encoder.attention import apply_attention
from sidestep.scoring.encoder.batch import Batch
from sidestep.scoring.encoder.torch_model import Heads


def _apply_rotation(tensor: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor) -> torch.Tensor:
    first, second = tensor.float().chunk(2, -1)
    return torch.cat([first * cos - second * sin, second * cos + first * sin], -1).to(tensor.dtype)


class TeacherLayer(nn.Module):  # type: ignore[misc]
    """One layer, with the norm that precedes the next layer, so that all layers share their compiled graphs."""

    def __init__(self, layer: Any, next_norm: nn.Module, head_count: int) -> None:
        super().__init__()
        self.head_count = head_count
        self.qkv, self.attention_output = layer.attn.Wqkv, layer.attn.Wo
        self.mlp_norm, self.up, self.down = layer.mlp_norm, layer.mlp.Wi, layer.mlp.Wo
        self.next_norm = next_norm

    def project_inputs(self, normed: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """Project `normed` and return the query, key and value; the first two get the rotary embedding `cos`, `sin`."""
        query, key, value = self.qkv(normed).unflatten(1, (3, self.head_count, -1)).unbind(1)
        return _apply_rotation(query, cos, sin), _apply_rotation(key, cos, sin), value.contiguous()

    def apply_feed_forward(self, hidden: torch.Tensor, context: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Add the projected attention `context` and the feed-forward output to the residual stream `hidden`.

        Returns the new residual stream, and its normalized copy for the next layer.
        """
        hidden = hidden + self.attention_output(context)
        value, gate = self.up(self.mlp_norm(hidden)).chunk(2, -1)
        hidden = hidden + self.down(gelu(value) * gate)
        return hidden, self.next_norm(hidden).to(context.dtype)


class TeacherNetwork(nn.Module):  # type: ignore[misc]
    """Reuses the modules of a transformers `ModernBertModel`, whose own forward pass pads its batches."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        config = model.config
        self.words, self.embedding_norm = model.embeddings.tok_embeddings, model.embeddings.norm
        next_norms = [*(layer.attn_norm for layer in model.layers[1:]), model.final_norm]
        self.layers = nn.ModuleList(
            TeacherLayer(layer, norm, config.num_attention_heads)
            for layer, norm in zip(model.layers, next_norms, strict=True)
        )
        self.heads = Heads(config.hidden_size)
        # Added to the grade logits in training only. Rows labelled with and without `asks` differ in strictness.
        self.protocol_bias = nn.Parameter(torch.zeros(2, GRADE_COUNT))
        self._head_size = config.hidden_size // config.num_attention_heads
        self._layer_types = list(config.layer_types)
        self._rope_bases = {kind: config.rope_parameters[kind]["rope_theta"] for kind in self._layer_types}
        self._windows = {"sliding_attention": config.sliding_window}

    def encode(self, batch: Batch) -> torch.Tensor:
        """Return the normalized last hidden state of each token in `batch`."""
        exponents = torch.arange(0, self._head_size, 2, device=batch.ids.device) / self._head_size
        angles = {kind: batch.positions[:, None, None] / base**exponents for kind, base in self._rope_bases.items()}
        rotations = {kind: (angle.cos(), angle.sin()) for kind, angle in angles.items()}
        hidden = normed = self.embedding_norm(self.words(batch.ids))
        if torch.is_autocast_enabled(hidden.device.type):
            normed = hidden.to(torch.get_autocast_dtype(hidden.device.type))
        for layer, kind in zip(self.layers, self._layer_types, strict=True):
            query, key, value = layer.project_inputs(normed, *rotations[kind])
            context = apply_attention(query, key, value, batch.tokens, self._windows.get(kind))
            hidden, normed = layer.apply_feed_forward(hidden, context)
        return normed

    def forward(self, batch: Batch) -> Logits[torch.Tensor]:
        """Return the pair, sentence and link logits for `batch`."""
        logits: Logits[torch.Tensor] = self.heads(self.encode(batch), batch.tokens, batch)
        return logits
