"""Running an encoder recipe: data, training, export, calibration and the reference calls."""

from dataclasses import dataclass, field
from pathlib import Path

import torch

from sidestep import tables
from sidestep.console import get_logger
from sidestep.errors import UsageError
from sidestep.io.atomic_write import write_atomically
from sidestep.scoring.devices import get_torch_device
from sidestep.scoring.encoder.calibration import Calibration
from sidestep.scoring.encoder.torch_runner import TorchRunner
from sidestep.training.encoder.base_models import load_student, load_teacher
from sidestep.training.encoder.calibration import compute_label_prior
from sidestep.training.encoder.dataset import Dataset, load_dataset, resolve_path, sample_calls
from sidestep.training.encoder.distillation import build_distillation_job, build_transfer_set, train_teacher
from sidestep.training.encoder.examples import MIN_LABELS, can_train_ask_heads
from sidestep.training.encoder.export import add_reference, export_model
from sidestep.training.encoder.fine_tuning import build_fine_tuning_job
from sidestep.training.encoder.metrics import Metrics, compute_metrics
from sidestep.training.encoder.model_card import render_model_card
from sidestep.training.encoder.predictions import predict_examples
from sidestep.training.encoder.recipe import EncoderRecipe
from sidestep.training.encoder.stage_cache import StageCache
from sidestep.training.encoder.trainable_model import TrainableModel
from sidestep.training.encoder.training_loop import TrainingJob

logger = get_logger(__name__)


def run_recipe(recipe: EncoderRecipe, data_path: Path, output_directory: Path) -> None:
    """Train `recipe` on `data_path` and write the model to `output_directory`, resuming any interrupted run."""
    if output_directory.exists() and (output_directory.is_file() or any(output_directory.iterdir())):
        raise UsageError(f"{output_directory} already exists. Name another directory with -o, or delete it.")
    default_device = "cuda" if torch.cuda.is_available() else "cpu"
    device = get_torch_device(default_device if recipe.device == "auto" else recipe.device)
    if device.type == "cuda":
        torch.backends.cuda.matmul.allow_tf32 = True
    calls = tables.read_pairs(resolve_path(data_path, recipe.reference)) if recipe.reference else ()
    reference_pairs = sample_calls(calls, recipe.reference_calls)
    resolved = output_directory.resolve()
    cache = StageCache(recipe.work or resolved.with_name(f"{resolved.name}.sidestep-work"), recipe.checkpoint_seconds)
    run = _Run(recipe, load_dataset(recipe, data_path), cache, device)
    with write_atomically(output_directory) as draft_directory:
        torch.manual_seed(recipe.seed)
        student, base_manifest = load_student(recipe.base, recipe.token_layers)
        run.train_student(student)
        run.write_model(student, draft_directory, base_manifest.calibration if base_manifest else None)
        if reference_pairs:
            add_reference(draft_directory, reference_pairs, str(device))
    if recipe.work is None:
        cache.delete()
    logger.info(f"Wrote {output_directory}. Score with: --model {output_directory}")


@dataclass(frozen=True, slots=True)
class _Run:
    recipe: EncoderRecipe
    dataset: Dataset
    cache: StageCache
    device: torch.device
    metrics: dict[str, Metrics] = field(default_factory=dict)

    def train_student(self, student: TrainableModel) -> None:
        recipe, examples = self.recipe, self.dataset.train
        student.add_dropout(recipe.dropout)
        self._prepare_model(student)
        if student.is_exported:
            self._evaluate_on_holdout("before training", student)
        if not recipe.fit.epochs:
            return
        self.cache.run_training("student", student, self._build_job(student), recipe.dropout)
        student.supports_asks |= can_train_ask_heads(examples)
        if not student.supports_asks and any(example.annotation.asks for example in examples):
            logger.info(
                f"The model gives no asks: that requires {MIN_LABELS} training rows whose asks all have "
                "`status`, `topic`, `forward_looking` and `evidence`."
            )
        self._evaluate_on_holdout("after training", student)

    def write_model(self, student: TrainableModel, directory: Path, base_calibration: Calibration | None) -> None:
        dataset, examples = self.dataset, self.dataset.calibration
        prior_examples = examples if self.recipe.calibration else dataset.train + dataset.holdout
        prior = compute_label_prior([example.group for example in prior_examples])
        result = export_model(student, directory, self.recipe.name, examples, prior, base_calibration)
        unquantized = predict_examples(student, TorchRunner(student), examples)
        for title, predictions in (("before quantization", unquantized), ("as exported", result.predictions)):
            self._record_metrics(f"{title}, calibration set", compute_metrics(predictions, result.calibration))
        agreement = result.compute_agreement(unquantized)
        card = render_model_card(self.recipe, dataset, result.manifest, self.metrics, agreement)
        (directory / "README.md").write_text(card, encoding="utf-8")

    def _build_job(self, student: TrainableModel) -> TrainingJob:
        recipe, dataset = self.recipe, self.dataset
        if recipe.teacher is None:
            return build_fine_tuning_job(student, dataset.train, recipe, self.cache)
        torch.manual_seed(recipe.seed)  # The teacher's initial heads must not depend on the student.
        teacher = load_teacher(recipe.teacher.base)
        self._prepare_model(teacher)
        train_teacher(teacher, dataset.train, recipe.teacher, recipe.seed, self.cache)
        self._evaluate_on_holdout("teacher", teacher)
        if recipe.calibration:
            predictions = predict_examples(teacher, TorchRunner(teacher), dataset.calibration)
            self._record_metrics("teacher, calibration set", compute_metrics(predictions))
        return build_distillation_job(student, teacher, build_transfer_set(dataset, recipe), recipe, self.cache)

    def _prepare_model(self, model: TrainableModel) -> None:
        model.to(self.device)
        if self.recipe.compile and self.device.type == "cuda":
            model.compile_layers()

    def _evaluate_on_holdout(self, title: str, model: TrainableModel) -> None:
        predictions = predict_examples(model, TorchRunner(model), self.dataset.holdout)
        self._record_metrics(f"{title}, holdout", compute_metrics(predictions))

    def _record_metrics(self, title: str, metrics: Metrics) -> None:
        self.metrics[title] = metrics
        logger.info(f"{title}: {metrics}")
