"""The model card of a trained causal model."""

from collections import Counter
from pathlib import Path

from sidestep.records import Label
from sidestep.scoring.causal.manifest import CausalManifest
from sidestep.training.causal.recipe import CausalRecipe
from sidestep.training.causal.stages import Stage
from sidestep.training.recipe_format import format_toml

_CARD = """\
---
pipeline_tag: text-generation
language: en
tags: [sidestep, evasion, earnings-calls]
---
# {name}

`{base}`, fine-tuned to label an answer on an earnings call `direct`, `intermediate` or `fully_evasive`, by the recipe
of Ma, Lin and Yang's EvasionBench (arXiv 2601.09142). The base model's licence applies.

    sidestep score call.pdf --model THIS_FOLDER

It expects the prompt in `sidestep.json`, as one user message, and replies with a fenced JSON block of the label.

## Training

| stage | direct | intermediate | fully evasive | epochs |
|---|--:|--:|--:|--:|
{stages}

The last stage took {steps:,} steps, and its last step's loss was {loss:.4f} a reply token.

```toml
{settings}
```

## Limits

It has learned its training labels, with their errors. Training loss says nothing of accuracy: measure that with
`sidestep evaluate GOLD --model THIS_FOLDER`. Its probabilities are re-weighted for `--prior`, but not otherwise
calibrated. It gives no tactic and no evidence, and it labels every pair, even one that asks nothing.
"""


def write_model_card(directory: Path, recipe: CausalRecipe, stage: Stage, manifest: CausalManifest) -> None:
    """Write the model card for `stage` to `README.md` in `directory`, from `recipe` and `manifest`.

    It lists the base model, label counts and settings, but no training text.
    """
    base = Path(recipe.model).resolve().name if Path(recipe.model).is_dir() else recipe.model
    settings = recipe.model_dump(mode="json") | {"model": base, "prompt": Path(recipe.prompt).name}
    card = _CARD.format(
        name=manifest.name,
        base=base,
        stages="\n".join(_format_stage_row(entry) for entry in (stage.parent, stage) if entry),
        steps=len(manifest.losses),
        loss=manifest.losses[-1],
        settings="\n".join(format_toml(settings)),
    )
    (directory / "README.md").write_text(card, encoding="utf-8")


def _format_stage_row(stage: Stage) -> str:
    counts = Counter(stage.labels)
    return f"| {stage.name} | {' | '.join(f'{counts[label]:,}' for label in Label)} | {stage.settings.epochs} |"
