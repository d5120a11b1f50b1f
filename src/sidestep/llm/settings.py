"""The per-model settings of a panel file."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from sidestep.records import Prior


class ModelConfig(BaseModel):
    """One model's settings. `temperature` and `thinking` are sent only if they are set."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    key_env: str | None = Field(default=None, pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")
    input_price: float | None = Field(default=None, ge=0)
    """US dollars per million tokens, as is `output_price`."""
    output_price: float | None = Field(default=None, ge=0)
    max_tokens: int | None = Field(default=None, ge=1)
    temperature: float | None = Field(default=None, ge=0)
    thinking: Literal["off", "minimal", "low", "medium", "high"] | None = None
    concurrency: int | None = Field(default=None, ge=1)
    rate: float | None = Field(default=None, gt=0)
    """Calls per minute."""
    timeout: float = Field(default=300, gt=0)
    retries: int = Field(default=5, ge=0, le=20)
    prior: Prior = Prior.NATURAL
    """Applies only to a local model."""

    @model_validator(mode="after")
    def _validate_prices(self) -> Self:
        if (self.input_price is None) != (self.output_price is None):
            raise ValueError("input_price and output_price must be set together")
        return self
