"""Tiny random models and fictional pairs, so that whole recipes run in seconds."""

import random
import string

import pyarrow as pa
import pytest

from sidestep import tables

TOPICS = {"margin": "margins", "churn": "customers", "backlog": "demand", "capex": "investment"}
REPLIES = {
    "direct": "Sure. The {subject} was {number} this quarter.",
    "intermediate": "Thanks. The {subject} moved the right way.",
    "fully_evasive": "Thanks. We do not disclose {subject}.",
}
STATUSES = dict(zip(REPLIES, ("answered", "partial", "unanswered"), strict=True))


def generate_rows(row_count):
    generator = random.Random(0)
    for index in range(row_count):
        subject, label = generator.choice(list(TOPICS)), generator.choice(list(REPLIES))
        question = f"Hello. What was {subject} in {index}?"
        answer = REPLIES[label].format(subject=subject, number=generator.randrange(99))
        evidence = {"evidence_start": answer.index(".") + 2, "evidence_end": len(answer)}
        ask = {"start": 7, "end": len(question), "status": STATUSES[label], "topic": TOPICS[subject]}
        yield {
            "ticker": f"FIC{index // 10}",
            "year": 2031,
            "quarter": 1,
            "question": question,
            "answer": answer,
            "label": label,
            "ask_start": 7,
            "ask_end": len(question),
            **evidence,
            "origin": "invented" if index % 4 == 0 else "real",
            "asks": [ask | evidence | {"forward_looking": subject == "capex"}],
        }


@pytest.fixture(scope="session")
def labels_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "labels.parquet"
    tables.write_batches(pa.Table.from_pylist(list(generate_rows(120))), path)
    return path


@pytest.fixture(scope="session")
def pretrained_directory(tmp_path_factory):
    """A directory with a random BERT, `student`, and a random ModernBERT, `teacher`."""
    torch = pytest.importorskip("torch")
    import transformers

    words = " ".join((*TOPICS, *REPLIES.values(), "hello what in")).lower().replace(".", " ").split()
    symbols = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", "?", *string.digits, *(f"##{n}" for n in range(10))]
    tokenizer = transformers.BertTokenizer({word: index for index, word in enumerate(dict.fromkeys(symbols + words))})
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
    sizes |= {"vocab_size": len(tokenizer), "pad_token_id": 0}
    special_ids = {"cls_token_id": 2, "sep_token_id": 3, "bos_token_id": 2, "eos_token_id": 3}
    torch.manual_seed(0)
    directory = tmp_path_factory.mktemp("pretrained")
    teacher_config = transformers.ModernBertConfig(**sizes, **special_ids, local_attention=8)
    models = {
        "student": transformers.BertModel(transformers.BertConfig(**sizes)),
        "teacher": transformers.ModernBertForMaskedLM(teacher_config),
    }
    for name, model in models.items():
        model.save_pretrained(directory / name)
        tokenizer.save_pretrained(directory / name)
    return directory


@pytest.fixture(autouse=True, scope="module")
def limit_torch_threads():
    """Tiny matrices are slower on several threads, and much slower if the cores are busy."""
    try:
        import torch
    except ImportError:
        yield
        return
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(thread_count)
