"""The bundled scorer's contract. The companies are fiction."""

import json
import shutil
import subprocess
import sys

import pytest

import sidestep
from sidestep import Pair, SidestepError, UsageError
from sidestep.scoring.encoder.calibration import change_prior
from sidestep.scoring.encoder.verdicts import MAX_CHARACTERS
from sidestep.scoring.model_files import BUNDLED_MODEL_DIRECTORY

PAIRS = [
    Pair("Good morning. What was churn in the quarter?", "Thanks for joining. We do not disclose churn."),
    Pair("What was the tax rate?", "It was 23%."),
    Pair("How large is the backlog?", "Demand is healthy, and the team is executing well across every region."),
    Pair("Great, thank you very much.", "Thank you."),
    Pair("When does the plant open?", "In March."),
]


@pytest.fixture(scope="module")
def scorer():
    return sidestep.load()


@pytest.fixture
def model_directory(tmp_path):
    return shutil.copytree(BUNDLED_MODEL_DIRECTORY, tmp_path / "model")


def test_a_verdict_has_every_column(scorer):
    verdict = scorer.score_one(PAIRS[0].question, PAIRS[0].answer)
    assert (verdict.label, verdict.tactic) == ("fully_evasive", "refusal")
    assert (verdict.ask, verdict.evidence) == ("What was churn in the quarter?", "We do not disclose churn.")
    assert sum(verdict.probabilities) == pytest.approx(1)
    assert verdict.evasion == pytest.approx(0.5 * verdict.p_intermediate + verdict.p_fully_evasive)
    assert 0.8 < verdict.p_non_answer <= 1 - verdict.p_direct
    assert verdict.model == scorer.name


def test_a_verdict_depends_on_neither_its_neighbours_nor_the_threads(scorer):
    alone = [next(scorer.score([pair])) for pair in PAIRS]
    assert list(sidestep.load(threads=1).score(PAIRS)) == alone
    assert list(sidestep.load(threads=3).score(PAIRS[::-1])) == alone[::-1]


def test_read_ahead_is_bounded():
    pairs = iter(PAIRS * 100)
    next(sidestep.load(threads=1).score(pairs))
    assert len(list(pairs)) > 490


def test_the_balanced_prior_converts_by_bayes_rule_under_another_name(scorer):
    balanced = sidestep.load(prior="balanced")
    natural, converted = (one.score_one(PAIRS[2].question, PAIRS[2].answer) for one in (scorer, balanced))
    assert converted.probabilities == pytest.approx(
        change_prior(natural.probabilities, scorer.calibration.prior, (1, 1, 1))
    )
    assert converted.model != natural.model
    assert balanced.reference is None


def test_what_cannot_be_scored_has_a_reason_and_no_label(scorer):
    pairs = [Pair("Why?", " "), Pair("", "We won't comment on that."), Pair("Why?", "x" * MAX_CHARACTERS)]
    no_answer, no_question, too_long = scorer.score(pairs)
    assert (no_answer.label, no_answer.skipped, no_answer.failed) == (None, "no answer", False)
    assert (no_question.label, no_question.skipped) == (None, "no question")
    assert no_question.p_non_answer > 0.5
    assert too_long.failed
    assert "200,000 characters" in too_long.skipped


@pytest.mark.parametrize("name", ["model.onnx", "tokenizer.json", "sidestep.json"])
def test_a_damaged_file_is_named(model_directory, name):
    content = bytearray((model_directory / name).read_bytes())
    content[len(content) // 2] ^= 0xFF
    (model_directory / name).write_bytes(content)
    with pytest.raises(SidestepError, match=f"{name}.*damaged"):
        sidestep.load(model_directory)


def test_a_model_from_a_later_release_is_rejected(model_directory):
    manifest = model_directory / "sidestep.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 3}))
    with pytest.raises(SidestepError, match="newer Sidestep"):
        sidestep.load(model_directory)


@pytest.mark.parametrize("arguments", [{"model": "no-such-model"}, {"prior": "even"}, {"threads": 0}])
def test_wrong_arguments_are_usage_errors(arguments):
    with pytest.raises(UsageError):
        sidestep.load(**arguments)


def test_the_model_is_small_and_needs_no_torch():
    assert sum(path.stat().st_size for path in BUNDLED_MODEL_DIRECTORY.iterdir()) <= 40e6
    script = "import sys, sidestep; sidestep.load().score_one('Why?', 'Costs.'); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
