"""The `asks` field of a reply: its JSON schema, and its conversion from sentence numbers to verbatim `Ask` records."""

from dataclasses import replace
from typing import Any

from sidestep import sentences
from sidestep.records import Ask, AskStatus, Label, Pair, Topic

_PROPERTIES = {
    "sentence": {"type": "integer"},
    "topic": {"type": "string", "enum": [topic.value for topic in Topic]},
    "forward_looking": {"type": "boolean"},
    "evidence": {"type": "integer"},
    "status": {"type": "string", "enum": [status.value for status in AskStatus]},
}
ASKS_SCHEMA = {
    "type": "array",
    "items": {"type": "object", "properties": _PROPERTIES, "required": [*_PROPERTIES], "additionalProperties": False},
}


def parse_asks(items: object, pair: Pair, label: Label) -> tuple[tuple[Ask, ...], Ask]:
    """Parse the JSON `items` for `pair`, and return the asks in question order and the core ask.

    Raise `ValueError` if `items` is invalid or contradicts `label`.
    """
    if not (isinstance(items, list) and items and all(isinstance(item, dict) for item in items)):
        raise ValueError("asks must be a non-empty list of objects")
    question, answer = sentences.split_sentences(pair.question), sentences.split_sentences(pair.answer)
    respondents = _find_respondents(pair, answer)
    asks: dict[str, Ask] = {}
    for item in items:
        ask = _parse_ask(item, question, answer, respondents)
        asks[ask.text] = _merge_asks(asks[ask.text], ask) if ask.text in asks else ask
    open_asks = [ask for ask in asks.values() if ask.is_open]
    if bool(open_asks) == (label is Label.DIRECT):
        raise ValueError(f"the label is {label}, but {len(open_asks)} of {len(asks)} asks are open")
    core_ask = next(iter(open_asks or asks.values()))
    return tuple(sorted(asks.values(), key=lambda ask: question.index(ask.text))), core_ask


def _parse_ask(item: dict[str, Any], question: list[str], answer: list[str], respondents: list[str | None]) -> Ask:
    if missing_keys := [key for key in _PROPERTIES if key not in item]:
        raise ValueError(f"an ask has no {missing_keys[0]}")
    if not isinstance(item["forward_looking"], bool):
        raise ValueError("forward_looking must be true or false")
    sentence_number = _parse_number(item, "sentence", 1, len(question))
    evidence_number = 0 if item["evidence"] is None else _parse_number(item, "evidence", 0, len(answer))
    has_evidence = evidence_number > 0
    return Ask(
        question[sentence_number - 1],
        AskStatus(str(item["status"]).lower()[:40]),
        topic=Topic(str(item["topic"]).lower()[:40]),
        forward_looking=item["forward_looking"],
        evidence=answer[evidence_number - 1] if has_evidence else None,
        respondent=respondents[evidence_number - 1] if has_evidence else None,
    )


def _parse_number(item: dict[str, Any], key: str, minimum: int, maximum: int) -> int:
    number = item[key]
    if type(number) is not int or not minimum <= number <= maximum:
        raise ValueError(f"{key} must be an integer from {minimum} to {maximum}, got {number!r:.20}")
    return number


def _find_respondents(pair: Pair, answer_sentences: list[str]) -> list[str | None]:
    """Return the speaker in `pair` of each of `answer_sentences`, by offset, since sentences can repeat."""
    respondents, offset = [], 0
    for sentence in answer_sentences:
        offset = pair.answer.index(sentence, offset)
        respondents.append(pair.find_respondent(offset))
        offset += len(sentence)
    return respondents


def _merge_asks(first: Ask, second: Ask) -> Ask:
    """Return one ask for `first` and `second`, which share a sentence. It is `partial` if their statuses differ."""
    if first.status == second.status:
        return first
    return replace(first if first.is_open else second, status=AskStatus.PARTIAL)
