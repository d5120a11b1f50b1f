"""`sidestep.summarize` gives the rows of `sidestep summarize`."""

import pytest

import sidestep
from tests.asks import build_pair, build_verdict
from tests.comparison import approximate_floats, run_for_rows
from tests.verdicts import make_call

VERDICTS = sidestep.Verdicts(
    build_verdict(build_pair(f"{ticker}{quarter}", ticker=ticker, year=2025, quarter=quarter))
    for ticker in ("ACME", "BOLT")
    for quarter in (1, 2)
)


@pytest.fixture
def scores(tmp_path):
    VERDICTS.write(tmp_path / "scores.parquet")
    return tmp_path / "scores.parquet"


@pytest.mark.parametrize("by", ["call", "topic"])
def test_every_input_type_gives_the_rows_of_the_command(cli, scores, by):
    pytest.importorskip("pandas")
    pytest.importorskip("polars")
    expected = approximate_floats(run_for_rows(cli, "summarize", scores, "--by", by), 1e-9)
    frames = (VERDICTS.to_arrow(), VERDICTS.to_pandas(), VERDICTS.to_polars(), VERDICTS.to_polars().lazy())
    for source in (VERDICTS, iter(VERDICTS), scores, str(scores), [VERDICTS[:1], VERDICTS[1:]], *frames):
        assert sidestep.summarize(source, by=by).to_arrow().to_pylist() == expected


def test_keywords_filter_the_rows_and_warnings_point_at_the_caller(tmp_path):
    (tmp_path / "watch.txt").write_text("BOLT\n")
    with pytest.warns(UserWarning, match="Only asks on these topics") as caught:
        table = sidestep.summarize(VERDICTS, by="executive", topic="margins", watchlist=tmp_path / "watch.txt")
    assert table.to_arrow().select(["executive", "ticker"]).to_pylist() == [
        {"executive": "Finn Adair", "ticker": "BOLT"}
    ]
    assert caught[0].filename == __file__


@pytest.mark.parametrize("name", ["dashboard.html", "note.md"])
def test_write_gives_a_report_and_never_overwrites_the_scores(scores, tmp_path, name):
    table = sidestep.summarize(scores)
    table.write(tmp_path / name)
    assert "BOLT" in (tmp_path / name).read_text(encoding="utf-8")
    with pytest.raises(sidestep.UsageError, match="also an input"):
        table.write(scores)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (VERDICTS, {"by": "firm"}, "by must be"),
        (VERDICTS, {"topic": ["margin"]}, "topic must be"),
        ([build_pair()], {}, "got Pair"),
        ([], {}, "has no rows"),
        (make_call("d") + make_call("d", quarter=2, model="other"), {}, "Choose one with `model`"),
    ],
)
def test_invalid_arguments_are_named_as_keywords(source, options, message):
    with pytest.raises(sidestep.SidestepError, match=message) as caught:
        sidestep.summarize(source, **options)
    assert "--" not in str(caught.value)
