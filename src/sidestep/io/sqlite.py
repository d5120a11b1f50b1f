"""SQLite files with an application id and a schema version, and user-facing error messages."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from sidestep.errors import SidestepError
from sidestep.io.format_version import check_format_version


@dataclass(frozen=True, slots=True)
class DatabaseSchema:
    """The schema of one file type. `description` is used in errors, and `application_id` is four bytes long."""

    description: str
    application_id: bytes
    version: int
    create_statements: Sequence[str]


class Database:
    """An autocommit SQLite connection. `name` identifies the file in error messages."""

    def __init__(self, path: str, name: str, *, lock_timeout: float = 0) -> None:
        """Open the SQLite database at `path`, identified as `name` in errors.

        `lock_timeout` is the number of seconds to wait for another process's lock.
        """
        self.name = name
        try:
            self._connection = sqlite3.connect(path, timeout=lock_timeout, isolation_level=None)
        except sqlite3.Error as error:
            raise self._translate_error(error) from error

    def ensure_schema(self, schema: DatabaseSchema) -> None:
        """Create `schema` if the database is empty.

        Raise `SidestepError` if the database has a different application id or a later version than `schema`.
        """
        application_id = int.from_bytes(schema.application_id)
        if self._is_empty():
            pragmas = f"PRAGMA application_id = {application_id}", f"PRAGMA user_version = {schema.version}"
            with self.begin_transaction():
                if self._is_empty():  # Another process may have created the schema before this transaction began.
                    for statement in (*schema.create_statements, *pragmas):
                        self.execute_sql(statement)
        if self.fetch_value("PRAGMA application_id") != application_id:
            raise SidestepError(f"{self.name}: is a database, but not {schema.description}.")
        check_format_version(self.name, self.fetch_value("PRAGMA user_version"), schema.version)

    def execute_sql(self, statement: str, *values: object) -> list[Any]:
        """Execute `statement` with the bound `values`, and return its rows."""
        try:
            return self._connection.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise self._translate_error(error) from error

    def fetch_value(self, statement: str, *values: object) -> Any:
        """Return the first column of the first row of `statement`, or None if it has no rows."""
        rows = self.execute_sql(statement, *values)
        return rows[0][0] if rows else None

    @contextmanager
    def begin_transaction(self) -> Iterator[None]:
        """Run the block in one transaction, rolled back on any exception. The block must not await."""
        self.execute_sql("BEGIN IMMEDIATE")
        try:
            yield
        except BaseException:
            self._connection.rollback()
            raise
        self.execute_sql("COMMIT")

    def close(self) -> None:
        """Close the connection, which releases its lock."""
        self._connection.close()

    def _is_empty(self) -> bool:
        return not self.fetch_value("SELECT count(*) FROM sqlite_master")

    def _translate_error(self, error: sqlite3.Error) -> SidestepError:
        code = getattr(error, "sqlite_errorname", "")
        if code.startswith("SQLITE_BUSY"):
            return SidestepError(f"{self.name}: is in use by another run.")
        if code.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT")):
            return SidestepError(f"{self.name}: is damaged ({error}). It was not modified. Move it to start again.")
        return SidestepError(f"{self.name}: {error}.")
