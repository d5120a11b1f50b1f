"""Parse participant lists, which supply the title, firm and role that a speaker label may omit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from sidestep.records import Role
from sidestep.transcripts.layout.headings import LIST_HEADINGS, Heading
from sidestep.transcripts.layout.label_parser import SpeakerLabel, is_description, parse_label, parse_label_line
from sidestep.transcripts.person_names import NameIndex, has_title, is_placeholder

_LIST_ROLES = {Heading.MANAGEMENT: Role.MANAGEMENT, Heading.ANALYSTS: Role.ANALYST}
_TITLE_FIRST = re.compile(r"(.{3,150}) (?:[—–]|--?) (.{3,50})")


@dataclass(slots=True)
class Participant:
    details: str = ""
    side: Role | None = None


class Participants:
    """The participant list entries, indexed by any spelling of a name."""

    def __init__(self) -> None:
        self._names = NameIndex()
        self._entries: dict[str, Participant] = {}

    def add_entry(self, name: str, details: str = "", side: Role | None = None) -> Participant:
        """Add or update the entry for `name`, and return it. `details` and `side` fill only empty fields."""
        entry = self._entries.setdefault(self._names.add_name(name), Participant())
        entry.details, entry.side = entry.details or details, entry.side or side
        return entry

    def get_entry(self, name: str) -> Participant:
        return self._entries.get(self._names.find_name(name) or "") or Participant()


def read_participants(
    lines: Sequence[str], headings: dict[int, Heading], turn_labels: dict[int, SpeakerLabel]
) -> Participants:
    """Return the participants in the lists in `lines`.

    Each list extends from its heading to the next of `headings`, the first of `turn_labels`, or a line of speech.
    """
    participants = Participants()
    kinds = set(headings.values())
    # "Conference call participants" are analysts only if the company's speakers have a separate list.
    list_roles = _LIST_ROLES if Heading.MANAGEMENT in kinds else {}
    for start, heading in headings.items():
        entry = None
        for index in range(start + 1, len(lines) if heading in LIST_HEADINGS else 0):
            line = lines[index]
            if index in headings or index in turn_labels or (line and not is_description(line)):
                break
            label = _parse_entry(line) if line else None
            if label and " " in label.name and not is_placeholder(label.name):
                entry = participants.add_entry(label.name, label.details, list_roles.get(heading))
            elif line and entry and not entry.details:
                entry.details = line
    return participants


def _parse_entry(line: str) -> SpeakerLabel | None:
    if (match := _TITLE_FIRST.fullmatch(line)) and has_title(match[1]) and not parse_label(match[1]):
        return parse_label(f"{match[2]}, {match[1]}")
    return parse_label_line(line)
