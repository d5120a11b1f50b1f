"""Training a teacher on the labels, and building the student's job from the teacher's predictions."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import torch
from numpy.typing import NDArray

from sidestep.console import get_logger
from sidestep.errors import SidestepError
from sidestep.scoring.encoder.architecture import GRADE_COUNT
from sidestep.scoring.encoder.calibration import GRADE_GROUPS
from sidestep.scoring.encoder.packed import Integers
from sidestep.training.encoder.augmentation import construct_pairs, sample_answer_only
from sidestep.training.encoder.batching import plan_batches
from sidestep.training.encoder.dataset import Dataset
from sidestep.training.encoder.examples import Example, can_train_ask_heads
from sidestep.training.encoder.fine_tuning import predict_cached_targets
from sidestep.training.encoder.recipe import Distillation, EncoderRecipe, TeacherSettings
from sidestep.training.encoder.stage_cache import StageCache
from sidestep.training.encoder.targets import ASK_COLUMNS, Targets, build_label_targets
from sidestep.training.encoder.tokenization import tokenize_examples
from sidestep.training.encoder.trainable_model import TrainableModel
from sidestep.training.encoder.training_loop import TrainingJob

logger = get_logger(__name__)

_RUN_SEED_STRIDE = 1_000_000
_ANSWER_ONLY_SAMPLING_RATE = 0.5


class RowKind(IntEnum):
    """The kinds of rows in a `TransferSet`, in their order."""

    LABELLED = 0
    UNLABELLED = 1
    CONSTRUCTED = 2
    ANSWER_ONLY = 3


@dataclass(frozen=True, slots=True)
class TransferSet:
    """The rows on which the student learns the teacher's probabilities."""

    examples: list[Example]
    kinds: Integers
    answer_only_sources: Integers
    """For each answer-only row, the index of the row with the same answer and its question."""


def train_teacher(
    teacher: TrainableModel, examples: Sequence[Example], settings: TeacherSettings, seed: int, cache: StageCache
) -> None:
    """Train `teacher` on the `examples` that fit its window, and average the weights of `settings.runs` runs."""
    packed = tokenize_examples(examples, teacher.tokenizer, whole_sentences=True)
    repeats = np.array([settings.invented_repeats if example.is_invented else 1 for example in examples])
    epoch = np.repeat(np.arange(len(packed)), repeats * (packed.token_counts <= teacher.window_size))
    if not len(epoch):
        raise SidestepError(f"The teacher cannot be trained: every labelled pair exceeds {teacher.window_size} tokens.")
    targets = build_label_targets(examples, packed)
    protocols = np.array([example.annotation.asks is not None for example in examples], np.int64)
    initial = {name: tensor.clone() for name, tensor in teacher.state_dict().items()}
    mean = {name: torch.zeros_like(tensor) for name, tensor in initial.items()}
    for run_seed in range(seed, seed + settings.runs * _RUN_SEED_STRIDE, _RUN_SEED_STRIDE):
        teacher.load_state_dict(initial)
        batches = plan_batches(lambda _: epoch, packed.token_counts, settings.fit, run_seed)
        job = TrainingJob(packed, targets, batches, settings.fit, run_seed, protocols=protocols)
        cache.run_training("teacher", teacher, job)
        for name, tensor in teacher.state_dict().items():
            mean[name] += tensor / settings.runs
    teacher.load_state_dict(mean)
    teacher.supports_asks = can_train_ask_heads(examples)


def build_transfer_set(dataset: Dataset, recipe: EncoderRecipe) -> TransferSet:
    """Return the training and unlabelled pairs of `dataset`, then the rows that `recipe.augmentation` generates."""
    settings, unlabelled = recipe.augmentation, dataset.unlabelled
    if recipe.teacher and recipe.teacher.constructed is not None:
        settings = settings.model_copy(update={"edits": recipe.teacher.constructed / max(1, len(unlabelled))})
    constructed = construct_pairs(unlabelled, dataset.train, settings, recipe.seed)
    sources = sample_answer_only(unlabelled, settings, recipe.seed)
    parts = (dataset.train, unlabelled, constructed, [Example("", unlabelled[index].answer) for index in sources])
    counts = list(map(len, parts))
    logger.info(
        "Transfer set: {:,} labelled, {:,} unlabelled, {:,} constructed and {:,} answer-only rows.".format(*counts)
    )
    examples = [example for part in parts for example in part]
    return TransferSet(examples, np.repeat(list(RowKind), counts), len(dataset.train) + np.array(sources, np.int64))


def build_distillation_job(
    student: TrainableModel, teacher: TrainableModel, transfer: TransferSet, recipe: EncoderRecipe, cache: StageCache
) -> TrainingJob:
    """Return the job that trains `student` on the soft targets of `teacher` for `transfer`, as `recipe` specifies.

    The targets are stored in `cache`. Rows that exceed either model's window are excluded from training.
    """
    settings, kinds = recipe.distillation, transfer.kinds
    teacher_packed, packed = (
        tokenize_examples(transfer.examples, model.tokenizer, whole_sentences=True) for model in (teacher, student)
    )
    targets = predict_cached_targets("teacher-targets", teacher, teacher_packed, cache)
    if not teacher.supports_asks:
        defaults = Targets.allocate(packed)
        if student.supports_asks:
            defaults = predict_cached_targets("base-targets", student, packed, cache)
        targets.sentence[:, ASK_COLUMNS], targets.links[:] = defaults.sentence[:, ASK_COLUMNS], defaults.links

    fits_window = (teacher_packed.token_counts <= teacher.window_size) & (packed.token_counts <= student.window_size)
    answer_only = np.flatnonzero(kinds == RowKind.ANSWER_ONLY)
    fits_window[answer_only] &= fits_window[transfer.answer_only_sources]
    targets.pair[answer_only] = targets.pair[transfer.answer_only_sources]
    rates = compute_sampling_rates(targets.pair.float().numpy(), kinds, settings) * fits_window
    repeats = np.where(kinds == RowKind.LABELLED, settings.label_repeats, 1)

    count = int((kinds == RowKind.LABELLED).sum())
    labels = build_label_targets(transfer.examples[:count], packed.slice_pairs(0, count)).pair
    targets.pair[:count] = torch.lerp(targets.pair[:count].float(), labels.float(), settings.label_trust)

    def sample_epoch(generator: np.random.Generator) -> Integers:
        return np.repeat(np.arange(len(rates)), repeats * (generator.random(len(rates)) < rates))

    batches = plan_batches(sample_epoch, packed.token_counts, recipe.fit, recipe.seed)
    logger.info(
        f"An epoch samples {rates @ repeats:,.0f} rows. {(~fits_window).sum():,} rows are too long to train on."
    )
    return TrainingJob(packed, targets, batches, recipe.fit, recipe.seed, settings.auxiliary_weight)


def compute_sampling_rates(
    pair_targets: NDArray[np.floating], kinds: Integers, settings: Distillation
) -> NDArray[np.floating]:
    """Return each row's sampling probability per epoch, from the teacher's `pair_targets` and the row `kinds`.

    It is lower for rows that the teacher predicts to be direct, and 1 for labelled rows.
    """
    group_weights = np.array([0, 0, 2, 4])[list(GRADE_GROUPS)]
    rates: NDArray[np.floating] = np.minimum(0.3 + pair_targets[:, :GRADE_COUNT] @ group_weights, 1)
    rates[kinds == RowKind.LABELLED] = 1
    rates[kinds == RowKind.CONSTRUCTED] *= settings.constructed_share
    rates[kinds == RowKind.ANSWER_ONLY] = _ANSWER_ONLY_SAMPLING_RATE
    return rates
