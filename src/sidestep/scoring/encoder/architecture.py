"""The encoder's sizes and output layout, shared by the torch module and the ONNX graph. Does not import torch."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple, Self

from sidestep.records import AskStatus, Tactic, Topic

GROUP_SIZE = 4
"""Tokens of one segment that are pooled into one vector after `token_layers` layers."""
LINK_SIZE = 64
"""Size of the query and key vectors whose product links an ask to its evidence."""

GRADE_COUNT = 8
PAIR_OUTPUTS = GRADE_COUNT + len(Tactic)
"""Columns of `Logits.pair`: the rubric's grades, then the tactics."""

# Columns of `Logits.sentence`. CORE scores a question segment as the core ask, and an answer segment as its evidence.
CORE = 0
IS_ASK = 1
STATUS = slice(2, 2 + len(AskStatus))
TOPIC = slice(STATUS.stop, STATUS.stop + len(Topic))
FORWARD_LOOKING = TOPIC.stop
SENTENCE_OUTPUTS = FORWARD_LOOKING + 1

TOPIC_SCOPES = 3
"""A token has one set of topic weights for each scope: the ask, the question and the answer."""


class Logits[Array](NamedTuple):
    """The network's outputs for `Packed` pairs. A format 1 graph has only the `CORE` column, and no links."""

    pair: Array
    """[pairs, PAIR_OUTPUTS]"""
    sentence: Array
    """[segments, SENTENCE_OUTPUTS], special tokens included."""
    links: Array
    """For each pair, a flattened [question segments, 1 + answer segments] matrix. Column 0 is "no evidence"."""


@dataclass(frozen=True, slots=True, kw_only=True)
class NetworkConfig:
    """The sizes of a BERT encoder, named as in transformers' `BertConfig`."""

    vocab_size: int = 30522
    hidden_size: int = 384
    num_hidden_layers: int = 12
    num_attention_heads: int = 12
    intermediate_size: int = 1536
    max_position_embeddings: int = 2048
    type_vocab_size: int = 2
    layer_norm_eps: float = 1e-12
    token_layers: int
    """Layers that run on tokens. The remaining layers run on pooled groups of `GROUP_SIZE` tokens."""
    sentence_input_depths: tuple[int, ...] = ()
    """The depths (0 is the embeddings) whose segment means feed a sentence network. Empty for a model without one."""

    def __post_init__(self) -> None:
        if not 1 <= self.token_layers <= self.num_hidden_layers:
            raise ValueError(f"token_layers must be between 1 and {self.num_hidden_layers}, got {self.token_layers}")
        if self.sentence_input_depths and self.has_pooling:
            raise ValueError(f"sentence_input_depths requires no pooling, got token_layers={self.token_layers}")

    @classmethod
    def from_mapping(cls, values: Mapping[str, Any]) -> Self:
        """Build a config from `values`, the keys of a manifest or a `BertConfig`.

        Unknown keys are ignored. `token_layers` defaults to `num_hidden_layers`.
        """
        known = {field.name: values[field.name] for field in fields(cls) if field.name in values}
        known["sentence_input_depths"] = tuple(known.get("sentence_input_depths", ()))
        return cls(**{"token_layers": values["num_hidden_layers"]} | known)

    @property
    def has_pooling(self) -> bool:
        """Return whether any layer runs on pooled token groups."""
        return self.token_layers < self.num_hidden_layers

    def get_sentence_config(self) -> Self:
        """Return the config of the sentence network: two layers, with half of the encoder's `hidden_size`."""
        return replace(
            self,
            hidden_size=self.hidden_size // 2,
            num_attention_heads=max(1, self.num_attention_heads // 2),
            intermediate_size=self.hidden_size,
            num_hidden_layers=2,
            token_layers=2,
        )
