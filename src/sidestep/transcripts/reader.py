"""The entry points of the transcript reader: one for a file's bytes and one for a table's rows."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from sidestep.errors import SidestepError
from sidestep.records import Call, CallMetadata
from sidestep.transcripts.documents.loader import Tree, load_document
from sidestep.transcripts.documents.non_transcripts import reject_error_response
from sidestep.transcripts.file_names import apply_file_name
from sidestep.transcripts.json_calls import iter_call_records
from sidestep.transcripts.limits import UnreadableDocumentError
from sidestep.transcripts.preparation import prepare_text
from sidestep.transcripts.table_calls import has_call_columns, iter_call_trees
from sidestep.transcripts.text_calls import NO_SPEAKERS_MESSAGE, read_best_calls, read_text_calls


def read_calls(data: bytes | Tree, source: str) -> Iterator[Call]:
    """Yield the calls in `data`: a document of any supported format, or parsed JSON. Errors name `source`."""
    return _attach_source(_read_document_calls(data, source), source)


def read_table_calls(rows: Iterable[Mapping[str, Any]], source: str) -> Iterator[Call]:
    """Yield the calls in `rows`, each of which is a call or a turn. Errors name `source`.

    Unrecognized columns are stored in `Call.extra`.
    """
    return _attach_source(_read_tree_calls(iter_call_trees(rows, source)), source)


def _attach_source(calls: Iterator[Call], source: str) -> Iterator[Call]:
    """Yield `calls`, naming `source` in errors. The file name supplies metadata only if the file has one call."""
    pending: list[Call] = []
    try:
        pending += islice(calls, 1)
        if (second := next(calls, None)) is None:
            yield from map(apply_file_name, pending)
            return
        yield from (pending.pop(), second)
        yield from calls
    except UnreadableDocumentError as cause:
        yield from pending
        raise SidestepError(f"{source}: {cause}.") from cause


def _read_document_calls(data: bytes | Tree, source: str) -> Iterator[Call]:
    document = load_document(data) if isinstance(data, bytes) else data
    reject_error_response(document)
    if isinstance(document, str):
        yield from read_text_calls(prepare_text(document), CallMetadata(source=source))
    elif isinstance(document, Iterator):
        yield from read_best_calls(map(prepare_text, document), CallMetadata(source=source))
    elif isinstance(document, list) and _is_table(document):
        yield from _read_tree_calls(iter_call_trees(document, source))
    else:
        yield from _read_tree_calls([(document, CallMetadata(source=source))])


def _is_table(items: list[Any]) -> bool:
    """Return whether `items` are rows of calls or turns, as opposed to timed segments of one text."""
    if not items or not all(isinstance(item, dict) for item in items):
        return False
    return has_call_columns(list(items[0])) and not {"start", "timestamp"} & items[0].keys()


def _read_tree_calls(trees: Iterable[tuple[Any, CallMetadata]]) -> Iterator[Call]:
    """Yield every readable call in `trees`, then raise `UnreadableDocumentError` if any call failed."""
    call_count = 0
    errors: dict[int, str] = {}
    for tree, known in trees:
        for record in iter_call_records(tree):
            call_count += 1
            try:
                yield from record.read_calls(known)
            except UnreadableDocumentError as error:
                errors[call_count] = str(error)
    position, cause = next(iter(errors.items()), (0, NO_SPEAKERS_MESSAGE))
    if len(errors) == call_count:
        raise UnreadableDocumentError(cause)
    if errors:
        raise UnreadableDocumentError(f"{len(errors):,} of {call_count:,} calls failed; call {position:,}: {cause}")
