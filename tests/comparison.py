"""Loading and comparing the rows that commands write."""

import json

import pytest

PROBABILITY_TOLERANCE = 0.005
"""Absolute tolerance for a quantised model's probabilities, whose last digits depend on the processor."""


def parse_rows(text):
    return [json.loads(line) for line in text.split("\n") if line]


def read_rows(path):
    return parse_rows(path.read_text(encoding="utf-8"))


def run_for_rows(cli, *arguments):
    """Run a command with `--format jsonl`, assert exit code 0, and return its rows."""
    result = cli(*arguments, "--format", "jsonl")
    assert result.code == 0, result.err
    return parse_rows(result.out)


def approximate_floats(value, tolerance):
    """Return a copy of `value` whose floats, at any depth, compare equal within the absolute `tolerance`."""
    match value:
        case float():
            return pytest.approx(value, abs=tolerance)
        case dict():
            return {key: approximate_floats(item, tolerance) for key, item in value.items()}
        case list():
            return [approximate_floats(item, tolerance) for item in value]
    return value


def assert_rows_match(actual_rows, expected_rows, tolerance=1e-9):
    """Assert that the rows agree on every expected column. `actual_rows` may have additional columns."""
    assert len(actual_rows) == len(expected_rows) > 0
    for actual, expected in zip(actual_rows, expected_rows, strict=True):
        assert {column: actual[column] for column in expected} == approximate_floats(expected, tolerance)
