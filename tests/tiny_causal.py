"""Tiny random language models, and fictional pairs whose labels can be learned in a few steps."""

import random

import pyarrow as pa
import pyarrow.parquet as pq

from sidestep.llm.prompts import Prompt
from sidestep.records import Pair

CHAT_TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n"
    "{% if enable_thinking is not defined or enable_thinking %}<think>{% endif %}{% endif %}"
)
SHORT_PROMPT = "Judge this.\nQ: {{question}}\nA: {{answer}}"
ANSWERS = {"direct": "It was 41 percent", "intermediate": "Mix should help", "fully_evasive": "We never disclose"}
FILLER = ["margin", "freight", "widgets", "quarter", "demand", "pricing", "backlog", "region"]


def make_labelled_rows(count, seed=0):
    rng = random.Random(seed)
    labels = list(ANSWERS)
    return [
        {
            "id": f"{seed}-{n}",
            "question": " ".join(rng.choices(FILLER, k=rng.randint(1, 9))) + "?",
            "answer": " ".join([*rng.choices(FILLER, k=rng.randint(0, 9)), ANSWERS[labels[n % 3]]]),
            "label": labels[n % 3],
        }
        for n in range(count)
    ]


def make_pairs(count, seed=0):
    return [Pair(row["question"], row["answer"], row["id"]) for row in make_labelled_rows(count, seed)]


def write_splits(directory, stage1_count=70, stage2_count=40):
    """Write splits as `sidestep split` does. `label_single` is direct for every intermediate answer but the first."""
    directory.mkdir(parents=True)
    pq.write_table(pa.Table.from_pylist(make_labelled_rows(stage1_count, 1)), directory / "stage1.parquet")
    rows = [
        row | {"label_single": "direct" if row["label"] == "intermediate" and n > 2 else row["label"]}
        for n, row in enumerate(make_labelled_rows(stage2_count, 2))
    ]
    pq.write_table(pa.Table.from_pylist(rows), directory / "stage2.parquet")
    return directory


def make_tokenizer(chat_template=CHAT_TEMPLATE):
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
    from transformers import PreTrainedTokenizerFast

    bpe = Tokenizer(models.BPE())
    bpe.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    bpe.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=800,
        special_tokens=["<|im_start|>", "<|im_end|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    texts = [Prompt.load_annotator_prompt("paper").template, SHORT_PROMPT, " ".join([*FILLER, *ANSWERS.values()])]
    bpe.train_from_iterator([*texts, 'user\nassistant\n```json\n{"label": "direct"}\n```'], trainer)
    return PreTrainedTokenizerFast(tokenizer_object=bpe, eos_token="<|im_end|>", chat_template=chat_template)


def make_model(directory, architecture="qwen3", chat_template=CHAT_TEMPLATE, **changes):
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM, set_seed

    torch.set_num_threads(1)  # At this size, threads only wait for each other.
    tokenizer = make_tokenizer(chat_template)
    config = {
        "vocab_size": len(tokenizer),
        "hidden_size": 32,
        "intermediate_size": 64,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "head_dim": 8,
        "max_position_embeddings": 2048,
        "initializer_range": 0.1,
        "tie_word_embeddings": True,
        "bos_token_id": None,
        "eos_token_id": tokenizer.eos_token_id,
    }
    set_seed(0)
    AutoModelForCausalLM.from_config(AutoConfig.for_model(architecture, **config | changes)).save_pretrained(directory)
    tokenizer.save_pretrained(directory)
    return directory
