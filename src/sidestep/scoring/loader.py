"""Resolution of a `--model` string to a scorer."""

import re
from pathlib import Path

from sidestep import extras
from sidestep.errors import UsageError, parse_choice
from sidestep.records import Prior
from sidestep.scoring.model_files import BUNDLED_MODEL_DIRECTORY, WEIGHTS_FILENAME
from sidestep.scoring.scorer import Scorer, ScorerOptions

_REMOTE_MODEL = re.compile(r"(anthropic|google|openai):.|.+@https?://")
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


def is_remote(model: str | Path | None) -> bool:
    """Return whether `model` names a server, in which case text leaves this process."""
    return isinstance(model, str) and _REMOTE_MODEL.match(model) is not None


def find_encoder_directory(model: str | Path | None) -> Path | None:
    """Return the directory of the bundled or trained encoder that `model` names, or None for another model type."""
    if model is None or model == "bundled":
        return BUNDLED_MODEL_DIRECTORY
    return Path(model) if not is_remote(model) and (Path(model) / WEIGHTS_FILENAME).is_file() else None


def check_model(model: str | Path | None) -> None:
    """Raise `UsageError` unless `model` names a loadable model type. No weights are read."""
    if is_remote(model):
        extras.require_extra("llm", f"The model {model}")
    elif find_encoder_directory(model) is None:
        path = Path(str(model))
        is_hub_name = _HUB_NAME.fullmatch(str(model)) and not path.parent.exists()  # Otherwise a mistyped path.
        if not ((path / "config.json").is_file() or is_hub_name):
            raise UsageError(
                f"{model} is not a model. Name 'bundled', a directory written by `sidestep train`, a hub model "
                "such as FutureMa/Eva-4B-V2, anthropic:MODEL, google:MODEL, openai:MODEL or MODEL@URL."
            )
        extras.require_extra("torch", f"The model {model}")


def load(
    model: str | Path | None = None,
    *,
    prior: Prior | str = Prior.NATURAL,
    device: str = "cpu",
    threads: int | None = None,
    prompt: str | Path | None = None,
) -> Scorer:
    """Return a scorer for `model`, which defaults to the bundled model.

    `model` can be a trained model's directory, a causal model on the hub, `provider:MODEL` or `MODEL@URL`. `prior`,
    `device`, `threads` and `prompt` are passed to the scorer as its `ScorerOptions`.
    """
    prior = parse_choice(Prior, prior, "prior")
    if threads is not None and threads < 1:
        raise UsageError(f"threads must be at least 1, got {threads}.")
    check_model(model)
    options = ScorerOptions(prior=prior, device=device.lower(), threads=threads, prompt=prompt)
    if is_remote(model):
        from sidestep.scoring.remote import LLMScorer

        return LLMScorer(str(model), options)
    if directory := find_encoder_directory(model):
        from sidestep.scoring.encoder.scorer import EncoderScorer

        return EncoderScorer.from_directory(directory, options)
    from sidestep.scoring.causal.scorer import CausalScorer

    return CausalScorer(str(model), options)
