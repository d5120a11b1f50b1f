"""The multi-task loss, and the conversion of a model's logits to soft targets for it."""

import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from sidestep.scoring.encoder.architecture import CORE, FORWARD_LOOKING, GRADE_COUNT, IS_ASK, STATUS, TOPIC, Logits
from sidestep.scoring.encoder.batch import Batch
from sidestep.scoring.encoder.calibration import GRADE_GROUPS
from sidestep.training.encoder.targets import FORWARD_LOOKING_WEIGHT, IS_ASK_WEIGHT, Targets

_FIRST_EVASIVE_GRADE = GRADE_GROUPS.index(2)


def compute_loss(
    logits: Logits[torch.Tensor], batch: Batch, targets: Targets, auxiliary_weight: float = 1.0
) -> torch.Tensor:
    """Return the mean loss per pair of `batch`, between `logits` and `targets`.

    `auxiliary_weight` scales the loss of all outputs except the grade.
    """
    pair, sentence, _ = logits
    expected_grades, expected = targets.pair[:, :GRADE_COUNT], targets.sentence
    grades = pair[:, :GRADE_COUNT].log_softmax(1)
    ordinal_loss = (grades.exp() - expected_grades)[:, 1:].cumsum(1).square().sum()
    core, links = _compute_pointer_log_probabilities(logits, batch)

    def compute_binary_loss(column: int, weight_column: int) -> torch.Tensor:
        weights = expected[:, weight_column]
        return binary_cross_entropy_with_logits(sentence[:, column], expected[:, column], weights, reduction="sum")

    auxiliary_loss = (
        -0.4 * (targets.pair[:, GRADE_COUNT:] * pair[:, GRADE_COUNT:].log_softmax(1)).sum()
        - (expected[:, CORE] * core * (0.25 * batch.is_question + 0.3 * batch.is_answer)).sum()
        - 0.3 * (targets.links * links).sum()
        - 0.6 * (expected[:, STATUS] * sentence[:, STATUS].log_softmax(1)).sum()
        - 0.15 * (expected[:, TOPIC] * sentence[:, TOPIC].log_softmax(1)).sum()
        + 0.2 * compute_binary_loss(IS_ASK, IS_ASK_WEIGHT)
        + 0.1 * compute_binary_loss(FORWARD_LOOKING, FORWARD_LOOKING_WEIGHT)
    )
    return (-(expected_grades * grades).sum() + ordinal_loss + auxiliary_weight * auxiliary_loss) / batch.pair_count


def compute_soft_targets(logits: Logits[torch.Tensor], batch: Batch) -> Targets:
    """Return `logits` for `batch` as soft `Targets`, with each output weighted by the probability that it applies."""
    pair, sentence, _ = logits
    core, links = _compute_pointer_log_probabilities(logits, batch)
    grades = pair[:, :GRADE_COUNT].softmax(1)
    tactic_weight = 0.1 + 0.9 * grades[:, _FIRST_EVASIVE_GRADE:].sum(1, keepdim=True)
    is_ask = sentence[:, IS_ASK, None].sigmoid() * batch.is_question[:, None]
    columns = [
        (core.exp() * (1 - grades[batch.pair_of_segment, 0]) * (batch.is_question | batch.is_answer))[:, None],
        is_ask,
        is_ask * sentence[:, STATUS].softmax(1),
        is_ask * sentence[:, TOPIC].softmax(1),
        sentence[:, FORWARD_LOOKING, None].sigmoid(),
        batch.is_question[:, None],
        is_ask,
    ]
    return Targets(
        torch.cat([grades, tactic_weight * pair[:, GRADE_COUNT:].softmax(1)], 1),
        torch.cat(columns, 1),
        links.exp() * is_ask[batch.link_source, 0],
    )


def _compute_pointer_log_probabilities(logits: Logits[torch.Tensor], batch: Batch) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the log-softmax of the `CORE` outputs and of the links in `logits`.

    `CORE` is normalized over each question and each answer of `batch`, and the links per question segment.
    """
    sides = 3 * batch.pair_of_segment + batch.is_question + 2 * batch.is_answer
    core = _compute_grouped_log_softmax(logits.sentence[:, CORE], sides, 3 * batch.pair_count)
    return core, _compute_grouped_log_softmax(logits.links, batch.link_source, len(logits.sentence))


def _compute_grouped_log_softmax(values: torch.Tensor, groups: torch.Tensor, group_count: int) -> torch.Tensor:
    maxima = values.new_full((group_count,), -1e4).scatter_reduce(0, groups, values.detach(), "amax")
    shifted = values - maxima[groups]
    sums = values.new_zeros(group_count).index_add(0, groups, shifted.exp())
    return shifted - sums.clamp(min=1e-9).log().index_select(0, groups)
