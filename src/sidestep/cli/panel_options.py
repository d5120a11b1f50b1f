"""The panel and run options of `annotate`."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from sidestep.cli import options
from sidestep.errors import UsageError

if TYPE_CHECKING:
    from sidestep.consensus.panel import Panel

_panel_option = partial(typer.Option, rich_help_panel="The panel")
_limit_option = partial(typer.Option, rich_help_panel="Cost and speed")


@dataclass(frozen=True)
class PanelOptions:
    """The options that define the panel. Each one that is set overrides that field of the panel file."""

    panel: Annotated[str | None, _panel_option(metavar="FILE", help="'paper', 'current' or a TOML file.")] = None
    annotator: Annotated[list[str] | None, _panel_option(metavar="MODEL", help=f"Give two. {options.MODEL_HELP}")] = (
        None
    )
    judge: Annotated[list[str] | None, _panel_option(metavar="MODEL", help="Give any number; the paper has three.")] = (
        None
    )
    prompt: Annotated[
        str | None,
        _panel_option(metavar="FILE", help="The annotators': 'rubric', 'paper' or a file.", show_default="rubric"),
    ] = None
    judge_prompt: Annotated[
        str | None,
        _panel_option(metavar="FILE", help="The judges': 'rubric', 'paper' or a file.", show_default="as --prompt"),
    ] = None
    seed: Annotated[
        int | None, _panel_option(help="Seed for the order of labels shown to judges.", show_default="42")
    ] = None

    def build_panel(self) -> Panel:
        """Return the `Panel` from the file or preset `self.panel`, if any, with the other options applied."""
        from sidestep.consensus.panel import Panel

        if not (self.panel or self.annotator):
            raise UsageError("Name two models with --annotator, or a panel with --panel: 'paper', 'current' or a file.")
        values: dict[str, object] = {"annotators": self.annotator, "judges": self.judge, "seed": self.seed}
        values |= {"prompt": self.prompt, "judge_prompt": self.judge_prompt}
        overrides = {name: value for name, value in values.items() if value is not None}
        return Panel.from_file(self.panel).replace_fields(overrides) if self.panel else Panel.from_fields(overrides)


@dataclass(frozen=True)
class RunOptions:
    """The options that limit a run, one per field of `RunConfig`."""

    max_cost: Annotated[
        float | None,
        _limit_option(metavar="USD", min=0, help="A hard limit, which counts what the store has cost so far."),
    ] = None
    batch: Annotated[
        bool, _limit_option("--batch", help="Use the providers' batches: half the price, in up to a day or two.")
    ] = False
    concurrency: Annotated[int, _limit_option(min=1, max=1_024, help="Calls in flight, for all models together.")] = 16
    rate: Annotated[float | None, _limit_option(min=0.001, help="Calls per minute, for all models together.")] = None
    until_per_class: Annotated[
        int | None, _limit_option(metavar="N", min=1, help="Stop once each of the three labels has N pairs.")
    ] = None
    choose_candidates: Annotated[
        bool,
        _limit_option(
            "--choose-candidates", help="With --until-per-class: the bundled model picks pairs for short classes."
        ),
    ] = False
    position_bias: Annotated[
        bool, _panel_option("--position-bias", help="Judge each dispute in a fixed order too, for the report only.")
    ] = False
    device: options.Device = "cpu"
    threads: options.Threads = None
