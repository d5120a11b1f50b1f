import pytest

torch = pytest.importorskip("torch")

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer

from sidestep.scoring.encoder.architecture import CORE, IS_ASK, STATUS, TOPIC
from sidestep.scoring.encoder.manifest import TOKENIZER
from sidestep.scoring.model_files import BUNDLED_MODEL_DIRECTORY
from sidestep.training.encoder.batching import plan_batches
from sidestep.training.encoder.examples import NO_EVIDENCE, Annotation, AskLabel, Example
from sidestep.training.encoder.recipe import Schedule
from sidestep.training.encoder.targets import IS_ASK_WEIGHT, Targets, build_label_targets
from sidestep.training.encoder.tokenization import tokenize_examples

BERT_TOKENIZER = Tokenizer.from_file(str(BUNDLED_MODEL_DIRECTORY / TOKENIZER))
QUESTION, ANSWER = "Hello. What is churn? And capex?", "Thanks. Churn is 4%."


def build_targets(annotation, default=None):
    examples = [Example(QUESTION, ANSWER, annotation)]
    packed = tokenize_examples(examples, BERT_TOKENIZER)
    defaults = default and Targets(*(tensor.fill_(default) for tensor in Targets.allocate(packed)))
    pair, sentence, links = build_label_targets(examples, packed, defaults)
    return pair[0], sentence[1:4], sentence[5:7], links.reshape(3, 3)


def test_each_ask_gets_its_status_and_evidence():
    asks = (AskLabel(2, NO_EVIDENCE, "unanswered"), AskLabel(1, 1, "answered"))
    pair, question, answer, links = build_targets(Annotation((4,), "partial", 2, NO_EVIDENCE, asks))
    assert pair[:8].tolist() == pytest.approx(np.array([0, 0, 0, 0.1, 1, 0.1, 0, 0]) / 1.2, abs=1e-3)
    assert question[:, [CORE, IS_ASK, IS_ASK_WEIGHT]].tolist() == [[0, 0, 1], [0, 1, 1], [1, 1, 1]]
    assert question[:, STATUS].tolist() == [[0, 0, 0], [1, 0, 0], [0, 0, 1]]
    assert links.tolist() == [[0, 0, 0], [0, 0, 1], [1, 0, 0]]
    assert not answer.any()


def test_outputs_without_a_label_keep_their_default():
    pair, question, answer, links = build_targets(Annotation((6, 7), asks=(AskLabel(1, status="partial"),)), 0.25)
    assert pair.tolist() == [0] * 6 + [0.5] * 2 + [0.25] * 7
    assert question[1, STATUS].tolist() == [0, 1, 0]
    assert all((values == 0.25).all() for values in (question[1, TOPIC], question[:, CORE], answer, links[1]))


def test_whole_sentence_segments_do_not_depend_on_token_counts():
    examples = [Example("Why? \u200b", "Yes. And " + "so " * 300), Example("", ANSWER), Example(QUESTION, ANSWER)]
    packed = tokenize_examples(examples, BERT_TOKENIZER, whole_sentences=True)
    assert packed.segment_lengths[:7].tolist() == [1, 2, 1, 1, 2, 301, 1]
    expected = tokenize_examples(examples[1:], BERT_TOKENIZER)
    for name in ("ids", "segment_lengths", "sentence_indices", "question_counts", "answer_counts"):
        assert np.array_equal(getattr(packed.slice_pairs(1, 3), name), getattr(expected, name))


@given(st.lists(st.integers(4, 2048), min_size=1, max_size=60), st.integers(1, 9), st.integers(100, 5000))
def test_batches_cover_each_epoch_within_their_limits(lengths, batch, batch_tokens):
    token_counts, indices = np.array(lengths), np.arange(len(lengths))
    schedule = Schedule(epochs=2, batch=batch, batch_tokens=batch_tokens)
    batches = plan_batches(lambda _: indices, token_counts, schedule, 0)
    assert (np.bincount(np.concatenate(batches)) == 2).all()
    assert all(0 < len(rows) <= batch and token_counts[rows[1:]].sum() <= batch_tokens for rows in batches)
