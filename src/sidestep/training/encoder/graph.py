"""Exporting a `Network`'s weights as an int8 ONNX graph of ONNX Runtime's fused operators.

The graph is built directly, not traced, so that tensors keep their torch names: `NAME` holds a matrix's integers and
`NAME.scale` one factor per row. `scoring.encoder.weights` reads them back.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from sidestep.scoring.encoder.architecture import (
    GROUP_SIZE,
    LINK_SIZE,
    PAIR_OUTPUTS,
    SENTENCE_OUTPUTS,
    TOPIC,
    TOPIC_SCOPES,
    NetworkConfig,
)
from sidestep.scoring.encoder.weights import PROJECTIONS

# Without VNNI, x86 adds two products of an activation (up to 255) and a weight in 16 bits, and saturates at 32,767.
# 2 * 255 * 64 = 32,640, so weights within 64 give the same sums on every processor.
MATRIX_LIMIT = 64
EMBEDDING_LIMIT = 127  # Embeddings are looked up, never multiplied, so they use all eight bits.

SEGMENT_MEANS = "segment_means"
"""The name of the sentence network's input in the graph."""

_FUSED = "com.microsoft"
_INPUTS = {
    "ids": (TensorProto.INT32, [1, "tokens"]),
    "types": (TensorProto.INT32, [1, "tokens"]),
    "group_tokens": (TensorProto.INT64, ["rows", GROUP_SIZE]),  # Only in a network with pooling.
    "segment_weights": (TensorProto.FLOAT, ["segments", "rows"]),  # Each row averages one segment.
    "link_sources": (TensorProto.INT64, ["sources"]),
    "link_targets": (TensorProto.INT64, ["targets"]),
}
_OUTPUTS = {"pair": [1, PAIR_OUTPUTS], "sentence": ["segments", SENTENCE_OUTPUTS], "links": ["sources", "targets"]}


def build_graph(
    weights: Mapping[str, NDArray[np.float32]], config: NetworkConfig, dither: np.random.Generator | None = None
) -> onnx.ModelProto:
    """Return the quantized ONNX model that computes `Logits` for one unpadded window.

    `weights` is the float32 `state_dict` of a network with `config`. `dither` enables stochastic rounding.
    """
    builder = _GraphBuilder(weights, config, dither)
    states = [builder.add_embeddings()]
    for index in range(config.num_hidden_layers):
        hidden = builder.add_pooling(states[-1]) if index == config.token_layers else states[-1]
        states.append(builder.add_layer(hidden, f"layers.{index}", config.num_attention_heads))
    inputs_of_depths = [states[depth] for depth in sorted(config.sentence_input_depths)]
    builder.add_heads(states[-1], builder.add_sentence_network(inputs_of_depths) if inputs_of_depths else None)
    used_names = {name for node in builder.nodes for name in node.input}
    inputs = [helper.make_tensor_value_info(name, *spec) for name, spec in _INPUTS.items() if name in used_names]
    outputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in _OUTPUTS.items()]
    return helper.make_model(
        helper.make_graph(builder.nodes, "sidestep", inputs, outputs, builder.tensors),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)],
        ir_version=8,
        producer_name="sidestep",
    )


