import pytest

from sidestep.transcripts import read_calls


@pytest.fixture(scope="session")
def example_transcript(example_call):
    (call,) = read_calls(example_call.read_bytes(), "call.txt")
    return call
