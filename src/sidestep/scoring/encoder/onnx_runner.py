"""The interface to an encoder's forward pass, and its default implementation on ONNX Runtime."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from sidestep.scoring.encoder.architecture import GROUP_SIZE, Logits
from sidestep.scoring.encoder.packed import Packed, concatenate_ranges

type ArrayLogits = Logits[NDArray[np.floating]]


class Runner(Protocol):
    """Computes logits in the background, so that the caller can prepare the next chunk meanwhile."""

    chunk_size: int
    """The number of pairs to submit at a time."""

    def submit(self, packed: Packed) -> Callable[[], ArrayLogits]:
        """Start inference on `packed`, which must not be empty, and return a function that waits for its logits."""


class OnnxRunner:
    """Runs one unpadded window per call, and each call on one thread.

    Dynamic quantization takes its scale from all values in a call, so this keeps a verdict independent of the other
    pairs and of the thread count. It is also the fastest schedule, because no core waits for another.
    """

    def __init__(self, weights: bytes, threads: int | None) -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = 1
        settings.enable_mem_pattern = False  # Window lengths vary, so a memory plan is rarely reused.
        # The graph is already fused, with the operators that measured fastest.
        settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        self._session = onnxruntime.InferenceSession(weights, settings, providers=["CPUExecutionProvider"])
        self._input_names = {value.name for value in self._session.get_inputs()}
        worker_count = threads or os.process_cpu_count() or 1
        self._pool = ThreadPoolExecutor(worker_count, thread_name_prefix="sidestep")
        self.chunk_size = 2 * worker_count

    def submit(self, packed: Packed) -> Callable[[], ArrayLogits]:
        """Submit each window of `packed` to the thread pool, and return a function that waits for their logits."""
        windows = [packed.slice_pairs(index, index + 1) for index in range(len(packed))]
        results = self._pool.map(self._compute_logits, windows)
        return lambda: Logits(*map(np.concatenate, zip(*results, strict=True)))

    def _compute_logits(self, window: Packed) -> ArrayLogits:
        lengths, token_starts = window.segment_lengths, window.segment_token_bounds[:-1]
        question_count = int(window.question_counts[0])
        types = np.arange(len(window.ids)) >= token_starts[question_count + 2]
        inputs: dict[str, NDArray[Any]] = {"ids": window.ids[None], "types": types.astype(np.int32)[None]}
        if "segment_weights" not in self._input_names:  # A format 1 graph returns one score per token.
            pair, tokens = self._session.run(None, inputs)
            return Logits(pair, (np.add.reduceat(tokens.ravel(), token_starts) / lengths)[:, None], np.empty(0))

        row_counts = lengths
        if "group_tokens" in self._input_names:
            row_counts = window.segment_group_counts
            offsets = concatenate_ranges(np.zeros_like(lengths), row_counts) * GROUP_SIZE
            first, last = np.repeat([token_starts, token_starts + lengths - 1], row_counts, axis=1)
            inputs["group_tokens"] = np.minimum((first + offsets)[:, None] + np.arange(GROUP_SIZE), last[:, None])
        inputs["segment_weights"] = np.repeat(np.diag(1 / row_counts.astype(np.float32)), row_counts, axis=1)
        inputs["link_sources"] = np.arange(1, 1 + question_count)
        inputs["link_targets"] = np.append(0, np.arange(question_count + 2, len(lengths) - 1))
        pair, sentence, links = self._session.run(None, inputs)
        return Logits(pair, sentence, links.ravel())
