"""The statistics table of the training splits, as in the paper."""

from sidestep.console import stdout_console
from sidestep.corpus.splits import SplitResult, SplitStatistics
from sidestep.records import Label
from sidestep.reports.formatting import format_number, get_display_name
from sidestep.reports.table import ReportTable


def print_splits(splits: SplitResult) -> None:
    """Print one column of statistics per split in `splits`, and the counts of unassigned rows by reason."""
    columns = [_format_cells(statistics) for statistics in splits.statistics.values()]
    rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
    ReportTable(["", "Stage 1", "Stage 2", "Gold"], rows).print_table()
    if splits.sizes.gold:
        stdout_console.print("\nGold is balanced by the input's labels, which are not in its file.", style="dim")
    if splits.excluded_counts:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in splits.excluded_counts.most_common())
        stdout_console.print(f"In no split: {reasons}.", soft_wrap=True)


def _format_cells(statistics: SplitStatistics) -> dict[str, str]:
    rows = statistics.labels.total()
    return {
        "Rows": f"{rows:,}",
        **{get_display_name(label): f"{statistics.labels[label]:,}" for label in Label},
        "Settled by judges": f"{statistics.arbitrated:,}",
        "Companies": format_number(statistics.companies, ","),
        "Mean words, question": f"{statistics.question_words / rows:.1f}" if rows else "–",
        "Mean words, answer": f"{statistics.answer_words / rows:.1f}" if rows else "–",
    }
