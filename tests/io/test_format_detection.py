import pytest

from sidestep.io.format_detection import FileFormat, detect_format


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"ID3\x04\0\0", FileFormat.RECORDING),
        (b"RIFF\0\1\0\0WAVEfmt ", FileFormat.RECORDING),
        (b"\n" * 500 + b"%PDF-1.7", FileFormat.PDF),
        (b"PAR1".ljust(257, b"\0") + b"ustar", FileFormat.TAR),
        (b"ID3,question,answer\n", FileFormat.TEXT),
        (b"PAR1,question,answer\n", FileFormat.TEXT),
        (b"x" * 256 + b"mustard", FileFormat.TEXT),
        (b"", FileFormat.TEXT),
    ],
)
def test_signatures_are_distinguished_from_similar_text(data, expected):
    assert detect_format(data) is expected
