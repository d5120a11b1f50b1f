"""Reads a request's rows or files into pairs. Files are read in a worker process, which can be killed."""

import asyncio
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePosixPath

from sidestep.errors import SidestepError
from sidestep.inputs import Input, InputReader, Upload
from sidestep.process_pool import ProcessPool
from sidestep.records import Pair
from sidestep.web.messages import remove_option_hints


@dataclass(frozen=True, slots=True)
class Submission:
    """The pairs read from a request, an error message for each unreadable file, and any warnings."""

    pairs: list[Pair]
    failures: list[str]
    notes: list[str]


def read_submission(inputs: Sequence[Input], max_pair_count: int) -> Submission:
    """Return a `Submission` with at most `max_pair_count` pairs from `inputs`, and the read failures and notes."""
    reader = InputReader(inputs, cores=1)
    pairs = list(islice(reader, max_pair_count))
    return Submission(pairs, *(list(map(remove_option_hints, texts)) for texts in (reader.failures, reader.notes)))


class UploadReader:
    """Reads uploads in one worker process. A thread could not be interrupted within a document."""

    def __init__(self) -> None:
        self._pool = ProcessPool(1)

    async def read_uploads(self, uploads: Sequence[Upload], max_pair_count: int) -> Submission:
        """Return a `Submission` with at most `max_pair_count` pairs, read from `uploads` in a worker process.

        Cancellation kills the worker, so calls must not overlap.
        """
        with tempfile.TemporaryDirectory(prefix="sidestep-") as temp_directory, ExitStack() as cleanup:
            cleanup.push(self._pool)
            job = self._pool.submit_job(
                _read_in_worker, list(_rename_duplicates(uploads)), max_pair_count, temp_directory
            )
            # Killing the worker sets an exception on `job`, which must not be cancelled by then, or logged.
            future = asyncio.wrap_future(job)
            future.add_done_callback(asyncio.Future.exception)
            await asyncio.wait([future])
            try:
                submission = future.result()
            except BrokenExecutor as error:
                raise SidestepError("The reader crashed. A file is corrupt, or too large for the memory.") from error
            cleanup.pop_all()
            return submission


def _read_in_worker(uploads: Sequence[Upload], max_pair_count: int, temp_directory: str) -> Submission:
    tempfile.tempdir = temp_directory  # The server deletes it, even if this process is killed.
    return read_submission(uploads, max_pair_count)


def _rename_duplicates(uploads: Sequence[Upload]) -> Iterator[Upload]:
    """Yield `uploads` with duplicate names numbered: a second `call.txt` becomes `call (2).txt`.

    Calls without metadata are distinguished only by file name.
    """
    name_counts: Counter[str] = Counter()
    for upload in uploads:
        name_counts[upload.name] += 1
        if (occurrence := name_counts[upload.name]) > 1:
            suffix = PurePosixPath(upload.name).suffix
            upload = upload._replace(name=f"{upload.name.removesuffix(suffix)} ({occurrence}){suffix}")
        yield upload
