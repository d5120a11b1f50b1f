import pytest

torch = pytest.importorskip("torch")

from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
from tokenizers import Tokenizer

import sidestep
from sidestep import sentences
from sidestep.records import Prior
from sidestep.scoring.encoder.attention import apply_attention
from sidestep.scoring.encoder.batch import Rows
from sidestep.scoring.encoder.manifest import TOKENIZER, Manifest
from sidestep.scoring.encoder.onnx_runner import OnnxRunner
from sidestep.scoring.encoder.scorer import EncoderScorer
from sidestep.scoring.encoder.torch_model import Network
from sidestep.scoring.encoder.torch_runner import TorchRunner
from sidestep.scoring.encoder.vocabulary import Vocabulary
from sidestep.scoring.model_files import BUNDLED_MODEL_DIRECTORY, WEIGHTS_FILENAME
from sidestep.training.encoder.graph import build_graph
from tests.scoring.test_encoder import PAIRS
from tests.scoring.tiny_models import VOCABULARY, create_config

FORMAT_1_MODEL = Path(__file__).parents[1] / "fixtures/v1/encoder"
TEXTS = [(pair.question, pair.answer) for pair in PAIRS] + [("", "No question."), ("No answer?", "")]
PACKED = VOCABULARY.encode([tuple(map(sentences.split_sentences, texts)) for texts in TEXTS])


def create_network(token_layers, depths=()):
    torch.manual_seed(0)
    network = Network(replace(create_config(token_layers), sentence_input_depths=depths))
    if depths:
        torch.nn.init.normal_(network.sentence_network.topic_words.weight, std=0.3)
    if network.config.has_pooling:
        torch.nn.init.normal_(network.pool_gate.weight, std=0.2)
    return network


def assert_logits_close(actual, expected, tolerance):
    for actual_output, expected_output in zip(actual, expected, strict=True):
        np.testing.assert_allclose(actual_output, expected_output, atol=tolerance)


@pytest.mark.parametrize(
    ("token_layers", "depths"), [(1, ()), (2, ()), (2, (0, 2))], ids=["pooled", "unpooled", "sentence network"]
)
def test_the_graph_and_the_module_rebuilt_from_it_compute_the_original_logits(token_layers, depths):
    network = create_network(token_layers, depths)
    weights = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
    content = build_graph(weights, network.config).SerializeToString()
    expected = TorchRunner(network).submit(PACKED)()
    assert_logits_close(OnnxRunner(content, threads=1).submit(PACKED)(), expected, 0.05)
    assert_logits_close(TorchRunner(Network.from_onnx(content, network.config)).submit(PACKED)(), expected, 0.05)


def test_logits_do_not_depend_on_the_batch_size():
    network = create_network(token_layers=1)
    assert_logits_close(
        TorchRunner(network, batch_tokens=1).submit(PACKED)(), TorchRunner(network).submit(PACKED)(), 1e-5
    )


def test_attention_stays_within_the_pair_and_the_window():
    rows = Rows.from_bounds(np.array([0, 4, 6]), torch.zeros(6))
    zeros, values = torch.zeros(6, 1, 6), torch.eye(6)[:, None]
    is_attended = apply_attention(zeros, zeros, values, rows, window=1) > 0
    expected = [[0, 1], [0, 1, 2], [1, 2, 3], [2, 3], [4, 5], [4, 5]]
    assert [row.nonzero().flatten().tolist() for row in is_attended] == expected


@pytest.mark.parametrize("directory", [BUNDLED_MODEL_DIRECTORY, FORMAT_1_MODEL], ids=["bundled", "format 1"])
def test_the_half_precision_module_gives_the_verdicts_of_the_graph(directory):
    manifest = Manifest.read(directory)
    network = Network.from_onnx((directory / WEIGHTS_FILENAME).read_bytes(), manifest.config).convert_to_half()
    vocabulary = Vocabulary(Tokenizer.from_file(str(directory / TOKENIZER)))
    rebuilt = EncoderScorer(manifest, vocabulary, TorchRunner(network), Prior.NATURAL)
    for actual, expected in zip(rebuilt.score(PAIRS), sidestep.load(directory).score(PAIRS), strict=True):
        for column in ("label", "ask", "evidence", "ask_count"):
            assert getattr(actual, column) == getattr(expected, column)
        assert actual.evasion == pytest.approx(expected.evasion, abs=0.05)


def test_a_format_1_manifest_describes_an_unpooled_network_without_asks():
    manifest = Manifest.read(FORMAT_1_MODEL)
    assert (manifest.config.has_pooling, manifest.window_size, manifest.supports_asks) == (False, 1024, False)


def test_no_two_products_can_saturate_sixteen_bits():
    graph = onnx.load(BUNDLED_MODEL_DIRECTORY / WEIGHTS_FILENAME).graph
    multiplied = {node.input[1] for node in graph.node if node.op_type == "MatMulIntegerToFloat"}
    matrices = [onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer if tensor.name in multiplied]
    config = Manifest.read(BUNDLED_MODEL_DIRECTORY).config
    assert len(matrices) >= 6 * config.num_hidden_layers + config.has_pooling
    assert 2 * 255 * max(int(np.abs(matrix.astype(int)).max()) for matrix in matrices) <= np.iinfo(np.int16).max
