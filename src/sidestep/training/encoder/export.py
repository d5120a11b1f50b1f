"""Writing a trained network as a model directory, calibrated on the outputs of its quantized file."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sidestep.console import track_progress
from sidestep.corpus.summary.panel import Summary
from sidestep.corpus.summary.reference_builder import build_reference
from sidestep.records import Pair
from sidestep.scoring import load
from sidestep.scoring.encoder.calibration import Calibration
from sidestep.scoring.encoder.manifest import TOKENIZER, Manifest, compute_checksum
from sidestep.scoring.encoder.onnx_runner import OnnxRunner
from sidestep.scoring.encoder.vocabulary import Vocabulary
from sidestep.scoring.model_files import WEIGHTS_FILENAME
from sidestep.training.encoder.calibration import convert_to_natural_prior, fit_calibration
from sidestep.training.encoder.examples import Example
from sidestep.training.encoder.graph import build_graph
from sidestep.training.encoder.predictions import Predictions, predict_examples
from sidestep.training.encoder.trainable_model import TrainableModel


@dataclass(frozen=True, slots=True)
class ExportResult:
    """A written model, and its outputs for the calibration examples."""

    manifest: Manifest
    predictions: Predictions
    calibration: Calibration
    """Fitted to the calibration examples. The manifest's differs if they are not a random sample."""

    def compute_agreement(self, other: Predictions) -> float:
        """Return the fraction of calibration questions with the same predicted label in `other` and `predictions`."""
        first, second = (self.calibration.predict_labels(one.pair_logits)[1] for one in (self.predictions, other))
        return float((first.argmax(axis=1) == second.argmax(axis=1))[other.groups > 0].mean())


def export_model(
    model: TrainableModel,
    output_directory: Path,
    name: str,
    examples: Sequence[Example],
    prior: Sequence[float],
    base_calibration: Calibration | None = None,
) -> ExportResult:
    """Quantize and calibrate `model`, write it to `output_directory`, and return the `ExportResult`.

    Calibration uses `examples`, whose label distribution is `prior`, and `base_calibration` for parameters that have no
    labels. The manifest's name is `name` followed by the weights' checksum.
    """
    config = model.network.config
    weights = {key: tensor.float().cpu().numpy() for key, tensor in model.network.state_dict().items()}
    dither = np.random.default_rng(0) if model.is_exported else None
    files = {
        WEIGHTS_FILENAME: build_graph(weights, config, dither).SerializeToString(),
        TOKENIZER: Vocabulary(model.tokenizer).tokenizer.to_str().encode(),
    }
    predictions = predict_examples(model, OnnxRunner(files[WEIGHTS_FILENAME], threads=None), examples)
    calibration = fit_calibration(predictions, prior, base_calibration)
    checksums = {file_name: compute_checksum(content) for file_name, content in files.items()}
    manifest = Manifest(
        f"{name}-{checksums[WEIGHTS_FILENAME]}",
        config,
        checksums,
        convert_to_natural_prior(calibration),
        window_size=model.window_size,
        supports_asks=model.supports_asks,
    )
    output_directory.mkdir(parents=True, exist_ok=True)
    for file_name, content in files.items():
        (output_directory / file_name).write_bytes(content)
    manifest.write(output_directory)
    return ExportResult(manifest, predictions, calibration)


def add_reference(model_directory: Path, pairs: Iterable[Pair], device: str) -> None:
    """Score `pairs` on `device`, and store their evasion distribution in the manifest in `model_directory`.

    `pairs` must consist of complete calls.
    """
    verdicts = track_progress(load(model_directory, device=device).score(pairs), "reference")
    reference = build_reference(Summary.from_verdicts(list(verdicts)))
    replace(Manifest.read(model_directory), reference=reference).write(model_directory)
