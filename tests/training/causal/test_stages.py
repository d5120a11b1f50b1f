import pyarrow as pa
import pytest

from sidestep import Label, tables
from sidestep.errors import SidestepError
from sidestep.llm.prompts import Prompt
from sidestep.training.causal.recipe import CausalRecipe
from sidestep.training.causal.stages import plan_stages

PROMPT = Prompt.load_annotator_prompt("paper")
TABLE = "Question;Answer;Label\nq1;a1;Direct\nq2;a2;intermediate\nq3;a3;Fully Evasive\n"


def build_plan(data, **settings):
    return plan_stages(CausalRecipe(**settings), PROMPT, data)


def test_both_second_stages_start_from_the_first_and_differ_only_in_labels(splits):
    first, single, full = build_plan(splits)
    assert (first.name, single.name, full.name) == ("consensus", "single", "full")
    assert single.parent is full.parent is first
    assert single.pairs == full.pairs
    assert (single.labels.count("intermediate"), full.labels.count("intermediate")) == (1, 13)
    assert [stage.name for stage in build_plan(splits, variants=["full"])] == ["consensus", "full"]


@pytest.mark.parametrize(
    ("settings", "changed"),
    [
        ({"device_batch": 1, "recompute": True, "checkpoint_steps": 7}, [False, False, False]),
        ({"stage2": {"epochs": 1}}, [False, True, True]),
        ({"stage1": {"epochs": 1}}, [True, True, True]),
        ({"seed": 1}, [True, True, True]),
    ],
)
def test_a_fingerprint_changes_only_with_what_changes_the_result(splits, settings, changed):
    stages = zip(build_plan(splits), build_plan(splits, **settings), strict=True)
    assert [before.fingerprint != after.fingerprint for before, after in stages] == changed


def test_a_single_annotator_need_not_have_given_every_label(tmp_path):
    rows = [{"question": "q", "answer": label, "label": label.value, "label_single": "direct"} for label in Label]
    for name in ("stage1", "stage2"):
        tables.write_batches(pa.Table.from_pylist(rows), tmp_path / f"{name}.parquet")
    _, single, _ = build_plan(tmp_path)
    assert single.labels == ["direct"] * 3
    assert single.prior == (1 / 3, 1 / 3, 1 / 3)


def test_a_single_annotator_column_without_labels_raises(tmp_path):
    rows = [{"question": "q", "answer": label, "label": label.value, "label_single": ""} for label in Label]
    for name in ("stage1", "stage2"):
        tables.write_batches(pa.Table.from_pylist(rows), tmp_path / f"{name}.parquet")
    with pytest.raises(SidestepError, match="no row has a label in 'label_single'"):
        build_plan(tmp_path)


def test_one_table_is_one_stage_and_rows_without_a_label_are_counted(tmp_path, caplog):
    (tmp_path / "own.csv").write_text(TABLE + "q4;a4;\nq5;a5;No question\n")
    caplog.set_level("INFO", "sidestep")
    (stage,) = build_plan(tmp_path / "own.csv")
    assert stage.labels == ["direct", "intermediate", "fully_evasive"]
    assert "left out 2 of 5 rows" in caplog.text


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (TABLE + "q4;a4;evasive-ish\n", "row 4"),
        (TABLE.replace("Direct", "intermediate"), "Training needs all three labels"),
        (TABLE.replace("Label", "Note"), "has no column 'label'"),
    ],
)
def test_invalid_labels_raise(tmp_path, table, message):
    (tmp_path / "own.csv").write_text(table)
    with pytest.raises(SidestepError, match=message):
        build_plan(tmp_path / "own.csv")


def test_directory_without_splits_raises(tmp_path):
    with pytest.raises(SidestepError, match=r"has no stage1\.parquet"):
        build_plan(tmp_path)
