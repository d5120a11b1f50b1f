"""Features for speaker role inference. Each casts a weighted vote: positive for analyst, negative for management."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from sidestep.records import Role, Turn
from sidestep.transcripts import person_names
from sidestep.transcripts.dialogue import operator_phrases, relayed_questions
from sidestep.transcripts.dialogue.dialogue_acts import extract_content, has_question, is_handoff, is_pleasantry
from sidestep.transcripts.patterns import PhraseMatcher, normalize_speech
from sidestep.transcripts.person_names import ListedTurn, infer_title_role, is_placeholder, make_name_key

MIN_REMARKS_LENGTH = 900
"""The length, in characters, above which a turn counts as prepared remarks instead of a greeting."""
MAX_QUESTION_LENGTH = 3500

_INTRODUCED_REASON = "is called on by name to ask"
_SPEAKS_EARLY_REASON = "speaks before the questions start"
_ANSWER_OPENER = PhraseMatcher(
    r"(?<!time )(?<!opportunity )for (?:the|your|that|those|these) (?:\w+ )?question|(?:great|good|fair) question",
    r"(?:i'll|let me|i can|i will|want me to) take th",
)
_QUESTION_OPENER = PhraseMatcher(
    r"for taking (?:my|our|the) (?:\w+ )?question|for the opportunity\W|(?:squeezing|fitting) me in|congrat\w+ on",
    r"(?:\bi have|i've got|i had|i've|just) (?:got )?(?:\w+ ){1,4}questions?\b",
    r"questions? (?:from|for) (?:me|my side)|\bmy (?:first )?question|(?:this is|it's) (?:\w+,? ){1,4}(?:on|in) for ",
)
_PRESENTER_HANDOFF = PhraseMatcher(
    r"\b(?:hand|turn|pass)\w* (?:\w+ ){0,3}(?:over|back|to)\b", r"introduc|your host|may begin|over to|remarks"
)
_QUESTION_PROMPT = PhraseMatcher(r"(?:first|next|last|final|your) question")
_BROKER_WELCOME = re.compile(r"[Oo]n behalf of .{3,60} welcome")
_YOU = re.compile(r"\byour?\b")
_WE = re.compile(r"\b(?:we|our)\b")
_IDIOM = re.compile(
    r"you know|thank you|(?:as|if|when) you (?:look|think|see|can see|said)|your question|(?:to|give|tell) you\b"
    r"|(?:should|can|could|do|would) we|we should (?:think|expect|be)"
)
_SAMPLED_CHARACTERS = 1200
_MAX_REMARK_LENGTH = 50
QA_LOOKBACK_TURNS = 4
"""The Q&A may start up to this many turns before the first unambiguous question."""
_SAMPLED_TURNS = 10
"""The number of turns sampled per speaker to classify their speech."""


@dataclass(slots=True, eq=False)
class SpeakerEvidence:
    """One speaker's turns, the votes on their role keyed by reason, and the role once it is assigned."""

    indices: list[int] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)
    votes: dict[str, float] = field(default_factory=dict)
    role: Role | None = None
    reason: str = ""

    @property
    def score(self) -> float:
        return sum(self.votes.values())

    @property
    def title(self) -> str | None:
        return next((turn.title for turn in self.turns if turn.title), None)

    @property
    def firm(self) -> str | None:
        return next((turn.firm for turn in self.turns if turn.firm), None)


def has_question_opener(text: str) -> bool:
    """Return whether `text` starts with a phrase typical of analysts, such as "thanks for taking my question"."""
    return _QUESTION_OPENER.is_in(text[:200])


def is_introduced_questioner(introduction: str, name: str | None) -> bool:
    """Return whether the turn `introduction` introduces `name` as a questioner, as opposed to a presenter."""
    if is_presenter_handoff(introduction):
        return False
    introduced_name, firm = operator_phrases.parse_introduction(introduction[-200:])
    is_named = introduced_name and firm and _is_mentioned(name, make_name_key(introduced_name))
    return bool(is_named) or operator_phrases.has_introduction(introduction)


