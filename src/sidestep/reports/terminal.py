"""A summary of verdicts on standard output."""

from collections.abc import Sequence

from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from sidestep.console import print_message, sanitize_text, stdout_console
from sidestep.corpus.summary.by import By
from sidestep.records import Ask, AskStatus, Label, Level, Verdict
from sidestep.reports import formatting
from sidestep.reports.call import exchange
from sidestep.reports.call.note import ANSWERED_LATER_HEADING
from sidestep.reports.call.open_asks import Attempt, OpenAsks, Thread
from sidestep.reports.call.overview import Overview, ReportScope, get_model_name
from sidestep.reports.call.quotes import Quote
from sidestep.reports.formatting import get_display_name
from sidestep.scoring.encoder.manifest import get_bundled_reference
from sidestep.scoring.reference_distribution import ReferenceDistribution

MAX_EXCHANGES = 10
MAX_SENTENCE = 400
MAX_STRIP = 120

_LABEL_SYMBOLS = {Label.DIRECT: "○", Label.INTERMEDIATE: "◐", Label.FULLY_EVASIVE: "●", None: "·"}
_COLOURS = {Label.DIRECT: "green", Label.INTERMEDIATE: "yellow", Label.FULLY_EVASIVE: "red", None: "dim"}
_NOT_TAKEN_UP = Text("not taken up", "italic")
_STATUS_COLOURS = {status: _COLOURS[label] for status, label in zip(AskStatus, Label, strict=True)}


def print_verdicts(
    verdicts: Sequence[Verdict], *, reference: ReferenceDistribution | None = None, level: Level = Level.PAIR
) -> None:
    """Print a single pair in `verdicts` in full, or else an overview, a ranking of any calls, and the open asks.

    If `level` is `ask`, print every ask instead. For a scorer without asks, print the most evasive exchanges.
    """
    if not verdicts:
        return
    scope = ReportScope.from_verdicts(verdicts)
    if scope is ReportScope.PAIRS and len(verdicts) == 1:
        _print_pair(verdicts[0])
        return
    if scope is ReportScope.CALL:
        _print_call(verdicts, reference or get_bundled_reference(get_model_name(verdicts)))
    else:
        _print_overview(Overview.from_verdicts(verdicts))
    if scope is ReportScope.CALLS:
        _print_call_ranking(verdicts, reference)
    if level is Level.ASK:
        _print_all_asks(verdicts, scope)
    elif any(verdict.asks for verdict in verdicts):
        _print_open_asks(OpenAsks.from_verdicts(verdicts), scope)
    else:
        _print_least_answered(verdicts, scope)
    stdout_console.print(f"\n{formatting.CAVEAT}", style="dim")
    stdout_console.print("Add -o report.html for every exchange, note.md for an e-mail, or scores.csv.", style="dim")


def _print_call_ranking(verdicts: Sequence[Verdict], reference: ReferenceDistribution | None) -> None:
    from sidestep.corpus.summary import warnings
    from sidestep.corpus.summary.panel import Summary
    from sidestep.reports.summary.ranking import print_ranking

    summary = Summary.from_verdicts(verdicts, reference)
    panel = summary.panel(By.CALL)
    print_ranking(panel.table, By.CALL)
    for note in (*warnings.iter_summary_warnings(summary), *warnings.iter_panel_warnings(summary, By.CALL, panel)):
        print_message(note, style="yellow")


def _print_call(verdicts: Sequence[Verdict], reference: ReferenceDistribution | None) -> None:
    """Print the title and overview of the call in `verdicts`, with its percentile in `reference`.

    If there are at most `MAX_STRIP` verdicts, also print one label symbol per verdict.
    """
    title, details = formatting.get_call_title(verdicts[0].pair), formatting.format_call_details(verdicts[0].pair)
    stdout_console.print(Text.assemble((sanitize_text(title), "bold"), (sanitize_text(f"  {details}".rstrip()), "dim")))
    _print_overview(Overview.from_verdicts(verdicts, reference))
    if len(verdicts) <= MAX_STRIP:
        symbols = (Text(_LABEL_SYMBOLS[verdict.label], _COLOURS[verdict.label]) for verdict in verdicts)
        stdout_console.print(Text(" ").join(symbols))


