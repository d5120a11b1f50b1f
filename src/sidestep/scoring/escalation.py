"""Escalation: a local model scores every pair, and a second model rescores those with low confidence."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from time import monotonic

from sidestep.errors import UsageError
from sidestep.records import Pair, Verdict
from sidestep.scoring.scorer import Scorer, get_scorer_info

DEFAULT_THRESHOLD = 0.7
_MAX_CHUNK_SIZE = 1_024
_CHUNK_TIMEOUT_SECONDS = 5.0


def is_uncertain(verdict: Verdict, threshold: float) -> bool:
    """Return whether the highest label probability of `verdict` is less than `threshold`."""
    return verdict.probabilities is not None and max(verdict.probabilities) < threshold


class EscalatingScorer(Scorer):
    """A scorer that sends the uncertain pairs of `local` to `expert`.

    Each verdict's `model` names the scorer that produced it. If `expert` fails, the local verdict is kept.
    """

    def __init__(self, local: Scorer, expert: Scorer, threshold: float = DEFAULT_THRESHOLD) -> None:
        self.name = f"{local.name}, escalating to {expert.name}"
        self.supports_asks = all(get_scorer_info(scorer).supports_asks for scorer in (local, expert))
        self.scored_count = 0
        self.escalated_count = 0
        self.failed_count = 0
        self.dropped_asks_pair_count = 0
        self._local = local
        self._expert = expert
        self._threshold = threshold
        self._last_failure: str | None = None

    def score(self, pairs: Iterable[Pair]) -> Iterator[Verdict]:
        """Yield a verdict for each of `pairs`, in order, rescoring the uncertain ones with the expert model."""
        verdicts = self._local.score(pairs)
        while chunk := _collect_chunk(verdicts):
            if any(verdict.label and verdict.probabilities is None for verdict in chunk):
                raise UsageError(f"{self._local.name} gives no probabilities, which --escalate requires.")
            uncertain_indices = [index for index, verdict in enumerate(chunk) if is_uncertain(verdict, self._threshold)]
            expert_verdicts = self._expert.score([chunk[index].pair for index in uncertain_indices])
            for index, expert_verdict in zip(uncertain_indices, expert_verdicts, strict=True):
                chunk[index] = self._select_verdict(chunk[index], expert_verdict)
            self.scored_count += len(chunk)
            self.escalated_count += len(uncertain_indices)
            yield from chunk

    def format_summary(self) -> str:
        """Return one line with the number of escalated pairs, their cost and the failure count."""
        cost = get_scorer_info(self._expert).cost
        line = f"Escalated {self.escalated_count:,} of {self.scored_count:,} pairs to {self._expert.name}"
        line += f", for ${cost:,.4f}." if cost else "."
        if self.dropped_asks_pair_count:
            line += (
                f" It changed {self.dropped_asks_pair_count:,} labels; those rows have no asks without --prompt asks."
            )
        if self.failed_count:
            line += f" {self.failed_count:,} keep the local verdict, as it {self._last_failure}"
        return line

    def _select_verdict(self, local: Verdict, expert_verdict: Verdict) -> Verdict:
        if expert_verdict.failed:
            self.failed_count += 1
            self._last_failure = expert_verdict.skipped
            return local
        verdict = _merge_verdicts(local, expert_verdict)
        self.dropped_asks_pair_count += bool(local.asks) and verdict.ask_count is None
        return verdict


def _merge_verdicts(local: Verdict, expert: Verdict) -> Verdict:
    """Return the `expert` verdict, with missing `asks`, `ask` and `evidence` taken from `local` where compatible.

    The three fields always come from one model, and are consistent with the label of `expert`.
    """
    if expert.ask_count is not None:
        return expert
    if expert.label is None:
        return replace(expert, supports_asks=local.ask_count is not None)
    if local.asks and expert.label == local.label:
        return replace(expert, asks=local.asks, ask=local.ask, evidence=local.evidence, supports_asks=True)
    return expert if expert.ask or expert.evidence else replace(expert, ask=local.ask)


def _collect_chunk(verdicts: Iterator[Verdict]) -> list[Verdict]:
    """Return the next `verdicts` as a chunk for concurrent requests, at most `_MAX_CHUNK_SIZE` of them.

    To bound the latency, the chunk ends with the first verdict after `_CHUNK_TIMEOUT_SECONDS`.
    """
    chunk, deadline = [], monotonic() + _CHUNK_TIMEOUT_SECONDS
    for verdict in verdicts:
        chunk.append(verdict)
        if len(chunk) == _MAX_CHUNK_SIZE or monotonic() >= deadline:
            break
    return chunk
