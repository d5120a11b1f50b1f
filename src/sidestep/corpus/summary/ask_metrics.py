"""The metrics that need asks: open asks, the mix of topics, and evasion adjusted for that mix."""

from collections.abc import Mapping

import numpy as np

from sidestep.corpus.summary.aggregates import Grouping, MetricColumns, estimate_means, rank_descending
from sidestep.corpus.summary.columns import MISSING_CODE, STATUSES, TOPICS, RowArrays
from sidestep.corpus.summary.scores import ScoreTable
from sidestep.records import AskStatus, Topic
from sidestep.scoring.reference_distribution import MIN_TOPIC_ASKS, ReferenceDistribution, TopicRates
from sidestep.stats.metrics import Floats, divide_or_nan


def compute_ask_metrics(
    scores: ScoreTable, grouping: Grouping, reference: ReferenceDistribution | None
) -> MetricColumns:
    """Return the ask metric columns of `scores` for each group of rows in `grouping`.

    The counts are masked for a group that was scored without asks. `evasion_adjusted` is included only if `reference`
    has topic rates.
    """
    rows, asks = scores.rows, scores.asks
    ask_grouping = grouping.take_rows(asks["row"])
    is_unknown = (grouping.sum_values(rows["has_asks"]) == 0) & (grouping.count_rows() > 0)
    metrics = _count_asks(asks, ask_grouping)
    metrics |= {name: np.ma.masked_array(metrics[name], is_unknown) for name in ("asks", "open_asks", "answered_later")}
    topic_counts = ask_grouping.count_codes(asks["topic"], len(TOPICS))
    for topic, counts in zip(TOPICS, topic_counts, strict=True):
        metrics[f"share_topic_{topic}"] = divide_or_nan(counts, topic_counts.sum(axis=0))
    if reference and reference.topics:
        scored = grouping.filter_rows((rows["label"] != MISSING_CODE) & rows["has_asks"])
        metrics["evasion_adjusted"] = scored.average_values(rows["evasion"] - predict_evasion(scores, reference))
    return metrics


def compute_topic_metrics(scores: ScoreTable, grouping: Grouping) -> MetricColumns:
    """Return the counts, `share_not_answered`, rank and evasion of each group of `scores.asks` in `grouping`.

    `share_not_answered` ignores follow-ups, so that it is comparable between sources with and without speaker names.
    """
    asks, calls = scores.asks, scores.rows["call"][scores.asks["row"]]
    status_counts = grouping.count_codes(asks["status"], len(STATUSES))
    is_not_answered = asks["status"] != STATUSES.index(AskStatus.ANSWERED)
    not_answered = estimate_means("share_not_answered", is_not_answered, calls, grouping)
    return {
        "calls": grouping.count_distinct(calls),
        "questions": grouping.count_distinct(asks["row"]),
        **_count_asks(asks, grouping),
        **{f"n_{status}": counts for status, counts in zip(STATUSES, status_counts, strict=True)},
        **not_answered,
        "rank": rank_descending(not_answered["share_not_answered_shrunk"]),
        **estimate_means("evasion", asks["evasion"], calls, grouping),
    }


def get_reference_shares(topic_rates: Mapping[Topic, TopicRates], topics: list[Topic]) -> Floats:
    """Return the `share_not_answered` in `topic_rates` of each of `topics`, or NaN below `MIN_TOPIC_ASKS` asks."""
    shares = {topic: rates.share_not_answered for topic, rates in topic_rates.items() if rates.asks >= MIN_TOPIC_ASKS}
    return np.array([shares.get(topic, np.nan) for topic in topics], float)


def predict_evasion(scores: ScoreTable, reference: ReferenceDistribution) -> Floats:
    """Return the expected evasion of each row of `scores`: the mean over its asks of the rate in `reference`.

    The rate depends on the ask's topic and `forward_looking`. A row without asks, or an ask without a rate, gets
    `reference.mean`.
    """
    values = np.full((len(TOPICS) + 1, 3), reference.mean)  # `MISSING_CODE` indexes the last row or column.
    for topic, rates in reference.topics.items():
        values[TOPICS.index(topic), :2] = rates.evasion_past, rates.evasion_forward
    asks = scores.asks
    by_row = Grouping.from_group_indices(asks["row"], len(scores.rows["call"]))
    return np.nan_to_num(by_row.average_values(values[asks["topic"], asks["forward_looking"]]), nan=reference.mean)


def _count_asks(asks: RowArrays, grouping: Grouping) -> MetricColumns:
    counts, open_counts = grouping.count_rows(), grouping.filter_rows(asks["is_open"]).count_rows()
    with_time = grouping.filter_rows(asks["forward_looking"] != MISSING_CODE)
    return {
        "asks": counts,
        "open_asks": open_counts,
        "answered_later": grouping.filter_rows(asks["is_answered_later"]).count_rows(),
        "share_open": divide_or_nan(open_counts, counts),
        "share_forward_looking": with_time.average_values(asks["forward_looking"]),
    }
