"""Turns stored as JSON records or table rows, with fields that are missing, misnamed or wrong."""

import csv
import json

import pandas as pd
import pytest

import sidestep
from tests.transcripts.sample_call import ANSWER, CALL, QUESTION, read_pairs

TURNS = [line.split(": ", 1) for line in CALL.splitlines()]
RECORDS = [{"speaker": name, "content": text} for name, text in TURNS]


def list_exchanges(pairs):
    return [(pair.analyst, pair.question, pair.answer) for pair in pairs]


EXPECTED = [("Ada Quill", QUESTION, ANSWER)]


def test_role_field_is_not_a_firm():
    sides = {"Ada Quill": ("questioner", "Northgale"), "Nora Halvorsen": ("answerer", "CFO")}
    fields = (sides.get(name, ("operator", "Unknown")) for name, _ in TURNS)
    records = [
        record | {"role": role, "position": title} for record, (role, title) in zip(RECORDS, fields, strict=True)
    ]
    assert [pair.analyst_firm for pair in read_pairs(records)] == ["Northgale"]


def test_one_turn_tagged_operator_does_not_change_the_speaker():
    records = [record | {"role": None} for record in RECORDS]
    records.append({"speaker": "Nora Halvorsen", "content": "Goodbye.", "role": "operator"})
    assert list_exchanges(read_pairs(records)) == EXPECTED


def test_turns_are_read_from_word_lists():
    speakers = [{"speaker": {"id": "spk", "name": name}, "words": text.split()} for name, text in TURNS]
    assert list_exchanges(read_pairs({"speakers": speakers})) == EXPECTED


def test_segment_without_speaker_continues_the_turn():
    segments = [record | {"start": 0} for record in RECORDS]
    segments.insert(4, {"start": 0, "content": "That would help us."})
    assert list_exchanges(read_pairs({"segments": segments})) == [
        ("Ada Quill", f"{QUESTION}\nThat would help us.", ANSWER)
    ]


def test_company_column_of_employers_does_not_split_the_call():
    firms = {"Ada Quill": "Northgale", "Nora Halvorsen": "Larkfield Mills"}
    (pair,) = sidestep.extract(pd.DataFrame(record | {"company": firms.get(record["speaker"])} for record in RECORDS))
    assert (pair.company, pair.analyst_firm) == ("Larkfield Mills", "Northgale")


def test_csv_of_turns_needs_no_header(tmp_path):
    with (tmp_path / "turns.csv").open("w", newline="") as file:
        csv.writer(file).writerows([index, "Remark", *turn] for index, turn in enumerate(TURNS))
    assert list_exchanges(sidestep.extract(tmp_path / "turns.csv")) == EXPECTED


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_turn_list_is_found_in_any_column(tmp_path, suffix):
    path = tmp_path / f"calls.{suffix}"
    table = pd.DataFrame([{"symbol": "LKFM", "q": "2020-Q3", "x": json.dumps(RECORDS) if suffix == "csv" else RECORDS}])
    getattr(table, f"to_{suffix}")(path, index=False)
    pairs = sidestep.extract(path)
    assert list_exchanges(pairs) == EXPECTED
    assert (pairs[0].ticker, pairs[0].year, pairs[0].quarter) == ("LKFM", 2020, 3)
