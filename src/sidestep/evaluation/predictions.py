"""A gold set, and one model's predictions aligned with it by id."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sidestep.entities.company_resolution import get_company_ids, resolve_company_keys
from sidestep.errors import SidestepError
from sidestep.evaluation.asks.matching import LocatedAsk, PairAsks
from sidestep.evaluation.asks.parsing import is_ask_column, parse_ask_column
from sidestep.records import Label, Pair, Verdict
from sidestep.stats.metrics import LABELS, NO_LABEL, Codes, Floats, Labels, encode_labels

DISPUTED = "disputed"
"""The `skipped` value of a pair on which reviewers disagree and nobody has ruled."""
UNRESOLVED = "unresolved: no majority"
"""The `skipped` value of a pair on which a panel's judges are tied."""


@dataclass(frozen=True, kw_only=True)
class GoldSet:
    """The pairs that have a gold label. `unlabelled` has the ids of the pairs that were excluded for having none."""

    pairs: Sequence[Pair]
    labels: Codes
    unlabelled: frozenset[str] = frozenset()
    source: str = "the gold set"
    column: str = "label"
    labeller: str | None = None
    """The model that produced the labels, if known. The metrics then measure agreement with that model."""
    asks: Sequence[PairAsks] | None = None
    """The gold asks of each pair, or None if no labelled pair lists its asks."""
    ask_column: str | None = None
    dispute_count: int = 0
    """The number of `unlabelled` pairs that are open disputes."""

    @classmethod
    def from_pairs(
        cls,
        pairs: Iterable[Pair],
        labels: Labels | None = None,
        *,
        asks: Sequence[Any] | None = None,
        source: str = "the gold set",
        column: str = "label",
    ) -> Self:
        """Return a gold set of the `pairs` that have a label in `labels`, which defaults to each `extra[column]`.

        `asks` has the cells of an `asks` column, and defaults to each pair's `extra["asks"]`.
        """
        pairs = list(pairs)
        check_unique_ids([pair.id for pair in pairs], source)
        codes = encode_labels([pair.extra.get(column) for pair in pairs] if labels is None else labels)
        labelled = (codes != NO_LABEL).tolist()
        if not any(labelled):
            raise SidestepError(f"{source}: no row has a label in the column '{column}'.")
        cells = [pair.extra.get("asks") for pair in pairs] if asks is None else asks
        gold_asks = list(compress(parse_ask_column(cells, pairs, source), labelled)) if is_ask_column(cells) else []
        return cls(
            pairs=list(compress(pairs, labelled)),
            labels=codes[codes != NO_LABEL],
            unlabelled=frozenset(pair.id for pair, has_label in zip(pairs, labelled, strict=True) if not has_label),
            asks=gold_asks if any(gold_asks) else None,
            source=source,
            column=column,
        )

    @cached_property
    def index_by_id(self) -> Mapping[str, int]:
        """Return a mapping from each pair's id to its index in `pairs`."""
        return {pair.id: row for row, pair in enumerate(self.pairs)}

    @cached_property
    def companies(self) -> Sequence[Hashable]:
        """Return the resampling cluster key of each of `pairs`, as computed by `resolve_clusters`."""
        return resolve_clusters(self.pairs)

    @property
    def label_counts(self) -> list[int]:
        """Return the number of gold pairs with each of `LABELS`."""
        return [int(count) for count in np.bincount(self.labels, minlength=len(LABELS))]

    @property
    def missing_labels(self) -> list[Label]:
        """Return the members of `LABELS` that no gold pair has."""
        return [label for label, count in zip(LABELS, self.label_counts, strict=True) if not count]

    @property
    def ask_count(self) -> int:
        """Return the total number of gold asks in `asks`."""
        return sum(len(asks) for asks in self.asks or () if asks)

    @property
    def ask_pair_count(self) -> int:
        """Return the number of pairs whose entry in `asks` is not None, which are those graded on asks."""
        return sum(asks is not None for asks in self.asks or ())

    def align_asks(self, asks_by_id: Iterable[tuple[str, PairAsks]]) -> list[PairAsks] | None:
        """Return the asks in `asks_by_id` in the order of `pairs`, or None if it has an ask list for none of them."""
        lookup = dict(asks_by_id)
        aligned = [lookup.get(pair.id) for pair in self.pairs]
        return aligned if any(asks is not None for asks in aligned) else None


