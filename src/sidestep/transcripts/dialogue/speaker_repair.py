"""Detect and repair speaker label errors in automatic transcripts: misattributed, missing or misplaced labels."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations, pairwise

from sidestep.records import Role, Turn
from sidestep.transcripts.dialogue import operator_phrases
from sidestep.transcripts.dialogue.relayed_questions import has_business_question
from sidestep.transcripts.dialogue.role_features import has_question_opener, is_company_statement, is_mostly_question
from sidestep.transcripts.person_names import MAX_SPEAKERS, is_misspelling, is_placeholder

_CALLER_INTRODUCTION = re.compile(
    r"question (?:is|comes|will come)(?: \w+)? from [^?!]{5,120}?[.,] (?:Please|Your line|You may)"
)
_MIN_QUESTION_LENGTH = 100
_MAX_UNLABELLED_TURNS = 12
_MAX_SPLIT_COUNT = 6
_MAX_SPLIT_FRACTION = 0.12
"""The maximum fraction of turns that may start mid-sentence before the labels are rejected."""


@dataclass(frozen=True, slots=True)
class ReassignedTurn(Turn):
    """A turn whose `role` was corrected, because its text contradicts its label."""


def relabel_opening_questions(turns: list[Turn]) -> None:
    """Relabel in place each question in `turns` that follows an introduction but has a non-analyst's label.

    The introduced analyst replaces the operator or presenter as the speaker, in the follow-up questions too.
    """
    presenters: set[str | None] = set()
    is_before_qa = True
    for index, (introduction, turn) in enumerate(pairwise(turns[:-1]), start=1):
        callers = [name for _, name in operator_phrases.iter_caller_introductions(introduction.text[-300:])]
        if is_before_qa and len(introduction.text) > _MIN_QUESTION_LENGTH:
            presenters.add(introduction.speaker)
        if not callers or "?" in introduction.text[-300:]:
            continue
        is_before_qa = False
        is_insider = turn.speaker in presenters or turn.speaker == introduction.speaker
        if is_insider and turn.speaker != callers[-1] and _is_analyst_question(turn.text):
            turns[index] = ReassignedTurn(callers[-1], turn.text, role=Role.ANALYST, in_qa=turn.in_qa)
            # An automatic transcript gives the follow-ups the same wrong label.
            for later in range(index + 2, len(turns) - 1, 2):
                if turns[later].speaker != turn.speaker or not _is_analyst_question(turns[later].text):
                    break
                turns[later] = replace(turns[index], text=turns[later].text)


def relabel_answers(turns: list[Turn]) -> None:
    """Relabel as "Management", in place, each answer in `turns` that has the label of the preceding question."""
    for index, (question, answer, following) in enumerate(zip(turns, turns[1:], turns[2:], strict=False), start=1):
        is_mislabelled = (
            question.speaker == answer.speaker
            and question.text.endswith("?")
            and "?" not in answer.text
            and not is_company_statement(question.text)
            and has_business_question(question.text)
        )
        if is_mislabelled and following.role is Role.OPERATOR and not answer.role and is_company_statement(answer.text):
            turns[index] = ReassignedTurn("Management", answer.text, role=Role.MANAGEMENT, in_qa=answer.in_qa)


def _is_analyst_question(text: str) -> bool:
    is_unmarked = "?" not in text and len(text) > _MIN_QUESTION_LENGTH and not is_company_statement(text)
    return is_mostly_question(text) and (has_business_question(text) or has_question_opener(text) or is_unmarked)


def unify_spellings(turns: Sequence[Turn]) -> list[Turn]:
    """Return `turns` with each speaker name normalized to its most frequent spelling in the labels and the speech."""
    counts = Counter(turn.speaker for turn in turns if turn.speaker and not is_placeholder(turn.speaker))
    names = [name for name, _ in counts.most_common(MAX_SPEAKERS)]
    firms = {turn.speaker: turn.firm for turn in turns if turn.firm}
    spellings: dict[str | None, str] = {}
    for one, other in combinations(names, 2):
        if is_misspelling(one, other) and len({firms.get(one), firms.get(other)} - {None}) < 2:
            ranks = {
                name: (" " in name, not name.islower(), counts[name] + 2 * sum(name in turn.text for turn in turns))
                for name in (spellings.get(one, one), other)
            }
            best = max(ranks, key=ranks.__getitem__)
            spellings |= dict.fromkeys([one, other, *(name for name in spellings if spellings[name] in ranks)], best)
    return [replace(turn, speaker=spellings[turn.speaker]) if turn.speaker in spellings else turn for turn in turns]


def restore_analysts(turns: list[Turn], roles: list[Role]) -> None:
    """Relabel as "Analyst" each question in `turns` that follows an introduction after which no analyst speaks.

    `turns` and the parallel `roles` are updated in place.
    """
    operator_indices = [n for n, role in enumerate(roles) if role is Role.OPERATOR]
    for start, end in zip(operator_indices, [*operator_indices[1:], len(turns)], strict=False):
        block = range(start + 1, end)
        if len(block) < 2 or any(roles[n] is Role.ANALYST or turns[n].role for n in block[:3]):
            continue
        first = turns[block[0]]
        if len(first.text) < _MIN_QUESTION_LENGTH or not operator_phrases.has_named_introduction(turns[start].text):
            continue
        if has_question_opener(first.text) or is_mostly_question(first.text):
            for n in block:
                if n == block[0] or (turns[n].speaker == first.speaker and is_mostly_question(turns[n].text)):
                    turns[n], roles[n] = Turn("Analyst", turns[n].text), Role.ANALYST


def find_label_error(turns: Sequence[Turn]) -> str | None:
    """Return an error message if the speaker labels of `turns` are too unreliable for pairing, else None."""
    if len(turns) <= _MAX_UNLABELLED_TURNS and any(map(_has_unlabelled_session, turns)):
        return "the Q&A session has no speaker labels; transcribe the call with speaker labels"
    split_count = sum(before.text[-1:].isalpha() and after.text[:1].islower() for before, after in pairwise(turns))
    is_punctuated = sum(turn.text.endswith((".", "?")) for turn in turns) > len(turns) / 4
    if is_punctuated and split_count > max(_MAX_SPLIT_COUNT, _MAX_SPLIT_FRACTION * len(turns)):
        return f"speaker labels are misplaced: {split_count} of {len(turns)} turns start mid-sentence; use another copy"
    return None


def _has_unlabelled_session(turn: Turn) -> bool:
    return turn.text.count("?") >= 2 and len(_CALLER_INTRODUCTION.findall(turn.text)) >= 2
