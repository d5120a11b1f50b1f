import pytest

from sidestep.records import Role
from sidestep.transcripts import explain_roles, find_unmatched_names, pair_call
from sidestep.transcripts.person_names import NameIndex
from tests.transcripts.sample_call import ANSWER, CALL, OPENING, QUESTION, read_document_calls


def get_roles_by_name(document):
    return {speaker.name: speaker.role for speaker in explain_roles(read_document_calls(document)[0])}


def test_explain_roles_returns_role_and_reason(example_transcript):
    speakers = {speaker.name: speaker for speaker in explain_roles(example_transcript)}
    assert [speaker.role for speaker in speakers.values()].count(Role.ANALYST) == 8
    assert (speakers["Operator"].role, speakers["Imogen Vasquez-Thorne"].role) == (Role.OPERATOR, Role.HOST)
    analyst = speakers["Delphine Okonkwo"]
    assert analyst.reason.startswith("is called on by name") and (analyst.firm, analyst.turn_count) == (
        "Larkspur Securities",
        2,
    )
    assert "is listed with the company" in speakers["Anders Kilbride"].reason


def test_override_matches_surname_case_insensitively():
    (call,) = read_document_calls(CALL)
    overrides = {"QUILL": Role.MANAGEMENT, "Nobody": Role.ANALYST}
    assert pair_call(call, roles=overrides) == []
    assert explain_roles(call, roles=overrides)[-1].reason == "you said so"
    assert find_unmatched_names(call, overrides) == ["Nobody"]


def test_ambiguous_title_casts_no_vote():
    turns = [
        {"speaker": "Operator", "title": "Operator", "content": "Our first question comes from Ada Quill."},
        {"speaker": "Ada Quill", "title": "Managing Director", "content": QUESTION},
        {"speaker": "Nora Halvorsen", "title": "Managing Director", "content": ANSWER},
    ]
    assert list(get_roles_by_name({"transcript": turns}).values()) == [Role.OPERATOR, Role.ANALYST, Role.MANAGEMENT]


def test_dialogue_votes_outweigh_wrong_participant_list():
    lists = "Executives\nNora Halvorsen - CEO\nAda Quill\nAnalysts\nBo Lindgren - Coldwater\n"
    assert get_roles_by_name(lists + CALL)["Ada Quill"] is Role.ANALYST


def test_hosting_broker_is_not_first_questioner():
    welcome = "Rui Sandoval: On behalf of Coldwater Securities, we welcome you all. Nora, would you begin?\nNora"
    text = OPENING.replace("Nora", welcome, 1)
    for analyst in ("Ada Quill", "Rui Sandoval"):
        text += f"{analyst}: {QUESTION}\nNora Halvorsen: {ANSWER}\nOperator: The next question is from Rui Sandoval.\n"
    assert [pair.analyst for pair in pair_call(read_document_calls(text)[0])] == ["Ada Quill", "Rui Sandoval"]


@pytest.mark.parametrize(
    ("spelling", "expected"),
    [
        ("Dr. NORA HALVORSEN", "Nora J. Halvorsen"),
        ("N. Halvorsen", "Nora J. Halvorsen"),
        ("Ben Muller", "Benjamin Müller"),
        ("Nils Halvorsen", "Nils Halvorsen"),
        ("Halvorsen", None),
        ("Nadia Halvorsen", None),
    ],
)
def test_name_index_matches_spelling_variants(spelling, expected):
    names = ["Nora J. Halvorsen", "Benjamin Müller"] + ["Nils Halvorsen"] * (spelling != "N. Halvorsen")
    assert NameIndex(names).find_name(spelling) == expected
