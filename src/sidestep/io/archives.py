"""Opening files and standard input, and unpacking compressed files and archives within size limits."""

import io
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path, PurePosixPath
from pkgutil import resolve_name
from typing import IO, Any

from sidestep.errors import SidestepError, raise_input_error
from sidestep.io.format_detection import FileFormat, detect_format, is_office_file, read_header

STDIN = "-"
STDIN_NAME = "standard input"
MAX_DEPTH = 4
MAX_MEMBERS = 200_000
MAX_RATIO = 200
"""The limit on unpacked size as a multiple of file size. Text compresses about four times."""
MIN_UNPACK_LIMIT_BYTES = 256 * 2**20

_PROBE_BYTES = 32 * 2**20
_CODECS = {FileFormat.GZIP: "gzip", FileFormat.BZIP2: "bz2", FileFormat.XZ: "lzma", FileFormat.ZSTD: "zstd"}
_UNPACK_ERRORS = "zlib:error", "zipfile:BadZipFile", "tarfile:TarError", "lzma:LZMAError", "compression.zstd:ZstdError"
_IGNORED_NAMES = {"__macosx", "thumbs.db", "desktop.ini", "__pycache__", "_success", "_metadata", "_common_metadata"}

type NamedStream = tuple[str, IO[bytes]]


class ArchiveLimitError(SidestepError):
    """An archive exceeds a limit, so none of its remaining members is read."""


@contextmanager
def open_file(path: str | Path) -> Iterator[NamedStream]:
    """Yield the display name and a seekable stream for `path`: a file, a pipe, or `-` for standard input."""
    is_stdin = str(path) == STDIN
    name = STDIN_NAME if is_stdin else str(path)
    with tempfile.SpooledTemporaryFile(32 * 2**20) as spool:
        with translate_read_errors(name):
            stream: IO[bytes] = sys.stdin.buffer if is_stdin else Path(path).open("rb")  # noqa: SIM115
            if is_stdin or not stream.seekable():
                shutil.copyfileobj(stream, spool)
                stream = spool
        with stream:
            yield name, stream


@contextmanager
def translate_read_errors(name: str) -> Iterator[None]:
    """Convert I/O, decoding and unpacking errors in the block to a `SidestepError` that starts with `name`."""
    try:
        yield
    except UnicodeError as error:
        raise SidestepError(f"{name}: is corrupt, or mixes encodings ({error}). Save it as UTF-8.") from error
    except _import_unpack_errors() as error:
        raise SidestepError(f"{name}: cannot be unpacked; it is corrupt or truncated ({error}).") from error
    except OSError as error:
        raise SidestepError(f"{name}: cannot be read: {error.strerror or error}.") from error


def _import_unpack_errors() -> tuple[type[Exception], ...]:
    errors: list[type[Exception]] = [EOFError, NotImplementedError]
    for name in _UNPACK_ERRORS:
        with suppress(ImportError):  # Python can be built without a codec.
            errors.append(resolve_name(name))
    return tuple(errors)


def is_ignored_name(name: str) -> bool:
    """Return whether a file or directory `name` is hidden, or belongs to an operating system or an editor."""
    return name.startswith((".", "~$")) or name.lower() in _IGNORED_NAMES


def iter_members(
    name: str, stream: IO[bytes], on_error: Callable[[str], None] = raise_input_error
) -> Iterator[NamedStream]:
    """Yield the name and stream of each archive member in `stream`, or `name` and `stream` if it is not packed.

    Each stream must be read before the iterator advances.
    `on_error` receives a message for each member that cannot be opened, and iteration continues.
    """
    byte_limit = max(MIN_UNPACK_LIMIT_BYTES, MAX_RATIO * stream.seek(0, io.SEEK_END))
    yield from _Unpacker(name, byte_limit, on_error).unpack_stream(name, stream, 0)


