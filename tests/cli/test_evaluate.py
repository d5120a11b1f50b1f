import random
import subprocess
import sys
from itertools import islice

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sidestep.errors import SidestepError
from sidestep.pipeline import resume
from sidestep.records import NO_QUESTION, Label, Verdict
from sidestep.scoring import loader
from tests.label_files import EXAMPLE, LABELS, build_label_rows, parse_json_rows, read_csv, write_csv
from tests.providers import MockReply
from tests.providers.fixtures import PROVIDERS, providers

__all__ = ["providers"]

PAPER_CONFUSION_MATRIX = [[251, 79, 4], [23, 292, 18], [3, 25, 305]]


@pytest.fixture
def run_evaluate(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *args, **options: cli("evaluate", *args, "--resamples", 500, **options)


@pytest.fixture
def gold(tmp_path):
    return write_csv(tmp_path / "gold.csv", build_label_rows(LABELS * 4))


class OracleScorer:
    """Predicts each pair's gold label. `flaky` skips the first pair and fails on the second."""

    cost = 0.25

    def __init__(self, name, **options):
        if name == "damaged":
            raise SidestepError("damaged: the weights are damaged")
        self.name = name

    def score(self, pairs):
        for index, pair in enumerate(pairs):
            label = Label(pair.extra["label"])
            if self.name == "flaky" and index < 2:
                yield (
                    Verdict.from_failure(pair, self.name, "timeout")
                    if index
                    else Verdict(pair, self.name, skipped=NO_QUESTION)
                )
            else:
                yield Verdict(
                    pair,
                    self.name,
                    label,
                    **{f"p_{candidate}": 0.8 if candidate is label else 0.1 for candidate in Label},
                )


@pytest.fixture
def fake_models(monkeypatch):
    monkeypatch.setattr(loader, "check_model", lambda model: None)
    monkeypatch.setattr(loader, "load", OracleScorer)


def test_paper_confusion_matrix_reproduces_its_metrics(run_evaluate, tmp_path):
    label_pairs = [
        (LABELS[g], LABELS[p]) for g in range(3) for p in range(3) for _ in range(PAPER_CONFUSION_MATRIX[g][p])
    ]
    gold_labels, predicted = (build_label_rows(labels) for labels in zip(*label_pairs, strict=True))
    random.Random(0).shuffle(predicted)
    files = write_csv(tmp_path / "gold.csv", gold_labels), write_csv(tmp_path / "eva.csv", predicted)
    result = run_evaluate(files[0], "--predictions", files[1], "--format", "jsonl")
    (row,) = parse_json_rows(result)
    names = ("macro_f1", "f1_direct", "f1_intermediate", "f1_fully_evasive", "accuracy", "neighbour_share")
    assert [round(100 * row[name], 1) for name in names] == [84.9, 82.2, 80.1, 92.4, 84.8, 95.4]
    assert (result.code, row["model"], row["n"], row["direct_as_intermediate"]) == (0, "eva", 1000, 79)
    assert (row["macro_f1_low"], row["macro_f1_high"]) == pytest.approx((0.827, 0.871), abs=0.004)
    assert "column 'label'" in result.err
    assert "Prior:" in result.err


def test_ranks_show_ties_and_significant_differences(run_evaluate, tmp_path):
    gold_labels = LABELS * 60
    write_csv(tmp_path / "gold.csv", build_label_rows(gold_labels))
    for name, error_indices in {"weak": range(90), "good": range(10), "also": range(20, 31)}.items():
        labels = [LABELS[(row + 1) % 3] if row in error_indices else label for row, label in enumerate(gold_labels)]
        write_csv(tmp_path / f"{name}.csv", build_label_rows(labels))
    files = ("gold.csv", "-p", "weak.csv", "-p", "good.csv", "-p", "also.csv")
    rows = parse_json_rows(run_evaluate(*files, "--format", "jsonl"))
    assert [(row["model"], row["rank"], row["worst_rank"], row["tied_with"], row["errors_alone"]) for row in rows] == [
        ("good", 1, 2, "also", 0),
        ("also", 1, 2, "good", 0),
        ("weak", 3, 3, "", 69),
    ]
    assert "cannot tell it from also" in run_evaluate(*files).out


def test_too_few_companies_gives_a_warning(run_evaluate, tmp_path):
    write_csv(tmp_path / "gold.csv", build_label_rows(LABELS * 20, company=list("ABCDE" * 12)))
    write_csv(tmp_path / "right.csv", build_label_rows(LABELS * 20))
    write_csv(tmp_path / "wrong.csv", build_label_rows(LABELS[::-1] * 20))
    assert "5 companies are too few" in run_evaluate("gold.csv", "-p", "right.csv", "-p", "wrong.csv").out


def test_unlabelled_gold_is_excluded_and_missing_predictions_are_errors(run_evaluate, tmp_path):
    write_csv(tmp_path / "gold.csv", build_label_rows(["direct"] * 5 + ["", "NA", "No question"]))
    rows = build_label_rows(
        ["direct", "", "", "direct", "direct", "direct"], skipped=["", NO_QUESTION, "failed: x", "", "", ""]
    )
    rows[4]["id"] = "stranger"
    write_csv(tmp_path / "model.csv", rows)
    result = run_evaluate("gold.csv", "-p", "model.csv", "--format", "jsonl")
    expected = {"n": 5, "accuracy": 0.4, "coverage": 0.4, "unlabelled": 3, "missing": 1, "skipped": 1, "failed": 1}
    assert parse_json_rows(result)[0].items() >= (expected | {"unmatched": 1, "f1_intermediate": None}).items()
    assert "3 rows with no label" in result.err


def test_the_published_file_is_titled_as_agreement(run_evaluate, gold, tmp_path):
    published = {"uid": [f"p{row}" for row in range(12)], "question": ["Why?"] * 12, "answer": ["Because."] * 12}
    published |= {"eva4b_label": LABELS * 4, "choices": [LABELS] * 12, "eva4b_label_letter": list("ABC" * 4)}
    pq.write_table(pa.table(published), tmp_path / "published.parquet")
    result = run_evaluate("published.parquet", "-p", gold)
    assert result.out.startswith("Agreement with Eva-4B\ngold has a macro-F1 of 100.0")
    assert "column 'eva4b_label'" in result.out


def test_spreadsheet_csv_gives_the_same_metrics(run_evaluate, gold, tmp_path):
    spellings = [" Direct", "INTERMEDIATE", "Fully Evasive", "direct", "Intermediate ", "fully-evasive"] * 2
    lines = ["My labels", "", "ID;Label", *(f"p{row} ;{label}" for row, label in enumerate(spellings)), ";"]
    result = run_evaluate("-", "-p", gold, "--format", "jsonl", stdin="\r\n".join(lines).encode("utf-16"))
    assert [(row["n"], row["accuracy"]) for row in parse_json_rows(result)] == [(12, 1)]


def test_without_ids_rows_are_joined_by_their_text(run_evaluate, tmp_path):
    rows = [{name: row[name] for name in ("question", "answer", "label")} for row in read_csv(EXAMPLE)]
    write_csv(tmp_path / "reversed.csv", rows[::-1])
    for gold_labels in (EXAMPLE, write_csv(tmp_path / "gold.csv", rows)):
        assert parse_json_rows(run_evaluate(gold_labels, "-p", "reversed.csv", "--format", "jsonl"))[0]["accuracy"] == 1


def test_prediction_files_and_models_are_many_to_many(run_evaluate, gold, tmp_path):
    rows = build_label_rows(LABELS * 4, model=["a"] * 12), build_label_rows(["direct"] * 12, model=["b"] * 12)
    write_csv(tmp_path / "both.csv", rows[0] + rows[1])
    write_csv(tmp_path / "again.csv", rows[0])
    result = run_evaluate(gold, "-p", "both.csv", "-p", "again.csv", "--format", "jsonl")
    assert [row["model"] for row in parse_json_rows(result)] == ["a (both.csv)", "a (again.csv)", "b"]


def test_gold_and_predictions_may_share_a_file_but_not_a_column(run_evaluate, gold, tmp_path):
    write_csv(tmp_path / "both.csv", build_label_rows(LABELS, prediction=["direct"] * 3))
    assert parse_json_rows(run_evaluate("both.csv", "-p", "both.csv", "--format", "jsonl"))[0]["accuracy"] == 1 / 3
    rejected = run_evaluate(gold, "-p", gold)
    assert (rejected.code, "both the gold labels and the predictions" in rejected.err) == (2, True)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (build_label_rows(["direct", "sort of"]), "bad.csv: row 2 (id p1): unknown label 'sort of'"),
        (build_label_rows(LABELS) * 2, "bad.csv: duplicate id 'p0', in rows 1 and 4"),
        ([{"label": "direct", "note": "x"}], "bad.csv: has no id column"),
        ([{"id": "p0", "verdict": "direct"}], "bad.csv: has no label column"),
    ],
)
def test_invalid_file_error_names_the_file_and_cause(run_evaluate, gold, tmp_path, rows, message):
    write_csv(tmp_path / "bad.csv", rows)
    for result in (run_evaluate("bad.csv", "-p", gold), run_evaluate(gold, "-p", "bad.csv")):
        assert (result.code, result.out) == (1, "")
        assert message in result.err


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"id": "other", "label": "direct"}], "none of its ids"),
        (build_label_rows(["direct"], p_direct=[80], p_intermediate=[15], p_fully_evasive=[5]), "not probabilities"),
        (
            build_label_rows(["direct"], p_direct=["high"], p_intermediate=[0], p_fully_evasive=[0]),
            "'high' in p_direct",
        ),
    ],
)
def test_invalid_predictions_do_not_discard_other_results(run_evaluate, gold, tmp_path, rows, message):
    write_csv(tmp_path / "bad.csv", rows)
    write_csv(tmp_path / "good.csv", build_label_rows(LABELS * 4))
    result = run_evaluate(gold, "-p", "bad.csv", "-p", "good.csv", "--format", "jsonl")
    assert (result.code, [row["model"] for row in parse_json_rows(result)]) == (1, ["good"])
    assert message in result.err


