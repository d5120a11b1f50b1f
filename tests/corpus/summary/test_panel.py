import random
from statistics import mean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sidestep.corpus.summary.by import By
from sidestep.corpus.summary.panel import Summary
from sidestep.corpus.summary.scores import Source
from sidestep.records import Label, Verdict
from sidestep.tables import build_verdict_batches
from tests.verdicts import EVASION, MODEL, REFERENCE, make_call


def build_panel_rows(verdicts, by=By.CALL, reference=None):
    return Summary.from_verdicts(verdicts, reference).panel(by).table.to_pylist()


def compute_mean_evasion(kinds):
    return mean(EVASION[kind] for kind in kinds)


def test_call_metrics_exclude_skipped_and_failed_rows():
    (row,) = build_panel_rows(make_call("ddiesx", answer=" one two\nthree  four "))
    expected = {
        "questions": 4,
        "skipped": 1,
        "failed": 1,
        "n_direct": 2,
        "share_direct": 0.5,
        "share_fully_evasive": 0.25,
        "evasion": compute_mean_evasion("ddie"),
        "non_answer_rate": (0.02 + 0.02 + 0.1 + 0.85) / 4,
        "answer_words": 4,
        "n_refusal": 1,
        "n_no_figure": 1,
        "n_vague": 0,
        "change": None,
        "model": MODEL,
    }
    assert {name: row[name] for name in expected} == pytest.approx(expected)
    assert row["evasion_low"] < row["evasion"] < row["evasion_high"]


def test_a_call_with_no_question_has_a_row_but_no_metrics():
    empty, _ = build_panel_rows(make_call("ss") + make_call("dd", quarter=2))
    assert (empty["skipped"], empty["evasion"], empty["evasion_low"], empty["rank"]) == (2, None, None, None)


def test_change_uses_only_the_same_companys_earlier_calls():
    verdicts = (
        make_call("ee", year=2026)
        + make_call("dd", quarter=3)
        + make_call("iiii", quarter=4)
        + make_call("ee", ticker="BOLT")
    )
    first, second, third, other = build_panel_rows(verdicts)
    assert (first["change"], first["earlier_calls"], other["change"]) == (None, 0, None)
    assert second["change"] == pytest.approx(compute_mean_evasion("i") - compute_mean_evasion("d"))
    assert third["change"] == pytest.approx(compute_mean_evasion("e") - compute_mean_evasion("ddiiii"))
    assert third["change_from_previous"] == pytest.approx(compute_mean_evasion("e") - compute_mean_evasion("i"))
    assert third["change_low"] < third["change"] < third["change_high"]

    acme = next(row for row in build_panel_rows(verdicts, By.COMPANY) if row["ticker"] == "ACME")
    assert (acme["calls"], acme["latest_year"], acme["change"]) == (3, 2026, third["change"])


def test_calls_with_dates_but_no_quarters_are_ordered_by_date():
    undated = {"year": None, "quarter": None}
    _, later = build_panel_rows(
        make_call("ee", date="2025-07-30", **undated) + make_call("dd", date="2025-04-29", **undated)
    )
    assert later["change"] == pytest.approx(compute_mean_evasion("e") - compute_mean_evasion("d"))


def test_one_evasive_answer_does_not_rank_first():
    verdicts = (
        make_call("e", ticker="TINY") + make_call("eeeid" * 6, ticker="LONG") + make_call("ddddi" * 9, ticker="OPEN")
    )
    ranking = build_panel_rows(verdicts, By.COMPANY)
    assert [(row["rank"], row["ticker"]) for row in ranking] == [(1, "LONG"), (2, "TINY"), (3, "OPEN")]
    assert ranking[1]["evasion"] > ranking[0]["evasion"]


def test_periods_pool_companies_in_chronological_order():
    periods = build_panel_rows(make_call("ee", quarter=2) + make_call("dd") + make_call("ii", ticker="BOLT"), By.PERIOD)
    assert [(row["quarter"], row["calls"], row["questions"]) for row in periods] == [(1, 2, 4), (2, 1, 2)]
    assert periods[1]["change"] == pytest.approx(compute_mean_evasion("e") - compute_mean_evasion("d"))


