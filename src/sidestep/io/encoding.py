"""Text decoding."""

import io
import re
from collections.abc import Iterator
from functools import partial
from typing import IO

from sidestep.errors import SidestepError

MAX_LINE_LENGTH = 64 * 2**20

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
_BLOCK_BYTES = 2**20
_ASCII_BYTES, _NON_ASCII_BYTES = bytes(range(128)), bytes(range(128, 256))
_BYTE_ORDER_MARK = re.compile(rb"\xef\xbb\xbf|\xff\xfe(?:\0\0)?|(?:\0\0)?\xfe\xff")
_MOJIBAKE = re.compile("â[€‚„\x80]|[ÂÃ][\xa0-\xbf]")


def detect_encoding(data: bytes) -> str:
    """Return the encoding that a byte-order mark declares, else the first of `_ENCODINGS` in which `data` is valid."""
    from charset_normalizer import from_bytes

    # chunk_size=0 disables language scoring, which can rank mojibake above valid UTF-8.
    match = from_bytes(data, steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False)[0]
    return "utf_8_sig" if match.encoding == "utf_8" else match.encoding


def decode_text(data: bytes) -> str:
    """Return `data` as text, without its byte-order mark."""
    return data.decode(detect_encoding(data))


class _NonClosingTextWrapper(io.TextIOWrapper):
    """A text wrapper that leaves its stream open when it is garbage-collected, so that the stream can be reread."""

    def close(self) -> None:
        pass


def open_text(stream: IO[bytes]) -> io.TextIOWrapper:
    """Return a text wrapper over `stream` in its detected encoding, without newline translation.

    Decoding errors do not raise, so the caller must check the text with `is_misdecoded`.
    """
    encoding = detect_encoding(_read_sample(stream))
    stream.seek(0)
    return _NonClosingTextWrapper(stream, encoding=encoding, errors="surrogateescape", newline="")


def _read_sample(stream: IO[bytes]) -> bytes:
    """Return a sample of `stream` for encoding detection.

    It is the byte-order mark if present, else the line with the most non-ASCII bytes in the first non-ASCII block.
    """
    stream.seek(0)
    block = next((block for block in iter(partial(stream.read, _BLOCK_BYTES), b"") if not block.isascii()), b" ")
    if mark := _BYTE_ORDER_MARK.match(block):
        return mark[0]
    block = block.rstrip(_NON_ASCII_BYTES) if len(block) == _BLOCK_BYTES else block  # It can end inside a character.
    return max(block.splitlines(), key=lambda line: len(line.translate(None, _ASCII_BYTES)), default=b" ")


def is_misdecoded(text: str, encoding: str) -> bool:
    """Return whether `text`, read from `open_text` in `encoding`, was stored in another encoding."""
    if text.isascii():
        return False
    try:
        text.encode()  # Fails on the lone surrogate that stands for an undecodable byte.
    except UnicodeEncodeError:
        return True
    return not encoding.startswith("utf") and _MOJIBAKE.search(text) is not None


def describe_misdecoded_line(name: str, line_number: int) -> str:
    """Return the error message for line `line_number` of the file `name`, for which `is_misdecoded` is true."""
    return f"{name}: line {line_number} has a different encoding from other lines. Save the whole file as UTF-8."


def iter_lines(text: io.TextIOWrapper, name: str) -> Iterator[str]:
    """Yield the lines of `text`.

    To bound memory use, raise `SidestepError` for the file `name` if a line reaches `MAX_LINE_LENGTH` characters.
    """
    while line := text.readline(MAX_LINE_LENGTH):
        if len(line) == MAX_LINE_LENGTH:
            raise SidestepError(f"{name}: has a line over the limit of {MAX_LINE_LENGTH // 2**20} MB.")
        yield line
