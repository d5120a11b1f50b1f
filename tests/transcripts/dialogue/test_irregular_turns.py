"""Irregularities of real calls: requests to repeat, confirmations, and labels or titles inside a paragraph."""

import io

import pytest

import sidestep
from tests.transcripts.sample_call import ANSWER, OPENING, QUESTION, read_exchanges

EXCHANGE = f"Ada Quill: {QUESTION}\nNora Halvorsen: {ANSWER}\n"
SECOND_QUESTION = "How much of the pulp that you buy next year is already hedged?"
SECOND_ANSWER = "About half of it is hedged until June."
SECOND_EXCHANGE = f"Ben Orr: {SECOND_QUESTION}\nNora Halvorsen: {SECOND_ANSWER}"


@pytest.mark.parametrize(
    "request_line",
    ["Nora Halvorsen: I didn't follow.", "Nora Halvorsen: I don't get you.", "Operator: Ada, please speak up."],
)
def test_request_to_repeat_is_not_an_answer(request_line):
    opening = "And the paper segment, how did the margin there..."
    assert read_exchanges(f"Ada Quill: {opening}\n{request_line}\n{EXCHANGE}") == [(f"{opening}\n{QUESTION}", ANSWER)]


@pytest.mark.parametrize("reply", ["Yes.", "We will see most of it this year."])
def test_confirmation_without_question_mark_is_a_pair(reply):
    confirmation = "Got it. So this year we will see that benefit."
    exchanges = read_exchanges(f"{EXCHANGE}Ada Quill: {confirmation}\nNora Halvorsen: {reply}")
    assert exchanges == [(QUESTION, ANSWER), (confirmation, reply)]


def test_next_question_does_not_resume_an_interrupted_one():
    session = (
        "Ada Quill: Why was the rebate higher than it was in...\nNora Halvorsen: It depends on the volume.\n"
        f"Ada Quill: Secondly, what is the tax rate?\nNora Halvorsen: {ANSWER}"
    )
    assert [answer for _, answer in read_exchanges(session)] == ["It depends on the volume.", ANSWER]


@pytest.mark.parametrize(
    "introduction",
    [
        "Operator: Our next question comes from Ben Orr: from Kestrel Research.\n" + SECOND_EXCHANGE,
        "Operator: Ben Orr, Kestrel Research.\n" + SECOND_EXCHANGE,
        "Operator: We'll move on to Ben Orr with Kestrel Research. " + SECOND_EXCHANGE.replace("Orr:", "Orr"),
    ],
)
def test_irregular_introduction_is_read_without_warning(introduction):
    pairs = sidestep.extract(io.BytesIO(f"{OPENING}{EXCHANGE}{introduction}".encode()))
    assert [(pair.analyst, pair.question) for pair in pairs] == [("Ada Quill", QUESTION), ("Ben Orr", SECOND_QUESTION)]
    assert not pairs.warnings


def test_long_question_under_the_operator_label_is_not_procedural():
    question = "Do you expect the growth of the paper segment to continue" + ", and then to rise again" * 5 + "?"
    exchanges = read_exchanges(f"{EXCHANGE}Operator: {question}\nNora Halvorsen: {SECOND_ANSWER}")
    assert exchanges == [(QUESTION, ANSWER), (question, SECOND_ANSWER)]


def test_annotation_is_not_a_speaker():
    session = EXCHANGE.replace(": ", ":\n[Interpreted] ") * 3
    pairs = sidestep.extract(io.BytesIO(f"{OPENING}{session}".encode()))
    assert {(pair.analyst, pair.respondents) for pair in pairs} == {("Ada Quill", "Nora Halvorsen")}


def test_running_title_inside_paragraphs_is_removed():
    title = "Larkfield Mills Second Quarter 2024 Earnings Call"
    starts = [f"{ANSWER} " * 7 + f"We {verb}" for verb in ("like", "expect", "welcome", "track", "model")]
    session = "\n".join(f"Ada Quill: {QUESTION}\nNora Halvorsen: {start} {title} that." for start in starts)
    assert [answer for _, answer in read_exchanges(session)] == [f"{start} that." for start in starts]
