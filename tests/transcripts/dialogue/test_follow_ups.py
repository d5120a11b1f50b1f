"""`Pair.follows` and `Pair.answer_turns`. The speakers are fictional."""

import pytest

from sidestep.records import Call, Role, Turn
from sidestep.transcripts import pair_call

QUESTION = "What was the gross margin on pumps this quarter?"
ANSWER = "It was 41%, up two points on the year."
ADDITION = "We expect to hold that level through the second half."
HANDOVER = Turn("Operator", "We will go to our next caller.", role=Role.OPERATOR, in_qa=True)


def build_question(speaker):
    return Turn(speaker, QUESTION, role=Role.ANALYST, in_qa=True)


def build_reply(speaker="Nora Halvorsen", text=ANSWER):
    return Turn(speaker, text, role=Role.MANAGEMENT, in_qa=True)


def build_exchange(speaker):
    return [build_question(speaker), build_reply()]


ADA, BEN, UNNAMED = map(build_exchange, ("Ada Quill", "Ben Tolliven", "Unidentified Analyst"))


@pytest.mark.parametrize(
    ("turns", "expected_positions"),
    [
        pytest.param([*ADA], [None], id="single pair"),
        pytest.param([*ADA, *ADA, *ADA, *BEN, *BEN], [None, 1, 2, None, 4], id="two runs"),
        pytest.param([*ADA, HANDOVER, *BEN, HANDOVER, *ADA], [None, None, None], id="analyst returns later"),
        pytest.param([*ADA, BEN[0], HANDOVER, *ADA], [None, None, None], id="unanswered analyst in between"),
        pytest.param([HANDOVER, *UNNAMED, *UNNAMED, HANDOVER, *UNNAMED], [None, 1, None], id="unnamed analysts"),
        pytest.param([*UNNAMED, *UNNAMED], [None, None], id="unnamed analysts without an operator"),
    ],
)
def test_follows_links_consecutive_pairs_of_one_analyst(turns, expected_positions):
    pairs = pair_call(Call(turns))
    assert [pair.follows for pair in pairs] == [position and pairs[position - 1].id for position in expected_positions]


def test_answer_turns_slice_the_answer_by_speaker():
    replies = [build_reply(), build_reply(text=ADDITION), build_reply("Ivo Brandt", ADDITION), build_reply()]
    (pair,) = pair_call(Call([build_question("Ada Quill"), *replies]))
    assert [(turn.speaker, pair.answer[turn.start : turn.end]) for turn in pair.answer_turns] == [
        ("Nora Halvorsen", f"{ANSWER}\n{ADDITION}"),
        ("Ivo Brandt", ADDITION),
        ("Nora Halvorsen", ANSWER),
    ]
    assert pair.find_respondent(pair.answer.rindex(ADDITION)) == "Ivo Brandt"
