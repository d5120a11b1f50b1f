"""A report table, printed to the terminal or rendered by the `report_table` macro of `parts.html`."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from sidestep.console import sanitize_text, stdout_console

Cell = str | Text

_HEADING_WIDTH = 12


@dataclass(frozen=True, slots=True)
class ReportTable:
    """A table whose first `text_column_count` columns may wrap. The other columns are numeric and never wrap."""

    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    text_column_count: int = 1
    title: str = ""
    note: str = ""

    def print_table(self, console: Console = stdout_console) -> None:
        """Print a blank line, then the title, the note and the table, to `console`."""
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True, header_style="dim")
        for index, heading in enumerate(map(sanitize_text, self.header)):
            if index < self.text_column_count:
                table.add_column(heading, overflow="fold")
            else:
                width = max([_HEADING_WIDTH, *(len(row[index]) for row in self.rows)])
                lines = (textwrap.fill(line, width) for line in heading.splitlines())
                table.add_column("\n".join(lines), justify="right", no_wrap=True)
        for row in self.rows:
            table.add_row(*(cell if isinstance(cell, Text) else sanitize_text(cell) for cell in row))
        console.print()
        for text, style in ((self.title, "bold"), (self.note, "dim")):
            if text:
                console.print(sanitize_text(text), style=style)
        console.print(table)
