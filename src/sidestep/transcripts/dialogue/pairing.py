"""Build the question-answer pairs of a call."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from itertools import repeat
from typing import Any, Literal

from sidestep.records import CALL_COLUMNS, AnswerTurn, Call, Pair, Role, Turn, compute_id, from_columns
from sidestep.transcripts.dialogue.exchanges import Exchange, ExchangeReply, find_exchanges
from sidestep.transcripts.dialogue.operator_phrases import parse_introduction
from sidestep.transcripts.dialogue.roles import RoleAssignment
from sidestep.transcripts.dialogue.speaker_repair import restore_analysts
from sidestep.transcripts.person_names import is_placeholder, make_name_key


@dataclass(frozen=True, slots=True)
class Session:
    """All of a call's turns with their parallel roles, the indices of the Q&A among them, and its exchanges."""

    turns: Sequence[Turn]
    roles: Sequence[Role]
    qa_indices: range
    exchanges: Sequence[Exchange]


def pair_call(
    call: Call,
    *,
    roles: Mapping[str, Role] | None = None,
    answers: Literal["all", "first"] = "all",
    require_answer: bool = False,
) -> list[Pair]:
    """Return the question-answer pairs in `call`, or an empty list if it has no Q&A.

    `answers` selects all of management's replies or only the first. Roles that the turns state are trusted, and the
    rest are inferred. `roles` overrides both, by speaker name. A question without a reply has an empty answer, or is
    omitted if `require_answer`.
    """
    exchanges = find_session(call.turns, roles).exchanges
    return build_pairs(call, [each for each in exchanges if each.is_answered or not require_answer], answers)


def build_pairs(call: Call, exchanges: Sequence[Exchange], answers: Literal["all", "first"]) -> list[Pair]:
    """Return a pair for each of the `exchanges` of `call`. `answers` selects all replies or only the first answer."""
    replies = [exchange.replies for exchange in exchanges]
    if answers == "first":
        replies = [[reply for reply in group if reply.is_answer][:1] for group in replies]
    askers = list(map(_identify_analyst, exchanges))
    analysts = [name for name, _ in askers]
    columns: dict[str, Iterable[Any]] = {name: repeat(getattr(call, name)) for name in (*CALL_COLUMNS, "extra")}
    columns |= {
        "call_id": repeat(call.call_id or _hash_call_text(call)),
        "position": range(1, len(exchanges) + 1),
        "analyst": analysts,
        "analyst_firm": [firm for _, firm in askers],
        "respondents": map(_join_respondents, replies),
        "question": ["\n".join(exchange.question) for exchange in exchanges],
        "answer": ["\n".join([reply.text for reply in group]) for group in replies],
        "answer_turns": map(_build_answer_turns, replies),
    }
    id_parts = (columns[name] for name in ("call_id", "position", "question", "answer"))
    ids = list(map(compute_id, *id_parts, strict=False))
    columns |= {"id": ids, "follows": _link_follow_ups(exchanges, analysts, ids)}
    return from_columns(Pair, len(exchanges), columns)


def find_session(turns: Sequence[Turn], overrides: Mapping[str, Role] | None) -> Session:
    """Return the Q&A session in `turns`. `overrides` maps speaker names to roles.

    Without `overrides`, nothing is inferred if every turn states its role and section, as in Capital IQ data.
    """
    turns = list(turns)
    roles = [turn.role for turn in turns if turn.role and turn.in_qa is not None]
    first = 0
    if is_inferred := len(roles) < len(turns) or bool(overrides):
        assignment = RoleAssignment(turns, overrides)
        roles, first = assignment.get_turn_roles(), assignment.first_question
    if first and roles[first - 1] in (Role.OPERATOR, Role.HOST) and parse_introduction(turns[first - 1].text)[0]:
        first -= 1  # That turn introduces the first analyst.
    indices = [n for n in range(first, len(roles)) if turns[n].in_qa is not False]
    qa_turns, qa_roles = [turns[n] for n in indices], [roles[n] for n in indices]
    if is_inferred and not overrides:
        restore_analysts(qa_turns, qa_roles)
        for index, turn, role in zip(indices, qa_turns, qa_roles, strict=True):
            turns[index], roles[index] = turn, role
    qa_indices = range(indices[0], indices[-1] + 1) if indices else range(len(turns), len(turns))
    return Session(turns, roles, qa_indices, find_exchanges(qa_turns, qa_roles))


def _identify_analyst(exchange: Exchange) -> tuple[str | None, str | None]:
    """Return the analyst's name and firm from the speaker label of `exchange`, falling back to its introduction."""
    name, firm = exchange.asker.speaker, exchange.asker.firm
    if exchange.is_relayed and exchange.introduction:
        return parse_introduction(exchange.introduction)
    if name is not None and not is_placeholder(name) and firm:
        return name, firm
    introduced_name, introduced_firm = parse_introduction(exchange.introduction)
    if name is None or is_placeholder(name):
        return introduced_name, firm or introduced_firm
    is_same_person = introduced_name and set(make_name_key(introduced_name)) & set(make_name_key(name))
    return name, introduced_firm if is_same_person else None


def _link_follow_ups(
    exchanges: Sequence[Exchange], analysts: Sequence[str | None], ids: Sequence[str]
) -> Iterator[str | None]:
    """Yield `Pair.follows` for each of `exchanges`: the previous id in `ids` for a follow-up, else None.

    A follow-up directly follows an exchange with the same analyst. `analysts` and `ids` are parallel to `exchanges`.
    """
    for index, current in enumerate(exchanges):
        previous = exchanges[index - 1]
        is_consecutive = previous.index == current.index - 1 and analysts[index - 1] == analysts[index]
        is_follow_up = is_consecutive and (analysts[index] is not None or _is_same_unnamed_analyst(previous, current))
        yield ids[index - 1] if is_follow_up else None


def _is_same_unnamed_analyst(previous: Exchange, current: Exchange) -> bool:
    """Return whether `previous` and `current` share one introduction and speaker label.

    A placeholder label such as "Analyst" does not identify a person.
    """
    if previous.is_relayed or current.is_relayed or current.is_after_handover:
        return False
    return bool(current.introduction) and previous.asker.speaker == current.asker.speaker


def _build_answer_turns(replies: Iterable[ExchangeReply]) -> tuple[AnswerTurn, ...]:
    """Return each speaker's offsets in the newline-joined `replies`. Consecutive replies of one speaker are merged."""
    turns: list[AnswerTurn] = []
    offset = 0
    for turn, text, _ in replies:
        if text:
            speaker = _get_name_or_title(turn)
            start = turns.pop().start if turns and turns[-1].speaker == speaker else offset
            turns.append(AnswerTurn(speaker, start, offset + len(text)))
        offset += len(text) + 1
    return tuple(turns)


def _join_respondents(replies: Iterable[ExchangeReply]) -> str | None:
    names = {name: None for reply in replies if reply.is_answer and (name := _get_name_or_title(reply.turn))}
    return "; ".join(names) or None


def _get_name_or_title(turn: Turn) -> str | None:
    return turn.title if turn.title and is_placeholder(turn.speaker or "Speaker") else turn.speaker


def _hash_call_text(call: Call) -> str:
    """Return a call id hashed from the turn texts of `call`, so that it does not depend on the file name."""
    text = "\x1f".join(turn.text for turn in call.turns)
    return blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()
