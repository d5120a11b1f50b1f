"""Unpacks the inputs into files, and reads the small ones in worker processes."""

import io
import shutil
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import IO

from sidestep.errors import SidestepError
from sidestep.inputs.discovery import FileInput, FrameInput, ResolvedInput, Upload, get_input_size
from sidestep.inputs.dispatch import ReadSettings, read_stream, read_table
from sidestep.inputs.events import ReadEvent, ReadMessage
from sidestep.io.archives import STDIN, iter_members, open_file, translate_read_errors
from sidestep.process_pool import ProcessPool
from sidestep.tables.readers.dataframes import read_dataframe
from sidestep.tables.table_stream import TableStream
from sidestep.tables.writers.writer import write_rows

MAX_BUFFERED_BYTES = 4 * 2**20
"""A file up to this size is read into memory, and can be parsed by a worker. A larger one is streamed."""
SERIAL_SECONDS = 0.3
"""The approximate cost of starting workers. A job that finishes within it starts none."""


@dataclass(frozen=True, slots=True)
class InputFile:
    """One unpacked file or data frame, or the error from opening one."""

    name: str
    content: bytes | IO[bytes] | TableStream | ReadMessage
    byte_range: range
    """Its offsets in the concatenation of all inputs, for the progress estimate."""
    is_explicit: bool = False
    path: Path | None = None
    """The regular file that contains only this content, possibly compressed."""
    outer_stream: IO[bytes] | None = None
    """The input that streamed content is unpacked from."""

    @property
    def is_buffered(self) -> bool:
        """Return whether `content` is in memory, so that it can be sent to a worker process.

        An unbuffered file must be read before the next file is opened.
        """
        return isinstance(self.content, bytes | ReadMessage)

    def write_copy(self, directory: Path) -> Path:
        """Write `content` to a file in `directory`, and return the path of that file."""
        path = directory / "copy"
        if isinstance(self.content, TableStream):
            write_rows(self.content.rows, (), path := path.with_suffix(".parquet"))
        elif isinstance(self.content, bytes):
            path.write_bytes(self.content)
        elif not isinstance(self.content, ReadMessage):
            self.content.seek(0)
            with path.open("wb") as file:
                shutil.copyfileobj(self.content, file)
        return path


def read_input_files(
    inputs: Sequence[ResolvedInput], settings: ReadSettings, worker_count: int | None
) -> Generator[tuple[InputFile, Iterable[ReadEvent]]]:
    """Yield each file in `inputs` with its events, in order. Up to `worker_count` processes parse in parallel."""
    read_events = partial(_read_events, settings)
    with ProcessPool(worker_count, serial_seconds=SERIAL_SECONDS) as pool, closing(_iter_files(inputs)) as files:
        for is_buffered, group in groupby(files, lambda file: file.is_buffered):
            if is_buffered:
                yield from pool.map_ordered(read_events, group, on_crash=_report_crash)
            else:
                yield from ((file, read_events(file)) for file in group)


def _read_events(settings: ReadSettings, file: InputFile) -> Iterable[ReadEvent]:
    match file.content:
        case ReadMessage():
            return [file.content]
        case bytes():
            return list(read_stream(file.name, io.BytesIO(file.content), file.is_explicit, settings))
        case TableStream():
            return read_table(file.content, settings, None)
    return read_stream(file.name, file.content, file.is_explicit, settings)


def _report_crash(file: InputFile) -> list[ReadEvent]:
    return [ReadMessage(f"{file.name}: its worker process crashed. The file is corrupt, or too large for the memory.")]


def _iter_files(inputs: Sequence[ResolvedInput]) -> Generator[InputFile]:
    offset = 0
    for item in inputs:
        byte_range = range(offset, offset := offset + get_input_size(item))
        errors: list[str] = []
        try:
            if isinstance(item, FrameInput):
                table = read_dataframe(item.table)
                yield InputFile(table.name, table, byte_range)
            elif isinstance(item, Upload):
                stream = io.BytesIO(item.content)
                yield from _unpack_input(InputFile(item.name, stream, byte_range, item.is_explicit), stream, errors)
            else:
                with open_file(item.path) as (name, outer_stream):
                    outer = InputFile(name, outer_stream, byte_range, item.is_explicit, _get_regular_path(item))
                    yield from _unpack_input(outer, outer_stream, errors)
        except SidestepError as error:
            errors.append(str(error))
        yield from (InputFile("", ReadMessage(message), range(offset, offset)) for message in errors)


def _get_regular_path(item: FileInput) -> Path | None:
    return Path(item.path) if item.path != STDIN and Path(item.path).is_file() else None


def _unpack_input(outer: InputFile, outer_stream: IO[bytes], errors: list[str]) -> Iterator[InputFile]:
    start, stop = outer.byte_range.start, outer.byte_range.stop
    for name, stream in iter_members(outer.name, outer_stream, errors.append):
        try:
            with translate_read_errors(name):
                content = stream.read(MAX_BUFFERED_BYTES + 1)
        except SidestepError as error:
            errors.append(str(error))
            continue
        file = outer if name == outer.name else InputFile(name, stream, outer.byte_range)
        if len(content) > MAX_BUFFERED_BYTES:
            yield replace(file, content=stream, outer_stream=outer_stream)
        else:
            end = max(start, min(outer.byte_range.start + outer_stream.tell(), stop))
            yield replace(file, content=content, byte_range=range(start, start := end))
