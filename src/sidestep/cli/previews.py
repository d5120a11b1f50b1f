"""The terminal previews of `extract`: a call's speakers, and the first pairs."""

from collections.abc import Iterable, Sequence
from textwrap import shorten

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from sidestep.console import sanitize_text, stdout_console
from sidestep.inputs import RoleExplanation
from sidestep.records import CallMetadata, DroppedText, Pair

PREVIEW_PAIR_COUNT = 50
_EXCERPT_LENGTH, _DROPPED_EXCERPT_LENGTH = 240, 60


def print_speakers(console: Console, explanation: RoleExplanation) -> None:
    """Print the call metadata, speaker roles and dropped text in `explanation`, with reasons, to `console`."""
    table = Table("speaker", "role", "turns", "why", box=box.SIMPLE_HEAD, pad_edge=False)
    for speaker in explanation.speakers:
        name = Text(sanitize_text(speaker.name))
        if affiliation := ", ".join(filter(None, (speaker.title, speaker.firm))):
            name.append(f"\n{sanitize_text(affiliation)}", style="dim")
        table.add_row(name, speaker.role, str(speaker.turn_count), Text(sanitize_text(speaker.reason)))
    console.print(
        f"{_format_heading(explanation.call)}: {explanation.pair_count:,} pairs", style="bold", soft_wrap=True
    )
    call = explanation.call
    if names := [name for name, value in call.file_name_fields.items() if getattr(call, name) == value]:
        console.print(f"From the file name: {', '.join(names)}.", style="dim")
    console.print(table)
    if explanation.call.dropped:
        console.print(_build_dropped_table(explanation.call.dropped))


def _build_dropped_table(dropped: Sequence[DroppedText]) -> Table:
    """Return a table with the excerpt, speaker, word count and reason of each Q&A text span in `dropped`."""
    table = Table("not in any pair", "speaker", "words", "why", box=box.SIMPLE_HEAD, pad_edge=False)
    for each in dropped:
        excerpt = shorten(each.text[:_EXCERPT_LENGTH], _DROPPED_EXCERPT_LENGTH, placeholder=" …")
        cells = (excerpt, each.speaker or "", f"{len(each.text.split()):,}", each.reason)
        table.add_row(*(Text(sanitize_text(cell)) for cell in cells))
    return table


def print_pairs(pairs: Iterable[Pair], limit: int) -> None:
    """Print excerpts of the first `limit` of `pairs` and the total count, or only a usage hint if `limit` is 0."""
    count, heading = 0, None
    for count, pair in enumerate(pairs, start=1):
        if count > limit:
            continue
        if heading != (heading := _format_heading(pair)):
            stdout_console.print(f"{heading}\n", style="bold")
        for prefix, speaker, text in (("Q", pair.analyst, pair.question), ("A", pair.respondents, pair.answer)):
            label = " ".join(filter(None, (f"{prefix}{pair.position or count}", speaker)))
            excerpt = shorten(text[: 2 * _EXCERPT_LENGTH], _EXCERPT_LENGTH, placeholder=" …")
            stdout_console.print(Text.assemble((f"{sanitize_text(label)}: ", "cyan"), sanitize_text(excerpt)))
        stdout_console.print()
    if limit:
        suffix = f", of which these are the first {limit}" if count > limit else ""
        stdout_console.print(f"{count:,} pairs{suffix}. Write them all with -o pairs.csv.", style="dim")
    else:
        stdout_console.print(
            "Correct a role with --role 'NAME=ROLE', and a call's metadata with --calls FILE.", style="dim"
        )


def _format_heading(call: CallMetadata) -> str:
    period = f"{f'Q{call.quarter}' if call.quarter else ''} {call.year or ''}".strip()
    return sanitize_text(" · ".join(filter(None, (call.source, call.company, call.ticker, period, call.date))))
