import io
import tarfile
from compression import bz2, gzip, lzma, zstd

import pytest

from sidestep import SidestepError, tables
from sidestep.io import archives, encoding
from tests.pair_tables import build_zip

COMPRESSORS = [gzip.compress, bz2.compress, lzma.compress, zstd.compress]


def read_members(content, errors=None):
    members = archives.iter_members("outer", io.BytesIO(content), *([] if errors is None else [errors.append]))
    return {name: stream.read() for name, stream in members}


def test_nested_archives():
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        entry = tarfile.TarInfo("./calls/c.txt")
        entry.size = 1
        archive.addfile(entry, io.BytesIO(b"c"))
    content = build_zip({"b.gz": gzip.compress(b"b"), "a.txt": "a", ".DS_Store": "x", "more.tgz": packed.getvalue()})
    assert read_members(content) == {"outer/a.txt": b"a", "outer/b.gz": b"b", "outer/more.tgz/./calls/c.txt": b"c"}


def test_docx_is_not_unpacked():
    content = build_zip({"[Content_Types].xml": "", "word/document.xml": ""})
    assert read_members(content) == {"outer": content}


def test_corrupt_and_encrypted_members_are_reported_and_skipped():
    content = bytearray(build_zip({"a.txt": "a", "b.zip": b"PK\x03\x04 and no more", "c.txt": "c"}))
    content[content.index(b"PK\x01\x02") + 8] |= 1
    errors = []
    assert read_members(bytes(content), errors) == {"outer/c.txt": b"c"}
    assert "a.txt: is encrypted" in errors[0] and "b.zip: cannot be unpacked" in errors[1]


@pytest.mark.parametrize("pack", [*COMPRESSORS, lambda content: build_zip({"zeros": content})])
def test_unpacked_size_limit(monkeypatch, pack):
    monkeypatch.setattr(archives, "MIN_UNPACK_LIMIT_BYTES", 2**20)
    with pytest.raises(SidestepError, match="outer: unpacks to more than 1 MB"):
        read_members(pack(bytes(4 * 2**20)))


def test_nesting_and_members_are_limited(monkeypatch):
    content = b"x"
    for _ in range(archives.MAX_DEPTH):
        content = gzip.compress(content)
    assert read_members(content) == {"outer": b"x"}
    with pytest.raises(SidestepError, match="nested more than"):
        read_members(gzip.compress(content))
    monkeypatch.setattr(archives, "MAX_MEMBERS", 1)
    with pytest.raises(SidestepError, match="more than 1 files"):
        read_members(build_zip({"a": "", "b": ""}))


def test_line_length_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(encoding, "MAX_LINE_LENGTH", 2**20)
    (tmp_path / "table.dat").write_text("question,answer\n" + "x" * 2**21)
    with pytest.raises(SidestepError, match="line over the limit of 1 MB"):
        list(tables.read_pairs(tmp_path / "table.dat"))


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_compressed_stream_is_unpacked_and_truncation_is_reported(compress):
    content = b"question,answer\n" * 1000
    assert read_members(compress(content) + compress(content)) == {"outer": content * 2}
    with pytest.raises(SidestepError, match=r"outer: .*corrupt or truncated"):
        read_members(compress(content)[:-8])


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_corrupt_stream_error_names_file(compress):
    with pytest.raises(SidestepError, match=r"^outer: cannot be"):
        read_members(compress(b"question,answer\n" * 1000)[:10] + b"\xff" * 200)
