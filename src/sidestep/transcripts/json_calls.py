"""Read calls from JSON or XML of any vendor's schema, identifying fields by their names and contents."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from sidestep.records import Call, CallMetadata
from sidestep.tables import cell_parsing, find_column
from sidestep.tables.column_names import METADATA_ALIASES, normalize_name
from sidestep.tables.dates import parse_date
from sidestep.tables.fiscal_periods import parse_fiscal_period
from sidestep.transcripts import field_aliases
from sidestep.transcripts.documents.loader import strip_markup
from sidestep.transcripts.field_aliases import Record, find_turn_keys, get_text, is_qa_section, parse_role
from sidestep.transcripts.layout.label_parser import parse_label
from sidestep.transcripts.layout.participants import Participants
from sidestep.transcripts.limits import MAX_DEPTH, UnreadableDocumentError
from sidestep.transcripts.preparation import prepare_text
from sidestep.transcripts.text_calls import NO_SPEAKERS_MESSAGE, build_call, read_text_calls

_METADATA_ALIASES = {
    "company": METADATA_ALIASES["company"],
    "ticker": (*METADATA_ALIASES["ticker"], "company_ticker"),
    "date": (*METADATA_ALIASES["date"], "start_date", "conference_date", "report_date", "datetime", "time"),
    "year": METADATA_ALIASES["year"],
    "quarter": (*METADATA_ALIASES["quarter"], "fiscal_period", "period"),
    "title": ("event_title", "title", "headline"),
}
_METADATA_KEYS = {normalize_name(name) for names in _METADATA_ALIASES.values() for name in names}
_PARTICIPANT_KEYWORDS = ("participant", "speaker", "executive", "analyst", "people")
_MAX_PERIOD_LENGTH = 12
"""A field named `q` is a quarter, such as `2020-Q2`, up to this length, and otherwise a question."""
_MIN_TRANSCRIPT_LENGTH = 2000
"""A string longer than this is treated as transcript text, whatever its key."""


@dataclass(slots=True)
class CallRecord:
    """The scalars, texts, turn records and participants collected from one call's subtree."""

    values: dict[str, Any] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)
    speech: list[tuple[Record, bool | None]] = field(default_factory=list)
    participants: Participants = field(default_factory=Participants)
    names_by_id: dict[str, str] = field(default_factory=dict)
    children: list[Record] = field(default_factory=list)

    def read_calls(self, known: CallMetadata) -> Iterator[Call]:
        """Yield the call in the turn records or, if they name fewer than two speakers, the calls in the text.

        The record's metadata is merged with `known`. Raise `UnreadableDocumentError` if there is no text.
        """
        metadata = _read_metadata(self.values, known)
        turns = field_aliases.build_turns(self.speech, self.participants, self.names_by_id)
        title = _find_text(self.values, *_METADATA_ALIASES["title"])
        if len({turn.speaker for turn in turns}) > 1:
            yield build_call(turns, metadata, [title])
        elif text := "\n".join(turn.text for turn in turns) or _merge_texts(self.texts):
            yield from read_text_calls(prepare_text(f"{title}\n\n{strip_markup(text)}"), metadata)
        else:
            raise UnreadableDocumentError(NO_SPEAKERS_MESSAGE)


def iter_call_records(tree: Any, inherited: Record | None = None, depth: int = 0) -> Iterator[CallRecord]:
    """Yield a record for each call in `tree`, with the parent's metadata in `inherited` as default values."""
    record = CallRecord()
    _collect_node(tree, "", record, None, depth)
    record.values = {**(inherited or {}), **record.values}
    has_whole_call = any(len(text) > field_aliases.MAX_TURN_LENGTH for text in record.texts.values())
    if record.speech or not record.children or has_whole_call:
        yield record
        return
    metadata = {key: value for key, value in record.values.items() if normalize_name(key) in _METADATA_KEYS}
    children = [child for part in record.children for child in iter_call_records(part, metadata, depth + 1)]
    # An unrelated list, such as links, may be a sibling of the only transcript.
    yield from [child for child in children if child.speech or child.texts] or [record]


def _find_text(record: Record, *aliases: str) -> str:
    return get_text(record, find_column(record, *aliases))


def _merge_texts(texts: dict[str, str]) -> str:
    """Return the longest of `texts` joined with those that it does not contain.

    The remarks and the Q&A may be separate or duplicated.
    """
    longest = max(texts.values(), key=len, default="")
    parts = {key: text for key, text in texts.items() if text is longest or text[:200] not in longest}
    return "\n\n".join(
        f"Questions and Answers\n\n{text}" if is_qa_section(key) else text for key, text in parts.items()
    )


