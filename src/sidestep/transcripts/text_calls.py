"""Read calls from plain text, whichever document format it was extracted from."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from sidestep.records import CALL_COLUMNS, Call, CallMetadata, Turn
from sidestep.transcripts.audit.conservation import list_unlabelled_text
from sidestep.transcripts.audit.readings import select_reading, select_roles
from sidestep.transcripts.dialogue.operator_phrases import is_closing
from sidestep.transcripts.dialogue.speaker_repair import find_label_error, unify_spellings
from sidestep.transcripts.gaps import GapTurn, mark_unreadable_turns, resolve_final_gaps
from sidestep.transcripts.layout.call_boundaries import split_calls
from sidestep.transcripts.layout.headers_footers import remove_headers_footers
from sidestep.transcripts.layout.lines import split_clean_lines
from sidestep.transcripts.layout.metadata import parse_metadata
from sidestep.transcripts.layout.split_labels import join_split_labels
from sidestep.transcripts.layout.turns import iter_turn_readings
from sidestep.transcripts.limits import UnreadableDocumentError
from sidestep.transcripts.patterns import build_word_set

NO_SPEAKERS_MESSAGE = "no speakers were found; each turn needs a speaker label, as in 'Name: text'"

_NOT_ENGLISH_MESSAGE = "the text is not in English, the only supported language"

_WORD = re.compile(r"[^\W\d_]{1,8}")
_ENGLISH_STOP_WORDS = build_word_set(
    "the and of to that we you is are our for this it have with on be what thank thanks your"
)
_EUROPEAN_STOP_WORDS = build_word_set("de la le les des et el los que en der die und das ist il di che het een och att")
_MIN_STOP_WORD_FRACTION = 0.07
"""The English stop words make up 25% of English speech, and under 4% of French, German or Spanish."""
_SAMPLE_COUNT = 8
_TITLE_LINES, _TITLE_LENGTH = 8, 80


def read_best_calls(texts: Iterable[str], known: CallMetadata) -> Iterator[Call]:
    """Yield the calls in the best-scoring of `texts`, which are alternative extractions of one document.

    Fields of `known` override parsed metadata. An error in reading the selected text is raised after its calls.
    """
    calls, error = select_reading(
        (_collect_calls(text, known) for text in texts), lambda reading: [call.turns for call in reading[0]]
    )
    yield from calls
    if error:
        raise error


def _collect_calls(text: str, known: CallMetadata) -> tuple[list[Call], UnreadableDocumentError | None]:
    calls: list[Call] = []
    try:
        calls.extend(read_text_calls(text, known))
    except UnreadableDocumentError as error:
        return calls, error
    return calls, None


def read_text_calls(text: str, known: CallMetadata) -> Iterator[Call]:
    """Yield each call in `text`. Fields of `known`, from the enclosing record, override parsed metadata."""
    has_call = False
    for lines in split_calls(join_split_labels(split_clean_lines(text))):
        body_lines, page_headers = remove_headers_footers(lines)
        header, turns = select_reading(iter_turn_readings(body_lines), lambda reading: [_repair_turns(reading[1])])
        # The title on the first page is often also the page header, and was removed with it.
        header = [*takewhile(lambda line: len(line) < _TITLE_LENGTH, lines[:_TITLE_LINES]), "", *header]
        if len({(turn.speaker, turn.title) for turn in turns}) > 1:
            call = build_call(turns, replace(known, call_id=None) if has_call else known, header, page_headers)
            yield replace(call, dropped=list_unlabelled_text(body_lines, turns))
            has_call = True
    if not has_call:
        is_non_english = "\0" not in text and _is_non_english(text, is_speech=False)
        raise UnreadableDocumentError(_NOT_ENGLISH_MESSAGE if is_non_english else NO_SPEAKERS_MESSAGE)


def build_call(
    turns: Sequence[Turn], known: CallMetadata, header: Sequence[str], page_headers: Sequence[str] = ()
) -> Call:
    """Return a `Call` of `turns`, parsing the fields that `known` lacks from `header`, `page_headers` and `turns`.

    Raise `UnreadableDocumentError` if `turns` are not in English or have unreliable speaker labels.
    """
    if _is_non_english(" ".join(turn.text for turn in turns), is_speech=True):
        raise UnreadableDocumentError(_NOT_ENGLISH_MESSAGE)
    if error_message := find_label_error(turns):
        raise UnreadableDocumentError(error_message)
    parsed = parse_metadata(header, page_headers, turns)
    fields = {name: getattr(known, name) or getattr(parsed, name) for name in CALL_COLUMNS}
    return Call(_repair_turns(turns), extra=known.extra, **fields)


def _repair_turns(turns: Sequence[Turn]) -> Sequence[Turn]:
    """Return `turns` with unreadable turns replaced by gaps, name spellings unified, and the best-scoring roles."""
    turns = list(mark_unreadable_turns(unify_spellings(turns)))
    if turns and isinstance(turns[-1], GapTurn):
        spoken = [turn.text for turn in turns if not isinstance(turn, GapTurn)]
        turns = resolve_final_gaps(turns, any(is_closing(text) or is_closing(text[-300:]) for text in spoken[-2:]))
    return select_roles(turns)


def _is_non_english(text: str, is_speech: bool) -> bool:
    """Return whether `text` is not in English.

    If `is_speech`, a lack of English stop words is sufficient. Other text, such as a list of names, must also contain
    words of another language.
    """
    step = max(len(text) // _SAMPLE_COUNT, 500)
    words = _WORD.findall(" ".join(text[start : start + 500] for start in range(0, len(text), step)).lower())
    english_count = sum(word in _ENGLISH_STOP_WORDS for word in words)
    foreign_count = sum(word in _EUROPEAN_STOP_WORDS or not word.isascii() for word in words)
    if foreign_count > max(english_count, 3, _MIN_STOP_WORD_FRACTION * len(words)):
        return True
    return is_speech and len(words) >= 100 and english_count < _MIN_STOP_WORD_FRACTION * len(words)
