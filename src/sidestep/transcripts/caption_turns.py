"""Label the turns of captions, in which `>>` marks a change of speaker without naming the speaker."""

import re

from sidestep.records import Role
from sidestep.transcripts.dialogue import operator_phrases
from sidestep.transcripts.dialogue.dialogue_acts import is_pleasantry
from sidestep.transcripts.dialogue.role_features import has_question_opener, is_mostly_question
from sidestep.transcripts.limits import UnreadableDocumentError
from sidestep.transcripts.person_names import is_name, is_placeholder

_TURN_MARK = re.compile(r"(?<!\S)>{2,3}(?!>)")
_CUE_TIME = re.compile(r"^\d\d?:\d\d(?::\d\d)?$", re.MULTILINE)
_INVITATION = re.compile(r"question (?:is|comes|will come) from|go ahead|line is (?:now )?open", re.IGNORECASE)
_MIN_MARK_COUNT = 4
_MIN_NAMED_FRACTION = 0.8
_LABELS = {Role.OPERATOR: "Operator", Role.ANALYST: "Analyst", Role.MANAGEMENT: "Executive"}
_NAME_PREFIXES = {Role.ANALYST: "Q - ", Role.MANAGEMENT: "A - "}


def label_caption_turns(text: str) -> str:
    """Return `text` with each `>>` replaced by a speaker label. Text without such marks is returned unchanged.

    Roles come from the operator's introductions, so captions without any raise `UnreadableDocumentError`.
    """
    if ">>" not in text or "<<" in text or len(parts := _TURN_MARK.split(text)) <= _MIN_MARK_COUNT:
        return text
    header, *speeches = parts
    turns = [_split_name(" ".join(_CUE_TIME.sub("", speech).split())) for speech in speeches if speech.strip()]
    if sum(bool(name) for name, _ in turns) >= _MIN_NAMED_FRACTION * len(turns):
        return "\n".join(part.strip() for part in parts)
    if not any(_is_introduction(speech) for _, speech in turns):
        if len(header) > len(text) / 2:  # The marks are decoration, such as the arrows of a web page's links.
            return text
        raise UnreadableDocumentError(
            "the captions mark turns with '>>', but name no speakers and introduce no analysts; "
            "transcribe the call with speaker labels"
        )
    lines, role, is_session, is_introduced = [header], None, False, False
    for name, speech in turns:
        role = Role.ANALYST if is_introduced else _infer_role(speech, role, is_session)
        is_introduced = role is not Role.ANALYST and _is_introduction(speech)
        is_session = is_session or is_introduced
        label = _NAME_PREFIXES[role] + name if name and role in _NAME_PREFIXES else _LABELS[role]
        lines.append(f"{label}: {speech}")
    return "\n\n".join(lines)


def _split_name(speech: str) -> tuple[str, str]:
    """Return the speaker's name, or an empty string if `speech` has no `Name:` prefix, and the remaining text."""
    name, colon, rest = speech.partition(": ")
    return (name, rest) if colon and len(name) < 60 and (is_name(name) or is_placeholder(name)) else ("", speech)


def _is_introduction(speech: str) -> bool:
    if not operator_phrases.has_introduction(speech):
        return False
    is_invitation = _INVITATION.search(speech[-operator_phrases.HANDOFF_WINDOW :])
    return bool(is_invitation) or (operator_phrases.has_named_introduction(speech) and not speech.endswith("?"))


def _infer_role(speech: str, previous_role: Role | None, is_session: bool) -> Role:
    """Return the role of the speaker of `speech`, a turn after one with `previous_role` and no introduction.

    `is_session` is true after the call's first introduction.
    """
    if _is_introduction(speech):
        is_long = len(speech) > operator_phrases.HANDOFF_WINDOW
        return Role.MANAGEMENT if is_long and previous_role is Role.ANALYST else Role.OPERATOR
    if operator_phrases.has_operator_phrase(speech):
        return Role.OPERATOR
    if not is_session or previous_role is not Role.MANAGEMENT:
        return Role.MANAGEMENT
    if has_question_opener(speech) or is_mostly_question(speech) or is_pleasantry(speech):
        return Role.ANALYST
    return Role.OPERATOR if operator_phrases.is_closing(speech) else Role.MANAGEMENT
