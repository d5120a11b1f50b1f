"""Evaluation captions shared by the terminal and HTML reports."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby

from sidestep.evaluation.leaderboard import Leaderboard, LeaderboardRow
from sidestep.evaluation.predictions import GoldSet
from sidestep.evaluation.slices import Slice
from sidestep.records import Prior
from sidestep.reports.formatting import (
    format_bounds,
    format_count,
    format_percent,
    format_points,
    get_display_name,
    get_file_name,
)
from sidestep.stats.cluster_sampler import SIGNIFICANCE
from sidestep.stats.metrics import LABELS

CHANCE_NAME = "Chance"
CHANCE_METHOD = "Chance is the expected score of random guesses with the gold label frequencies."
SLICE_TITLES = {"hedged": "Answer hedges", "figure_asked": "Figure asked for"}
ASK_METRIC_TITLES = {
    "precision": "Found: precision",
    "recall": "Found: recall",
    "f1": "Found: F1",
    "status_accuracy": "Status accuracy",
    "status_macro_f1": "Status macro-F1",
    "topic_accuracy": "Topic accuracy",
    "forward_looking_accuracy": "Forward-looking accuracy",
    "evidence_accuracy": "Evidence accuracy",
}
_MIN_PAIRS_PER_LABEL = 20
_MIN_BALANCED_FRACTION = 0.2  # In unbalanced real calls, about 5% of answers are fully evasive.


def format_rank(standing: LeaderboardRow) -> str:
    """Return `standing.rank` as text, or the range to `standing.worst_rank` if the model is statistically tied."""
    return f"{standing.rank}–{standing.worst_rank}" if standing.tied_with else str(standing.rank)


def format_title(gold: GoldSet) -> str:
    """Return "Agreement with" `gold.labeller` if set, since model labels are not ground truth, else "Evaluation"."""
    return f"Agreement with {gold.labeller}" if gold.labeller else "Evaluation"


def describe_result(board: Leaderboard) -> str:
    """Return one sentence with the highest macro-F1 in `board`, and whether that model's lead is significant."""
    best = board.standings[0]
    macro_f1 = best.figures["macro_f1"]
    score = f"a macro-F1 of {format_points(macro_f1.value)}" + (
        f" ({format_bounds(macro_f1)})" if format_bounds(macro_f1) else ""
    )
    if board.gold.missing_labels:
        score += f" over {len(LABELS) - len(board.gold.missing_labels)} of the {len(LABELS)} labels"
    if board.gold.dispute_count:
        score += f" without {format_count(board.gold.dispute_count, 'open dispute')}"
    if len(board.standings) == 1:
        return f"{best.name} has {score}."
    if not best.tied_with:
        return f"{best.name} leads with {score}, and is significantly ahead of every other model."
    others = " or ".join(best.tied_with) if len(best.tied_with) <= 2 else f"{len(best.tied_with)} other models"
    return f"{best.name} is highest, with {score}, but this set cannot tell it from {others}."


def describe_method(board: Leaderboard) -> Iterator[str]:
    """Yield one line each on the gold labels, prior, intervals, chance baseline and any ranks of `board`."""
    gold = board.gold
    label_counts = ", ".join(
        f"{n:,} {get_display_name(label).lower()}" for label, n in zip(LABELS, gold.label_counts, strict=True)
    )
    excluded = f" Left out: {format_count(len(gold.unlabelled), 'row')} with no label." if gold.unlabelled else ""
    source = f"column '{gold.column}' of {get_file_name(gold.source)}"
    yield f"Gold labels: {source}; {format_count(len(gold.pairs), 'pair')} ({label_counts}).{excluded}"
    yield f"Prior: {_describe_priors(board.standings)}."
    unit = describe_resampling_unit(board.cluster_count)
    yield f"Intervals: 95%, from {board.resamples:,} bootstrap resamples of {unit}."
    yield CHANCE_METHOD
    if len(board.standings) > 1:
        yield "Ranks: a range marks ties, by paired permutation tests of macro-F1 at 5% with Holm's correction."


