"""The SQLite store of requests and replies. A request is stored before it is sent, so none is paid for twice."""

import asyncio
from collections.abc import Container, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sidestep.errors import SidestepError
from sidestep.io.sqlite import Database, DatabaseSchema
from sidestep.llm.messages import Failure, Reply

_TABLES = (
    # `seat` holds the voter id. The column name is part of the file format.
    "CREATE TABLE batches (id INTEGER PRIMARY KEY, seat TEXT NOT NULL, handle TEXT NOT NULL, open INTEGER DEFAULT 1)",
    # `reply` is null until the outcome is known. If `cost` stays null, `reserved` is the upper bound on the cost.
    """CREATE TABLE calls (
        id INTEGER PRIMARY KEY, key BLOB NOT NULL, model TEXT NOT NULL, run INTEGER NOT NULL,
        batch INTEGER REFERENCES batches, reserved REAL NOT NULL,
        reply TEXT, failure TEXT, detail TEXT, input_tokens INTEGER, output_tokens INTEGER, cost REAL
    )""",
    "CREATE INDEX calls_by_key ON calls (key)",
    "CREATE INDEX calls_by_batch ON calls (batch) WHERE batch IS NOT NULL",
)
_SCHEMA = DatabaseSchema("a store of replies", b"SdSt", 1, _TABLES)


@dataclass(frozen=True, slots=True)
class StoredRequest:
    """One attempt. `reply` is None if it is in an open batch, is in flight, or its process was killed."""

    reply: Reply | None
    in_batch: bool
    in_this_run: bool

    @property
    def is_pending(self) -> bool:
        """Whether the request is in an open batch."""
        return self.in_batch and self.reply is None


