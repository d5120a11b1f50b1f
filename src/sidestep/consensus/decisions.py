"""The paper's consensus protocol, which derives a pair's label from its votes."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import Literal

from sidestep.consensus.voters.base import Voter
from sidestep.llm.messages import Failure
from sidestep.llm.structured_output import DisputedLabels, Vote
from sidestep.records import Pair


@dataclass(frozen=True, slots=True)
class Decision:
    """All votes on one pair. A judge's vote holds the label that it chose, not the letter A or B."""

    annotators: Sequence[Vote]
    judges: Sequence[Vote] = ()
    shown_first: int | None = None
    """In a dispute, the index (0 or 1) of the annotator whose label the judges saw as A."""
    fixed_order: Sequence[Vote] = ()
    """In the position-bias experiment, the judges' votes with the first annotator's label as A."""

    @property
    def decided_by(self) -> Literal["consensus", "judges"] | None:
        """The stage that produced `label`, or None if the pair is unresolved."""
        if self.label is None:
            return None
        return "consensus" if self.shown_first is None else "judges"

    @property
    def label(self) -> str | None:
        """The majority label or `no_question`, or None if the pair is unresolved."""
        return find_majority_label(self.annotators if self.shown_first is None else self.judges)

    @property
    def failure(self) -> str | None:
        """The first failed voter and its cause, if the pair is unresolved. A tie is not a failure."""
        if self.label is None:
            for role, votes in (("annotator", self.annotators), ("judge", self.judges)):
                for number, vote in enumerate(votes, 1):
                    if vote.failure:
                        return f"{role} {number}: {vote.cause}"
        return None

    @property
    def is_pending(self) -> bool:
        """Whether a vote is outstanding in a batch or in a local model's queue."""
        votes = (*self.annotators, *self.judges, *self.fixed_order)
        return any(vote.failure is Failure.NOT_REQUESTED for vote in votes)


def find_majority_label(votes: Sequence[Vote]) -> str | None:
    """Return the label of more than half of `votes`, or None. Failed votes count towards the total."""
    label_counts = Counter(vote.label for vote in votes if vote.label)
    return next((label for label, count in label_counts.items() if 2 * count > len(votes)), None)


def get_disputed_labels(annotators: Sequence[Vote]) -> DisputedLabels:
    """Return the labels of the two votes in `annotators` if both exist and differ, otherwise an empty tuple."""
    first, second = (vote.label for vote in annotators)
    return (first, second) if first and second and first != second else ()


def draw_first_annotator(seed: int, pair_id: str) -> int:
    """Return a pseudorandom annotator index, 0 or 1, that depends only on `seed` and `pair_id`."""
    return blake2b(f"{seed}\x1f{pair_id}".encode(errors="replace"), digest_size=8).digest()[0] & 1


@dataclass(frozen=True, slots=True)
class ConsensusProtocol:
    """Decides labels with the given voters. `position_bias` also judges each dispute in a fixed order."""

    annotators: Sequence[Voter]
    judges: Sequence[Voter]
    seed: int
    position_bias: bool = False

    def order_labels(self, pair: Pair, labels: DisputedLabels) -> DisputedLabels:
        """Return the disputed `labels` in the judges' presentation order, which depends on `seed` and `pair.id`."""
        return labels[::-1] if draw_first_annotator(self.seed, pair.id) else labels

    async def decide_label(self, pair: Pair) -> Decision:
        """Return the `Decision` for `pair`: the annotators' votes and, if their labels differ, the judges' votes."""
        annotators = await _collect_votes(self.annotators, pair, ())
        if not (labels := get_disputed_labels(annotators)):
            return Decision(annotators)
        ordered_labels = self.order_labels(pair, labels)
        judges = await _collect_votes(self.judges, pair, ordered_labels)
        fixed_order: Sequence[Vote] = ()
        if self.position_bias:
            fixed_order = judges if ordered_labels == labels else await _collect_votes(self.judges, pair, labels)
        return Decision(annotators, judges, labels.index(ordered_labels[0]), fixed_order)


async def _collect_votes(voters: Sequence[Voter], pair: Pair, labels: DisputedLabels) -> list[Vote]:
    stored_votes = [voter.get_stored_vote(pair, labels) for voter in voters]
    requests = [voter.request_vote(pair, labels) for voter, vote in zip(voters, stored_votes, strict=True) if not vote]
    new_votes = iter(await asyncio.gather(*requests))
    return [vote or next(new_votes) for vote in stored_votes]
