"""The model options of `score` and `serve`."""

from dataclasses import dataclass
from typing import Annotated

import typer

from sidestep.cli import options
from sidestep.pipeline.job import ScorerConfig
from sidestep.records import Prior
from sidestep.scoring import ScorerOptions
from sidestep.scoring.escalation import DEFAULT_THRESHOLD


@dataclass(frozen=True)
class ModelOptions:
    """The options that select a scorer and where it runs."""

    model: options.Model = "bundled"
    prior: options.PriorOption = Prior.NATURAL
    device: options.Device = "cpu"
    threads: options.Threads = None
    prompt: options.Prompt = None
    escalate: Annotated[
        str | None,
        typer.Option(
            metavar="MODEL",
            help="Rescore low-confidence pairs with this model, such as anthropic:MODEL or MODEL@URL.",
        ),
    ] = None
    escalate_below: Annotated[
        float,
        typer.Option(
            metavar="P", min=0, max=1, help="Escalate a pair when its likeliest label has a probability under this."
        ),
    ] = DEFAULT_THRESHOLD
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Score on a Ray cluster: HOST:PORT, 'auto' or 'local'.")
    ] = None

    def build_config(self) -> ScorerConfig:
        """Return the validated `ScorerConfig` for these options."""
        scorer_options = ScorerOptions(prior=self.prior, device=self.device, threads=self.threads, prompt=self.prompt)
        return ScorerConfig(self.model, scorer_options, self.escalate, self.escalate_below, self.ray)
