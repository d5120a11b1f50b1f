"""Recognize documents that are not transcripts, so that each is rejected quickly and with its true cause."""

import re
from typing import Any

from sidestep.tables import find_column
from sidestep.transcripts.limits import UnreadableDocumentError

REPORT_MESSAGE = "it is a Sidestep report, not a transcript. Pass the transcript that it was made from"

_SAMPLE_LENGTH = 4000
_REPORT_TEXT = re.compile(r" · Sidestep\s|Declining\sto\sanswer\sis\soften\sproper,\sand\sis\snot\sdeception")
"""The title and the caveat of a report, which remain when it is printed to PDF or copied as text."""
_CONTROL_CHARACTER = re.compile("[\x00-\x08\x0e-\x1a]")
_MAX_CONTROL_FRACTION = 0.04
"""Compressed data has about 9% of these characters, and text has almost none."""
_DOCUMENT_TYPES = {
    "a press release": re.compile(
        r"PR ?Newswire|Business ?Wire|Globe ?Newswire|for immediate release|(?:press|news|media) release\s*\n"
        r"|today\s(?:announced|reported|released)|(?:announced|reported)\stoday",
        re.IGNORECASE,
    ),
    "an SEC filing": re.compile(r"securities and exchange commission.{0,300}form\s(?:10-[kq]|20-f)", re.I | re.S),
}
_SPEECH = re.compile(r"\b(?:thank you|thanks)[.,]|good (?:morning|afternoon|evening|day)|next question", re.IGNORECASE)
_MIN_QUESTION_COUNT = 3
_ERROR_KEYS = ("error_message", "error", "errors", "information", "note", "detail", "message")
_MAX_ERROR_LENGTH = 1000


def reject_binary(text: str) -> None:
    """Raise `UnreadableDocumentError` if `text` was decoded from binary data."""
    sample = text[:_SAMPLE_LENGTH]
    if len(_CONTROL_CHARACTER.findall(sample)) > _MAX_CONTROL_FRACTION * len(sample):
        raise UnreadableDocumentError("it is a binary file in an unsupported format")


def reject_publication(text: str) -> None:
    """Raise `UnreadableDocumentError` if `text` is a report, or one of `_DOCUMENT_TYPES` with no dialogue."""
    if _REPORT_TEXT.search(text[:_SAMPLE_LENGTH]):
        raise UnreadableDocumentError(REPORT_MESSAGE)
    if text.count("?") >= _MIN_QUESTION_COUNT:
        return
    for document_type, pattern in _DOCUMENT_TYPES.items():
        if pattern.search(text[:_SAMPLE_LENGTH]) and not _SPEECH.search(text):
            raise UnreadableDocumentError(f"it is {document_type}, not the transcript of a call")


def reject_error_response(tree: Any) -> None:
    """Raise `UnreadableDocumentError`, quoting the message, if `tree` is a data provider's error response."""
    if message := _find_error_message(tree, depth=3):
        raise UnreadableDocumentError(f"it is a provider's error response, not a transcript: {message!r}")


def _find_error_message(node: Any, depth: int) -> str | None:
    if isinstance(node, list) and len(node) == 1:
        node = node[0]
    if not depth or not isinstance(node, dict) or not (key := find_column(node, *_ERROR_KEYS)):
        return None
    if any(isinstance(value, list | dict) and value for name, value in node.items() if name != key):
        return None
    if any(isinstance(value, str) and (len(value) > _MAX_ERROR_LENGTH or "\n" in value) for value in node.values()):
        return None
    value = node[key][0] if isinstance(node[key], list) and node[key] else node[key]
    return value.strip().rstrip(".") if isinstance(value, str) else _find_error_message(value, depth - 1)
