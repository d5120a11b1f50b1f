"""Structured output: the JSON schema of an annotator's or judge's reply, and its parsing into a vote."""

import json
import re
from dataclasses import dataclass, replace
from typing import Any

from sidestep.llm.asks import ASKS_SCHEMA, parse_asks
from sidestep.llm.messages import ChatRequest, Failure, Reply
from sidestep.llm.prompts import NO_QUESTION_LABEL, Prompt
from sidestep.records import NO_QUESTION, Ask, Label, Pair, Tactic

MAX_CHARACTERS = 200_000
"""The maximum length of a pair that is sent to a model."""

type DisputedLabels = tuple[str, ...]
"""The labels that a judge sees as A and B. Empty for an annotator."""


_OPTIONAL_FIELDS = {
    "reason": {"type": "string"},
    "tactic": {"anyOf": [{"type": "string", "enum": [tactic.value for tactic in Tactic]}, {"type": "null"}]},
    "quote": {"anyOf": [{"type": "string"}, {"type": "null"}]},
}
_TACTICS = {tactic.replace("_", ""): tactic for tactic in Tactic}
_SEPARATORS = re.compile(r"[\s_-]+")


@dataclass(frozen=True, slots=True)
class Vote:
    """One model's vote on one pair: a `label` (possibly `no_question`), or the `failure` that prevented it."""

    label: str | None = None
    failure: Failure | None = None
    detail: str = ""
    reason: str | None = None
    tactic: Tactic | None = None
    quote: str | None = None
    call_count: int = 0
    cost: float | None = 0.0
    asks: tuple[Ask, ...] = ()
    ask: str | None = None
    """The text of the core ask. If it is set, `quote` is that ask's evidence."""

    @property
    def cause(self) -> str:
        """`failure`, followed by `detail` if there is one."""
        return f"{self.failure} ({self.detail})" if self.detail else str(self.failure)


class StructuredPrompt:
    """A prompt with the JSON schema of its reply. With `is_judge`, the reply chooses between labels A and B."""

    def __init__(self, prompt: Prompt, *, is_judge: bool = False) -> None:
        self.prompt = prompt
        self._choice_field, choices = ("choice", ("A", "B")) if is_judge else (prompt.label_key, prompt.labels)
        self._choices = {_normalize_choice(choice): choice for choice in choices}
        fields: dict[str, Any] = {self._choice_field: {"type": "string", "enum": list(choices)}}
        fields |= {name: schema for name, schema in _OPTIONAL_FIELDS.items() if f'"{name}"' in prompt.template}
        if prompt.supports_asks:
            fields["asks"] = ASKS_SCHEMA
        # A constrained model emits keys in schema order, which must match the prompt's order.
        names = sorted(fields, key=lambda name: prompt.template.find(f'"{name}"'))
        self._schema = {
            "type": "object",
            "properties": {name: fields[name] for name in names},
            "required": names,
            "additionalProperties": False,
        }

    def build_request(self, pair: Pair, labels: DisputedLabels = ()) -> ChatRequest:
        """Return the request for `pair` and, for a judge, the disputed `labels`."""
        return ChatRequest(self.prompt.render_pair(pair, *labels).encode(errors="replace").decode(), self._schema)

    def parse_reply(self, reply: Reply, pair: Pair, labels: DisputedLabels = ()) -> Vote:
        """Return the vote in `reply` on `pair` and, for a judge, the disputed `labels`.

        The vote is a failure unless `reply.text` is a JSON object with exactly one valid choice.
        """
        failed_vote = Vote(failure=reply.failure, detail=reply.detail, call_count=1, cost=reply.cost)
        if reply.failure:
            return failed_vote
        fields = _parse_json_object(reply.text)
        # Whatever key the prompt names, a model or a stored reply may use `label`.
        fallback = None if labels else fields.get("label")
        choice = self._choices.get(_normalize_choice(fields.get(self._choice_field.lower(), fallback)))
        if choice is None:
            return replace(failed_vote, failure=Failure.UNREADABLE, detail=reply.text[:80])
        reason, quote = _clean_text(fields.get("reason")), _clean_text(fields.get("quote"))
        if labels:
            return Vote(labels["AB".index(choice)], reason=reason, call_count=1, cost=reply.cost)
        has_tactic = choice in (Label.INTERMEDIATE, Label.FULLY_EVASIVE)
        vote = Vote(
            choice,
            reason=reason,
            tactic=_TACTICS.get(_normalize_choice(fields.get("tactic"))) if has_tactic else None,
            quote=quote if quote and quote in pair.answer else None,
            call_count=1,
            cost=reply.cost,
        )
        if not self.prompt.supports_asks or choice == NO_QUESTION_LABEL:
            return vote
        try:
            asks, core_ask = parse_asks(fields.get("asks"), pair, Label(choice))
        except ValueError as error:
            return replace(failed_vote, failure=Failure.UNREADABLE, detail=str(error))
        return replace(vote, asks=asks, ask=core_ask.text, quote=core_ask.evidence)


def get_trivial_vote(pair: Pair) -> Vote | None:
    """Return the vote for a `pair` that is blank or over `MAX_CHARACTERS` and needs no call, otherwise None."""
    if not (pair.question.strip() and pair.answer.strip()):
        return Vote(NO_QUESTION_LABEL)
    if len(pair.question) + len(pair.answer) > MAX_CHARACTERS:
        return Vote(failure=Failure.TOO_LONG, detail=f"over {MAX_CHARACTERS:,} characters")
    return None


def split_vote_label(label: str) -> tuple[Label | None, str | None]:
    """Return the values of the `label` and `skipped` columns for a vote's `label`."""
    return (None, NO_QUESTION) if label == NO_QUESTION_LABEL else (Label(label), None)


def _parse_json_object(text: str) -> dict[str, Any]:
    """Return the JSON object that is all of `text` or its only fenced block, after any `</think>`; else `{}`."""
    content = text.rpartition("</think>")[2].strip()
    if not content.startswith("{") and content.count("```") == 2:
        content = content.split("```")[1].removeprefix("json").removeprefix("JSON")
    try:
        parsed = json.loads(content, object_pairs_hook=_build_unique_dict, strict=False)
    except ValueError, RecursionError:
        return {}
    return parsed if isinstance(parsed, dict) else {}


def _build_unique_dict(items: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = {name.lower(): value for name, value in items}
    return fields if len(fields) == len(items) else {}


def _normalize_choice(value: object) -> str:
    return _SEPARATORS.sub("", value.lower()) if isinstance(value, str) else ""


def _clean_text(value: object) -> str | None:
    return (value.encode(errors="replace").decode().strip() or None) if isinstance(value, str) else None