def test_models_are_run_timed_and_saved(run_evaluate, fake_models):
    result = run_evaluate(EXAMPLE, "-m", "sound", "--prior", "balanced", "--keep", "kept", "--format", "jsonl")
    (row,) = parse_json_rows(result)
    assert (row["prior"], row["cost_usd"], row["clusters"]) == ("balanced", 0.25, 8)
    assert (row["ece"], row["brier"]) == pytest.approx((0.2, 0.06))
    assert row["pairs_per_second"] > 0
    (reloaded,) = parse_json_rows(run_evaluate("kept/sound.parquet", "-p", "kept/sound.parquet", "--format", "jsonl"))
    assert (reloaded["model"], reloaded["gold_column"], reloaded["ece"]) == ("sound", "input_label", row["ece"])


def test_interrupted_run_resumes_from_its_checkpoint(run_evaluate, fake_models, monkeypatch):
    scored_ids, score = [], OracleScorer.score

    def score_then_interrupt(self, pairs):
        for verdict in islice(score(self, pairs), 30):
            scored_ids.append(verdict.pair.id)
            yield verdict
        if len(scored_ids) == 30:
            raise KeyboardInterrupt

    monkeypatch.setattr(OracleScorer, "score", score_then_interrupt)
    monkeypatch.setattr(resume, "SAVE_INTERVAL_SECONDS", 0)
    assert run_evaluate(EXAMPLE, "-m", "sound", "--keep", "kept").code != 0
    (row,) = parse_json_rows(run_evaluate(EXAMPLE, "-m", "sound", "--keep", "kept", "--format", "jsonl"))
    assert (row["accuracy"], row["pairs_per_second"], len(scored_ids)) == (1, None, 48)


