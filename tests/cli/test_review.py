import shutil
from collections import Counter

import pytest

from sidestep.review.store import ReviewStore
from sidestep.tables import read_pairs
from tests.label_files import EXAMPLE, parse_json_rows, read_csv, write_csv


@pytest.fixture
def pairs_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copy(EXAMPLE, tmp_path / "pairs.csv")


@pytest.fixture
def reviewed_path(pairs_path):
    """Store Ann's votes for all but the last pair, Bo's `direct` votes for the first four, and one adjudication."""
    pairs = list(read_pairs(pairs_path))
    store = ReviewStore(pairs_path.with_name("pairs.csv.review.sqlite"), pairs)
    for pair in pairs[:-1]:
        store.save_vote(pair, "ann", "no_question" if pair.id == "zntr-4" else pair.extra["label"])
    for pair in pairs[:4]:
        store.save_vote(pair, "bo", "direct")
    store.save_vote(pairs[1], "cy", "fully_evasive", ruling=True)
    return pairs_path


def test_export_has_a_row_for_every_pair(cli, reviewed_path):
    rows = {row["id"]: row for row in parse_json_rows(cli("review", reviewed_path, "--format", "jsonl"))}
    ids = ("hblt-1", "hblt-2", "hblt-3", "hblt-5", "zntr-4", "zntr-6")
    assert [tuple(rows[id_][name] for name in ("label", "skipped", "decided_by", "label_bo")) for id_ in ids] == [
        ("direct", None, "agreement", "direct"),
        ("fully_evasive", None, "adjudication", "direct"),
        (None, "disputed", None, "direct"),
        ("intermediate", None, "one reviewer", None),
        (None, "no question", "one reviewer", None),
        (None, "not reviewed", None, None),
    ]
    assert len(rows) == 48
    assert "input_label" not in rows["hblt-1"]


def test_export_is_valid_input_for_agree_and_evaluate(cli, reviewed_path):
    assert cli("review", reviewed_path, "--export", "gold.xlsx").code == 0
    (agreement,) = parse_json_rows(cli("agree", "gold.xlsx", "--format", "jsonl"))
    (row,) = parse_json_rows(cli("evaluate", "gold.xlsx", "-p", reviewed_path, "--format", "jsonl"))
    assert (agreement["n"], agreement["agreement"]) == (4, 0.5)
    assert (row["n"], row["errors"], row["unlabelled"]) == (45, 1, 3)


def test_balanced_export_has_equal_class_counts(cli, reviewed_path, tmp_path):
    assert "Wrote 36 of 48 pairs" in cli("review", reviewed_path, "--export", "gold.csv", "--balanced").err
    assert set(Counter(row["label"] for row in read_csv(tmp_path / "gold.csv")).values()) == {12}


def test_export_filters_by_reviewer(cli, reviewed_path):
    rows = parse_json_rows(cli("review", reviewed_path, "--reviewer", "Bo", "--format", "jsonl"))
    assert Counter(row["label"] for row in rows) == {"direct": 4, None: 44}
    assert "needs every label" in cli("review", reviewed_path, "--reviewer", "bo", "--balanced", "--format", "csv").err
    assert "The reviewers are: ann, bo" in cli("review", reviewed_path, "--reviewer", "dee", "--format", "csv").err


@pytest.mark.parametrize(
    ("arguments", "exit_code", "message"),
    [
        (["--export", "gold.csv"], 1, "no such review"),
        (["--export", "pairs.csv"], 2, "is also an input"),
        (["--balanced"], 2, "add --export"),
        (["--store", "pairs.csv"], 1, "not a database"),
    ],
)
def test_invalid_arguments_create_no_file(cli, pairs_path, tmp_path, arguments, exit_code, message):
    result = cli("review", pairs_path, *arguments)
    assert (result.code, message in result.err) == (exit_code, True)
    assert list(tmp_path.iterdir()) == [pairs_path]
    assert pairs_path.read_bytes() == EXAMPLE.read_bytes()


def test_duplicate_ids_are_rejected(cli, tmp_path):
    result = cli("review", write_csv(tmp_path / "twice.csv", read_csv(EXAMPLE)[:1] * 2))
    assert (result.code, "duplicate id 'hblt-1'" in result.err) == (1, True)


def test_export_omits_panel_columns(cli, tmp_path):
    panel_columns = {
        "annotator_1": "direct",
        "annotator_1_model": "large",
        "judge_2_reason": "It answers.",
        "shown_first": "",
    }
    path = write_csv(tmp_path / "labels.csv", [row | panel_columns | {"gvkey": 7} for row in read_csv(EXAMPLE)])
    pairs = list(read_pairs(path))
    ReviewStore(tmp_path / "labels.csv.review.sqlite", pairs).save_vote(pairs[0], "ann", "direct")
    row = parse_json_rows(cli("review", path, "--format", "jsonl"))[0]
    assert "gvkey" in row and not row.keys() & panel_columns.keys()


def test_export_names_the_adjudicator_and_warns_of_open_disputes(cli, reviewed_path):
    result = cli("review", reviewed_path, "--format", "jsonl")
    assert [row["adjudicator"] for row in parse_json_rows(result)[:3]] == [None, "cy", None]
    assert "Open disputes, which have no label: 1" in result.err


@pytest.mark.parametrize("extension", ["csv", "xlsx"])
def test_reviewers_whose_names_differ_in_marks_are_separate_raters(cli, pairs_path, extension):
    pairs = list(read_pairs(pairs_path))
    store = ReviewStore(pairs_path.with_name("pairs.csv.review.sqlite"), pairs)
    for name, choice in (("राम", "direct"), ("रीमा", "intermediate")):
        store.save_vote(pairs[0], name, choice)
    assert cli("review", pairs_path, "--export", f"gold.{extension}").code == 0
    (row,) = parse_json_rows(cli("agree", f"gold.{extension}", "--format", "jsonl"))
    assert (row["a"], row["b"], row["agreement"]) == ("label_राम", "label_रीमा", 0)
