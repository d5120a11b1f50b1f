"""The run-time options of an annotation job."""

from dataclasses import dataclass

from sidestep.errors import UsageError
from sidestep.llm.rate_limiter import DEFAULT_CONCURRENCY


@dataclass(frozen=True, slots=True, kw_only=True)
class RunConfig:
    """`concurrency` and `rate` (calls per minute) apply to all of the panel's models together."""

    concurrency: int = DEFAULT_CONCURRENCY
    rate: float | None = None
    max_cost: float | None = None
    batch: bool = False
    until_per_class: int | None = None
    choose_candidates: bool = False
    position_bias: bool = False
    device: str = "cpu"
    threads: int | None = None

    def __post_init__(self) -> None:
        if self.choose_candidates and self.until_per_class is None:
            raise UsageError("--choose-candidates needs --until-per-class N, the number of pairs for each class.")
