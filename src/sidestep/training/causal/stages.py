"""Planning the training stages of a run: their order, rows, labels and fingerprints."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path

from sidestep import tables
from sidestep.console import get_logger
from sidestep.errors import SidestepError
from sidestep.llm.prompts import NO_QUESTION_LABEL, Prompt
from sidestep.records import Label, Pair
from sidestep.training.causal.recipe import CausalRecipe, StageSettings

logger = get_logger(__name__)

_SECOND_STAGE_COLUMNS = {"single": "label_single", "full": "label"}
_UNHASHED_FIELDS = {"variants", "prompt", "device_batch", "recompute", "checkpoint_steps", "stage1", "stage2"}


@dataclass(frozen=True)
class Stage:
    """One training stage, which produces the variant `name` from the weights of `parent`, or else the base model."""

    name: str
    parent: Stage | None
    settings: StageSettings
    pairs: Sequence[Pair]
    labels: Sequence[Label]
    prior: tuple[float, float, float]
    """The distribution of the `label` column, even if `labels` are one annotator's, whose bias is not a prior."""
    fingerprint: str
    """A hash of the settings and rows that determine the result, and of the parent's fingerprint."""


def plan_stages(recipe: CausalRecipe, prompt: Prompt, data: Path) -> list[Stage]:
    """Return the stages of `recipe` for the directory `data`: stage 1, then each variant of stage 2.

    If `data` is a single table, the only stage is `tuned`.
    """

    def build_stage(name: str, path: Path, column: str, parent: Stage | None = None) -> Stage:
        if not path.exists():
            raise SidestepError(f"{data}: has no {path.name}. Name a table, or a directory from `sidestep split`.")
        rows = list(tables.read_pairs(path))
        prior = _compute_prior(_select_labelled(rows, "label", path)[1], path)
        pairs, labels = _select_labelled(rows, column, path)
        if not pairs:
            raise SidestepError(f"{path}: no row has a label in '{column}'.")
        if len(pairs) < len(rows):
            logger.info(f"{path}: left out {len(rows) - len(pairs):,} of {len(rows):,} rows, which have no '{column}'.")

        settings = recipe.stage2 if parent else recipe.stage1
        common = recipe.model_dump(exclude=_UNHASHED_FIELDS)
        configuration = [common, settings.model_dump(), prompt.template, parent and parent.fingerprint]
        fingerprint = _compute_fingerprint(configuration, pairs, labels)
        return Stage(name, parent, settings, pairs, labels, prior, fingerprint)

    if not data.is_dir():
        return [build_stage("tuned", data, "label")]
    first = build_stage("consensus", data / "stage1.parquet", "label")
    variants = [(name, column) for name, column in _SECOND_STAGE_COLUMNS.items() if name in recipe.variants]
    return [first, *(build_stage(name, data / "stage2.parquet", column, first) for name, column in variants)]


def _compute_fingerprint(configuration: object, pairs: Sequence[Pair], labels: Sequence[Label]) -> str:
    digest = blake2b(json.dumps(configuration).encode(), digest_size=16)
    for pair, label in zip(pairs, labels, strict=True):
        digest.update(json.dumps([pair.question, pair.answer, label]).encode())
    return digest.hexdigest()


def _select_labelled(rows: Sequence[Pair], column: str, path: Path) -> tuple[list[Pair], list[Label]]:
    """Return the `rows` that have a label in `column`, and those labels. `path` is used in error messages."""
    header = tables.find_column(list(rows[0].extra), column) if rows else column
    if header is None:
        advice = " Without it, train with --set 'variants=[\"full\"]'." if column == "label_single" else ""
        raise SidestepError(f"{path}: has no column '{column}'.{advice}")
    pairs, labels = [], []
    for row_number, pair in enumerate(rows, start=1):
        value = str(pair.extra.get(header) or "").strip()
        if not value or value.lower().replace(" ", "_") == NO_QUESTION_LABEL:
            continue
        try:
            labels.append(Label(value))
        except ValueError:
            raise SidestepError(f"{path}: row {row_number}: '{header}' is {value!r}, not {', '.join(Label)}.") from None
        pairs.append(pair)
    return pairs, labels


def _compute_prior(labels: Sequence[Label], path: Path) -> tuple[float, float, float]:
    """Return each label's fraction of `labels`, or raise `SidestepError` if a label does not occur."""
    if missing := [label for label in Label if label not in labels]:
        raise SidestepError(f"{path}: no row's 'label' is {' or '.join(missing)}. Training needs all three labels.")
    direct, intermediate, evasive = (labels.count(label) / len(labels) for label in Label)
    return direct, intermediate, evasive
