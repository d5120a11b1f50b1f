import pytest

from sidestep.evaluation import slices
from sidestep.evaluation.error_analysis import ErrorAnalysis
from sidestep.evaluation.leaderboard import rank_verdicts
from sidestep.evaluation.predictions import GoldSet
from sidestep.records import Label, Pair, Verdict

D, M, E = Label


@pytest.fixture
def board():
    pairs = [
        Pair("Why?", "Because.", id=name, extra={"Size": size})
        for name, size in zip("vwxyz", (10, 9, 9, None, 9), strict=True)
    ]
    predictions = {"a": [D, D, D, E, M], "b": [D, M, D, E, E], "c": [M, M, None, E, D]}
    verdicts = {
        name: [Verdict(pair, name, label) for pair, label in zip(pairs, labels, strict=True)][::-1]
        for name, labels in predictions.items()
    }
    return rank_verdicts(GoldSet.from_pairs(pairs, [D, D, D, D, M]), verdicts, resamples=200)


def test_shared_and_unique_errors_are_counted(board):
    analysis = ErrorAnalysis(board)
    assert [standing.name for standing in board.standings] == ["a", "b", "c"]
    assert analysis.shared_error_counts.tolist() == [[1, 1, 1], [1, 3, 3], [1, 3, 5]]
    assert (analysis.unique_error_counts, analysis.error_histogram) == ([0, 0, 2], [0, 2, 2, 1])


def test_errors_are_sorted_by_label_distance(board):
    worst = ErrorAnalysis(board).list_worst_errors()
    assert [error.pair.id for error in worst] == list("ywzvx")
    assert (worst[0].error_count, worst[0].models_by_label) == (3, {E: list(worst[0].predicted)})


def test_any_column_slices_in_natural_order(board):
    parts = slices.measure_slices(board, "size", slices.group_rows(board.gold.pairs, "size"))
    actual = [(part.value, part.pair_count, part.metrics["b"]["accuracy"].value) for part in parts]
    assert actual == [("9", 3, 1 / 3), ("10", 1, 1), ("(none)", 1, 0)]


def test_the_papers_slices_follow_cue_words():
    pairs = [
        Pair("How much did the ferry cost?", "We’d expect to know soon."),
        Pair("Could you say how morale is?", "The mayor is dismayed."),
        Pair("What was the tax rate?", "It was 21%."),
    ]
    assert slices.group_rows(pairs, "hedged") == {"no": [1, 2], "yes": [0]}
    assert slices.group_rows(pairs, "figure_asked") == {"no": [1], "yes": [0, 2]}
