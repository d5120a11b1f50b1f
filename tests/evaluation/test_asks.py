"""Grading asks, from every supported representation. The company is fictional."""

import json
import math
from dataclasses import asdict, replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidestep import tables
from sidestep.errors import SidestepError
from sidestep.evaluation.asks.matching import LocatedAsk, Sentence, match_asks
from sidestep.evaluation.leaderboard import rank_verdicts
from sidestep.evaluation.predictions import GoldSet
from sidestep.evaluation.run import ColumnOverrides, evaluate
from sidestep.records import Ask, AskStatus, Label, Pair, Topic, Verdict
from tests.label_files import parse_json_rows

GREETING, MARGIN, LAUNCH, BUYBACK = "Good morning.", "What was the margin?", "When is the launch?", "Any buybacks?"
FIGURE, REFUSAL = "It was 41%.", "We do not give dates."
QUESTION, ANSWER = f"{GREETING} {MARGIN} {LAUNCH} {BUYBACK}", f"{FIGURE} {REFUSAL}"
ANSWERED, PARTIAL, UNANSWERED = AskStatus

GOLD_ASKS = (
    Ask(MARGIN, ANSWERED, topic=Topic.MARGINS, forward_looking=False, evidence=FIGURE),
    Ask(LAUNCH, UNANSWERED, topic=Topic.PRODUCTS, forward_looking=True, evidence=REFUSAL),
    Ask(BUYBACK, UNANSWERED, topic=Topic.CAPITAL_RETURN, forward_looking=True),
)
PREDICTED_ASKS = (
    Ask(GREETING, ANSWERED, topic=Topic.MACRO, forward_looking=False),
    replace(GOLD_ASKS[0], topic=Topic.PRICING, forward_looking=True),
    replace(GOLD_ASKS[1], status=PARTIAL, topic=Topic.DEMAND, evidence=FIGURE),
    GOLD_ASKS[2],
)
EXPECTED_METRICS = {
    "precision": 3 / 4,
    "recall": 1,
    "f1": 6 / 7,
    "status_accuracy": 2 / 3,
    "status_macro_f1": (1 + 2 / 3) / 2,
    "topic_accuracy": 1 / 3,
    "forward_looking_accuracy": 2 / 3,
    "evidence_accuracy": 2 / 3,
}


def encode_texts(asks):
    return json.loads(json.dumps([asdict(ask) for ask in asks]))


def encode_offsets(asks):
    def find_span(text, context, prefix=""):
        start = context.index(text) if text else None
        return {f"{prefix}start": start, f"{prefix}end": start + len(text) if text else None}

    return [
        {key: fields[key] for key in ("status", "topic", "forward_looking")}
        | find_span(fields["text"], QUESTION)
        | find_span(fields["evidence"], ANSWER, "evidence_")
        for fields in encode_texts(asks)
    ]


def write_table(path, ask_cells, *, has_text=True, **columns):
    text = {"question": QUESTION, "answer": ANSWER} if has_text else {}
    rows = [
        {"id": f"p{index}", **text, "label": "intermediate", "asks": cell, **columns}
        for index, cell in enumerate(ask_cells)
    ]
    tables.write_rows(rows, (), path)
    return path


def grade_file(gold_path, prediction_path, **options):
    return evaluate(gold_path, predictions=[prediction_path], resamples=200, **options).board.standings[0].asks


def get_values(grades):
    return {name: interval.value for name, interval in grades.figures.items()}


@pytest.fixture
def gold_path(tmp_path):
    return write_table(tmp_path / "gold.parquet", [encode_offsets(GOLD_ASKS)] * 2)


@pytest.mark.parametrize("suffix", [".parquet", ".csv", ".jsonl", ".xlsx"])
@pytest.mark.parametrize("encode_gold", [encode_offsets, encode_texts])
@pytest.mark.parametrize("encode_predictions", [encode_offsets, encode_texts])
def test_metrics_are_independent_of_the_representation(tmp_path, suffix, encode_gold, encode_predictions):
    gold = write_table(tmp_path / f"gold{suffix}", [encode_gold(GOLD_ASKS), None])
    predicted = write_table(tmp_path / f"model{suffix}", [encode_predictions(PREDICTED_ASKS)] * 2, has_text=False)
    assert get_values(grade_file(gold, predicted)) == pytest.approx(EXPECTED_METRICS)


def test_verdicts_and_their_saved_file_have_the_same_metrics(gold_path, tmp_path):
    gold = GoldSet.from_pairs(tables.read_pairs(gold_path))
    verdicts = [Verdict(pair, "model", Label.INTERMEDIATE, asks=PREDICTED_ASKS) for pair in gold.pairs]
    assert get_values(rank_verdicts(gold, {"model": verdicts})["model"].asks) == pytest.approx(EXPECTED_METRICS)

    tables.write_batches(tables.build_verdict_batches(verdicts), scores := tmp_path / "scores.csv")
    assert get_values(grade_file(gold_path, scores)) == pytest.approx(EXPECTED_METRICS)
    assert get_values(grade_file(scores, scores)) == pytest.approx(EXPECTED_METRICS)


def test_gold_asks_of_a_missing_prediction_are_missed(gold_path, tmp_path):
    grades = grade_file(gold_path, write_table(tmp_path / "model.csv", [encode_texts(GOLD_ASKS)]))
    assert (grades.figures["precision"].value, grades.figures["recall"].value) == (1, 0.5)
    assert grades.uncovered_pair_count == 1


