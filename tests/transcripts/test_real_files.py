"""Grade the reader against the answer key for real transcripts, which are stored outside the repository."""

import gzip
import json
import runpy
from collections import Counter

import pytest

from sidestep.tables import build_pair_row
from tests.transcripts.layouts import annotate_turns, render_layout
from tests.transcripts.sample_call import read_document_calls, read_pairs


@pytest.mark.slow
@pytest.mark.parametrize(
    "layout",
    [None, "bare", "bare, no operator", "numbered speakers", "name with nothing after it, one line", "Name. speech"],
)
def test_accuracy_meets_targets(shared, layout):
    """Check the original files (`layout` is None) and their conversions to layouts with fewer cues."""
    grader = runpy.run_path(str(shared / "tools" / "check_reading.py"))
    data_directory = shared / "data" / "transcripts"
    total = Counter()
    for key in map(json.loads, (data_directory / "expected.jsonl").read_text().splitlines()):
        data = (data_directory / key["file"]).read_bytes()
        data = gzip.decompress(data) if key["file"].endswith(".gz") else data
        if layout:
            if key["file"].startswith("ciq_component_text"):  # These files have no speaker names.
                continue
            data, key = (
                render_layout(layout, annotate_turns(read_document_calls(data)[0])),
                key | {"ticker": None, "date": None},
            )
        total += grader["grade"](key, [build_pair_row(pair) for pair in read_pairs(data)])[0]
    if layout:
        assert total["whole"] >= 0.98 * total["exchanges"], grader["summary"](total)
    else:
        assert grader["meets"](total), grader["summary"](total)
