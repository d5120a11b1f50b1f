"""Order the lines of a PDF whose speaker labels are in a left column, where a label can wrap and cross a page."""

import re
from collections import Counter
from collections.abc import Sequence

from sidestep.transcripts.documents.reading_order import MARGIN_WIDTH, SHORT_LINE_LENGTH, PdfLine, PdfPage, group_rows
from sidestep.transcripts.person_names import has_firm_word, has_title, is_name, is_placeholder

_LABEL_PREFIX = re.compile(r"\[|[QA] [-–—] ")
_COLUMN_TOLERANCE = 3


def sort_margin_lines(pages: Sequence[PdfPage]) -> tuple[list[list[str]], bool]:
    """Return the lines of each of `pages` from top to bottom, and whether a label spans a page break.

    The lines of a margin label are joined and precede its speech. `sort_page_lines` cannot join a label across pages.
    """
    margin_x, body_x = _find_columns([line for page in pages for line in page.lines])
    texts: list[list[str]] = []
    rows: list[tuple[list[str], str, str, bool]] = []  # The page's output, the two texts, and whether in the columns.
    for page in pages:
        texts.append([])
        for row in group_rows(page.lines):
            row.sort(key=lambda line: line.x)
            margin = [
                line
                for line in row
                if abs(line.x - margin_x) < _COLUMN_TOLERANCE and len(line.text) <= SHORT_LINE_LENGTH
            ]
            rest = row[len(margin) :]
            is_body = bool(margin) or row[0].x > body_x - _COLUMN_TOLERANCE
            rows.append(
                (texts[-1], " ".join(line.text for line in margin), " ".join(line.text for line in rest), is_body)
            )
    table = [(margin, body) for _, margin, body, is_body in rows if is_body]
    continuations = iter(_find_continuations(table))
    label_page: list[str] = []
    label_index = 0
    has_split_label = False
    for lines, label, body, is_body in rows:
        if is_body and next(continuations):
            label_page[label_index] += f" {label}"
            has_split_label = has_split_label or (label_page is not lines and bool(body))
        elif label:
            label_page, label_index = lines, len(lines)
            lines.append(label)
        if body:
            lines.append(body)
    return texts, has_split_label


def has_margin_column(pages: Sequence[PdfPage]) -> bool:
    """Return whether any line of `pages` starts more than `MARGIN_WIDTH` to the left of the speech column."""
    return _find_columns([line for page in pages for line in page.lines])[0] > float("-inf")


def _find_columns(lines: Sequence[PdfLine]) -> tuple[float, float]:
    """Return the x coordinates of the label column (-inf if there is none) and the speech column in `lines`."""
    body_counts = Counter(round(line.x) for line in lines if len(line.text) > SHORT_LINE_LENGTH)
    body_x = max(body_counts, key=body_counts.__getitem__, default=0)
    margin_counts = Counter(round(line.x) for line in lines if line.x < body_x - MARGIN_WIDTH)
    return max(margin_counts, key=margin_counts.__getitem__, default=float("-inf")), body_x


def _find_continuations(table: Sequence[tuple[str, str]]) -> list[bool]:
    """Return for each (margin, body) row of `table` whether its margin text continues the label in the row above."""
    above_rows = [("", ""), *table]
    first_words = {
        margin.split()[0] for (margin, _), (above, _) in zip(table, above_rows, strict=False) if margin and not above
    }
    continuations, label = [], ""
    for (margin, body), (above, body_above) in zip(table, above_rows, strict=False):
        is_mid_sentence = body_above[-1:] not in ".?!" and body[:1].islower()
        is_continuation = bool(margin and above) and (
            not body or is_mid_sentence or not _is_label_start(margin, label, first_words)
        )
        label = f"{label} {margin}" if is_continuation else margin
        continuations.append(is_continuation)
    return continuations


def _is_label_start(text: str, label_above: str, first_words: set[str]) -> bool:
    """Return whether `text` starts a label rather than continuing `label_above`.

    `first_words` has the first words of known labels.
    """
    if label_above.endswith((":", "^")) or _LABEL_PREFIX.match(text):
        return True
    is_unclosed = any(label_above.count(opening) > label_above.count(closing) for opening, closing in ("()", "[]"))
    if is_unclosed or label_above.endswith((",", "-", "–", "—")):
        return False
    words = re.findall(r"[^\s,:^]+", text) or [text]
    if any(is_placeholder(" ".join(words[:size])) for size in (1, 2, 3)) and words[0] != "Analyst":
        return True
    name = " ".join(words[:2])
    return words[0] in first_words or (
        len(words) > 1 and is_name(name.title()) and not has_firm_word(name) and not has_title(name)
    )
