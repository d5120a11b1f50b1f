import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidestep.llm.messages import Failure, Reply
from sidestep.llm.prompts import Prompt
from sidestep.llm.structured_output import StructuredPrompt
from sidestep.records import Pair, Tactic

PAIR = Pair("What is churn?", "Good question. We don't disclose that.")
ANNOTATOR = StructuredPrompt(Prompt.load_annotator_prompt())
JUDGE = StructuredPrompt(Prompt.load_judge_prompt(), is_judge=True)
DISPUTED_LABELS = ("intermediate", "direct")


@pytest.mark.parametrize(
    "text",
    [
        '{"label": "fully_evasive"}',
        '```json\n{"label": "fully_evasive"}\n```',
        'Here you are:\n```\n{"Label": "Fully Evasive", "confidence": 0.9}\n```\nAnything else?',
        '<think>Perhaps {"label": "direct"}?</think>\n{"reason": "Two\nlines.", "label": "fully-evasive"}',
    ],
)
def test_label_formatting_variants_are_parsed(text):
    assert ANNOTATOR.parse_reply(Reply(text), PAIR).label == "fully_evasive"


@pytest.mark.parametrize(
    "text",
    [
        "",
        "direct",
        '{"label": "direct"',
        '{"label": ["direct"]}',
        '{"label": null}',
        '{"label": "not direct"}',
        '{"label": "direct", "label": "intermediate"}',
        '{"label": "direct"} {"label": "intermediate"}',
        '```{"label": "direct"}``` or ```{"label": "intermediate"}```',
        '<think>{"label": "direct"}',
        pytest.param("[" * 100_000, id="nested"),
    ],
)
def test_malformed_reply_is_unreadable(text):
    vote = ANNOTATOR.parse_reply(Reply(text), PAIR)
    assert (vote.label, vote.failure) == (None, Failure.UNREADABLE)


@given(
    st.text()
    | st.dictionaries(st.sampled_from(["label", "tactic", "quote"]), st.text() | st.integers()).map(json.dumps)
)
def test_a_reply_is_a_vote_or_a_failure_and_never_both(text):
    vote = ANNOTATOR.parse_reply(Reply(text), PAIR)
    assert (vote.label in ANNOTATOR.prompt.labels) != (vote.failure is not None)


def test_no_question_is_a_vote_only_where_the_prompt_offers_it():
    reply = Reply('{"label": "no question"}')
    assert ANNOTATOR.parse_reply(reply, PAIR).label == "no_question"
    assert StructuredPrompt(Prompt.load_annotator_prompt("paper")).parse_reply(reply, PAIR).label is None


@pytest.mark.parametrize(("choice", "vote"), [("A", "intermediate"), ("b", "direct"), ("AB", None), ("direct", None)])
def test_a_judges_letter_is_the_label_shown_under_it(choice, vote):
    assert JUDGE.parse_reply(Reply(json.dumps({"choice": choice})), PAIR, DISPUTED_LABELS).label == vote


def test_a_quote_must_be_verbatim_and_a_direct_answer_has_no_tactic():
    def parse_fields(**fields):
        vote = ANNOTATOR.parse_reply(Reply(json.dumps(fields)), PAIR)
        return vote.tactic, vote.quote

    quote = "We don't disclose that."
    assert parse_fields(label="fully_evasive", tactic="Refusal", quote=quote) == (Tactic.REFUSAL, quote)
    assert parse_fields(label="fully_evasive", tactic="rude", quote="We do not disclose that.") == (None, None)
    assert parse_fields(label="direct", tactic="refusal") == (None, None)


def test_the_schema_has_the_keys_that_the_prompt_names_in_its_order():
    def get_schema_keys(prompt):
        return list(StructuredPrompt(prompt).build_request(PAIR).schema["properties"])

    assert get_schema_keys(Prompt.load_annotator_prompt()) == ["label", "reason", "tactic", "quote"]
    assert get_schema_keys(Prompt.load_annotator_prompt("paper")) == ["label"]
    assert get_schema_keys(Prompt("mine", '{{question}} {{answer}} {"reason": ..., "label": ...}')) == [
        "reason",
        "label",
    ]
