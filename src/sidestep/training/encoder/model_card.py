"""The model card of a trained encoder."""

from collections.abc import Mapping, Sequence

from sidestep.records import Label
from sidestep.scoring.encoder.manifest import Manifest
from sidestep.training.encoder.calibration import compute_label_prior
from sidestep.training.encoder.dataset import Dataset
from sidestep.training.encoder.metrics import Metrics
from sidestep.training.encoder.recipe import EncoderRecipe
from sidestep.training.recipe_format import format_toml

_TEMPLATE = """\
# {name}

A Sidestep cross-encoder that labels how far an answer on an earnings call supplies what was asked for. It was trained
from `{base}`, and gives {asks}. Use it with `sidestep score CALL --model DIRECTORY`.

## Data

{train_count:,} labelled pairs were trained on ({train_prior}) and {holdout_count:,} were held out.{unlabelled}
The model learns its labels' definitions and mistakes; this card does not know who made them.

## Metrics

| model | questions | log loss | macro-F1 | balanced macro-F1 | asks | status macro-F1 |
|---|--:|--:|--:|--:|--:|--:|
{metrics}

Each model was calibrated on the pairs that it is measured on, which is slightly optimistic, and a small set gives noisy
results: use `sidestep evaluate` for intervals. Statuses are measured on the labelled asks that the model finds.
Quantization kept the label of {agreement:.1%} of the calibration questions.
The probabilities assume calls with {prior}.

## Recipe

```toml
{recipe}
```
"""


def render_model_card(
    recipe: EncoderRecipe, dataset: Dataset, manifest: Manifest, metrics: Mapping[str, Metrics], agreement: float
) -> str:
    """Return the Markdown model card for `manifest`, with the `recipe`, `dataset` sizes and `metrics`.

    `agreement` is the fraction of predicted labels that quantization left unchanged.
    """
    return _TEMPLATE.format(
        name=manifest.name,
        base=recipe.base,
        asks="a status for each ask" if manifest.supports_asks else "no asks",
        train_count=len(dataset.train),
        train_prior=_format_prior(compute_label_prior([example.group for example in dataset.train])),
        holdout_count=len(dataset.holdout),
        unlabelled=f" A teacher labelled {len(dataset.unlabelled):,} more." if dataset.unlabelled else "",
        metrics="\n".join(_format_row(title, row) for title, row in metrics.items()),
        agreement=agreement,
        prior=_format_prior(manifest.calibration.prior),
        recipe="\n".join(format_toml(recipe.model_dump(mode="json", exclude={"work"}, exclude_none=True))),
    )


def _format_row(title: str, row: Metrics) -> str:
    labels = f"{row.log_loss:.3f} | {100 * row.macro_f1:.1f} | {100 * row.balanced_macro_f1:.1f}"
    statuses = f"{row.ask_count:,} | {100 * row.status_macro_f1:.1f}" if row.ask_count else "|"
    return f"| {title} | {row.question_count:,} | {labels} | {statuses} |"


def _format_prior(prior: Sequence[float]) -> str:
    return ", ".join(f"{share:.0%} {label}" for label, share in zip(Label, prior, strict=True))
