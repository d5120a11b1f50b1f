"""Reading weights under `Network`'s tensor names, from an ONNX file or from a transformers BERT."""

from collections.abc import Mapping

import numpy as np
import onnx
from numpy.typing import NDArray

from sidestep.scoring.encoder.architecture import LINK_SIZE, SENTENCE_OUTPUTS

type Weights = dict[str, NDArray[np.float32]]

PROJECTIONS = ("query", "key", "value")
"""The parts of a layer's `qkv`, which BERT and the ONNX graph store separately."""

_BERT_NAMES = {
    "embeddings.word_embeddings.": "words.",
    "embeddings.position_embeddings.": "positions.",
    "embeddings.token_type_embeddings.": "types.",
    "embeddings.LayerNorm.": "embedding_norm.",
    "encoder.layer.": "layers.",
    "attention.self.": "",
    "attention.output.dense.": "attention_output.",
    "attention.output.LayerNorm.": "attention_norm.",
    "intermediate.dense.": "up.",
    ".output.dense.": ".down.",
    ".output.LayerNorm.": ".output_norm.",
}


def convert_bert_weights(weights: Mapping[str, NDArray[np.float32]]) -> Weights:
    """Return the `weights` of a transformers `BertModel` under `Network`'s names, without pooling weights or heads."""
    renamed = {}
    for name, values in weights.items():
        for bert_name, network_name in _BERT_NAMES.items():
            name = name.replace(bert_name, network_name)
        renamed[name] = values
    return _merge_projections(renamed)


def read_onnx_weights(content: bytes) -> Weights:
    """Return the dequantized weights in `content`, the bytes of an ONNX file of format 1 or 2."""
    graph = onnx.load_from_string(content).graph
    tensors = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    weights = {}
    for name, values in tensors.items():
        if (scale := tensors.get(f"{name}.scale")) is not None:
            # An embedding table has a column of scales. A matrix has a vector of scales, and is stored transposed.
            weights[name] = values * scale if scale.ndim == 2 else (values * scale).T
        elif name.endswith((".weight", ".bias")):
            weights[name] = values
    return _convert_format_1(weights) if "token_head.weight" in weights else _merge_projections(weights)


def _merge_projections(weights: Weights) -> Weights:
    for name in [name for name in weights if ".query." in name]:
        parts = [weights.pop(name.replace("query", projection)) for projection in PROJECTIONS]
        weights[name.replace("query", "qkv")] = np.concatenate(parts)
    return weights


def _convert_format_1(weights: Weights) -> Weights:
    """Return the format 1 `weights` in the current layout, with the token head as the `CORE` output.

    The ask outputs get small random weights, which training can update.
    """
    converted = convert_bert_weights({name.removeprefix("encoder."): values for name, values in weights.items()})
    for kind in ("weight", "bias"):
        core = converted.pop(f"token_head.{kind}")
        untrained = np.random.default_rng(0).normal(0, 0.02, (SENTENCE_OUTPUTS + 2 * LINK_SIZE - 1, *core.shape[1:]))
        converted[f"heads.sentence.{kind}"] = np.concatenate([core, untrained], dtype=np.float32)
        converted[f"heads.pair.{kind}"] = converted.pop(f"pair_head.{kind}")
    return converted
