"""Inter-rater agreement on standard output."""

from collections.abc import Sequence

from rich.text import Text

from sidestep.console import stdout_console
from sidestep.evaluation.agreement import Agreement, PairwiseAgreement
from sidestep.evaluation.label_file import LabelFile
from sidestep.evaluation.predictions import DISPUTED, UNRESOLVED
from sidestep.reports.evaluation.captions import describe_resampling_unit
from sidestep.reports.evaluation.terminal import MAX_DETAILED, format_estimate, print_lines
from sidestep.reports.formatting import format_count, format_decimal, format_points, get_display_name
from sidestep.reports.table import Cell, ReportTable
from sidestep.stats.metrics import LABELS, NO_LABEL


def print_agreement(agreement: Agreement) -> None:
    """Print the pairwise metrics, Krippendorff's alpha and at most `MAX_DETAILED` confusion matrices of `agreement`."""
    stdout_console.print("Agreement", style="bold")
    unit = describe_resampling_unit(agreement.pairwise[0].cluster_count)
    print_lines(f"Intervals: 95%, from bootstrap resamples of {unit}.", style="dim")
    rows: list[list[Cell]] = [
        [
            f"{match.first}\n{match.second}",
            f"{match.pair_count:,}",
            format_points(match.metrics["agreement"].value),
            format_estimate(match.metrics["cohen_kappa"], as_points=False),
            match.band or "–",
            format_decimal(match.metrics["weighted_kappa"].value),
        ]
        for match in agreement.pairwise
    ]
    header = ["Raters", "Pairs", "Agree %", "Cohen's kappa", "Landis\nand Koch", "Weighted kappa"]
    ReportTable(header, rows).print_table()
    nominal, ordinal = (format_estimate(alpha, as_points=False) for alpha in (agreement.alpha, agreement.ordinal_alpha))
    stdout_console.print(Text.assemble("\nKrippendorff's alpha: ", nominal, "; ordinal ", ordinal), soft_wrap=True)
    for match in agreement.pairwise[:MAX_DETAILED]:
        _print_confusion_matrix(match)


def list_warnings(agreement: Agreement, files: Sequence[LabelFile]) -> list[str]:
    """Return a warning for each reference rater in `agreement` that assigns some label to no shared pair.

    If there are several `files`, also include a warning for each file with open disputes.
    """
    messages = []
    for match in agreement.pairwise:
        unused_labels = [label for label, counts in zip(LABELS, match.confusion, strict=True) if not counts.any()]
        if match.pair_count and unused_labels:
            messages.append(
                f"{match.first} labels no shared pair {' or '.join(unused_labels)}, so macro_f1 averages fewer labels."
            )
    for file in files if len(files) > 1 else ():
        if dispute_count := sum(reason in (DISPUTED, UNRESOLVED) for reason in file.read_texts("skipped")):
            disputes = format_count(dispute_count, "open dispute")
            messages.append(f"{file.name} has {disputes} without a label. Agreement is too high without them.")
    return list(dict.fromkeys(messages))


def _print_confusion_matrix(match: PairwiseAgreement) -> None:
    rows = [
        [get_display_name(label), *(f"{count:,.0f}" for count in counts[:NO_LABEL])]
        for label, counts in zip(LABELS, match.confusion, strict=True)
    ]
    title = f"{match.first} (rows) and {match.second} (columns)"
    ReportTable(["", *map(get_display_name, LABELS)], rows, title=title).print_table()
    if match.disagreement_count:
        intermediate_count = round(match.adjacent_error_fraction * match.disagreement_count)
        disagreements = format_count(match.disagreement_count, "disagreement")
        print_lines(f"{disagreements}, {intermediate_count:,} of them involving intermediate.")
    if match.only_first or match.only_second:
        unmatched = f"{match.only_first:,} labelled only by {match.first}, {match.only_second:,} only by {match.second}"
        print_lines(f"Left out: {unmatched}.", style="yellow")
