"""Typeset a call as a text, HTML, DOCX or PDF file in a given layout."""

import html
import sys
import textwrap
from collections.abc import Iterator
from itertools import batched, zip_longest
from random import Random

from benchmarks.layouts.calls import COMPANY, HEADING, SESSION_HEADING, SourceCall, Speaker
from benchmarks.layouts.factors import Layout
from benchmarks.layouts.labels import format_label, format_timestamp
from tests.transcripts.document_builders import LINE_HEIGHT, ROWS_PER_PAGE, TOP, build_docx, build_pdf

type Row = tuple[str, str]
"""The text of one line: in the left margin, and in the body."""

_BODY_WIDTH, _MARGIN_WIDTH = 80, 32
_PARAGRAPHS_PER_PAGE = 14


def typeset_call(call: SourceCall, speakers: list[Speaker], layout: Layout, random: Random) -> bytes:
    """Return the file of `call`, in which `speakers` label the turns."""
    is_pdf = layout["format"].startswith("pdf")
    is_wrapped = is_pdf or layout["line_breaks"] == "wrapped"
    rows = [("", line) for line in _list_front_matter(call, layout)]
    rows += _iter_turn_rows(call, speakers, layout, _BODY_WIDTH if is_wrapped else sys.maxsize, random)
    pages = list(batched(rows, ROWS_PER_PAGE if is_wrapped else _PARAGRAPHS_PER_PAGE * 2, strict=False))
    if is_pdf:
        return build_pdf([_draw_page(page, number, len(pages), layout) for number, page in enumerate(pages, 1)])
    lines: list[str] = []
    for number, page in enumerate(pages, 1):
        header, footer = _format_page_margins(number, len(pages), layout)
        lines += [*header, *("\t".join(filter(None, row)) for row in page), *footer]
    if layout["line_breaks"] == "none":
        lines = [" ".join(filter(None, lines))]
    if layout["format"] == "docx":
        return build_docx(lines)
    if layout["format"] == "html":
        return f"<html><body>{''.join(f'<p>{html.escape(line)}</p>' for line in lines)}</body></html>".encode()
    return "\n".join(lines).encode()


def _list_front_matter(call: SourceCall, layout: Layout) -> list[str]:
    lines = [*HEADING, ""]
    if layout["participant_list"] == "present":
        speakers = dict.fromkeys(turn.speaker for turn in call.turns)
        lines += ["Company Participants", *(f"{s.name} - {s.title}" for s in speakers if s.role == "executive"), ""]
        lines += ["Conference Call Participants", *(f"{s.name} - {s.firm}" for s in speakers if s.role == "analyst")]
    return [*lines, ""]


def _iter_turn_rows(
    call: SourceCall, speakers: list[Speaker], layout: Layout, width: int, random: Random
) -> Iterator[Row]:
    seconds = 0
    for index, (turn, speaker) in enumerate(zip(call.turns, speakers, strict=True)):
        if index == call.session_index and layout["participant_list"] == "present":
            yield from [("", SESSION_HEADING), ("", "")]
        label_lines = format_label(speaker, layout, seconds).split("\n")
        paragraphs = [". ".join(group) for group in batched(turn.text.split(". "), 3, strict=False)]
        paragraphs[:-1] = [f"{paragraph}." for paragraph in paragraphs[:-1]]
        if layout["timestamps"] == "paragraphs":
            paragraphs[1:] = [f"{format_timestamp(seconds + 9)} {paragraph}" for paragraph in paragraphs[1:]]
        margin_lines = []
        if layout["label_position"] == "own_line":
            paragraphs[:0] = label_lines
        elif layout["label_position"] == "margin" and layout["format"].startswith("pdf"):
            margin_lines = [part for line in label_lines for part in _wrap_text(line, _MARGIN_WIDTH)]
        else:
            separator = "\t" if layout["label_position"] == "margin" else " "
            if layout["missing_space"] == "after_label" and not label_lines[-1][-1].isalnum() and random.random() < 0.3:
                separator = ""
            paragraphs[:1] = [*label_lines[:-1], label_lines[-1] + separator + paragraphs[0]]
        body_lines = [line for paragraph in paragraphs for line in _wrap_text(paragraph, width)]
        yield from zip_longest(margin_lines, body_lines, fillvalue="")
        if layout["line_breaks"] in ("blank_lines", "wrapped"):
            yield "", ""
        seconds += 3 + len(turn.text) // 15


def _wrap_text(text: str, width: int) -> list[str]:
    return textwrap.wrap(text, width, break_on_hyphens=False, expand_tabs=False, replace_whitespace=False)


def _format_page_margins(number: int, page_count: int, layout: Layout) -> tuple[list[str], list[str]]:
    """Return the header lines and the footer lines of page `number`."""
    header = [f"{COMPANY} Q3 2025 Earnings Call Transcript"]
    footer = ["Fiction, printed for testing. All rights reserved.", f"Page {number} of {page_count}"]
    level = layout["page_margins"]
    return header if level in ("header", "both") else [], footer if level in ("footer", "both") else []


def _draw_page(rows: tuple[Row, ...], number: int, page_count: int, layout: Layout) -> list[tuple[int, int, str]]:
    """Return the `(x, y, text)` pieces of page `number`, in the drawing order of the layout's format."""
    header, footer = _format_page_margins(number, page_count, layout)
    columns = (40, 220 if layout["label_position"] == "margin" else 70)
    pieces = [(70, 770, line) for line in header]
    for index, row in enumerate(rows):
        pieces += [(x, TOP - LINE_HEIGHT * index, text) for x, text in zip(columns, row, strict=True) if text]
    pieces += [(70, 45 - LINE_HEIGHT * index, line) for index, line in enumerate(footer)]
    if layout["format"] == "pdf_labels_first":
        return sorted(pieces, key=lambda piece: (piece[0], len(piece[2]) > _MARGIN_WIDTH))
    return pieces[::-1] if layout["format"] == "pdf_bottom_up" else pieces
