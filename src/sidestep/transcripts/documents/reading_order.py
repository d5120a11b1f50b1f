"""Sort the lines of PDF pages into reading order, which may differ from drawing order."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from sidestep.transcripts.person_names import has_title

# Distances are in points.
MARGIN_WIDTH = 40
"""The minimum horizontal distance from a margin label to its speech."""
SHORT_LINE_LENGTH = 48
_ROW_TOLERANCE = 4.5
_MAX_LINE_SPACING = 18
_SPEECH_Y_OFFSETS = range(-7, 3)
"""The vertical offsets from a margin label at which its speech may start."""


@dataclass(slots=True)
class PdfLine:
    """A text run, its origin relative to the page's bottom left corner, and its offset in the page's text."""

    text: str
    x: float
    y: float
    start: int = 0


_LineGroup = list[tuple[int, PdfLine]]


@dataclass(frozen=True, slots=True)
class PdfPage:
    lines: list[PdfLine]
    width: float
    is_rotated: bool
    gap_cause: str | None = None
    """Why the page's text cannot be read, if it cannot."""


def sort_page_lines(pages: list[PdfPage]) -> Iterator[list[PdfLine]]:
    """Yield the lines of each of `pages` in reading order.

    Lines with a fixed position on most pages, such as watermarks, are first.
    """
    position_counts = Counter((line.text, line.x, line.y) for page in pages for line in page.lines)
    text_counts = Counter(line.text for page in pages for line in page.lines)
    min_count = max(3, 0.7 * len(pages))
    watermarks = {text for (text, _, _), count in position_counts.items() if count == text_counts[text] >= min_count}
    for page in pages:
        watermark_lines = [line for line in page.lines if line.text in watermarks]
        lines = [line for line in page.lines if line.text not in watermarks]
        keep_order = page.is_rotated or is_multi_column(lines, page.width)
        yield sorted(watermark_lines, key=lambda line: -line.y) + (lines if keep_order else _sort_by_position(lines))


def is_multi_column(lines: list[PdfLine], width: float) -> bool:
    """Return whether `lines`, on a page of `width`, form columns of text or of names.

    Such a page is drawn one column at a time.
    """
    right_lengths = [len(line.text) for line in lines if line.x > 0.45 * width]
    if len(right_lengths) > 3 and sum(right_lengths) > 0.15 * sum(len(line.text) for line in lines):
        return True
    entries = (line for line in lines if len(line.text) <= SHORT_LINE_LENGTH and line.text[-1] not in ".?:")
    indent_counts = Counter(round(line.x) for line in entries)
    is_mostly_lists = indent_counts.total() > 0.7 * len(lines)
    return is_mostly_lists and sum(count > 3 for count in indent_counts.values()) > 1


def _sort_by_position(lines: list[PdfLine]) -> list[PdfLine]:
    """Return `lines` sorted by descending y, so that footers are last and margin labels adjoin their speech."""
    heights = sorted((line.y for line in lines), reverse=True)
    if all(above - below >= _ROW_TOLERANCE for above, below in pairwise(heights)):
        return sorted(lines, key=lambda line: -line.y)
    lines = [PdfLine(line.text, line.x, line.y) for line in lines]  # Other reading orders need the true positions.
    _align_wrapped_labels(lines)
    return [piece for row in group_rows(lines) for piece in (row if len(row) == 1 else _merge_row(row))]


def group_rows(lines: list[PdfLine]) -> list[list[PdfLine]]:
    """Return `lines` grouped by baseline, from top to bottom."""
    rows: list[list[PdfLine]] = []
    for line in sorted(lines, key=lambda line: -line.y):
        if rows and rows[-1][0].y - line.y < _ROW_TOLERANCE:
            rows[-1].append(line)
        else:
            rows.append([line])
    return rows


def _align_wrapped_labels(lines: list[PdfLine]) -> None:
    """Move each wrapped margin label in `lines`, in place, to the origin of its first line.

    No speech then sorts between the lines of the label.
    """
    rightmost = {round(line.y): line.x for line in sorted(lines, key=lambda line: line.x)}
    for (_, first), *rest in _group_short_lines(lines):
        if rest and any(rightmost.get(round(first.y) + dy, 0) > first.x + MARGIN_WIDTH for dy in _SPEECH_Y_OFFSETS):
            for _, line in rest:
                line.x, line.y = first.x, first.y


def _group_short_lines(lines: list[PdfLine]) -> list[_LineGroup]:
    """Return groups of vertically adjacent short `lines`, each line paired with its index in drawing order."""
    groups: list[_LineGroup] = []
    latest: dict[int, _LineGroup] = {}  # Keyed by indent.
    for index, line in sorted(enumerate(lines), key=lambda item: -item[1].y):
        group = latest.pop(round(line.x), None)
        if len(line.text) <= SHORT_LINE_LENGTH:
            if not (group and _is_continuation(group, index, line)):
                groups.append(group := [])
            group.append((index, line))
            latest[round(line.x)] = group
    return groups


def _is_continuation(group: _LineGroup, index: int, line: PdfLine) -> bool:
    """Return whether `line`, at `index` in drawing order, continues `group`.

    A table cell is drawn contiguously, so a non-consecutive `index` starts a label.
    """
    last_index, last = group[-1]
    is_next_cell = len(group) > 1 and group[-2][0] + 1 == last_index != index - 1
    return last.y - line.y < _MAX_LINE_SPACING and not last.text.endswith(":") and not is_next_cell


def _merge_row(row: list[PdfLine]) -> list[PdfLine]:
    """Return the runs in `row` joined from left to right. A label without a final colon stays on separate lines."""
    row.sort(key=lambda line: line.x)
    margin = [line for line in row if line.x == row[0].x]
    last = margin[-1].text
    is_label = (len(margin) > 1 or len(last) > 3) and len(last) <= SHORT_LINE_LENGTH and not last[-1].isdigit()
    has_speech = len(row[-1].text) > 2 and row[-1].x - row[0].x > MARGIN_WIDTH
    if is_label and not last.endswith(":") and (has_speech or margin == row):
        wraps = len(margin) > 1 and _is_wrapped_name(margin[0].text, margin[1].text, len(margin))
        name, title = margin[: 1 + wraps], margin[1 + wraps :]
        return [_join_lines(lines) for lines in (name, title) if lines] + row[len(margin) :]
    return [_join_lines(row)]


def _join_lines(lines: list[PdfLine]) -> PdfLine:
    return PdfLine(" ".join(line.text for line in lines), lines[0].x, lines[0].y)


def _is_wrapped_name(first: str, second: str, line_count: int) -> bool:
    """Return whether `second` is the surname that continues `first`, in a label of `line_count` lines.

    As the last line under a full name, `second` is the firm instead.
    """
    return second.isalpha() and not has_title(second) and (" " not in first or line_count > 2 or first.endswith("."))
