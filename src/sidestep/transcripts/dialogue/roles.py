"""Assign each speaker a role: the one that the user or the transcript states, or else the one with most votes."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from heapq import nlargest

from sidestep.records import Call, Role, Turn
from sidestep.transcripts import person_names
from sidestep.transcripts.dialogue import operator_phrases, relayed_questions, role_features
from sidestep.transcripts.dialogue.dialogue_acts import extract_content, has_question, is_handoff
from sidestep.transcripts.dialogue.role_features import MAX_QUESTION_LENGTH, MIN_REMARKS_LENGTH, SpeakerEvidence
from sidestep.transcripts.dialogue.speaker_repair import ReassignedTurn
from sidestep.transcripts.person_names import get_placeholder_role, infer_title_role, is_placeholder, make_name_key

_OVERRIDE_REASON = "you said so"
_MAX_REASONS = 3
_PRESENTATION_PHRASE = re.compile(
    r"[Ww]elcome (?:\w+ ){0,2}to (?:our|the [A-Z]|[A-Z])|for joining|orward.looking statements|remarks from"
)


@dataclass(frozen=True, slots=True)
class SpeakerRole:
    """One speaker of a call, with the assigned role and the reason for it."""

    name: str
    role: Role
    reason: str
    title: str | None = None
    firm: str | None = None
    turn_count: int = 0


def explain_roles(call: Call, *, roles: Mapping[str, Role] | None = None) -> list[SpeakerRole]:
    """Return the role and reason of each speaker in `call`, in order of first turn. `roles` overrides by name."""
    return [
        SpeakerRole(each.turns[0].speaker or "(no name)", role, each.reason, each.title, each.firm, len(each.turns))
        for each in RoleAssignment(call.turns, roles).speakers
        if (role := each.role)
    ]


def find_unmatched_names(call: Call, roles: Mapping[str, Role]) -> list[str]:
    """Return the names in `roles` that match no speaker of `call`."""
    names = {turn.speaker for turn in call.turns if turn.speaker}
    return [query for query in roles if not any(_is_name_match(query, name) for name in names)]


class RoleAssignment:
    """The role of each speaker of a call, and the index of the turn at which the Q&A starts."""

    def __init__(self, turns: Sequence[Turn], overrides: Mapping[str, Role] | None = None) -> None:
        self._turns = turns
        self._turn_speakers = _group_by_speaker(turns)
        self.speakers = list(dict.fromkeys(self._turn_speakers))
        for speaker in self.speakers:
            _apply_stated_role(speaker, overrides or {})
            role_features.add_label_votes(speaker)
        role_features.add_firm_votes(self.speakers)
        before_first_turns = (speaker.indices[0] - 1 for speaker in self.speakers[1:])
        self._announcement_index = next(filter(self._is_qa_announcement, before_first_turns), 0)
        first = next(filter(self._is_qa_start, range(len(turns))), len(turns))
        for speaker in self.speakers:
            if not speaker.role:
                role_features.add_speech_votes(speaker, first)
        role_features.add_introduction_votes(turns[max(first - 1, 0) :], self._turn_speakers[max(first - 1, 0) :])
        role_features.add_turn_taking_votes(turns[first:], self._turn_speakers[first:])
        for speaker in self.speakers:
            _apply_votes(speaker)
        # With the roles assigned, move the start of the Q&A back to any analyst's turn just before it.
        earliest = max(first - role_features.QA_LOOKBACK_TURNS, self._announcement_index + 1)
        candidates = (n for n in range(earliest, first) if self._turn_speakers[n].role is Role.ANALYST)
        self.first_question = next((n for n in candidates if not _is_presentation(turns[n])), first)

    def get_turn_roles(self) -> list[Role]:
        """Return each turn's role. A role stated on the turn, such as a host's question, overrides the speaker's."""
        return [
            (turn.role if speaker.reason != _OVERRIDE_REASON else None) or speaker.role or Role.MANAGEMENT
            for turn, speaker in zip(self._turns, self._turn_speakers, strict=True)
        ]

    def _is_qa_announcement(self, index: int) -> bool:
        """Return whether the turn at `index` introduces the first questioner.

        Long turns are excluded, because answers use the same phrase.
        """
        is_short = all(len(turn.text) < 2 * MIN_REMARKS_LENGTH for turn in self._turns[index : index + 2])
        return is_short and operator_phrases.is_first_introduction(self._turns[index].text)

    def _is_qa_start(self, index: int) -> bool:
        """Return whether the turn at `index` can start the Q&A: it is under the Q&A heading, or is a question.

        The heading can be late or missing.
        """
        turn, speaker = self._turns[index], self._turn_speakers[index]
        if turn.in_qa is not None:
            return turn.in_qa
        text = turn.text
        is_operator = index > 1 and speaker.role is Role.OPERATOR
        if _has_trailing_relayed_question(text) or (is_operator and relayed_questions.has_business_question(text)):
            return True
        may_ask = speaker.role in (None, Role.ANALYST) and len(text) <= MAX_QUESTION_LENGTH
        if not may_ask or _PRESENTATION_PHRASE.search(text):
            return False
        if index and role_features.is_introduced_questioner(self._turns[index - 1].text, turn.speaker):
            return speaker.score >= 0 or has_question(text)
        if index < self._announcement_index and len(self._turns[index + 1].text) > 2 * MIN_REMARKS_LENGTH:
            return False  # A handoff to prepared remarks.
        if role_features.has_question_opener(text) and speaker.score > -3 and (index or "?" in text):
            return has_question(text) or len(text) < MIN_REMARKS_LENGTH / 4
        if speaker.role is Role.ANALYST or speaker.score > 0:
            return "?" in text or (len(text) < MIN_REMARKS_LENGTH and has_question(text))
        ends_by_asking = any(len(sentence) > 25 and sentence.endswith("?") for sentence in extract_content(text[-300:]))
        is_moderating = operator_phrases.strip_transition(text) != text or is_handoff(extract_content(text[-100:]))
        return speaker.score > -3 and ends_by_asking and not is_moderating


