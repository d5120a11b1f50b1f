"""The leaderboard on standard output."""

from collections.abc import Sequence
from itertools import batched

from rich.text import Text

from sidestep.console import sanitize_text, stdout_console
from sidestep.evaluation.error_analysis import ErrorAnalysis
from sidestep.evaluation.leaderboard import Leaderboard, LeaderboardRow
from sidestep.evaluation.slices import Slice
from sidestep.reports.call.exchange import truncate_text
from sidestep.reports.evaluation import captions
from sidestep.reports.formatting import (
    format_bounds,
    format_count,
    format_decimal,
    format_dollars,
    format_points,
    get_display_name,
)
from sidestep.reports.table import Cell, ReportTable
from sidestep.stats.cluster_sampler import Interval
from sidestep.stats.metrics import LABELS, NO_LABEL

MAX_DETAILED = 3
"""The maximum number of models, or pairs of raters, printed with a confusion matrix and slices."""
MAX_SLICES = 25
MAX_ERRORS = 3
MAX_QUOTE = 220
_ASK_MODELS_PER_TABLE = 3


def print_leaderboard(board: Leaderboard, slices: Sequence[Slice] = ()) -> None:
    """Print the ranking, metrics, confusion matrices and worst errors of `board`, and the metrics of `slices`."""
    print_lines(captions.format_title(board.gold), style="bold")
    print_lines(captions.describe_result(board))
    print_lines(*captions.describe_method(board), style="dim")
    print_lines(*captions.iter_warnings(board), style="yellow")
    error_analysis = ErrorAnalysis(board)
    _print_ranking(board)
    _print_details(board.standings, error_analysis)
    if board.gold.asks:
        _print_ask_metrics(board)
    leading = board.standings[:MAX_DETAILED]
    for standing in leading:
        _print_confusion_matrix(standing)
    for title, parts, omitted_count in captions.group_slices_by_column(slices, MAX_SLICES):
        _print_slices(title, parts, [standing.name for standing in leading])
        if omitted_count:
            print_lines(f"And {omitted_count:,} smaller groups: -o FILE writes them all.", style="dim")
    _print_worst_errors(error_analysis)
    print_lines("\nAdd -o leaderboard.html for the plots and more errors, or -o FILE.csv for a table.", style="dim")


def _print_ranking(board: Leaderboard) -> None:
    rows: list[list[Cell]] = [
        [
            captions.format_rank(standing),
            standing.name,
            format_estimate(standing.figures["macro_f1"]),
            format_points(standing.figures["balanced_macro_f1"].value),
            format_points(standing.figures["accuracy"].value),
            format_points(standing.coverage),
        ]
        for standing in board.standings
    ]
    chance = (format_points(board.chance_figures[name]) for name in ("macro_f1", "balanced_macro_f1", "accuracy"))
    rows.append([Text(cell, "dim") for cell in ("", captions.CHANCE_NAME, *chance, "")])
    header = ["Rank", "Model", "Macro-F1", "Balanced macro-F1", "Accuracy", "Coverage"]
    ReportTable(header, rows, text_column_count=2).print_table()


def _print_details(standings: Sequence[LeaderboardRow], error_analysis: ErrorAnalysis) -> None:
    """Print the secondary metrics of `standings` and the counts in `error_analysis`, omitting empty columns."""
    has_several = len(standings) > 1
    columns = {
        "Model": [standing.name for standing in standings],
        "Weighted kappa": [format_decimal(standing.figures["weighted_kappa"].value) for standing in standings],
        "Errors": [f"{errors:,}" for errors in error_analysis.error_counts],
        "1 step\noff %": [format_points(standing.adjacent_error_fraction) for standing in standings],
        "Its\nalone": [f"{alone:,}" if has_several else "–" for alone in error_analysis.unique_error_counts],
        "ECE": [format_decimal(s.calibration.ece if s.calibration else None) for s in standings],
        "Brier": [format_decimal(s.calibration.brier if s.calibration else None) for s in standings],
        "Pairs\na sec.": [format_decimal(standing.pairs_per_second, 1) for standing in standings],
        "Cost": [format_dollars(s.predictions.cost_usd) if s.predictions.seconds else "–" for s in standings],
    }
    filled = {name: cells for name, cells in columns.items() if set(cells) != {"–"}}
    ReportTable(list(filled), list(zip(*filled.values(), strict=True))).print_table()
    if has_several:
        by_all, by_any = error_analysis.error_histogram[-1], sum(error_analysis.error_histogram[1:])
        print_lines(f"Of {format_count(by_any, 'pair')} that any model gets wrong, every model misses {by_all:,}.")


