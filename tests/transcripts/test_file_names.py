import io

import pytest
from rich.console import Console

import sidestep
from sidestep.cli.previews import print_speakers
from sidestep.inputs import RoleExplanation
from sidestep.transcripts import read_calls
from sidestep.transcripts.file_names import parse_file_name
from tests.transcripts.sample_call import CALL


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("calls/LKFM_2025_Q3.txt", {"ticker": "LKFM", "year": 2025, "quarter": 3}),
        ("2020-Apr-30-LKFM.txt.gz", {"ticker": "LKFM", "date": "2020-04-30"}),
        ("LKF.B Q1 FY24 Earnings Call.pdf", {"ticker": "LKF.B", "year": 2024, "quarter": 1}),
        ("LKFM_2024Q2_20240725.json", {"ticker": "LKFM", "date": "2024-07-25", "year": 2024, "quarter": 2}),
        ("JK Larkfield Mills_Q4 2018.txt", {"year": 2018, "quarter": 4}),
        ("FINAL_3Q24.pdf", {"year": 2024, "quarter": 3}),
        ("LKFM_2025_Q3/MEMO.txt", {}),
        ("05-06-2024.txt", {}),
        ("4930935_T.xml", {}),
    ],
)
def test_file_name_is_parsed(name, expected):
    assert parse_file_name(name) == expected


def test_content_takes_precedence_over_file_name():
    (call,) = read_calls(CALL.replace("quarter 2024", "quarter").encode(), "LKFM_2019_Q4.txt")
    assert (call.ticker, call.year, call.quarter) == ("LKFM", None, 2)
    assert call.file_name_fields == {"ticker": "LKFM"}


def test_file_name_is_ignored_for_several_calls():
    calls = read_calls([{"transcript": CALL}, {"transcript": CALL}], "LKFM_2024-07-25.json")
    assert [call.date for call in calls] == [None, None]


def test_explanation_lists_fields_from_file_name():
    (call,) = read_calls(CALL.encode(), "LKFM_2024-07-25.txt")
    console = Console(file=io.StringIO())
    print_speakers(console, RoleExplanation(call, 1, []))
    assert "From the file name: ticker, date." in console.file.getvalue()


def test_pair_id_does_not_depend_on_file_name(tmp_path):
    pairs = []
    for name in ("LKFM_2024-07-25.txt", "call.txt"):
        (tmp_path / name).write_text(CALL)
        pairs += sidestep.extract(tmp_path / name)
    assert [pair.ticker for pair in pairs] == ["LKFM", None]
    assert pairs[0].id == pairs[1].id