def _is_presentation(turn: Turn) -> bool:
    """Return whether `turn`, which precedes the Q&A, has a stated section or the wording of prepared remarks."""
    hands_over = role_features.is_presenter_handoff(turn.text) and not has_question(turn.text)
    return turn.in_qa is not None or hands_over or bool(_PRESENTATION_PHRASE.search(turn.text))


def _has_trailing_relayed_question(text: str) -> bool:
    """Return whether `text` ends with a relayed question. After prepared remarks, it must say "first question"."""
    ending = text[-MIN_REMARKS_LENGTH:]
    keyword = "uestion" if len(text) < 3 * MIN_REMARKS_LENGTH else "irst question"
    start = relayed_questions.find_relayed_question(ending) if keyword in ending or " asks" in ending else None
    question = "" if start is None else ending[start:]
    return "?" in question or ("irst question" in question and has_question(question.partition("uestion")[2]))


def _group_by_speaker(turns: Sequence[Turn]) -> list[SpeakerEvidence]:
    """Return the `SpeakerEvidence` of each of `turns`. Turns of one speaker share one instance.

    An anonymous attendee is one speaker until the operator's next turn. Any other anonymous turn is a separate speaker.
    """
    names = person_names.NameIndex()
    speakers: dict[object, SpeakerEvidence] = {}
    turn_speakers = []
    last_operator_index = 0
    for index, turn in enumerate(turns):
        name = turn.speaker or "Speaker"
        key: object = (name, turn.title) if is_placeholder(name) else names.add_name(name)
        if get_placeholder_role(name) is Role.OPERATOR:
            last_operator_index = index
        elif person_names.is_anonymous(name) and not turn.role:
            key = (name, last_operator_index if person_names.is_attendee(name) else index)
        speaker = speakers.setdefault(key, SpeakerEvidence())
        speaker.indices.append(index)
        speaker.turns.append(turn)
        turn_speakers.append(speaker)
    return turn_speakers


def _apply_stated_role(speaker: SpeakerEvidence, overrides: Mapping[str, Role]) -> None:
    names = {turn.speaker for turn in speaker.turns if turn.speaker}
    stated = Counter(turn.role or get_placeholder_role(turn.speaker or "") for turn in speaker.turns)
    del stated[None]
    if 2 * stated[Role.OPERATOR] < len(speaker.turns):  # A vendor has mis-tagged some turns of another speaker.
        del stated[Role.OPERATOR]
    if query := next((query for query in overrides for name in names if _is_name_match(query, name)), None):
        speaker.role, speaker.reason = Role(overrides[query]), _OVERRIDE_REASON
    elif stated:
        is_reassigned = any(isinstance(turn, ReassignedTurn) for turn in speaker.turns)
        reason = "the speech contradicts the label" if is_reassigned else "the transcript marks them so"
        speaker.role, speaker.reason = stated.most_common(1)[0][0], reason


def _apply_votes(speaker: SpeakerEvidence) -> None:
    if not speaker.role:
        speaker.role = Role.ANALYST if speaker.score > 0 else Role.MANAGEMENT
        weights = {reason: abs(weight) for reason, weight in speaker.votes.items() if weight * speaker.score > 0}
        speaker.reason = "; ".join(nlargest(_MAX_REASONS, weights, key=weights.__getitem__)) or "asks nothing"
    has_host_title = infer_title_role(speaker.title or "") is Role.HOST
    if speaker.role is Role.MANAGEMENT and speaker.reason != _OVERRIDE_REASON and has_host_title:
        speaker.role = Role.HOST


def _is_name_match(query: str, name: str) -> bool:
    """Return whether the user's `query`, in any case and possibly only a surname, matches the speaker `name`."""
    words = set(make_name_key(query))
    return bool(words) and words <= set(make_name_key(name))
