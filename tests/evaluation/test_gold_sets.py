"""Joins across different texts, gold sets that lack a label, and open disputes."""

import pytest

from tests.comparison import run_for_rows
from tests.label_files import LABELS, build_label_rows, write_csv

TEXTS = {"question": [f"What is margin {n}?" for n in range(3)], "answer": [f"It is {n}." for n in range(3)]}


@pytest.fixture(params=["evaluate", "agree"])
def compare_files(request, cli, tmp_path):
    def run_command(gold_rows, predicted_rows):
        gold, predicted = write_csv(tmp_path / "gold.csv", gold_rows), write_csv(tmp_path / "mine.csv", predicted_rows)
        files = (gold, "-p", predicted) if request.param == "evaluate" else (gold, predicted)
        return cli(request.param, *files, "--format", "jsonl", "--resamples", 100)

    return run_command


@pytest.mark.parametrize("columns", [("question", "answer"), ("question",), ("answer",)])
def test_an_id_with_other_text_is_rejected(compare_files, columns):
    swapped = {name: [TEXTS[name][row] for row in (0, 2, 1)] for name in columns}
    result = compare_files(build_label_rows(LABELS, **TEXTS), build_label_rows(LABELS, **swapped))
    assert (result.code, result.out) == (1, "")
    assert f"mine.csv: row 2 (id p1) has the {columns[0]}" in " ".join(result.err.split())


def test_case_spacing_and_blank_text_are_not_a_mismatch(compare_files):
    resaved = {"question": [" WHAT is\r\nmargin 0 ?", "", "What is margin 2"], "answer": TEXTS["answer"]}
    assert compare_files(build_label_rows(LABELS, **TEXTS), build_label_rows(LABELS, **resaved)).code == 0


def test_agree_compares_the_texts_of_all_files(cli, tmp_path):
    columns = ({}, TEXTS, {"answer": TEXTS["answer"][::-1]})
    paths = [write_csv(tmp_path / f"{n}.csv", build_label_rows(LABELS, **texts)) for n, texts in enumerate(columns)]
    assert "row 1 (id p0) has the answer" in cli("agree", *paths).err


def test_a_stray_prediction_of_a_missing_label_costs_one_error(cli, tmp_path):
    labels = LABELS[:2] * 50
    gold = write_csv(tmp_path / "gold.csv", build_label_rows(labels))
    for stray_label in LABELS[1:]:
        path = write_csv(tmp_path / "mine.csv", build_label_rows([stray_label, *labels[1:]]))
        (row,) = run_for_rows(cli, "evaluate", gold, "-p", path, "--resamples", 100)
        assert row["macro_f1"] == pytest.approx(0.99, abs=0.005)
        assert (row["missing_labels"], row["chance_macro_f1"]) == ("fully_evasive", 0.5)
    output = cli("evaluate", gold, "-p", path).out
    assert "over 2 of the 3 labels" in output and "No gold pair is fully_evasive" in output
    assert "labels no shared pair fully_evasive" in cli("agree", gold, path).err


@pytest.mark.parametrize("reason", ["disputed", "unresolved: no majority"])
def test_open_disputes_are_in_the_headline_and_bound_the_accuracy(cli, tmp_path, reason):
    gold = write_csv(
        tmp_path / "gold.csv", build_label_rows([*LABELS, "", ""], skipped=["", "", "", reason, "no question"])
    )
    path = write_csv(tmp_path / "mine.csv", build_label_rows(["direct"] * 5))
    lines = cli("evaluate", gold, "-p", path).out.splitlines()
    assert "without 1 open dispute" in lines[1]
    assert any("between 25.0 and 50.0" in line for line in lines)
    assert run_for_rows(cli, "evaluate", gold, "-p", path)[0]["disputed"] == 1
    assert "1 open dispute" in cli("agree", gold, path).err


def test_a_model_without_errors_has_no_interval(cli, tmp_path):
    gold, path = (write_csv(tmp_path / name, build_label_rows(LABELS * 3)) for name in ("gold.csv", "mine.csv"))
    (row,) = run_for_rows(cli, "evaluate", gold, "-p", path, "--resamples", 100)
    assert (row["accuracy"], row["accuracy_low"], row["accuracy_high"]) == (1, None, None)
