"""Add asks to an encoder that has none, on a CPU, without changing its labels.

    python -m scripts.add_ask_heads BASE_MODEL DATA_DIRECTORY OUTPUT_DIRECTORY

The encoder stays frozen, so its segment means are computed once and cached. Only a `SentenceNetwork` is trained.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
import typer
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from sidestep.console import track_progress
from sidestep.records import Topic, compute_id
from sidestep.scoring.encoder.architecture import (
    CORE,
    LINK_SIZE,
    PAIR_OUTPUTS,
    SENTENCE_OUTPUTS,
    TOPIC,
    TOPIC_SCOPES,
    Logits,
)
from sidestep.scoring.encoder.batch import Batch
from sidestep.scoring.encoder.onnx_runner import OnnxRunner
from sidestep.scoring.encoder.packed import Packed
from sidestep.scoring.encoder.torch_model import Network, split_sentence_outputs
from sidestep.training.encoder.base_models import load_student
from sidestep.training.encoder.batching import plan_batches
from sidestep.training.encoder.dataset import load_dataset
from sidestep.training.encoder.examples import Example
from sidestep.training.encoder.export import export_model
from sidestep.training.encoder.graph import SEGMENT_MEANS, build_graph
from sidestep.training.encoder.losses import compute_loss
from sidestep.training.encoder.metrics import compute_metrics
from sidestep.training.encoder.recipe import EncoderRecipe, Schedule
from sidestep.training.encoder.targets import build_label_targets
from sidestep.training.encoder.tokenization import tokenize_examples
from sidestep.training.encoder.trainable_model import TrainableModel

INPUT_DEPTHS = (0, 4, 8, 10, 12)
SCHEDULE = Schedule(epochs=8, batch=32, batch_tokens=32_768, learning_rate=1e-3, warmup=0.1, weight_decay=0.1)
LAYER_DROPOUT, INPUT_DROPOUT = 0.1, 0.25
SHORT_TOKENS, SHORT_MULTI_ASK_TOKENS = 70, 260
"""Pairs up to these lengths are cheap to encode, so all of them are added to the random sample."""
LINK_QUERY, LINK_KEY = SENTENCE_OUTPUTS, SENTENCE_OUTPUTS + LINK_SIZE
NETWORK_TOPIC_WEIGHT = 0.3
"""The weight of the sentence network's topic logits. Those of the word model, which is more accurate, have weight 1."""
SCOPE_SCALES = (1.0, 0.7, 0.55)
"""Feature scales for the ask, the question and the answer. A smaller scale is regularized more strongly."""


def add_ask_heads(base: str, data_directory: Path, output_directory: Path, pair_count: int = 8000) -> None:
    """Write `base` with a sentence network that is trained on the short pairs and `pair_count` random others."""
    torch.manual_seed(0)
    model, manifest = load_student(base, None)
    config = replace(model.network.config, sentence_input_depths=INPUT_DEPTHS)
    model.network = Network.from_weights(Network(config).state_dict() | model.network.state_dict(), config)
    model.supports_asks = True
    model.is_exported = False  # The encoder's weights are unchanged, so rounding needs no dither.

    paths = {"labels": "labelled/train.parquet", "calibration": "labelled/dev.parquet"}
    outside_sets = sorted(data_directory.resolve().glob("outside/*.csv"))
    dataset = load_dataset(EncoderRecipe(kind="encoder", holdout=0.04, exclude=outside_sets, **paths), data_directory)
    examples = [example for example in dataset.train if example.annotation.asks]
    packed = tokenize_examples(examples, model.tokenizer)
    means = load_segment_means(model, examples, packed, pair_count, output_directory.with_suffix(".means"))
    train_sentence_network(model, examples, packed, means)
    add_word_model(model.network, examples, packed)

    result = export_model(model, output_directory, "sidestep-minilm", dataset.calibration, manifest.calibration.prior)
    status_fields = {name: getattr(result.calibration, name) for name in ("status_temperature", "status_biases")}
    calibration = replace(manifest.calibration, **status_fields)
    replace(result.manifest, calibration=calibration, reference=manifest.reference).write(output_directory)
    print(len(means), "pairs;", compute_metrics(result.predictions, calibration))


