"""Filters, selections, samples and shards. The companies are fiction."""

import csv
import json
from itertools import filterfalse

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidestep.errors import UsageError
from sidestep.filters.pair_filter import PairFilter, parse_date_bound
from sidestep.filters.paper_filter import PaperFilter
from sidestep.filters.sampling import Shard
from sidestep.records import Pair

QUESTION = "How large is the backlog?"
PAIRS = [Pair(f"Question {n}?", "An answer.", call_id=f"call {n // 4}") for n in range(400)]


@pytest.mark.parametrize(
    ("pair", "reason"),
    [
        (Pair(QUESTION, " "), "1_empty"),
        (Pair(QUESTION, "x" * 500, respondents="Operator"), "1_operator"),
        (Pair("Hi, can you hear me?", "x" * 500), "1_pleasantry"),
        (Pair("Walk us through the backlog by region.", "x" * 500), "2_no_question_mark"),
        (Pair(QUESTION * 20, "x" * 30), "2_short_answer"),
        (Pair(QUESTION * 20, "x" * 31), None),
        (Pair(QUESTION, "x" * 500 + " [Inaudible]"), "2_transcription_marker"),
        (Pair("Is Corvane [ph] a customer?", "x" * 500), "2_transcription_marker"),
        (Pair(QUESTION, "x" * 500 + " (phase two) [sic]"), None),
        (Pair(QUESTION, "x" * (499 - len(QUESTION))), "3_short_pair"),
        (Pair(QUESTION, "x" * (500 - len(QUESTION))), None),
    ],
)
def test_paper_filter_thresholds(pair, reason):
    assert PaperFilter().get_drop_reason(pair) == reason


@given(
    texts=st.lists(
        st.tuples(st.sampled_from([QUESTION, QUESTION.upper(), "Thanks.", ""]), st.text(max_size=40)), max_size=30
    ),
    paper=st.sampled_from([None, PaperFilter(min_answer=2, min_pair=30)]),
    dedupe=st.booleans(),
    sample=st.sampled_from([None, 0.5, 3]),
    shard_count=st.integers(1, 4),
)
def test_funnel_counts_every_pair_and_shards_partition_the_result(texts, paper, dedupe, sample, shard_count):
    pairs = [Pair(*text, position=n, call_id=f"call {n // 3}") for n, text in enumerate(texts)]
    unsharded = PairFilter(paper=paper, dedupe=dedupe, sample=sample)
    kept = list(unsharded.filter_pairs(pairs))
    shard_filters = [
        PairFilter(paper=paper, dedupe=dedupe, sample=sample, shard=Shard(n + 1, shard_count))
        for n in range(shard_count)
    ]
    merged = [
        pair
        for shard_filter in shard_filters
        for pair in shard_filter.filter_pairs(filterfalse(shard_filter.get_skip_reason, pairs))
    ]

    assert (unsharded.funnel.read_count, unsharded.funnel.kept_count) == (len(pairs), len(kept))
    assert kept == sorted(merged, key=lambda pair: pair.position)


def test_sample_depends_on_the_seed_and_not_on_input_order():
    def draw_sample(pairs, size, seed=42):
        return list(PairFilter(sample=size, seed=seed).filter_pairs(pairs))

    assert len(draw_sample(PAIRS, 50)) == 50
    assert draw_sample(PAIRS, 50) == draw_sample(PAIRS[::-1], 50)[::-1] != draw_sample(PAIRS, 50, seed=1)
    assert set(draw_sample(PAIRS, 20)) < set(draw_sample(PAIRS, 50))
    assert 70 < len(draw_sample(PAIRS, 0.25)) < 130
    assert draw_sample(PAIRS, 1000) == PAIRS


def test_deduplication_ignores_case_and_whitespace():
    pairs = [
        Pair("Is it up?", "It is."),
        Pair("is  it\nup?", "IT\xa0IS. ", call_id="other"),
        Pair("Is it up? It", "is."),
    ]

    assert list(PairFilter(dedupe=True).filter_pairs(pairs)) == [pairs[0], pairs[2]]


def test_date_bounds_are_inclusive_and_undated_pairs_are_counted():
    days = ["2019-12-31", "2020-01-01", "2020-02-29", "2020-03-01", None]
    pair_filter = PairFilter(since=parse_date_bound("2020", last=False), until=parse_date_bound("2020-02", last=True))

    assert [pair.date for pair in pair_filter.filter_pairs(Pair(QUESTION, "Large.", date=day) for day in days)] == days[
        1:3
    ]
    assert pair_filter.funnel.dropped_counts == {"no_date": 1, "outside_dates": 2}


@pytest.mark.parametrize(
    "build_invalid",
    [
        lambda: Shard.from_string("0/4"),
        lambda: Shard.from_string("5/4"),
        lambda: parse_date_bound("01/02/2020", last=False),
        lambda: parse_date_bound("soon", last=False),
        lambda: PairFilter(since="2021-01-01", until="2020-01-01"),
        lambda: PairFilter(sample=0),
        lambda: PairFilter(sample=2.5),
    ],
)
def test_invalid_arguments_raise_usage_error(build_invalid):
    with pytest.raises(UsageError):
        build_invalid()


def test_capital_iq_funnel_counts_skipped_calls_by_reason(cli, example_call, tmp_path):
    export = example_call.with_name("capital_iq.csv")
    (tmp_path / "list.csv").write_text("permno\n20\n")

    result = cli("extract", export, "--since", "2021-07", "--companies", tmp_path / "list.csv")

    counts = {line.split()[-1]: int(line.split()[0]) for line in result.err.splitlines() if "dropped:" in line}
    assert (counts["outside_dates"], counts["other_company"]) == (3, 8)
    assert result.code == 1 and "by permno, which no call" in result.err


def test_command_prints_the_funnel_and_writes_dropped_pairs(cli, example_call, tmp_path):
    export = example_call.with_name("capital_iq.csv")
    all_ids = [json.loads(line)["id"] for line in cli("extract", export).out.splitlines()]

    result = cli("extract", export, "--filter", "paper", "--since", "2021-07", "--dropped", tmp_path / "dropped.csv")

    kept = [json.loads(line)["id"] for line in result.out.splitlines()]
    with (tmp_path / "dropped.csv").open(newline="") as file:
        dropped = list(csv.DictReader(file))
    assert kept and sorted(kept + [row["id"] for row in dropped]) == sorted(all_ids)
    for reason in ("outside_dates", "2_no_question_mark", "3_short_pair"):
        (line,) = [line for line in result.err.splitlines() if reason in line]
        assert int(line.split()[0]) == sum(row["dropped"] == reason for row in dropped) > 0
