"""The checkpoint file in which a job stores its verdicts until the output is complete.

It is an SQLite database, so each write is atomic even if the process is killed or the disk is full.
"""

import json
import sqlite3
import zlib
from collections.abc import Iterator, Mapping, Sequence
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import Any, override

from sidestep.errors import SidestepError
from sidestep.io.sqlite import Database, DatabaseSchema
from sidestep.pipeline.serialization import deserialize_verdicts, serialize_verdicts
from sidestep.records import Pair, Verdict

_RESTART_HINT = "Add --restart to discard the saved verdicts and start again."

_SCHEMA = DatabaseSchema(
    "a scoring checkpoint",
    application_id=b"SSjb",
    version=1,
    create_statements=(
        "CREATE TABLE job (settings TEXT NOT NULL)",
        "CREATE TABLE chunks (number INTEGER PRIMARY KEY, pairs INTEGER, digest BLOB, verdicts BLOB)",
    ),
)


def _hash_pairs(pairs: Sequence[Pair]) -> bytes:
    digest = sha256()
    for pair in pairs:
        digest.update(f"{pair.question}\0{pair.answer}\0".encode(errors="replace"))
    return digest.digest()


class CheckpointMismatchError(SidestepError):
    """The checkpoint was saved by a run with other settings or pairs. `difference` names them."""

    def __init__(self, checkpoint: JobCheckpoint, difference: str) -> None:
        super().__init__(
            f"{checkpoint.output}: an unfinished run saved {checkpoint.verdict_count:,} verdicts for it with a "
            f"different {difference}. Repeat that run to finish it, or name another output. {_RESTART_HINT}"
        )


class JobCheckpoint(Database):
    """The saved verdicts for `output`, whose lock the caller must hold. `restart` discards any existing ones."""

    def __init__(self, output: Path, *, restart: bool = False) -> None:
        target = output.resolve()
        self.output = output
        self._path = target.with_name(f".{target.name[:200]}.resume")
        if restart:
            self.delete_files()
        super().__init__(str(self._path), str(self._path))
        try:
            self.ensure_schema(_SCHEMA)
        except SidestepError:
            self.close()
            raise

    @property
    def verdict_count(self) -> int:
        """The number of saved verdicts."""
        return int(self.fetch_value("SELECT total(pairs) FROM chunks"))

    @property
    def settings(self) -> dict[str, Any]:
        """The settings that the job's first run saved."""
        return dict(json.loads(self.fetch_value("SELECT settings FROM job") or "{}"))

    def save_settings(self, settings: Mapping[str, Any]) -> None:
        """Store `settings`, the job options that determine the verdicts, as JSON in the `job` table."""
        self.execute_sql("REPLACE INTO job (rowid, settings) VALUES (1, ?)", json.dumps(settings))

    def iter_chunks(self, pairs: Iterator[Pair]) -> Iterator[tuple[int, list[Verdict]]]:
        """Yield each chunk's number and verdicts, consuming the `pairs` that match its stored digest."""
        number = 0
        while rows := self.execute_sql("SELECT * FROM chunks WHERE number > ? ORDER BY number LIMIT 1", number):
            ((number, pair_count, digest, blob),) = rows
            try:
                payload = zlib.decompress(blob)
            except zlib.error as error:
                raise self._translate_error(error) from error
            chunk_pairs = list(islice(pairs, pair_count))
            if _hash_pairs(chunk_pairs) != digest:
                raise CheckpointMismatchError(self, "input or choice of pairs")
            yield number, deserialize_verdicts(payload, chunk_pairs)

    def save_chunk(self, verdicts: Sequence[Verdict], number: int | None = None) -> None:
        """Append `verdicts` as a chunk, or replace the chunk `number`."""
        digest = _hash_pairs([verdict.pair for verdict in verdicts])
        # Level 0 only adds a checksum. Compression would be a bottleneck when scoring on a GPU.
        blob = zlib.compress(serialize_verdicts(verdicts), level=0)
        self.execute_sql("REPLACE INTO chunks VALUES (?, ?, ?, ?)", number, len(verdicts), digest, blob)

    def delete_files(self) -> None:
        """Delete the database file, which must be closed, and any rollback journal left by a killed process."""
        self._path.unlink(missing_ok=True)
        Path(f"{self._path}-journal").unlink(missing_ok=True)

    @override
    def _translate_error(self, error: Exception) -> SidestepError:
        if isinstance(error, sqlite3.OperationalError):
            return SidestepError(f"{self.name}: the checkpoint cannot be saved: {error}")
        return SidestepError(f"{self.name}: is damaged ({error}). {_RESTART_HINT}")