def quantize_matrix(
    matrix: NDArray[np.float32], limit: int, dither: np.random.Generator | None = None
) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Return `matrix` quantized to integers in [-`limit`, `limit`], and the scale of each row.

    Fine-tuning moves quantized weights by less than one step, which rounding to nearest would undo. With `dither`
    rounding is stochastic, so such updates are preserved in expectation.
    """
    scale = np.maximum(np.abs(matrix).max(axis=1), 1e-12) / limit
    offset = dither.uniform(0.001, 0.999, matrix.shape) if dither else 0.5
    return np.floor(matrix / scale[:, None] + offset).astype(np.int8), scale.astype(np.float32)


class _GraphBuilder:
    """Collects the nodes and initializers of the forward pass. Each method returns the name of its output."""

    def __init__(
        self, weights: Mapping[str, NDArray[np.float32]], config: NetworkConfig, dither: np.random.Generator | None
    ) -> None:
        self.weights = dict(weights)
        for name in [name for name in weights if ".qkv." in name]:
            for projection, values in zip(PROJECTIONS, np.split(weights[name], len(PROJECTIONS)), strict=True):
                self.weights[name.replace("qkv", projection)] = values
        self.config = config
        self.dither = dither
        self.nodes: list[onnx.NodeProto] = []
        self.tensors: list[onnx.TensorProto] = []

    def add_node(self, operator: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def add_tensor(self, name: str, values: NDArray[Any] | None = None) -> str:
        self.tensors.append(numpy_helper.from_array(self.weights[name] if values is None else values, name))
        return name

    def add_constant(self, value: object) -> str:
        return self.add_tensor(f"constant_{len(self.tensors)}", np.array(value))

    def add_parameters(self, name: str) -> list[str]:
        return [self.add_tensor(f"{name}.{kind}") for kind in ("weight", "bias")]

    def add_embeddings(self) -> str:
        positions = self.add_node("Range", self.add_constant(0), self.add_node("Size", "ids"), self.add_constant(1))
        hidden = self.add_node("Add", self.add_lookup("words", "ids"), self.add_lookup("positions", positions))
        types = self.add_node("Gather", self.add_tensor("types.weight"), "types")
        return self.add_norm(self.add_node("Add", hidden, types), "embedding_norm")

    def add_lookup(self, name: str, indices: str) -> str:
        integers, scale = quantize_matrix(self.weights[f"{name}.weight"], EMBEDDING_LIMIT, self.dither)
        rows = self.add_node("Gather", self.add_tensor(f"{name}.weight", integers), indices)
        scales = self.add_node("Gather", self.add_tensor(f"{name}.weight.scale", scale[:, None]), indices)
        return self.add_node("Mul", self.add_node("Cast", rows, to=TensorProto.FLOAT), scales)

    def add_pooling(self, hidden: str) -> str:
        grouped = self.add_node("Gather", hidden, "group_tokens", axis=1)
        gates = self.add_node("Softmax", *self.add_linear(grouped, "pool_gate"), axis=2)
        pooled = self.add_node("ReduceSum", self.add_node("Mul", gates, grouped), self.add_constant([2]), keepdims=0)
        return self.add_norm(pooled, "pool_norm")

    def add_layer(self, hidden: str, name: str, head_count: int) -> str:
        projections = self.add_linear(hidden, *(f"{name}.{projection}" for projection in PROJECTIONS))
        context = self.add_node("MultiHeadAttention", *projections, num_heads=head_count, domain=_FUSED)
        hidden = self.add_node("Add", *self.add_linear(context, f"{name}.attention_output"), hidden)
        hidden = self.add_norm(hidden, f"{name}.attention_norm")
        # FastGelu saves 2% of the time, but changes the last digits. An unpooled encoder keeps its format 1 outputs.
        activation = "FastGelu" if self.config.has_pooling else "Gelu"
        activated = self.add_node(activation, *self.add_linear(hidden, f"{name}.up"), domain=_FUSED)
        hidden = self.add_node("Add", *self.add_linear(activated, f"{name}.down"), hidden)
        return self.add_norm(hidden, f"{name}.output_norm")

    def add_linear(self, source: str, *names: str) -> list[str]:
        """Add nodes that quantize `source` once and apply each linear layer in `names`; return their output names."""
        values, scale, zero = (f"{source}.{part}" for part in ("values", "scale", "zero"))
        self.nodes.append(helper.make_node("DynamicQuantizeLinear", [source], [values, scale, zero]))
        outputs = []
        for name in names:
            integers, factors = quantize_matrix(self.weights[f"{name}.weight"], MATRIX_LIMIT, self.dither)
            matrix = self.add_tensor(f"{name}.weight", integers.T)
            matrix_scale = self.add_tensor(f"{name}.weight.scale", factors)
            bias = self.add_tensor(f"{name}.bias") if f"{name}.bias" in self.weights else ""
            inputs = (values, matrix, scale, matrix_scale, zero, "", bias)
            outputs.append(self.add_node("MatMulIntegerToFloat", *inputs, domain=_FUSED))
        return outputs

    def add_norm(self, source: str, name: str) -> str:
        epsilon = self.config.layer_norm_eps
        return self.add_node("LayerNormalization", source, *self.add_parameters(name), epsilon=epsilon)

    def add_float_linear(self, source: str, name: str, output: str = "") -> str:
        return self.add_node("Gemm", source, *self.add_parameters(name), transB=1, output=output)

    def add_squeeze(self, source: str) -> str:
        return self.add_node("Squeeze", source, self.add_constant([0]))

    def add_sentence_network(self, states: list[str]) -> str:
        name, config = "sentence_network", self.config.get_sentence_config()
        means = (self.add_node("MatMul", "segment_weights", self.add_squeeze(state)) for state in states)
        # The input layer stays in float32, because the depths differ too much in range to share a quantization scale.
        hidden = self.add_float_linear(self.add_node("Concat", *means, axis=1, output=SEGMENT_MEANS), f"{name}.input")
        hidden = self.add_node("Unsqueeze", self.add_norm(hidden, f"{name}.input_norm"), self.add_constant([0]))
        for index in range(config.num_hidden_layers):
            hidden = self.add_layer(hidden, f"{name}.layers.{index}", config.num_attention_heads)
        padding = self.add_constant([0, TOPIC.start, 0, SENTENCE_OUTPUTS + 2 * LINK_SIZE - TOPIC.stop])
        word_logits = self.add_node("Pad", self.add_word_logits(f"{name}.topic_words"), padding)
        return self.add_node("Add", self.add_float_linear(self.add_squeeze(hidden), f"{name}.output"), word_logits)

    def add_word_logits(self, name: str) -> str:
        scopes = [f"{name}.{index}" for index in range(TOPIC_SCOPES)]
        self.nodes.append(helper.make_node("Split", [self.add_squeeze(self.add_lookup(name, "ids"))], scopes, axis=1))
        is_answer = self.add_node("Cast", "types", to=TensorProto.FLOAT)
        is_question = self.add_node("Sub", self.add_constant(np.float32(1)), is_answer)
        side_weights = (self.add_node("LpNormalization", mask, p=1) for mask in (is_question, is_answer))
        sums = (
            self.add_node("MatMul", self.add_node("Sqrt", weights), scope)
            for weights, scope in zip(("segment_weights", *side_weights), scopes, strict=True)
        )
        return self.add_node("Sum", *sums)

    def add_heads(self, hidden: str, residual: str | None) -> None:
        rows = self.add_squeeze(hidden)
        pair_mean = self.add_node("ReduceMean", rows, axes=[0])
        self.add_float_linear(pair_mean, "heads.pair", output="pair")
        segment_means = self.add_node("MatMul", "segment_weights", rows)
        outputs = self.add_float_linear(segment_means, "heads.sentence")
        if residual:
            outputs = self.add_node("Add", outputs, residual)
        sizes = self.add_constant([SENTENCE_OUTPUTS, LINK_SIZE, LINK_SIZE])
        self.nodes.append(helper.make_node("Split", [outputs, sizes], ["sentence", "link_query", "link_key"], axis=1))
        queries = self.add_node("Gather", "link_query", "link_sources")
        keys = self.add_node("Gather", "link_key", "link_targets")
        self.add_node("Gemm", queries, keys, transB=1, alpha=LINK_SIZE**-0.5, output="links")
