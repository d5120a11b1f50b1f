"""Downloading pretrained models, and rejecting any that would run code or load a pickle."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from transformers.utils import logging

from sidestep.console import stderr_console
from sidestep.errors import SidestepError

_ALLOWED_PATTERNS = ["*.json", "*.jinja", "model*.safetensors", "tokenizer.model", "merges.txt"]


def fetch_model(model: str) -> Path:
    """Return `model` if it is a directory, or else download that hub repository and return its local path.

    Code and pickle files are not downloaded.
    """
    if Path(model).is_dir():
        return Path(model)
    from huggingface_hub import snapshot_download

    if not stderr_console.is_terminal:
        logging.disable_progress_bar()
    with translate_hub_errors(model, "is not a directory, and cannot be fetched from the hub"):
        return Path(snapshot_download(model, allow_patterns=_ALLOWED_PATTERNS))


def require_safetensors(directory: Path, configured_weights: str | None) -> None:
    """Raise `ValueError` unless all weights in `directory` are safetensors files and it has no adapter.

    transformers follows `configured_weights`, an index or an adapter to a pickle even with `use_safetensors=True`.
    """
    index = directory / "model.safetensors.index.json"
    files = json.loads(index.read_bytes())["weight_map"].values() if index.is_file() else ["model.safetensors"]
    if configured_weights or not all(name.endswith(".safetensors") and (directory / name).is_file() for name in files):
        raise ValueError("its weights are not all in model*.safetensors files, and Sidestep never unpickles a model.")
    if (directory / "adapter_config.json").exists():
        raise ValueError("it contains adapter_config.json. Merge the adapter into the weights first.")


@contextmanager
def translate_hub_errors(model: str | Path, description: str) -> Iterator[None]:
    """Re-raise any exception as a `SidestepError` whose message starts with `model` and `description`.

    The hub, tokenizers and safetensors libraries can raise a bare `Exception`.
    """
    try:
        yield
    except Exception as error:
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        if "trust_remote_code" in str(error):
            cause = "it requires trust_remote_code, and Sidestep never runs a model's code."
        raise SidestepError(f"{model}: {description}: {cause}") from error
