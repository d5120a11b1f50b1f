"""Company resolution and call deduplication in summaries. All names are fictional."""

import pytest

from sidestep.corpus.summary import warnings
from sidestep.corpus.summary.by import By
from sidestep.corpus.summary.panel import Summary
from sidestep.corpus.summary.scores import Source
from sidestep.entities.company_resolution import resolve_company_keys
from sidestep.errors import SidestepError
from sidestep.records import CallMetadata
from tests.verdicts import make_call


def build_panel_rows(verdicts, by=By.CALL):
    return Summary.from_verdicts(verdicts).panel(by).table.to_pylist()


def collect_warnings(verdicts, by=By.CALL):
    summary = Summary.from_verdicts(verdicts)
    return " ".join(
        [*warnings.iter_summary_warnings(summary), *warnings.iter_panel_warnings(summary, by, summary.panel(by))]
    )


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (CallMetadata(ticker="OLD", extra={"companyid": 7}), CallMetadata(ticker="NEW", extra={"CompanyID": "7.0"})),
        (CallMetadata(ticker="ACME", extra={"companyid": 7}), CallMetadata(ticker="nasdaq: acme")),
        (CallMetadata(ticker="ACME.B"), CallMetadata(ticker="ACME-B")),
        (CallMetadata(ticker="ACME.OQ"), CallMetadata(ticker="ACME-US")),
        (CallMetadata(ticker="ACME", company="Acme Corp."), CallMetadata(company="ACME CORPORATION")),
        (CallMetadata(company="Acme.com, Inc."), CallMetadata(company="Acme")),
        (CallMetadata(company="The Café & Bun Co., Inc."), CallMetadata(company="Cafe and Bun")),
    ],
)
def test_two_spellings_resolve_to_one_company(first, second):
    first_key, second_key = resolve_company_keys([first, second])
    assert first_key == second_key is not None


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (CallMetadata(ticker="ACME", extra={"companyid": 7}), CallMetadata(ticker="ACME", extra={"companyid": 8})),
        (CallMetadata(ticker="ACME", company="Acme"), CallMetadata(ticker="ACMX", company="Acme")),
        (CallMetadata(company="Acme Bank"), CallMetadata(company="Acme Bakery")),
    ],
)
def test_similar_companies_remain_distinct(first, second):
    assert len(set(resolve_company_keys([first, second]))) == 2


@pytest.mark.parametrize(
    ("name", "respondents", "company_count"),
    [
        ("Anvil Co.", "Finn Adair; Cleo Hart", 1),
        ("Anvil Co.", "Cleo Hart; Noor Bell", 2),
        ("Bolt", "Finn Adair; Cleo Hart", 2),
    ],
)
def test_a_bare_name_joins_a_ticker_that_abbreviates_it_and_has_its_executives(name, respondents, company_count):
    verdicts = make_call("ddd", ticker="ANVL") + make_call(
        "d", ticker=None, quarter=2, company=name, respondents=respondents
    )
    assert len(build_panel_rows(verdicts, By.COMPANY)) == company_count


def test_a_reused_ticker_joins_neither_of_its_companies():
    owners = [CallMetadata(ticker="ACME", extra={"companyid": company_id}) for company_id in (7, 8)]
    assert resolve_company_keys([*owners, CallMetadata(ticker="ACME"), CallMetadata()]) == ["7", "8", "ACME", None]


@pytest.mark.parametrize(
    ("longer", "copy"),
    [
        ({}, {}),
        ({"call_id": "a"}, {"call_id": "b"}),
        ({"call_id": "a"}, {"call_id": "a"}),
        ({"call_id": "a", "date": "2025-04-29"}, {"call_id": "b", "date": "2025-04-30"}),
        ({"call_id": "a", "date": "2025-04-29"}, {"call_id": "b", "date": "2025-04-29", "year": 2026}),
        ({"company": "Acme Inc."}, {"call_id": "b", "ticker": None, "company": "ACME"}),
    ],
)
def test_one_call_from_two_vendors_counts_once(longer, copy):
    verdicts = make_call("ee", source="copy.pdf", **copy) + make_call("ddd", source="fuller.txt", **longer)
    (row,) = build_panel_rows(verdicts)
    assert (row["source"], row["questions"], row["n_fully_evasive"]) == ("fuller.txt", 3, 0)
    assert "copy.pdf (same as fuller.txt" in collect_warnings(verdicts)


def test_an_excluded_copy_contributes_metadata():
    (row,) = build_panel_rows(
        make_call("ddd") + make_call("d", source="export.csv", date="2025-04-29", extra={"gvkey": "001000"})
    )
    assert (row["date"], row["gvkey"]) == ("2025-04-29", "001000")


def test_a_call_split_between_two_files_is_merged():
    (row,) = build_panel_rows(
        make_call("dd", call_id="a", source="part1") + make_call("eee", call_id="a", source="part2", start=3)
    )
    assert row["questions"] == 5


def test_duplicate_rows_count_once():
    verdicts = make_call("die") * 2
    assert build_panel_rows(verdicts)[0]["questions"] == 3
    assert "counted once: 3" in collect_warnings(verdicts)


def test_a_call_that_occurs_twice_in_one_file_counts_once():
    assert (
        build_panel_rows(make_call("d", call_id="a", id="first") + make_call("d", call_id="a", id="first-2"))[0][
            "questions"
        ]
        == 1
    )


def test_two_calls_in_a_quarter_stay_two_with_a_warning():
    verdicts = make_call("dd", call_id="a", date="2025-04-02") + make_call("ee", call_id="b", date="2025-06-12")
    assert [row["call_id"] for row in build_panel_rows(verdicts)] == ["a", "b"]
    assert "more than one row: 1. ACME 2025 Q1" in collect_warnings(verdicts)


