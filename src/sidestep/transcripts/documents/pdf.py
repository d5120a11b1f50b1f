"""Extract the text of a PDF in reading order, with a form feed between pages."""

import ctypes
import re
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from sidestep.transcripts.documents.glyph_order import extract_glyph_lines
from sidestep.transcripts.documents.margin_labels import has_margin_column, sort_margin_lines
from sidestep.transcripts.documents.reading_order import (
    MARGIN_WIDTH,
    SHORT_LINE_LENGTH,
    PdfLine,
    PdfPage,
    is_multi_column,
    sort_page_lines,
)
from sidestep.transcripts.gaps import GAP_MARKER
from sidestep.transcripts.limits import MAX_PAGES, UnreadableDocumentError, check_size
from sidestep.transcripts.vocabulary import is_unreadable, join_split_words

_PDFIUM_LOCK = threading.Lock()  # PDFium is not thread-safe, even across documents.
_MIN_PAGE_CHARACTERS = 60
_MAX_MARGIN_CHARACTERS = 400
"""A page with less text than this may have only a header and a footer."""
_MIN_OUTLINE_COUNT = 200
_SAMPLE_LENGTH, _MAX_GLYPH_COUNT = 1000, 100_000
_MIN_TAB_WIDTH = 12
_MIN_GAP_FRACTION = 0.04
_JOINED_NAME = re.compile(r"[A-Z][a-z]{1,20}+(?<!Mc)(?=[A-Z][a-z'’])")
_SPACES = re.compile(r"\s+")
_HYPHEN = re.compile("[\ufffe\x02]([A-Z])?")
"""PDFium's marker for a hyphenated line that it joined to the next. A following capital may start a label."""
_FOOTNOTE = re.compile(r"\(?(?:\d\d?|\*{1,3}|†)[).]? ?[A-Z“\"][\w-]")


def iter_pdf_texts(data: bytes) -> Iterator[str]:
    """Yield the text of the PDF in `data` in each plausible reading order, the likeliest first.

    Raise `UnreadableDocumentError` if it is encrypted, damaged or scanned.
    """
    with _PDFIUM_LOCK:
        try:
            with pdfium.PdfDocument(data) as document:
                pages = _read_pages(document)
        except pdfium.PdfiumError as error:
            if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
                raise UnreadableDocumentError("the PDF is encrypted; save a copy without the password") from error
            raise UnreadableDocumentError("the PDF is damaged or truncated; use another copy") from error
    if sum(sum(len(line.text) for line in page.lines) < _MIN_PAGE_CHARACTERS for page in pages) > 0.8 * len(pages):
        raise UnreadableDocumentError("the PDF has no text layer, so it is probably scanned; run OCR on it first")
    if all(page.gap_cause for page in pages):  # The language check names the cause.
        pages = [replace(page, gap_cause=None) for page in pages]
    margin_lines, has_split_label = sort_margin_lines(pages) if has_margin_column(pages) else ([], False)
    if has_split_label:
        yield _join_pages(pages, margin_lines)
    yield _join_pages(pages, ([line.text for line in lines] for lines in sort_page_lines(pages)))
    has_columns = margin_lines or any(is_multi_column(page.lines, page.width) for page in pages[1:] or pages)
    if has_columns and not has_split_label:
        yield _join_pages(pages, margin_lines or sort_margin_lines(pages)[0])


def _join_pages(pages: list[PdfPage], page_lines: Iterable[list[str]]) -> str:
    texts = [
        f"{GAP_MARKER}page {number} {page.gap_cause}" if page.gap_cause else "\n".join(lines)
        for number, (page, lines) in enumerate(zip(pages, page_lines, strict=True), start=1)
    ]
    return join_split_words(_HYPHEN.sub(lambda match: "-\n" + match[1] if match[1] else "-", "\n\f\n".join(texts)))


def _read_pages(document: pdfium.PdfDocument) -> list[PdfPage]:
    if len(document) > MAX_PAGES:
        raise UnreadableDocumentError(f"the PDF has {len(document):,} pages, over the limit of {MAX_PAGES:,}")
    pages, size = [], 0
    indents: Counter[int] = Counter()
    for number, page in enumerate(document, start=1):
        text_page = page.get_textpage()
        page_text = _PageText(text_page)
        check_size(size := size + len(page_text.text))
        gap_cause = None
        if is_unreadable(page_text.text[:_SAMPLE_LENGTH]) and len(page_text.text) < _MAX_GLYPH_COUNT:
            lines = extract_glyph_lines(text_page)
            if is_unreadable(" ".join(line.text for line in lines)):
                gap_cause = "has text that is not English words"
        else:
            lines = _remove_footnotes(_extract_lines(page_text), page_text, page.get_height())
            lines = [_restore_name_spaces(line, page_text) for line in _split_margin_labels(lines, page_text, indents)]
            if len(page_text.text) < _MAX_MARGIN_CHARACTERS and _is_missing_text(page, lines, number == len(document)):
                gap_cause = "has no text layer (run OCR on it)"
        pages.append(PdfPage(lines, page.get_width(), bool(page.get_rotation()), gap_cause))
        page.close()
    return pages


