"""Loads a document by its detected format. Each format's library is imported only when needed."""

import json
import re
from collections.abc import Iterator
from typing import Any

from sidestep.io.encoding import decode_text
from sidestep.io.format_detection import UNSUPPORTED_FORMATS, FileFormat, detect_format, is_json
from sidestep.transcripts.documents.headerless_table import parse_headerless_turns
from sidestep.transcripts.documents.markup import extract_html_text, parse_xml_tree, strip_markdown
from sidestep.transcripts.documents.non_transcripts import reject_binary
from sidestep.transcripts.documents.subtitles import extract_subtitle_text, is_subtitles
from sidestep.transcripts.limits import MAX_DEPTH, UnreadableDocumentError, check_size

Tree = dict[str, Any] | list[Any]

_HTML = re.compile(r"<!doctype html|<(?:html|head|body|div|br|table|h[1-6]|span|strong|b|article|pre)[\s>/]", re.I)
_XML = re.compile(
    r"<\?xml|<!DOCTYPE|<(?!(?:p|title|meta|link|script|style|section|main|a|font)[\s>])[a-zA-Z][\w:.-]{0,60}(?:>|\s{1,20}[\w:-]{1,60}=)"
)
_SPACE = re.compile(r"\s*")


def load_document(data: bytes) -> str | Tree | Iterator[str]:
    """Return the plain text in `data`, the tree of JSON or XML, or a PDF's text in each reading order."""
    check_size(len(data))
    file_format = detect_format(data)
    if file_format is FileFormat.ZIP:
        from sidestep.transcripts.documents.docx import extract_docx_text

        return extract_docx_text(data)
    if file_format is FileFormat.PDF:
        from sidestep.transcripts.documents.pdf import iter_pdf_texts

        return iter_pdf_texts(data)
    if file_format is FileFormat.OLE:
        raise UnreadableDocumentError("it is an old or encrypted Office file. Save it as DOCX, without a password")
    if file_format in UNSUPPORTED_FORMATS:
        raise UnreadableDocumentError(f"it {UNSUPPORTED_FORMATS[file_format]}")
    text = decode_text(data).lstrip("\ufeff").strip()
    if not text:
        raise UnreadableDocumentError("it is empty")
    reject_binary(text)
    if is_json(text):
        return _parse_json(text)
    if _XML.match(text) and not _HTML.match(text) and "<html" not in text[:2000].lower():
        return parse_xml_tree(text)
    return parse_headerless_turns(text) or strip_markup(text)


def strip_markup(text: str) -> str:
    """Return `text` without HTML, subtitle or Markdown markup. Table cells and JSON strings can contain these too."""
    if is_subtitles(text):
        return extract_subtitle_text(text)
    if _HTML.search(text[:2000]) or "</p>" in text:
        return extract_html_text(text)
    return strip_markdown(text)


def _parse_json(text: str) -> Tree:
    """Return the single JSON value in `text`, or a list of values for JSON Lines."""
    try:
        values = list(_iter_json_values(text))
    except RecursionError as error:
        raise UnreadableDocumentError(f"the JSON nests deeper than the limit of {MAX_DEPTH} levels") from error
    except ValueError as error:
        raise UnreadableDocumentError(f"the JSON is damaged: {error}") from error
    return values[0] if len(values) == 1 else values


def _iter_json_values(text: str) -> Iterator[Tree]:
    decoder = json.JSONDecoder(strict=False)  # Some vendors leave raw line breaks inside strings.
    offset = 0
    while offset < len(text):
        value, offset = decoder.raw_decode(text, offset)
        yield value
        if space := _SPACE.match(text, offset):
            offset = space.end()
