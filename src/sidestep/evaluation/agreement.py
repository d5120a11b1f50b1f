"""Inter-rater agreement: pairwise by Cohen's kappa, and overall by Krippendorff's alpha."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, compress
from typing import Any

import numpy as np

from sidestep.errors import SidestepError
from sidestep.evaluation.leaderboard import flatten_confusion, flatten_intervals, replace_nan
from sidestep.evaluation.predictions import check_unique_ids
from sidestep.records import Pair
from sidestep.stats import metrics
from sidestep.stats.cluster_sampler import RESAMPLES, ClusterSampler, Interval
from sidestep.stats.metrics import LABELS, NO_LABEL, Codes, Floats, Statistic
from sidestep.stats.resampling import Resampler

STATISTICS: Mapping[str, Statistic] = {
    "agreement": metrics.compute_accuracy,
    "cohen_kappa": metrics.compute_cohen_kappa,
    "weighted_kappa": metrics.compute_weighted_kappa,
    "linear_kappa": lambda confusion: metrics.compute_cohen_kappa(confusion, "linear"),
    "macro_f1": metrics.macro_f1,
}


@dataclass(frozen=True)
class Rater:
    """One person's or model's labels. `companies` maps an id to its company, where that is known."""

    name: str
    ids: Sequence[str]
    labels: Codes
    companies: Mapping[str, Hashable] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class PairwiseAgreement:
    """The agreement of two raters on the pairs that both labelled. The rows of `confusion` are `first`'s labels."""

    first: str
    second: str
    confusion: Floats
    metrics: Mapping[str, Interval]
    only_first: int
    only_second: int
    cluster_count: int | None

    @property
    def pair_count(self) -> int:
        return int(self.confusion.sum())

    @property
    def disagreement_count(self) -> int:
        return self.pair_count - int(self.confusion.trace())

    @property
    def band(self) -> str | None:
        return metrics.interpret_kappa(self.metrics["cohen_kappa"].value)

    @property
    def adjacent_error_fraction(self) -> float:
        return float(metrics.compute_adjacent_error_fraction(self.confusion))


@dataclass(frozen=True)
class Agreement:
    """Pairwise and overall agreement. `votes` has a row for each of `ids` and a column for each of `raters`."""

    raters: Sequence[str]
    ids: Sequence[str]
    votes: Codes
    pairwise: Sequence[PairwiseAgreement]
    alpha: Interval
    ordinal_alpha: Interval

    def to_rows(self) -> list[dict[str, Any]]:
        """Return one flat row per pair of raters. The alphas cover all raters, so they are equal in every row."""
        return [replace_nan(self._build_row(comparison)) for comparison in self.pairwise]

    def _build_row(self, comparison: PairwiseAgreement) -> dict[str, Any]:
        return {
            "a": comparison.first,
            "b": comparison.second,
            "n": comparison.pair_count,
            **flatten_intervals(comparison.metrics),
            "band": comparison.band,
            **flatten_intervals({"krippendorff_alpha": self.alpha, "ordinal_alpha": self.ordinal_alpha}),
            "disagreements": comparison.disagreement_count,
            "neighbour_share": comparison.adjacent_error_fraction,
            "only_a": comparison.only_first,
            "only_b": comparison.only_second,
            **flatten_confusion(comparison.confusion[:, :NO_LABEL]),
            "clusters": comparison.cluster_count,
        }

    def iter_disagreements(self, pairs: Mapping[str, Pair]) -> Iterator[dict[str, Any]]:
        """Yield a row for each id on which any two raters differ, with its text if `pairs` has the id."""
        for row in np.flatnonzero((_count_votes(self.votes) > 0).sum(axis=1) > 1).tolist():
            pair = pairs.get(self.ids[row])
            text = {"question": pair.question, "answer": pair.answer} if pair else {}
            labels = dict(zip(self.raters, map(metrics.decode_label, self.votes[row]), strict=True))
            yield {"id": self.ids[row], **text, **labels}


