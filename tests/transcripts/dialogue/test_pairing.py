from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidestep.records import Call, Role, Turn
from sidestep.transcripts import is_pleasantry, pair_call
from tests.transcripts.sample_call import (
    ANSWER,
    CALL,
    OPENING,
    QUESTION,
    read_document_calls,
    read_exchanges,
    read_pairs,
)

ADDITION = "We expect to hold that level through the second half."
FOLLOW_UP = "And how much will you spend on the new mill this year?"


def test_answer_includes_every_executive_reply():
    session = f"Ada Quill: {QUESTION}\nNora Halvorsen: {ANSWER}\nIvo Brandt: {ADDITION}"
    assert read_exchanges(session) == [(QUESTION, f"{ANSWER}\n{ADDITION}")]
    assert read_exchanges(session, answers="first") == [(QUESTION, ANSWER)]


@pytest.mark.parametrize("remark", ["Okay.", "Got it, thanks, Nora.", "That's very helpful.", "Quite a jump."])
def test_an_analysts_remark_does_not_end_the_answer(remark):
    session = f"Ada Quill: {QUESTION}\nNora Halvorsen: {ANSWER}\nAda Quill: {remark}\nNora Halvorsen: {ADDITION}"
    assert read_exchanges(session) == [(QUESTION, f"{ANSWER}\n{ADDITION}")]


def test_greetings_and_connection_checks_yield_no_pair():
    session = f"""
        Ada Quill: Hi, good morning. Can you hear me?
        Nora Halvorsen: Yes, we can. Good morning, Ada.
        Ada Quill: {QUESTION}
        Nora Halvorsen: {ANSWER}
        Ada Quill: Can I ask one more?
        Nora Halvorsen: Yes.
        Ada Quill: {FOLLOW_UP}
        Nora Halvorsen: About $40 million.
    """
    assert read_exchanges(session) == [(QUESTION, ANSWER), (FOLLOW_UP, "About $40 million.")]


@pytest.mark.parametrize(
    "request_", ["Sorry, could you repeat that?", "For the quarter?", "I didn't catch the question."]
)
def test_a_request_to_repeat_neither_ends_nor_starts_a_pair(request_):
    session = (
        f"Ada Quill: {QUESTION}\nNora Halvorsen: {request_}\nAda Quill: The paper margin.\nNora Halvorsen: {ANSWER}"
    )
    assert read_exchanges(session) == [(f"{QUESTION}\nThe paper margin.", ANSWER)]


def test_a_hand_off_is_not_the_answer():
    text = f"{OPENING}Ada Quill: {QUESTION}\nNora Halvorsen: Ivo, do you want to take that?\nIvo Brandt: {ANSWER}"
    (pair,) = read_pairs(text, answers="first")
    assert (pair.question, pair.answer, pair.respondents) == (QUESTION, ANSWER, "Ivo Brandt")


@pytest.mark.parametrize(
    "reply",
    [
        "No.",
        "Yes.",
        "No comment.",
        "Thanks, Ada, we don't disclose that.",
        "I appreciate the question, but no.",
        "I'll leave it at that.",
        "Why don't I get back to you.",
        "We have nothing more to add.",
        "We look forward to sharing that in May.",
    ],
)
def test_short_replies_are_answers(reply):
    assert read_exchanges(f"Ada Quill: Will you raise prices again?\nNora Halvorsen: {reply}") == [
        ("Will you raise prices again?", reply)
    ]


def test_a_question_needs_no_question_mark():
    question = "Maybe talk about the paper margin."
    session = f"Ada Quill: {FOLLOW_UP}\nNora Halvorsen: {ADDITION}\nAda Quill: {question}\nNora Halvorsen: {ANSWER}"
    assert read_exchanges(session) == [(FOLLOW_UP, ADDITION), (question, ANSWER)]


def test_the_operator_can_interrupt_without_losing_the_answer():
    session = f"Ada Quill: {QUESTION}\nOperator: Sorry to interrupt, please use your handset.\nNora Halvorsen: {ANSWER}"
    assert read_exchanges(session) == [(QUESTION, ANSWER)]


@pytest.mark.parametrize("words", ["Thank you. One moment, please.", "We lost the management. They are back now."])
def test_operator_turn_keeps_unanswered_exchange_open(words):
    assert read_exchanges(f"Ada Quill: {QUESTION}\nOperator: {words}\nNora Halvorsen: {ANSWER}") == [(QUESTION, ANSWER)]


