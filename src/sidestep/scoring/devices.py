"""Validation of the `--device` option for torch."""

import re

import torch

from sidestep.errors import UsageError


def get_torch_device(name: str) -> torch.device:
    """Return the torch device for `name`. Raise `UsageError` if `name` is invalid or the GPU is not available."""
    if not re.fullmatch(r"cpu|mps|cuda(:(0|[1-9]\d?))?", name.lower()):
        raise UsageError(f"device must be cpu, cuda, cuda:N or mps, got {name!r}.")
    device = torch.device(name.lower())
    if device.type == "cuda" and (device.index or 0) >= (device_count := torch.cuda.device_count()):
        raise UsageError(f"{name} is not available: torch {torch.__version__} finds {device_count} CUDA devices.")
    if device.type == "mps" and not torch.backends.mps.is_available():
        raise UsageError(f"{name} is not available: torch {torch.__version__} finds no Apple GPU.")
    return device
