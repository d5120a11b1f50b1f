"""The SQLite store of a review's votes. Each vote is on disk before `save_vote` returns."""

from collections.abc import Generator, Iterable, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from hashlib import blake2b
from pathlib import Path

from sidestep.errors import SidestepError
from sidestep.io.sqlite import Database, DatabaseSchema
from sidestep.records import Pair

_VOTES_TABLE = """CREATE TABLE votes (
    id TEXT NOT NULL,
    digest TEXT NOT NULL,
    reviewer TEXT NOT NULL,
    ruling INTEGER NOT NULL,
    choice TEXT NOT NULL,
    saved_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
)"""
_SCHEMA = DatabaseSchema("a review's", b"SSrv", 1, [_VOTES_TABLE])


class RulingConflictError(SidestepError):
    """A ruling was rejected because of the votes that the pair already has."""


@dataclass(slots=True)
class PairVotes:
    """The votes on one pair: each reviewer's latest choice, in order of first vote, and any adjudicator's ruling."""

    choices: dict[str, str] = field(default_factory=dict)
    ruling: str | None = None
    adjudicator: str | None = None
    choice_indexes: dict[str, int] = field(default_factory=dict, compare=False)
    """The index in the vote log of each reviewer's latest choice."""
    ruling_index: int = field(default=0, compare=False)

    @property
    def is_disputed(self) -> bool:
        return len(set(self.choices.values())) > 1

    @property
    def is_open_dispute(self) -> bool:
        return self.is_disputed and not self.ruling

    @property
    def outcome(self) -> tuple[str | None, str | None]:
        """The final choice and its `decided_by` value. Both are None for an unlabelled pair or an open dispute."""
        if self.ruling:
            return self.ruling, "adjudication"
        if self.is_disputed or not self.choices:
            return None, None
        return next(iter(self.choices.values())), "agreement" if len(self.choices) > 1 else "one reviewer"

    def allows_ruling_by(self, reviewer: str) -> bool:
        """Return whether `reviewer` may rule. A reviewer who labelled the pair cannot replace another's ruling."""
        if self.ruling:
            return reviewer == self.adjudicator or reviewer not in self.choices
        return self.is_disputed


class ReviewStore:
    """An append-only vote log, so that changed labels keep their history. It allows concurrent processes."""

    def __init__(self, path: Path, pairs: Sequence[Pair]) -> None:
        self.path = path
        self._pairs = {pair.id: pair for pair in pairs}
        with self._open_database() as database:
            database.ensure_schema(_SCHEMA)
            saved = database.execute_sql("SELECT DISTINCT id, digest FROM votes")
        self.orphan_count = sum(id_ not in self._pairs for id_, _ in saved)
        """The number of labelled pairs that are not in `pairs`. Their votes are retained."""
        for id_, digest in saved:
            if id_ in self._pairs and digest != compute_digest(self._pairs[id_]):
                raise SidestepError(
                    f"{path}: the pair {id_!r} had different text when it was labelled. "
                    "Restore the file of pairs, or start a new review with --store."
                )

    def save_vote(self, pair: Pair, reviewer: str, choice: str, *, ruling: bool = False) -> None:
        """Append the `choice` of `reviewer` for `pair`. A disallowed `ruling` raises `RulingConflictError`."""
        with self._open_database() as database, database.begin_transaction():
            if ruling:
                _check_ruling(_read_votes(database, [pair.id], "WHERE id = ?", pair.id)[pair.id], reviewer)
            insert = "INSERT INTO votes (id, digest, reviewer, ruling, choice) VALUES (?, ?, ?, ?, ?)"
            database.execute_sql(insert, pair.id, compute_digest(pair), reviewer, ruling, choice)

    def load_votes(self) -> dict[str, PairVotes]:
        """Return every pair's votes by id, in the order of the pairs."""
        with self._open_database() as database:
            return _read_votes(database, self._pairs)

    def list_names(self) -> list[str]:
        """Return the sorted names of all reviewers and adjudicators."""
        with self._open_database() as database:
            return [name for (name,) in database.execute_sql("SELECT DISTINCT reviewer FROM votes ORDER BY 1")]

    @contextmanager
    def _open_database(self) -> Generator[Database]:
        with closing(Database(str(self.path.absolute()), str(self.path), lock_timeout=30)) as database:
            database.execute_sql("PRAGMA synchronous = EXTRA")
            yield database


def _read_votes(database: Database, ids: Iterable[str], condition: str = "", *values: str) -> dict[str, PairVotes]:
    """Return the votes on each of `ids`, from the rows of `database` that match the SQL `condition` with `values`."""
    votes = {id_: PairVotes() for id_ in ids}
    query = f"SELECT rowid, id, reviewer, ruling, choice FROM votes {condition} ORDER BY rowid"
    for index, id_, reviewer, is_ruling, choice in database.execute_sql(query, *values):
        if (pair_votes := votes.get(id_)) is None:
            continue
        if is_ruling:
            pair_votes.ruling, pair_votes.adjudicator, pair_votes.ruling_index = choice, reviewer, index
        else:
            pair_votes.choices[reviewer], pair_votes.choice_indexes[reviewer] = choice, index
    return votes


def _check_ruling(votes: PairVotes, reviewer: str) -> None:
    if not votes.allows_ruling_by(reviewer):
        cause = f"{votes.adjudicator} has ruled on this pair, and a reviewer who labelled it cannot replace the ruling."
        raise RulingConflictError(cause if votes.ruling else "The reviewers do not disagree on this pair.")


def compute_digest(pair: Pair) -> str:
    """Return a hash of the question and answer of `pair` that is independent of whitespace and line endings."""
    words = " ".join([*pair.question.split(), "\x1f", *pair.answer.split()])
    return blake2b(words.encode(errors="replace"), digest_size=8).hexdigest()
