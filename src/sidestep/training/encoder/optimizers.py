"""AdamW, optionally with Muon for the layers' matrices."""

from collections import defaultdict
from collections.abc import Iterable

import torch

from sidestep.training.encoder.recipe import Schedule

_HEAD_PREFIXES = ("heads.", "protocol_bias", "pool_gate.")
_HEAD_WEIGHT_DECAY = 0.01
_MOMENTUM = 0.95
_NEWTON_SCHULZ_STEPS = 5
_NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.775, 2.0315)


class Muon(torch.optim.Optimizer):  # type: ignore[misc]
    """Orthogonalized Nesterov momentum (Jordan et al., 2024), scaled to the size of an AdamW update.

    Unlike `torch.optim.Muon` it processes all matrices of one shape as one batch, and uses float32 on a CPU.
    """

    def __init__(self, parameters: Iterable[torch.Tensor], learning_rate: float, weight_decay: float) -> None:
        parameters_by_shape = defaultdict(list)
        for parameter in parameters:
            parameters_by_shape[parameter.shape].append(parameter)
        groups = [{"params": group} for group in parameters_by_shape.values()]
        super().__init__(groups, {"lr": learning_rate, "weight_decay": weight_decay})

    @torch.no_grad()  # type: ignore[untyped-decorator]
    def step(self) -> None:
        """Apply one Muon update to all parameters: weight decay, then the orthogonalized Nesterov momentum."""
        for group in self.param_groups:
            parameters = group["params"]
            gradients = torch.stack([parameter.grad for parameter in parameters])
            state = self.state[parameters[0]]
            if not state:
                state["momentum"] = torch.zeros_like(gradients)
            momentum = state["momentum"].lerp_(gradients, 1 - _MOMENTUM)
            updates = orthogonalize_matrices(gradients.lerp_(momentum, _MOMENTUM))
            torch._foreach_mul_(parameters, 1 - group["lr"] * group["weight_decay"])
            torch._foreach_add_(parameters, list(updates), alpha=-group["lr"] * 0.2 * max(updates.shape[1:]) ** 0.5)


def orthogonalize_matrices(matrices: torch.Tensor) -> torch.Tensor:
    """Return `matrices` approximately orthogonalized (singular values near 1) by Newton-Schulz iteration."""
    is_tall = matrices.shape[1] > matrices.shape[2]
    result = (matrices.mT if is_tall else matrices).to(torch.bfloat16 if matrices.is_cuda else torch.float32)
    result = result / (result.norm(dim=(1, 2), keepdim=True) + 1e-7)
    linear, cubic, quintic = _NEWTON_SCHULZ_COEFFICIENTS
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = result @ result.mT
        result = torch.baddbmm(result, torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic), result, beta=linear)
    return (result.mT if is_tall else result).float().contiguous()


def create_optimizers(network: torch.nn.Module, schedule: Schedule) -> list[torch.optim.Optimizer]:
    """Return optimizers for the trainable parameters of `network`, at the peak learning rates of `schedule`."""
    heads, matrices, others = [], [], []
    for name, parameter in network.named_parameters():
        if not parameter.requires_grad:
            continue
        if name.startswith(_HEAD_PREFIXES):
            heads.append(parameter)
        elif name.startswith("layers.") and parameter.ndim == 2:
            matrices.append(parameter)
        else:
            others.append(parameter)
    groups = [
        {"params": heads, "lr": schedule.head_learning_rate, "weight_decay": _HEAD_WEIGHT_DECAY},
        {"params": others, "weight_decay": 0.0},
    ]
    optimizers: list[torch.optim.Optimizer] = []
    if schedule.optimizer == "muon" and matrices:
        optimizers.append(Muon(matrices, schedule.learning_rate, schedule.weight_decay))
    else:
        groups.append({"params": matrices, "weight_decay": schedule.weight_decay})
    return [*optimizers, torch.optim.AdamW(groups, schedule.learning_rate, betas=(0.9, 0.98), eps=1e-6, fused=True)]
