import subprocess
import sys
from collections import Counter

import pytest

from sidestep import tables
from sidestep.consensus import annotate as job
from sidestep.consensus.panel import Panel
from sidestep.consensus.run_config import RunConfig
from sidestep.records import NO_QUESTION, Label, Pair, Verdict
from sidestep.scoring import Scorer
from tests.providers import make_marked_pairs
from tests.providers.fixtures import PROVIDERS

POOL = make_marked_pairs(*(["direct"] * 14 + ["intermediate"] * 5 + ["fully_evasive"]) * 15)


class FakeScorer(Scorer):
    """Scores with `get_probabilities(pair)`: None means no question, and a string is a failure message."""

    name = "fake"

    def __init__(self, get_probabilities):
        self.get_probabilities = get_probabilities
        self.scored = []

    def score(self, pairs):
        for pair in pairs:
            self.scored.append(pair.id)
            if isinstance(p := self.get_probabilities(pair), str):
                yield Verdict.from_failure(pair, self.name, p)
            else:
                yield Verdict(pair, self.name, p and list(Label)[p.index(max(p))], None if p else NO_QUESTION, *p or ())


@pytest.fixture
def annotate_locally(tmp_path):
    def run_panel(pairs, **scorers):
        panel = Panel(annotators=("a", "b"), judges=tuple(scorers)[2:])
        job.annotate_pairs(pairs, panel, RunConfig(), tmp_path / "store", tmp_path / "labels.parquet", scorers=scorers)
        return tables.read_table(tmp_path / "labels.parquet").to_pylist()

    return run_panel


def test_a_local_judge_picks_the_likelier_of_the_two_and_scores_only_disputes(annotate_locally):
    pairs = make_marked_pairs(*["direct"] * 300)
    first = FakeScorer(lambda _: (0.8, 0.1, 0.1))
    second = FakeScorer(lambda pair: (0.1, 0.8, 0.1) if pair.id == "p7" else (0.8, 0.1, 0.1))
    judge = FakeScorer(lambda _: (0.1, 0.3, 0.6))
    rows = annotate_locally(pairs, a=first, b=second, judge=judge)
    assert Counter((row["label"], row["decided_by"]) for row in rows) == {
        ("direct", "consensus"): 299,
        ("intermediate", "judges"): 1,
    }
    assert annotate_locally(pairs, a=first, b=second, judge=judge) == rows
    assert (len(first.scored), len(second.scored), judge.scored) == (300, 300, ["p7"])


def test_a_local_judge_that_predicts_no_question_has_a_failed_vote(annotate_locally):
    (row,) = annotate_locally(
        make_marked_pairs("x"),
        a=FakeScorer(lambda _: (1, 0, 0)),
        b=FakeScorer(lambda _: (0, 1, 0)),
        judge=FakeScorer(lambda _: None),
    )
    assert (row["label"], row["judge_1"]) == (None, None) and "neither label" in row["judge_1_failure"]


def test_a_local_failure_is_no_vote_and_is_scored_again(annotate_locally):
    direct_scorer = FakeScorer(lambda _: (1, 0, 0))
    assert (
        "out of memory"
        in annotate_locally(make_marked_pairs("x"), a=direct_scorer, b=FakeScorer(lambda _: "out of memory"))[0][
            "skipped"
        ]
    )
    assert annotate_locally(make_marked_pairs("x"), a=direct_scorer, b=direct_scorer)[0]["label"] == "direct"


def test_a_local_panel_needs_nothing_from_the_llm_extra(write_pairs, tmp_path):
    pairs = write_pairs([Pair("What was revenue?", "It was $4 million.", id="x")])
    hidden = "['pydantic_ai', 'genai_prices', 'httpx2', 'anthropic', 'openai', 'torch']"
    script = f"import sys; sys.modules.update(dict.fromkeys({hidden})); from sidestep.cli.app import main; main()"
    panel = ["--annotator", "bundled", "--annotator", "bundled", "--judge", "bundled"]
    outputs = ["-o", tmp_path / "labels.csv", "--report", tmp_path / "report.html"]
    subprocess.run([sys.executable, "-c", script, "annotate", pairs, *panel, *outputs], check=True)
    assert tables.read_table(tmp_path / "labels.csv")["label"].to_pylist() == ["direct"]


@pytest.fixture
def fake_bundled_model(monkeypatch):
    """Replace the bundled model with one that is correct, but predicts fully_evasive for every tenth pair."""

    def get_probabilities(pair):
        prediction = "[fully_evasive]" if pair.id.endswith("0") else pair.answer
        return tuple(float(f"[{label}]" in prediction) for label in Label)

    monkeypatch.setattr("sidestep.consensus.runner.load", lambda *_, **__: FakeScorer(get_probabilities))


def test_panel_mixes_local_and_remote_annotators(annotate, fake_bundled_model):
    result = annotate(make_marked_pairs("direct", "intermediate"), annotators=("bundled", "a2"))
    assert result.get_column("annotator_1") == ["fully_evasive", "intermediate"]
    assert result.get_column("decided_by") == ["judges", "consensus"]


def test_quota_stops_early_and_deterministically(annotate, providers):
    result = annotate(POOL, "--until-per-class", 4)
    assert result.code == 0 and min(Counter(result.get_column("label")).values()) == 4
    assert 80 <= len(result.rows) < 100 and len(providers.requests) == 2 * len(result.rows)
    assert f"Another {300 - len(result.rows)} were not put to the panel" in result.out
    assert annotate(POOL, "--until-per-class", 4, "--concurrency", 1).rows == result.rows
    assert len(providers.requests) == 2 * len(result.rows)


def test_chosen_candidates_fill_a_quota_with_far_fewer_calls(annotate, fake_bundled_model):
    result = annotate(POOL, "--until-per-class", 4, "--choose-candidates")
    assert result.code == 0 and min(Counter(result.get_column("label")).values()) >= 4 and len(result.rows) < 25
    assert result.get_column("id") == sorted(result.get_column("id"), key=lambda name: int(name[1:]))


def test_a_quota_is_filled_in_batches_too(annotate):
    result = annotate(POOL, "--until-per-class", 2, "--batch", annotators=(PROVIDERS[0], "a2"))
    assert result.code == 0 and result.get_column("label").count("fully_evasive") == 2


@pytest.mark.parametrize("options", [(), ("--choose-candidates",)])
def test_a_quota_that_the_input_cannot_fill_is_reported(annotate, fake_bundled_model, options):
    result = annotate(POOL[:40], "--until-per-class", 5, *options)
    assert (result.code, len(result.rows)) == (1, 40) and "fully_evasive by 3" in result.err
