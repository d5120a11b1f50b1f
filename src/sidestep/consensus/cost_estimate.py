"""The estimated cost of a run, computed without any call."""

from dataclasses import dataclass, field
from itertools import product

from sidestep.consensus.decisions import get_disputed_labels
from sidestep.consensus.runner import ConsensusRunner
from sidestep.consensus.voters.base import Voter
from sidestep.consensus.voters.remote import RemoteVoter
from sidestep.consensus.work_queue import WorkQueue
from sidestep.llm.prices import BATCH_DISCOUNT
from sidestep.llm.structured_output import DisputedLabels
from sidestep.records import Pair

DISPUTE_RATE = 0.161
"""The paper's dispute rate, assumed for pairs that have no stored annotator votes."""
RAREST_CLASS_FRACTION = 0.05
CHARACTERS_PER_TOKEN = 4
OUTPUT_TOKENS = 200
"""The typical length of a reply with a reason and a quote, or of a bare label after brief reasoning."""


@dataclass(slots=True)
class VoterCostEstimate:
    """The expected number and size of one voter's remaining calls."""

    voter: Voter
    call_count: float = 0.0
    character_count: float = 0.0
    _request_hashes: set[int] = field(default_factory=set)

    def add_call(self, pair: Pair, probability: float = 1.0, labels: DisputedLabels = ()) -> None:
        """Count a call for `pair` and `labels` that is made with `probability`, unless an identical one is counted."""
        if (request_hash := hash((pair.question, pair.answer, labels))) in self._request_hashes:
            return
        self._request_hashes.add(request_hash)
        self.call_count += probability
        self.character_count += probability * (len(pair.question) + len(pair.answer))

    def compute_cost(self, *, at_max_tokens: bool = False) -> float | None:
        """Return the cost in US dollars, or None without a price. `at_max_tokens` assumes replies of maximum length."""
        if not isinstance(self.voter, RemoteVoter):
            return 0.0
        client = self.voter.client
        if client.price is None:
            return None
        character_count = self.character_count + self.call_count * len(self.voter.structured_prompt.prompt.template)
        output_tokens = client.max_tokens if at_max_tokens else min(OUTPUT_TOKENS, client.max_tokens)
        cost = client.price.compute_cost(character_count / CHARACTERS_PER_TOKEN, self.call_count * output_tokens)
        return cost * BATCH_DISCOUNT if self.voter.uses_batches else cost


@dataclass(frozen=True, slots=True)
class CostEstimate:
    """The calls for `pair_count` pairs that are not in the reply store, by voter name."""

    pair_count: int
    voters: dict[str, VoterCostEstimate]


def estimate_cost(runner: ConsensusRunner, queue: WorkQueue) -> CostEstimate:
    """Return the estimated calls that each voter of `runner` still needs for the pairs in `queue`.

    With a class quota, assume `RAREST_CLASS_FRACTION` and no candidate selection.
    """
    protocol, per_class = runner.protocol, runner.config.until_per_class
    pair_count = len(queue) if per_class is None else min(len(queue), round(per_class / RAREST_CLASS_FRACTION))
    annotators = list(map(VoterCostEstimate, protocol.annotators))
    judges = list(map(VoterCostEstimate, protocol.judges))
    for pair in map(queue.get_pair, range(pair_count)):
        votes = [voter.get_stored_vote(pair) for voter in protocol.annotators]
        for annotator, vote in zip(annotators, votes, strict=True):
            if vote is None:
                annotator.add_call(pair)
        valid_votes = [vote for vote in votes if vote and vote.label]
        if len(valid_votes) < len(votes):
            for judge in judges:
                judge.add_call(pair, DISPUTE_RATE * (1.5 if protocol.position_bias else 1))
        elif labels := get_disputed_labels(valid_votes):
            orders = {protocol.order_labels(pair, labels), *([labels] if protocol.position_bias else [])}
            for judge, order in product(judges, orders):
                if judge.voter.get_stored_vote(pair, order) is None:
                    judge.add_call(pair, labels=order)
    return CostEstimate(pair_count, dict(zip(runner.panel.voter_models, [*annotators, *judges], strict=True)))
