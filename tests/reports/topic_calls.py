"""Fictional calls with asks on several topics, for the dashboard and the summary note."""

from dataclasses import replace

from sidestep.records import Ask, AskStatus, Topic
from sidestep.scoring.reference_distribution import TopicRates
from tests.verdicts import REFERENCE, make_call

TOPIC_REFERENCE = replace(REFERENCE, topics={Topic.PRICING: TopicRates(100, 0.4, 0.2, 0.3)})

_STATUSES = dict(zip("die", AskStatus, strict=True))


def make_topic_call(description, **fields):
    """Return one call from a `description` such as "pricing:d deals:e", with one ask per pair."""
    topics, kinds = zip(*(entry.split(":") for entry in description.split()), strict=True)
    verdicts = []
    for verdict, topic, kind in zip(make_call(kinds, **fields), topics, kinds, strict=True):
        text = f"What is the outlook for {topic} in region {verdict.pair.position}?"
        evidence, respondent = (None, None) if kind == "e" else (verdict.evidence, "Finn Adair")
        ask = Ask(text, _STATUSES[kind], topic=Topic(topic), evidence=evidence, respondent=respondent)
        verdicts.append(replace(verdict, pair=replace(verdict.pair, question=text), ask=text, asks=(ask,)))
    return verdicts


TOPIC_CALLS = [
    *make_topic_call("pricing:d margins:i", quarter=1),
    *make_topic_call("margins:d", quarter=2),
    *make_topic_call("pricing:d pricing:i pricing:e margins:e deals:i", quarter=3),
    *make_topic_call("pricing:i", ticker="BOLT"),
]
