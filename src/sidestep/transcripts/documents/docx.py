"""Extract the text of a DOCX document, one paragraph per line."""

import io
import zipfile
import zlib

import docx
from docx.opc.exceptions import OpcError
from lxml import etree

from sidestep.transcripts.limits import UnreadableDocumentError, check_size

_NAMESPACE = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_BREAK_TAGS = {"p": "\n", "br": "\n", "cr": "\n", "tab": " ", "noBreakHyphen": "-"}
_BREAKS = {_NAMESPACE + tag: text for tag, text in _BREAK_TAGS.items()}


def extract_docx_text(data: bytes) -> str:
    """Return the body text of the DOCX file in `data`. Raise `UnreadableDocumentError` if it is invalid.

    Tables are included: many issuers put the speaker and the speech in adjacent cells.
    """
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as package:
            check_size(sum(member.file_size for member in package.infolist()))
        body = docx.Document(io.BytesIO(data)).element.body
        elements = body.iter(f"{_NAMESPACE}t", *_BREAKS)
        return "".join(_BREAKS.get(element.tag) or element.text or "" for element in elements)
    except (
        zipfile.BadZipFile,
        zlib.error,
        OpcError,
        etree.LxmlError,
        AttributeError,
        EOFError,
        LookupError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        raise UnreadableDocumentError("the zip archive is not a valid DOCX document; save it again as DOCX") from error
