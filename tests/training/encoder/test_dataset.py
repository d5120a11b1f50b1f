import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidestep import SidestepError
from sidestep.training.encoder.dataset import load_dataset, read_examples, split_holdout
from sidestep.training.encoder.examples import NO_EVIDENCE, Annotation, AskLabel, Example, can_train_ask_heads
from sidestep.training.encoder.recipe import EncoderRecipe

ROW = {"question": "Hello. What is churn?", "answer": "Thanks. We won't say.", "label": "fully_evasive"}
ASK_FIELDS = {"status": "unanswered", "topic": "customers", "forward_looking": False}
OFFSET_ASK = ASK_FIELDS | {"start": 7, "end": 21, "evidence_start": 8, "evidence_end": 21}
TEXT_ASK = ASK_FIELDS | {"text": "What is churn?", "evidence": "We won't say."}
ASK_LABEL = AskLabel(1, 1, "unanswered", "customers", False)


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({}, Annotation((6, 7))),
        ({"grade": 7, "tactic": "Refusal"}, Annotation((7,), "refusal")),
        ({"evidence_start": 8, "evidence_end": 21}, Annotation((6, 7), core_evidence=1)),
        ({"ask_start": 7, "ask_end": 21}, Annotation((6, 7), core_ask=1)),
        ({"ask_start": 7, "ask_end": 21, "evidence_start": None}, Annotation((6, 7), None, 1, NO_EVIDENCE)),
        ({"label": "Direct", "grade": 7, "tactic": "refusal"}, Annotation((1, 2))),
        ({"label": None, "grade": 0}, Annotation((0,))),
        ({"asks": [OFFSET_ASK]}, Annotation((6, 7), asks=(ASK_LABEL,))),
        ({"asks": json.dumps([TEXT_ASK])}, Annotation((6, 7), asks=(ASK_LABEL,))),
        ({"asks": [{"text": "What is churn?"}]}, Annotation((6, 7), asks=(AskLabel(1),))),
        ({"asks": []}, Annotation((6, 7))),
        (
            {"input_label": "direct", "tactic": "refusal", "asks": [TEXT_ASK], "ask_count": 1}
            | {"model": "tiny", "skipped": None},
            Annotation((1, 2)),
        ),
    ],
)
def test_optional_columns_are_parsed(tmp_path, columns, expected):
    assert read_examples(write_rows(tmp_path / "labels.jsonl", [ROW | columns] * 20))[0].annotation == expected


def test_rows_without_a_label_are_skipped_and_counted(tmp_path, caplog):
    assert len(read_examples(write_rows(tmp_path / "labels.jsonl", [ROW] * 20 + [ROW | {"label": None}]))) == 20
    assert "skipped 1 of 21 rows" in caplog.text


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([ROW] * 3, "at least 20"),
        ([ROW, ROW | {"label": "maybe"}], "row 2"),
        ([ROW, ROW | {"asks": [TEXT_ASK | {"text": "Why?"}]}], "row 2.*not in the question"),
    ],
)
def test_errors_name_the_file_and_the_cause(tmp_path, rows, cause):
    with pytest.raises(SidestepError, match=f"labels.jsonl.*{cause}"):
        read_examples(write_rows(tmp_path / "labels.jsonl", rows))


def test_untrained_ask_heads_require_enough_complete_asks():
    complete, incomplete = (Example("", "", Annotation(asks=(ask,))) for ask in (ASK_LABEL, AskLabel(1, 1, "partial")))
    assert can_train_ask_heads([complete] * 20)
    assert not can_train_ask_heads([complete] * 19 + [incomplete] * 20)


def test_answers_that_overlap_an_evaluation_set_are_excluded(tmp_path):
    short = "The plant will open in the spring, once the permits have come through."
    long = (
        "We expect the second line to reach full capacity by the autumn, provided that the supplier delivers on time."
    )
    kept = [f"Sure. Plant {index} is open." for index in range(25)] + [f"{short} Then we hire.", "That's correct."]
    labels = write_rows(tmp_path / "labels.jsonl", [ROW | {"answer": text} for text in [*kept, short, f"Yes. {long}"]])
    evaluation = [short.upper().replace(",", " --"), f"{long} Thank you.", "That's correct."]
    write_rows(tmp_path / "gold.jsonl", [{"answer": text} for text in evaluation])
    dataset = load_dataset(EncoderRecipe(exclude=["gold.jsonl"]), labels)
    assert {example.answer for example in dataset.train + dataset.holdout} == set(kept)


def load_with_further_labels(directory, ids):
    labels = write_rows(directory / "labels.jsonl", [ROW | {"ticker": f"FIC{index % 10}"} for index in range(30)])
    pairs = [{"id": n, "ticker": f"FIC{n % 10}", "question": "Hi. Why?", "answer": f"Rain {n}."} for n in range(50)]
    write_rows(directory / "calls.jsonl", pairs)
    write_rows(directory / "more.jsonl", [{"id": n, "label": "direct", "ask_start": 4, "ask_end": 8} for n in ids])
    return load_dataset(EncoderRecipe(unlabelled="calls.jsonl", further_labels="more.jsonl", teacher={}), labels)


def test_further_labels_and_unlabelled_pairs_omit_the_holdout_companies(tmp_path):
    dataset = load_with_further_labels(tmp_path, range(20))
    companies = {example.company for example in dataset.holdout}
    added = [example.answer for example in dataset.train if example.annotation == Annotation((1, 2), core_ask=1)]
    assert added == [f"Rain {index}." for index in range(20) if f"FIC{index % 10}" not in companies]
    assert (len(added), len(dataset.unlabelled)) == (16, 40)


def test_further_labels_with_unknown_ids_are_refused(tmp_path):
    with pytest.raises(SidestepError, match=r"more.jsonl: 10 ids, such as 50,"):
        load_with_further_labels(tmp_path, range(60))


@given(st.lists(st.integers(1, 4), min_size=25, max_size=40))
def test_no_company_is_in_both_splits(sizes):
    examples = [Example("", f"{c} {n}", company=str(c)) for c, size in enumerate(sizes) for n in range(size)]
    train, holdout = split_holdout(examples, 0.2)
    assert len(train) + len(holdout) == len(examples)
    assert 0 <= len(holdout) - round(0.2 * len(examples)) < 4
    assert not {example.company for example in train} & {example.company for example in holdout}
