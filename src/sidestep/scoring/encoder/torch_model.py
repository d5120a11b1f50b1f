"""The encoder as a torch module, for scoring on a GPU and for training."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

import torch
from torch import nn
from torch.nn.functional import gelu, pad

from sidestep.records import Topic
from sidestep.scoring.encoder.architecture import (
    LINK_SIZE,
    PAIR_OUTPUTS,
    SENTENCE_OUTPUTS,
    TOPIC,
    TOPIC_SCOPES,
    Logits,
    NetworkConfig,
)
from sidestep.scoring.encoder.attention import apply_attention
from sidestep.scoring.encoder.batch import Batch, Rows
from sidestep.scoring.encoder.weights import read_onnx_weights


def _sum_by_index(values: torch.Tensor, indices: torch.Tensor, count: int) -> torch.Tensor:
    return values.new_zeros(count, values.shape[1]).index_add(0, indices, values)


def _average_segments(hidden: torch.Tensor, rows: Rows, batch: Batch, exponent: float = 1.0) -> torch.Tensor:
    """Return each segment's float32 sum of `hidden`, divided by its row count to the power `exponent`."""
    sums, counts = (
        _sum_by_index(values, rows.segment_of_row, len(batch.pair_of_segment))
        for values in (hidden.float(), torch.ones(len(hidden), 1, device=hidden.device))
    )
    return sums / counts**exponent


def split_sentence_outputs(outputs: torch.Tensor, batch: Batch) -> tuple[torch.Tensor, torch.Tensor]:
    """Return `Logits.sentence` and `Logits.links` for `batch`.

    Each row of `outputs` holds one segment's sentence logits, link query and link key.
    """
    sentence, query, key = outputs.split([SENTENCE_OUTPUTS, LINK_SIZE, LINK_SIZE], 1)
    links = (query.index_select(0, batch.link_source) * key.index_select(0, batch.link_target)).sum(1)
    return sentence, links / LINK_SIZE**0.5


class Heads(nn.Module):  # type: ignore[misc]
    """Linear heads on the mean hidden state of each pair and of each segment, always in float32."""

    def __init__(self, hidden_size: int) -> None:
        super().__init__()
        self.pair = nn.Linear(hidden_size, PAIR_OUTPUTS)
        self.sentence = nn.Linear(hidden_size, SENTENCE_OUTPUTS + 2 * LINK_SIZE)

    def forward(
        self, hidden: torch.Tensor, rows: Rows, batch: Batch, residual: torch.Tensor | float = 0.0
    ) -> Logits[torch.Tensor]:
        """Return the logits for `batch` from the last layer's `hidden` state, whose layout is `rows`.

        `residual` is added to the sentence head's output.
        """
        with torch.autocast(hidden.device.type, enabled=False):
            hidden = hidden.float()
            pair_sums = _sum_by_index(hidden, batch.pair_of_segment[rows.segment_of_row], batch.pair_count)
            outputs = self.sentence(_average_segments(hidden, rows, batch)) + residual
            return Logits(self.pair(pair_sums / rows.bounds.diff()[:, None]), *split_sentence_outputs(outputs, batch))


class Layer(nn.Module):  # type: ignore[misc]
    """One BERT layer."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        size = config.hidden_size
        self.head_count = config.num_attention_heads
        self.qkv = nn.Linear(size, 3 * size)
        self.attention_output = nn.Linear(size, size)
        self.attention_norm = nn.LayerNorm(size, config.layer_norm_eps)
        self.up = nn.Linear(size, config.intermediate_size)
        self.down = nn.Linear(config.intermediate_size, size)
        self.output_norm = nn.LayerNorm(size, config.layer_norm_eps)

    def forward(self, hidden: torch.Tensor, rows: Rows) -> torch.Tensor:
        """Return the layer's output for `hidden`: self-attention within each pair of `rows`, then feed-forward."""
        query, key, value = self.qkv(hidden).unflatten(1, (3, self.head_count, -1)).unbind(1)
        return self.apply_feed_forward(hidden, apply_attention(query, key, value, rows))

    def apply_feed_forward(self, hidden: torch.Tensor, context: torch.Tensor) -> torch.Tensor:
        """Return the layer's output from its input `hidden` and the attention output `context`.

        All operations are row-wise, so `torch.compile` can compile the method once for all batches.
        """
        hidden = self.attention_norm(hidden + self.attention_output(context))
        return self.output_norm(hidden + self.down(gelu(self.up(hidden))))