def measure_agreement(raters: Sequence[Rater], *, resamples: int = RESAMPLES, seed: int = 0) -> Agreement:
    """Join the labels of `raters` by id, and return their pairwise agreement and Krippendorff's alphas.

    An id is included in the metrics if at least two raters labelled it. Intervals use `resamples` bootstrap samples
    drawn with `seed`.
    """
    index_by_id: dict[str, int] = {}
    for rater in raters:
        check_unique_ids(rater.ids, rater.name)
    indices = [[index_by_id.setdefault(id_, len(index_by_id)) for id_ in rater.ids] for rater in raters]
    votes = np.full((len(index_by_id), len(raters)), NO_LABEL, np.int8)
    for column, rater in enumerate(raters):
        votes[indices[column], column] = rater.labels
    company_by_id = {id_: company for rater in reversed(raters) for id_, company in rater.companies.items() if company}
    companies = [company_by_id.get(id_) for id_ in index_by_id]

    names = [rater.name for rater in raters]
    pairwise = [
        _compare_raters(names[a], names[b], votes[:, a], votes[:, b], companies, resamples, seed)
        for a, b in combinations(range(len(raters)), 2)
    ]
    if not any(comparison.pair_count for comparison in pairwise):
        raise SidestepError(f"{' and '.join(names)} have no labelled id in common, so there is nothing to compare.")
    alpha, ordinal_alpha = _compute_alpha_intervals(votes, companies, resamples, seed)
    return Agreement(names, list(index_by_id), votes, pairwise, alpha, ordinal_alpha)


def _compare_raters(
    first: str, second: str, a: Codes, b: Codes, companies: Sequence[Hashable], resamples: int, seed: int
) -> PairwiseAgreement:
    both = (a != NO_LABEL) & (b != NO_LABEL)
    resampler = Resampler(a[both], [b[both]], list(compress(companies, both)), resamples=resamples, seed=seed)
    return PairwiseAgreement(
        first=first,
        second=second,
        confusion=resampler.confusions[0],
        metrics={name: resampler.compute_interval(0, statistic) for name, statistic in STATISTICS.items()},
        only_first=int(((a != NO_LABEL) & ~both).sum()),
        only_second=int(((b != NO_LABEL) & ~both).sum()),
        cluster_count=resampler.sampler.cluster_count,
    )


def _count_votes(votes: Codes) -> Floats:
    """Return a (pair, label) matrix of the number of raters in `votes` who gave that label to that pair."""
    return np.stack([(votes == code).sum(axis=1) for code in range(len(LABELS))], axis=1).astype(float)


def _compute_alpha_intervals(votes: Codes, companies: Sequence[Hashable], resamples: int, seed: int) -> list[Interval]:
    """Return Krippendorff's nominal and ordinal alpha of `votes`, with bootstrap intervals clustered by `companies`.

    Both are computed from the sum of the per-pair coincidence matrices.
    """
    pairable = (votes != NO_LABEL).sum(axis=1) > 1
    vote_counts, size = _count_votes(votes[pairable]), len(LABELS)
    pairings = vote_counts[:, :, None] * (vote_counts[:, None, :] - np.eye(size))
    amounts = pairings.reshape(len(vote_counts), -1) / (vote_counts.sum(axis=1, keepdims=True) - 1)
    cells = np.broadcast_to(np.arange(size * size), amounts.shape)
    sampler = ClusterSampler(cells, size * size, list(compress(companies, pairable)), amounts, seed)
    observed = sampler.totals.reshape(size, size)
    resampled = sampler.sample_bootstrap(resamples).T.reshape(-1, size, size)
    return [
        sampler.compute_interval(
            float(_compute_alpha(observed, ordinal)), _compute_alpha(resampled, ordinal)
        ).omit_empty_bounds()
        for ordinal in (False, True)
    ]


def _compute_alpha(coincidences: Floats, ordinal: bool) -> Floats:
    totals = coincidences.sum(axis=-1)
    midranks = totals.cumsum(axis=-1) - totals / 2
    distance = (midranks[..., :, None] - midranks[..., None, :]) ** 2 if ordinal else 1 - np.eye(len(LABELS))
    observed = (coincidences * distance).sum(axis=(-2, -1))
    expected = (totals[..., :, None] * totals[..., None, :] * distance).sum(axis=(-2, -1))
    return 1 - metrics.divide_or_nan(observed * (totals.sum(axis=-1) - 1), expected)
