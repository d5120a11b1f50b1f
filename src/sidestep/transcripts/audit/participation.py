"""Check that each speaker behaves as their role implies, and that each introduced analyst has a pair."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from sidestep.records import Role
from sidestep.transcripts.audit.conservation import Span
from sidestep.transcripts.audit.findings import Finding, Severity, quote_excerpt
from sidestep.transcripts.dialogue import dialogue_acts as acts
from sidestep.transcripts.dialogue import operator_phrases
from sidestep.transcripts.dialogue.pairing import Session
from sidestep.transcripts.dialogue.relayed_questions import has_business_question
from sidestep.transcripts.dialogue.role_features import is_mostly_question
from sidestep.transcripts.gaps import GapTurn

_MIN_LOST_WORDS = 12
_MIN_QUESTION_WORDS = 10
_MAX_INTRODUCTION_TAIL = 250
"""The number of characters that an operator may say after an introduction."""


def check_introductions(session: Session, spans: dict[int, list[Span]]) -> Iterator[Finding]:
    """Yield a finding for each introduction in `session` that is inside `spans`, or whose question has no pair."""
    turns = session.turns
    introductions = [
        (index, offset, name)
        for index, turn in enumerate(turns)
        for offset, name in operator_phrases.iter_caller_introductions(turn.text)
    ]
    askers = {id(exchange.asker) for exchange in session.exchanges}
    relayed = {n for n, exchange in enumerate(session.exchanges, start=1) if exchange.is_relayed}
    for (index, offset, name), (next_index, _, _) in pairwise([*introductions, (len(turns), 0, "")]):
        block = turns[index : next_index + 1]
        if any(start <= offset < end and n not in relayed for start, end, n in spans.get(index, ())):
            yield Finding(index, f"contains the introduction of {name}, so a speaker label is probably missing")
        elif not any(id(turn) in askers or isinstance(turn, GapTurn) for turn in block):
            speech = [turn.text for turn in turns[index + 1 : next_index]]
            if len(turns[index].text) - offset > _MAX_INTRODUCTION_TAIL and "?" in turns[index].text[offset:]:
                speech.append(turns[index].text[offset:])
            if any(
                acts.has_question(text) and acts.count_words(acts.extract_content(text)) > _MIN_LOST_WORDS
                for text in speech
            ):
                yield Finding(index, f"{name} is introduced as a questioner, but has no pair")


def find_misassigned_speakers(session: Session) -> Iterator[tuple[int, Role]]:
    """Yield (turn index, `Role.ANALYST`) for each reply in `session` that is probably an analyst's question.

    Its speaker either is the exchange's analyst, or does not present and has only questions as replies.
    """
    indices = {id(turn): index for index, turn in enumerate(session.turns)}
    replies: defaultdict[str | None, list[int]] = defaultdict(list)
    for exchange in session.exchanges:
        for reply in exchange.replies:
            if reply.is_answer and reply.text.count(" ") >= _MIN_QUESTION_WORDS:
                replies[reply.turn.speaker].append(indices[id(reply.turn)])
                if (
                    reply.turn.speaker == exchange.asker.speaker
                    and session.roles[indices[id(exchange.asker)]] is Role.ANALYST
                    and _is_question(reply.text)
                ):
                    yield indices[id(reply.turn)], Role.ANALYST
    presenters = {turn.speaker for turn in session.turns[: session.qa_indices.start]}
    for speaker, turn_indices in replies.items():
        if speaker not in presenters and all(_is_question(session.turns[n].text) for n in turn_indices):
            yield from ((n, Role.ANALYST) for n in turn_indices if session.roles[n] is Role.MANAGEMENT)


def check_roles(session: Session) -> Iterator[Finding]:
    """Yield a finding for each question in `session` that is parsed as a reply, and for each unanswered question."""
    for index, _ in dict.fromkeys(find_misassigned_speakers(session)):
        turn = session.turns[index]
        yield Finding(index, f"{turn.speaker} is read as a respondent, but only asks: {quote_excerpt(turn.text)}")
    indices = {id(turn): index for index, turn in enumerate(session.turns)}
    for exchange in session.exchanges:
        if not exchange.is_answered:
            message = f"no reply was found to the question {quote_excerpt(exchange.question[0])}"
            yield Finding(indices[id(exchange.asker)], message)


def check_gaps(session: Session) -> Iterator[Finding]:
    """Yield a finding for each `GapTurn` in `session` whose missing text may include part of the Q&A."""
    first = session.qa_indices.start
    for index, turn in enumerate(session.turns):
        if not isinstance(turn, GapTurn):
            continue
        # The Q&A starts after the gap if prepared remarks or the first question's announcement follow the gap.
        between = session.turns[index : first + 1]
        has_remarks = any(len(each.text) > 2 * acts.LONG_TURN_LENGTH for each in between[1:-1])
        if not session.exchanges or not (has_remarks or any("irst question" in each.text for each in between)):
            if turn.is_certain:
                yield Finding(index, f"{turn.cause}, so part of the Q&A is missing", Severity.FAILURE)
            else:
                yield Finding(index, f"{turn.cause}, and the Q&A may continue there")


def _is_question(text: str) -> bool:
    return is_mostly_question(text) and has_business_question(text) and not acts.is_repeat_request(text)
