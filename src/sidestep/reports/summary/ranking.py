"""A summary table as a ranking in the terminal."""

from collections.abc import Callable, Container, Iterator

import pyarrow as pa
from rich.text import Text

from sidestep.console import stdout_console
from sidestep.corpus.summary.by import By
from sidestep.reports import formatting
from sidestep.reports.table import Cell, ReportTable
from sidestep.tables.table_stream import Row

MAX_ROWS = 25
_MIN_FULL_WIDTH = 110
"""The minimum terminal width at which `_WIDE_COLUMNS` are shown."""

type _Columns = dict[str, Callable[[Row], Cell]]


def print_ranking(table: pa.Table, by: By) -> None:
    """Print the `MAX_ROWS` most evasive rows of `table`, or the latest rows if `by` is `period`."""
    shown = table.slice(max(len(table) - MAX_ROWS, 0)) if by is By.PERIOD else table.sort_by("rank").slice(0, MAX_ROWS)
    rows = shown.to_pylist()
    columns = _TOPIC_COLUMNS if by is By.TOPIC else _EVASION_COLUMNS
    if by is not By.TOPIC and stdout_console.width >= _MIN_FULL_WIDTH:
        columns = columns | _WIDE_COLUMNS
    columns = {heading: cell for heading, cell in columns.items() if any(map(cell, rows))}

    cells = [
        [str(row["rank"] or ""), _format_group_name(row, by), *(cell(row) for cell in columns.values())] for row in rows
    ]
    ReportTable(["#", by.capitalize(), *columns], cells, text_column_count=2).print_table()
    if len(table) > len(rows):
        stdout_console.print(f"And {len(table) - len(rows):,} more.")
    stdout_console.print(" ".join(_iter_legend(by, columns)), style="dim")


def _format_group_name(row: Row, by: By) -> str:
    if by is By.TOPIC:
        return formatting.get_display_name(row["topic"])
    if by is By.ANALYST:
        return ", ".join(filter(None, (row["analyst"], row["analyst_firm"])))
    if by is By.PERIOD:
        return formatting.format_period(row["year"], row["quarter"])
    is_shared_ticker = "(" in (row["company_key"] or "")  # As in `ACM (acme pumps)`.
    company = row["company"] if is_shared_ticker else row["ticker"] or row["company"] or row["company_key"]
    if by is By.EXECUTIVE:
        return ", ".join(filter(None, (row["executive"], company)))
    if by is By.COMPANY:
        return f"{row['company']} ({row['ticker']})" if row["company"] and row["ticker"] else company
    period = formatting.format_period_or_date(row["year"], row["quarter"], row["date"])
    return " ".join(filter(None, (company or formatting.get_file_name(row["source"]), period)))


def _format_change(row: Row) -> Text:
    if row["change"] is None:
        return Text()
    is_significant = row.get("change_low", 0) > 0 or row.get("change_high", 0) < 0
    colour = "red" if row["change"] > 0 else "green"
    text = f"{round(row['change'], 2) + 0.0:+.2f}"  # Adding 0.0 turns -0.0 into 0.0.
    return Text(f"{text}*", colour) if is_significant else Text(f"{text} ")


def _format_reference(row: Row) -> Text:
    if (reference := row.get("reference_share_not_answered")) is None:
        return Text()
    is_significant = not row["share_not_answered_low"] <= reference <= row["share_not_answered_high"]
    text, colour = formatting.format_percent(reference), "red" if row["share_not_answered"] > reference else "green"
    return Text(f"{text}*", colour) if is_significant else Text(f"{text} ")


def _format_share_interval(row: Row) -> str:
    return f"{100 * row['share_not_answered_low']:.0f}–{formatting.format_percent(row['share_not_answered_high'])}"


def _iter_legend(by: By, headings: Container[str]) -> Iterator[str]:
    if by is By.TOPIC:
        yield "Not answered: partial or unanswered when asked. Left open: not answered on a follow-up either."
        yield "Ranks go by Not answered, pulled towards the mean for few asks."
    else:
        yield "Ranks go by Shrunk: evasion pulled towards the mean, further for fewer questions."
    if "Reference" in headings:
        yield "Reference is that share in the model's reference calls; * is outside the 95% range."
    if "Change" in headings:
        legend = f"Change is {'the latest call ' if by is By.COMPANY else ''}against the company's earlier calls"
        yield legend + ("; * is beyond its 95% range." if by in (By.CALL, By.COMPANY) else ".")
    if "P(no answer)" in headings:
        yield 'P(no answer) is the mean probability of a refusal, a deferral or a "don\'t know".'


_COUNT_COLUMNS: _Columns = {"Calls": lambda row: f"{row['calls']:,}" if "calls" in row else ""}
_EVASION_COLUMNS: _Columns = _COUNT_COLUMNS | {
    "Asked": lambda row: f"{row['questions']:,}",
    "Direct": lambda row: formatting.format_percent(row["share_direct"]),
    "Evasion": lambda row: Text(formatting.format_score(row["evasion"]), "bold"),
    "95% range": lambda row: formatting.format_score_interval(row["evasion_low"], row["evasion_high"], "–"),
    "Shrunk": lambda row: formatting.format_score(row["evasion_shrunk"]),
    "Change": _format_change,
}
_WIDE_COLUMNS: _Columns = {
    "P(no answer)": lambda row: formatting.format_score(row["non_answer_rate"]),
    "Words": lambda row: f"{row['answer_words']:.0f}" if row["answer_words"] else "",
}
_TOPIC_COLUMNS: _Columns = _COUNT_COLUMNS | {
    "Asks": lambda row: f"{row['asks']:,}",
    "Left open": lambda row: f"{row['open_asks']:,}",
    "Not answered": lambda row: Text(formatting.format_percent(row["share_not_answered"]), "bold"),
    "95% range": _format_share_interval,
    "Reference": _format_reference,
}