def is_presenter_handoff(text: str) -> bool:
    """Return whether `text` ends with a handoff to a presenter, as opposed to a questioner."""
    return _PRESENTER_HANDOFF.is_in(text[-200:]) and not _QUESTION_PROMPT.is_in(text[-200:])


def add_label_votes(speaker: SpeakerEvidence) -> None:
    """Add votes to `speaker` from the participant list, title and firm.

    Ambiguous titles, such as Managing Director, add none.
    """
    first = speaker.turns[0]
    listed_role = first.listed_role if isinstance(first, ListedTurn) else None
    if listed_role is Role.ANALYST:
        speaker.votes["is listed with the analysts"] = 5
    elif listed_role:
        speaker.votes["is listed with the company"] = -5
    if (role := infer_title_role(speaker.title or "")) is Role.ANALYST:
        speaker.votes["has an analyst's title"] = 5
    elif role:
        speaker.votes["has an executive's title"] = -4
    elif infer_title_role(speaker.firm or "") is Role.ANALYST:
        speaker.votes["works for a research firm"] = 3


def add_firm_votes(speakers: Sequence[SpeakerEvidence]) -> None:
    """Add votes to `speakers` from firm names: executives share one firm or have none, and analysts have others."""
    keys = {speaker: " ".join(make_name_key(speaker.firm or "")[:2]) for speaker in speakers}
    company_keys = {key for speaker, key in keys.items() if speaker.score < -3 or speaker.role is Role.MANAGEMENT}
    company_keys |= {key for key, count in Counter(keys.values()).items() if count > 2}
    for speaker, key in keys.items():
        if key and key in company_keys:
            speaker.votes["works for the company"] = -2
        elif speaker.firm and not speaker.title:
            speaker.votes["works for another firm"] = 2.5


