"""Build PDF and DOCX files for the tests."""

import io
import textwrap

import docx

TOP, LINE_HEIGHT, ROWS_PER_PAGE = 740, 13, 50


def build_pdf(pages):
    """Return a PDF of `pages`, each a list of `(x, y, text)` drawn in the given order."""
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"",
        b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
    ]
    kids = []
    for page in pages:
        stream = b"\n".join(_encode_text_operator(*piece) for piece in page)
        objects.append(b"<</Length %d>>stream\n%s\nendstream" % (len(stream), stream))
        resources = b"/MediaBox[0 0 612 792]/Resources<</Font<</F 3 0 R>>>>"
        objects.append(b"<</Type/Page/Parent 2 0 R%s/Contents %d 0 R>>" % (resources, len(objects)))
        kids.append(b"%d 0 R" % len(objects))
    objects[1] = b"<</Type/Pages/Count %d/Kids[%s]>>" % (len(kids), b" ".join(kids))
    data, offsets = bytearray(b"%PDF-1.4\n"), []
    for number, body in enumerate(objects, 1):
        offsets.append(len(data))
        data += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    table = b"".join(b"%010d 00000 n \n" % offset for offset in offsets)
    size = len(objects) + 1
    trailer = b"trailer<</Size %d/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF" % (size, len(data))
    return bytes(data) + b"xref\n0 %d\n0000000000 65535 f \n%s%s" % (size, table, trailer)


def _encode_text_operator(x, y, text, size=9):
    return b"BT /F %d Tf %d %d Td <%s> Tj ET" % (size, x, y, text.encode("cp1252", "replace").hex().encode())


def wrap_lines(text, width):
    return [line for paragraph in text.split("\n") for line in textwrap.wrap(paragraph, width, break_on_hyphens=False)]


def build_paged_pdf(rows, heading, columns=1, order=None):
    """Return a PDF of `rows` of `(x, text)`, with a page header and a numbered footer drawn before the body."""
    pages = []
    for start in range(0, len(rows), ROWS_PER_PAGE * columns):
        body = [
            (x + 270 * (number // ROWS_PER_PAGE), TOP - LINE_HEIGHT * (number % ROWS_PER_PAGE), text)
            for number, row in enumerate(rows[start : start + ROWS_PER_PAGE * columns])
            for x, text in row
        ]
        footers = [
            (50, 40, "Fiction, printed for testing. All rights reserved."),
            (500, 28, f"Page {len(pages) + 1}"),
        ]
        pages.append([(50, 770, heading), *footers, *(sorted(body, key=order) if order else body)])
    return build_pdf(pages)


def build_docx(paragraphs=(), table=()):
    """Return a DOCX that contains `paragraphs` followed by `table`."""
    document = docx.Document()
    for paragraph in paragraphs:
        document.add_paragraph(paragraph)
    if table:
        rows = document.add_table(len(table), len(table[0])).rows
        for row, texts in zip(rows, table, strict=True):
            for cell, text in zip(row.cells, texts, strict=True):
                cell.text = text
    buffer = io.BytesIO()
    document.save(buffer)
    return buffer.getvalue()
