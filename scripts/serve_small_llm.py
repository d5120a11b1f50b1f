"""Serve SmolLM2-135M-Instruct on this machine with llama.cpp, to try the LLM scorers against a real server.

    python scripts/serve_small_llm.py [PORT]

It needs `llama-server` on PATH, and the `gguf` and `safetensors` packages. The first run downloads the model (270 MB)
and converts it, since builds of llama.cpp leave their converter out. The model is far too small to label well.
"""

import json
import os
import shutil
import sys
from pathlib import Path

import gguf
import numpy as np
import safetensors
from huggingface_hub import cached_assets_path, snapshot_download

from sidestep.io.atomic_write import write_atomically

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def convert_to_gguf(source: Path, target: Path) -> None:
    """Convert the bfloat16 Llama checkpoint in `source` to a float16 GGUF file at `target`."""
    config = json.loads((source / "config.json").read_text())
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    add_vocabulary(writer, source)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    for name, tensor in safetensors.deserialize((source / "model.safetensors").read_bytes()):
        weights = (np.frombuffer(tensor["data"], np.uint16).astype(np.uint32) << 16).view(np.float32)
        if name.endswith(("q_proj.weight", "k_proj.weight")):  # llama.cpp's RoPE pairs adjacent features, not halves.
            weights = weights.reshape(-1, 2, head_size // 2, config["hidden_size"]).swapaxes(1, 2)
        weights = weights.reshape(tensor["shape"])
        stored = weights.astype(np.float16) if weights.ndim > 1 else weights
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def add_vocabulary(writer: gguf.GGUFWriter, source: Path) -> None:
    """Add the tokens, merges, special tokens and chat template in `source` to `writer`."""
    tokenizer = json.loads((source / "tokenizer.json").read_text())
    tokens = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    gguf.SpecialVocab(source, load_merges=True).add_to_gguf(writer)


def main(port: str = "8080") -> None:
    """Replace this process with llama-server on `port`, so that signals reach the server directly."""
    server = shutil.which("llama-server") or sys.exit("llama-server is not on PATH. Install llama.cpp.")
    converted = cached_assets_path("sidestep") / "smollm2-135m-instruct.gguf"
    if not converted.exists():
        with write_atomically(converted) as temp_path:
            convert_to_gguf(Path(snapshot_download(MODEL, allow_patterns=["*.json", "model.safetensors"])), temp_path)
    print(f"The model's name is smollm2@http://127.0.0.1:{port}/v1", flush=True)
    os.execv(server, [server, "--model", converted, "--host", "127.0.0.1", "--port", port, "--parallel", "1"])


if __name__ == "__main__":
    main(*sys.argv[1:])
