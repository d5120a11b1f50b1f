"""Balanced splits. The companies and answers are fictional."""

import json
import random
from collections import Counter

import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sidestep.corpus.splits import SplitSizes, write_splits
from sidestep.corpus.splits.assignment import SplitAssigner, divide_among_labels
from sidestep.corpus.splits.candidates import CandidatePool
from sidestep.errors import SidestepError
from sidestep.evaluation.label_file import MemoryTable
from sidestep.evaluation.run import evaluate
from sidestep.records import Label, Pair

SPLIT_NAMES = ("stage1", "stage2", "gold")
SIZES = ("--stage1", 60, "--stage2", 30, "--gold", 10)


def build_labelled_rows(row_count=240):
    """Return rows of twenty companies. In one row in ten, the judges overruled the first annotator."""
    return [
        {
            "id": f"p{index}",
            "ticker": f"FIC{index % 20}",
            "gvkey": 1000 + index % 20,
            "question": f"How is plant {index} doing?",
            "answer": "It is doing fine.",
            "label": list(Label)[index % 3],
            "decided_by": "judges" if index % 10 == index // 10 % 10 else "consensus",
            "annotator_1": list(Label)[(index + (index % 10 == index // 10 % 10)) % 3],
            "opinion": "a model's",
        }
        for index in range(row_count)
    ]


@pytest.fixture
def run_split(cli, tmp_path):
    def run_command(rows, *options):
        (tmp_path / "labels.jsonl").write_text("\n".join(map(json.dumps, rows)))
        result = cli("split", tmp_path / "labels.jsonl", "-o", tmp_path / "out", *options)
        files = {name: tmp_path / "out" / f"{name}.parquet" for name in SPLIT_NAMES}
        return result, *(pq.read_table(path).to_pylist() if path.exists() else None for path in files.values())

    return run_command


def get_column(rows, column):
    return [row[column] for row in rows]


def test_splits_follow_the_paper_protocol(run_split):
    rows = build_labelled_rows()
    result, stage1, stage2, gold = run_split(rows, *SIZES)
    rows_by_id = {row["id"]: row for row in rows}
    assert Counter(get_column(stage1, "label")) == dict.fromkeys(Label, 20)
    assert Counter(get_column(stage2, "label")) == dict.fromkeys(Label, 10)
    assert sorted(Counter(rows_by_id[name]["label"] for name in get_column(gold, "id")).values()) == [3, 3, 4]
    assert len(set(get_column(stage1 + stage2 + gold, "id"))) == 100
    assert set(get_column(stage1, "decided_by")) == {"consensus"}
    arbitrated = {
        row["id"] for row in rows if row["decided_by"] == "judges" and row["ticker"] not in get_column(gold, "ticker")
    }
    assert arbitrated == {row["id"] for row in stage2 if row["label"] != row["label_single"]}
    assert not set(get_column(gold, "ticker")) & set(get_column(stage1 + stage2, "ticker"))
    assert result.code == 0 and "Mean words, question 5.0 5.0 5.0" in " ".join(result.out.split())


def test_gold_contains_no_model_output(run_split):
    *_, gold = run_split(build_labelled_rows(), *SIZES)
    assert {name for name in gold[0] if gold[0][name] is not None} == {
        "id",
        "source",
        "ticker",
        "gvkey",
        "question",
        "answer",
    }


def test_assignment_depends_on_the_seed_and_not_on_row_order(run_split):
    _, *first = run_split(build_labelled_rows(), *SIZES)
    assert run_split(random.Random(0).sample(build_labelled_rows(), 240), *SIZES)[1:] == tuple(first)
    assert run_split(build_labelled_rows(), *SIZES, "--seed", 7)[1] != first[0]


def test_duplicate_texts_are_used_once_and_conflicting_labels_are_excluded(run_split):
    rows = build_labelled_rows(90)
    copies = [
        row | {"id": f"copy{index}", "ticker": "COPY", "gvkey": 1, "answer": "IT IS — doing  fine"}
        for index, row in enumerate(rows)
    ]
    copies[0]["label"] = "intermediate"
    result, *splits = run_split(rows + copies, "--fit", "--gold", 3)
    questions = [row["question"] for part in splits for row in part]
    assert len(questions) == len(set(questions)) > 30 and rows[0]["question"] not in questions
    assert "89 duplicate text" in result.out and "2 same text, different labels" in result.out


def test_company_aliases_are_merged_and_unknown_companies_are_excluded(run_split):
    rows = [
        row | {"ticker": f"NEW{index % 20}"} if index >= 120 else row for index, row in enumerate(build_labelled_rows())
    ]
    rows[0] |= {"ticker": None, "gvkey": None}
    result, stage1, stage2, gold = run_split(rows, "--fit", "--gold", 30)
    assert not set(get_column(gold, "gvkey")) & set(get_column(stage1 + stage2, "gvkey"))
    assert "1 company unknown" in result.out


def test_shortage_error_names_the_label_and_feasible_sizes(run_split):
    rows = [row for index, row in enumerate(build_labelled_rows()) if row["label"] != "fully_evasive" or index < 60]
    result, *splits = run_split(rows, *SIZES)
    assert (result.code, splits) == (1, [None] * 3)
    assert "fully_evasive has 20 usable rows, and needs 33" in result.err and "direct" not in result.err
    feasible_options = result.err.partition("possible: ")[2].split()[:6]
    retry, stage1, _, gold = run_split(rows, *feasible_options)
    assert (retry.code, len(stage1), len(gold)) == (0, int(feasible_options[1]), 10)


def test_a_table_with_a_custom_label_column_is_accepted(run_split):
    rows = [
        {"Question": row["question"], "Answer": "Fine.", "Rating": row["label"].title()}
        for row in build_labelled_rows()
    ]
    assert "See --label-column" in run_split(rows, *SIZES)[0].err
    result, stage1, _, gold = run_split(rows, *SIZES, "--label-column", "rating")
    assert (len(stage1), set(get_column(stage1, "label_single")), "Rating" in gold[0]) == (60, {None}, False)
    assert "names no company" in result.err


def test_an_unknown_label_is_named(run_split):
    assert "p0 has the label 'evasive'" in run_split([build_labelled_rows()[0] | {"label": "evasive"}])[0].err


def test_an_input_among_the_outputs_is_rejected(run_split, cli, tmp_path):
    run_split(build_labelled_rows(), *SIZES)
    result = cli("split", tmp_path / "out" / "stage1.parquet", "-o", tmp_path / "out", "--fit")
    assert result.code == 2 and "also an input" in result.err


@given(
    st.lists(st.tuples(st.sampled_from(Label), st.integers(0, 8), st.booleans()), min_size=1, max_size=80),
    st.builds(SplitSizes, st.integers(0, 30), st.integers(0, 15), st.integers(0, 9)),
)
def test_suggested_sizes_are_feasible_with_disjoint_companies(rows, requested):
    pairs = [
        Pair(
            f"Plant {index}?",
            "Fine.",
            ticker=f"FIC{company}",
            extra={"label": label, "decided_by": arbitrated and "judges"},
        )
        for index, (label, company, arbitrated) in enumerate(rows)
    ]
    assigner = SplitAssigner(CandidatePool(pairs, "pairs", 42).candidates, 42)
    sizes = requested if assigner.assign_splits(requested) else assigner.fit_sizes(requested)
    assignment = assigner.assign_splits(sizes)
    for name in SPLIT_NAMES:
        assert Counter(candidate.label for candidate in assignment[name]) == +divide_among_labels(getattr(sizes, name))
    training = assignment["stage1"] + assignment["stage2"]
    assert not {candidate.company for candidate in training} & {candidate.company for candidate in assignment["gold"]}
    assert len({candidate.row for candidate in training}) == len(training)


@pytest.mark.parametrize(
    ("column", "spellings"), [("company", ("Fic{} Inc.", "The FIC{} Corporation")), ("ticker", ("F{}", "NYSE: F{}"))]
)
def test_a_company_that_is_spelled_two_ways_is_not_in_both_gold_and_training(run_split, column, spellings):
    rows = [
        row | {"ticker": None, "gvkey": None, column: spellings[index >= 120].format(index % 20)}
        for index, row in enumerate(build_labelled_rows())
    ]
    _, stage1, stage2, gold = run_split(rows, *SIZES)
    in_gold, in_training = ({int(row["id"][1:]) % 20 for row in part} for part in (gold, stage1 + stage2))
    assert not in_gold & in_training


def test_text_columns_can_be_specified(run_split):
    rows = [{"asked": row["question"], "said": "Fine.", "label": row["label"]} for row in build_labelled_rows()]
    assert "--question-column" in run_split(rows, *SIZES)[0].err
    assert run_split(rows, *SIZES, "--question-column", "asked", "--answer-column", "said")[0].code == 0


def test_a_judges_vote_shows_a_dispute_in_a_table_without_decided_by(run_split):
    rows = build_labelled_rows()
    for row in rows:
        row["judge_1"] = row["label"] if row.pop("decided_by") == "judges" else None
    _, stage1, stage2, _ = run_split(rows, *SIZES)
    assert not any(get_column(stage1, "judge_1")) and any(get_column(stage2, "judge_1"))


def test_a_duplicate_id_is_rejected_unless_the_rows_are_copies(run_split):
    rows = build_labelled_rows()
    result, *splits = run_split([*rows, rows[5] | {"question": "Why?"}], *SIZES)
    assert (result.code, splits) == (1, [None] * 3)
    assert "duplicate id 'p5', in rows 6 and 241" in result.err
    assert run_split([*rows, rows[5]], *SIZES)[0].code == 0


@settings(max_examples=20, deadline=None)
@given(
    ids=st.lists(st.sampled_from([None, "", "unique", "unique", "unique", 7, "7", " 7"]), max_size=4),
    spell_label=st.sampled_from([str, str.upper, lambda label: f" {label.replace('_', '-').title()} "]),
    label_column=st.sampled_from(["label", "Label", "gold_label", "eva4b_label", "verdict"]),
    copy_count=st.integers(0, 3),
)
def test_evaluate_accepts_whatever_split_writes(tmp_path_factory, ids, spell_label, label_column, copy_count):
    directory, rows = tmp_path_factory.mktemp("split"), build_labelled_rows(30)
    for row, id_ in zip(rows, ids, strict=False):
        row["id"] = row["id"] if id_ == "unique" else id_
    for row in rows:
        row[label_column] = spell_label(row.pop("label").value)
    (directory / "labels.jsonl").write_text("\n".join(map(json.dumps, rows + rows[:copy_count])))
    arguments = (directory / "labels.jsonl", directory, SplitSizes(9, 9, 6))
    if sum(str(id_).strip() == "7" for id_ in ids) > 1:
        with pytest.raises(SidestepError, match="duplicate id"):
            write_splits(*arguments, label_column=label_column)
        return
    write_splits(*arguments, label_column=label_column)
    for name in SPLIT_NAMES:
        path = directory / f"{name}.parquet"
        labelled = [{"label": "direct"} | row for row in pq.read_table(path).to_pylist()]  # Gold has no labels yet.
        gold = MemoryTable("reviewed", labelled) if name == "gold" else path
        result = evaluate(gold, predictions=[MemoryTable("copy", labelled)], by=[], resamples=100)
        assert (result.failures, result.to_rows()[0]["n"], result.to_rows()[0]["accuracy"]) == ([], len(labelled), 1)


@pytest.mark.parametrize(("decided_by", "is_arbitrated"), [("adjudication", True), ("agreement", False)])
def test_an_adjudicated_pair_is_not_an_agreed_one(decided_by, is_arbitrated):
    pair = Pair("Why?", "Costs rose.", extra={"label": "direct", "decided_by": decided_by})
    assert CandidatePool([pair], "reviewed.csv", 0).candidates[0].arbitrated == is_arbitrated
