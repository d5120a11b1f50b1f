import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from sidestep.errors import SidestepError
from sidestep.records import Pair
from sidestep.review.store import PairVotes, ReviewStore, RulingConflictError

PAIRS = [Pair("How many hulls?", f"About {number}.", id=str(number)) for number in range(8)]


@pytest.fixture
def store(tmp_path):
    store = ReviewStore(tmp_path / "review.sqlite", PAIRS)
    store.save_vote(PAIRS[0], "ann", "direct")
    return store


def test_latest_choice_persists_after_reopening(store):
    store.save_vote(PAIRS[0], "bo", "direct")
    store.save_vote(PAIRS[0], "ann", "intermediate")
    store.save_vote(PAIRS[0], "cy", "fully_evasive", ruling=True)
    votes = ReviewStore(store.path, PAIRS[::-1]).load_votes()["0"]
    assert votes == PairVotes({"ann": "intermediate", "bo": "direct"}, "fully_evasive", "cy")


@pytest.mark.parametrize(
    ("votes", "outcome"),
    [
        (PairVotes(), (None, None)),
        (PairVotes({"ann": "direct"}), ("direct", "one reviewer")),
        (PairVotes({"ann": "direct", "bo": "direct"}, "intermediate"), ("intermediate", "adjudication")),
        (PairVotes({"ann": "direct", "bo": "intermediate", "cy": "direct"}), (None, None)),
        (PairVotes({"ann": "direct", "bo": "intermediate"}, "intermediate"), ("intermediate", "adjudication")),
    ],
)
def test_outcomes(votes, outcome):
    assert votes.outcome == outcome


def test_concurrent_writers_lose_no_votes(store):
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(
                lambda name: [ReviewStore(store.path, PAIRS).save_vote(pair, name, "direct") for pair in PAIRS], "wxyz"
            )
        )
    assert all(votes.choices.keys() >= set("wxyz") for votes in store.load_votes().values())


def test_changed_pair_text_is_rejected(store):
    assert ReviewStore(store.path, [Pair("How many\r\nhulls? ", "About 0.", id="0")]).load_votes()["0"].choices
    with pytest.raises(SidestepError, match="'0' had different text"):
        ReviewStore(store.path, [Pair("Why?", "Because.", id="0")])


def test_votes_of_removed_pairs_are_retained(store):
    assert ReviewStore(store.path, PAIRS[1:]).orphan_count == 1
    assert ReviewStore(store.path, PAIRS).load_votes()["0"].choices == {"ann": "direct"}


@pytest.mark.parametrize(("pragma", "message"), [("user_version", "format 99"), ("application_id", "not a review's")])
def test_a_newer_or_foreign_database_is_rejected(store, pragma, message):
    with closing(sqlite3.connect(store.path)) as database:
        database.execute(f"PRAGMA {pragma} = 99")
    with pytest.raises(SidestepError, match=message):
        ReviewStore(store.path, PAIRS)


def test_a_damaged_file_is_reported_and_unmodified(store):
    store.path.write_text("id,label\n" * 50)
    with pytest.raises(SidestepError, match=r"review\.sqlite: .*not a database"):
        ReviewStore(store.path, PAIRS)
    assert store.path.read_text() == "id,label\n" * 50


def test_who_may_rule(store):
    with pytest.raises(RulingConflictError, match="do not disagree"):
        store.save_vote(PAIRS[0], "cy", "direct", ruling=True)
    store.save_vote(PAIRS[0], "bo", "intermediate")
    for name in ("ann", "ann", "cy"):  # A party may rule on an open dispute, and correct their own ruling.
        store.save_vote(PAIRS[0], name, "fully_evasive", ruling=True)
    with pytest.raises(RulingConflictError, match="cy has ruled"):
        store.save_vote(PAIRS[0], "ann", "direct", ruling=True)
    assert store.load_votes()["0"].adjudicator == "cy"
