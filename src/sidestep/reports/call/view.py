"""The view model of `call.html`, for one call or one table of pairs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple, Self

from sidestep.records import CALL_COLUMNS, CallMetadata, ReadWarning, Verdict
from sidestep.reports.call import exchange
from sidestep.reports.call.comparison import build_comparison_chart
from sidestep.reports.call.open_asks import OpenAsks, Thread
from sidestep.reports.call.overview import TYPICAL_PERCENTILES, Overview
from sidestep.scoring.reference_distribution import ReferenceDistribution

MAX_LISTED = 2000
"""The maximum number of exchanges shown as text. A larger page is slow to load."""

MAX_STRIP = 200


class Bar(NamedTuple):
    """One exchange in the bar strip. `target` is its anchor number, or None if its text is not on the page."""

    css_classes: str
    number: int
    target: int | None
    height: float
    description: str

    @classmethod
    def from_verdict(cls, verdict: Verdict, index: int, is_listed: bool) -> Bar:
        """Return the bar for `verdict`, linked to its one-based page `index` only if `is_listed`."""
        number = verdict.pair.position or index
        description = f"Exchange {number}: {exchange.format_outcome(verdict).lower()}"
        target = index if is_listed else None
        return cls(exchange.get_css_classes(verdict), number, target, round(verdict.evasion or 0, 2), description)


@dataclass(frozen=True, slots=True)
class CallView:
    """The data of one report. `listed` indexes the verdicts shown as text."""

    metadata: CallMetadata
    verdicts: Sequence[Verdict]
    overview: Overview
    listed: Sequence[int]
    reference: ReferenceDistribution | None
    open_asks: OpenAsks
    warnings: Sequence[ReadWarning]
    """The reader's warnings about this call."""
    notices: Sequence[str]
    """Messages about the run, such as that a filter removed some pairs."""

    @classmethod
    def from_verdicts(
        cls,
        verdicts: Sequence[Verdict],
        reference: ReferenceDistribution | None,
        limit: int = MAX_LISTED,
        *,
        metadata: CallMetadata | None = None,
        warnings: Sequence[ReadWarning] = (),
        notices: Sequence[str] = (),
    ) -> Self:
        """Return the view of `verdicts`, listing the `limit` most evasive exchanges in their original order.

        `reference` is the distribution for the percentile. `metadata` defaults to what `verdicts` have in common. Only
        the `warnings` about the calls in `verdicts` are included.
        """
        by_evasion = sorted(range(len(verdicts)), key=lambda index: -(verdicts[index].evasion or 0))
        overview = Overview.from_verdicts(verdicts, reference)
        metadata = metadata or _get_common_metadata(verdicts)
        listed, open_asks = sorted(by_evasion[:limit]), OpenAsks.from_verdicts(verdicts)
        warnings = _select_warnings(warnings, verdicts)
        return cls(metadata, verdicts, overview, listed, reference, open_asks, warnings, notices)

    @property
    def warning_messages(self) -> list[str]:
        """The message of each of `warnings`, prefixed with any exchange number and without the file path."""
        return [f"Exchange {w.position}: {w.message}" if w.position else w.message for w in self.warnings]

    @property
    def answered_later_asks(self) -> set[tuple[int, int]]:
        """The exchange index and ask index of each open ask that a follow-up answered."""
        threads = self.open_asks.answered_later
        return {(attempt.exchange_index, attempt.ask_index) for thread in threads for attempt in thread[:-1]}

    def select_listed(self, threads: Sequence[Thread]) -> list[Thread]:
        """Return the `threads` whose first attempt has its exchange index in `self.listed`."""
        listed = set(self.listed)
        return [thread for thread in threads if thread[0].exchange_index in listed]

    @property
    def has_strip(self) -> bool:
        """Whether the number of exchanges is between 2 and `MAX_STRIP`."""
        return 1 < len(self.verdicts) <= MAX_STRIP

    @property
    def strip(self) -> Iterator[tuple[str | None, list[Bar]]]:
        """An (analyst name, bars) tuple for each run of consecutive `verdicts` with the same analyst."""
        listed = set(self.listed)
        for analyst, turn in groupby(enumerate(self.verdicts), key=lambda entry: entry[1].pair.analyst):
            yield analyst, [Bar.from_verdict(verdict, index + 1, index in listed) for index, verdict in turn]

    @property
    def typical_range(self) -> list[float]:
        """The mean evasion at `TYPICAL_PERCENTILES` for this question count, or [] without a percentile."""
        if self.reference is None or self.overview.percentile is None:
            return []
        question_count = self.overview.question_count
        return [self.reference.compute_evasion(percentile, question_count) for percentile in TYPICAL_PERCENTILES]

    @property
    def chart(self) -> dict[str, Any] | None:
        """The comparison chart, or None if the call has no percentile."""
        return build_comparison_chart(self.overview, self.reference) if self.reference and self.typical_range else None


def _select_warnings(warnings: Sequence[ReadWarning], verdicts: Sequence[Verdict]) -> list[ReadWarning]:
    """Return the `warnings` whose `source` and `call_id` match those of a pair in `verdicts`."""
    calls = {(verdict.pair.source, verdict.pair.call_id) for verdict in verdicts}
    return [warning for warning in warnings if (warning.source, warning.call_id) in calls]


def _get_common_metadata(verdicts: Sequence[Verdict]) -> CallMetadata:
    values = {name: {getattr(verdict.pair, name) for verdict in verdicts} for name in CALL_COLUMNS}
    return CallMetadata(**{name: distinct.pop() for name, distinct in values.items() if len(distinct) == 1})
