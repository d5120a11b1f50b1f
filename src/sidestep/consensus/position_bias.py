"""The paper's position-bias experiment: the first annotator's win rate in fixed and in random order."""

import math
from collections import Counter
from dataclasses import dataclass

from sidestep.stats.cluster_sampler import Interval
from sidestep.stats.intervals import Z_95
from sidestep.stats.proportions import compute_wilson_interval


@dataclass(frozen=True, slots=True)
class OrderComparison:
    """The first annotator's win rates. `paired` is True if every dispute was judged in both orders."""

    dispute_count: int
    paired: bool
    fixed: Interval
    random: Interval
    difference: Interval
    """`fixed` minus `random`. A positive value means that the judges favour the label shown first."""


class PositionBias:
    """Counts resolved disputes by presentation order and winner."""

    def __init__(self) -> None:
        self._unpaired_counts: Counter[tuple[bool, bool]] = Counter()
        self._paired_counts: Counter[tuple[bool, bool]] = Counter()

    def add_dispute(self, was_first: bool, won: bool, won_in_fixed_order: bool | None) -> None:
        """Count one dispute by whether the first annotator's label `was_first` in order and `won` the judges' vote.

        `won_in_fixed_order` is that label's outcome in the fixed order, or None if there is no such outcome.
        """
        self._unpaired_counts[was_first, won] += 1
        if won_in_fixed_order is not None:
            self._paired_counts[won_in_fixed_order, won] += 1

    def compare_orders(self) -> OrderComparison | None:
        """Return the paired comparison if it was run, else the unpaired one, or None if an order has no disputes."""
        return self._compare_paired() if self._paired_counts else self._compare_unpaired()

    def _compare_paired(self) -> OrderComparison:
        """Return the comparison of disputes judged in both orders, with an Agresti-Min matched-proportions interval."""
        counts, total = self._paired_counts, self._paired_counts.total()
        gained, lost, size = counts[True, False] + 0.5, counts[False, True] + 0.5, total + 2
        error = math.sqrt(gained + lost - (gained - lost) ** 2 / size) / size
        return OrderComparison(
            total,
            paired=True,
            fixed=compute_wilson_interval(counts[True, True] + counts[True, False], total),
            random=compute_wilson_interval(counts[True, True] + counts[False, True], total),
            difference=_build_interval((gained - lost) / total, (gained - lost) / size, error),
        )

    def _compare_unpaired(self) -> OrderComparison | None:
        """Return the comparison of disputes judged in one order each, or None if either order has no disputes.

        The disputes randomly assigned the fixed order are a sample of that order. The difference is a fraction of the
        difference between the two groups, which has an Agresti-Caffo interval.
        """
        counts, total = self._unpaired_counts, self._unpaired_counts.total()
        wins = [counts[first, True] for first in (True, False)]
        sizes = [counts[first, True] + counts[first, False] for first in (True, False)]
        if not all(sizes):
            return None
        rates = [(won + 1) / (size + 2) for won, size in zip(wins, sizes, strict=True)]
        error = math.sqrt(sum(rate * (1 - rate) / (size + 2) for rate, size in zip(rates, sizes, strict=True)))
        fixed, random = compute_wilson_interval(wins[0], sizes[0]), compute_wilson_interval(sum(wins), total)
        weight = sizes[1] / total
        difference = _build_interval(fixed.value - random.value, weight * (rates[0] - rates[1]), weight * error)
        return OrderComparison(total, paired=False, fixed=fixed, random=random, difference=difference)


def _build_interval(value: float, centre: float, error: float) -> Interval:
    return Interval(value, max(-1.0, centre - Z_95 * error), min(1.0, centre + Z_95 * error))
