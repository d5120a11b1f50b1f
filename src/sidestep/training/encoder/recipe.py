"""The settings of an encoder's training. Paths are relative to `--data`, or to its directory if it is a file."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

Fraction = Annotated[float, Field(ge=0, le=1)]
Paths = Annotated[tuple[Path, ...], BeforeValidator(lambda value: [value] if isinstance(value, str | Path) else value)]


class _Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Schedule(_Settings):
    """One optimization run, with a linear warm-up and a linear decay to zero."""

    epochs: NonNegativeFloat = 2
    """May be fractional. With 0 the model is only exported and calibrated."""
    optimizer: Literal["adamw", "muon"] = "adamw"
    """The optimizer of the layers' matrices. All other parameters use AdamW."""
    learning_rate: PositiveFloat = 1e-4
    head_learning_rate: PositiveFloat = 1e-3
    batch: PositiveInt | None = None
    """The maximum number of pairs per step. Defaults to 16 unless `batch_tokens` is set."""
    batch_tokens: PositiveInt | None = None
    """The number of tokens per step. Defaults to 512 times `batch`."""
    warmup: Fraction = 0.05
    weight_decay: NonNegativeFloat = 0.01
    frozen_layers: NonNegativeInt = 0
    """The number of lowest layers that are not trained. Any value above 0 also freezes the embeddings."""


class TeacherSettings(_Settings):
    """A ModernBERT that is trained on the labels and then predicts the student's targets."""

    base: str = "answerdotai/ModernBERT-large"
    fit: Schedule = Schedule()
    runs: PositiveInt = 1
    """The number of runs from the same initial weights, in different orders, whose weights are averaged."""
    invented_repeats: PositiveInt = 2
    """How often an epoch contains each row whose `origin` is `invented`."""
    constructed: NonNegativeInt | None = None
    """The total number of edits of unlabelled pairs. Overrides `augmentation.edits`."""

    @model_validator(mode="before")
    @classmethod
    def _reject_adapt(cls, values: Any) -> Any:
        if isinstance(values, dict) and "adapt" in values:
            raise ValueError("teacher.adapt was removed with the domain adaptation stage; delete it from the recipe")
        return values


class Augmentation(_Settings):
    """How many rows of each kind are generated per unlabelled pair. Used only with a teacher."""

    edits: NonNegativeFloat = 1.3
    brush_offs: NonNegativeFloat = 0.025
    """Real questions with the short reply of an invented row."""
    recombinations: NonNegativeFloat = 0.167
    """Short pairs recombined from the invented rows."""
    answer_only: Fraction = 0.08
    """Copies without the question, which teach `p_non_answer` for input that has no questions."""
    refusal_answer_only: Fraction = 0.6
    """Replaces `answer_only` for answers that contain a refusal phrase."""


class Distillation(_Settings):
    """The student's targets and sampling."""

    label_trust: Fraction = 0.3
    """The weight of a row's label against the teacher's prediction, for the grade and the tactic."""
    label_repeats: PositiveInt = 1
    """How often an epoch contains each labelled row."""
    constructed_share: Fraction = 1.0
    """A factor on the sampling probability of constructed pairs."""
    auxiliary_weight: NonNegativeFloat = 0.7
    """A factor on the loss of all outputs except the grade."""


class EncoderRecipe(_Settings):
    """Fine-tune an encoder on labels, or distil one from a teacher; then export and calibrate it."""

    kind: Literal["encoder"] = "encoder"
    name: Annotated[str, Field(pattern=r"^[\w.-]+$")] = "fine-tuned"
    base: str = "bundled"
    """'bundled', a directory that `sidestep train` wrote, or a pretrained BERT's directory or hub name."""
    token_layers: PositiveInt | None = None
    """For a pretrained BERT, the number of layers before pooling. By default there is no pooling."""
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0
    """The dropout probability on the two residual branches of each layer."""
    labels: Path | None = None
    """The labelled pairs, if `--data` is a directory."""
    unlabelled: Paths = ()
    """One or more tables of pairs in call order, for the teacher to label."""
    further_labels: Path | None = None
    """A table of labels, by `id`, for some of the unlabelled pairs."""
    reference: Path | None = None
    """Whole calls, whose scores define the distribution of typical calls."""
    reference_calls: Annotated[int, Field(ge=2)] = 5000
    """The maximum number of reference calls to score."""
    calibration: Path | None = None
    """Labelled pairs to calibrate on, instead of the holdout."""
    exclude: Paths = ()
    """Evaluation sets. No row whose answer overlaps one of theirs, or one of `calibration`, is trained on."""
    holdout: Annotated[float, Field(gt=0, le=0.5)] = 0.2
    """The fraction of labelled rows that is not trained on, split by company where that is known."""
    fit: Schedule = Schedule()
    teacher: TeacherSettings | None = None
    augmentation: Augmentation = Augmentation()
    distillation: Distillation = Distillation()
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 42
    device: str = "auto"
    compile: bool = False
    """Whether to compile the layers with `torch.compile`. Applies only on a GPU."""
    checkpoint_seconds: NonNegativeFloat = 120
    work: Path | None = None
    """A directory that caches finished stages. The default is beside the output, and is deleted on success."""

    @field_validator("further_labels")
    @classmethod
    def _reject_bundled_labels(cls, path: Path | None) -> Path | None:
        if path == Path("bundled"):
            raise ValueError('"bundled" was removed, as labelled/train.parquet includes those rows; delete the setting')
        return path
