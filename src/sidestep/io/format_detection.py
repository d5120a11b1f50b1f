"""File format detection from content, never from the file name. All magic bytes are defined here."""

import re
from collections.abc import Collection
from enum import Enum
from typing import IO

HEADER_BYTES = 1024


class FileFormat(Enum):
    """A file format, whose value is the regular expression that its first bytes match. The first match wins."""

    GZIP = rb"\x1f\x8b"
    ZIP = rb"PK\x03\x04|PK\x05\x06"
    TAR = rb"(?=.{0,256}\0).{257}ustar"
    BZIP2 = rb"BZh\d(?:1AY&SY|\x17rE8P)"
    XZ = rb"\xfd7zXZ\0"
    ZSTD = rb"\x28\xb5\x2f\xfd|\x50\x2a\x4d\x18\x04\0\0\0"  # pzstd starts with a skippable frame.
    SEVEN_ZIP_OR_RAR = rb"7z\xbc\xaf|Rar!\x1a"
    PARQUET = rb"PAR1[\x00-\x1f]"
    ARROW = rb"ARROW1\0|\xff\xff\xff\xff..\0\0"
    OLE = rb"\xd0\xcf\x11\xe0"
    DTA = rb"<stata_dta>|[\x69-\x73][\x01\x02]\x01"
    SAS7BDAT = rb"\0{12}\xc2\xea\x81\x60"
    XPORT = rb"HEADER RECORD\*{7}LIB"
    SAV = rb"\$FL[23]"
    UTF16_WITHOUT_BOM = rb"(?:[\t-~]\0){8}|(?:\0[\t-~]){8}"
    PDF = rb".{0,1018}%PDF-\d"
    RTF = rb"\{\\rtf"
    IMAGE = rb"\x89PNG|\xff\xd8\xff|RIFF....WEBP"
    RECORDING = (
        rb"ID3[\x02-\x04]|RIFF....(?:WAVE|AVI )|\xff[\xe2\xe3\xf1-\xf3\xf9-\xfb]|\0...ftyp(?!hei|mif|avi)"
        rb"|OggS\0|fLaC[\0\x80]|\x1aE\xdf\xa3|0&\xb2u"
    )
    TEXT = rb""


UNSUPPORTED_FORMATS = {
    FileFormat.SEVEN_ZIP_OR_RAR: "is a 7-Zip or RAR archive. Unpack it first",
    FileFormat.UTF16_WITHOUT_BOM: "is UTF-16 without a byte-order mark. Save it as UTF-8",
    FileFormat.RTF: "is an RTF file. Save it as DOCX or text",
    FileFormat.IMAGE: "is an image. Run OCR on it first",
    FileFormat.RECORDING: "is a recording. Transcribe it, with speaker labels, first",
}
"""The error message for each format that is recognized but has no reader."""

_SIGNATURES = re.compile(b"|".join(b"(?P<%s>%s)" % (item.name.encode(), item.value) for item in FileFormat), re.DOTALL)
_JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*[\[{"\]])')
_OFFICE_MEMBERS = {"[Content_Types].xml", "mimetype", "word/document.xml", "xl/workbook.xml"}


def detect_format(data: bytes) -> FileFormat:
    """Return the format of a file that starts with `data`, or `TEXT` if no signature matches."""
    match = _SIGNATURES.match(data[:HEADER_BYTES])
    return FileFormat[match.lastgroup] if match and match.lastgroup else FileFormat.TEXT


def read_header(stream: IO[bytes]) -> bytes:
    """Return the first `HEADER_BYTES` bytes of `stream`, and rewind it to offset 0."""
    stream.seek(0)
    header = stream.read(HEADER_BYTES)
    stream.seek(0)
    return header


def is_json(text: str) -> bool:
    """Return whether `text` starts a JSON object or array, and not a note such as `[Operator instructions]`."""
    return _JSON_START.match(text) is not None


def is_office_file(member_names: Collection[str]) -> bool:
    """Return whether a ZIP file with `member_names` is an Office or OpenDocument file and not an archive."""
    return not _OFFICE_MEMBERS.isdisjoint(member_names)


def is_workbook(stream: IO[bytes]) -> bool:
    """Return whether the Office or OpenDocument file in `stream` is a spreadsheet."""
    import zipfile

    with zipfile.ZipFile(stream) as archive:
        member_names = archive.namelist()
        if "mimetype" in member_names:
            return b"spreadsheet" in archive.read("mimetype")
    return any(name.startswith("xl/") for name in member_names)
