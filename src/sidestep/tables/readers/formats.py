"""Selects the table reader for a file's detected format."""

import re
from typing import IO

from sidestep.errors import SidestepError
from sidestep.io.encoding import open_text
from sidestep.io.format_detection import (
    UNSUPPORTED_FORMATS,
    FileFormat,
    detect_format,
    is_json,
    is_workbook,
    read_header,
)
from sidestep.tables.readers import delimited, json_rows
from sidestep.tables.table_stream import ReadOptions, TableStream

_MARKUP_START = re.compile(r"\s*(<[?!]|<[\w:-]+[\s>/]|\{\\rtf)")


def open_table(stream: IO[bytes], options: ReadOptions) -> TableStream | None:
    """Return a `TableStream` over the unpacked `stream`, or None for a document, such as a PDF or HTML file."""
    if not (header := read_header(stream)):
        raise SidestepError(f"{options.name}: is empty.")
    match file_format := detect_format(header):
        case FileFormat.TEXT:
            return _open_text_table(stream, options)
        case FileFormat.PARQUET | FileFormat.ARROW:
            from sidestep.tables.readers.columnar import read_arrow, read_parquet

            return (read_parquet if file_format is FileFormat.PARQUET else read_arrow)(stream, options)
        case FileFormat.OLE | FileFormat.ZIP if file_format is FileFormat.OLE or is_workbook(stream):
            from sidestep.tables.readers.excel import read_workbook

            stream.seek(0)
            return read_workbook(stream, options)
        case FileFormat.DTA | FileFormat.SAS7BDAT | FileFormat.XPORT | FileFormat.SAV:
            from sidestep.tables.readers.stata import read_statistical_file

            return read_statistical_file(file_format.name.lower(), stream, options)
    if file_format in UNSUPPORTED_FORMATS:
        raise SidestepError(f"{options.name}: {UNSUPPORTED_FORMATS[file_format]}.")
    return None


def _open_text_table(stream: IO[bytes], options: ReadOptions) -> TableStream | None:
    text = open_text(stream)
    sample = text.read(4096)
    text.seek(0)
    if _MARKUP_START.match(sample) or sample.count("\0") > 4:
        return None
    if is_json(sample) or json_rows.has_commented_object(sample):
        return json_rows.read_json(text, options)
    return delimited.read_delimited(text, options)
