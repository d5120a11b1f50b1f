"""Filtering of pairs from any source, with a named reason for each dropped pair."""

import calendar
import pickle
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from sidestep import tables
from sidestep.entities.company_list import CompanyList
from sidestep.errors import UsageError
from sidestep.filters import paper_filter, sampling
from sidestep.filters.funnel import Funnel
from sidestep.io.atomic_write import translate_write_errors
from sidestep.records import CallMetadata, Pair
from sidestep.tables import dates

NO_DATE, OUTSIDE_DATES, OTHER_COMPANY = "no_date", "outside_dates", "other_company"
DUPLICATE, NOT_SAMPLED, OTHER_SHARD = "duplicate", "not_sampled", "other_shard"

type _DropCallback = Callable[[str, Pair], None]


def parse_date_bound(text: str, *, last: bool) -> str:
    """Return `text` as an ISO date.

    A year or month (`2020`, `2020-06`) maps to its first day, or to its last day if `last` is true. Raise `UsageError`
    if `text` is invalid or ambiguous.
    """
    if period := re.fullmatch(r"\s*([12]\d{3})(?:-(0?[1-9]|1[0-2]))?\s*", text):
        year, month = int(period[1]), int(period[2] or (12 if last else 1))
        return f"{year}-{month:02}-{calendar.monthrange(year, month)[1] if last else 1:02}"
    if day := dates.parse_date(text):
        return day
    cause = "has an ambiguous day and month order" if dates.is_ambiguous_date(text) else "is not a date"
    raise UsageError(f"{text!r} {cause}. Write 2020-06-30, 2020-06 or 2020.")


@dataclass(kw_only=True)
class PairFilter:
    """The filters, in the order applied. Sharding is last, so the union of all shards equals the unsharded result."""

    since: str | None = None
    until: str | None = None
    companies: CompanyList | None = None
    paper: paper_filter.PaperFilter | None = None
    dedupe: bool = False
    sample: float | None = None
    seed: int = 42
    shard: sampling.Shard | None = None
    dropped_path: Path | None = None
    """The output table for dropped pairs, with the reason in its `dropped` column."""
    provenance: tables.Provenance | None = None
    """Stored in `dropped_path`."""
    funnel: Funnel = field(init=False)

    def __post_init__(self) -> None:
        if self.since and self.until and self.since > self.until:
            raise UsageError(f"--since {self.since} is after --until {self.until}.")
        if self.sample is not None and not (0 < self.sample < 1 or (self.sample >= 1 and self.sample % 1 == 0)):
            raise UsageError(f"--sample must be a pair count or a fraction between 0 and 1, got {self.sample:g}.")
        stages = (
            (self.since or self.until, (NO_DATE, OUTSIDE_DATES)),
            (self.companies, (OTHER_COMPANY,)),
            (self.paper, paper_filter.REASONS),
            (self.dedupe, (DUPLICATE,)),
            (self.sample, (NOT_SAMPLED,)),
            (self.shard, (OTHER_SHARD,)),
        )
        self.funnel = Funnel("pairs", (reason for is_enabled, reasons in stages if is_enabled for reason in reasons))
        if self.dropped_path and not self.is_enabled:
            raise UsageError("--dropped requires a filtering option, such as --filter, --dedupe or --since.")

    @property
    def is_enabled(self) -> bool:
        """Return whether at least one filter is configured."""
        return bool(self.funnel.dropped_counts)

    def get_skip_reason(self, call: CallMetadata) -> str | None:
        """Return the reason to drop every pair of `call`, or None. A reader can then skip pairing that call."""
        if self.dropped_path:
            return None
        needs_every_shard = self.dedupe or (self.sample or 0) >= 1
        is_other_shard = (
            self.shard and not needs_every_shard and call.call_id and not self.shard.contains_key(call.call_id)
        )
        return self._get_call_drop_reason(call) or (OTHER_SHARD if is_other_shard else None)

    def filter_pairs(self, pairs: Iterable[Pair]) -> Iterator[Pair]:
        """Yield the `pairs` that pass every filter, in input order."""
        with self._record_drops() as on_drop:
            kept = self._apply_predicates(pairs, on_drop)
            if self.dedupe:
                kept = sampling.deduplicate_pairs(kept, partial(on_drop, DUPLICATE))
            if self.sample:
                kept = sampling.sample_pairs(kept, self.sample, self.seed, partial(on_drop, NOT_SAMPLED))
            for pair in kept:
                if self.shard and not self.shard.contains_key(pair.call_id or pair.id):
                    on_drop(OTHER_SHARD, pair)
                else:
                    self.funnel.kept_count += 1
                    yield pair

    def estimate_progress(self, input_progress: float) -> float:
        """Return the fraction of the output yielded: `input_progress`, or the kept share of a fixed-size sample.

        A fixed-size sample yields pairs only after `input_progress` reaches 1.
        """
        return self.funnel.kept_count / self.sample if self.sample and self.sample >= 1 else input_progress

    def format_summary(self) -> list[str]:
        """Return the count lines of `funnel`, followed by the warnings of `companies`.

        The reasons in `paper_filter.REASONS` are listed even if their count is 0.
        """
        funnel = self.funnel.format_lines(always_listed=paper_filter.REASONS) if self.funnel.read_count else []
        return funnel + (self.companies.get_warnings() if self.companies else [])

    def _apply_predicates(self, pairs: Iterable[Pair], on_drop: _DropCallback) -> Iterator[Pair]:
        for pair in pairs:
            if reason := self._get_call_drop_reason(pair) or (self.paper and self.paper.get_drop_reason(pair)):
                on_drop(reason, pair)
            else:
                yield pair

    def _get_call_drop_reason(self, call: CallMetadata) -> str | None:
        if self.since or self.until:
            if call.date is None:
                return NO_DATE
            if not (self.since or call.date) <= call.date <= (self.until or call.date):
                return OUTSIDE_DATES
        return OTHER_COMPANY if self.companies and not self.companies.contains_company(call) else None

    @contextmanager
    def _record_drops(self) -> Iterator[_DropCallback]:
        """Yield a callback that counts dropped pairs by reason, and write those pairs to `dropped_path` if set.

        The pairs are spooled to a temporary file until the block exits, because the writer takes an iterator.
        """

        def count_drop(reason: str, pair: Pair) -> None:
            self.funnel.dropped_counts[reason] += 1

        def spool_drop(reason: str, pair: Pair) -> None:
            count_drop(reason, pair)
            pickle.dump(replace(pair, extra={**pair.extra, "dropped": reason}), spool)

        if self.dropped_path is None:
            yield count_drop
            return
        with translate_write_errors(self.dropped_path):
            self.dropped_path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryFile(dir=self.dropped_path.parent) as spool:
                yield spool_drop
                spool.seek(0)
                dropped_pairs = (pickle.load(spool) for _ in range(sum(self.funnel.dropped_counts.values())))
                batches = tables.build_pair_batches(dropped_pairs)
                tables.write_batches(batches, self.dropped_path, provenance=self.provenance)