@dataclass(frozen=True, kw_only=True)
class ModelPredictions:
    """One model's label and probabilities (or NaN) for each gold pair, and the metadata of its run."""

    name: str
    labels: Codes
    probabilities: Floats
    asks: Sequence[PairAsks] | None = None
    """The predicted asks of each gold pair. None if the model or the gold set has no asks."""
    missing_counts: Mapping[str, int] = field(default_factory=dict)
    """The number of gold pairs without a prediction, by reason: `missing`, `skipped` or `failed`."""
    unmatched_count: int = 0
    """The number of predictions whose id is not in the gold set."""
    source: str | None = None
    """The path of the prediction file, or the `--model` value."""
    prior: str | None = None
    seconds: float | None = None
    cost_usd: float | None = None

    @classmethod
    def from_arrays(
        cls, gold: GoldSet, name: str, ids: Sequence[str], labels: Codes, probabilities: Floats, failed: ArrayLike
    ) -> Self:
        """Return the predictions of model `name`, with `labels` and `probabilities` reordered from `ids` to `gold`.

        `failed` is a mask, in the order of `ids`, of the rows on which the model failed.
        """
        check_unique_ids(ids, name)
        rows = np.fromiter((gold.index_by_id.get(id_, -1) for id_ in ids), np.intp)
        is_matched = rows >= 0
        aligned_labels = np.full(len(gold.pairs), NO_LABEL, np.int8)
        aligned_labels[rows[is_matched]] = labels[is_matched]
        aligned_probabilities = np.full((len(gold.pairs), len(LABELS)), np.nan)
        usable = is_matched & (labels != NO_LABEL)
        aligned_probabilities[rows[usable]] = probabilities[usable]
        is_unlabelled = is_matched & ~usable
        failure_count = int((is_unlabelled & np.asarray(failed, bool)).sum())
        missing_counts = {
            "missing": len(gold.pairs) - int(is_matched.sum()),
            "skipped": int(is_unlabelled.sum()) - failure_count,
            "failed": failure_count,
        }
        unmatched = sum(ids[row] not in gold.unlabelled for row in np.flatnonzero(~is_matched).tolist())
        return cls(
            name=name,
            labels=aligned_labels,
            probabilities=aligned_probabilities,
            missing_counts=missing_counts,
            unmatched_count=unmatched,
        )

    @classmethod
    def from_verdicts(cls, gold: GoldSet, name: str, verdicts: Iterable[Verdict]) -> Self:
        """Return the predictions of model `name` from `verdicts`, in any order, aligned with `gold` by pair id."""
        verdicts = list(verdicts)
        probabilities = [verdict.probabilities or (np.nan,) * len(LABELS) for verdict in verdicts]
        ids, failed = [verdict.pair.id for verdict in verdicts], [verdict.failed for verdict in verdicts]
        labels = encode_labels(verdict.label for verdict in verdicts)
        predictions = cls.from_arrays(gold, name, ids, labels, np.reshape(probabilities, (-1, len(LABELS))), failed)
        if gold.asks is None:
            return predictions
        asks_by_id = (
            (verdict.pair.id, tuple(LocatedAsk.from_ask(ask, verdict.pair) for ask in verdict.asks))
            for verdict in verdicts
            if verdict.ask_count is not None
        )
        return replace(predictions, asks=gold.align_asks(asks_by_id))


def resolve_clusters(pairs: Sequence[Pair]) -> list[str | None]:
    """Return a cluster key for each of `pairs`: its company key, else another company id, else its call id, or None."""
    keys = zip(pairs, resolve_company_keys(pairs), strict=True)
    return [key or next(iter(get_company_ids(pair)), pair.call_id) for pair, key in keys]


def check_unique_ids(ids: Sequence[str], source: str) -> None:
    """Raise `SidestepError` naming `source` if `ids` has a duplicate, which would make a join by id ambiguous."""
    if len(set(ids)) < len(ids):
        duplicate = next(id_ for id_, count in Counter(ids).items() if count > 1)
        first = ids.index(duplicate)
        raise SidestepError(
            f"{source}: duplicate id {duplicate!r}, in rows {first + 1} and {ids.index(duplicate, first + 1) + 1}. "
            "Rows are joined by id, so ids must be unique."
        )
