"""Running a torch network over `Packed` pairs without blocking the host."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
import torch

from sidestep.scoring.encoder.architecture import Logits
from sidestep.scoring.encoder.batch import Batch
from sidestep.scoring.encoder.onnx_runner import ArrayLogits
from sidestep.scoring.encoder.packed import Packed

_LINKS_PER_TOKEN = 16
"""This many links take about as much memory as one token."""


class TorchRunner:
    """Runs a module that maps a `Batch` to `Logits`. A GPU computes while the caller prepares the next chunk."""

    chunk_size = 2048

    def __init__(self, network: torch.nn.Module, batch_tokens: int | None = None) -> None:
        self._network = network
        self._device = next(network.parameters()).device
        # Large GPU batches keep the kernel launches of a chunk within CUDA's launch queue, so the host never blocks.
        self._batch_tokens = batch_tokens or (4096 if self._device.type == "cpu" else 196_608)

    @torch.no_grad()  # type: ignore[untyped-decorator]
    def submit(self, packed: Packed) -> Callable[[], ArrayLogits]:
        """Enqueue inference on `packed` and the device-to-host logit copy; return a function that waits for them."""
        batch_indices = np.cumsum(packed.token_counts + packed.link_counts // _LINKS_PER_TOKEN) // self._batch_tokens
        bounds = [0, *(np.flatnonzero(np.diff(batch_indices)) + 1).tolist(), len(packed)]
        batches = (Batch.from_packed(packed.slice_pairs(*span), self._device) for span in pairwise(bounds))
        is_cuda = self._device.type == "cuda"
        outputs = [
            torch.cat(parts).to("cpu", non_blocking=is_cuda) for parts in zip(*map(self._network, batches), strict=True)
        ]
        copy_event = torch.cuda.current_stream(self._device).record_event() if is_cuda else None

        def wait_for_logits() -> ArrayLogits:
            if copy_event is not None:
                copy_event.synchronize()
            return Logits(*(output.numpy() for output in outputs))

        return wait_for_logits
