"""Select, among the plausible readings of a document, the one that the audit finds least fault with."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from sidestep.records import Turn
from sidestep.transcripts.audit.call_audit import audit_turns
from sidestep.transcripts.audit.findings import Severity
from sidestep.transcripts.audit.participation import find_misassigned_speakers
from sidestep.transcripts.dialogue.speaker_repair import ReassignedTurn

_MIN_RETAINED_FRACTION = 0.7
"""An alternative must keep this fraction of the pair count or of the paired text. Fewer pairs have fewer faults."""


@dataclass(frozen=True, slots=True)
class _Score:
    penalty: float
    pair_count: int
    paired_length: int
    has_warning: bool

    def is_better_than(self, other: _Score) -> bool:
        """Return whether this score outranks `other`. Fewer pairs are accepted only if `other` has a warning."""
        if not other.has_warning and self.pair_count < other.pair_count:
            return False
        is_retained = (
            self.pair_count >= other.pair_count or self.paired_length >= _MIN_RETAINED_FRACTION * other.paired_length
        )
        return self.penalty < other.penalty and is_retained


def select_reading[R](readings: Iterable[R], list_calls: Callable[[R], Iterable[Sequence[Turn]]]) -> R:
    """Return the first of `readings` with no penalty, or else the best-scoring one.

    `list_calls` returns the turns of each call in a reading. `readings` is consumed lazily, so no alternative is
    computed if the first has no penalty.
    """
    iterator = iter(readings)
    best = next(iterator)
    best_score = _score_calls(list_calls(best))
    while best_score.penalty and (reading := next(iterator, None)) is not None:
        if (score := _score_calls(list_calls(reading))).is_better_than(best_score):
            best, best_score = reading, score
    return best


def select_roles(turns: Sequence[Turn]) -> Sequence[Turn]:
    """Return `turns`, with the misassigned speakers' roles changed if that improves the audit score."""
    return select_reading(_iter_role_readings(turns), lambda reading: [reading])


def _iter_role_readings(turns: Sequence[Turn]) -> Iterator[Sequence[Turn]]:
    yield turns
    if roles := dict(find_misassigned_speakers(audit_turns(tuple(turns), ()).session)):
        yield [
            ReassignedTurn(turn.speaker, turn.text, turn.title, turn.firm, roles[index], turn.in_qa)
            if index in roles
            else turn
            for index, turn in enumerate(turns)
        ]


def _score_calls(calls: Iterable[Sequence[Turn]]) -> _Score:
    audits = [audit_turns(tuple(turns), ()) for turns in calls]
    severities = [finding.severity for audit in audits for finding in audit.findings]
    pair_count = sum(exchange.is_answered for audit in audits for exchange in audit.session.exchanges)
    length = sum(end - start for audit in audits for spans in audit.spans.values() for start, end, _ in spans)
    has_warning = any(severity > Severity.HINT for severity in severities)
    return _Score(sum(severities) if pair_count else math.inf, pair_count, length, has_warning)