def _print_overview(overview: Overview) -> None:
    counts = (Text(f"{overview.labels[label]:,} {get_display_name(label).lower()}", _COLOURS[label]) for label in Label)
    line = Text.assemble(formatting.format_count(overview.question_count, "question"), ": ", Text(", ").join(counts))
    unlabelled = {"skipped": overview.skipped, "failed": overview.failed}
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in unlabelled.items() if count)
    line.append(f" ({reasons})." if reasons else ".")
    if overview.evasion is not None:
        line.append(f" Evasion {formatting.format_score(overview.evasion)}", "bold")
        line.append(f", {overview.percentile_description}." if overview.percentile_description else ".")
    stdout_console.print(line, soft_wrap=True)


def _print_open_asks(open_asks: OpenAsks, scope: ReportScope) -> None:
    stdout_console.print(Text.assemble(("\nOpen asks, least answered first. ", "bold"), open_asks.summary))
    _print_threads(open_asks.open, scope)
    if open_asks.answered_later and scope is not ReportScope.CALLS:
        stdout_console.print(f"\n{ANSWERED_LATER_HEADING}", style="bold")
        _print_threads(open_asks.answered_later, scope)


def _print_threads(threads: Sequence[Thread], scope: ReportScope) -> None:
    limit = _get_list_limit(scope)
    for first, *repetitions in threads[:limit]:
        stdout_console.print()
        _print_attempt(first, scope)
        for attempt in repetitions:
            _print_attempt(attempt, scope, prefix="  Asked again: ")
    if len(threads) > limit:
        stdout_console.print(f"\nAnd {len(threads) - limit:,} more.")


def _print_attempt(attempt: Attempt, scope: ReportScope, prefix: str = "") -> None:
    heading = Text.assemble(prefix, _format_ask_heading(attempt.ask, attempt.verdict))
    details = (attempt.tactic and get_display_name(attempt.tactic), _format_location(attempt.verdict, scope))
    stdout_console.print(heading.append(sanitize_text("".join(f" · {item}" for item in details if item)), "dim"))
    lines = _create_grid()
    lines.add_row("Q", _format_context_quote(attempt.question))
    lines.add_row("A", _format_context_quote(attempt.answer) if attempt.answer else _NOT_TAKEN_UP)
    stdout_console.print(Padding(lines, (0, 0, 0, 2), expand=False))


def _get_list_limit(scope: ReportScope) -> int:
    return MAX_EXCHANGES // 2 if scope is ReportScope.CALLS else MAX_EXCHANGES


def _create_grid() -> Table:
    grid = Table.grid(padding=(0, 1))
    grid.add_column(style="dim")
    grid.add_column(overflow="fold", max_width=100)
    return grid


def _format_context_quote(quote: Quote) -> Text:
    """Return `quote` as styled text: the speaker, then the sentence with its context dimmed."""
    parts = (
        (quote.speaker and f"{exchange.truncate_text(quote.speaker, MAX_SENTENCE)}:", "cyan"),
        (quote.before, "dim"),
        (quote.sentence, ""),
        (quote.after, "dim"),
    )
    return Text(" ").join(Text(sanitize_text(text), style) for text, style in parts if text)


def _print_least_answered(verdicts: Sequence[Verdict], scope: ReportScope) -> None:
    unanswered = exchange.list_least_answered(verdicts)
    limit = _get_list_limit(scope)
    if unanswered:
        stdout_console.print("\nLeast answered first", style="bold")
    for verdict in unanswered[:limit]:
        stdout_console.print()
        _print_exchange(verdict, (), _format_location(verdict, scope))
    if len(unanswered) > limit:
        stdout_console.print(f"\nAnd {len(unanswered) - limit:,} more not answered directly.")


