import pytest


@pytest.fixture
def write_file(tmp_path):
    """Return a function that writes text or bytes to a file whose extension does not indicate the format."""

    def write_content(content, encoding="utf-8", name="table.dat"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return write_content
