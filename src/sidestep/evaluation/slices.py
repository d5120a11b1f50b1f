"""Metrics on subsets of the gold set: the paper's two slices, or the values of any column."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from sidestep.errors import UsageError
from sidestep.evaluation.leaderboard import STATISTICS, Leaderboard, flatten_intervals, replace_nan
from sidestep.records import PAIR_COLUMNS, Pair
from sidestep.stats.cluster_sampler import Interval
from sidestep.stats.resampling import Resampler
from sidestep.tables import find_column

MAX_VALUES = 10_000
_RESAMPLES = 2_000  # Slice intervals are wide, so Monte Carlo error is negligible with fewer resamples.
_METRIC_NAMES = ("accuracy", "macro_f1", "recall_direct")

_HEDGE_CUES = (
    r"may|might|could|probably|possibly|perhaps|maybe|likely|potentially|roughly|approximately|somewhat|hopefully",
    r"(we|i)('d| would| do)? (expect|believe|anticipate|hope|guess)",
    r"depend(s|ing)?|too (early|soon)|hard to (say|predict|know)|remains to be seen|we('ll| will) see",
)
_NUMBER_REQUEST_CUES = (
    r"how (much|many|big|large|long)|quantif\w+|ballpark|magnitude|basis points|percentage|what percent",
    r"(size|break) (it |that )?(up|out|down|the)|breakdown|split",
    r"(a|any|the|what|some) (number|figure|range|amount)s?",
    r"what( is|'s| was| were| are)? [^.?]{0,40}\b(rate|margin|price|cost|budget|backlog|capex|yield|share count)s?",
)
PAPER_SLICES: Mapping[str, tuple[Callable[[Pair], str], Sequence[str]]] = {
    "hedged": (lambda pair: pair.answer, _HEDGE_CUES),
    "figure_asked": (lambda pair: pair.question, _NUMBER_REQUEST_CUES),
}
"""The text accessor and cue patterns for whether the answer hedges, and whether the question requests a number."""


@dataclass(frozen=True, kw_only=True)
class Slice:
    """Each model's metrics on the pairs whose column `by` equals `value`."""

    by: str
    value: str
    pair_count: int
    metrics: Mapping[str, Mapping[str, Interval]]
    """Keyed by model name, then by metric name."""

    def to_rows(self) -> list[dict[str, Any]]:
        """Return one flat row per model."""
        key = {"by": self.by, "value": self.value, "n": self.pair_count}
        return [
            replace_nan({"model": name, **key, **flatten_intervals(values)}) for name, values in self.metrics.items()
        ]


def group_rows(pairs: Sequence[Pair], by: str) -> dict[str, list[int]]:
    """Return the indices of `pairs` for each value of the column or paper slice `by`, sorted by value."""
    rows = defaultdict(list)
    for row, value in enumerate(_get_slice_values(pairs, by)):
        rows["(none)" if value is None or value == "" else str(value)].append(row)
    if len(rows) > MAX_VALUES:
        raise UsageError(f"--by {by} would make {len(rows):,} groups; the limit is {MAX_VALUES:,}.")
    return {value: rows[value] for value in sorted(rows, key=_get_natural_sort_key)}


def measure_slices(
    board: Leaderboard, by: str, rows_by_value: Mapping[str, Sequence[int]], seed: int = 0
) -> list[Slice]:
    """Return a `Slice` of column `by` for each entry of `rows_by_value`, with the metrics of every model in `board`."""
    gold, resamples, slices = board.gold, min(board.resamples, _RESAMPLES), []
    for value, rows in rows_by_value.items():
        predictions = [standing.predictions.labels.take(rows) for standing in board.standings]
        companies = [gold.companies[row] for row in rows]
        resampler = Resampler(gold.labels.take(rows), predictions, companies, resamples=resamples, seed=seed)
        metrics = {
            standing.name: {name: resampler.compute_interval(index, STATISTICS[name]) for name in _METRIC_NAMES}
            for index, standing in enumerate(board.standings)
        }
        slices.append(Slice(by=by, value=value, pair_count=len(rows), metrics=metrics))
    return slices


def _get_slice_values(pairs: Sequence[Pair], by: str) -> Sequence[object]:
    extra_columns = list(dict.fromkeys(name for pair in pairs for name in pair.extra))
    if column := find_column(extra_columns, by):
        return [pair.extra.get(column) for pair in pairs]
    fields = [name for name in PAIR_COLUMNS if any(getattr(pair, name) for pair in pairs)]
    if field := find_column(fields, by):
        return [getattr(pair, field) for pair in pairs]
    if "answer" in fields and (name := find_column(list(PAPER_SLICES), by)):
        get_text, cues = PAPER_SLICES[name]
        pattern = rf"\b({'|'.join(cues)})\b".replace("'", "['’]")
        matches = pc.match_substring_regex(pa.array(map(get_text, pairs), pa.large_string()), pattern, ignore_case=True)
        return ["yes" if has_cue else "no" for has_cue in matches.to_pylist()]
    choices = [*fields, *extra_columns, *(PAPER_SLICES if "answer" in fields else ())]
    raise UsageError(f"--by {by}: the gold set has no such column. It has: {', '.join(choices)}.")


def _get_natural_sort_key(value: str) -> list[str]:
    """Return a case-insensitive sort key for `value` that compares digit runs numerically, so 9 sorts before 10."""
    return [part.zfill(20) if part.isdigit() else part.casefold() for part in re.split(r"(\d+)", value)]