@dataclass
class _Unpacker:
    """Unpacks one file. All of its members, at any depth, count against the same limits."""

    name: str
    byte_limit: int
    on_error: Callable[[str], None]
    byte_count: int = 0
    member_count: int = 0

    def unpack_stream(self, name: str, stream: IO[bytes], depth: int) -> Iterator[NamedStream]:
        with translate_read_errors(name):
            file_format = detect_format(read_header(stream))
            if file_format not in (*_CODECS, FileFormat.ZIP, FileFormat.TAR):
                yield name, stream
            elif depth >= MAX_DEPTH:
                raise ArchiveLimitError(f"{name}: archives are nested more than {MAX_DEPTH} deep, which is the limit.")
            elif file_format is FileFormat.ZIP:
                yield from self._unpack_zip(name, stream, depth + 1)
            elif file_format is FileFormat.TAR:
                yield from self._unpack_tar(name, stream, depth + 1)
            else:
                yield from self.unpack_stream(name, self._open_codec(name, stream, _CODECS[file_format]), depth + 1)

    def _add_usage(self, byte_count: int, member_count: int = 0) -> None:
        self.byte_count += byte_count
        self.member_count += member_count
        if self.byte_count > self.byte_limit:
            raise ArchiveLimitError(
                f"{self.name}: unpacks to more than {self.byte_limit // 2**20:,} MB; the limit is {MAX_RATIO} times "
                f"the file size, and at least {MIN_UNPACK_LIMIT_BYTES // 2**20} MB. If you trust it, unpack it first."
            )
        if self.member_count > MAX_MEMBERS:
            raise ArchiveLimitError(f"{self.name}: has more than {MAX_MEMBERS:,} files, the limit. Unpack it first.")

    def _open_codec(self, name: str, stream: IO[bytes], codec: str) -> IO[bytes]:
        try:
            decompressor = import_module(f"compression.{codec}").open(stream, "rb")
        except ImportError as error:
            raise SidestepError(f"{name}: this Python was built without {codec}. Unpack the file first.") from error
        content = io.BufferedReader(_CountingReader(decompressor, self._add_usage), 2**16)
        # Read ahead while the ratio exceeds MAX_RATIO, so that a decompression bomb fails before any of it is parsed.
        while content.read(_PROBE_BYTES) and content.tell() > MAX_RATIO * stream.tell():
            pass
        return content

    def _unpack_zip(self, name: str, stream: IO[bytes], depth: int) -> Iterator[NamedStream]:
        import zipfile

        with zipfile.ZipFile(stream) as archive:
            entries = archive.infolist()
            self._add_usage(sum(entry.file_size for entry in entries), len(entries))  # zipfile enforces file_size.
            if is_office_file(archive.namelist()):
                stream.seek(0)
                yield name, stream
                return
            entries = [entry for entry in entries if not entry.is_dir() and not _is_ignored_member(entry.filename)]
            if not entries:
                raise SidestepError(f"{name}: the archive contains no files.")
            for entry in sorted(entries, key=lambda entry: entry.filename):
                member_name = f"{name}/{entry.filename}"
                with self._report_member_errors(), translate_read_errors(member_name):
                    if entry.flag_bits & 1:
                        raise SidestepError(f"{member_name}: is encrypted. Unpack the archive with its password first.")
                    with archive.open(entry) as member:
                        yield from self.unpack_stream(member_name, member, depth)

    def _unpack_tar(self, name: str, stream: IO[bytes], depth: int) -> Iterator[NamedStream]:
        import tarfile

        with tarfile.open(fileobj=stream, mode="r:") as archive:
            for entry in archive:
                self._add_usage(entry.size if entry.issparse() else 0, member_count=1)
                if entry.isfile() and not _is_ignored_member(entry.name) and (member := archive.extractfile(entry)):
                    # Seeking backward in a compressed tar decompresses it from the start, so buffer a small member.
                    content = io.BytesIO(member.read()) if entry.size < 64 * 2**20 else member
                    with self._report_member_errors():
                        yield from self.unpack_stream(f"{name}/{entry.name}", content, depth)

    @contextmanager
    def _report_member_errors(self) -> Iterator[None]:
        try:
            yield
        except ArchiveLimitError:
            raise
        except SidestepError as error:
            self.on_error(str(error))


def _is_ignored_member(path: str) -> bool:
    return any(is_ignored_name(part) for part in PurePosixPath(path).parts if part != "..")


class _CountingReader(io.RawIOBase):
    """Calls `on_read` with the count of bytes read for the first time, since compressed streams declare no size."""

    def __init__(self, stream: io.BufferedIOBase, on_read: Callable[[int], None]) -> None:
        self._stream, self._on_read, self._max_offset = stream, on_read, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_END:
            while self.read(2**20):
                pass
        return self._stream.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        byte_count = self._stream.readinto(buffer)
        offset = max(self._max_offset, self._stream.tell())
        self._on_read(offset - self._max_offset)
        self._max_offset = offset
        return byte_count
