import io
import sys

import pytest

from sidestep import Pair, tables

ANSWER = "é\x1b]0;title\x07\x9b2J"


@pytest.mark.parametrize("format", ["csv", "tsv", "json", "jsonl"])
@pytest.mark.parametrize("is_terminal", [True, False])
def test_control_characters_are_replaced_only_on_a_terminal(monkeypatch, format, is_terminal):
    stdout = io.TextIOWrapper(buffer := io.BytesIO())
    stdout.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stdout", stdout)
    tables.write_pairs([Pair("Why?", ANSWER)], None, format)
    output = buffer.getvalue().decode()
    assert "é" in output
    assert bool(set(output) & set("\x1b\x07\x9b")) != is_terminal