def test_a_shared_answer_counts_for_each_executive_of_that_company():
    executives = build_panel_rows(
        make_call("dde") + make_call("d", ticker="BOLT") + make_call("i", quarter=2, respondents="CLEO J. HART"),
        By.EXECUTIVE,
    )
    counts = {(row["executive"], row["ticker"]): row["questions"] for row in executives}
    assert counts == {("Cleo Hart", "ACME"): 4, ("Finn Adair", "ACME"): 1, ("Cleo Hart", "BOLT"): 1}


def test_an_analyst_is_one_person_across_companies_and_placeholders_are_excluded():
    verdicts = (
        make_call("ed") + make_call("e", ticker="BOLT") + make_call("ii", ticker="CORE", analyst="Unidentified Analyst")
    )
    analysts = [(row["analyst"], row["analyst_firm"], row["calls"]) for row in build_panel_rows(verdicts, By.ANALYST)]
    assert analysts == [("Otto Vance", "Birch Bank", 2), ("Ines Marlowe", "Larch Securities", 1)]


def test_extra_columns_are_retained_where_constant():
    verdicts = [
        *make_call("d", extra={"gvkey": "001000", "surprise": 0.5, "turn": 1, "rank": "A"}),
        *make_call("d", start=2, extra={"gvkey": "001000", "surprise": 0.5, "turn": 2, "rank": "A"}),
        *make_call("d", quarter=2, extra={"gvkey": "001000", "surprise": -1.0, "turn": 1, "rank": "A"}),
    ]
    first, _ = build_panel_rows(verdicts)
    (company,) = build_panel_rows(verdicts, By.COMPANY)
    assert (first["gvkey"], first["surprise"], first["input_rank"], company["gvkey"]) == ("001000", 0.5, "A", "001000")
    assert "turn" not in first and "surprise" not in company


def test_a_scorer_with_only_labels_has_no_non_answer_rate():
    verdicts = [Verdict(verdict.pair, "llm", label) for verdict, label in zip(make_call("ddd"), Label, strict=True)]
    (row,) = build_panel_rows(verdicts)
    assert (row["evasion"], row["non_answer_rate"]) == (0.5, None)


def test_the_percentile_needs_a_reference_and_enough_questions():
    verdicts = make_call("ddieed") + make_call("de", quarter=2)
    assert "percentile" not in build_panel_rows(verdicts)[0]
    ranked, short = build_panel_rows(verdicts, reference=REFERENCE)
    assert (ranked["percentile"], short["percentile"]) == (
        pytest.approx(REFERENCE.compute_percentile(compute_mean_evasion("ddieed"), 6)),
        None,
    )


CALLS = st.dictionaries(
    st.tuples(st.sampled_from(["ACME", "BOLT", None]), st.sampled_from([2024, 2025, None]), st.integers(1, 4)),
    st.text("diecsx", min_size=1, max_size=8),
    min_size=1,
    max_size=8,
)


@settings(max_examples=25)
@given(CALLS, st.sampled_from([By.CALL, By.COMPANY, By.PERIOD, By.ANALYST]), st.integers(1, 9))
def test_every_row_is_counted_regardless_of_order_and_batch_size(kinds_by_call, by, batch_rows):
    verdicts = [verdict for metadata, kinds in kinds_by_call.items() for verdict in make_call(kinds, *metadata)]
    panel = Summary.from_verdicts(verdicts).panel(by)
    counted = sum(row["questions"] + row["skipped"] + row["failed"] for row in panel.table.to_pylist())
    assert counted + len(panel.excluded_rows) == len(verdicts)

    random.Random(0).shuffle(verdicts)
    (batch,) = build_verdict_batches(verdicts)
    batches = [batch.slice(start, batch_rows) for start in range(0, len(batch), batch_rows)]
    shuffled = Summary([Source.from_batches("shuffled", batches)]).panel(by).table
    for column in ("evasion", "evasion_high", "evasion_shrunk"):
        assert sorted(shuffled[column].drop_null().to_pylist()) == pytest.approx(
            sorted(panel.table[column].drop_null().to_pylist())
        )
