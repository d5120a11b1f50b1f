"""One model's scores of real calls: the distribution of calls' mean evasion, and the rates of each topic."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sidestep.errors import SidestepError
from sidestep.records import Topic

MIN_QUESTIONS = 5
"""A call with fewer questions is excluded from a reference distribution and gets no percentile."""

MIN_TOPIC_ASKS = 30
"""The reference rate of a topic with fewer asks is not reported."""

_PERCENTILES = np.arange(101)


@dataclass(frozen=True, slots=True)
class TopicRates:
    """One topic's asks in the reference calls. The field names are manifest keys."""

    asks: int
    share_not_answered: float
    """The share of asks whose status is `partial` or `unanswered`, regardless of follow-ups."""
    evasion_past: float
    """The fitted evasion of a question whose asks are all on this topic and not forward-looking."""
    evasion_forward: float
    """The same for forward-looking asks."""


@dataclass(frozen=True, slots=True)
class ReferenceDistribution:
    """The distribution of mean evasion over `calls` real calls. The field names are manifest keys.

    The mean of a short call has a larger sampling variance. Each call's deviation from `mean` is therefore divided by
    the standard deviation for its question count, and `quantiles` holds percentiles 0 to 100 of that z-score.
    """

    calls: int
    mean: float
    between: float
    """The variance of calls' true means."""
    within: float
    """The variance of questions within a call."""
    quantiles: tuple[float, ...]
    topics: Mapping[Topic, TopicRates] = field(default_factory=dict, hash=False)
    """Empty for a model without asks."""

    def compute_percentile(self, evasion: float, question_count: int) -> float:
        """Return the percentage of calls with `question_count` questions whose mean is less than `evasion`."""
        return float(
            np.interp(
                (evasion - self.mean) / self._compute_standard_deviation(question_count), self.quantiles, _PERCENTILES
            )
        )

    def compute_evasion(self, percentile: float, question_count: int) -> float:
        """Return the mean evasion at `percentile` for calls with `question_count` questions."""
        deviation = np.interp(percentile, _PERCENTILES, self.quantiles) * self._compute_standard_deviation(
            question_count
        )
        return float(np.clip(self.mean + deviation, 0, 1))

    def _compute_standard_deviation(self, question_count: int) -> float:
        return float(np.sqrt(self.between + self.within / question_count))

    def to_json(self) -> dict[str, Any]:
        """Return the fields as JSON-serializable values, for a model's manifest."""
        return asdict(self) | {"quantiles": list(self.quantiles)}

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Self:
        """Build a distribution from `fields`, the result of `to_json`."""
        topics = {Topic(name): TopicRates(**rates) for name, rates in fields.get("topics", {}).items()}
        return cls(**{**fields, "quantiles": tuple(fields["quantiles"]), "topics": topics})


def fit_distribution(evasion: ArrayLike | Sequence[float | None], call_ids: ArrayLike) -> ReferenceDistribution:
    """Return a distribution fitted to each pair's `evasion` score, grouped by `call_ids`. None and NaN are ignored."""
    scores = np.asarray(evasion, dtype=float)
    is_scored = ~np.isnan(scores)
    _, call_indices = np.unique(np.asarray(call_ids)[is_scored], return_inverse=True)
    counts, sums, squares = (np.bincount(call_indices, scores[is_scored] ** power) for power in range(3))
    counts, sums, squares = (column[counts >= MIN_QUESTIONS] for column in (counts, sums, squares))
    if len(counts) < 2:
        raise SidestepError(
            f"A reference needs at least two calls with {MIN_QUESTIONS}+ scored questions, got {len(counts)}."
        )

    means = sums / counts
    within = max((squares - sums * means).sum() / (counts - 1).sum(), 1e-6)
    between = max(means.var(ddof=1) - (within / counts).mean(), 0.0)
    z_scores = (means - means.mean()) / np.sqrt(between + within / counts)
    return ReferenceDistribution(
        calls=len(counts),
        mean=round(float(means.mean()), 6),
        between=round(float(between), 8),
        within=round(float(within), 8),
        quantiles=tuple(np.percentile(z_scores, _PERCENTILES).round(4).tolist()),
    )
