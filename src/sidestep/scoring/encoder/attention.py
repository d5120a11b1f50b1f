"""Self-attention over unpadded sequences."""

from functools import cache

import torch
from torch.nn.functional import scaled_dot_product_attention

from sidestep.scoring.encoder.batch import Rows


@cache
def _supports_flash_attention(device: torch.device, dtype: torch.dtype, head_size: int) -> bool:
    return bool(
        device.type == "cuda"
        and dtype in (torch.float16, torch.bfloat16)
        and head_size % 8 == 0
        and torch.backends.cuda.is_flash_attention_available()
        and torch.cuda.get_device_capability(device) >= (8, 0)
    )


def apply_attention(
    query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, rows: Rows, window: int | None = None
) -> torch.Tensor:
    """Return the attention output of `query`, `key` and `value`, computed within each pair of `rows`.

    The inputs have shape [rows, heads, head size] and the result [rows, hidden size]. With `window`, a row attends only
    to rows at a distance of at most `window`.
    """
    if _supports_flash_attention(query.device, query.dtype, query.shape[-1]):
        sizes = (rows.bounds, rows.bounds, rows.max_length, rows.max_length)
        # The positional constants are dropout_p, is_causal and return_debug_mask.
        context, *_ = torch.ops.aten._flash_attention_forward(
            query, key, value, *sizes, 0.0, False, False, window_size_left=window, window_size_right=window
        )
        return context.flatten(1)
    mask = None
    if window is not None:
        positions = torch.arange(rows.max_length, device=query.device)
        mask = (positions[:, None] - positions).abs() <= window
    splits = (tensor.transpose(0, 1)[None].split(rows.lengths, 2) for tensor in (query, key, value))
    contexts = [
        scaled_dot_product_attention(*inputs, None if mask is None else mask[:length, :length])[0].transpose(0, 1)
        for length, *inputs in zip(rows.lengths, *splits, strict=True)
    ]
    return torch.cat(contexts).flatten(1)