def add_speech_votes(speaker: SpeakerEvidence, first_question: int) -> None:
    """Add votes to `speaker` from turns before index `first_question`, and from later pronouns and questions.

    Also set `speaker.role` if the turns are those of an operator or a host.
    """
    early = [turn.text for index, turn in zip(speaker.indices, speaker.turns, strict=True) if index < first_question]
    rest = [turn.text for turn in speaker.turns[len(early) :]]
    late = [text for text in rest[:: len(rest) // _SAMPLED_TURNS + 1] if not _is_bare_handoff(text)]
    if any(len(text) > MIN_REMARKS_LENGTH and not _BROKER_WELCOME.search(text[:300]) for text in early):
        speaker.votes[_SPEAKS_EARLY_REASON] = -9
    elif early and (speaker.indices[0] < max(first_question - QA_LOOKBACK_TURNS, 1) or is_presenter_handoff(early[0])):
        speaker.votes[_SPEAKS_EARLY_REASON] = -2
    if late:
        you_count, we_count = _count_pronouns(" ".join(text[:_SAMPLED_CHARACTERS] for text in late))
        if weight := 5 * (you_count - 0.8 * we_count) / (you_count + we_count + 3):
            speaker.votes['says "you" more than "we"' if weight > 0 else 'says "we" more than "you"'] = weight
    if substantive := [text for text in late if not is_pleasantry(text)]:
        fraction = sum(map(is_mostly_question, substantive)) / len(substantive)
        weight = 6 * (fraction - 0.4) * len(substantive) / (len(substantive) + 1)
        speaker.votes["mostly asks" if fraction > 0.4 else "seldom asks"] = weight
        if has_question_opener(substantive[0]):
            speaker.votes["opens as a questioner does"] = 3
    _detect_moderator(speaker, early[:_SAMPLED_TURNS] + late)


def _is_bare_handoff(text: str) -> bool:
    """Return whether `text` only passes a question to a colleague. Its "you" is not evidence of an analyst."""
    return len(text) < 2 * _MAX_REMARK_LENGTH and text.endswith("?") and is_handoff(extract_content(text) or [""])


def is_company_statement(text: str) -> bool:
    """Return whether `text` is a company statement: its "we" count exceeds twice its "you" count plus one."""
    you_count, we_count = _count_pronouns(text[:_SAMPLED_CHARACTERS])
    return we_count > 2 * you_count + 1


def _count_pronouns(text: str) -> tuple[int, int]:
    """Return the counts of "you" and of "we" in `text`, outside idioms."""
    speech = _IDIOM.sub("", normalize_speech(text))
    return len(_YOU.findall(speech)), len(_WE.findall(speech))


def is_mostly_question(text: str) -> bool:
    """Return whether `text` is primarily a question. Executives ask rhetorical questions, but do not end with one."""
    if len(text) > MAX_QUESTION_LENGTH or (_ANSWER_OPENER.is_in(text[:120]) and text.count("?") < 2):
        return False
    is_question = "?" in text[-350:] or (len(text) < MIN_REMARKS_LENGTH and has_question(text))
    return is_question and not operator_phrases.has_introduction(text)


def _detect_moderator(speaker: SpeakerEvidence, texts: list[str]) -> None:
    """Set `speaker.role` to operator or host if the `texts` of its turns indicate that role.

    A speaker label often has only a name or a number.
    """
    short = [text for text in texts if len(text) < MIN_REMARKS_LENGTH]
    eligible = [text for text in short if not has_question_opener(text)]
    introduction_count = sum(map(operator_phrases.has_named_introduction, eligible))
    relay_count = sum(map(_is_relayed_question, eligible))
    operator_count = introduction_count + sum(map(operator_phrases.has_operator_phrase, short))
    is_operator = operator_count >= max(2, len(texts) / 2) and relay_count <= introduction_count / 2
    is_early = _SPEAKS_EARLY_REASON in speaker.votes or (speaker.indices[0] == 0 and not has_question(texts[0]))
    # Analysts also say "the next question", so relayed questions count only with other evidence of a host.
    may_host = is_early or speaker.score < -2 or (introduction_count and relay_count > 2)
    if is_operator and len(short) >= len(texts) - 1 and speaker.score > -4:
        speaker.role, speaker.reason = Role.OPERATOR, "does little but call on questioners"
    elif introduction_count + (relay_count if may_host else 0) >= max(2, len(texts) / 4):
        speaker.role, speaker.reason = Role.HOST, "calls on questioners or reads out questions"


def _is_relayed_question(text: str) -> bool:
    may_relay = "?" in text or "uestion" in text
    return may_relay and relayed_questions.find_relayed_question(text) is not None and has_question(text)


def add_introduction_votes(turns: Sequence[Turn], speakers: Sequence[SpeakerEvidence]) -> None:
    """Add votes to the `speakers` whom a moderator introduces or questions in `turns`.

    `turns` and `speakers` are parallel, and start one turn before the Q&A.
    """
    for index, (turn, moderator) in enumerate(zip(turns[:-1], speakers, strict=False)):
        is_operator = moderator.role is Role.OPERATOR
        introduces = (is_operator or moderator.score <= 0) and operator_phrases.has_introduction(turn.text)
        if _is_moderator_question(moderator, turn.text):
            speakers[index + 1].votes["answers a question that the chair put"] = -3
            continue
        if not (introduces or (is_operator and not operator_phrases.is_closing(turn.text))):
            continue
        if is_presenter_handoff(turn.text):
            continue
        mentioned = make_name_key(" ".join(word for word in turn.text[-200:].split() if not word.islower()))
        named = [n for n in range(index + 1, min(index + 4, len(turns))) if _is_mentioned(turns[n].speaker, mentioned)]
        is_introduced = named and (introduces or operator_phrases.parse_introduction(turn.text)[0])
        if is_introduced and (is_operator or speakers[named[0]].score > -2):
            speakers[named[0]].votes[_INTRODUCED_REASON] = 7 if is_operator else 5
        elif is_operator and has_question(turns[index + 1].text):
            speakers[index + 1].votes.setdefault("asks just after the operator", 3)
        elif is_operator and introduces and speakers[index + 1].turns[0] is turns[index + 1]:
            speakers[index + 1].votes["first speaks when a questioner is called on"] = 3
    _add_unintroduced_votes(turns, speakers)


def _is_moderator_question(moderator: SpeakerEvidence, text: str) -> bool:
    if moderator.role is Role.OPERATOR:
        return relayed_questions.has_business_question(text)
    may_relay = moderator.role is Role.HOST and text.endswith("?")
    return may_relay and relayed_questions.find_relayed_question(text) is not None


def _is_mentioned(name: str | None, words: Sequence[str]) -> bool:
    parts = [part for part in make_name_key(name) if len(part) > 1] if name and not is_placeholder(name) else []
    return any(person_names.is_similar_name(part, word) for part in parts for word in words if word[0] == part[0])


def _add_unintroduced_votes(turns: Sequence[Turn], speakers: Sequence[SpeakerEvidence]) -> None:
    """Add a management vote to each of `speakers` who first appears in `turns` without an introduction.

    No vote is added unless the call introduces most questioners.
    """
    askers = {speaker for speaker in speakers if not speaker.role and speaker.score > 0}
    if sum(_INTRODUCED_REASON in speaker.votes for speaker in askers) < max(2, len(askers) * 0.7):
        return
    seen = set()
    for turn, previous, speaker in zip(turns, speakers, speakers[1:], strict=False):
        is_new = speaker not in seen and not is_placeholder(speaker.turns[0].speaker or "Speaker")
        is_introduced = previous.role in (Role.OPERATOR, Role.HOST) or _INTRODUCED_REASON in speaker.votes
        if is_new and not is_introduced and not operator_phrases.has_introduction(turn.text):
            speaker.votes["speaks without being called on"] = -2
        seen.add(speaker)


def add_turn_taking_votes(turns: Sequence[Turn], speakers: Sequence[SpeakerEvidence]) -> None:
    """Add votes to `speakers` from the order of the parallel `turns`.

    An analyst alternates with management, which replies to several analysts.
    """
    if not any(_INTRODUCED_REASON in speaker.votes for speaker in speakers):
        _add_answered_votes(turns, speakers)
    askers = {each for each in set(speakers) if each.role is Role.ANALYST or (not each.role and each.score > 1)}
    replied_to: dict[SpeakerEvidence, set[SpeakerEvidence]] = {}
    for turn, previous, speaker in zip(turns, speakers, speakers[1:], strict=False):
        if previous in askers and speaker is not previous and not speaker.role and not is_pleasantry(turn.text):
            replied_to.setdefault(speaker, set()).add(previous)
    for speaker, analysts in replied_to.items():
        reason = "replies to several analysts" if len(analysts) > 1 else "replies to an analyst"
        speaker.votes[reason] = -min(1.5 * len(analysts), 6)


def _add_answered_votes(turns: Sequence[Turn], speakers: Sequence[SpeakerEvidence]) -> None:
    """Add an analyst vote to each undecided one of `speakers` if management replies to most of their `turns`.

    This applies to calls that have no introductions.
    """
    answered: dict[SpeakerEvidence, list[bool]] = {}
    for (turn, reply), (speaker, replier) in zip(pairwise(turns), pairwise(speakers), strict=True):
        is_undecided = not speaker.role and abs(speaker.score) < 2
        if is_undecided and len(turn.text) > _MAX_REMARK_LENGTH and not is_pleasantry(turn.text):
            is_company = replier.role is Role.MANAGEMENT or replier.score < -2
            answered.setdefault(speaker, []).append(is_company and len(reply.text) > len(turn.text) / 2)
    for speaker, replies in answered.items():
        if sum(replies) > 0.6 * len(replies):
            speaker.votes["is answered by management"] = 2
