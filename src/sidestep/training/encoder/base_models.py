"""Loading the initial weights of the student and of the teacher."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer

from sidestep.errors import SidestepError, UsageError
from sidestep.scoring.encoder.architecture import NetworkConfig
from sidestep.scoring.encoder.manifest import TOKENIZER, Manifest
from sidestep.scoring.encoder.torch_model import Network
from sidestep.scoring.encoder.weights import convert_bert_weights
from sidestep.scoring.loader import find_encoder_directory
from sidestep.scoring.model_files import WEIGHTS_FILENAME
from sidestep.training.encoder.teacher import TeacherNetwork
from sidestep.training.encoder.trainable_model import TrainableModel

WINDOW_SIZE = 2048
"""The window of a model that starts from pretrained weights."""


def load_student(base: str, token_layers: int | None) -> tuple[TrainableModel, Manifest | None]:
    """Load `base` (the bundled model, a model directory or a pretrained BERT), and return it with its manifest.

    A pretrained BERT's manifest is None. `token_layers`, if given, is the number of layers before pooling.
    """
    if directory := find_encoder_directory(base):
        return _load_exported(directory, token_layers)
    model, tokenizer = _load_pretrained(base, "bert", "hidden_act")
    config = replace(NetworkConfig.from_mapping(model.config.to_dict()), max_position_embeddings=WINDOW_SIZE)
    try:
        config = replace(config, token_layers=token_layers or config.token_layers)
    except ValueError as error:
        raise UsageError(f"{base}: {error}") from error
    weights: dict[str, Any] = convert_bert_weights({name: value.numpy() for name, value in model.state_dict().items()})
    weights["positions.weight"] = _extend_positions(torch.from_numpy(weights["positions.weight"]))
    for kind in ("weight", "bias"):  # Pooling starts as a mean followed by the preceding layer's norm.
        weights[f"pool_norm.{kind}"] = weights[f"layers.{config.token_layers - 1}.output_norm.{kind}"]
    network = Network.from_weights(Network(config).state_dict() | weights, config)
    return TrainableModel(network, tokenizer, WINDOW_SIZE), None


def load_teacher(base: str) -> TrainableModel:
    """Load the pretrained ModernBERT `base`, and return it as a `TrainableModel` with untrained heads."""
    model, tokenizer = _load_pretrained(base, "modernbert", "hidden_activation")
    return TrainableModel(TeacherNetwork(model), tokenizer, WINDOW_SIZE)


def _load_exported(directory: Path, token_layers: int | None) -> tuple[TrainableModel, Manifest]:
    manifest = Manifest.read(directory)
    if token_layers not in (None, manifest.config.token_layers):
        raise UsageError(
            f"token_layers is {token_layers}, but {manifest.name} was trained with {manifest.config.token_layers}. "
            "Delete the setting, or set `base` to a pretrained BERT."
        )
    network = Network.from_onnx(manifest.read_file(directory / WEIGHTS_FILENAME), manifest.config)
    tokenizer = Tokenizer.from_buffer(manifest.read_file(directory / TOKENIZER))
    model = TrainableModel(
        network, tokenizer, manifest.window_size, is_exported=True, supports_asks=manifest.supports_asks
    )
    return model, manifest


def _load_pretrained(name: str, model_type: str, activation_key: str) -> tuple[Any, Tokenizer]:
    """Return the transformers model `name` and its tokenizer, without running remote code or unpickling.

    Raises `SidestepError` unless its config has `model_type`, and "gelu" under `activation_key`.
    """
    from transformers import AutoConfig, AutoModel, AutoTokenizer

    from sidestep.scoring.hub import fetch_model, require_safetensors, translate_hub_errors

    directory = fetch_model(name)
    with translate_hub_errors(name, "cannot be loaded"):
        config = AutoConfig.from_pretrained(directory, trust_remote_code=False)
        require_safetensors(directory, getattr(config, "transformers_weights", None))
    if config.model_type != model_type or getattr(config, activation_key) != "gelu":
        raise SidestepError(f"{name}: expected model_type {model_type!r} with GELU activations")
    with translate_hub_errors(name, "cannot be loaded"):
        model = AutoModel.from_pretrained(directory, trust_remote_code=False, use_safetensors=True, dtype=torch.float32)
        return model, AutoTokenizer.from_pretrained(directory, trust_remote_code=False).backend_tokenizer


def _extend_positions(table: torch.Tensor) -> torch.Tensor:
    """Return the position embeddings `table` extended to `WINDOW_SIZE` rows.

    Its second half is repeated, each time with a different offset.
    """
    tail, stride = table[len(table) // 2 :], max(1, len(table) // 16)
    parts = [table]
    while sum(map(len, parts)) < WINDOW_SIZE:
        parts.append(tail + 0.4 * (table[stride * len(parts) % len(table)] - table.mean(0)))
    return torch.cat(parts)[:WINDOW_SIZE]
