"""A summary depends on the set of score rows, not on their order or on the files that hold them."""

from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from sidestep import Ask, AskStatus, Topic, tables
from sidestep.corpus.summary.by import By
from sidestep.corpus.summary.panel import Summary
from sidestep.corpus.summary.scores import Source
from tests.comparison import approximate_floats
from tests.verdicts import make_verdict

EXECUTIVES = ["Tim Harlow", "Timothy D. Harlow", "TIM HARLOW", "Cleo Hart"]
ASKS = st.builds(
    Ask,
    text=st.just("What was the freight surcharge on export pallets?"),
    status=st.sampled_from(AskStatus),
    topic=st.sampled_from([Topic.PRICING, Topic.DEALS]),
    forward_looking=st.booleans(),
    respondent=st.none() | st.sampled_from(EXECUTIVES),
)
CALLS = st.fixed_dictionaries(
    {
        "ticker": st.sampled_from(["ACME", "BOLT"]),
        "company": st.sampled_from([None, "Acme Pumps", "Zenith Cement"]),
        "year": st.sampled_from([2025, None]),
        "quarter": st.integers(1, 3),
        "call_id": st.sampled_from([None, "a", "b"]),
    }
)
SPEAKERS = st.fixed_dictionaries(
    {
        "analyst": st.sampled_from([None, "Joe Marsh", "Joseph Marsh", "Otto Vance"]),
        "analyst_firm": st.sampled_from([None, "Birch Bank", "Larch Securities"]),
        "respondents": st.lists(st.sampled_from(EXECUTIVES), max_size=2).map("; ".join),
    }
)
EXCHANGES = st.tuples(st.sampled_from("diesx"), SPEAKERS, st.lists(ASKS, max_size=2))


@st.composite
def generate_verdicts(draw):
    verdicts, has_positions = [], draw(st.booleans())
    for index, call in enumerate(draw(st.lists(CALLS, min_size=2, max_size=5))):
        follows = None
        for position, (kind, speakers, asks) in enumerate(draw(st.lists(EXCHANGES, min_size=1, max_size=5)), start=1):
            extra = {"gvkey": call["ticker"], "turn": position}
            verdict = make_verdict(
                kind, position, source=f"{index}.txt", follows=follows, extra=extra, **call | speakers
            )
            pair = replace(verdict.pair, id=f"{index}:{position}", position=position if has_positions else None)
            verdicts.append(replace(verdict, pair=pair, asks=tuple(asks) if verdict.label else (), supports_asks=True))
            follows = pair.id
    return verdicts


def build_all_panels(parts):
    sources = [
        Source.from_batches(f"{index}.csv", tables.build_verdict_batches(part)) for index, part in enumerate(parts)
    ]
    summary = Summary(sources)
    return {by: summary.panel(by).table.to_pylist() for by in By}


@settings(max_examples=30, derandomize=True, deadline=None)
@given(generate_verdicts(), st.randoms(use_true_random=False), st.integers(1, 4))
def test_shuffling_and_splitting_the_scores_changes_no_summary(verdicts, random, part_count):
    shuffled = random.sample(verdicts, len(verdicts))
    parts = [shuffled[start::part_count] for start in range(part_count)]
    assert build_all_panels(parts) == approximate_floats(build_all_panels([verdicts]), 1e-9)
