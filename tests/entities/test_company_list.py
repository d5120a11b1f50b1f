"""Company lists. The companies are fiction."""

import pytest

from sidestep.entities.company_list import CompanyList
from sidestep.errors import SidestepError
from sidestep.records import CallMetadata

PUMPS = CallMetadata(company="Alderwick Pumps, Inc.", ticker="PMP", extra={"companyid": 20, "GVKEY": "001690"})
FOODS = CallMetadata(company="Corvane Foods", ticker="FOO", extra={"companyid": 1690, "GVKEY": "000030"})


@pytest.mark.parametrize(
    "listing",
    [
        *("20.0", "pmp\n\n", "NYSE: PMP", "ALDERWICK PUMPS INC", "Alderwick Pumps, Inc.", "Alderwick Pumps"),
        *("gvkey\n1690", "Name;Ticker;GVKEY\nx;FOO;1690"),
    ],
)
def test_company_list_formats(tmp_path, listing):
    (tmp_path / "list.txt").write_text(listing)
    companies = CompanyList(tmp_path / "list.txt")

    assert (companies.contains_company(PUMPS), companies.contains_company(FOODS)) == (True, False)
    assert not companies.get_warnings()


def test_ambiguous_numeric_ids_are_rejected(tmp_path):
    (tmp_path / "list.txt").write_text("1690")
    companies = CompanyList(tmp_path / "list.txt")

    with pytest.raises(SidestepError, match="companyid or gvkey"):
        companies.contains_company(PUMPS), companies.contains_company(FOODS)


def test_unmatched_companies_give_a_warning(tmp_path):
    (tmp_path / "list.csv").write_text("ticker\nPMP\nTYPO\n")
    companies = CompanyList(tmp_path / "list.csv")
    companies.contains_company(PUMPS)

    assert "TYPO" in companies.get_warnings()[0] and "PMP" not in companies.get_warnings()[0]


def test_missing_id_column_gives_a_warning(tmp_path):
    (tmp_path / "list.csv").write_text("permno\n20\n")
    companies = CompanyList(tmp_path / "list.csv")

    assert not companies.contains_company(PUMPS)
    assert "by permno, which no call" in companies.get_warnings()[0]
