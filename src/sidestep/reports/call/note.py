"""A call's open asks as a note for an e-mail: plain text for the clipboard, and Markdown for a file."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from sidestep.errors import SidestepError
from sidestep.io.atomic_write import write_atomically
from sidestep.records import CallMetadata, ReadWarning, Verdict
from sidestep.reports import formatting
from sidestep.reports.call.open_asks import Attempt, Thread
from sidestep.reports.call.quotes import Quote
from sidestep.reports.call.view import CallView

MAX_THREADS = 20
"""The maximum number of open asks, and of asks answered on a follow-up, that a file lists per call."""

ANSWERED_LATER_HEADING = "Answered on a follow-up"
FOOTER = f"Statuses are a model's reading (Sidestep): check a quote before relying on it. {formatting.CAVEAT}"

# Only what would start inline markup, so that "[inaudible]", "R&D" and "<5%" paste without a backslash.
_MARKDOWN_SYNTAX = re.compile(r"[\\`*]|(?<![^\W_])_|<(?=[^\s\d$])|&(?=#?\w+;)|(?<=\])[(\[:]|~(?=.*\S~)")
_CONTROL_CHARACTERS = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")


def write_note(
    verdicts: Iterable[Verdict], path: Path | str, *, warnings: Sequence[ReadWarning] = (), notices: Sequence[str] = ()
) -> None:
    """Write the Markdown that `render_note` returns for `verdicts`, `warnings` and `notices` to `path` atomically."""
    note = render_note(verdicts, warnings=warnings, notices=notices)
    with write_atomically(Path(path)) as temp_path:
        temp_path.write_bytes(note.encode(errors="replace"))


def render_note(
    verdicts: Iterable[Verdict], *, warnings: Sequence[ReadWarning] = (), notices: Sequence[str] = ()
) -> str:
    """Return Markdown with a section per call in `verdicts`, including its `warnings`, followed by `notices`."""
    calls: dict[object, list[Verdict]] = {}
    for verdict in verdicts:
        pair = verdict.pair
        calls.setdefault((pair.source, pair.call_id, pair.ticker, pair.company, pair.year, pair.quarter), []).append(
            verdict
        )
    if not calls:
        raise SidestepError("Cannot write a note: there are no scores.")
    views = (CallView.from_verdicts(call, None, warnings=warnings) for call in calls.values())
    return format_markdown([*(block for view in views for block in _iter_blocks(view)), *map(join_lines, notices)])


def format_markdown(blocks: Iterable[str]) -> str:
    """Return `blocks` and `FOOTER` joined into one document, with inline Markdown syntax escaped."""
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", "\n\n".join([*blocks, FOOTER])) + "\n"


def format_title(metadata: CallMetadata) -> str:
    """Return the single-line title of the note for the call that `metadata` identifies."""
    parts = (formatting.get_call_title(metadata), formatting.format_call_details(metadata))
    return join_lines(f"Open asks: {' · '.join(filter(None, parts))}")


def format_header(view: CallView) -> str:
    """Return the note's header for `view`: the title, ask counts, any failure count, warnings and notices."""
    paragraphs = [format_title(view.metadata), view.open_asks.summary]
    if view.overview.failed:
        paragraphs.append(f"{formatting.format_count(view.overview.failed, 'exchange')} could not be scored.")
    paragraphs += [f"Warning: {message}" for message in view.warning_messages]
    return "\n\n".join(map(join_lines, [*paragraphs, *view.notices]))


def format_thread(thread: Thread) -> str:
    """Return `thread` as an unnumbered Markdown list item: the topic and status, then a line per quotation."""
    first, *repetitions = thread
    topic = first.ask.topic and formatting.get_display_name(first.ask.topic)
    lines = [": ".join(filter(None, (topic, _describe_status(first)))), *_format_quotes(first)]
    for attempt in repetitions:
        lines += [f"Asked again: {_describe_status(attempt)}", *_format_quotes(attempt)]
    return "\n    - ".join(map(join_lines, lines))


def _iter_blocks(view: CallView) -> Iterator[str]:
    yield f"# {format_header(view)}"
    yield from iter_list_items(view.open_asks.open)
    if view.open_asks.answered_later:
        yield f"{ANSWERED_LATER_HEADING}:"
        yield from iter_list_items(view.open_asks.answered_later)


def iter_list_items(threads: Sequence[Thread], limit: int = MAX_THREADS) -> Iterator[str]:
    """Yield a numbered list item for each of the first `limit` of `threads`, then the count of any omitted."""
    for number, thread in enumerate(threads[:limit], start=1):
        yield f"{number}. {format_thread(thread)}"
    if len(threads) > limit:
        yield f"And {len(threads) - limit:,} more."


def _describe_status(attempt: Attempt) -> str:
    tactic = attempt.tactic and formatting.get_display_name(attempt.tactic).lower()
    return f"{attempt.ask.status} ({', '.join(filter(None, (tactic, f'exchange {attempt.position}')))})"


def _format_quotes(attempt: Attempt) -> list[str]:
    answer = _format_quote("A", attempt.answer) if attempt.answer else "A: not taken up"
    return [_format_quote("Q", attempt.question), answer]


def _format_quote(prefix: str, quote: Quote) -> str:
    return f"{prefix}{f' ({quote.speaker})' if quote.speaker else ''}: “{quote.text}”"


def join_lines(text: str) -> str:
    """Return `text` stripped, with each run of whitespace or control characters replaced by one space."""
    return _CONTROL_CHARACTERS.sub(" ", text).strip()