def test_an_executive_adds_to_the_answer_after_the_operators_thanks():
    session = f"Ada Quill: {QUESTION}\nNora Halvorsen: {ANSWER}\nOperator: Thank you.\nIvo Brandt: {ADDITION}"
    assert read_exchanges(session) == [(QUESTION, f"{ANSWER}\n{ADDITION}")]


@pytest.mark.parametrize(
    ("before", "analyst"),
    [
        ("", None),
        ("Bo Lindgren, Coldwater. ", "Bo Lindgren"),
        ("We go next to Bo Lindgren with Coldwater. ", "Bo Lindgren"),
    ],
)
def test_question_in_operator_turn_is_paired(before, analyst):
    session = f"Ada Quill: {QUESTION}\nNora Halvorsen: {ANSWER}\nOperator: {before}{FOLLOW_UP}\nIvo Brandt: {ADDITION}"
    _, pair = read_pairs(OPENING + session)
    assert (pair.analyst, pair.question, pair.answer) == (analyst, FOLLOW_UP, ADDITION)


def test_procedural_operator_question_yields_no_pair():
    call = "The next question is from Bo Lindgren of Coldwater. Could you check whether your phone is muted?"
    session = (
        f"Ada Quill: {QUESTION}\nNora Halvorsen: {ANSWER}\nOperator: {call}\nNora Halvorsen: We can try him later."
    )
    assert read_exchanges(session) == [(QUESTION, ANSWER)]


def test_interrupted_question_is_merged():
    session = f"""
        Ada Quill: You gave a margin for the paper segment in May of, what was it --
        Nora Halvorsen: 29%.
        Ada Quill: {QUESTION}
        Nora Halvorsen: {ANSWER}
    """
    ((question, answer),) = read_exchanges(session)
    assert question.endswith(f"--\n{QUESTION}") and answer == f"29%.\n{ANSWER}"


def test_sign_off_is_not_a_question():
    remark = "I see, and it sounds as if the mill has a long run ahead of it in any case. Appreciate the time."
    session = f"Ada Quill: {QUESTION}\nNora Halvorsen: {ANSWER}\nAda Quill: {remark}\nNora Halvorsen: {ADDITION}"
    assert read_exchanges(session) == [(QUESTION, f"{ANSWER}\n{ADDITION}")]


def test_an_unnamed_attendee_is_one_person_until_the_operator_speaks():
    remark = "And we have the debt, which we saw going up a bit, so that might peak soon for the mill."
    session = f"Unknown Attendee: {QUESTION}\nNora Halvorsen: {ANSWER}\n"
    session += f"Unknown Attendee: {remark}\nNora Halvorsen: {ADDITION}"
    assert read_exchanges(session) == [(QUESTION, ANSWER), (remark, ADDITION)]


def test_two_unidentified_speakers_in_a_row_are_two_people():
    assert read_exchanges(f"Unidentified Speaker: {QUESTION}\nUnidentified Speaker: {ANSWER}") == [(QUESTION, ANSWER)]


def test_questions_relayed_by_executive_are_paired():
    remarks = " ".join([ADDITION] * 20)
    pairs = read_pairs(
        "Operator: Welcome to the call.\n"
        f"Nora Halvorsen: {remarks} The first question is from the web. {QUESTION}\n"
        f"Ivo Brandt: {ANSWER}\nNora Halvorsen: {FOLLOW_UP}\nIvo Brandt: {ADDITION}"
    )
    assert [pair.answer for pair in pairs] == [ANSWER, ADDITION]


@pytest.mark.parametrize(
    "ending",
    [
        " Operator, next question, please.",
        " Thank you all for joining us today. It was a fine quarter for everyone at the mill.",
        "\nIvo Brandt: In closing, it was a fine quarter for everyone at the mill.",
        "\nOperator: There are no further questions.\nNora Halvorsen: It was a fine quarter for everyone at the mill.",
    ],
)
def test_transitions_and_closing_remarks_are_stripped(ending):
    assert read_exchanges(f"Ada Quill: {QUESTION}\nNora Halvorsen: {ANSWER} {ADDITION}{ending}") == [
        (QUESTION, f"{ANSWER} {ADDITION}")
    ]


def test_a_deferral_at_the_end_of_the_last_answer_is_kept():
    answer = f"{ANSWER} {ADDITION} We look forward to updating you on that in May."
    assert read_exchanges(f"Ada Quill: {QUESTION}\nNora Halvorsen: {answer}") == [(QUESTION, answer)]


