"""Merging the transcripts of one call, selecting the copy to count, and ordering each company's calls."""

import dataclasses
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import numpy as np

from sidestep.entities.text_overlap import ShingleReader, Shingles, is_copy
from sidestep.records import CALL_COLUMNS, CallMetadata

SAME_CALL_DAYS = 14
"""Vendors use the publication date. Transcripts of one quarter that are more days apart are distinct calls."""

_MAX_CALLS_PER_KEY = 8  # Exceeds any real number of calls per quarter, and prevents quadratic time on bad input.
_MAX_COMPARED_PARTS = 64


@dataclass(frozen=True, slots=True)
class Transcript:
    """The rows of the scores that share their call metadata. `span` is their first and last position, if known."""

    index: int
    metadata: CallMetadata
    company: str | None
    question_count: int
    span: tuple[int, int] | None


@dataclass(slots=True)
class MergedCall:
    """A call with the merged metadata of its transcripts. Rows of `parts` are counted; rows of `copies` are not."""

    metadata: CallMetadata
    company: str | None
    parts: list[Transcript]
    copies: list[Transcript] = field(default_factory=list)

    @property
    def period(self) -> tuple[int, int] | None:
        """Return the fiscal (year, quarter) in `metadata`, or None if either is missing."""
        return _get_period(self.metadata)

    @property
    def is_identified(self) -> bool:
        """Return whether `metadata` and the `company` key identify a single call."""
        return is_single_call(self.metadata, self.company)

    def get_fields(self, names: Iterable[str], prefix: str = "") -> dict[str, Any]:
        """Return the metadata fields `names`, each keyed by `prefix` and its name."""
        return {prefix + name: getattr(self.metadata, name) for name in names}

    def fill_metadata(self, other: CallMetadata) -> None:
        """Set each field and extra column of `self.metadata` that is None or absent to its value in `other`."""
        missing = {column: getattr(other, column) for column in CALL_COLUMNS if getattr(self.metadata, column) is None}
        extra = {**other.extra, **{name: cell for name, cell in self.metadata.extra.items() if cell is not None}}
        self.metadata = dataclasses.replace(self.metadata, **missing, extra=extra)


def is_single_call(metadata: CallMetadata, company: str | None) -> bool:
    """Return whether `metadata` has a `call_id`, or else has a fiscal period or date and `company` is set."""
    return bool(metadata.call_id or (company and (_get_period(metadata) or metadata.date)))


def merge_transcripts(transcripts: Sequence[Transcript], read_shingles: ShingleReader) -> list[MergedCall]:
    """Merge `transcripts` into calls, and return the calls sorted by company and time.

    Duplicates are detected on the shingles from `read_shingles`. Of two copies, the one with more questions is counted.
    """
    ordered = sorted(transcripts, key=lambda transcript: (-transcript.question_count, _get_sort_key(transcript)))
    groups = _group_by_metadata(ordered)
    shingles = read_shingles([transcript.index for group in groups if len(group) > 1 for transcript in group])
    calls = [call for group in groups for call in _merge_group(group, shingles)]
    return sorted(
        calls,
        key=lambda call: (not call.company, call.company or "", _get_time_key(call), _get_sort_key(call.parts[0])),
    )


def _group_by_metadata(transcripts: Sequence[Transcript]) -> list[list[Transcript]]:
    """Return `transcripts` partitioned into groups that match by call id, or by company and fiscal period or date."""
    groups: list[list[Transcript]] = []
    groups_by_key: dict[Hashable, list[list[Transcript]]] = defaultdict(list)
    for transcript in transcripts:
        keys = list(_iter_lookup_keys(transcript))
        candidates = (group for key in keys for group in groups_by_key[key])
        if group := next((group for group in candidates if _matches_group(transcript, group)), None):
            group.append(transcript)
        else:
            groups.append(group := [transcript])
        for key in keys:
            groups_by_key[key] = [*groups_by_key[key][-_MAX_CALLS_PER_KEY:], group]
    return groups


def _matches_group(transcript: Transcript, group: list[Transcript]) -> bool:
    return any(_is_same_call(other.metadata, transcript.metadata) for other in group[:_MAX_CALLS_PER_KEY])


