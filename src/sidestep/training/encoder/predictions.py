"""A model's uncalibrated outputs for labelled examples, decoded as the scorer decodes them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from sidestep.records import AskStatus
from sidestep.scoring.encoder.architecture import STATUS
from sidestep.scoring.encoder.asks import AskLogits, find_asks
from sidestep.scoring.encoder.calibration import Calibration, Floats
from sidestep.scoring.encoder.long_pairs import submit_long_pairs
from sidestep.scoring.encoder.onnx_runner import Runner
from sidestep.scoring.encoder.packed import Integers, compute_bounds
from sidestep.scoring.encoder.windows import condense_pairs
from sidestep.training.encoder.examples import Example
from sidestep.training.encoder.tokenization import tokenize_examples
from sidestep.training.encoder.trainable_model import TrainableModel


@dataclass(frozen=True, slots=True)
class Predictions:
    """Logits, with the labels that they are compared to."""

    pair_logits: NDArray[np.floating]
    groups: Integers
    """The `Example.group` of each pair."""
    asks: AskLogits | None = None
    status_rows: Integers = field(default_factory=lambda: np.empty(0, np.int64))
    """The rows of `asks` that match a labelled ask with a status."""
    statuses: Integers = field(default_factory=lambda: np.empty(0, np.int64))
    """The labelled status of each of `status_rows`."""

    def predict_statuses(self, calibration: Calibration) -> Floats:
        """Return the status probabilities that the scorer gives each of `status_rows` under `calibration`."""
        if self.asks is None:
            return np.empty((0, len(AskStatus)))
        has_asks = self.asks.counts > 0
        _, labels = calibration.predict_labels(self.pair_logits[has_asks])
        probabilities = calibration.predict_statuses(self.asks.logits[:, STATUS], labels, self.asks.counts[has_asks])
        return probabilities[self.status_rows]


def predict_examples(model: TrainableModel, runner: Runner, examples: Sequence[Example]) -> Predictions:
    """Return the `Predictions` for `examples` from `runner`, which holds the float or quantized weights of `model`."""
    packed = tokenize_examples(examples, model.tokenizer)
    groups = np.array([example.group for example in examples])
    if not model.supports_asks:
        return Predictions(runner.submit(condense_pairs(packed, runner, model.window_size))().pair, groups)
    windows, pair_indices = submit_long_pairs(packed, runner, model.window_size)()
    logits = runner.submit(windows)()
    asks = find_asks(windows, logits, pair_indices)
    matches = []
    for example, start, count in zip(examples, compute_bounds(asks.counts), asks.counts, strict=False):
        statuses = {ask.sentence: ask.status for ask in reversed(example.annotation.asks or ())}
        for row in range(start, start + count):
            if status := statuses.get(int(asks.sentence_indices[row])):
                matches.append((row, list(AskStatus).index(status)))
    status_rows, status_indices = np.array(matches, np.int64).reshape(-1, 2).T
    return Predictions(logits.pair[: len(examples)], groups, asks, status_rows, status_indices)