def _print_ask_metrics(board: Leaderboard) -> None:
    """Print the ask metrics of `board`, with one column per model and at most `_ASK_MODELS_PER_TABLE` per table."""
    graded = {standing.name: standing.asks for standing in board.standings if standing.asks}
    stdout_console.print("\nAsks", style="bold")
    print_lines(captions.describe_asks(board.gold), style="dim")
    print_lines(*(f"{standing.name} gives no asks." for standing in board.standings if not standing.asks))
    for names in batched(graded, _ASK_MODELS_PER_TABLE, strict=False):
        rows: list[list[Cell]] = [
            [title, *(format_estimate(graded[name].figures[metric]) for name in names)]
            for metric, title in captions.ASK_METRIC_TITLES.items()
        ]
        rows.append(["Matched asks", *(f"{graded[name].matched_count:,}" for name in names)])
        ReportTable(["Metric", *names], rows).print_table()


def _print_confusion_matrix(standing: LeaderboardRow) -> None:
    width = NO_LABEL + bool(standing.confusion[:, NO_LABEL].any())
    rows = [
        [
            get_display_name(label),
            *(f"{count:,.0f}" for count in counts[:width]),
            *(format_points(standing.figures[f"{metric}_{label}"].value) for metric in ("precision", "recall", "f1")),
        ]
        for label, counts in zip(LABELS, standing.confusion, strict=True)
    ]
    header = ["Gold", *[*map(get_display_name, LABELS), "None"][:width], "Precision", "Recall", "F1"]
    ReportTable(header, rows, title=f"Predictions of {standing.name}").print_table()


def _print_slices(title: str, parts: Sequence[Slice], models: Sequence[str]) -> None:
    rows: list[list[Cell]] = [
        [part.value, f"{part.pair_count:,}", *(format_estimate(part.metrics[model]["accuracy"]) for model in models)]
        for part in parts
    ]
    ReportTable([title, "Pairs", *models], rows, title="Accuracy by slice").print_table()


def _print_worst_errors(error_analysis: ErrorAnalysis) -> None:
    worst = [error for error in error_analysis.list_worst_errors(MAX_ERRORS) if error.pair.answer]
    if worst:
        stdout_console.print("\nWorst errors", style="bold")
    for error in worst:
        has_several = len(error.predicted) > 1
        votes = (
            f"{label or 'nothing'}" + (f" by {', '.join(names)}" if has_several else "")
            for label, names in error.models_by_label.items()
        )
        print_lines(f"{error.pair.id}: gold {error.gold}; predicted {'; '.join(votes)}", style="cyan")
        question, answer = (truncate_text(text, MAX_QUOTE) for text in (error.pair.question, error.pair.answer))
        print_lines(f"  Q {question}", f"  A {answer}")


def format_estimate(interval: Interval, *, as_points: bool = True) -> Text:
    """Return the value of `interval` and its dimmed bounds, in percentage points if `as_points`, else as decimals."""
    value = format_points(interval.value) if as_points else format_decimal(interval.value)
    bounds = format_bounds(interval, as_points=as_points)
    return Text.assemble(value, (f" ({bounds})" if bounds else "", "dim"))


def print_lines(*lines: str, style: str | None = None) -> None:
    """Print each of `lines` in `style`, without control characters or markup."""
    for line in lines:
        stdout_console.print(sanitize_text(line), style=style, soft_wrap=True)
