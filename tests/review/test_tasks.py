from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidestep.errors import UsageError
from sidestep.review.names import resolve_reviewer_name
from sidestep.review.store import PairVotes
from sidestep.review.tasks import CHOICES, ReviewTask, build_queue


def make_first_reviewer_votes(counts):
    return {
        f"{choice}-{n}": PairVotes({"ann": choice})
        for choice, count in zip(CHOICES, counts, strict=True)
        for n in range(count)
    }


def get_ids(items):
    return [item.id for item in items]


def test_queue_orders_finished_then_unlabelled_then_labelled_by_others():
    votes = {"theirs": PairVotes({"bo": "direct"}), "open": PairVotes(), "mine": PairVotes({"ann": "direct"})}
    assert [(item.id, item.choice) for item in build_queue(ReviewTask.LABEL, "ann", votes)] == [
        ("mine", "direct"),
        ("open", None),
        ("theirs", None),
    ]


def test_queue_order_is_independent_of_file_order():
    votes = make_first_reviewer_votes([20, 20, 20, 0])
    assert get_ids(build_queue(ReviewTask.LABEL, "bo", votes)) == get_ids(
        build_queue(ReviewTask.LABEL, "bo", dict(reversed(votes.items())))
    )
    assert len({id_.split("-")[0] for id_ in get_ids(build_queue(ReviewTask.LABEL, "bo", votes))[:12]}) == 3


@given(st.lists(st.integers(1, 60), min_size=4, max_size=4), st.integers(3, 120))
def test_second_opinions_are_balanced_blind_and_stable(counts, size):
    votes = make_first_reviewer_votes(counts)
    items = build_queue(ReviewTask.SECOND, "bo", votes, size)
    label_counts = Counter(votes[item.id].choices["ann"] for item in items)
    assert label_counts == {CHOICES[index]: min(counts[index], (size + 2 - index) // 3) for index in range(3)}
    assert not any(item.choice or item.disputed for item in items)

    for item in items[::2]:
        votes[item.id].choices["bo"] = "direct"
    assert (
        set(get_ids(build_queue(ReviewTask.SECOND, "bo", votes, size)))
        == set(get_ids(items))
        == set(get_ids(build_queue(ReviewTask.SECOND, "cy", votes, size)))
    )
    assert build_queue(ReviewTask.SECOND, "ann", votes, size) == []


def test_an_adjudicator_sees_the_choices_but_not_whose_they_are():
    votes = {
        "agreed": PairVotes({"ann": "direct", "bo": "direct"}),
        "split": PairVotes({"ann": "fully_evasive", "bo": "direct"}),
    }
    (item,) = build_queue(ReviewTask.ADJUDICATE, "cy", votes)
    assert (item.id, item.choice, item.disputed) == ("split", None, ["direct", "fully_evasive"])


@given(st.lists(st.tuples(st.sampled_from(CHOICES), st.booleans()), max_size=30), st.integers(3, 12))
def test_second_opinion_queue_never_shrinks_during_the_first_pass(steps, size):
    votes, queue_length, finished_ids = {}, 0, set()
    for index, (choice, gives_opinion) in enumerate(steps):
        votes[str(index)] = PairVotes({"ann": choice})
        items = build_queue(ReviewTask.SECOND, "bo", votes, size)
        assert queue_length <= (queue_length := len(items)) <= size
        assert {item.id for item in items if item.choice} == finished_ids
        if gives_opinion and items:
            votes[items[-1].id].choices["bo"] = "direct"
            finished_ids.add(items[-1].id)
    for id_ in finished_ids:
        votes[id_].choices["ann"] = "no_question"
    assert finished_ids <= set(get_ids(build_queue(ReviewTask.SECOND, "bo", votes, size)))


@pytest.mark.parametrize(
    ("first", "second"),
    [(" Zoë  O'Hare", "zoë_o_hare"), ("José", "JOSE\u0301"), ("\uff21nn", "ann"), ("Ann\u200e", "ann")],
)
def test_spellings_of_one_name_are_merged(first, second):
    assert resolve_reviewer_name(first) == resolve_reviewer_name(second)


@pytest.mark.parametrize("names", [("राम", "रीमा"), ("นิด", "นัด"), ("José", "Jose")])
def test_names_that_differ_in_marks_are_distinct(names):
    assert [resolve_reviewer_name(name) for name in names] == [name.lower() for name in names]


def test_a_stored_name_is_reused_and_a_blank_name_is_rejected():
    assert resolve_reviewer_name("Ann", ["\uff41nn"]) == "\uff41nn"
    with pytest.raises(UsageError):
        resolve_reviewer_name(" <> ")
