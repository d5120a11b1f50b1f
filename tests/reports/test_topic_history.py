"""Which topics are new on a company's latest call."""

from dataclasses import replace

from sidestep.corpus.summary.panel import Summary
from sidestep.reports.summary.topic_history import TopicHistory
from tests.reports.topic_calls import make_topic_call
from tests.verdicts import make_call


def list_new_topics(verdicts):
    [latest] = TopicHistory.from_summary(Summary.from_verdicts(verdicts)).latest_calls
    return [entry.topic for entry in latest.new_topics]


def test_only_the_previous_four_calls_are_compared():
    descriptions = ["pricing:e", "deals:i", "macro:d", "macro:d", "macro:d", "pricing:i deals:i macro:i demand:d"]
    calls = [make_topic_call(text, year=2020 + index) for index, text in enumerate(descriptions)]
    assert list_new_topics([verdict for call in reversed(calls) for verdict in call]) == ["pricing", "macro"]


def test_nothing_is_new_without_an_earlier_call_that_has_asks():
    latest = make_topic_call("pricing:e", quarter=2)
    assert list_new_topics(latest) == []
    assert list_new_topics(make_call("dd") + latest) == []


def test_ask_answered_in_a_follow_up_is_not_new():
    first, second = make_topic_call("pricing:i pricing:d", quarter=2)
    follow_up = replace(second, pair=replace(second.pair, follows=first.pair.id))
    assert list_new_topics([*make_topic_call("macro:d"), first, second]) == ["pricing"]
    assert list_new_topics([*make_topic_call("macro:d"), first, follow_up]) == []
