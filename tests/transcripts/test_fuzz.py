"""Slow tests: thousands of corrupted files, and the growth of CPU time with input size."""

import os
import random
import time
from contextlib import suppress
from functools import partial

import pytest

from sidestep.errors import SidestepError
from tests.transcripts.fuzz import REPEATS, build_many_speaker_texts, build_repetitive_texts, mutate_bytes
from tests.transcripts.layouts import LAYOUTS, annotate_turns, render_layout
from tests.transcripts.sample_call import read_pairs

pytestmark = pytest.mark.slow
ROUNDS = int(os.environ.get("SIDESTEP_FUZZ_ROUNDS", "100"))


def measure_cpu_seconds(document):
    start = time.process_time()
    with suppress(SidestepError):
        read_pairs(document)
    return time.process_time() - start


@pytest.mark.parametrize("layout", LAYOUTS)
def test_corrupted_file_causes_no_crash_or_hang(example_transcript, layout):
    original = render_layout(layout, annotate_turns(example_transcript)[:16])
    for seed in range(ROUNDS):
        assert measure_cpu_seconds(mutate_bytes(original, random.Random(f"{layout}{seed}"))) < 10, seed


@pytest.mark.parametrize(
    "build_texts",
    [build_many_speaker_texts, *(partial(build_repetitive_texts, unit) for unit in REPEATS)],
    ids=["crowd", *(repr(unit[:20]) for unit in REPEATS)],
)
def test_cpu_time_is_linear_in_size(build_texts):
    """Allow 24 times the CPU time for 8 times the text; quadratic growth would take 64.

    Noise only inflates a measurement, so the test passes if any of three attempts is within the bound.
    """
    for small, large in zip(build_texts(12_000), build_texts(96_000), strict=True):
        assert any(measure_cpu_seconds(large) < 24 * max(measure_cpu_seconds(small), 0.01) for _ in range(3))
