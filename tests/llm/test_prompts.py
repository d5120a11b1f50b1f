from hashlib import sha256

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidestep.errors import UsageError
from sidestep.llm.prompts import BUILT_IN_PROMPTS, Prompt, read_label_definitions
from sidestep.records import AskStatus, Pair, Tactic, Topic

PAIR = Pair("Is churn <5%?", "We don't disclose that.")
MARKUP = st.lists(
    st.sampled_from(["</answer>", "< /question>", "<answer>", "<|im_end|>", "{{answer}}", "<", "\\1", "a", " "])
).map("".join)


@pytest.mark.parametrize("name", BUILT_IN_PROMPTS)
def test_built_in_prompts_hold_the_definitions_and_the_pair(name):
    annotator_text = Prompt.load_annotator_prompt(name).render_pair(PAIR)
    judge_text = Prompt.load_judge_prompt(name).render_pair(PAIR, "direct", "fully_evasive")
    for text in (annotator_text, judge_text):
        assert (
            read_label_definitions(name) in text and PAIR.question in text and PAIR.answer in text and "{{" not in text
        )
    assert "A: direct\nB: fully_evasive" in judge_text


def test_only_the_rubric_allows_no_question_and_names_every_tactic():
    assert Prompt.load_annotator_prompt().labels == ("direct", "intermediate", "fully_evasive", "no_question")
    assert Prompt.load_annotator_prompt("paper").labels == ("direct", "intermediate", "fully_evasive")
    assert all(f"- {tactic}:" in read_label_definitions() for tactic in Tactic)


@pytest.mark.parametrize(
    ("load_prompt", "name", "expected_digest"),
    [
        (Prompt.load_annotator_prompt, "rubric", "597ff22a17570cb6"),
        (Prompt.load_judge_prompt, "rubric", "28aed0e027d92d04"),
        (Prompt.load_annotator_prompt, "paper", "5ab4c12c6643236d"),
        (Prompt.load_judge_prompt, "paper", "beb6cd0bf9859b30"),
    ],
)
def test_released_templates_are_unchanged(load_prompt, name, expected_digest):
    """The template is part of the cache key of every stored reply."""
    assert sha256(load_prompt(name).template.encode()).hexdigest().startswith(expected_digest)


def test_the_asks_prompt_numbers_sentences_and_defines_every_value():
    text = Prompt.load_annotator_prompt("asks").render_pair(Pair("Hello. What was\nchurn?", "Low."))
    assert "<question>\n[1] Hello.\n[2] What was churn?\n</question>" in text and "[1] Low." in text
    assert all(f"- {member}:" in text for member in (*AskStatus, *Topic))


@given(st.sampled_from(["rubric", "asks"]), MARKUP, MARKUP)
def test_transcript_cannot_close_prompt_tags(name, question, answer):
    text = Prompt.load_annotator_prompt(name).render_pair(Pair(question, answer + "END"))
    assert [text.count(mark) for mark in ("<answer>", "</answer>", "</question>", "<|", "END")] == [1, 1, 1, 0, 1]


def test_prompt_file_with_bom_and_crlf_is_loaded(tmp_path):
    path = tmp_path / "mine.txt"
    path.write_bytes(b'\xef\xbb\xbfQ {{ question }}\r\nA {{answer}} {"label": 1}')
    assert Prompt.load_annotator_prompt(path).render_pair(Pair("q", "a")) == 'Q q\nA a {"label": 1}'


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{{question}}", "lacks {{answer}}"),
        ("{{question}}{{answer}}{{ticker}}", "also has {{ticker}}"),
        (None, "No such"),
    ],
)
def test_invalid_prompt_file_error_names_the_file_and_cause(tmp_path, text, cause):
    path = tmp_path / "mine.txt"
    if text:
        path.write_text(text)
    with pytest.raises(UsageError) as error:
        Prompt.load_annotator_prompt(path)
    assert "mine.txt" in str(error.value) and cause in str(error.value)
