"""A BERT of the bundled model's size as a plain transformers script would run it: float32, all cores, truncation.

transformers cannot pool tokens between layers, so the weights are random. They do not affect the time.

python -m benchmarks.transformers_baseline DIRECTORY PAIRS.jsonl BATCH_SIZE
"""

import json
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path

import torch
from transformers import BertConfig, BertModel, PreTrainedTokenizerFast

type Exchanges = Sequence[tuple[str, str]]

GRADE_COUNT = 8


def save_checkpoint(model_directory: Path, output_directory: Path) -> None:
    """Write a float32 checkpoint with the sizes and the tokenizer of the model in `model_directory`."""
    from sidestep.scoring.encoder.manifest import TOKENIZER, Manifest

    config = BertConfig(**asdict(Manifest.read(model_directory).config))
    BertModel(config, add_pooling_layer=False).save_pretrained(output_directory)
    shutil.copy(model_directory / TOKENIZER, output_directory)


def load_predictor(directory: Path) -> Callable[[Exchanges, int], list[int]]:
    """Return a function that grades pairs in batches sorted by length, which minimizes padding."""
    tokenizer = PreTrainedTokenizerFast(tokenizer_file=str(directory / "tokenizer.json"), pad_token="[PAD]")
    encoder = BertModel.from_pretrained(directory, add_pooling_layer=False)
    head = torch.nn.Linear(encoder.config.hidden_size, GRADE_COUNT)
    options = {"padding": True, "truncation": True, "max_length": 1024, "return_token_type_ids": True}

    @torch.inference_mode()
    def predict_grades(exchanges: Exchanges, batch_size: int) -> list[int]:
        ordered, grades = sorted(exchanges, key=lambda texts: len("".join(texts))), []
        for start in range(0, len(ordered), batch_size):
            questions, answers = map(list, zip(*ordered[start : start + batch_size], strict=True))
            inputs = tokenizer(questions, answers, return_tensors="pt", **options)
            mask = inputs["attention_mask"][..., None]
            mean = (encoder(**inputs).last_hidden_state * mask).sum(1) / mask.sum(1)
            grades += head(mean).argmax(1).tolist()
        return grades

    return predict_grades


if __name__ == "__main__":
    rows = map(json.loads, Path(sys.argv[2]).read_text().splitlines())
    print(load_predictor(Path(sys.argv[1]))([(row["question"], row["answer"]) for row in rows], int(sys.argv[3])))
