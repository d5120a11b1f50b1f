import pytest

from sidestep.transcripts.documents.reading_order import PdfLine, PdfPage, sort_page_lines

SPEECH = [f"Line {n} of what she said about the paper mill, which is long enough to be speech." for n in range(9)]


@pytest.mark.parametrize(
    ("margin", "title"),
    [
        (["Nora Halvorsen", "Executive VP &", "CFO"], "Executive VP & CFO"),
        (["Nora Halvorsen", "President", "of Paper"], "President of Paper"),
        (["Nora", "Halvorsen", "CFO"], "CFO"),
    ],
)
def test_wrapped_margin_label_splits_into_name_and_title(margin, title):
    lines = [
        PdfLine(text, x, 700 - 12 * n) for x, texts in ((50, margin), (165, SPEECH)) for n, text in enumerate(texts)
    ]
    (ordered,) = sort_page_lines([PdfPage(lines, 600, is_rotated=False)])
    assert [line.text for line in ordered] == ["Nora Halvorsen", title, *SPEECH]


def test_labels_in_adjacent_table_cells_are_not_merged():
    cells = [
        (50, 700, ["Nora Halvorsen", "CFO"]),
        (165, 695, ["It was 31%."]),
        (50, 676, ["Ada Quill", "Northgale Capital", "Partners"]),
        (165, 676, SPEECH),
    ]
    lines = [PdfLine(text, x, top - 12 * n) for x, top, texts in cells for n, text in enumerate(texts)]
    (ordered,) = sort_page_lines([PdfPage(lines, 600, is_rotated=False)])
    first = ["Nora Halvorsen", "CFO", "It was 31%."]
    assert [line.text for line in ordered] == [*first, "Ada Quill", "Northgale Capital Partners", *SPEECH]