def test_provider_cost_is_reported_despite_another_missing_key(run_evaluate, providers, monkeypatch, tmp_path):
    providers.responder = lambda _: MockReply(
        '{"label": "direct", "reason": "It answers.", "tactic": null, "quote": ""}'
    )
    monkeypatch.delenv("OPENAI_API_KEY")
    write_csv(tmp_path / "gold.csv", read_csv(EXAMPLE)[:4])
    result = run_evaluate("gold.csv", "-m", PROVIDERS[0], "-m", PROVIDERS[2], "--format", "jsonl")
    (row,) = parse_json_rows(result)
    assert (result.code, row["accuracy"], row["prior"], row["ece"]) == (1, 0.5, None, None)
    assert 0 < row["cost_usd"] < 0.1
    assert "OPENAI_API_KEY" in result.err


def test_failures_count_as_wrong_and_exit_with_1(run_evaluate, fake_models):
    result = run_evaluate(EXAMPLE, "-m", "flaky", "-m", "damaged", "--format", "jsonl")
    (row,) = parse_json_rows(result)
    assert (result.code, row["accuracy"], row["skipped"], row["failed"]) == (1, 46 / 48, 1, 1)
    assert "1 of 48 pairs failed" in result.err
    assert "weights are damaged" in result.err
    assert "--prior balanced" in result.err


def test_slices_and_errors_are_written(run_evaluate, fake_models, tmp_path):
    result = run_evaluate(
        EXAMPLE, "-m", "flaky", "--by", "Ticker", "--by", "figure_asked", "--errors", "e.csv", "-o", "t.csv"
    )
    overall, *slices = read_csv(tmp_path / "t.csv")
    assert (result.out, overall["by"], overall["n"], len(slices)) == ("", "", "48", 10)
    assert [part["value"] for part in slices[:8] if float(part["accuracy"]) < 1] == ["HBLT"]
    assert [row["id"] for row in read_csv(tmp_path / "e.csv")] == ["hblt-1", "hblt-2"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "gold.csv"], "is also an input"),
        (["--errors", "model.csv"], "is also an input"),
        (["--errors", "x.csv", "-o", "x.csv"], "other than the main output"),
        (["--by", "sector"], "no such column"),
        (["-m", "no-such-model"], "is not a model"),
    ],
)
def test_invalid_arguments_exit_with_2(run_evaluate, gold, tmp_path, arguments, message):
    write_csv(tmp_path / "model.csv", build_label_rows(LABELS))
    result = run_evaluate("gold.csv", "-p", "model.csv", *arguments)
    assert (result.code, message in result.err) == (2, True)


