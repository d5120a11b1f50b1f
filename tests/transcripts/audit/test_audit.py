"""The audit's warnings, failures and alternative readings, and the faults that led to them."""

import json

import pytest

import sidestep
from sidestep.transcripts import audit_call
from sidestep.transcripts.vocabulary import join_split_words
from tests.transcripts.document_builders import build_pdf, wrap_lines
from tests.transcripts.sample_call import ANSWER, CALL, OPENING, QUESTION, read_document_calls, read_exchanges

INTRODUCTION = "Operator: Our next question comes from Ben Orr with Coldwater Partners."
SECOND_QUESTION = "When do you expect the new mill to reach its full output?"
SECOND_ANSWER = "We expect full output by the end of June."
FIRST_EXCHANGE = f"Ada Quill: {QUESTION}\nNora Halvorsen: {ANSWER}\n"
SECOND_EXCHANGE = f"{INTRODUCTION}\nBen Orr: {SECOND_QUESTION}\nNora Halvorsen: {SECOND_ANSWER}\n"
EXPECTED_PAIRS = [("Ada Quill", QUESTION, ANSWER), ("Ben Orr", SECOND_QUESTION, SECOND_ANSWER)]


def audit_document(document):
    (call,) = read_document_calls(document)
    return audit_call(call)


def list_pairs(audit):
    return [(pair.analyst, pair.question, pair.answer) for pair in audit.pairs]


def draw_page(text):
    return [(70, 740 - 13 * index, line) for index, line in enumerate(wrap_lines(text.strip(), 90))]


def test_dropped_text_has_a_reason():
    audit = audit_document(f"{OPENING}{FIRST_EXCHANGE}Ada Quill: Great, thank you.\n{SECOND_EXCHANGE}")
    assert [(each.speaker, each.reason) for each in audit.dropped] == [
        ("Operator", "moderates the call"),
        ("Ada Quill", "thanks, greeting or connection check"),
        ("Operator", "moderates the call"),
    ]
    assert (list_pairs(audit), audit.warnings, audit.failures) == (EXPECTED_PAIRS, [], [])


@pytest.mark.parametrize(
    "label",
    [
        "Coldwater Partners (Ben Orr):",
        "ben orr:",
        "BenOrr:",
        "Ben Orr - Coldwater Partners",
        "Nora Halvorsen:",
        "Operator:",
    ],
)
def test_irregular_or_wrong_label_is_repaired(label):
    audit = audit_document(OPENING + FIRST_EXCHANGE + SECOND_EXCHANGE.replace("Ben Orr:", label))
    assert (list_pairs(audit), audit.warnings) == (EXPECTED_PAIRS, [])


def test_unanswered_question_is_kept_with_a_warning():
    audit = audit_document(f"{OPENING}Ada Quill: {QUESTION}\n{SECOND_EXCHANGE}")
    assert list_pairs(audit) == [("Ada Quill", QUESTION, ""), EXPECTED_PAIRS[1]]
    assert str(audit.warnings[0]).startswith("fiction.txt: pair 1: no reply was found")


def test_label_inside_a_json_turn_warns_the_python_caller(tmp_path):
    turns = [dict(zip(("speaker", "text"), line.split(": "), strict=True)) for line in CALL.splitlines()]
    turns[-2]["text"] += f" Ben Orr: {SECOND_ANSWER}"
    (path := tmp_path / "call.json").write_text(json.dumps(turns))
    with pytest.warns(UserWarning, match=r"call.json: pair 1: a speaker label is inside .*Ben Orr"):
        pairs = sidestep.extract(path)
    assert [(warning.call_id, warning.position) for warning in pairs.warnings] == [(pairs[0].call_id, 1)]


def test_page_without_text_is_a_failure_and_no_pair_spans_it():
    before = f"{OPENING}{FIRST_EXCHANGE}Ada Quill: And what do you expect for the next year?"
    audit = audit_document(
        build_pdf([draw_page(before), [], draw_page(f"Nora Halvorsen: It is 4%.\n{SECOND_EXCHANGE}")])
    )
    assert list_pairs(audit) == EXPECTED_PAIRS
    assert "after pair 1: page 2 has no text layer" in str(*audit.failures)


def test_word_fragments_are_a_failure():
    fragments = "whethe tha marg com fro che sod whe expe " * 6
    audit = audit_document(f"{OPENING}{FIRST_EXCHANGE}{INTRODUCTION}\nBen Orr: {fragments}?\n{SECOND_EXCHANGE}")
    assert list_pairs(audit) == EXPECTED_PAIRS
    assert "is not English words" in str(*audit.failures)


def test_next_question_is_an_answer_if_it_is_the_only_reply():
    exchanges = read_exchanges(f"Ada Quill: {QUESTION}\nNora Halvorsen: Next question, please.\n{SECOND_EXCHANGE}")
    assert exchanges[0] == (QUESTION, "Next question, please.")


def test_restatement_is_not_part_of_the_answer():
    restatement = "Ivo Brandt: Let me summarize. Ada's question is about margins."
    opening = f"Ivo Brandt: Welcome to our call. I will now hand over to Nora.\n{OPENING}"
    audit = audit_document(f"{opening}Ada Quill: {QUESTION}\n{restatement}\nNora Halvorsen: {ANSWER}")
    assert list_pairs(audit) == EXPECTED_PAIRS[:1]


def test_invitation_joins_two_questions():
    invitation = "Nora Halvorsen: Let me have the other one too."
    session = f"Ada Quill: {QUESTION}\n{invitation}\nAda Quill: {SECOND_QUESTION}\nNora Halvorsen: {ANSWER}"
    assert read_exchanges(session) == [(f"{QUESTION}\n{SECOND_QUESTION}", ANSWER)]


def test_only_split_words_are_joined():
    unchanged = "plan B and so on, et cetera, in to any one"
    assert join_split_words(f"in Sept ember our con tracts, {unchanged}") == f"in September our contracts, {unchanged}"
