import pytest

import sidestep
from sidestep import Label, Verdict
from tests.comparison import run_for_rows
from tests.label_files import EXAMPLE, read_csv

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


class TrustingScorer:
    name = "trusting"

    def score(self, pairs):
        return (Verdict(pair, self.name, Label.DIRECT) for pair in pairs)


@pytest.fixture
def verdicts():
    return sidestep.score(EXAMPLE, model=TrustingScorer())


def evaluate_rows(gold, **options):
    return sidestep.evaluate(gold, resamples=100, **options).to_arrow().to_pylist()


def test_rows_equal_those_of_the_command(cli, verdicts, tmp_path):
    verdicts.write(path := tmp_path / "verdicts.parquet")
    expected = run_for_rows(cli, "evaluate", EXAMPLE, "-p", path, "--resamples", 100)
    assert evaluate_rows(EXAMPLE, predictions=path) == evaluate_rows(EXAMPLE, predictions=verdicts) == expected
    assert evaluate_rows(EXAMPLE, model=TrustingScorer()) == expected
    assert evaluate_rows(verdicts) == [expected[0] | {"gold_column": "input_label"}]


@pytest.mark.parametrize("method", ["to_pandas", "to_polars", "to_arrow"])
def test_data_frames_are_read(verdicts, method):
    gold, predictions = getattr(sidestep.extract(EXAMPLE), method)(), getattr(verdicts, method)()
    assert evaluate_rows(gold, predictions=[predictions]) == evaluate_rows(EXAMPLE, predictions=verdicts)


def test_named_predictions_slices_and_the_page(verdicts, tmp_path):
    result = sidestep.evaluate(
        EXAMPLE, predictions={"old": verdicts, "oracle": read_csv(EXAMPLE)}, by="hedged", resamples=100
    )
    rows = [(row["model"], row["by"]) for row in result.to_arrow().to_pylist()]
    assert rows[:4] == [("oracle", None), ("old", None), ("oracle", "hedged"), ("old", "hedged")]
    result.write(tmp_path / "board.html")
    assert "oracle leads" in (tmp_path / "board.html").read_text()
    verdicts.write(path := tmp_path / "verdicts.csv")
    with pytest.raises(sidestep.UsageError, match="also an input"):
        sidestep.evaluate(EXAMPLE, predictions=path, resamples=100).write(path)


def test_a_model_is_run_and_cautions_are_warnings():
    gold = [{"question": "What was revenue?", "answer": "Revenue was $40 million.", "label": "direct"}]
    with pytest.warns(UserWarning, match="No gold pair is intermediate or fully_evasive"):
        (row,) = evaluate_rows(gold)
    assert (row["n"], row["coverage"], row["prior"]) == (1, 1, "natural")


@pytest.mark.parametrize(
    ("gold", "options", "message"),
    [
        (3, {}, "gold must be a path"),
        (EXAMPLE, {"by": "desk"}, "`by` desk"),
        (EXAMPLE, {"resamples": 5}, "resamples must be"),
        (EXAMPLE, {"predictions": [3]}, "got int"),
    ],
)
def test_invalid_arguments_are_rejected(gold, options, message):
    with pytest.raises(sidestep.UsageError, match=message):
        sidestep.evaluate(gold, **options)
