import html
import textwrap

import pytest

from tests.transcripts.sample_call import read_pairs


def build_captions(turns, style):
    lines = [line for turn in turns for line in textwrap.wrap(f">> {turn.text}", 40, break_on_hyphens=False)]
    if style == "text":
        return " ".join(lines)
    if style == "roll-up":
        lines = [html.escape(f"{before}\n{line}") for before, line in zip([" ", *lines], lines, strict=False)]
    return "".join(f"{number}\n00:00:01,000 --> 00:00:02,000\n{line}\n\n" for number, line in enumerate(lines, 1))


@pytest.mark.parametrize("style", ["srt", "roll-up", "text"])
def test_captions_give_the_pairs_of_the_labelled_transcript(example_call, example_transcript, style):
    actual, expected = (
        [(pair.analyst, pair.question.split(), pair.answer.split()) for pair in read_pairs(document)]
        for document in (build_captions(example_transcript.turns, style), example_call.read_bytes())
    )
    assert actual == expected
