"""The events that reading a file yields. They are plain data, so that a worker process can return them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from sidestep.records import Call, Pair, ReadWarning

if TYPE_CHECKING:
    from sidestep.transcripts import SpeakerRole


@dataclass(frozen=True, slots=True)
class ReadMessage:
    """A failure to read a file, call or row or, if `is_failure` is false, a warning. `text` names the file."""

    text: str
    is_failure: bool = True


@dataclass(frozen=True, slots=True)
class RoleExplanation:
    """A call's metadata, pair count and speaker roles, and the role overrides that matched none of its speakers."""

    call: Call
    pair_count: int
    speakers: list[SpeakerRole]
    unmatched_names: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class TableStart:
    """Precedes a table's pairs. If `is_export`, none follow: the files of a Capital IQ export are read together."""

    row_count: int | None = None
    has_ids: bool = False
    is_export: bool = False


type ReadEvent = Pair | ReadMessage | ReadWarning | RoleExplanation | TableStart
