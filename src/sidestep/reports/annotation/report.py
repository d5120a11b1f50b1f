"""The report of an annotation run, for the terminal and as an HTML page."""

from pathlib import Path

from rich.console import Console

from sidestep.consensus.annotate import AnnotationResult
from sidestep.consensus.run_statistics import VOTE_LABELS, RunStatistics
from sidestep.llm.prompts import NO_QUESTION_LABEL
from sidestep.reports.annotation.sections import build_metrics, build_sections, format_summary
from sidestep.reports.formatting import get_display_name


def print_report(result: AnnotationResult, console: Console) -> None:
    """Print the summary, metrics and tables of `result` to `console`."""
    console.print(format_summary(result), style="bold", soft_wrap=True)
    for name, value, note in build_metrics(result):
        console.print(f"{name:<14} {value}" + (f" ({note})" if note else ""), soft_wrap=True)
    for section in build_sections(result.statistics).values():
        section.print_table(console)
    console.print()


def write_report(result: AnnotationResult, path: Path) -> None:
    """Write `result` to `path` as one self-contained HTML page."""
    from sidestep.reports.templating import render_template, write_page

    page = render_template(
        "annotation.html",
        result=result,
        summary=format_summary(result),
        metrics=build_metrics(result),
        sections=build_sections(result.statistics),
        segments=_build_chart_segments(result.statistics),
        position=result.statistics.position_bias.compare_orders(),
    )
    write_page(page, path)


def _build_chart_segments(statistics: RunStatistics) -> list[dict[str, object]]:
    """Return one stacked-bar segment for each label of each voter in `statistics` that has votes."""
    return [
        {
            "voter": voter.name,
            "fraction": voter.label_counts[label] / voter.label_counts.total(),
            "colour": "var(--faint)" if label == NO_QUESTION_LABEL else f"var(--{label})",
            "title": f"{get_display_name(label)}: {voter.label_counts[label]:,}",
        }
        for voter in statistics.voters
        for label in VOTE_LABELS
        if voter.label_counts
    ]
