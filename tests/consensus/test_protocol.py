import random
from collections import Counter

import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidestep.consensus.decisions import draw_first_annotator, find_majority_label
from sidestep.llm.prompts import Prompt
from sidestep.llm.structured_output import Vote
from sidestep.records import Pair
from tests.providers import MockReply, make_marked_pairs, reply_by_marker

DISPUTE = "direct intermediate intermediate"


def test_judges_see_only_disputes_and_the_output_keeps_every_vote(annotate, providers):
    result = annotate(make_marked_pairs("direct", DISPUTE, "no_question", "no_question direct no_question"))
    assert result.code == 0
    assert result.get_column("label") == ["direct", "intermediate", None, None]
    assert result.get_column("skipped") == [None, None, "no question", "no question"]
    assert result.get_column("decided_by") == ["consensus", "judges", "consensus", "judges"]
    votes = [result.rows[1][voter] for voter in ("annotator_1", "annotator_2", "judge_1", "judge_2", "judge_3")]
    assert votes == ["direct", *["intermediate"] * 4]
    assert result.rows[1]["judge_2_model"] == providers.format_model_spec("j2")
    assert Counter(request.pair_index for request in providers.requests) == {0: 2, 1: 5, 2: 2, 3: 5}


def test_judge_requests_omit_annotator_names(annotate, providers):
    (row,) = annotate(make_marked_pairs(DISPUTE), annotators=("secret1", "secret2")).rows
    judge_requests = [request for request in providers.requests if request.labels]
    assert not any("secret" in str(request.body) for request in judge_requests)
    assert {request.labels[0] for request in judge_requests} == {row[row["shown_first"]]}


def test_the_order_depends_on_the_seed_and_the_id_alone(annotate, tmp_path):
    pairs = make_marked_pairs(*[DISPUTE] * 24)

    def get_orders(pairs, store, *options):
        rows = annotate(pairs, "--store", tmp_path / store, *options, judges=("j1",)).rows
        return {row["id"]: row["shown_first"] for row in rows}

    first = get_orders(pairs, "a", "--concurrency", 1)
    assert set(first.values()) == {"annotator_1", "annotator_2"}
    assert get_orders(random.Random(0).sample(pairs, 24), "b", "--seed", 42) == first
    assert get_orders(pairs, "a", "--seed", 1) != first


def test_order_draw_is_unbiased_and_deterministic():
    assert 4_850 < sum(draw_first_annotator(42, f"p{number}") for number in range(10_000)) < 5_150
    assert [draw_first_annotator(42, f"p{number}") for number in range(8)] == [0, 0, 1, 1, 1, 0, 1, 0]


@given(st.lists(st.sampled_from(["direct", "intermediate", None]), max_size=7))
def test_majority_threshold_includes_failed_votes(votes):
    winner = find_majority_label([Vote(vote) for vote in votes])
    assert [winner] == ([vote for vote in {*votes} - {None} if votes.count(vote) > len(votes) / 2] or [None])


@pytest.mark.parametrize(("second", "label", "code"), [("intermediate", "intermediate", 0), ("direct", None, 1)])
def test_a_failed_judge_does_not_lower_the_majority(annotate, providers, second, label, code):
    judges = {"j2": lambda request: MockReply.from_label(request, second), "j3": lambda _: MockReply(status=500)}
    providers.responder = lambda request: judges.get(request.model, reply_by_marker)(request)
    result = annotate(make_marked_pairs(DISPUTE))
    assert (result.code, result.get_column("label"), result.get_column("judge_3")) == (code, [label], [None])
    assert "server error" in result.out


@pytest.mark.parametrize("judges", [(), ("j1", "j2")])
def test_a_tie_is_unresolved_but_has_not_failed(annotate, providers, judges):
    providers.responder = lambda request: (
        MockReply.from_label(request, "direct") if request.model == "j2" else reply_by_marker(request)
    )
    result = annotate(make_marked_pairs(DISPUTE), judges=judges)
    assert (result.code, result.rows[0]["label"], result.rows[0]["skipped"]) == (0, None, "unresolved: no majority")


def test_repeated_model_is_queried_for_each_voter(annotate, providers):
    labels = iter(["direct", "intermediate", "direct", "direct", "intermediate"])
    providers.responder = lambda request: MockReply.from_label(request, next(labels))
    (row,) = annotate(make_marked_pairs("direct"), annotators=("m", "m"), judges=("m", "m", "m")).rows
    assert (row["label"], row["decided_by"], len(providers.requests)) == ("direct", "judges", 5)


def test_the_winning_annotator_gives_the_tactic_and_the_evidence(annotate, providers):
    reply = MockReply('{"label": "intermediate", "reason": "No figure.", "tactic": "vague", "quote": "Fine."}')
    providers.responder = lambda request: reply if request.model == "a2" else reply_by_marker(request)
    (row,) = annotate(make_marked_pairs(DISPUTE)).rows
    assert (row["tactic"], row["evidence"], row["annotator_2_reason"]) == ("vague", "Fine.", "No figure.")


def test_the_inputs_own_columns_are_carried_and_never_sent(annotate, providers):
    extra = {"gvkey": "001690", "label": "fully_evasive", "judge_1": "b"}
    (row,) = annotate([Pair("Sales?", "Up.", id="x", extra=extra)]).rows
    assert [row[name] for name in ("label", "gvkey", "input_label", "input_judge_1")] == ["direct", *extra.values()]
    assert not any("001690" in request.prompt for request in providers.requests)


def test_blank_and_huge_pairs_cost_no_call(annotate, providers):
    result = annotate([Pair("", "Up.", id="blank"), Pair("Sales?", "Up. " * 60_000, id="huge")])
    assert result.rows[0]["skipped"] == "no question" and "pair too long" in result.rows[1]["skipped"]
    assert (result.code, providers.requests) == (1, [])


def test_replaying_the_votes_in_dev_gives_its_labels(cli, build_panel_options, providers, shared, tmp_path):
    dev = shared / "data" / "labelled" / "dev.parquet"
    rows = pq.read_table(dev).to_pylist()
    extract_text = lambda prompt: prompt[prompt.index("<question>") : prompt.rindex("</answer>")]  # noqa: E731
    prompt = Prompt.load_annotator_prompt()
    by_text = {extract_text(prompt.render_pair(Pair(row["question"], row["answer"]))): row for row in rows}

    def replay_vote(request):
        row = by_text[extract_text(request.prompt)]
        side = row[request.model] if request.labels else request.model
        return MockReply.from_label(request, row[f"label_{side}"] or "no_question")

    providers.responder = replay_vote
    panel = build_panel_options(("a", "b"), ("judge_1", "judge_2", "judge_3"))
    assert cli("annotate", dev, *panel, "-o", tmp_path / "labels.parquet").code == 0
    labels = pq.read_table(tmp_path / "labels.parquet").to_pydict()
    assert labels["label"] == [row["label"] for row in rows]
    assert Counter(labels["decided_by"]) == {"consensus": 1_205, "judges": 45}
    assert len(providers.requests) == 2 * 1_250 + 3 * 45
