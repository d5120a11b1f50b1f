"""Loading a causal model without running its code or loading a pickle."""

from pathlib import Path

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase
from transformers.utils import logging

from sidestep.scoring.causal.packing import select_attention
from sidestep.scoring.hub import require_safetensors, translate_hub_errors

_CAUSAL_SUFFIXES = ("ForCausalLM", "LMHeadModel", "ForConditionalGeneration")


def load_tokenizer(directory: Path) -> PreTrainedTokenizerBase:
    with translate_hub_errors(directory, "its tokenizer cannot be loaded"):
        return AutoTokenizer.from_pretrained(directory, trust_remote_code=False)


def load_model(directory: Path, device: torch.device, dtype: torch.dtype | str) -> PreTrainedModel:
    """Load and return the causal model in `directory`, as `dtype` on `device`.

    Raises `SidestepError` if weights are missing, since they would stay randomly initialized.
    """
    logging.disable_progress_bar()
    with translate_hub_errors(directory, "cannot be loaded as a causal language model"):
        config = AutoConfig.from_pretrained(directory, trust_remote_code=False)
        if config.is_encoder_decoder or not all(name.endswith(_CAUSAL_SUFFIXES) for name in config.architectures or ()):
            raise ValueError(f"it is a {(config.architectures or [config.model_type])[0]}.")
        require_safetensors(directory, getattr(config, "transformers_weights", None))
        model, loading_info = AutoModelForCausalLM.from_pretrained(
            directory,
            config=config,
            dtype=dtype,
            attn_implementation=select_attention(config),
            trust_remote_code=False,
            use_safetensors=True,
            output_loading_info=True,
        )
        if missing := loading_info["missing_keys"]:
            raise ValueError(f"it lacks {len(missing)} of its weights, such as {min(missing)}.")
        return model.to(device)


def get_context_length(model: PreTrainedModel, max_tokens: int) -> int:
    """Return `max_tokens`, capped at the `max_position_embeddings` of `model`."""
    return min(max_tokens, getattr(model.config.get_text_config(), "max_position_embeddings", None) or max_tokens)
