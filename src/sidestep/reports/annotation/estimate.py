"""The terminal report of a dry run."""

from sidestep.consensus.cost_estimate import CHARACTERS_PER_TOKEN, DISPUTE_RATE, OUTPUT_TOKENS, CostEstimate
from sidestep.console import stdout_console
from sidestep.reports.formatting import format_count, format_dollars
from sidestep.reports.table import ReportTable


def print_estimate(estimate: CostEstimate, max_cost: float | None) -> None:
    """Print the number and cost of the remaining calls in `estimate`, and whether the cost exceeds `max_cost`."""
    rows = []
    for name, calls in estimate.voters.items():
        typical_cost, capped_cost = map(format_dollars, (calls.compute_cost(), calls.compute_cost(at_max_tokens=True)))
        rows.append((name, calls.voter.model, f"{calls.call_count:,.0f}", typical_cost, capped_cost))
    note = (
        f"Assumes disputes on {DISPUTE_RATE:.1%} of pairs, {CHARACTERS_PER_TOKEN} characters per token, and replies "
        f"of {OUTPUT_TOKENS} tokens. A model with long reasoning approaches the cost at max_tokens."
    )
    header = ("", "Model", "New calls", "Cost", "At max_tokens")
    title = f"Dry run on {format_count(estimate.pair_count, 'pair')}"
    ReportTable(header, rows, text_column_count=2, title=title, note=note).print_table()
    costs = [cost for calls in estimate.voters.values() if (cost := calls.compute_cost()) is not None]
    line = f"About {sum(calls.call_count for calls in estimate.voters.values()):,.0f} new calls"
    if costs:
        line += f", for an estimated {format_dollars(sum(costs))}"
    if len(costs) < len(estimate.voters):
        line += ", without the cost of models that have no known price"
    if max_cost is not None and sum(costs) > max_cost:
        line += ", which is over --max-cost"
    stdout_console.print(f"\n{line}. No call was made.", soft_wrap=True)
