"""A run's pairs and decisions, in a temporary database, so that memory is constant and the input is read once."""

import pickle
from collections.abc import Iterable, Iterator

from sidestep.consensus.decisions import Decision
from sidestep.errors import SidestepError
from sidestep.io.sqlite import Database
from sidestep.records import Pair


class WorkQueue:
    """Pairs and decisions by zero-based row index. The database file is unnamed and is deleted on process exit."""

    def __init__(self, pairs: Iterable[Pair]) -> None:
        """Insert all of `pairs` into a temporary database, so that invalid input raises before any paid call."""
        self._database = Database("", "The temporary directory (TMPDIR)")
        self._database.execute_sql("PRAGMA journal_mode = OFF")
        self._database.execute_sql("CREATE TABLE pairs (row INTEGER PRIMARY KEY, id BLOB UNIQUE, pair BLOB)")
        self._database.execute_sql("CREATE TABLE decisions (row INTEGER PRIMARY KEY, decision BLOB)")
        self._database.execute_sql("BEGIN")
        self._pair_count = 0
        for pair in pairs:
            values = (self._pair_count, pair.id.encode(errors="surrogatepass"), pickle.dumps(pair))
            if not self._database.execute_sql("INSERT OR IGNORE INTO pairs VALUES (?, ?, ?) RETURNING row", *values):
                self.close()
                raise SidestepError(
                    f"{pair.source or 'The input'}: the id {pair.id!r} is a duplicate. Ids must be unique."
                )
            self._pair_count += 1

    def __len__(self) -> int:
        return self._pair_count

    def close(self) -> None:
        """Close and delete the database."""
        self._database.close()

    def get_pair(self, row: int) -> Pair:
        """Return the pair at index `row`."""
        pair: Pair = pickle.loads(self._database.fetch_value("SELECT pair FROM pairs WHERE row = ?", row))
        return pair

    def save_decision(self, row: int, decision: Decision) -> None:
        """Store `decision` for index `row`, replacing any earlier one."""
        self._database.execute_sql("INSERT OR REPLACE INTO decisions VALUES (?, ?)", row, pickle.dumps(decision))

    def get_decision(self, row: int) -> Decision | None:
        """Return the decision at index `row`, or None if the pair was not submitted to the panel."""
        serialized = self._database.fetch_value("SELECT decision FROM decisions WHERE row = ?", row)
        return pickle.loads(serialized) if serialized else None

    def iter_decisions(self) -> Iterator[tuple[Pair, Decision]]:
        """Yield each submitted pair with its decision, in input order."""
        for row in range(self._pair_count):
            if decision := self.get_decision(row):
                yield self.get_pair(row), decision