def test_the_bundled_model_is_the_default(run_evaluate, tmp_path):
    write_csv(tmp_path / "gold.csv", read_csv(EXAMPLE)[:3])
    (row,) = parse_json_rows(run_evaluate("gold.csv", "--format", "jsonl"))
    assert (row["coverage"], row["prior"], row["cost_usd"]) == (1, "natural", 0)
    assert row["brier"] < 2 / 3  # The Brier score of a uniform prediction.


def test_no_statistics_library_is_needed(gold, tmp_path):
    write_csv(tmp_path / "model.csv", build_label_rows(LABELS))
    program = "import sys; sys.modules.update(dict.fromkeys(['scipy', 'sklearn', 'statsmodels', 'fastapi', 'torch']));"
    program += "from sidestep.cli.app import main; main()"
    command = [sys.executable, "-c", program, "evaluate", gold, "-p", "model.csv", "-o", "board.html"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert "Leaderboard" in (tmp_path / "board.html").read_text()


def build_scored_rows(labels, **columns):
    """Return rows with the columns that `score` writes."""
    probabilities = {f"p_{candidate}": [0.8 if candidate == label else 0.1 for label in labels] for candidate in LABELS}
    return build_label_rows(
        labels, **{"skipped": [""] * len(labels), "model": ["ours"] * len(labels)} | probabilities | columns
    )


def test_extra_column_in_a_scored_file_is_not_used_as_predictions(cli, run_evaluate, gold, tmp_path):
    write_csv(tmp_path / "scores.csv", build_scored_rows(LABELS * 4, prediction=["direct"] * 12))
    (own,) = parse_json_rows(run_evaluate(gold, "-p", "scores.csv", "--format", "jsonl"))
    assert (own["model"], own["accuracy"], own["ece"]) == ("ours", 1, pytest.approx(0.2))
    (other,) = parse_json_rows(
        run_evaluate(gold, "-p", "scores.csv", "--prediction-column", "prediction", "--format", "jsonl")
    )
    assert (other["model"], other["accuracy"], other["ece"]) == ("prediction", 1 / 3, None)
    assert parse_json_rows(cli("agree", gold, "scores.csv", "--format", "jsonl"))[0]["agreement"] == 1


@pytest.mark.parametrize(
    ("rows", "labeller"),
    [
        (build_scored_rows(LABELS, model=["small", "large", "small"]), "small + large"),
        (build_label_rows(LABELS, decided_by=["consensus"] * 3, annotator_1_model=["large"] * 3), "the panel"),
    ],
)
def test_model_labelled_gold_is_titled_as_agreement(run_evaluate, gold, tmp_path, rows, labeller):
    write_csv(tmp_path / "made.csv", rows)
    assert run_evaluate("made.csv", "-p", gold).out.startswith(f"Agreement with {labeller}\n")


@pytest.mark.parametrize(
    "columns",
    [
        {"companyid": list("123456" * 2)},
        {"GVKEY": [*"123456", *(f"00{n}" for n in "123456")]},
        {"company": [*(f"{name}ex Inc." for name in "ABCDEF"), *(f"{name}EX" for name in "ABCDEF")]},
        {"ticker": ["NA"] * 12, "company": list("ABCDEF" * 2)},
    ],
)
def test_bootstrap_clusters_by_any_company_identifier(cli, run_evaluate, gold, tmp_path, columns):
    write_csv(tmp_path / "firms.csv", build_label_rows(LABELS * 4, **columns))
    for result in (
        run_evaluate("firms.csv", "-p", gold, "--format", "jsonl"),
        cli("agree", "firms.csv", gold, "-o", "-"),
    ):
        assert parse_json_rows(result)[0]["clusters"] == 6


def test_html_omits_absolute_paths(run_evaluate, gold, tmp_path):
    files = [
        write_csv(tmp_path / directory / "model.csv", build_label_rows(LABELS * 4)) for directory in ("old", "new")
    ]
    assert run_evaluate(gold, "-p", files[0], "-p", files[1], "-o", "board.html").code == 0
    page = (tmp_path / "board.html").read_text()
    assert str(tmp_path) not in page and "model (old/model.csv)" in page
