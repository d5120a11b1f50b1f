from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidestep.training.encoder import parallel
from sidestep.training.encoder.augmentation import construct_pairs, sample_answer_only
from sidestep.training.encoder.edits import EDIT_WEIGHTS, EditContext, add_prefix
from sidestep.training.encoder.examples import Annotation, Example
from sidestep.training.encoder.recipe import Augmentation

UNLABELLED = [
    Example(f"Hi. What was the margin at plant {index}?", f"Sure. It was {index} percent there.", call=str(index // 10))
    for index in range(40)
]
INVENTED = [
    Example("What is churn?", "Churn is four percent.", Annotation((1,)), is_invented=True),
    Example("Will you sell?", "Next question.", Annotation((7,)), is_invented=True),
]
SENTENCES = st.lists(st.text("aI3?. ", min_size=1).filter(str.strip), min_size=1, max_size=5)


@pytest.mark.parametrize("edit", EDIT_WEIGHTS)
@given(st.lists(st.tuples(SENTENCES, SENTENCES), min_size=5, max_size=5), st.integers(0, 1000))
def test_an_edit_keeps_a_question_and_does_not_modify_its_input(edit, call, seed):
    before = repr(call)
    question, answer = edit(EditContext(*call[0], call[1:], ["No comment."], Random(seed)))
    assert question and all(question) and all(answer)
    assert repr(call) == before


def test_a_prefix_keeps_the_case_of_acronyms():
    actual = [add_prefix("And ", sentence) for sentence in ("Why?", "EPS?", "I ask.")]
    assert actual == ["And why?", "And EPS?", "And I ask."]


def test_invented_rows_are_recombined_at_the_configured_rates():
    settings = Augmentation(edits=0, brush_offs=0.5, recombinations=2)
    pairs = construct_pairs(UNLABELLED, INVENTED, settings, 0)
    assert len(pairs) == 100
    assert all("margin" in pair.question and pair.answer in {row.answer for row in INVENTED} for pair in pairs[:20])
    assert any(pair.question.count("?") == 2 for pair in pairs[20:])
    assert construct_pairs(UNLABELLED, [], settings, 0) == []


def test_results_depend_on_the_seed_and_not_on_the_core_count(monkeypatch):
    monkeypatch.setattr(parallel, "CHUNK_SIZE", 20)
    results = []
    for core_count, seed in ((1, 0), (2, 0), (1, 1)):
        monkeypatch.setattr(parallel, "get_cpu_count", lambda count=core_count: count)
        results.append(construct_pairs(UNLABELLED, INVENTED, Augmentation(), seed))
    assert results[0] == results[1] != results[2]


def test_refusals_have_their_own_answer_only_rate():
    examples = [*UNLABELLED, Example("Why?", "We don't comment on that."), Example("Thanks.", "We don't guide.")]
    assert sample_answer_only(examples, Augmentation(answer_only=0, refusal_answer_only=1), 0) == [40]
