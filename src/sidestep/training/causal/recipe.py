"""The settings for training a causal model. The defaults are those of the paper."""

from math import ceil
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt

Variant = Literal["consensus", "single", "full"]
Fraction = Annotated[float, Field(ge=0, lt=1)]


class _Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class StageSettings(_Settings):
    """The settings that can differ between the two stages."""

    epochs: Annotated[int, Field(ge=1, le=1000)] = 2
    learning_rate: PositiveFloat = 2e-5
    max_tokens: PositiveInt = 2500
    """A longer example is truncated in the middle of its question or answer, never in its label."""


class SecondStageSettings(StageSettings):
    """The settings of stage 2, for which the paper uses a lower `max_tokens`."""

    max_tokens: PositiveInt = 2048


class LoraSettings(_Settings):
    """Low-rank adapters on every linear layer, merged into the weights when a stage ends. Rank 0 trains all weights."""

    rank: Annotated[int, Field(ge=0)] = 0
    alpha: PositiveFloat = 32
    dropout: Fraction = 0.0


class CausalRecipe(_Settings):
    """A two-stage recipe: stage 1 trains on the consensus pairs, and stage 2 continues with the disputed pairs."""

    kind: Literal["causal"] = "causal"
    model: str = "Qwen/Qwen3-4B-Instruct-2507"
    prompt: str = "paper"
    variants: Annotated[tuple[Variant, ...], Field(min_length=1)] = ("consensus", "single", "full")
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 42
    precision: Literal["bfloat16", "mixed", "float32"] = "bfloat16"
    """On a GPU. `mixed` keeps float32 weights and computes in bfloat16. A CPU always uses float32."""
    batch: PositiveInt = 32
    """Pairs in one optimizer step, over all devices."""
    device_batch: PositiveInt = 8
    """The maximum number of pairs per device and forward pass. It affects memory and speed, not the result."""
    recompute: bool = False
    """Gradient checkpointing: less memory, for a third more time."""
    warmup: Fraction = 0.03
    schedule: Literal["cosine", "linear", "constant_with_warmup"] = "cosine"
    weight_decay: Annotated[float, Field(ge=0)] = 0.1
    betas: tuple[Fraction, Fraction] = (0.9, 0.95)
    max_grad_norm: PositiveFloat = 1.0
    checkpoint_steps: PositiveInt = 200
    stage1: StageSettings = StageSettings()
    stage2: SecondStageSettings = SecondStageSettings()
    lora: LoraSettings = LoraSettings()

    def get_accumulation_steps(self, process_count: int) -> int:
        """Return the number of forward passes per process in one optimizer step, given `process_count` processes."""
        return ceil(self.batch / (self.device_batch * process_count))
