import pytest

from tests.label_files import EXAMPLE, LABELS, build_label_rows, parse_json_rows, read_csv, write_csv

COUNTS = [[30, 4, 0], [3, 27, 3], [1, 0, 32]]


@pytest.fixture
def rater_files(tmp_path):
    label_pairs = [(LABELS[a], LABELS[b]) for a in range(3) for b in range(3) for _ in range(COUNTS[a][b])]
    first, second = (build_label_rows(labels) for labels in zip(*label_pairs, strict=True))
    return write_csv(tmp_path / "ann.csv", first), write_csv(tmp_path / "bo.csv", second[::-1])


def test_two_files_give_one_row(cli, rater_files):
    (row,) = parse_json_rows(cli("agree", *rater_files, "--format", "jsonl"))
    assert (row["a"], row["b"], row["n"], row["agreement"], row["band"]) == ("ann", "bo", 100, 0.89, "almost perfect")
    assert row["cohen_kappa_low"] < row["cohen_kappa"] == pytest.approx(0.835, abs=0.001)
    assert row["neighbour_share"] == 10 / 11


def test_terminal_output_counts_disagreements(cli, rater_files):
    result = cli("agree", *rater_files)
    assert "0.835" in result.out
    assert "11 disagreements, 10 of them involving intermediate" in result.out


def test_three_files_give_three_rows_and_one_alpha(cli, rater_files, tmp_path):
    third = write_csv(tmp_path / "other" / "ann.csv", build_label_rows(["direct"] * 10))
    rows = parse_json_rows(cli("agree", *rater_files, third, "--format", "jsonl"))
    assert [(row["n"], row["only_a"]) for row in rows] == [(100, 0), (10, 90), (10, 90)]
    assert len({row["krippendorff_alpha"] for row in rows}) == 1
    assert len({row[side] for row in rows for side in "ab"}) == 3


def test_the_columns_of_one_file_are_raters(cli, tmp_path):
    votes = write_csv(
        tmp_path / "v.csv", build_label_rows(LABELS, label_ann=LABELS, label_bo=["direct", "no_question", "direct"])
    )
    (row,) = parse_json_rows(cli("agree", votes, "--format", "jsonl"))
    assert (row["a"], row["n"], row["agreement"]) == ("label_ann", 2, 0.5)
    (named_row,) = parse_json_rows(
        cli("agree", votes, "--column", "Label", "--column", "label_ann", "--format", "jsonl")
    )
    assert named_row["cohen_kappa"] == 1


def test_disagreements_are_written_with_their_text(cli, tmp_path):
    own_labels = write_csv(
        tmp_path / "mine.csv", [{"id": "hblt-1", "label": "direct"}, {"id": "hblt-2", "label": "direct"}]
    )
    assert cli("agree", own_labels, EXAMPLE, "--disagreements", tmp_path / "d.csv").code == 0
    (row,) = read_csv(tmp_path / "d.csv")
    assert (row["id"], row["mine"], row["labelled"]) == ("hblt-2", "direct", "intermediate")
    assert row["question"].startswith("Can you quantify")


def test_invalid_arguments_exit_with_2(cli, rater_files, tmp_path):
    assert cli("agree", rater_files[0]).code == 2
    assert cli("agree", *rater_files, "-o", rater_files[0]).code == 2
    assert cli("agree", *rater_files, "-o", tmp_path / "page.html").code == 2
    assert cli("agree", *rater_files, *["--column", "label"] * 3).code == 2
