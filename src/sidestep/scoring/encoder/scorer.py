"""The scorer for the bundled model, and for any model trained like it."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import batched, islice, starmap
from pathlib import Path
from typing import Self

import numpy as np
from tokenizers import Tokenizer

from sidestep import extras
from sidestep.records import Pair, Prior, Verdict
from sidestep.scoring.encoder.curt_replies import PROBE_REPLY, REFUSAL_REPLY, find_bare_dismissals, find_curt_replies
from sidestep.scoring.encoder.long_pairs import FittedPairs, submit_long_pairs
from sidestep.scoring.encoder.manifest import TOKENIZER, Manifest
from sidestep.scoring.encoder.onnx_runner import OnnxRunner, Runner
from sidestep.scoring.encoder.packed import Packed
from sidestep.scoring.encoder.preprocessing import Preprocessor
from sidestep.scoring.encoder.verdicts import Chunk, VerdictBuilder, is_too_long
from sidestep.scoring.encoder.vocabulary import Vocabulary
from sidestep.scoring.encoder.windows import condense_pairs
from sidestep.scoring.model_files import WEIGHTS_FILENAME
from sidestep.scoring.scorer import Scorer, ScorerOptions


class EncoderScorer(Scorer):
    """Reads a question and its answer together, and gives the label, the tactic and a status for each ask."""

    def __init__(
        self, manifest: Manifest, vocabulary: Vocabulary, runner: Runner, prior: Prior, spare_cores: int = 0
    ) -> None:
        self.name = manifest.name if prior is Prior.NATURAL else f"{manifest.name}+{prior}"
        self.calibration = manifest.calibration
        self.reference = manifest.reference if prior is Prior.NATURAL else None
        self.supports_asks = manifest.supports_asks
        self._manifest = manifest
        self._preprocessor = Preprocessor(vocabulary, spare_cores)
        self._runner = runner
        self._builder = VerdictBuilder(self.name, manifest.calibration, prior, manifest.supports_asks)

    @classmethod
    def from_directory(cls, directory: Path, options: ScorerOptions) -> Self:
        """Return a scorer for the model in `directory`, configured by `options`.

        It uses ONNX Runtime if `options.device` is "cpu", and otherwise torch in half precision.
        """
        manifest = Manifest.read(directory)
        weights = manifest.read_file(directory / WEIGHTS_FILENAME)
        runner: Runner
        if options.device == "cpu":
            runner = OnnxRunner(weights, options.threads)
        else:
            extras.require_extra("torch", f"Scoring on {options.device}")
            from sidestep.scoring.devices import get_torch_device
            from sidestep.scoring.encoder.torch_model import Network
            from sidestep.scoring.encoder.torch_runner import TorchRunner

            device = get_torch_device(options.device)
            runner = TorchRunner(Network.from_onnx(weights, manifest.config).convert_to_half().to(device))
        vocabulary = Vocabulary(Tokenizer.from_buffer(manifest.read_file(directory / TOKENIZER)))
        spare_cores = 0 if options.device == "cpu" else (options.threads or os.process_cpu_count() or 1) - 1
        return cls(manifest, vocabulary, runner, options.prior, spare_cores)

    def score(self, pairs: Iterable[Pair]) -> Iterator[Verdict]:
        """Yield a verdict for each of `pairs`, in order. The stages are pipelined so that the runner is never idle."""
        chunks = batched(pairs, self._runner.chunk_size)  # noqa: B911
        preprocessed = _prefetch_results(map(self._submit_preprocessing, chunks), self._preprocessor.worker_count)
        fitted = _prefetch_results(starmap(self._submit_fitting, preprocessed), depth=1)
        for verdicts in _prefetch_results(starmap(self._submit_scoring, fitted), depth=1):
            yield from verdicts

    def _submit_preprocessing(self, pairs: Sequence[Pair]) -> Callable[[], tuple[Chunk, Packed]]:
        texts = [("", "") if is_too_long(pair) else (pair.question, pair.answer) for pair in pairs]
        probed_indices = find_curt_replies(pairs) if self._manifest.supports_asks else np.empty(0, np.int64)
        texts += [(texts[index][0], PROBE_REPLY) for index in probed_indices.tolist()]
        dismissed_indices = find_bare_dismissals(pairs, probed_indices)
        texts += [(texts[index][0], REFUSAL_REPLY) for index in dismissed_indices.tolist()]
        wait_for_preprocessing = self._preprocessor.submit(texts)

        def wait_for_chunk() -> tuple[Chunk, Packed]:
            exchanges, packed = wait_for_preprocessing()
            return Chunk(pairs, exchanges, probed_indices, dismissed_indices), packed

        return wait_for_chunk

    def _submit_fitting(self, chunk: Chunk, packed: Packed) -> Callable[[], tuple[Chunk, FittedPairs]]:
        if not self._manifest.supports_asks:
            windows = condense_pairs(packed, self._runner, self._manifest.window_size)
            return lambda: (chunk, FittedPairs(windows, np.arange(len(windows))))
        wait_for_windows = submit_long_pairs(packed, self._runner, self._manifest.window_size)
        return lambda: (chunk, wait_for_windows())

    def _submit_scoring(self, chunk: Chunk, fitted: FittedPairs) -> Callable[[], list[Verdict]]:
        wait_for_logits = self._runner.submit(fitted.windows)
        return lambda: self._builder.build_verdicts(chunk, fitted, wait_for_logits())


def _prefetch_results[Result](tasks: Iterator[Callable[[], Result]], depth: int) -> Iterator[Result]:
    """Yield the result of each of `tasks` in order, waiting for it only after `depth` more have been submitted."""
    pending = deque(islice(tasks, depth))
    for task in tasks:
        pending.append(task)
        yield pending.popleft()()
    while pending:
        yield pending.popleft()()
