"""The example call yields the same pairs in every layout."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidestep.transcripts import pair_call
from tests.transcripts.document_builders import build_pdf, wrap_lines
from tests.transcripts.layouts import LAYOUTS, annotate_turns, render_layout
from tests.transcripts.sample_call import ANSWER, CALL, OPENING, QUESTION, read_document_calls, read_pairs

NAMELESS = {"Q: and A:"}


def normalize_pairs(pairs):
    return [(re.sub(r"\W", "", pair.question), re.sub(r"\W", "", pair.answer)) for pair in pairs]


def test_example_has_expected_pairs_and_metadata(example_transcript):
    pairs = pair_call(example_transcript)
    assert [pair.position for pair in pairs] == list(range(1, 16))
    assert (example_transcript.company, example_transcript.ticker) == ("Harrowgate Cold Systems, Inc.", "HGCS")
    assert (example_transcript.date, example_transcript.year, example_transcript.quarter) == ("2025-10-28", 2025, 3)
    assert (pairs[0].analyst, pairs[0].analyst_firm) == ("Delphine Okonkwo", "Larkspur Securities")
    assert pairs[4].respondents == "Tobias Renwick; Anders Kilbride"
    assert "6,200 units" in pairs[6].answer and "selling hours" in pairs[6].answer
    assert pairs[-1].answer.endswith("we know how to integrate them.")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_pairs(example_transcript, layout):
    pairs = read_pairs(render_layout(layout, annotate_turns(example_transcript)))
    assert normalize_pairs(pairs) == normalize_pairs(pair_call(example_transcript))
    if layout not in NAMELESS:
        assert [pair.analyst for pair in pairs] == [pair.analyst for pair in pair_call(example_transcript)]


@pytest.mark.parametrize(
    "label",
    [
        "ADA QUILL, ANALYST, NORTHGALE CAPITAL: ",
        "Ada Quill (Northgale Capital): ",
        "Ada Quill -- Northgale Capital -- Analyst\n",
        "Ada Quill\nAnalyst, Northgale Capital Q\n",
        "Ada Quill,  Northgale Capital, Research Division - Senior Analyst   [4]\n",
        "Q - Ada Quill\n",
        "Unidentified Analyst: ",
        "Analysts - Senior Analyst\n",
    ],
)
def test_the_analyst_and_firm_come_from_the_label_or_the_introduction(label):
    (pair,) = read_pairs(f"{OPENING}{label}{QUESTION}\nNora Halvorsen: {ANSWER}")
    assert (pair.analyst, pair.analyst_firm.title(), pair.question) == ("Ada Quill", "Northgale Capital", QUESTION)


@pytest.mark.parametrize(
    "line", ["Paper Segment", "Gross Margin: up two points, as I said.", "Note: we round these.", "Q3: about the same."]
)
def test_heading_in_answer_is_not_a_label(line):
    (pair,) = read_pairs(CALL.replace(ANSWER, f"{ANSWER}\n{line}\nWe expect the same of the next one."))
    assert line in pair.answer and pair.respondents == "Nora Halvorsen"


@pytest.mark.parametrize("label", ["Nora Halvorsen Chief Executive Officer\n", "Nora Halvorsen CEO: "])
def test_title_without_delimiter_is_split_from_name(label):
    (pair,) = read_pairs(f"{OPENING}Ada Quill: {QUESTION}\n{label}{ANSWER}")
    assert (pair.respondents, pair.answer) == ("Nora Halvorsen", ANSWER)


@pytest.mark.parametrize(
    "name", ["Ada Page", "Ada An", "Ada de los Quill", "Ada van 't Quill", "Ada deQuill", 'Ada "Addie" Quill']
)
@pytest.mark.parametrize("mark", [": ", "\n"])
def test_unusual_names_are_recognized(name, mark):
    (pair,) = read_pairs(CALL.replace("Ada Quill", name).replace(": ", mark))
    assert (pair.analyst, pair.question) == (name.replace('"Addie" ', ""), QUESTION)


def test_label_after_unterminated_sentence_is_detected():
    session = (
        f"Ada Quill, Northgale\n{QUESTION}\nNora Halvorsen, CEO\n{ANSWER[:-1]}\nBo Lindgren, Coldwater\n{QUESTION}"
    )
    pairs = read_pairs(f"{session}\nNora Halvorsen, CEO\n{ANSWER}")
    assert [pair.analyst for pair in pairs] == ["Ada Quill", "Bo Lindgren"]


def test_firm_line_under_name_is_not_a_label():
    reply = f"Nora Halvorsen\n{ANSWER}\n"
    labels = ["Ada Quill", "Northgale Capital", "Ada Quill\nNorthgale Capital"]
    pairs = read_pairs(
        "Operator\nWelcome to the call.\n" + "".join(f"{label}\n{QUESTION}\n{reply}" for label in labels)
    )
    assert (pairs[-1].analyst, pairs[-1].analyst_firm) == ("Ada Quill", "Northgale Capital")


def test_uppercase_transcript_is_read(example_transcript):
    text = "\n".join(wrap_lines(render_layout("Capital IQ", annotate_turns(example_transcript)).decode(), 100)).upper()
    actual = normalize_pairs(read_pairs(text))
    assert len(actual) == 15 and actual[0] == tuple(
        part.upper() for part in normalize_pairs(pair_call(example_transcript))[0]
    )


def test_an_interruption_in_the_middle_of_a_line_starts_a_turn():
    (pair,) = read_pairs(f"{OPENING}Ada Quill: {QUESTION} Nora Halvorsen: {ANSWER}\nAda Quill: Thank you.")
    assert (pair.question, pair.answer) == (QUESTION, ANSWER)


def test_unnamed_components_are_deduplicated():
    parts = [
        ("Question and Answer Operator Message", "Operator", "Our first question comes from Ada Quill with Northgale."),
        ("Question", "Analysts - Senior Analyst", QUESTION),
        ("Answer", "Executives - CFO", f"{ANSWER}\nYes."),
    ]
    (pair,) = read_pairs("\n".join(f"{kind}\n" + f"{label}\n{text}\n\n" * 2 for kind, label, text in parts))
    assert (pair.analyst, pair.respondents, pair.question, pair.answer) == (
        "Ada Quill",
        "CFO",
        QUESTION,
        f"{ANSWER}\nYes.",
    )


@pytest.mark.parametrize(
    "boilerplate",
    ["Disclaimer\nNothing here is advice.", "Copyright © 2024 Larkfield Mills.\nNothing here is advice."],
)
def test_boilerplate_is_excluded_from_last_answer(boilerplate):
    (pair,) = read_pairs(f"{OPENING}Ada Quill: {QUESTION}\nNora Halvorsen: {ANSWER}\n{boilerplate}")
    assert pair.answer == ANSWER


def test_footers_are_removed_from_copied_pdf_text(example_transcript):
    lines = render_layout("bare, wrapped", annotate_turns(example_transcript)).decode().splitlines()
    for page, index in enumerate(range(len(lines) - 9, 10, -30)):
        lines[index:index] = ["Printed for Northgale", f"Page {20 - page} of 20"]
    assert normalize_pairs(read_pairs("\n".join(lines))) == normalize_pairs(pair_call(example_transcript))


@pytest.mark.parametrize("has_titles", [True, False])
def test_multi_call_file_is_split(has_titles):
    titles = [f"Larkfield Mills Q{quarter} 2024 Earnings Call\n" * has_titles for quarter in (1, 2, 3)]
    calls = read_document_calls("".join(title + CALL.replace("31%", f"3{n}%") for n, title in enumerate(titles)))
    assert [[pair.answer[7:10] for pair in pair_call(call)] for call in calls] == [["30%"], ["31%"], ["32%"]]
    assert [call.quarter for call in calls] == ([1, 2, 3] if has_titles else [2, 2, 2])


@given(
    st.sampled_from(["\n", "\r\n", "\r", "\n\n", " \n\t"]), st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"])
)
def test_pairs_are_independent_of_newline_and_encoding(newline, encoding):
    text = CALL.replace("'", "’")
    assert read_pairs(text.replace("\n", newline).encode(encoding)) == read_pairs(text)


name_words = st.from_regex(r"[BDGKZ][aeiou][lrn][bkz][aoy]", fullmatch=True)


@given(
    st.lists(name_words, min_size=4, max_size=4, unique_by=lambda word: word[:2]), st.sampled_from([": ", "^ ", "\n"])
)
def test_generated_names_are_recognized_with_each_delimiter(words, mark):
    analyst, executive = " ".join(words[:2]), " ".join(words[2:])
    (pair,) = read_pairs(CALL.replace("Ada Quill", analyst).replace("Nora Halvorsen", executive).replace(": ", mark))
    assert (pair.analyst, pair.respondents, pair.question, pair.answer) == (analyst, executive, QUESTION, ANSWER)


def test_watermarks_and_footnotes_are_removed(example_transcript):
    lines = wrap_lines(render_layout("bare", annotate_turns(example_transcript)).decode(), 110)
    pages = []
    for start in range(0, len(lines), 40):
        speech = [(60, 740 - 13 * number, line) for number, line in enumerate(lines[start : start + 40])]
        note = [
            (60, 90, f"1 Adjusted figures leave out {chr(65 + start % 26)} costs,", 6),
            (60, 82, f"{chr(65 + start % 26)} too.", 6),
        ]
        pages.append([(5, 610, "DRAFT"), *speech, *note])
    assert normalize_pairs(read_pairs(build_pdf(pages))) == normalize_pairs(pair_call(example_transcript))


@pytest.mark.parametrize(("question", "answer"), [("Q1: ", "A1: "), ("Q. ", "A. "), ("Question: ", "Answer: ")])
def test_marker_only_labels_are_paired(question, answer):
    (pair,) = read_pairs(f"{question}{QUESTION}\n{answer}{ANSWER}")
    assert (pair.question, pair.answer) == (QUESTION, ANSWER)
