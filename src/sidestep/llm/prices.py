"""The cost of calls. List prices come from the data installed with `genai-prices`; nothing is downloaded."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from sidestep.llm.messages import ChatRequest
from sidestep.llm.model_spec import ModelSpec
from sidestep.llm.settings import ModelConfig

if TYPE_CHECKING:
    from genai_prices.types import AbstractUsage

BATCH_DISCOUNT = 0.5
LONG_PROMPT_TOKENS = 30_000
"""The input length above which a provider may charge a higher rate."""
FRAMING_TOKENS = 1_000
"""An upper bound on the tokens that a provider adds for its chat template and the reply schema."""


@dataclass(frozen=True, slots=True)
class Price:
    """US dollars per million tokens."""

    input: float
    output: float

    def compute_cost(self, input_tokens: float, output_tokens: float) -> float:
        """Return the cost of `input_tokens` and `output_tokens`, in US dollars."""
        return (input_tokens * self.input + output_tokens * self.output) / 1e6

    def compute_max_cost(self, request: ChatRequest, max_tokens: int) -> float:
        """Return an upper bound on the cost of `request` with up to `max_tokens` output tokens, in US dollars.

        A token is at least one byte, and `max_tokens` includes reasoning tokens.
        """
        return self.compute_cost(len(request.text.encode()) + FRAMING_TOKENS, max_tokens)


def find_price(spec: ModelSpec, settings: ModelConfig) -> Price | None:
    """Return the price in `settings`, else the list price for `spec`, else None. A server has no list price."""
    if settings.input_price is not None and settings.output_price is not None:
        return Price(settings.input_price, settings.output_price)
    if spec.provider is None:
        return None
    from genai_prices import Usage

    input_cost = compute_list_price(spec, Usage(input_tokens=1_000))
    output_cost = compute_list_price(spec, Usage(output_tokens=1_000))
    return Price(input_cost * 1_000, output_cost * 1_000) if input_cost and output_cost else None


def compute_list_price(spec: ModelSpec, usage: AbstractUsage) -> float | None:
    """Return the list price of `usage` for the model `spec`, with cache and long-prompt rates, or None if unknown."""
    from genai_prices import calc_price

    try:
        return float(calc_price(usage, spec.model, provider_id=spec.provider).total_price)
    except LookupError, ValueError:
        return None
