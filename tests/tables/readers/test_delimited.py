import pytest

from sidestep.tables.readers.delimited import sniff_csv


@pytest.mark.parametrize(
    ("text", "delimiter", "header"),
    [
        ("gvkey;name, in full;permno", ";", ["gvkey", "name, in full", "permno"]),
        ("sep=|\nticker|year\nHGCS|2025", "|", ["ticker", "year"]),
        ("Exported, unchecked\nticker\tyear\nHGCS\t2025", "\t", ["ticker", "year"]),
        ("", ",", []),
    ],
)
def test_sniff_csv_finds_the_delimiter_and_the_header(text, delimiter, header):
    csv_format = sniff_csv(text.splitlines(), ["gvkey", "permno"])
    assert (csv_format.delimiter, list(csv_format.header)) == (delimiter, header)
