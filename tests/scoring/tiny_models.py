"""Tiny random encoders with ask heads, and a runner whose logits follow simple rules."""

import numpy as np
from tokenizers import Tokenizer

from sidestep.records import Prior
from sidestep.scoring.encoder.architecture import (
    CORE,
    IS_ASK,
    PAIR_OUTPUTS,
    SENTENCE_OUTPUTS,
    STATUS,
    Logits,
    NetworkConfig,
)
from sidestep.scoring.encoder.calibration import Calibration
from sidestep.scoring.encoder.manifest import TOKENIZER, Manifest
from sidestep.scoring.encoder.scorer import EncoderScorer
from sidestep.scoring.encoder.vocabulary import Vocabulary
from sidestep.scoring.model_files import BUNDLED_MODEL_DIRECTORY

WINDOW_SIZE = 1024
VOCABULARY = Vocabulary(Tokenizer.from_file(str(BUNDLED_MODEL_DIRECTORY / TOKENIZER)))


def create_config(token_layers=1):
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
    return NetworkConfig(**sizes, max_position_embeddings=WINDOW_SIZE, token_layers=token_layers)


def create_scorer(runner, spare_cores=0):
    manifest = Manifest("tiny", create_config(), {}, Calibration(), window_size=WINDOW_SIZE, supports_asks=True)
    return EncoderScorer(manifest, VOCABULARY, runner, Prior.NATURAL, spare_cores)


class RuleRunner:
    """A segment with "?" is an ask, and is answered by a segment that starts with the same token.

    A pair is "no question" if it has no ask, or if its answer has at most 5 tokens and answers nothing.
    """

    chunk_size = 3

    def __init__(self):
        self.token_count = 0

    def submit(self, packed):
        assert packed.token_counts.max() <= WINDOW_SIZE
        self.token_count += len(packed.ids)
        outputs = [self.compute_logits(packed.slice_pairs(index, index + 1)) for index in range(len(packed))]
        return lambda: Logits(*map(np.concatenate, zip(*outputs, strict=True)))

    def compute_logits(self, window):
        starts = window.segment_token_bounds[:-1]
        question = slice(1, 1 + window.question_counts[0])
        answer = slice(question.stop + 1, -1)
        is_ask = np.logical_or.reduceat(window.ids == VOCABULARY.tokenizer.token_to_id("?"), starts)[question]
        matches = (window.ids[starts][question, None] == window.ids[starts][answer]) & is_ask[:, None]
        is_answered = matches.any(axis=1)
        is_empty = not is_ask.any() or (window.segment_lengths[answer].sum() <= 5 and not is_answered.any())

        sentence = np.zeros((len(starts), SENTENCE_OUTPUTS))
        sentence[question, IS_ASK] = np.where(is_ask & (not is_empty), 5, -5)
        sentence[question, CORE] = 5 * is_ask + 2 * (is_ask & ~is_answered)
        sentence[answer, CORE] = 10 * matches.any(axis=0)
        sentence[question, STATUS] = np.where(is_answered[:, None], (9, 0, 0), (0, 0, 9))
        pair = np.zeros((1, PAIR_OUTPUTS))
        pair[0, 7 if not is_answered.any() else 1 if is_answered[is_ask].all() else 4] = 9
        pair[0, 0] = 20 * is_empty
        return pair, sentence, np.column_stack([np.full(len(matches), 5), 10 * matches]).ravel()
