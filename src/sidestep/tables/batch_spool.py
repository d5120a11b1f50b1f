"""A buffer of column batches with bounded memory use."""

import pickle
import tempfile
from collections.abc import Iterator

from sidestep.tables.table_stream import ColumnBatch


class BatchSpool:
    """Stores batches in order: in memory up to `max_memory_rows`, and the rest in an anonymous temporary file."""

    def __init__(self, max_memory_rows: int) -> None:
        self.row_count = 0
        self._max_memory_rows = max_memory_rows
        self._memory_batches: list[ColumnBatch] = []
        self._file = tempfile.SpooledTemporaryFile(1)  # noqa: SIM115  It creates its file on the first write.
        self._file_batch_count = 0

    def append(self, batch: ColumnBatch) -> None:
        """Append `batch` to the spool: in memory until `_max_memory_rows` is reached, then to the file."""
        if self.row_count < self._max_memory_rows:
            self._memory_batches.append(batch)
        else:
            pickle.dump(batch, self._file)
            self._file_batch_count += 1
        self.row_count += batch.row_count

    def __iter__(self) -> Iterator[ColumnBatch]:
        yield from self._memory_batches
        self._file.seek(0)
        for _ in range(self._file_batch_count):
            yield pickle.load(self._file)

    def close(self) -> None:
        """Clear the in-memory batches and close the spool file."""
        self._memory_batches.clear()
        self._file.close()
