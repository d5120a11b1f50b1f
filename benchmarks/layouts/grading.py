"""Generate documents, read them with `sidestep.extract`, and grade the results."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from enum import StrEnum
from itertools import zip_longest
from pathlib import Path
from random import Random

import sidestep
from benchmarks.layouts.calls import ExpectedPair, build_call
from benchmarks.layouts.factors import Layout, sample_layouts
from benchmarks.layouts.labels import assign_speakers
from benchmarks.layouts.typesetter import typeset_call

_SUFFIXES = {"text": "txt", "html": "html", "docx": "docx"}
_MIN_NAME_SIMILARITY = 0.8
"""Accepts a name as the document misspells it, and rejects one with a firm or a title attached."""


class Outcome(StrEnum):
    RIGHT = "right"
    FLAGGED = "flagged"
    SILENTLY_WRONG = "silently wrong"


@dataclass(frozen=True, slots=True)
class Result:
    """`difference` describes the first wrong pair, and `message` is the reader's warning or rejection."""

    path: Path
    layout: Layout
    difference: str | None
    message: str | None

    @property
    def outcome(self) -> Outcome:
        if self.difference is None:
            return Outcome.RIGHT
        return Outcome.FLAGGED if self.message else Outcome.SILENTLY_WRONG


def grade_documents(directory: Path, split: str, seed: int) -> Iterator[Result]:
    """Write random documents of `split` to `directory` without end, and yield the result of reading each."""
    for index, layout in enumerate(sample_layouts(split, seed)):
        random = Random(f"{split} {seed} {index}")
        call = build_call(random)
        speakers = assign_speakers(call, layout, random)
        path = directory / f"{index:05}.{_SUFFIXES.get(layout['format'], 'pdf')}"
        path.write_bytes(typeset_call(call, speakers, layout, random))
        pairs, message = _read_pairs(path)
        has_names = layout["anonymous"] not in ("numbered", "one_analyst")
        yield Result(path, layout, find_difference(call.pairs, pairs, has_names), message)


def _read_pairs(path: Path) -> tuple[list[sidestep.Pair], str | None]:
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        try:
            pairs = sidestep.extract(path)
        except sidestep.SidestepError as error:
            return [], str(error)
    return pairs, next((str(warning.message) for warning in caught if warning.category is UserWarning), None)


def find_difference(expected_pairs: list[ExpectedPair], pairs: list[sidestep.Pair], has_names: bool) -> str | None:
    """Describe the first of `pairs` whose words or, if `has_names`, analyst differ from `expected_pairs`."""
    for number, (expected, pair) in enumerate(zip_longest(expected_pairs, pairs), 1):
        if expected is None or pair is None:
            return f"{len(pairs)} pairs, expected {len(expected_pairs)}"
        for field in ("question", "answer"):
            words, expected_words = (re.findall(r"\w+", getattr(each, field)) for each in (pair, expected))
            if words != expected_words:
                index = next(i for i, (a, b) in enumerate(zip_longest(words, expected_words)) if a != b)
                actual_text, expected_text = (" ".join(each[index : index + 8]) for each in (words, expected_words))
                return f"pair {number}, {field}, word {index + 1}: {actual_text!r}, expected {expected_text!r}"
        similarity = SequenceMatcher(None, (pair.analyst or "").lower(), expected.analyst.lower()).ratio()
        if has_names and similarity < _MIN_NAME_SIMILARITY:
            return f"pair {number}, analyst: {pair.analyst!r}, expected {expected.analyst!r}"
    return None
