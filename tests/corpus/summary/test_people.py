"""One row per person in summaries by executive and by analyst. All names are fictional."""

import pytest

from sidestep.corpus.summary.by import By
from sidestep.corpus.summary.panel import Summary
from tests.verdicts import make_call

ONE_PERSON = [
    ("Tim Harlow", "Timothy D. Harlow"),
    ("Jensen Lau", "Jen Hsun Lau"),
    ("Jensen Lau", "Jen-Hsun Lau"),
    ("John Tarrow", "John M. Tarrow Jr."),
    ("Joe Marsh", "Joseph Lawrence Marsh"),
    ("Patrick Galloway", "J. Patrick Galloway, Jr."),
    ("Dr. Lena T. Sung, PhD", "Sung, Lena"),
]
TWO_PEOPLE = [
    ("John A. Tarrow", "John B. Tarrow"),
    ("John Tarrow Sr.", "John Tarrow Jr."),
    ("Daniel Hart", "Daniela Hart"),
    ("Rajesh Mehra", "Ramesh Mehra"),
    ("Xiao Ming Lau", "Xiaoping Lau"),
    ("राम शर्मा", "रीमा शर्मा"),
]


def list_names(verdicts, by):
    return sorted(Summary.from_verdicts(verdicts).panel(by).table[by].to_pylist())


def make_quarters(*names):
    return [
        verdict
        for quarter, name in enumerate(names, start=1)
        for verdict in make_call("d", quarter=quarter, analyst=name, respondents=name)
    ]


@pytest.mark.parametrize("by", [By.EXECUTIVE, By.ANALYST])
@pytest.mark.parametrize(("first", "second"), ONE_PERSON)
def test_spellings_of_one_person_are_one_row_under_the_most_frequent(first, second, by):
    assert list_names(make_quarters(first, second, second), by) == [second]


@pytest.mark.parametrize("names", TWO_PEOPLE)
def test_similar_names_of_two_people_are_two_rows(names):
    assert list_names(make_quarters(*names), By.EXECUTIVE) == sorted(names)


@pytest.mark.parametrize("by", [By.EXECUTIVE, By.ANALYST])
def test_two_speakers_on_one_call_are_never_merged(by):
    names = ["John M. Tarrow Jr.", "John Tarrow"]
    verdicts = make_quarters(*names) + make_call("d", start=2, analyst=names[1], respondents=names[1])
    assert list_names(verdicts, by) == names


def test_a_spelling_that_fits_two_people_joins_neither():
    names = ["J. Tarrow", "Jane Tarrow", "John Tarrow"]
    assert list_names(make_quarters(*names), By.EXECUTIVE) == names


@pytest.mark.parametrize(("firm", "row_count"), [(None, 1), ("Birch Bank, Research Division", 1), ("Larch & Co.", 2)])
def test_analysts_of_different_companies_are_merged_unless_their_firms_differ(firm, row_count):
    verdicts = make_call("d", analyst="Joe Marsh") + make_call("d", "BOLT", analyst="Joseph Marsh", analyst_firm=firm)
    assert len(list_names(verdicts, By.ANALYST)) == row_count