def _merge_group(group: list[Transcript], shingles: Mapping[int, Shingles]) -> list[MergedCall]:
    """Merge the transcripts in `group` into calls, and return the calls.

    A transcript becomes a copy of a call whose `shingles` it duplicates, else a part of a call with a matching call id
    or period, else a new call.
    """
    calls: list[MergedCall] = []
    for transcript in group:
        candidates = calls[:_MAX_CALLS_PER_KEY]
        if call := next((call for call in candidates if _is_copy_of(transcript, call, shingles)), None):
            call.copies.append(transcript)
        elif call := next((call for call in candidates if _is_part_of(transcript, call)), None):
            call.parts.append(transcript)
        else:
            calls.append(MergedCall(transcript.metadata, transcript.company, [transcript]))
            continue
        call.fill_metadata(transcript.metadata)
    return calls


def _is_copy_of(transcript: Transcript, call: MergedCall, shingles: Mapping[int, Shingles]) -> bool:
    """Return whether `transcript` duplicates `call`, by their `shingles` or, if either has no text, by metadata."""
    parts = call.parts[:_MAX_COMPARED_PARTS]
    if all(_is_continuation(part, transcript) for part in parts):
        return False
    originals = [shingles[part.index] for part in parts if part.index in shingles]
    if originals and transcript.index in shingles:
        return is_copy(shingles[transcript.index], np.unique(np.concatenate(originals)))
    return _has_same_period(transcript, call) or transcript.metadata.source != call.metadata.source


def _is_part_of(transcript: Transcript, call: MergedCall) -> bool:
    if transcript.metadata.call_id and call.metadata.call_id:
        return transcript.metadata.call_id == call.metadata.call_id
    return _has_same_period(transcript, call)


def _has_same_period(transcript: Transcript, call: MergedCall) -> bool:
    return len({_get_period(transcript.metadata), call.period} - {None}) < 2


def _get_sort_key(transcript: Transcript) -> tuple[str, ...]:
    """Return the `CALL_COLUMNS` values of `transcript` as strings, a tie-breaker that is independent of row order."""
    return tuple(str(getattr(transcript.metadata, name) or "") for name in CALL_COLUMNS)


def _iter_lookup_keys(transcript: Transcript) -> Iterator[Hashable]:
    metadata, company = transcript.metadata, transcript.company
    if metadata.call_id:
        yield company, "id", metadata.call_id
    if company and _get_period(metadata):
        yield company, "period", _get_period(metadata)
    if company and metadata.date:
        yield company, "date", metadata.date


def _is_same_call(first: CallMetadata, second: CallMetadata) -> bool:
    if first.call_id and first.call_id == second.call_id:
        return True
    if _get_period(first) and _get_period(first) == _get_period(second):
        if not (first.date and second.date):
            return True
        return abs(date.fromisoformat(first.date) - date.fromisoformat(second.date)).days <= SAME_CALL_DAYS
    return first.date is not None and first.date == second.date  # Vendors can number fiscal years differently.


def _is_continuation(part: Transcript, other: Transcript) -> bool:
    """Return whether `other` has further rows of the transcript `part`, as when a call is split between files."""
    if part.metadata.call_id != other.metadata.call_id:
        return False
    if part.span and other.span:
        return part.span[1] < other.span[0] or other.span[1] < part.span[0]
    return part.metadata.call_id is not None and part.metadata.source == other.metadata.source


def iter_company_histories(calls: Sequence[MergedCall]) -> Iterator[list[int]]:
    """Yield each company's indices in `calls` in chronological order, omitting calls without the sort field.

    The sort field is the date if more of the company's calls have a date than a fiscal period, and otherwise the
    period.
    """
    by_company = defaultdict(list)
    for index, call in enumerate(calls):
        if call.company:
            by_company[call.company].append(index)
    for indices in by_company.values():
        by_period = [index for index in indices if calls[index].period]
        by_date = [index for index in indices if calls[index].metadata.date]
        if len(by_date) > len(by_period):
            yield sorted(by_date, key=lambda index: calls[index].metadata.date or "")
        elif by_period:
            yield sorted(by_period, key=lambda index: _get_time_key(calls[index]))


def _get_time_key(call: MergedCall) -> tuple[tuple[int, int], str]:
    return call.period or (0, 0), call.metadata.date or ""


def _get_period(metadata: CallMetadata) -> tuple[int, int] | None:
    return (metadata.year, metadata.quarter) if metadata.year and metadata.quarter else None
