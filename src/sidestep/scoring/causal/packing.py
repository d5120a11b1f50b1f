"""One forward pass over a batch of rows, without padding, computing logits only at the required positions.

All rows of a batch start with the same instructions. They are packed into one sequence, the common prefix once and then
each row's suffix, so the linear layers, which dominate the cost, process each token once. Only attention needs the row
boundaries, which the attention function registered here supplies. Logits and gradients equal those of running each row
separately, up to rounding.
"""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface, PretrainedConfig

Tokens = NDArray[np.int32]

_PACKED = "sidestep_packed"
_PLAIN_ATTENTION = {"llama", "qwen2", "qwen3"}
# cuDNN attention is excluded: it builds a new execution plan for every shape, and batch shapes rarely repeat.
_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def select_attention(config: PretrainedConfig) -> str | None:
    """Return the packed attention's name if `config` uses plain full attention, else None for the padded default."""
    return _PACKED if config.model_type in _PLAIN_ATTENTION and not getattr(config, "sliding_window", None) else None


def compute_final_logits(model: torch.nn.Module, rows: Sequence[Tokens], counts: Sequence[int]) -> Tensor:
    """Return `model`'s logits at the last `counts[i]` positions of each `rows[i]`, concatenated in row order."""
    unwrapped = getattr(model, "module", model)  # torchrun wraps the model in DistributedDataParallel.
    to_tensor = partial(torch.as_tensor, dtype=torch.long, device=unwrapped.device)
    if unwrapped.config._attn_implementation != _PACKED:
        # Right padding needs no mask, because attention is causal.
        padded = torch.nn.utils.rnn.pad_sequence([to_tensor(row) for row in rows], batch_first=True)
        final_indexes = _list_final_indexes([len(row) for row in rows], counts)
        columns, column_indexes = np.unique(final_indexes, return_inverse=True)
        logits = model(input_ids=padded, logits_to_keep=to_tensor(columns), use_cache=False).logits
        return logits[to_tensor(np.repeat(np.arange(len(rows)), counts)), to_tensor(column_indexes)]

    prefix_length = get_common_prefix_length([row[:-count] for row, count in zip(rows, counts, strict=True)])
    layout = PackedLayout(prefix_length, [len(row) - prefix_length for row in rows], unwrapped.device)
    tokens = [rows[0][:prefix_length], *(row[prefix_length:] for row in rows)]
    positions = [np.arange(prefix_length), *(np.arange(prefix_length, len(row)) for row in rows)]
    return model(
        input_ids=to_tensor(np.concatenate(tokens))[None],
        position_ids=to_tensor(np.concatenate(positions))[None],
        logits_to_keep=to_tensor(_list_final_indexes(layout.ends, counts)),
        use_cache=False,
        layout=layout,
    ).logits[0]


def get_common_prefix_length(rows: Sequence[Tokens]) -> int:
    """Return the length of the longest common prefix of `rows`."""
    shortest = min(map(len, rows))
    is_equal = (np.stack([row[:shortest] for row in rows]) == rows[0][:shortest]).all(axis=0)
    return shortest if is_equal.all() else int(is_equal.argmin())


def _list_final_indexes(ends: Sequence[int], counts: Sequence[int]) -> NDArray[np.int64]:
    return np.concatenate([np.arange(end - count, end) for end, count in zip(ends, counts, strict=True)])


class PackedLayout:
    """Row boundaries in a packed sequence: `prefix_length` common tokens, then `lengths[i]` tokens of each row."""

    def __init__(self, prefix_length: int, lengths: list[int], device: torch.device) -> None:
        self.prefix_length = prefix_length
        self.lengths = lengths
        self.ends: list[int] = (prefix_length + np.cumsum(lengths)).tolist()
        self.device = device
        self.compute_attention = self._attend_per_row if device.type == "cpu" else self._attend_padded_batch

    def _attend_per_row(self, query: Tensor, key: Tensor, value: Tensor, **settings: Any) -> Tensor:
        """Return the attention output for `query`, `key` and `value`, each of shape (token, head, feature).

        Each row is computed separately without padding, which is fastest on a CPU.
        """
        sizes = [self.prefix_length, *self.lengths]
        prefix, *rows = zip(*(part.split(sizes) for part in (query, key, value)), strict=True)
        outputs = []
        if self.prefix_length:
            outputs.append(_compute_attention(*(part[None] for part in prefix), is_causal=True, **settings))
        for (queries, keys, values), mask in zip(rows, self._masks, strict=True):
            keys, values = torch.cat([prefix[1], keys]), torch.cat([prefix[2], values])
            outputs.append(_compute_attention(queries[None], keys[None], values[None], attn_mask=mask, **settings))
        return torch.cat(outputs, dim=1)

    def _attend_padded_batch(self, query: Tensor, key: Tensor, value: Tensor, **settings: Any) -> Tensor:
        """Return the attention output for `query`, `key` and `value`, computed as one padded batch.

        This launches few kernels and is fastest on a GPU.
        """
        to_padded, to_packed = self._indices
        padded = (part.index_select(0, to_padded).unflatten(0, (len(self.lengths), -1)) for part in (query, key, value))
        with sdpa_kernel(_KERNELS):
            output = _compute_attention(*padded, is_causal=True, **settings)
        return output.flatten(0, 1).index_select(0, to_packed)[None]

    @cached_property
    def _masks(self) -> list[Tensor]:
        """Return each row's attention mask: its tokens attend to the prefix, and causally to their own row."""
        longest = max(self.lengths)
        mask = torch.ones(longest, self.prefix_length + longest, dtype=torch.bool, device=self.device)
        mask.tril_(self.prefix_length)
        return [mask[:length, : self.prefix_length + length] for length in self.lengths]

    @cached_property
    def _indices(self) -> tuple[Tensor, Tensor]:
        """Return the gather indexes from the packed sequence to equal-length rows, and those for the inverse.

        Subsequent tokens of the sequence serve as padding.
        """
        lengths = np.array(self.lengths)[:, None]
        column = np.arange(self.prefix_length + lengths.max())
        skipped = np.array(self.ends)[:, None] - lengths - self.prefix_length
        to_padded = np.where(column < self.prefix_length, column, column + skipped) % self.ends[-1]
        is_unpadded = (column >= self.prefix_length) & (column < self.prefix_length + lengths)
        is_unpadded[0, : self.prefix_length] = True
        to_packed = np.flatnonzero(is_unpadded)
        return torch.as_tensor(to_padded.ravel()).to(self.device), torch.as_tensor(to_packed).to(self.device)


def _compute_attention(query: Tensor, key: Tensor, value: Tensor, **settings: Any) -> Tensor:
    """Return the grouped-query attention of `query`, `key` and `value`, each of shape (row, token, head, feature)."""
    group_size = query.shape[2] // key.shape[2]
    key, value = (part.repeat_interleave(group_size, dim=2) for part in (key, value))
    heads_first = (part.transpose(1, 2) for part in (query, key, value))
    return scaled_dot_product_attention(*heads_first, **settings).transpose(1, 2)


def _compute_packed_attention(
    module: torch.nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    layout: PackedLayout,
    scaling: float | None = None,
    dropout: float = 0.0,
    **unused: Any,
) -> tuple[Tensor, None]:
    tokens_first = (part.squeeze(0).transpose(0, 1).to(value.dtype) for part in (query, key, value))
    return layout.compute_attention(*tokens_first, scale=scaling, dropout_p=dropout), None


AttentionInterface.register(_PACKED, _compute_packed_attention)