def test_fields_that_the_model_omits_are_undefined(gold_path, tmp_path):
    values = get_values(grade_file(gold_path, write_table(tmp_path / "model.csv", [[{"text": MARGIN}]] * 2)))
    assert {name for name, value in values.items() if not math.isnan(value)} == {"precision", "recall", "f1"}


def test_copied_gold_asks_are_not_graded_as_predictions(gold_path, tmp_path):
    cells = [encode_offsets(GOLD_ASKS)] * 2
    copy = write_table(tmp_path / "copy.csv", cells, prediction="direct")
    version_1_scores = write_table(tmp_path / "v1.csv", cells, skipped=None, model="m", input_label="direct")
    assert grade_file(gold_path, copy) is None
    assert grade_file(copy, copy, columns=ColumnOverrides(label="prediction", prediction="label")) is None
    assert grade_file(gold_path, version_1_scores) is None


def test_an_unrelated_column_named_asks_is_ignored(tmp_path, gold_path):
    result = evaluate(write_table(tmp_path / "counts.csv", [3, 2]), predictions=[gold_path], resamples=200)
    assert "ask_f1" not in result.to_rows()[0]


def test_a_gold_set_without_text_requires_comparable_sentences(tmp_path):
    offsets = write_table(tmp_path / "offsets.csv", [encode_offsets(GOLD_ASKS)], has_text=False)
    texts = write_table(tmp_path / "texts.csv", [encode_texts(GOLD_ASKS)], has_text=False)
    predicted = write_table(tmp_path / "model.csv", [encode_texts(PREDICTED_ASKS)])
    for gold in (offsets, texts):
        assert get_values(grade_file(gold, predicted)) == pytest.approx(EXPECTED_METRICS)
    with pytest.raises(SidestepError, match="offsets and the other text"):
        grade_file(offsets, texts)


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("[{'start': 0}]", "not valid JSON"),
        ('[{"status": "answered"}]', "requires `text`"),
        ('[{"start": 0, "end": 900}]', "`end` 900"),
        ('[{"start": 0, "end": 5, "status": "dodged"}]', "`status` must be"),
        ('[{"start": 0, "end": 5, "forward_looking": "soon"}]', "`forward_looking` must be"),
    ],
)
def test_an_invalid_cell_is_reported_with_its_file_and_row(tmp_path, gold_path, cell, cause):
    with pytest.raises(SidestepError, match=rf"model\.csv: row 2 \(id p1\).*{cause}"):
        grade_file(gold_path, write_table(tmp_path / "model.csv", ["[]", cell]))


def build_asks(*spans):
    fields = dict.fromkeys(("status", "topic", "forward_looking", "evidence"))
    return [LocatedAsk(sentence=Sentence(None, (span,)), **fields) for span in spans]


@pytest.mark.parametrize(("span", "match_count"), [((15, 25), 1), ((16, 26), 0), ((0, 99), 1), ((20, 30), 0)])
def test_a_match_overlaps_half_of_the_shorter_span(span, match_count):
    assert len(match_asks(build_asks((10, 20)), build_asks(span))) == match_count


SPANS = st.lists(st.tuples(st.integers(0, 30), st.integers(1, 10)).map(lambda item: (item[0], sum(item))), max_size=6)


@given(SPANS, SPANS)
def test_matches_are_one_to_one(gold_spans, predicted_spans):
    matches = match_asks(build_asks(*gold_spans), build_asks(*predicted_spans))
    assert len({id(ask) for match in matches for ask in match}) == 2 * len(matches)


def test_intervals_resample_whole_companies():
    def measure_interval_width(get_ticker):
        extra = {"label": "intermediate", "asks": encode_offsets(GOLD_ASKS)}
        pairs = [Pair(QUESTION, ANSWER, f"p{index}", ticker=get_ticker(index), extra=extra) for index in range(100)]
        verdicts = [
            Verdict(pair, "m", Label.DIRECT, asks=GOLD_ASKS[: 1 + 2 * (index < 50)]) for index, pair in enumerate(pairs)
        ]
        recall = rank_verdicts(GoldSet.from_pairs(pairs), {"m": verdicts}, resamples=500)["m"].asks.figures["recall"]
        assert recall.low < recall.value == pytest.approx(2 / 3) and recall.value < recall.high
        return recall.high - recall.low

    assert measure_interval_width(lambda index: f"T{index // 10}") > 2 * measure_interval_width(lambda _: None)


def test_every_output_shows_the_metrics_and_the_model_without_asks(cli, gold_path, tmp_path):
    with_asks = write_table(tmp_path / "full.csv", [encode_texts(PREDICTED_ASKS)] * 2)
    without_asks = write_table(tmp_path / "plain.csv", [None] * 2)
    command = ("evaluate", gold_path, "-p", with_asks, "-p", without_asks, "--resamples", 200)

    terminal = cli(*command).out
    assert "6 gold asks in 2 pairs" in terminal and "85.7" in terminal
    assert "plain gives no asks" in terminal

    rows = {row["model"]: row for row in parse_json_rows(cli(*command, "--format", "jsonl"))}
    assert {name: rows["full"][f"ask_{name}"] for name in EXPECTED_METRICS} == pytest.approx(EXPECTED_METRICS)
    assert {value for name, value in rows["plain"].items() if name.startswith("ask_")} == {None}

    page = tmp_path / "board.html"
    assert cli(*command, "-o", page).code == 0
    section = page.read_text(encoding="utf-8").partition('id="asks"')[2].partition("</section>")[0]
    assert "85.7" in section and "Gives no asks" in section
