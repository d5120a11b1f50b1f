"""Rebuild a PDF page's lines from the positions of its characters, for a page that is not drawn line by line."""

import ctypes
from itertools import pairwise

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from sidestep.transcripts.documents.reading_order import PdfLine

# Distances are fractions of the character's height.
_BASELINE_TOLERANCE = 0.3
_MIN_SPACE_WIDTH = 0.12
_MIN_COLUMN_GAP = 1.2

type _Glyph = tuple[float, float, float, str]
"""The left edge, the right edge, the height and the character."""


def extract_glyph_lines(page: pdfium.PdfTextPage) -> list[PdfLine]:
    """Return the lines of `page` from top to bottom. A character drawn twice at one position is kept once."""
    x, y, box = ctypes.c_double(), ctypes.c_double(), raw.FS_RECTF()
    glyphs: list[tuple[float, _Glyph]] = []
    for index in range(page.count_chars()):
        if not raw.FPDFText_IsGenerated(page.raw, index) and (code := raw.FPDFText_GetUnicode(page.raw, index)):
            raw.FPDFText_GetCharOrigin(page.raw, index, x, y)
            raw.FPDFText_GetLooseCharBox(page.raw, index, box)
            glyphs.append((y.value, (box.left, box.right, box.top - box.bottom, chr(min(code, 0x10FFFF)))))
    rows: list[tuple[float, list[_Glyph]]] = []
    for baseline, glyph in sorted(glyphs, key=lambda item: -item[0]):
        if not rows or rows[-1][0] - baseline > _BASELINE_TOLERANCE * glyph[2]:
            rows.append((baseline, []))
        rows[-1][1].append(glyph)
    return [line for baseline, row in rows for line in _join_glyphs(sorted(row), baseline)]


def _join_glyphs(row: list[_Glyph], baseline: float) -> list[PdfLine]:
    """Return one line per column of `row`, whose glyphs are sorted by x, at the y coordinate `baseline`."""
    runs = [(row[0][0], [row[0][3]])]
    for (last_left, last_right, _, last), (left, right, height, character) in pairwise(row):
        if character == last and left - last_left < (right - left) / 3:
            continue
        if left - last_right > _MIN_COLUMN_GAP * height:
            runs.append((left, []))
        elif left - last_right > _MIN_SPACE_WIDTH * height:
            runs[-1][1].append(" ")
        runs[-1][1].append(character)
    return [PdfLine(text, x, baseline) for x, characters in runs if (text := " ".join("".join(characters).split()))]
