"""`sidestep train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sidestep import extras
from sidestep.console import print_message
from sidestep.errors import SidestepError, UsageError

if TYPE_CHECKING:
    from sidestep.training.causal.recipe import CausalRecipe


def train(
    recipe: Annotated[
        str, typer.Argument(help="A TOML file, or a built-in recipe: finetune, bundled, paper, paper-lora, miniature.")
    ],
    data: Annotated[
        Path | None,
        typer.Option(help="A table with question, answer and label, or a directory of the tables that a recipe names."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The directory to write, which --model takes.", show_default="runs/RECIPE"),
    ] = None,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change a setting, as in stage1.epochs=1. May be repeated."),
    ] = None,
    gold: Annotated[
        Path | None,
        typer.Option(
            help="For a causal recipe: labelled pairs on which to compare the variants and the untuned model."
        ),
    ] = None,
    export_swift: Annotated[
        bool,
        typer.Option("--export-swift", help="For a causal recipe: write rows and commands for MS-SWIFT, and stop."),
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the settings and stop. Needs no data, download or torch.")
    ] = False,
) -> None:
    """Fine-tune the bundled model on your own labels, or train the paper's model.

    An interrupted run resumes from its last checkpoint when the same command is run again.
    """
    from sidestep.training.causal.recipe import CausalRecipe
    from sidestep.training.recipe_format import format_toml
    from sidestep.training.recipe_loader import load_recipe

    settings = load_recipe(recipe, changes or ())
    if (gold or export_swift) and not isinstance(settings, CausalRecipe):
        raise UsageError(f"--gold and --export-swift are for causal recipes, got the encoder recipe {recipe}.")
    if dry_run:
        print(*format_toml(settings.model_dump(mode="json")), sep="\n")
        return
    if data is None:
        raise UsageError("--data is required: pass the labelled table or directory to train on.")
    if not data.exists():
        raise SidestepError(f"{data}: no such file or directory.")
    output = output or Path("runs", Path(recipe).stem)
    if not isinstance(settings, CausalRecipe):
        extras.require_extra("train", "Training")
        from sidestep.training.encoder.runner import run_recipe

        run_recipe(settings, data, output)
    elif export_swift:
        from sidestep.training.causal import swift

        swift.export_swift(settings, data, output)
        print_message(f"Wrote {output}. Run {output / 'train.sh'} where MS-SWIFT is installed.")
    else:
        _train_causal(settings, data, output, gold)


def _train_causal(recipe: CausalRecipe, data: Path, output: Path, gold: Path | None) -> None:
    extras.require_extra("train", "Training")
    from sidestep.evaluation.loaders import read_gold

    gold_set = read_gold(gold) if gold else None  # Read first, so that an invalid file fails before training.
    from sidestep.reports import ablation
    from sidestep.training.causal.runner import run_recipe

    if variants := run_recipe(recipe, data, output, gold_set):
        ablation.write_ablation(variants, output)
        ablation.print_ablation(variants)
        print_message(f"Wrote {output / 'report.html'}. Score with: --model {output}")
