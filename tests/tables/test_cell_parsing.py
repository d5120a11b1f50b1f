import pytest

from sidestep import Label
from sidestep.tables.cell_parsing import parse_label, parse_number, parse_quarter, parse_year


def test_parse_label_accepts_spreadsheet_spellings():
    texts = ["Fully Evasive", "direct", "no_question", "NA"]
    assert list(map(parse_label, texts)) == [Label.FULLY_EVASIVE, Label.DIRECT, None, None]


def test_parse_number_accepts_decimal_commas_and_percentages():
    assert list(map(parse_number, ["0,25", "75%", ""])) == [0.25, 0.75, None]


@pytest.mark.parametrize(("parse", "text"), [(parse_label, "evasive"), (parse_number, "high")])
def test_invalid_cell_raises(parse, text):
    with pytest.raises(ValueError, match=text):
        parse(text)


@pytest.mark.parametrize("text", ["3Q24", "3QFY24", "Q3 '24", "Q3-24", "2024Q3", "2024 Qtr 3", "3rd quarter, 2024"])
def test_period_cell_has_a_year_and_a_quarter(text):
    assert (parse_year(text), parse_quarter(text)) == (2024, 3)