def test_questions_relayed_by_host_are_paired():
    pairs = read_pairs(
        "Wen Tallis: Welcome to our call. Nora will start.\n"
        "Nora Halvorsen: Revenue grew 4%, and we opened the new mill on time.\n"
        f"Wen Tallis: Thanks, Nora. The first question is from Ada Quill of Northgale. {QUESTION}\n"
        f"Nora Halvorsen: {ANSWER}\n"
        f"Wen Tallis: The next question is from the web. {FOLLOW_UP}\nNora Halvorsen: {ADDITION}"
    )
    assert [(pair.analyst, pair.answer) for pair in pairs] == [("Ada Quill", ANSWER), (None, ADDITION)]
    assert pairs[0].question.endswith(QUESTION) and pairs[1].question.endswith(FOLLOW_UP)


def test_self_answered_questions_in_one_turn_are_split():
    answer = f"{ANSWER} {ADDITION} That is what we planned for when the year began."
    speech = f"The first question is from the web. {QUESTION} {answer} "
    speech += f"The next question is from the web. {FOLLOW_UP} {answer}"
    pairs = read_pairs(f"Operator: Welcome to the call.\nNora Halvorsen: Revenue grew.\nQ&A\nNora Halvorsen: {speech}")
    assert [(pair.question.rpartition(". ")[2], pair.answer) for pair in pairs] == [
        (QUESTION, answer),
        (FOLLOW_UP, answer),
    ]


def test_mislabelled_question_is_assigned_to_introduced_analyst():
    question = f"Good morning, and thanks for taking my question, which is on paper. {QUESTION}"
    opening = OPENING.replace("We can take questions.", " ".join([ADDITION] * 20))
    (pair,) = read_pairs(f"{opening}Nora Halvorsen: {question}\nIvo Brandt: {ANSWER}")
    assert (pair.analyst, pair.question, pair.answer) == ("Ada Quill", question, ANSWER)


def test_operator_introduction_is_not_a_question():
    session = f"Nora Halvorsen: Before that, the mill opened in May.\nAda Quill: {QUESTION}\nNora Halvorsen: {ANSWER}"
    assert read_exchanges(session) == [(QUESTION, ANSWER)]


def test_a_call_with_no_questions_has_no_pairs():
    assert read_pairs("Operator: Welcome to the call.\nNora Halvorsen: Why did we grow? Paper did well. Goodbye.") == []


def test_ids_depend_on_text_and_not_on_source():
    (call,) = read_document_calls(CALL)
    ((first,), (renamed,)) = pair_call(call), pair_call(replace(call, source="other.pdf", extra={"gvkey": "007"}))
    assert (first.id, first.call_id) == (renamed.id, renamed.call_id) and renamed.extra == {"gvkey": "007"}
    assert read_pairs(CALL.replace("4%", "5%"))[0].call_id != first.call_id


def test_stated_roles_and_sections_are_trusted():
    turns = [
        Turn("Ada Quill", FOLLOW_UP, role=Role.ANALYST, in_qa=False),
        Turn("Nora Halvorsen", ADDITION, role=Role.MANAGEMENT, in_qa=False),
        Turn("Nora Halvorsen", QUESTION, role=Role.ANALYST, in_qa=True),
        Turn("Ada Quill", ANSWER, role=Role.MANAGEMENT, in_qa=True),
    ]
    assert [(pair.question, pair.answer) for pair in pair_call(Call(turns))] == [(QUESTION, ANSWER)]


def test_is_pleasantry():
    assert is_pleasantry("Great, thanks so much. Good luck with the quarter.")
    assert not is_pleasantry("Thanks. And for Europe?")


phrases = st.sampled_from(
    [
        QUESTION,
        ANSWER,
        "Okay.",
        "Yes.",
        "Could you repeat that?",
        "The next question is from Ada Quill.",
        "",
        "?",
        "Thank you all.",
    ]
)
turns = st.builds(
    Turn,
    st.sampled_from([None, "Operator", "Ada Quill", "Nora Halvorsen", "Speaker 1", "Unknown Speaker", "."]),
    st.lists(phrases, max_size=3).map(" ".join),
    role=st.none() | st.sampled_from(Role),
    in_qa=st.none() | st.booleans(),
)


@given(st.lists(turns, max_size=12))
def test_pairs_are_verbatim_and_numbered_consecutively(turns):
    pairs = pair_call(Call(turns))
    assert [pair.position for pair in pairs] == list(range(1, len(pairs) + 1))
    for pair in pairs:
        assert pair.question.strip() and (pair.answer.strip() or "?" in pair.question)
        for piece in f"{pair.question}\n{pair.answer}".split("\n"):
            assert any(piece in turn.text for turn in turns)
