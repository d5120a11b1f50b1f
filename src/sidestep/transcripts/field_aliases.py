"""Vendors' field names for the parts of a turn in tables, JSON and XML, and the conversion of records to turns."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple

from sidestep.records import Role, Turn
from sidestep.tables import cell_parsing, find_column
from sidestep.tables.column_names import normalize_name
from sidestep.transcripts.layout.label_parser import parse_label, split_title_and_firm
from sidestep.transcripts.layout.lines import repair_text
from sidestep.transcripts.layout.participants import Participants
from sidestep.transcripts.layout.turns import merge_turns
from sidestep.transcripts.person_names import ListedTurn, format_name, get_placeholder_role, has_title, is_placeholder

Record = Mapping[str, Any]

MAX_TURN_LENGTH = 15_000
"""If a record's text is longer than this, its `name` field is a company's and the text is a whole call."""

_ALIASES = {
    "text": (
        *("text", "content", "speech", "component_text", "utterance", "transcript", "transcript_text", "full_text"),
        *("body", "paragraph", "sentence", "dialogue", "message", "token", "punctuated_word", "word"),
    ),
    "speaker": ("speaker_name", "speaker", "name", "transcript_person_name", "speaker_id", "speaker_label", "person"),
    "title": ("speaker_title", "title", "job_title", "designation", "description", "role", "position"),
    "firm": ("affiliation", "firm", "organization", "speaker_company", "company_of_person", "company"),
    "side": ("speaker_type", "speaker_type_name", "speaker_role", "type", "role"),
    "section": ("session", "section", "transcript_component_type_name", "component_type", "segment", "is_qa"),
    "order": ("paragraph_number", "component_order", "order", "sequence", "turn", "turn_number", "turn_index"),
    "punctuation": ("punctuation",),
}
_ROLE_ALIASES = {"corprep": Role.MANAGEMENT, "company": Role.MANAGEMENT, "answerer": Role.MANAGEMENT}
_MISSING_VALUES = ("unknown", "n/a", "none", "null", "nan")
_QA_SECTION = re.compile(r"^(?:questions?|answers?|q(?:and|n)?a|true$|1$)")
_NUMBERED_SPEAKER = re.compile(r"\d{1,3}|[A-Z]|spk_?\d{1,3}|SPEAKER_\d{1,3}")


class TurnKeys(NamedTuple):
    """The key under which a record stores each part of a turn, or None if that part is absent."""

    text: str | None
    speaker: str | None
    title: str | None
    firm: str | None
    side: str | None
    section: str | None
    order: str | None
    punctuation: str | None


@lru_cache(maxsize=1024)
def find_turn_keys(columns: tuple[str, ...]) -> TurnKeys:
    return TurnKeys(**{part: find_column(columns, *names) for part, names in _ALIASES.items()})


def is_turn(record: Record) -> bool:
    """Return whether `record` has a speaker field. If that is `name`, the text must be within `MAX_TURN_LENGTH`."""
    keys = find_turn_keys(tuple(record))
    if keys.speaker is None:
        return False
    return normalize_name(keys.speaker) != "name" or len(get_text(record, keys.text)) <= MAX_TURN_LENGTH


def get_text(record: Record, key: str | None) -> str:
    """Return `record[key]` as text. A list of paragraphs is joined, and a missing value becomes an empty string."""
    value = record.get(key) if key else None
    if isinstance(value, list):
        return "\n".join(part for part in value if isinstance(part, str))
    if value is None or isinstance(value, dict) or value != value:  # NaN is not equal to itself.
        return ""
    return (cell_parsing.convert_to_text(value) or "").strip()


def is_qa_section(section: str) -> bool | None:
    """Return True if `section` is a name such as `q_and_a`, else None: vendors often start that section too late."""
    return bool(_QA_SECTION.match(normalize_name(section))) or None


def build_turns(
    records: Iterable[tuple[Record, bool | None]], participants: Participants, names_by_id: Mapping[str, str]
) -> list[Turn]:
    """Return the merged turns in `records`, which are (record, in_qa) tuples.

    `names_by_id` resolves speaker ids, and `participants` supplies missing titles and firms.
    """
    turns = []
    for (keys, (speaker, *details), in_qa), run in groupby(records, _get_speaker_key):
        separator = " " if keys.punctuation else "\n"  # Only word-level tables have that column.
        text = separator.join(get_text(record, keys.text) + get_text(record, keys.punctuation) for record, _ in run)
        lines = (" ".join(line.split()) for line in repair_text(text).splitlines())
        speech = "\n".join(filter(None, lines))
        turns.append(_build_turn(names_by_id.get(speaker, speaker), details, speech, in_qa, participants))
    return merge_turns(_correct_operator_tags(turns))


def _correct_operator_tags(turns: list[Turn]) -> list[Turn]:
    """Return `turns` with the operator role cleared for each named speaker who has more text without that role."""
    balance: Counter[str | None] = Counter()
    for turn in turns:
        balance[turn.speaker] += -len(turn.text) if turn.role is Role.OPERATOR else len(turn.text)
    return [
        replace(turn, role=None) if turn.role is Role.OPERATOR and turn.speaker and balance[turn.speaker] > 0 else turn
        for turn in turns
    ]


@lru_cache(maxsize=1024)
def _find_title_keys(columns: tuple[str, ...]) -> list[str]:
    return [key for name in _ALIASES["title"] if (key := find_column(columns, name))]


def _get_title(record: Record) -> str:
    """Return the job title or firm in `record`, or "". A `role` field may hold only a side, such as `questioner`."""
    texts = [get_text(record, key) for key in _find_title_keys(tuple(record))]
    texts = [text for text in texts if text and text.lower() not in _MISSING_VALUES and not text.isdigit()]
    descriptions = (text for text in texts if not parse_role(text))
    return next(descriptions, None) or next(filter(has_title, texts), "")


def _get_speaker_key(item: tuple[Record, bool | None]) -> tuple[TurnKeys, tuple[str, ...], bool | None]:
    record, in_qa = item
    keys = find_turn_keys(tuple(record))
    speaker, *details = (get_text(record, key) for key in (keys.speaker, keys.firm, keys.side, keys.section))
    return keys, (speaker, _get_title(record), *details), in_qa


def _build_turn(name: str, details: list[str], text: str, in_qa: bool | None, participants: Participants) -> Turn:
    """Return the turn in which speaker `name` says `text`, completed from that speaker's entry in `participants`.

    `details` are the record's title, firm, side and section fields.
    """
    title, firm, side, section = details
    name = " ".join(repair_text(name)[:300].split())
    marked_role = get_placeholder_role(section) if normalize_name(section) in ("question", "answer") else None
    if _NUMBERED_SPEAKER.fullmatch(name):
        name = f"Speaker {name.rpartition('_')[2]}"
    elif label := parse_label(name):
        name, title, marked_role = label.name, title or label.details, marked_role or label.marked_role
    participant = participants.get_entry(name)
    job_title, employer = split_title_and_firm(title[:300] or participant.details)
    roles = (get_placeholder_role(name), marked_role, parse_role(side))
    is_operator = Role.OPERATOR in (*roles, get_placeholder_role(job_title or ""))
    role = Role.OPERATOR if is_operator else next(filter(None, roles), None)
    speaker = (name if is_placeholder(name) else format_name(name)) or None
    in_qa = in_qa or is_qa_section(section)
    return ListedTurn(speaker, text, job_title, firm or employer, role, in_qa, participant.side)


def parse_role(word: str) -> Role | None:
    """Return the role that `word` states, such as `analyst`, `executive` or `q`. A job title returns None."""
    return _ROLE_ALIASES.get(word.lower()) or get_placeholder_role(word[:50])