def _collect_node(node: Any, key: str, call_record: CallRecord, in_qa: bool | None, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise UnreadableDocumentError(f"the document nests deeper than the limit of {MAX_DEPTH} levels")
    in_qa = in_qa or is_qa_section(key)
    if isinstance(node, list):
        _collect_list(node, key, call_record, in_qa, depth)
    elif isinstance(node, dict):
        in_qa = in_qa or is_qa_section(_find_text(node, "section", "name"))
        if _is_participant_key(key) and _add_participants(node, call_record):
            return
        for name, value in node.items():
            _collect_node(value, name, call_record, in_qa, depth + 1)
    elif isinstance(node, str) and _is_transcript(key, node):
        call_record.texts.setdefault(key, node)
    elif node is not None:
        call_record.values.setdefault(key, node)


def _collect_list(items: list[Any], key: str, call_record: CallRecord, in_qa: bool | None, depth: int) -> None:
    records = [_join_words(item) for item in items if isinstance(item, dict)]
    if any(map(_is_speech, records)):
        # Speech-to-text output repeats every word in a second list.
        if not (call_record.speech and "word" in normalize_name(key)):
            call_record.speech += ((record, in_qa) for record in _fill_speakers(map(_flatten_record, records)))
    elif _is_participant_key(key) or (records and all(_is_person(record) for record in records)):
        for item in items:
            _add_participant(item, key, None, call_record)
    elif not records and find_turn_keys((key,)).text:
        call_record.texts.setdefault(key, get_text({key: items}, key))
    elif len(records) > 1 and not any(find_column(record, "section", "name") for record in records):
        call_record.children += records
    else:
        for item in items:
            _collect_node(item, key, call_record, in_qa, depth + 1)


def _fill_speakers(records: Iterable[Record]) -> Iterator[Record]:
    """Yield `records`, copying the previous speaker to each timed segment that has no `speaker` field."""
    speaker = None
    for record in records:
        speaker = record.get("speaker", speaker)
        yield {**record, "speaker": speaker} if speaker is not None and "start" in record else record


def _join_words(record: Record) -> Record:
    """Return `record` with a `text` field, if its speech is only a list of strings or word records under `words`."""
    words = record.get("words")
    if not isinstance(words, list) or find_turn_keys(tuple(record)).text or not field_aliases.is_turn(record):
        return record
    texts = (get_text(word, find_turn_keys(tuple(word)).text) if isinstance(word, dict) else word for word in words)
    return {**record, "text": " ".join(text for text in texts if isinstance(text, str))}


def _is_transcript(key: str, text: str) -> bool:
    is_labelled_text = find_turn_keys((key,)).text and ":" in text
    return len(text) > _MIN_TRANSCRIPT_LENGTH or "\n" in text.strip() or bool(is_labelled_text)


def _is_speech(record: Record) -> bool:
    has_text = bool(get_text(record, find_turn_keys(tuple(record)).text))
    return has_text and (field_aliases.is_turn(record) or "start" in record or "timestamp" in record)


def _is_person(record: Record) -> bool:
    return any(map(_is_participant_key, record)) and "name" in _flatten_record(record) and len(str(record)) < 1000


def _is_participant_key(key: str) -> bool:
    return any(word in key.lower() for word in _PARTICIPANT_KEYWORDS)


def _flatten_record(record: Record) -> Record:
    """Return `record` merged with the fields of its nested records, such as `speaker_info`."""
    nested_fields = {name: value for part in record.values() if isinstance(part, dict) for name, value in part.items()}
    flat = nested_fields | {name: value for name, value in record.items() if not isinstance(value, dict)}
    return flat | {"speaker_name": nested_fields["name"]} if "name" in nested_fields else flat


def _add_participants(by_id: Record, call_record: CallRecord) -> bool:
    """Add the entries of `by_id` to `call_record` if it maps speaker ids to people, and return whether it does."""
    if any(isinstance(person, list) for person in by_id.values()):
        return False
    for speaker, person in by_id.items():
        _add_participant(person, "", speaker, call_record)
    return True


def _add_participant(person: Any, listed_role: str, speaker: str | None, call_record: CallRecord) -> None:
    side = parse_role(listed_role)
    if isinstance(person, str) and (label := parse_label(person)):
        name, details = label.name, label.details
    elif isinstance(person, dict):
        person = _flatten_record(person)
        keys = find_turn_keys(tuple(person))
        name = _find_text(person, "name", "speaker_name")
        side = parse_role(get_text(person, keys.side)) or side
        details = " -- ".join(filter(None, (get_text(person, keys.firm), get_text(person, keys.title))))
        speaker = speaker or _find_text(person, "speaker", "speaker_id", "id")
    else:
        return
    if name:
        call_record.participants.add_entry(name[:200], details[:300], side)
        call_record.names_by_id[speaker or name] = name


def _read_metadata(values: Record, known: CallMetadata) -> CallMetadata:
    text = {name: _find_text(values, *aliases)[:200] for name, aliases in _METADATA_ALIASES.items()}
    if not text["quarter"] and len(period := _find_text(values, "q")) <= _MAX_PERIOD_LENGTH:
        text["quarter"] = period
    year, quarter = parse_fiscal_period(text["quarter"])
    return replace(
        known,
        company=known.company or (text["company"] if not text["company"].isdigit() else None) or None,
        ticker=known.ticker or text["ticker"] or None,
        date=known.date or parse_date(text["date"]),
        year=known.year or cell_parsing.parse_year(text["year"]) or year,
        quarter=known.quarter or cell_parsing.parse_quarter(text["quarter"]) or quarter,
    )