def describe_asks(gold: GoldSet) -> str:
    """Return a caption with the ask and pair counts of `gold`, and which metrics use only matched asks."""
    return (
        f"{format_count(gold.ask_count, 'gold ask')} in {format_count(gold.ask_pair_count, 'pair')}. "
        "Status, topic, forward-looking and evidence are graded on the matched asks."
    )


def describe_resampling_unit(clusters: int | None) -> str:
    """Return the bootstrap's resampling unit as text: `clusters` companies or calls, or "pairs" if 0 or None."""
    return f"{clusters:,} companies or calls" if clusters else "pairs"


def iter_warnings(board: Leaderboard, prior_option: str = "--prior balanced") -> Iterator[str]:
    """Yield a warning for each condition that could make the metrics of `board` misleading.

    `prior_option` is the option that a warning recommends if the gold labels appear to be balanced.
    """
    counts = board.gold.label_counts
    if board.gold.labeller:
        yield f"These labels are {board.gold.labeller}'s, so the figures show agreement with it, not accuracy."
    if missing_labels := board.gold.missing_labels:
        yield (
            f"No gold pair is {' or '.join(missing_labels)}. Macro-F1 averages only the labels that occur, so it is "
            "not comparable with a three-label figure."
        )
    if board.gold.dispute_count:
        yield _describe_open_disputes(board)
    for standing in board.standings:
        predictions = standing.predictions
        if gaps := ", ".join(f"{count:,} {reason}" for reason, count in predictions.missing_counts.items() if count):
            covered = format_percent(standing.coverage, 1)
            yield f"{predictions.name} labelled {covered} of the pairs; the rest ({gaps}) count as wrong."
        if standing.figures["accuracy"].value == 1:
            yield f"{predictions.name} makes no error, so it has no intervals. Only a larger set can bound it."
        if standing.asks and standing.asks.uncovered_pair_count:
            pair_count = format_count(standing.asks.uncovered_pair_count, "pair")
            yield f"{predictions.name} lists no asks for {pair_count}; their gold asks count as missed."
        if predictions.unmatched_count:
            ignored = format_count(predictions.unmatched_count, "prediction")
            yield f"{predictions.name}: ignored {ignored} for ids outside the gold set."
    natural = any(standing.predictions.prior == Prior.NATURAL for standing in board.standings)
    if natural and min(counts) > _MIN_BALANCED_FRACTION * sum(counts):
        yield f"This set has far more evasion than calls do. If it was balanced on purpose, pass {prior_option}."
    tests = math.comb(len(board.standings), 2)
    if board.cluster_count and tests * 2 * 0.5**board.cluster_count >= SIGNIFICANCE:  # The minimum permutation p-value.
        yield f"{board.cluster_count} companies are too few for any gap between these models to be significant."
    if (rarest_count := min(filter(None, counts))) < _MIN_PAIRS_PER_LABEL:
        yield f"The rarest label has only {format_count(rarest_count, 'pair')}, so intervals may be too narrow."


def group_slices_by_column(slices: Sequence[Slice], limit: int) -> Iterator[tuple[str, list[Slice], int]]:
    """Yield (title, `limit` largest slices in original order, omitted count) for each column in `slices`."""
    for by, group in groupby(slices, lambda part: part.by):
        parts = list(group)
        largest = {part.value for part in sorted(parts, key=lambda part: -part.pair_count)[:limit]}
        yield SLICE_TITLES.get(by, by), [part for part in parts if part.value in largest], len(parts) - len(largest)


def _describe_open_disputes(board: Leaderboard) -> str:
    best = board.standings[0]
    low, high = map(format_points, board.compute_accuracy_bounds(best))
    return (
        f"The figures omit {format_count(board.gold.dispute_count, 'open dispute')}, and disputed pairs are the "
        f"hardest. With them, the accuracy of {best.name} is between {low} and {high}. Adjudicate them "
        "before you report a figure."
    )


def _describe_priors(standings: Sequence[LeaderboardRow]) -> str:
    priors = {standing.predictions.prior for standing in standings}
    as_given = "labels are taken as given"
    if not (used := " and ".join(sorted(filter(None, priors)))):
        return f"none applied, since no model with probabilities was run; {as_given}"
    return f"{used}, for the models run here that give probabilities; other {as_given}" if None in priors else used
