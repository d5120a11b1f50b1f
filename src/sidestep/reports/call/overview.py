"""Summary metrics of one call or one table of pairs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from operator import attrgetter
from typing import Self

from sidestep.corpus.summary.call_deduplication import is_single_call
from sidestep.entities.company_resolution import get_capital_iq_id, resolve_company_keys
from sidestep.records import CALL_COLUMNS, Label, Verdict
from sidestep.scoring.reference_distribution import MIN_QUESTIONS, ReferenceDistribution
from sidestep.stats.intervals import MeanEstimate

TYPICAL_PERCENTILES = (10, 90)
"""The percentile range of evasion within which a call is described as typical."""

_get_call_metadata = attrgetter(*CALL_COLUMNS)


class ReportScope(Enum):
    """Whether verdicts cover no identified call, one call or several. It selects the report's layout."""

    PAIRS = auto()
    CALL = auto()
    CALLS = auto()

    @classmethod
    def from_verdicts(cls, verdicts: Sequence[Verdict]) -> ReportScope:
        """Return `PAIRS` if none of `verdicts` identifies a call, `CALL` if all share one call, else `CALLS`."""
        origins = {
            (_get_call_metadata(verdict.pair), get_capital_iq_id(verdict.pair)): verdict.pair for verdict in verdicts
        }
        metadata = list(origins.values())
        if not any(map(is_single_call, metadata, resolve_company_keys(metadata), strict=True)):
            return cls.PAIRS
        return cls.CALL if len(origins) == 1 else cls.CALLS


def get_model_name(verdicts: Sequence[Verdict]) -> str:
    """Return the distinct model names in `verdicts`, joined by " + ". An escalated run has two."""
    return " + ".join(dict.fromkeys(verdict.model for verdict in verdicts))


@dataclass(frozen=True, slots=True)
class Overview:
    """Label counts and mean evasion with its interval. `percentile` is the call's rank among reference calls."""

    labels: Counter[Label]
    skipped: int
    failed: int
    evasion: float | None = None
    low: float | None = None
    high: float | None = None
    percentile: float | None = None

    @classmethod
    def from_verdicts(cls, verdicts: Sequence[Verdict], reference: ReferenceDistribution | None = None) -> Self:
        """Return the label counts of `verdicts`, their mean evasion with its interval, and its percentile.

        The percentile requires `reference` and at least `MIN_QUESTIONS` scores. Pass `reference` only if all `verdicts`
        are from one call.
        """
        labels = Counter(verdict.label for verdict in verdicts if verdict.label)
        failed = sum(verdict.failed for verdict in verdicts)
        skipped = len(verdicts) - labels.total() - failed
        scores = [score for verdict in verdicts if (score := verdict.evasion) is not None]
        if not scores:
            return cls(labels, skipped, failed)
        estimate = MeanEstimate.from_sums(len(scores), sum(scores), sum(score**2 for score in scores))
        mean, (low, high) = float(estimate.mean), estimate.compute_interval()
        percentile = (
            reference.compute_percentile(mean, len(scores)) if reference and len(scores) >= MIN_QUESTIONS else None
        )
        return cls(labels, skipped, failed, mean, float(low), float(high), percentile)

    @property
    def question_count(self) -> int:
        """The number of labelled exchanges."""
        return self.labels.total()

    @property
    def percentile_description(self) -> str | None:
        """The percentile as text, as in "more evasive than 93% of calls", or None without a percentile."""
        if self.percentile is None:
            return None
        comparative, percentage = (
            ("more", self.percentile) if self.percentile >= 50 else ("less", 100 - self.percentile)
        )
        return f"{comparative} evasive than {min(percentage, 99):.0f}% of calls"

    @property
    def headline(self) -> str | None:
        """The heading that compares the call with `TYPICAL_PERCENTILES`, or None without a percentile."""
        if self.percentile is None:
            return None
        if self.percentile > TYPICAL_PERCENTILES[1]:
            return "More evasive than a typical call"
        return (
            "More direct than a typical call"
            if self.percentile < TYPICAL_PERCENTILES[0]
            else "Within the typical range"
        )