def load_segment_means(
    model: TrainableModel, examples: Sequence[Example], packed: Packed, pair_count: int, cache_path: Path
) -> dict[int, torch.Tensor]:
    """Return the quantized encoder's segment means by pair index, computing those that `cache_path` lacks."""
    cache = torch.load(cache_path, weights_only=True) if cache_path.exists() else {}
    keys = [compute_id(example.question, example.answer) for example in examples]
    limits = [SHORT_MULTI_ASK_TOKENS if len(example.annotation.asks) > 1 else SHORT_TOKENS for example in examples]
    is_short = packed.token_counts <= limits
    others = np.random.default_rng(0).permutation(
        np.flatnonzero(~is_short & (packed.token_counts <= model.window_size))
    )
    indices = sorted(others.tolist(), key=lambda index: keys[index] not in cache)[:pair_count]
    indices += np.flatnonzero(is_short).tolist()
    if missing := [index for index in indices if keys[index] not in cache]:
        weights = {name: tensor.numpy() for name, tensor in model.network.state_dict().items()}
        graph = build_graph(weights, model.network.config)
        graph.graph.output[1].name = SEGMENT_MEANS  # The runner returns this output as `Logits.sentence`.
        graph.graph.output[1].type.tensor_type.ClearField("shape")
        runner = OnnxRunner(graph.SerializeToString(), threads=None)
        for chunk in track_progress(np.array_split(missing, 1 + len(missing) // 64), "encoding"):
            rows = torch.from_numpy(runner.submit(packed.select_pairs(chunk))().sentence).half()
            cache |= zip(
                (keys[index] for index in chunk), rows.split(packed.segment_counts[chunk].tolist()), strict=True
            )
        torch.save(cache, cache_path)
    return {index: cache[keys[index]] for index in indices}


def train_sentence_network(
    model: TrainableModel, examples: Sequence[Example], packed: Packed, means: dict[int, torch.Tensor]
) -> None:
    """Train on standardized `means`, then fold the standardization into the input layer."""
    network, targets = model.network.sentence_network, build_label_targets(examples, packed)
    TrainableModel(network, model.tokenizer, model.window_size).add_dropout(LAYER_DROPOUT)
    deviation, mean = torch.std_mean(torch.cat(list(means.values())[:2000]).float(), 0)
    head = model.network.heads.sentence
    initialize_outputs(head.requires_grad_(False), network.output)
    network.topic_words.requires_grad_(False)
    batches = plan_batches(lambda _: np.array(list(means)), packed.token_counts, SCHEDULE, seed=0)
    rate = SCHEDULE.learning_rate
    optimizer = torch.optim.AdamW(network.parameters(), rate, weight_decay=SCHEDULE.weight_decay, fused=True)
    scheduler = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, rate, len(batches), pct_start=SCHEDULE.warmup, anneal_strategy="linear"
    )
    network.train()
    for indices in track_progress(batches, "training", len(batches)):
        batch = Batch.from_packed(packed.select_pairs(indices), torch.device("cpu"))
        channel_scales = torch.dropout(torch.ones(len(indices), len(mean)), INPUT_DROPOUT, train=True) / deviation
        inputs = torch.cat([means[index] for index in indices]).float()
        outputs = network((inputs - mean) * channel_scales[batch.pair_of_segment], batch)
        outputs = outputs + head(inputs[:, -head.in_features :])
        logits = Logits(torch.zeros(len(indices), PAIR_OUTPUTS), *split_sentence_outputs(outputs, batch))
        compute_loss(logits, batch, targets.select_pairs(packed, indices), auxiliary_weight=2).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimizer.step()
        scheduler.step()
        optimizer.zero_grad()
    model.eval().requires_grad_(False)
    network.input.weight /= deviation
    network.input.bias -= network.input.weight @ mean
    network.output.weight[CORE] = network.output.bias[CORE] = 0  # The encoder's CORE output stays as it is.


@torch.no_grad()
def initialize_outputs(head: torch.nn.Linear, output: torch.nn.Linear) -> None:
    """Start each link at the encoder's own evidence score plus the similarity of the two sentences."""
    head.weight[CORE + 1 :] = head.bias[CORE + 1 :] = 0
    head.weight[LINK_KEY], head.bias[LINK_KEY] = head.weight[CORE], head.bias[CORE]
    head.bias[LINK_QUERY] = 0.7 * LINK_SIZE**0.5
    output.weight[LINK_KEY:] = output.weight[LINK_QUERY:LINK_KEY]


def add_word_model(network: Network, examples: Sequence[Example], packed: Packed) -> None:
    """Fit a logistic regression of each ask's topic on its tokens, which needs no encoder and so uses every pair."""
    rows, topics, vocabulary_size = [], [], network.config.vocab_size
    for index, example in enumerate(examples):
        pair = packed.slice_pairs(index, index + 1)
        question, answer = np.split(pair.ids, [pair.segment_token_bounds[pair.answer_starts[0]]])
        sentence_of_token = np.repeat(pair.sentence_indices, pair.segment_lengths)[: len(question)]
        for ask in example.annotation.asks:
            rows.append((question[sentence_of_token == ask.sentence], question, answer))
            topics.append(list(Topic).index(ask.topic))
    scopes = [count_tokens(scope, vocabulary_size) for scope in zip(*rows, strict=True)]
    frequencies = np.bincount(scopes[1].indices, minlength=vocabulary_size)
    scales = np.outer(SCOPE_SCALES, np.log(len(rows) / (3 + frequencies)).clip(0, 5.5) / 4).ravel()
    features = (sparse.hstack(scopes) * scales).tocsr()
    used = np.flatnonzero(np.bincount(features.indices, minlength=len(scales)) >= 4)
    regression = LogisticRegression(alpha=1 / 3, max_iter=100).fit(features[:, used], topics)
    weights = np.zeros((len(scales), len(Topic)), np.float32)
    weights[used] = regression.coef_.T * scales[used, None]
    output = network.sentence_network.output
    output.weight[TOPIC] *= NETWORK_TOPIC_WEIGHT
    output.bias[TOPIC] = NETWORK_TOPIC_WEIGHT * output.bias[TOPIC] + torch.from_numpy(regression.intercept_)
    network.sentence_network.topic_words.weight[:] = torch.from_numpy(np.hstack(np.split(weights, TOPIC_SCOPES)))


def count_tokens(texts: Sequence[np.ndarray], vocabulary_size: int) -> sparse.csr_array:
    """Return a row for each of `texts`: its token counts, divided by the square root of its length."""
    lengths = np.array([len(ids) for ids in texts])
    coordinates = (np.repeat(np.arange(len(texts)), lengths), np.concatenate(texts))
    return sparse.csr_array((np.repeat(lengths.clip(1) ** -0.5, lengths), coordinates), (len(texts), vocabulary_size))


if __name__ == "__main__":
    typer.run(add_ask_heads)
