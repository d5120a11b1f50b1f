"""Check that each stretch of the Q&A is in exactly one pair, or is dropped for a named reason."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import StrEnum
from itertools import accumulate, pairwise

from sidestep.records import DroppedText, Role, Turn
from sidestep.transcripts.audit.findings import Finding, quote_excerpt
from sidestep.transcripts.dialogue import dialogue_acts as acts
from sidestep.transcripts.dialogue import operator_phrases
from sidestep.transcripts.dialogue.pairing import Session
from sidestep.transcripts.dialogue.relayed_questions import has_business_question
from sidestep.transcripts.gaps import GapTurn

type Span = tuple[int, int, int]
"""The start and end offsets of a stretch in its turn, and the position of the pair that has it."""

_MAX_COMMENT_WORDS = 60
_MIN_REMARKS_LENGTH = 2500
_PROBE_LENGTH, _MAX_PROBE_DISTANCE = 40, 20_000
_MAX_UNLABELLED_RUNS = 100
_PROSE = re.compile(r" [a-z]+ [a-z]+ ")


class DropReason(StrEnum):
    MODERATION = "moderates the call"
    PLEASANTRY = "thanks, greeting or connection check"
    HANDOFF = "handoff, restatement or request to repeat"
    COMMENT = "comment that asks nothing"
    REMARKS = "prepared remarks"
    CLOSING = "closing remarks"
    GAP = "adjoins unreadable text"
    UNLABELLED = "has no speaker label"
    NO_QUESTION = "follows no question"
    UNPAIRED_QUESTION = "question outside any pair"


def locate_pairs(session: Session) -> dict[int, list[Span]]:
    """Return the (start, end, pair position) spans of the paired text in `session`, keyed by turn index."""
    indices = {id(turn): index for index, turn in enumerate(session.turns)}
    spans: defaultdict[int, list[Span]] = defaultdict(list)
    for position, exchange in enumerate(session.exchanges, start=1):
        index = indices[id(exchange.asker)]
        for turn, text in [*((None, part) for part in exchange.question), *(reply[:2] for reply in exchange.replies)]:
            if turn:
                index = indices[id(turn)]
            else:
                index = next(n for n in range(index, len(session.turns)) if text in session.turns[n].text)
            source = session.turns[index].text
            offset = spans[index][-1][1] if spans[index] else 0
            start = source.find(text, offset) if text in source[offset:] else source.find(text)
            spans[index].append((start, start + len(text), position))
            index += turn is None and len(text) == len(source)
    return spans


def list_dropped_text(session: Session, spans: dict[int, list[Span]]) -> list[DroppedText]:
    """Return each segment of the Q&A text in `session` that is outside `spans`, with its `DropReason`."""
    last_paired = max(spans, default=len(session.turns))
    return [
        DroppedText(index, session.turns[index].speaker, text, _find_reason(session, index, text, spans, last_paired))
        for index in session.qa_indices
        for text in _iter_remainders(session.turns[index], spans.get(index, ()))
    ]


def check_conservation(dropped: Sequence[DroppedText], spans: dict[int, list[Span]]) -> Iterator[Finding]:
    """Yield a finding for each turn whose `spans` overlap, and each unpaired question or long reply in `dropped`."""
    for index, turn_spans in spans.items():
        if any(later[0] < earlier[1] for earlier, later in pairwise(turn_spans)):
            yield Finding(index, "shares text with another pair")
    for each in dropped:
        is_long = each.text.count(" ") > _MAX_COMMENT_WORDS
        if each.reason == DropReason.UNPAIRED_QUESTION:
            yield Finding(each.turn_index, f"a question is in no pair: {quote_excerpt(each.text)}")
        elif each.reason == DropReason.NO_QUESTION and is_long:
            yield Finding(
                each.turn_index, f"a reply follows no question, and is in no pair: {quote_excerpt(each.text)}"
            )


def _iter_remainders(turn: Turn, spans: Sequence[Span]) -> Iterator[str]:
    offset = 0
    for start, end, _ in (*spans, (len(turn.text), 0, 0)):
        if any(map(str.isalnum, text := turn.text[offset:start].strip())):
            yield text
        offset = max(offset, end)


def _find_reason(session: Session, index: int, text: str, spans: dict[int, list[Span]], last_paired: int) -> DropReason:
    role = session.roles[index]
    if _adjoins_gap(session, index, spans):
        return DropReason.GAP
    if role is Role.OPERATOR:
        is_question = has_business_question(text) and text.count(" ") > 20
        return DropReason.UNPAIRED_QUESTION if is_question else DropReason.MODERATION
    if acts.is_pleasantry(text):
        return DropReason.PLEASANTRY
    if role is Role.ANALYST:
        return DropReason.UNPAIRED_QUESTION if has_business_question(text) else DropReason.COMMENT
    if index < min(spans, default=0) and len(text) > _MIN_REMARKS_LENGTH:
        return DropReason.REMARKS
    if index >= last_paired:
        return DropReason.CLOSING
    if role is Role.HOST or operator_phrases.has_introduction(text) or operator_phrases.strip_transition(text) != text:
        return DropReason.MODERATION
    is_handoff = acts.is_handoff(acts.extract_content(text)) or acts.is_repeat_request(text)
    return (
        DropReason.HANDOFF if is_handoff or acts.is_restatement(text) or "?" in text[-80:] else DropReason.NO_QUESTION
    )


def _adjoins_gap(session: Session, index: int, spans: dict[int, list[Span]]) -> bool:
    """Return whether the turn at `index` in `session` is near a `GapTurn`, with no turn of `spans` between them."""
    for indices in (range(index, len(session.turns)), range(index, -1, -1)):
        for neighbor in indices[:20]:
            if isinstance(session.turns[neighbor], GapTurn):
                return True
            if neighbor in spans:
                break
    return False


def list_unlabelled_text(lines: Sequence[str], turns: Sequence[Turn]) -> list[DroppedText]:
    """Return a `DroppedText` for each run of prose `lines` that is in none of the `turns` parsed from them."""
    speech = " ".join([turn.text for turn in turns]).replace("\n", " ")
    turn_ends = list(accumulate(len(turn.text) + 1 for turn in turns))
    runs: defaultdict[int, list[str]] = defaultdict(list)
    offset = 0
    for line in lines:
        # The end of a line is speech even if its start is a label.
        if len(probe := line[-_PROBE_LENGTH:]) < _PROBE_LENGTH or not _PROSE.search(probe) or ":" in probe:
            continue
        if (found := speech.find(probe, offset, offset + len(line) + _MAX_PROBE_DISTANCE)) >= 0:
            offset = found
        elif len(runs) > _MAX_UNLABELLED_RUNS:
            break
        elif not any(half in speech for half in (probe[: _PROBE_LENGTH // 2], probe[_PROBE_LENGTH // 2 :])):
            runs[bisect_right(turn_ends, offset) if offset else -1].append(line)
    return [DroppedText(index, None, " ".join(run), DropReason.UNLABELLED) for index, run in runs.items()]


def check_unlabelled_text(dropped: Sequence[DroppedText], session: Session) -> Iterator[Finding]:
    """Yield a finding for each of `dropped` that introduces an analyst, or is a question in the Q&A of `session`."""
    for each in dropped:
        is_inside = session.qa_indices.start <= each.turn_index < len(session.turns) - 1
        if any(operator_phrases.iter_caller_introductions(each.text)) or (
            is_inside and has_business_question(each.text)
        ):
            yield Finding(each.turn_index, f"speech without a speaker label is in no pair: {quote_excerpt(each.text)}")
