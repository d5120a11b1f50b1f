"""Stubs of a scorer and a network, for measuring the overhead around the model."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from sidestep.records import Label, Pair, Verdict
from sidestep.scoring import Scorer
from sidestep.scoring.encoder.architecture import IS_ASK, PAIR_OUTPUTS, SENTENCE_OUTPUTS, Logits
from sidestep.scoring.encoder.onnx_runner import ArrayLogits
from sidestep.scoring.encoder.packed import Packed


class StubScorer(Scorer):
    """A scorer with negligible cost, whose verdicts have a realistic size."""

    name = "none"

    def score(self, pairs: Iterable[Pair]) -> Iterator[Verdict]:
        for number, pair in enumerate(pairs, start=3):
            p, ask, evidence = 1 / number, pair.question[:120], pair.answer[:140]
            yield Verdict(pair, self.name, Label.DIRECT, None, 1 - 2 * p, p, p, None, ask, evidence, p)


class StubRunner:
    """Takes GPU-sized chunks, and labels every pair fully evasive, the most expensive verdict to write."""

    chunk_size = 2048

    def submit(self, packed: Packed) -> Callable[[], ArrayLogits]:
        pair = np.tile(np.arange(PAIR_OUTPUTS, dtype=np.float32), (len(packed), 1))
        sentence = np.zeros((len(packed.segment_lengths), SENTENCE_OUTPUTS), np.float32)
        sentence[::4, IS_ASK] = 1  # About 1.5 asks per pair, as in real calls.
        return lambda: Logits(pair, sentence, np.zeros(packed.link_bounds[-1], np.float32))