class ReplyStore:
    """Holds an exclusive lock on the file at `path` until closed. If `path` is None, the store is in memory."""

    def __init__(self, path: Path | None) -> None:
        if path:
            with suppress(OSError):  # Opening the database then fails and reports the cause.
                path.parent.mkdir(parents=True, exist_ok=True)
        self._db = Database(str(path.absolute()) if path else ":memory:", str(path))
        self.batch_creation_lock = asyncio.Lock()
        """Held while a batch is created, so that at most one batch has an unknown outcome."""
        try:
            self._initialize_database()
            self._run_id = self._db.fetch_value("SELECT coalesce(max(run), 0) + 1 FROM calls")
        except SidestepError:
            self.close()
            raise

    def _initialize_database(self) -> None:
        self._db.execute_sql("PRAGMA locking_mode = EXCLUSIVE")
        self._db.ensure_schema(_SCHEMA)
        self._db.execute_sql("PRAGMA journal_mode = WAL")
        self._db.execute_sql("PRAGMA synchronous = NORMAL")  # Commits survive a process crash without fsync.
        with self._db.begin_transaction():
            pass  # A write transaction acquires the lock, which is held until the file is closed.

    @property
    def has_earlier_runs(self) -> bool:
        """Whether the store had any request when it was opened."""
        return bool(self._run_id > 1)

    def close(self) -> None:
        """Close the database and release its lock."""
        self._db.close()

    def find_requests(self, key: bytes) -> list[StoredRequest]:
        """Return every attempt at the request `key`, oldest first."""
        rows = self._db.execute_sql(
            "SELECT reply, failure, detail, cost, batch, run FROM calls WHERE key = ? ORDER BY id", key
        )
        return [
            StoredRequest(
                None if text is None else Reply(text, failure and Failure(failure), detail, cost=cost),
                in_batch=batch_id is not None,
                in_this_run=run_id == self._run_id,
            )
            for text, failure, detail, cost, batch_id, run_id in rows
        ]

    def begin_request(self, key: bytes, model: str, reserved: float = 0.0, batch_id: int | None = None) -> int:
        """Insert the request `key` to `model`, and return its row id.

        Call this before sending the request, so that the `reserved` cost is counted even after a crash.
        """
        insert = "INSERT INTO calls (key, model, run, reserved, batch) VALUES (?, ?, ?, ?, ?) RETURNING id"
        return int(self._db.fetch_value(insert, key, model, self._run_id, reserved, batch_id))

    def finish_request(self, request_id: int, reply: Reply) -> None:
        """Store `reply` as the outcome of `request_id`."""
        columns = "reply, failure, detail, input_tokens, output_tokens, cost"
        values = (reply.text, reply.failure, reply.detail, reply.input_tokens, reply.output_tokens, reply.cost)
        update = f"UPDATE calls SET (run, {columns}) = (?, ?, ?, ?, ?, ?, ?) WHERE id = ?"
        self._db.execute_sql(update, self._run_id, *values, request_id)

    def add_replies(self, model: str, replies: Mapping[bytes, Reply]) -> None:
        """Store the `replies` of the local `model` by request key, in one transaction."""
        with self._db.begin_transaction():
            for key, reply in replies.items():
                self.finish_request(self.begin_request(key, model), reply)

    def get_committed_cost(self) -> float:
        """Return the upper bound on the cost of all stored requests, in US dollars."""
        return float(self._db.fetch_value("SELECT total(coalesce(cost, reserved)) FROM calls"))

    def get_run_usage(self, models: Container[str]) -> tuple[int, float]:
        """Return the number and known cost of this run's calls to `models`, including retries."""
        rows = self._db.execute_sql(
            "SELECT model, count(*), total(cost) FROM calls WHERE run = ? GROUP BY model", self._run_id
        )
        usage = [(calls, cost) for model, calls, cost in rows if model in models]
        return sum(calls for calls, _ in usage), sum(cost for _, cost in usage)

    def begin_batch(self, voter_id: str, model: str, intent: str, reserved: Mapping[bytes, float]) -> int:
        """Insert a batch for `voter_id` with handle `intent` and a request per key of `reserved`. Return its row id.

        Call this before creating the batch at the provider, which is not idempotent.
        """
        with self._db.begin_transaction():
            insert = "INSERT INTO batches (seat, handle) VALUES (?, ?) RETURNING id"
            batch_id = int(self._db.fetch_value(insert, voter_id, intent))
            for key, amount in reserved.items():
                self.begin_request(key, model, amount, batch_id)
        return batch_id

    def set_batch_handle(self, batch_id: int, handle: str) -> None:
        """Store the provider's `handle` for `batch_id`."""
        self._db.execute_sql("UPDATE batches SET handle = ? WHERE id = ?", handle, batch_id)

    def get_open_batches(self, voter_ids: Container[str]) -> dict[int, str]:
        """Return the handles of the uncollected batches of `voter_ids`, by row id."""
        rows = self._db.execute_sql("SELECT id, handle, seat FROM batches WHERE open")
        return {batch_id: handle for batch_id, handle, voter_id in rows if voter_id in voter_ids}

    def list_batch_handles(self) -> list[str]:
        """Return the handles of all batches, open or closed."""
        return [handle for (handle,) in self._db.execute_sql("SELECT handle FROM batches")]

    def discard_batch(self, batch_id: int) -> float:
        """Close `batch_id`, which the provider did not run, and delete its requests. Return their reserved cost."""
        with self._db.begin_transaction():
            rows = self._db.execute_sql("DELETE FROM calls WHERE batch = ? RETURNING reserved", batch_id)
            self._db.execute_sql("UPDATE batches SET open = 0 WHERE id = ?", batch_id)
        return float(sum(reserved for (reserved,) in rows))

    def finish_batch(self, batch_id: int, replies: Mapping[str, Reply], default_reply: Reply) -> float:
        """Store the `replies` of `batch_id`, close the batch, and return its unused reservation in US dollars.

        `replies` is indexed by hexadecimal request key. A request without an entry gets `default_reply`.
        """
        with self._db.begin_transaction():
            for request_id, key in self._db.execute_sql("SELECT id, key FROM calls WHERE batch = ?", batch_id):
                self.finish_request(request_id, replies.get(key.hex(), default_reply))
            self._db.execute_sql("UPDATE batches SET open = 0 WHERE id = ?", batch_id)
        return float(self._db.fetch_value("SELECT total(reserved - cost) FROM calls WHERE batch = ?", batch_id))
