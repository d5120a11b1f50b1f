"""A seeded slice of `python -m benchmarks.layouts`, and checks of its grading."""

from collections import Counter
from dataclasses import asdict
from itertools import islice
from random import Random

import pytest

from benchmarks.layouts.calls import build_call
from benchmarks.layouts.factors import SPLITS, sample_layouts
from benchmarks.layouts.grading import Outcome, find_difference, grade_documents
from sidestep import Pair

DOCUMENT_COUNT = 120
# The reader's counts on this slice. Tighten them when it improves.
MIN_RIGHT_COUNT, MAX_SILENTLY_WRONG_COUNT = 117, 1


def test_generated_documents_are_read_right_or_flagged(tmp_path):
    results = list(islice(grade_documents(tmp_path, "tuning", seed=0), DOCUMENT_COUNT))
    counts = Counter(result.outcome for result in results)
    assert counts[Outcome.RIGHT] >= MIN_RIGHT_COUNT
    assert counts[Outcome.SILENTLY_WRONG] <= MAX_SILENTLY_WRONG_COUNT


def test_splits_share_no_combination_under_different_seeds():
    tuning, held_out = (
        {tuple(layout.values()) for layout in islice(sample_layouts(split, seed), 2000)}
        for seed, split in enumerate(SPLITS)
    )
    assert not tuning & held_out


@pytest.mark.parametrize("field", ["question", "answer", "analyst"])
def test_grading_detects_a_title_in_any_field(field):
    expected_pairs = build_call(Random(0)).pairs
    rows = [asdict(pair) for pair in expected_pairs]
    assert find_difference(expected_pairs, [Pair(**row) for row in rows], has_names=True) is None
    rows[1][field] += " Chief Financial Officer"
    difference = find_difference(expected_pairs, [Pair(**row) for row in rows], has_names=True)
    assert difference.startswith(f"pair 2, {field}")
