"""The rule that links an open ask to its repetition."""

import numpy as np
import pytest

from sidestep.corpus.follow_ups import NO_REPEAT, encode_asks, link_follow_ups

MARGIN = "What will gross margin be next year?"
REPHRASED = "Just to clarify, are gross margins going up?"


def build_keys(*rows):
    """Return the keys of `rows`, each `(pair_id, follows, text, topic, status)`."""
    return encode_asks(*zip(*rows, strict=True))


@pytest.mark.parametrize(("status", "is_answered"), [("answered", True), ("partial", False), ("unanswered", False)])
def test_an_open_ask_is_closed_only_by_an_answered_repetition(status, is_answered):
    links = link_follow_ups(
        build_keys(("a", None, MARGIN, "margins", "partial"), ("b", "a", REPHRASED, "margins", status))
    )
    assert links.repeat.tolist() == [1, NO_REPEAT]
    assert links.is_answered_later.tolist() == [is_answered, False]
    assert links.is_open.tolist() == [not is_answered] * 2


@pytest.mark.parametrize(
    "second",
    [
        ("b", None, REPHRASED, "margins", "answered"),
        ("b", "other", REPHRASED, "margins", "answered"),
        ("b", "a", REPHRASED, "pricing", "answered"),
        ("b", "a", "What was the operating margin in Europe?", "margins", "answered"),
        ("b", "a", "Any thoughts on that?", "margins", "answered"),
    ],
)
def test_a_different_question_leaves_the_ask_open(second):
    links = link_follow_ups(build_keys(("a", None, MARGIN, "margins", "unanswered"), second))
    assert links.repeat.tolist() == [NO_REPEAT] * 2 and links.is_open.tolist() == [True, False]


@pytest.mark.parametrize(("topic", "status"), [(None, "partial"), ("margins", "answered")])
def test_an_ask_that_is_answered_or_has_no_topic_is_not_linked(topic, status):
    links = link_follow_ups(build_keys(("a", None, MARGIN, topic, status), ("b", "a", MARGIN, topic, "answered")))
    assert links.repeat.tolist() == [NO_REPEAT] * 2


def test_an_open_repetition_is_preferred_to_an_answered_one():
    repeats = [("b", "a", REPHRASED, "margins", status) for status in ("answered", "partial")]
    links = link_follow_ups(build_keys(("a", None, MARGIN, "margins", "partial"), *repeats))
    assert links.repeat[0] == 2 and links.is_open[0]


def test_a_chain_is_linked_across_batches_in_any_order():
    rows = [("c", "b", "answered"), ("a", None, "unanswered"), ("b", "a", "partial")]
    keys = np.concatenate([build_keys((name, follows, MARGIN, "margins", status)) for name, follows, status in rows])
    links = link_follow_ups(keys)
    assert links.repeat.tolist() == [NO_REPEAT, 2, 0] and not links.is_open.any()


def test_ids_of_another_call_are_not_linked():
    keys = build_keys(("1", None, MARGIN, "margins", "partial"), ("2", "1", MARGIN, "margins", "answered"))
    assert link_follow_ups(keys, np.array([0, 1])).is_open[0]


def test_a_cycle_terminates():
    keys = build_keys(("a", "b", MARGIN, "margins", "partial"), ("b", "a", MARGIN, "margins", "partial"))
    assert link_follow_ups(keys).is_open.all()
