"""The Python API with data frames and in notebooks."""

import html
import json
import re
from itertools import count

import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sidestep
from sidestep import Pair, SidestepError, UsageError
from sidestep.scoring import loader
from tests.pair_tables import WordScorer, build_call_text

INDEX_LABELS = [
    st.integers(-3, 9),
    st.sampled_from("abc"),
    st.tuples(st.sampled_from("ab"), st.integers(0, 3)),
    st.integers(0, 9).map(lambda day: pd.Timestamp("2025-01-01", tz="UTC") + pd.Timedelta(days=day)),
]


@st.composite
def draw_frame(draw):
    """Draw pairs with blank and repeated rows, under an index that can be unsorted, named and not unique."""
    index = pd.Index(draw(st.lists(draw(st.sampled_from(INDEX_LABELS)), min_size=1, max_size=6)))
    if draw(st.booleans()):
        index.names = ["firm", "period"][: index.nlevels]
    cells = st.lists(st.sampled_from(["Why?", "We do not guide.", "", None]), min_size=len(index), max_size=len(index))
    return pd.DataFrame({"question": draw(cells), "answer": draw(cells), "row": range(len(index))}, index=index)


@pytest.fixture
def scorer(monkeypatch):
    monkeypatch.setattr(loader, "load", lambda model, **options: WordScorer())
    return sidestep.load(prior="balanced")


@settings(max_examples=30, deadline=None)
@given(draw_frame(), st.booleans())
def test_rows_in_equal_rows_out_in_order_and_under_the_callers_index(frame, as_dict):
    result = sidestep.score(dict(frame) if as_dict else frame, model=WordScorer()).to_pandas()
    assert result.index.equals(frame.index)
    assert result["answer"].tolist() == frame["answer"].fillna("").tolist()
    assert frame.assign(result_row=result["row"])["result_row"].tolist() == list(range(len(frame)))


def test_sorted_and_selected_verdicts_keep_their_index_labels():
    frame = pd.DataFrame({"question": "Why?", "answer": ["Mix.", "We do not guide.", "Price."]}, index=[2, 0, 1])
    verdicts = sidestep.score(frame, model=WordScorer())
    verdicts.sort(key=lambda verdict: -verdict.evasion)
    frame["label"] = sidestep.Verdicts(verdicts[:2]).to_pandas()["label"]
    assert frame["label"].fillna("").tolist() == ["direct", "fully_evasive", ""]


def test_lazy_frame_is_read():
    frame = pl.LazyFrame({"question": ["Why?", "When?"], "answer": ["Mix.", "Soon."]})
    assert [pair.answer for pair in sidestep.extract(frame.filter(pl.col("question") == "When?"))] == ["Soon."]


@pytest.mark.parametrize(
    "source",
    [
        [("Why?", "Mix.")],
        iter([("Why?", "Mix.")]),
        Pair("Why?", "Mix."),
        {"question": "Why?", "answer": "Mix."},
        pd.DataFrame({"question": ["Why?"], "answer": ["Mix."]}),
        b"question,answer\nWhy?,Mix.\n",
    ],
    ids=lambda source: type(source).__name__,
)
def test_loaded_scorer_accepts_any_source(scorer, source):
    assert [(verdict.pair.answer, verdict.label) for verdict in scorer.score(source)] == [("Mix.", "direct")]


def test_loaded_scorer_reads_pairs_lazily(scorer):
    numbers = count()
    assert next(scorer.score(Pair("Why?", str(number)) for number in numbers)).pair.answer == "0"
    assert next(numbers) == 1
    assert list(scorer.score([])) == []
    with pytest.raises(UsageError, match="only Pairs"):
        list(scorer.score([Pair("Why?", "Mix."), ("When?", "Soon.")]))


def test_write_stores_the_model_and_options(scorer, tmp_path):
    verdicts = sidestep.score({"asked": "Why?", "answer": "Mix."}, model=scorer, question_column="asked")
    verdicts.write(tmp_path / "scores.parquet")
    fields = json.loads(pq.read_schema(tmp_path / "scores.parquet").metadata[b"sidestep.provenance"])
    assert fields["model"] == "words 1"
    assert fields["options"] == {"level": "pair", "question_column": "asked", "prior": "balanced", "device": "cpu"}


def test_messages_name_keywords_and_keep_file_names():
    with pytest.raises(SidestepError, match="Specify them with `question_column` and `answer_column`"):
        sidestep.extract(pd.DataFrame({"one": ["Why?"], "two": ["Mix."]}))
    with pytest.warns(UserWarning, match="`roles`: no speaker"):
        sidestep.extract(build_call_text().encode(), roles={"Nobody": "analyst"})
    with pytest.raises(SidestepError, match=r"^--calls\.csv: no such file"):
        sidestep.extract("--calls.csv")


def test_pairs_and_verdicts_display_as_escaped_tables():
    pairs = sidestep.extract([("Why <script>?", "Mix.")])
    assert "Why &lt;script&gt;?</td>" in pairs._repr_html_()
    assert ">direct</td>" in sidestep.score(pairs, model=WordScorer())._repr_html_()
    assert "0 rows" in sidestep.Verdicts()._repr_html_()


def test_one_call_displays_as_its_report_in_a_sandboxed_frame(example_call):
    verdicts = sidestep.score(example_call, model=WordScorer())
    frame = re.fullmatch(
        r'<iframe [^<>]*sandbox="allow-scripts" srcdoc="([^"<>]*)"[^<>]*></iframe>', verdicts._repr_html_()
    )
    assert verdicts[0].pair.analyst in html.unescape(frame[1])
    assert '<base href="about:srcdoc">' in html.unescape(frame[1])
