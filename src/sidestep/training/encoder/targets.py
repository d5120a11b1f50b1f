"""Training targets, from labels or from a model's predictions.

Targets are probabilities in the layout of `Logits`. An output whose target is all zeros adds no loss.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray

from sidestep.records import AskStatus, Tactic, Topic
from sidestep.scoring.encoder.architecture import (
    CORE,
    FORWARD_LOOKING,
    GRADE_COUNT,
    IS_ASK,
    PAIR_OUTPUTS,
    SENTENCE_OUTPUTS,
    STATUS,
    TOPIC,
)
from sidestep.scoring.encoder.batch import copy_to_device
from sidestep.scoring.encoder.packed import Integers, Packed
from sidestep.training.encoder.examples import NO_EVIDENCE, Annotation, AskLabel, Example

# Two more columns of `Targets.sentence`: the loss weights of the binary outputs, for which 0 is a valid target.
IS_ASK_WEIGHT = SENTENCE_OUTPUTS
FORWARD_LOOKING_WEIGHT = SENTENCE_OUTPUTS + 1
ASK_COLUMNS = slice(IS_ASK, None)

NEIGHBOUR_WEIGHT = 0.1
"""Label smoothing: the weight of each adjacent grade. Grade 0 (no question) is not on the ordinal scale."""

_TACTICS, _STATUSES, _TOPICS = tuple(Tactic), tuple(AskStatus), tuple(Topic)
_SMOOTHED_GRADES = np.eye(GRADE_COUNT)
_SMOOTHED_GRADES[1:, 1:] += NEIGHBOUR_WEIGHT * (np.eye(GRADE_COUNT - 1, k=1) + np.eye(GRADE_COUNT - 1, k=-1))

type _Array = NDArray[np.floating]


class Targets(NamedTuple):
    """The targets of all pairs, segments and links of a `Packed`, stored in float16."""

    pair: torch.Tensor
    sentence: torch.Tensor
    links: torch.Tensor

    @classmethod
    def allocate(cls, packed: Packed, device: torch.device | str = "cpu") -> Self:
        """Return zero-filled float16 targets on `device` for the pairs of `packed`."""
        sentence_shape = (len(packed.segment_lengths), FORWARD_LOOKING_WEIGHT + 1)
        shapes = ((len(packed), PAIR_OUTPUTS), sentence_shape, (int(packed.link_bounds[-1]),))
        return cls(*(torch.zeros(shape, dtype=torch.float16, device=device) for shape in shapes))

    def move_to(self, device: torch.device | str) -> Self:
        """Return the targets on `device`."""
        return type(self)(*(tensor.to(device) for tensor in self))

    def select_pairs(self, packed: Packed, pair_indices: Integers) -> Self:
        """Return the float32 targets of the pairs at `pair_indices` in `packed`."""
        indices = self._get_indices(packed, pair_indices)
        return type(self)(*(tensor[index].float() for tensor, index in zip(self, indices, strict=True)))

    def assign_pairs(self, packed: Packed, pair_indices: Integers, values: Self) -> None:
        """Overwrite the targets of the pairs at `pair_indices` in `packed` with `values`."""
        for tensor, index, value in zip(self, self._get_indices(packed, pair_indices), values, strict=True):
            tensor[index] = value.half()

    def _get_indices(self, packed: Packed, pair_indices: Integers) -> list[torch.Tensor]:
        indices = (pair_indices, packed.get_segment_indices(pair_indices), packed.get_link_indices(pair_indices))
        return [copy_to_device(index, self.pair.device) for index in indices]


def build_label_targets(examples: Sequence[Example], packed: Packed, defaults: Targets | None = None) -> Targets:
    """Return CPU targets from the annotations of `examples`, which are tokenized as `packed`.

    Outputs without a label keep their value in `defaults`, or have no target if `defaults` is None.
    """
    targets = Targets(*(tensor.cpu().clone() for tensor in defaults)) if defaults else Targets.allocate(packed)
    pair, sentence, links = (tensor.numpy() for tensor in targets)
    for index, example in enumerate(examples):
        annotation = example.annotation
        _set_pair_labels(pair[index], annotation)
        question, answer = (
            _Side(sentence[start : start + count], packed.sentence_indices[start : start + count])
            for start, count in (
                (packed.question_starts[index], packed.question_counts[index]),
                (packed.answer_starts[index], packed.answer_counts[index]),
            )
        )
        pair_links = links[packed.link_bounds[index] : packed.link_bounds[index + 1]].reshape(-1, 1 + len(answer.rows))
        _set_sentence_labels(question, answer, pair_links, annotation)
    return targets


class _Side(NamedTuple):
    """The question's or the answer's rows of `Targets.sentence`, and the sentence index of each."""

    rows: _Array
    sentence_indices: Integers

    def get_distribution(self, sentence: int | None) -> _Array | None:
        """Return a uniform distribution over the segments of `sentence`, or None if it is not in the window."""
        mask: NDArray[np.bool_] = self.sentence_indices == sentence
        return mask / mask.sum() if mask.any() else None


def _set_pair_labels(row: _Array, annotation: Annotation) -> None:
    grades = list(annotation.grades)
    if len(grades) == 1:
        weights = _SMOOTHED_GRADES[grades[0]]
    else:  # The default target decides among the grades that the label allows.
        weights = np.zeros(GRADE_COUNT)
        weights[grades] = row[grades].astype(np.float64) + 1e-6
    row[:GRADE_COUNT] = weights / weights.sum()
    if annotation.tactic is not None:
        row[GRADE_COUNT:] = 0
        row[GRADE_COUNT + _TACTICS.index(annotation.tactic)] = 1


def _set_sentence_labels(question: _Side, answer: _Side, links: _Array, annotation: Annotation) -> None:
    for side, sentence in ((question, annotation.core_ask), (answer, annotation.core_evidence)):
        if (distribution := side.get_distribution(sentence)) is not None:
            side.rows[:, CORE] = distribution
    if annotation.core_ask is not None:
        _set_links(links, question.sentence_indices == annotation.core_ask, answer, annotation.core_evidence)
    if annotation.asks is None:
        return
    ask_sentences = [ask.sentence for ask in annotation.asks]
    is_other = (question.sentence_indices[:, None] != ask_sentences).all(axis=1)
    question.rows[is_other, ASK_COLUMNS] = links[is_other] = 0
    question.rows[:, IS_ASK], question.rows[:, IS_ASK_WEIGHT] = ~is_other, 1
    for ask in reversed(annotation.asks):  # If two asks share a sentence, the first takes precedence.
        mask = question.sentence_indices == ask.sentence
        _set_ask_labels(question.rows, mask, ask)
        _set_links(links, mask, answer, ask.evidence)


def _set_ask_labels(rows: _Array, mask: NDArray[np.bool_], ask: AskLabel) -> None:
    if ask.status is not None:
        rows[mask, STATUS] = np.arange(len(_STATUSES)) == _STATUSES.index(ask.status)
    if ask.topic is not None:
        rows[mask, TOPIC] = np.arange(len(_TOPICS)) == _TOPICS.index(ask.topic)
    if ask.forward_looking is not None:
        rows[mask, FORWARD_LOOKING], rows[mask, FORWARD_LOOKING_WEIGHT] = ask.forward_looking, 1


def _set_links(links: _Array, mask: NDArray[np.bool_], answer: _Side, evidence: int | None) -> None:
    if evidence == NO_EVIDENCE:
        links[mask] = np.arange(links.shape[1]) == 0
    elif (distribution := answer.get_distribution(evidence)) is not None:
        links[mask] = np.append(0, distribution)