def test_a_call_id_that_two_companies_share_is_two_calls():
    assert len(build_panel_rows(make_call("dd", call_id="1") + make_call("dd", ticker="BOLT", call_id="1"))) == 2


def test_calls_of_unknown_companies_are_listed_and_never_pooled():
    unknown = {"ticker": None, "year": None, "quarter": None}
    verdicts = (
        make_call("dd")
        + make_call("e", call_id="a", source="a.pdf", **unknown)
        + make_call("i", call_id="b", source="b.pdf", **unknown)
    )
    assert [row["questions"] for row in build_panel_rows(verdicts)] == [2, 1, 1]
    assert [row["ticker"] for row in build_panel_rows(verdicts, By.COMPANY)] == ["ACME"]
    assert "a.pdf [a]; b.pdf [b]" in collect_warnings(verdicts, By.COMPANY)
    assert len([row for row in build_panel_rows(verdicts, By.EXECUTIVE) if row["executive"] == "Cleo Hart"]) == 3


def test_rows_of_no_known_call_are_listed_but_still_count_for_their_company():
    verdicts = make_call("dd") + make_call("eee", year=None, quarter=None, source="loose.csv")
    assert [row["questions"] for row in build_panel_rows(verdicts)] == [2]
    assert ": 3, in loose.csv [ACME]" in collect_warnings(verdicts)
    assert build_panel_rows(verdicts, By.COMPANY)[0]["questions"] == 5


def test_two_models_verdicts_on_the_same_pairs_are_never_pooled():
    with pytest.raises(SidestepError, match="scored the same pairs"):
        Summary.from_verdicts(make_call("dd") + make_call("dd", model="other"))


def test_companies_whose_ticker_or_call_id_is_na_remain_distinct():
    calls = [("Acme", 1), ("Acme", 2), ("Bolt", 1)]
    verdicts = [
        verdict
        for name, quarter in calls
        for verdict in make_call("di", ticker="NA", call_id="N/A", company=name, quarter=quarter)
    ]
    assert [(row["company"], row["quarter"]) for row in build_panel_rows(verdicts)] == calls


def write_csv(path, header, *lines):
    path.write_text("\n".join([header, *lines]) + "\n", encoding="utf-8")
    return Source.file(path)


def make_exchange(question, answer, kind="d", **fields):
    return make_call(kind, question=question, answer=answer, **fields)


MARGIN = (
    "Could you take us through the gross margin bridge for the quarter and what freight did to it?",
    "Gross margin was 41 percent, up two points, of which freight was one point and pricing was the other.",
)
SALE = ("Would you consider selling the pump division?", "We never comment on portfolio speculation.")


@pytest.mark.parametrize("source", ["", "part.txt"])
def test_different_questions_of_one_call_are_never_copies(tmp_path, source):
    header = "id,source,company,date,question,answer,label"
    first = write_csv(
        tmp_path / "a.csv", header, "1,,Acme,2025-10-28,What margin?,41.,direct", "2,,Acme,2025-10-28,Tax?,21.,direct"
    )
    second = write_csv(tmp_path / "b.csv", header, f"1,{source},Acme,2025-10-28,Sell?,No comment.,fully_evasive")
    (row,) = Summary([first, second]).panel(By.CALL).table.to_pylist()
    assert (row["questions"], row["n_fully_evasive"]) == (3, 1)


def test_parts_that_each_start_at_position_one_are_merged():
    (row,) = build_panel_rows(make_exchange(*MARGIN) + make_exchange(*SALE))
    assert row["questions"] == 2


def test_two_call_ids_without_shared_text_are_two_calls():
    verdicts = make_exchange(*MARGIN, call_id="a") + make_exchange(*SALE, call_id="b")
    assert [row["call_id"] for row in build_panel_rows(verdicts)] == ["a", "b"]


@pytest.mark.parametrize("source", ["first.txt", "second.txt"])
def test_another_transcription_of_the_same_speech_is_a_copy(source):
    question, answer = (text.replace(" percent", "%").replace("take us", "walk us").upper() for text in MARGIN)
    verdicts = make_exchange(*MARGIN, source="first.txt") + make_exchange(question, answer, source=source)
    assert [row["questions"] for row in build_panel_rows(verdicts)] == [1]


def test_identical_files_of_one_name_count_once_without_a_call_id():
    verdicts = make_exchange(*MARGIN, id="first") + make_exchange(*MARGIN, id="first-2")
    assert [row["questions"] for row in build_panel_rows(verdicts)] == [1]


@pytest.mark.parametrize(
    ("second", "texts", "company_count"),
    [
        ({"company": "Zenith Cement", "respondents": None}, SALE, 2),
        ({"company": "Zenith Cement", "respondents": "Noor Bell", "year": 2015}, SALE, 2),
        ({"company": "Zenith Cement", "respondents": None}, MARGIN, 1),
        ({"company": "Zenith Cement", "respondents": None, "year": 2026}, SALE, 1),
        ({"company": "Zenith Cement", "year": 2026}, SALE, 1),
        ({"company": "Acme Pumps Holdings", "respondents": "Noor Bell", "year": 2015}, SALE, 1),
    ],
)
def test_a_ticker_is_split_only_on_evidence_of_two_companies(second, texts, company_count):
    verdicts = make_exchange(*MARGIN, company="Acme Pumps") + make_exchange(*texts, **second)
    assert len(build_panel_rows(verdicts, By.COMPANY)) == company_count
