"""Split-half reliability, variance components and persistence, with jackknife intervals over companies."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import stats

JACKKNIFE_GROUPS = 20
TARGET_RELIABILITY = 0.7
COMPONENTS = {
    "firm": ["ticker"],
    "topic": ["topic"],
    "quarter": ["period"],
    "call": ["ticker", "period"],
    "half of a call": ["ticker", "period", "half"],
}
"""Each variance component, and the columns in which two questions agree if they share it."""


def compute_interval(table: pd.DataFrame, statistic: Callable[[pd.DataFrame], object]) -> np.ndarray:
    """Return `statistic` with its 95% bounds on the last axis, by a jackknife that deletes groups of companies."""
    tickers = table.ticker.value_counts().index  # In order of size, so that the groups have similar row counts.
    groups = tickers.get_indexer(table.ticker) % JACKKNIFE_GROUPS
    group_count = groups.max() + 1
    replicates = np.array([statistic(table[groups != group]) for group in range(group_count)])
    margin = stats.t.ppf(0.975, group_count - 1) * np.sqrt((group_count - 1) * replicates.var(axis=0))
    value = np.asarray(statistic(table))
    return np.stack([value, value - margin, value + margin], axis=-1)


def pool_calls(calls: pd.DataFrame, call_count: int) -> pd.DataFrame:
    """Return the means of each company's successive, disjoint runs of `call_count` calls."""
    groups = calls.groupby(["ticker", calls.groupby("ticker").cumcount() // call_count])
    pools = groups[["first_half", "second_half"]].mean().assign(question_count=groups.question_count.sum())
    return pools[groups.size() == call_count].reset_index("ticker")


def compute_split_half(pools: pd.DataFrame) -> tuple[float, float]:
    """Return the correlation of the two halves, and the Spearman-Brown reliability of the whole."""
    correlation = pools.first_half.corr(pools.second_half)
    return correlation, 2 * correlation / (1 + correlation)


def subtract_firm_means(calls: pd.DataFrame) -> pd.DataFrame:
    """Return the halves of the calls of companies with several calls, less their company's mean."""
    calls = calls[calls.duplicated("ticker", keep=False)]
    columns = ["first_half", "second_half"]
    return calls.assign(**(calls[columns] - calls.groupby("ticker")[columns].transform("mean")))


def pair_lagged_calls(calls: pd.DataFrame, lag: int) -> pd.DataFrame:
    """Return each call beside the same company's call `lag` quarters earlier, as `evasion_earlier`."""
    return calls.merge(calls.assign(period=calls.period + lag), on=["ticker", "period"], suffixes=("", "_earlier"))


def compute_variance_shares(questions: pd.DataFrame, names: tuple[str, ...] = tuple(COMPONENTS)) -> np.ndarray:
    """Return the share of a question's variance that is each of `names`, and then the residual share.

    This is Haseman-Elston regression: over all pairs of questions, the product of their standardized scores is
    regressed on an indicator for each component that they share. The normal equations need only group sums.
    """
    scores, keys = pd.Series(stats.zscore(questions.evasion), questions.index), [COMPONENTS[name] for name in names]

    def sum_products(values: pd.Series, columns: list[str]) -> float:
        sums = values.groupby([questions[column] for column in set(columns)]).sum()
        return (sums**2).sum() - (values**2).sum()

    ones = pd.Series(1.0, questions.index)
    gram = [[sum_products(ones, first + second) for second in keys] for first in keys]
    shares = np.linalg.solve(gram, [sum_products(scores, key) for key in keys])
    return np.append(shares, 1 - shares.sum())


def compute_required_questions(questions: pd.DataFrame) -> float:
    """Return the questions, in calls of average length, at which a firm's mean reaches `TARGET_RELIABILITY`.

    Topic is not a component here: a firm's usual mix of topics is part of its mean evasion.
    """
    firm, call, half, residual = compute_variance_shares(questions, ("firm", "call", "half of a call"))
    questions_per_call = questions.groupby(["ticker", "period"]).size().mean()
    noise = (call + half / 2) * questions_per_call + residual
    return TARGET_RELIABILITY / (1 - TARGET_RELIABILITY) * noise / firm
