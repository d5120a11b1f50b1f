"""Calls stored as JSON, XML or table rows."""

import json

import pytest

from sidestep.errors import SidestepError
from sidestep.transcripts import has_call_columns, pair_call, read_table_calls, table_calls
from tests.transcripts.sample_call import ANSWER, CALL, QUESTION, read_document_calls, read_pairs

TURNS = [dict(zip(("speaker", "text"), line.split(": ", 1), strict=True)) for line in CALL.splitlines()]


def test_record_metadata_overrides_text_metadata():
    (call,) = read_document_calls(
        {"symbol": "LKFM", "quarter": "2025Q1", "date": "2024-07-25T00:00:00Z", "transcript": TURNS}
    )
    assert (call.company, call.ticker, call.date, call.year, call.quarter) == (
        "Larkfield Mills",
        "LKFM",
        "2024-07-25",
        2025,
        1,
    )


def test_json_with_raw_line_breaks_and_json_lines():
    assert len(read_pairs(f'{{"content": "{CALL}"}}')) == 1
    lines = (json.dumps({"ticker": ticker, "gvkey": "007", "content": CALL}) for ticker in ("AAA", "BBB"))
    assert [(call.ticker, call.extra) for call in read_document_calls("\n".join(lines))] == [
        ("AAA", {"gvkey": "007"}),
        ("BBB", {"gvkey": "007"}),
    ]


def test_nested_calls_inherit_metadata():
    calls = read_document_calls(
        {"symbol": "LKFM", "data": [{"quarter": quarter, "transcript": TURNS} for quarter in (1, 3)]}
    )
    assert [(call.ticker, call.quarter) for call in calls] == [("LKFM", 1), ("LKFM", 3)]


def test_numbered_speakers_take_their_names_from_a_mapping():
    names = list(dict.fromkeys(turn["speaker"] for turn in TURNS))
    mapping = [{"speaker": n, "speaker_data": {"name": name, "company": "Elsewhere"}} for n, name in enumerate(names)]
    paragraphs = [{"speaker": names.index(turn["speaker"]), "text": turn["text"]} for turn in TURNS]
    (pair,) = read_pairs({"content": {"speaker_mapping": mapping, "transcript": {"paragraphs": paragraphs}}})
    assert (pair.analyst, pair.respondents) == ("Ada Quill", "Nora Halvorsen")


def test_a_null_session_is_a_call_without_questions():
    remarks = "\n".join(CALL.splitlines()[:2])
    assert [
        pair_call(call) for call in read_document_calls({"prepared_remarks": remarks, "questions_and_answers": None})
    ] == [[]]


def test_streetevents_xml():
    metadata = "<companyTicker>LKFM</companyTicker><startDate>2-Feb-05 3:00pm GMT</startDate>"
    (pair,) = read_pairs(
        f'<?xml version="1.0"?><Event Id="1"><EventStory><Body><![CDATA[{CALL}]]></Body></EventStory>{metadata}</Event>'
    )
    assert (pair.ticker, pair.date, pair.answer) == ("LKFM", "2005-02-02", ANSWER)


def test_xml_entities_cannot_read_a_file(tmp_path):
    (secret := tmp_path / "secret.txt").write_text("a private note")
    body = CALL.replace(ANSWER, f"{ANSWER} &note;")
    (pair,) = read_pairs(
        f'<?xml version="1.0"?><!DOCTYPE e [<!ENTITY note SYSTEM "{secret.as_uri()}">]><e><text>{body}</text></e>'
    )
    assert pair.answer == ANSWER


def test_has_call_columns():
    assert (
        has_call_columns(["Ticker", "Transcript"])
        and has_call_columns(["speaker", "content"])
        and has_call_columns(["structured_content"])
    )
    assert not has_call_columns(["question", "answer"])


def test_interleaved_turn_rows_are_grouped_by_call():
    table = [{"Ticker": ticker, "gvkey": ticker[0], **turn} for turn in TURNS for ticker in ("AAA", "BBB")]
    pairs = [pair for call in read_table_calls(table, "t.csv") for pair in pair_call(call)]
    assert [(pair.ticker, pair.extra, pair.question) for pair in pairs] == [
        ("AAA", {"gvkey": "A"}, QUESTION),
        ("BBB", {"gvkey": "B"}, QUESTION),
    ]


def test_turn_rows_beyond_buffer_limit_are_rejected(monkeypatch):
    monkeypatch.setattr(table_calls, "_MAX_BUFFERED_ROWS", len(TURNS))
    table = [{"ticker": ticker, **turn} for ticker in ("AAA", "BBB", "AAA") for turn in TURNS]
    with pytest.raises(SidestepError, match="sort the table by call"):
        list(read_table_calls(table, "t.csv"))


@pytest.mark.parametrize("serialize", [json.dumps, repr])
def test_serialized_turn_list_is_parsed(serialize):
    (call,) = read_table_calls([{"symbol": "LKFM", "structured_content": serialize(TURNS)}], "t.csv")
    assert [(pair.ticker, pair.answer) for pair in pair_call(call)] == [("LKFM", ANSWER)]


def test_word_level_rows_are_joined():
    table = [
        {"token": word.rstrip(".?"), "speaker": turn["speaker"], "punctuation": word[len(word.rstrip(".?")) :]}
        for turn in TURNS
        for word in turn["text"].split()
    ]
    (call,) = read_table_calls(table, "t.nlp")
    assert [(pair.question, pair.answer) for pair in pair_call(call)] == [(QUESTION, ANSWER)]


def test_invalid_row_raises_after_valid_rows_are_yielded():
    calls = []
    with pytest.raises(SidestepError, match=r"t.csv: 1 of 3 calls failed; call 2: no speakers"):
        calls.extend(
            read_table_calls([{"id": n, "text": text} for n, text in enumerate([CALL, "Nothing.", CALL], 1)], "t.csv")
        )
    assert [call.call_id for call in calls] == ["1", "3"]