def _print_all_asks(verdicts: Sequence[Verdict], scope: ReportScope) -> None:
    for verdict in verdicts:
        if verdict.label:
            stdout_console.print()
            _print_exchange(verdict, verdict.asks, _format_location(verdict, scope))


def _format_location(verdict: Verdict, scope: ReportScope) -> str:
    """Return the identifier of `verdict` within `scope`: its pair id, its position, or its call and position."""
    pair = verdict.pair
    if scope is ReportScope.PAIRS:
        return f"id {pair.id}"
    number = f"#{pair.position}" if pair.position else ""
    if scope is ReportScope.CALL:
        return number
    period = formatting.format_period_or_date(pair.year, pair.quarter, pair.date)
    return " ".join(filter(None, (pair.ticker or formatting.get_call_title(pair), period, number)))


def _print_pair(verdict: Verdict) -> None:
    if verdict.label is None:
        stdout_console.print(sanitize_text(f"Not scored: {verdict.skipped}."))
        return
    _print_exchange(verdict, verdict.asks)
    if verdict.probabilities:
        stdout_console.print(f"  {exchange.format_probabilities(verdict)}", style="dim")


def _print_exchange(verdict: Verdict, asks: Sequence[Ask], location: str = "") -> None:
    """Print a heading for `verdict` and `location`, then each of `asks` with its evidence.

    If `asks` is empty, print `verdict.ask` and `verdict.evidence`, which default to the question and the answer.
    """
    label = f"{_LABEL_SYMBOLS[verdict.label]} {get_display_name(verdict.label or '')}"
    heading = Text.assemble((label, f"bold {_COLOURS[verdict.label]}"))
    if (confidence := exchange.get_confidence(verdict)) is not None:
        heading.append(f" {formatting.format_percent(confidence)}")
    if runner_up := exchange.get_runner_up(verdict):
        heading.append(f" (close call with {get_display_name(runner_up).lower()})")
    if verdict.tactic:
        heading.append(f" · {get_display_name(verdict.tactic)}")
    heading.append(f" · evasion {formatting.format_score(verdict.evasion)}")
    stdout_console.print(heading.append(sanitize_text(f" · {location}" if location else ""), "dim"))

    lines = _create_grid()
    for index, ask in enumerate(asks):
        lines.add_row("", _format_ask_heading(ask, verdict))
        lines.add_row("Q", _format_quote(ask.text, None if index else exchange.format_analyst(verdict)))
        evidence = ask.evidence and _format_quote(ask.evidence, ask.respondent or _format_respondents(verdict))
        lines.add_row("A", evidence or _NOT_TAKEN_UP)
    if not asks:
        lines.add_row("Q", _format_quote(verdict.ask or verdict.pair.question, exchange.format_analyst(verdict)))
        lines.add_row("A", _format_quote(verdict.evidence or verdict.pair.answer, _format_respondents(verdict)))
    stdout_console.print(Padding(lines, (0, 0, 0, 2), expand=False))


def _format_ask_heading(ask: Ask, verdict: Verdict) -> Text:
    """Return the status, topic and number of `ask` in `verdict`, as in "Unanswered · capital return · ask 2 of 3"."""
    topic = ask.topic and get_display_name(ask.topic).lower()
    number = f"ask {verdict.asks.index(ask) + 1} of {len(verdict.asks)}" if len(verdict.asks) > 1 else None
    details = "".join(f" · {detail}" for detail in (topic, number) if detail)
    return Text.assemble((ask.status.capitalize(), _STATUS_COLOURS[ask.status]), (details, "dim"))


def _format_respondents(verdict: Verdict) -> str:
    """Return the respondents of `verdict.pair` joined by "or", to attribute a sentence whose speaker is unknown."""
    return (verdict.pair.respondents or "").replace("; ", " or ")


def _format_quote(sentence: str, speaker: str | None) -> Text:
    prefix = f"{exchange.truncate_text(speaker, MAX_SENTENCE)}: " if speaker else ""
    return Text.assemble((sanitize_text(prefix), "cyan"), sanitize_text(exchange.truncate_text(sentence, MAX_SENTENCE)))
