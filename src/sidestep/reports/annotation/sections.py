"""The summary, metrics and tables that the terminal and HTML annotation reports share."""

from dataclasses import astuple

from sidestep.consensus.annotate import AnnotationResult
from sidestep.consensus.position_bias import OrderComparison
from sidestep.consensus.run_statistics import VOTE_LABELS, RunStatistics
from sidestep.reports.formatting import format_count, format_decimal, format_dollars, format_percent, get_display_name
from sidestep.reports.table import ReportTable
from sidestep.stats.metrics import interpret_kappa


def format_summary(result: AnnotationResult) -> str:
    """Return a summary of the pair counts of `result` by outcome, and of any pairs not sent to the panel."""
    outcomes = result.statistics.outcome_counts
    parts = [f"{outcomes['consensus']:,} by consensus", f"{outcomes['judges']:,} by the judges"]
    parts += [f"{outcomes[kind]:,} {kind}" for kind in ("unresolved", "failed") if outcomes[kind]]
    line = f"{format_count(result.statistics.pair_count, 'pair')}: {', '.join(parts)}."
    remaining_count = result.input_pair_count - result.statistics.pair_count
    return f"{line} Another {remaining_count:,} were not put to the panel." if remaining_count else line


def build_metrics(result: AnnotationResult) -> list[tuple[str, str, str]]:
    """Return the agreement, call and cost metrics of `result` as (name, value, note) tuples."""
    statistics, pair_count = result.statistics, max(result.statistics.pair_count, 1)
    call_count = sum(voter.call_count for voter in statistics.voters)
    cost = sum(voter.cost for voter in statistics.voters)
    cost_per_pair, cost_note = format_dollars(cost / pair_count), f"{format_dollars(cost)} in all"
    if unpriced_count := sum(voter.unpriced_call_count for voter in statistics.voters):
        cost_note += f", without {format_count(unpriced_count, 'unpriced call')}"
        if not cost:
            cost_per_pair, cost_note = "–", "no prices known"
    agreement_note = f"of {format_count(statistics.confusion_counts.total(), 'pair')} with both votes"
    new_cost_note = f"{format_dollars(result.new_cost)} in this run" if result.new_cost else ""
    return [
        ("Agreement", format_percent(statistics.agreement, 1), agreement_note),
        ("Cohen's kappa", format_decimal(statistics.kappa), interpret_kappa(statistics.kappa) or "not defined"),
        ("Calls a pair", f"{call_count / pair_count:.2f}", f"{call_count:,} in all"),
        ("Cost a pair", cost_per_pair, cost_note),
        ("New calls", f"{result.new_call_count:,}", new_cost_note),
    ]


def build_sections(statistics: RunStatistics) -> dict[str, ReportTable]:
    """Return the non-empty report tables of `statistics`, keyed by section name."""
    tables = {
        "costs": _build_cost_table(statistics),
        "tendencies": _build_tendency_table(statistics),
        "confusion": _build_confusion_table(statistics),
        "wins": _build_win_rate_table(statistics),
        "position": _build_position_table(statistics.position_bias.compare_orders()),
        "failures": _build_failure_table(statistics),
    }
    return {name: section for name, section in tables.items() if section.rows}


def _build_tendency_table(statistics: RunStatistics) -> ReportTable:
    voters = [*((voter.name, voter.label_counts) for voter in statistics.voters), ("Panel", statistics.label_counts)]
    rows = [
        (name, f"{counts.total():,}", *(format_percent(counts[label] / counts.total(), 1) for label in VOTE_LABELS))
        for name, counts in voters
        if counts
    ]
    note = "Each voter's fraction of votes by label. Judges see only the disputes."
    return ReportTable(("", "Votes", *map(get_display_name, VOTE_LABELS)), rows, title="Label tendencies", note=note)


def _build_confusion_table(statistics: RunStatistics) -> ReportTable:
    counts = statistics.confusion_counts
    rows = [(get_display_name(row), *(f"{counts[row, column]:,}" for column in VOTE_LABELS)) for row in VOTE_LABELS]
    header = ("", *map(get_display_name, VOTE_LABELS))
    note = "Rows are annotator 1's labels, and columns are annotator 2's."
    return ReportTable(header, rows if counts else [], title="Where the annotators differ", note=note)


def _build_win_rate_table(statistics: RunStatistics) -> ReportTable:
    rows = []
    for voter in statistics.voters:
        if voter.dispute_count:
            win_rate = format_percent(voter.win_count / voter.dispute_count, 1)
            chose_a = format_percent(voter.chose_a_count / voter.label_counts.total(), 1)
            rows.append(
                (voter.name, f"{voter.dispute_count:,}", win_rate, chose_a if voter in statistics.judges else "")
            )
    note = "How often a voter's label was the majority's, and how often a judge chose the label that it saw first."
    return ReportTable(("", "Disputes", "Won", "Chose A"), rows, title="Win rates", note=note)


def _build_position_table(comparison: OrderComparison | None) -> ReportTable:
    header = ("Annotator 1's label", "Won", "95% interval")
    if comparison is None:
        return ReportTable(header, [])
    rows = [
        (name, format_percent(rate.value, 1), f"{format_percent(rate.low, 1)} to {format_percent(rate.high, 1)}")
        for name, rate in (("Always shown first", comparison.fixed), ("In random order", comparison.random))
    ]
    value, low, high = (100 * number for number in astuple(comparison.difference))
    rows.append(("Difference, in points", f"{value:+.1f}", f"{low:+.1f} to {high:+.1f}"))
    finding = "No effect of order is shown."
    if low > 0 or high < 0:
        finding = f"The judges favour the label that they see {'first' if low > 0 else 'second'}."
    disputes = format_count(comparison.dispute_count, "dispute")
    method = f"Each of {disputes} was judged in both orders."
    if not comparison.paired:
        method = f"The fixed-order rate uses those of {disputes} that drew that order; --position-bias uses all."
    return ReportTable(header, rows, title="Position bias", note=f"{finding} {method}")


def _build_cost_table(statistics: RunStatistics) -> ReportTable:
    rows = []
    for voter in statistics.voters:
        cost = voter.cost if voter.cost or not voter.unpriced_call_count else None
        rows.append((voter.name, voter.model, f"{voter.call_count:,}", format_dollars(cost)))
    note = "All replies that these labels use, including those of earlier runs."
    return ReportTable(("", "Model", "Calls", "Cost"), rows, text_column_count=2, title="Voters", note=note)


def _build_failure_table(statistics: RunStatistics) -> ReportTable:
    rows = [
        (voter.name, cause, voter.failure_examples[cause], f"{count:,}")
        for voter in statistics.voters
        for cause, count in voter.failure_counts.most_common()
    ]
    note = "These votes failed. The next run requests them again."
    return ReportTable(("", "Cause", "For example", "Votes"), rows, text_column_count=3, title="Failures", note=note)