def _is_missing_text(page: pdfium.PdfPage, lines: list[PdfLine], is_last: bool) -> bool:
    """Return whether the text of `page` is drawn as an image or vector outlines, and so is not in `lines`.

    `lines` can still hold a header and a footer. A blank page counts as missing text unless `is_last`.
    """
    objects = list(islice(page.get_objects(), _MIN_OUTLINE_COUNT))
    if not lines:
        return bool(objects) or not is_last
    bounds = (each.get_bounds() for each in objects if each.type == raw.FPDF_PAGEOBJ_IMAGE)
    image_area = sum((right - left) * (top - bottom) for left, bottom, right, top in bounds)
    has_speech = any(
        0.15 < line.y / page.get_height() < 0.85 or (line.text[-1] in ".?" and line.y > page.get_height() / 2)
        for line in lines
    )
    outline_count = sum(each.type == raw.FPDF_PAGEOBJ_PATH for each in objects)
    is_covered = image_area > 0.3 * page.get_width() * page.get_height() or 2 * outline_count > _MIN_OUTLINE_COUNT
    return is_covered and not has_speech


def _restore_name_spaces(line: PdfLine, page_text: _PageText) -> PdfLine:
    """Return `line` with a space in a leading joined name, such as `AdaQuill`, if `page_text` has a gap there.

    PDFium does not detect a narrow gap as a space.
    """
    if (match := _JOINED_NAME.match(line.text)) and page_text.has_gap_before(line.start + match.end()):
        return replace(line, text=f"{match[0]} {line.text[match.end() :]}")
    return line


class _PageText:
    """A page's text and character positions. A position query costs microseconds, so callers make few."""

    def __init__(self, page: pdfium.PdfTextPage) -> None:
        self.text: str = page.get_text_range()
        self._page, self._is_aligned = page, len(self.text) == page.count_chars()
        self._x, self._y = ctypes.c_double(), ctypes.c_double()

    def get_origin(self, index: int) -> tuple[float, float]:
        raw.FPDFText_GetCharOrigin(self._page.raw, self._get_char_index(index), self._x, self._y)
        return self._x.value, self._y.value

    def get_font_size(self, line: PdfLine) -> float:
        box = self._get_box(line.start + len(line.text) - 1)
        return float(box.top - box.bottom)

    def has_gap_before(self, index: int) -> bool:
        previous, box = self._get_box(index - 1), self._get_box(index)
        return bool(box.left - previous.right > _MIN_GAP_FRACTION * (box.top - box.bottom))

    def _get_box(self, index: int) -> raw.FS_RECTF:
        box = raw.FS_RECTF()
        raw.FPDFText_GetLooseCharBox(self._page.raw, self._get_char_index(index), box)
        return box

    def _get_char_index(self, index: int) -> int:
        return index if self._is_aligned else int(raw.FPDFText_GetCharIndexFromTextIndex(self._page.raw, index))


def _extract_lines(page_text: _PageText) -> list[PdfLine]:
    """Return the non-empty lines of `page_text` in drawing order, each with its origin and character index."""
    lines, start = [], 0
    for line in page_text.text.split("\r\n"):
        if words := line.strip():
            index = start + line.index(words[0])
            lines.append(PdfLine(words, *page_text.get_origin(index), index))
        start += (len(line) if line.isascii() else len(line.encode("utf-16-le", "replace")) // 2) + 2
    return lines


def _remove_footnotes(lines: list[PdfLine], page_text: _PageText, height: float) -> list[PdfLine]:
    """Return `lines` without footnotes, which start with a marker below `height` / 4 and have a smaller font."""
    marked = [line for line in lines if line.y < height / 4 and len(line.text) > 20 and _FOOTNOTE.match(line.text)]
    speech = [line for line in lines if line.y > height / 3 and len(line.text) > SHORT_LINE_LENGTH] if marked else []
    if not speech:
        return lines
    size_limit = 0.9 * page_text.get_font_size(speech[len(speech) // 2])
    top = max((line.y for line in marked if page_text.get_font_size(line) < size_limit), default=-1)
    return [line for line in lines if line.y > top or page_text.get_font_size(line) >= size_limit]


def _split_margin_labels(lines: list[PdfLine], page_text: _PageText, earlier_indents: Counter[int]) -> list[PdfLine]:
    """Return `lines` with each margin label split from its speech, which PDFium joins with a single space.

    `earlier_indents` counts the indents of speech on earlier pages, and is updated in place. A short page has too few
    indents to locate the speech column.
    """
    indents = Counter(round(line.x) for line in lines if len(line.text) > SHORT_LINE_LENGTH)
    earlier_indents.update(indents)
    tab_stop = max(
        (x for x, count in (*indents.most_common(2), *earlier_indents.most_common(2)) if count > 1), default=0
    )
    split_lines: list[PdfLine] = []
    for line in lines:
        split_lines += _split_at_tab(line, tab_stop, page_text) if line.x < tab_stop - MARGIN_WIDTH else (line,)
    return split_lines


def _split_at_tab(line: PdfLine, tab_stop: int, page_text: _PageText) -> tuple[PdfLine, ...]:
    for space in _SPACES.finditer(line.text, 0, SHORT_LINE_LENGTH):
        x, y = page_text.get_origin(line.start + space.end())
        if abs(x - tab_stop) <= 1 and x - page_text.get_origin(line.start + space.start() - 1)[0] > _MIN_TAB_WIDTH:
            speech = PdfLine(line.text[space.end() :], x, y, line.start + space.end())
            return replace(line, text=line.text[: space.start()]), speech
        if x > tab_stop:
            break
    return (line,)
