"""The statistics of an annotation run, accumulated one decision at a time."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from sidestep.consensus.decisions import Decision, find_majority_label, get_disputed_labels
from sidestep.consensus.panel import Panel
from sidestep.consensus.position_bias import PositionBias
from sidestep.llm.prompts import NO_QUESTION_LABEL
from sidestep.llm.structured_output import Vote
from sidestep.records import Label, Pair
from sidestep.stats.metrics import compute_cohen_kappa

VOTE_LABELS = (*(label.value for label in Label), NO_QUESTION_LABEL)


@dataclass(slots=True)
class VoterStatistics:
    """One voter's counts. `win_count` is the number of resolved disputes in which it voted with the majority."""

    name: str
    model: str
    label_counts: Counter[str] = field(default_factory=Counter)
    failure_counts: Counter[str] = field(default_factory=Counter)
    failure_examples: dict[str, str] = field(default_factory=dict)
    """The server's message for the first failure of each kind."""
    win_count: int = 0
    dispute_count: int = 0
    chose_a_count: int = 0
    call_count: int = 0
    cost: float = 0.0
    unpriced_call_count: int = 0

    def add_vote(self, vote: Vote, winning_label: str | None, *, is_shared: bool) -> None:
        """Add `vote` to the counts, including its calls and cost unless it `is_shared` with an earlier pair.

        `winning_label` is the judges' majority label, or None if the judges did not decide the pair.
        """
        if not is_shared:
            self.call_count += vote.call_count
            self.cost += vote.cost or 0.0
            self.unpriced_call_count += vote.cost is None
        if vote.failure:
            self.failure_counts[vote.failure] += 1
            self.failure_examples.setdefault(vote.failure, vote.detail)
        if vote.label:
            self.label_counts[vote.label] += 1
            self.dispute_count += winning_label is not None
            self.win_count += vote.label == winning_label


class RunStatistics:
    """A run's counts. Calls and costs cover all replies that the labels use, including those of earlier runs."""

    def __init__(self, panel: Panel) -> None:
        self.voters = [VoterStatistics(name, model) for name, model in panel.voter_models.items()]
        self.judges = self.voters[len(panel.annotators) :]
        self.label_counts: Counter[str] = Counter()
        self.outcome_counts: Counter[str] = Counter()
        """Pair counts by outcome: `consensus`, `judges`, `unresolved` or `failed`."""
        self.confusion_counts: Counter[tuple[str, str]] = Counter()
        """Pair counts by the first and the second annotator's label."""
        self.position_bias = PositionBias()
        self._counted_requests: set[int] = set()

    def add_decision(self, pair: Pair, decision: Decision) -> None:
        """Add the outcome and votes of `decision` on `pair` to the counts. Identical texts' costs are counted once."""
        label, decided_by = decision.label, decision.decided_by
        self.outcome_counts[decided_by or ("failed" if decision.failure else "unresolved")] += 1
        if label:
            self.label_counts[label] += 1
        roles = ((self.voters, decision.annotators, None), (self.judges, decision.judges, decision.shown_first))
        for voters, votes, order in roles:
            request_hash = hash((pair.question, pair.answer, order))
            is_shared = request_hash in self._counted_requests
            self._counted_requests.add(request_hash)
            for voter, vote in zip(voters, votes, strict=False):
                voter.add_vote(vote, label if decided_by == "judges" else None, is_shared=is_shared)
        first, second = (vote.label for vote in decision.annotators)
        if first and second:
            self.confusion_counts[first, second] += 1
        if decision.shown_first is None:
            return
        shown_as_a = get_disputed_labels(decision.annotators)[decision.shown_first]
        for voter, vote in zip(self.judges, decision.judges, strict=True):
            voter.chose_a_count += vote.label == shown_as_a
        if label:
            fixed_order_label = find_majority_label(decision.fixed_order)
            won_in_fixed_order = None if fixed_order_label is None else fixed_order_label == first
            self.position_bias.add_dispute(decision.shown_first == 0, label == first, won_in_fixed_order)

    @property
    def pair_count(self) -> int:
        """The number of pairs that were submitted to the panel."""
        return self.outcome_counts.total()

    @property
    def agreement(self) -> float | None:
        """The fraction of pairs on which the annotators agree, among those on which both voted."""
        counts = self.confusion_counts
        return sum(counts[label, label] for label in VOTE_LABELS) / counts.total() if counts else None

    @property
    def kappa(self) -> float:
        """Cohen's kappa between the annotators, with `no_question` as a fourth category. NaN where undefined."""
        matrix = [[self.confusion_counts[first, second] for second in VOTE_LABELS] for first in VOTE_LABELS]
        return float(compute_cohen_kappa(np.array(matrix, dtype=float)))