class SentenceNetwork(nn.Module):  # type: ignore[misc]
    """Adds asks to an encoder that was trained without them, and leaves its labels unchanged.

    A small transformer attends over a pair's segments, each given as its mean hidden state at several depths. Such an
    encoder discards most of the subject matter, so a linear model of the tokens is added to the topic logits.
    """

    def __init__(self, encoder_config: NetworkConfig) -> None:
        super().__init__()
        config = encoder_config.get_sentence_config()
        self.input = nn.Linear(len(config.sentence_input_depths) * encoder_config.hidden_size, config.hidden_size)
        self.input_norm = nn.LayerNorm(config.hidden_size, config.layer_norm_eps)
        self.layers = nn.ModuleList(Layer(config) for _ in range(config.num_hidden_layers))
        self.output = nn.Linear(config.hidden_size, SENTENCE_OUTPUTS + 2 * LINK_SIZE)
        self.topic_words = nn.Embedding(config.vocab_size, TOPIC_SCOPES * len(Topic))
        nn.init.zeros_(self.topic_words.weight)

    def forward(self, segment_means: torch.Tensor, batch: Batch) -> torch.Tensor:
        """Return the sentence head's residual for `batch`, from the input depths' concatenated `segment_means`."""
        hidden = self.input_norm(self.input(segment_means.to(self.input.weight.dtype)))
        for layer in self.layers:
            hidden = layer(hidden, batch.segments)
        outputs = self.output(hidden).float()
        return outputs + pad(self._compute_word_logits(batch), (TOPIC.start, outputs.shape[1] - TOPIC.stop))

    def _compute_word_logits(self, batch: Batch) -> torch.Tensor:
        """Return the bag-of-words topic logits of each segment of `batch`.

        Each scope (segment, question, answer) adds the sum of its tokens' topic weights, divided by the square root of
        its token count.
        """
        in_segment, *in_sides = self.topic_words(batch.ids).float().chunk(TOPIC_SCOPES, 1)
        logits = _average_segments(in_segment, batch.tokens, batch, exponent=0.5)
        pair_of_token = batch.pair_of_segment[batch.tokens.segment_of_row]
        for token_type, weights in enumerate(in_sides):
            mask = (batch.types == token_type).float()[:, None]
            sums, counts = (_sum_by_index(values, pair_of_token, batch.pair_count) for values in (mask * weights, mask))
            logits = logits + (sums / counts.sqrt())[batch.pair_of_segment]
        return logits


class Network(nn.Module):  # type: ignore[misc]
    """A BERT whose layers after `config.token_layers` run on pooled groups of tokens."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        size = config.hidden_size
        self.config = config
        self.words = nn.Embedding(config.vocab_size, size)
        self.positions = nn.Embedding(config.max_position_embeddings, size)
        self.types = nn.Embedding(config.type_vocab_size, size)
        self.embedding_norm = nn.LayerNorm(size, config.layer_norm_eps)
        self.layers = nn.ModuleList(Layer(config) for _ in range(config.num_hidden_layers))
        if config.has_pooling:
            self.pool_gate = nn.Linear(size, size, bias=False)
            self.pool_norm = nn.LayerNorm(size, config.layer_norm_eps)
            nn.init.zeros_(self.pool_gate.weight)  # Training starts from mean pooling.
        if config.sentence_input_depths:
            self.sentence_network = SentenceNetwork(config)
        self.heads = Heads(size)

    @classmethod
    def from_weights(cls, weights: Mapping[str, Any], config: NetworkConfig) -> Self:
        """Build a float32 network for `config` from `weights`, arrays or tensors keyed as in its `state_dict`."""
        network = cls(config)
        network.load_state_dict({name: torch.asarray(weights[name], copy=True) for name in network.state_dict()})
        return network

    @classmethod
    def from_onnx(cls, content: bytes, config: NetworkConfig) -> Self:
        """Build a float32 network for `config` from `content`, the bytes of an ONNX file of format 1 or 2."""
        return cls.from_weights(read_onnx_weights(content), config)

    def convert_to_half(self) -> Self:
        """Convert all modules except the heads to float16, in place, and return `self`."""
        for module in self.children():
            if module is not self.heads:
                module.half()
        return self

    def iter_hidden_states(self, batch: Batch) -> Iterator[tuple[torch.Tensor, Rows]]:
        """Yield the hidden state of `batch` and its row layout, after the embeddings and after each layer."""
        # The backward pass of a lookup in a table of two rows is slow on a GPU, so the row is selected instead.
        types = torch.where(batch.types[:, None] == 0, self.types.weight[0], self.types.weight[1])
        hidden = self.embedding_norm(self.words(batch.ids) + self.positions(batch.positions) + types)
        rows = batch.tokens
        yield hidden, rows
        for index, layer in enumerate(self.layers):
            if index == self.config.token_layers:
                grouped = hidden.index_select(0, batch.group_tokens.flatten()).unflatten(0, batch.group_tokens.shape)
                hidden, rows = self.pool_norm((self.pool_gate(grouped).softmax(1) * grouped).sum(1)), batch.groups
            hidden = layer(hidden, rows)
            yield hidden, rows

    def forward(self, batch: Batch) -> Logits[torch.Tensor]:
        """Return the pair, sentence and link logits for `batch`."""
        segment_means = []
        for depth, (hidden, rows) in enumerate(self.iter_hidden_states(batch)):
            if depth in self.config.sentence_input_depths:
                segment_means.append(_average_segments(hidden, rows, batch))
        residual = self.sentence_network(torch.cat(segment_means, 1), batch) if segment_means else 0.0
        logits: Logits[torch.Tensor] = self.heads(hidden, rows, batch, residual)
        return logits
