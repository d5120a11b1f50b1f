"""Building a model's reference distribution from its scores of whole calls."""

import dataclasses

import numpy as np

from sidestep.corpus.summary.aggregates import Grouping
from sidestep.corpus.summary.ask_metrics import compute_topic_metrics
from sidestep.corpus.summary.columns import MISSING_CODE, TOPICS
from sidestep.corpus.summary.panel import Summary
from sidestep.corpus.summary.scores import ScoreTable
from sidestep.scoring.reference_distribution import ReferenceDistribution, TopicRates, fit_distribution
from sidestep.stats.metrics import Floats

_RIDGE_PENALTY = 5.0
"""The weight, in questions, with which the evasion of a rare kind of ask is shrunk towards the mean."""


def build_reference(summary: Summary) -> ReferenceDistribution:
    """Return the evasion distribution fitted to the identified calls in `summary`, with rates for any ask topics."""
    is_identified = np.array([call.is_identified for call in summary.calls])
    scores = summary.scores.filter_rows(is_identified[summary.rows["call"]] & (summary.rows["label"] != MISSING_CODE))
    reference = fit_distribution(scores.rows["evasion"], scores.rows["call"])
    metrics = compute_topic_metrics(scores, Grouping.from_group_indices(scores.asks["topic"], len(TOPICS)))
    evasion = _fit_ask_evasion(scores, reference.mean).round(6).tolist()
    shares, counts = metrics["share_not_answered"].round(6).tolist(), metrics["asks"].tolist()
    topics = {
        topic: TopicRates(counts[code], shares[code], *evasion[code])
        for code, topic in enumerate(TOPICS)
        if counts[code]
    }
    return dataclasses.replace(reference, topics=topics)


def _fit_ask_evasion(scores: ScoreTable, mean: float) -> Floats:
    """Fit a ridge regression of evasion in `scores`, minus `mean`, on each row's fractions of asks by category.

    A category is a topic and a `forward_looking` value. Return the fitted evasion of a question whose asks are all in
    one category, as a matrix of topics by `forward_looking`.
    """
    asks, kind_count = scores.asks, 2 * len(TOPICS)
    is_known = (asks["topic"] != MISSING_CODE) & (asks["forward_looking"] != MISSING_CODE)
    kinds = np.where(is_known, 2 * asks["topic"] + asks["forward_looking"], MISSING_CODE)
    by_row = Grouping.from_group_indices(asks["row"], len(scores.rows["call"]))
    shares = by_row.count_codes(kinds, kind_count) / np.maximum(by_row.count_rows(), 1)
    gram = shares @ shares.T + _RIDGE_PENALTY * np.eye(kind_count)
    effects = np.linalg.solve(gram, shares @ (scores.rows["evasion"] - mean))
    return np.asarray(mean + effects.reshape(len(TOPICS), 2))
