"""Comparison of the trained variants: their losses and, given gold labels, their metrics against the untuned model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from sidestep.console import get_logger, track_progress
from sidestep.evaluation.leaderboard import Leaderboard, rank_verdicts
from sidestep.evaluation.predictions import GoldSet
from sidestep.records import Prior, Verdict
from sidestep.scoring import load
from sidestep.scoring.causal.manifest import CausalManifest
from sidestep.training.causal.recipe import CausalRecipe
from sidestep.training.causal.run_directory import RunDirectory
from sidestep.training.causal.stages import Stage

logger = get_logger(__name__)

UNTUNED = "untuned"
_FINAL_STEPS_DIVISOR = 20


@dataclass(frozen=True)
class Ablation:
    """Each variant's manifest by name, and the leaderboard, which is None without a gold set."""

    variants: Mapping[str, CausalManifest]
    board: Leaderboard | None

    def to_rows(self) -> list[dict[str, Any]]:
        """Return one row per variant, with any leaderboard columns and the p-value against the untuned model."""
        rows = [_summarize_variant(name, manifest) for name, manifest in self.variants.items()]
        if self.board is None:
            return rows
        metrics = {row.pop("model"): row for row in self.board.to_rows()}
        return [
            row | {"p_against_untuned": self.board[row["variant"]].p_values.get(UNTUNED)} | metrics[row["variant"]]
            for row in (dict.fromkeys(rows[0]) | {"variant": UNTUNED}, *rows)
        ]

    def to_loss_rows(self) -> list[dict[str, Any]]:
        """Return one row per variant and training step, with its loss."""
        return [
            {"variant": name, "step": step, "loss": loss}
            for name, manifest in self.variants.items()
            for step, loss in enumerate(manifest.losses, start=1)
        ]


def compare_variants(
    recipe: CausalRecipe, stages: Sequence[Stage], run_directory: RunDirectory, gold: GoldSet | None, device: str
) -> Ablation:
    """Return an `Ablation` with the manifests of `stages` in `run_directory`.

    If `gold` is given, each variant and the base model of `recipe` are also evaluated on it, on `device`.
    """
    variants = {stage.name: manifest for stage in stages if (manifest := run_directory.read_manifest(stage))}
    if gold is None:
        return Ablation(variants, None)
    training_texts = {(pair.question, pair.answer) for stage in stages for pair in stage.pairs}
    if overlap_count := sum((pair.question, pair.answer) in training_texts for pair in gold.pairs):
        logger.warning(f"warning: {overlap_count:,} pairs of {gold.source} were trained on, which inflates metrics.")

    def score_gold(name: str, model: str) -> list[Verdict]:
        logger.info(f"{name}: scoring {len(gold.pairs):,} gold pairs")
        # The paper's splits and gold set are balanced, and the untuned model has no prior to re-weight.
        scorer = load(model, prior=Prior.BALANCED, device=device, prompt=recipe.prompt)
        return list(track_progress(scorer.score(gold.pairs), name, len(gold.pairs)))

    models = {UNTUNED: recipe.model} | {stage.name: str(run_directory.get_model_path(stage)) for stage in stages}
    return Ablation(variants, rank_verdicts(gold, {name: score_gold(name, model) for name, model in models.items()}))


def _summarize_variant(name: str, manifest: CausalManifest) -> dict[str, Any]:
    """Return the summary row of the variant `name` from its `manifest`.

    `final_loss` is the mean over the last 5% of steps, since one step's loss is noisy.
    """
    step_count = len(manifest.losses)
    final_loss = fmean(manifest.losses[-max(step_count // _FINAL_STEPS_DIVISOR, 1) :])
    return {"variant": name, "pairs": manifest.pairs, "steps": step_count, "final_loss": final_loss}
