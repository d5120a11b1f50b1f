"""A binary sink for a terminal."""

import codecs
import io
from collections.abc import Buffer
from typing import IO

from sidestep.console import sanitize_text


class TerminalSink(io.RawIOBase):
    """Passes UTF-8 to `terminal` with control characters replaced, so that a cell cannot send an escape sequence."""

    def __init__(self, terminal: IO[bytes]) -> None:
        self._terminal = terminal
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")  # A write can end inside a character.

    def writable(self) -> bool:
        """Return True, because this stream always supports `write`."""
        return True

    def write(self, data: Buffer, /) -> int:
        """Write `data` to the terminal after `sanitize_text`, and return the original length in bytes."""
        self._terminal.write(sanitize_text(self._decoder.decode(content := bytes(data))).encode())
        return len(content)
