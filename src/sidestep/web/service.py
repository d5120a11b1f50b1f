"""Reading, scoring and serialization, shared by the API and the web app."""

import asyncio
import io
from collections.abc import AsyncIterator, Awaitable, Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from typing import Any

from fastapi import HTTPException, Request, UploadFile
from starlette.concurrency import run_in_threadpool

from sidestep import tables
from sidestep.errors import SidestepError
from sidestep.inputs import FrameInput, Upload
from sidestep.io.archives import is_ignored_name
from sidestep.records import Level, Verdict
from sidestep.reports.html import render_scores
from sidestep.reports.templating import render_template
from sidestep.scoring import Scorer, get_scorer_info
from sidestep.tables.writers import json_rows
from sidestep.web.messages import remove_option_hints
from sidestep.web.scoring_queue import QueuedJob, QueueUnavailableError, ScoringQueue
from sidestep.web.submissions import Submission, UploadReader, read_submission

MAX_PAIRS = 50_000
"""The limit per request, about 2,000 calls. Larger jobs should use the command line, which can resume."""
MAX_FILES = 1_000
"""The limit of Starlette's multipart parser."""

_PROGRESS_SECONDS = 0.25


class ResponseFormat(StrEnum):
    """The file format of a response."""

    JSON = "json"
    JSONL = "jsonl"
    CSV = "csv"
    XLSX = "xlsx"
    PARQUET = "parquet"
    HTML = "html"


MEDIA_TYPES = {
    ResponseFormat.JSON: "application/json",
    ResponseFormat.JSONL: "application/x-ndjson",
    ResponseFormat.CSV: "text/csv",
    ResponseFormat.XLSX: "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    ResponseFormat.PARQUET: "application/vnd.apache.parquet",
    ResponseFormat.HTML: "text/html",
}


class ScoringService:
    """The operations behind the routes. Call the synchronous serializers on a thread, not on the event loop."""

    def __init__(self, scorer: Scorer) -> None:
        self.scorer = scorer
        self.queue = ScoringQueue(scorer)
        self._upload_reader = UploadReader()
        self._reader_lock = asyncio.Lock()

    async def read_rows(self, rows: list[dict[str, Any]]) -> Submission:
        """Return a `Submission` of the pairs in `rows`, each of which has a question and an answer."""
        return _check_pair_count(await run_in_threadpool(read_submission, [FrameInput(rows)], MAX_PAIRS + 1))

    async def read_files(self, files: Sequence[UploadFile], *, has_relative_paths: bool = False) -> Submission:
        """Return a `Submission` of the pairs in the uploaded `files`. Concurrent calls are serialized.

        With `has_relative_paths`, a name with a slash is a directory's member, and is skipped if `score` would skip it.
        """
        async with self._reader_lock:
            uploads = []
            for file in files:
                name = file.filename or "upload"
                is_explicit = not (has_relative_paths and "/" in name)
                if is_explicit or not any(map(is_ignored_name, name.split("/")[1:])):
                    uploads.append(Upload(name, await file.read(), is_explicit))
            return _check_pair_count(await self._upload_reader.read_uploads(uploads, MAX_PAIRS + 1))

    @contextmanager
    def run_job(self, submission: Submission) -> Iterator[QueuedJob]:
        """Enqueue `submission.pairs`, yield their job, and cancel any pairs still waiting when the block exits."""
        try:
            job = self.queue.submit_pairs(submission.pairs)
        except QueueUnavailableError as error:
            raise HTTPException(503, str(error), {"retry-after": "60"}) from error
        try:
            yield job
        finally:
            job.future.cancel()

    def render_report(self, verdicts: list[Verdict], failures: list[str], notes: list[str]) -> bytes:
        """Return the UTF-8 HTML report or dashboard of `verdicts`, preceded by `failures` and `notes`."""
        page = render_scores(verdicts, reference=get_scorer_info(self.scorer).reference)
        messages = render_template("app_messages.html", failures=failures, notes=notes)
        return page.replace("<main>", f"{messages}<main>", 1).encode(errors="replace")

    def serialize_table(self, verdicts: list[Verdict], format: ResponseFormat, level: Level = Level.PAIR) -> bytes:
        """Return `verdicts` as the bytes of a table in `format`, with one row per `level`."""
        file = io.BytesIO()
        if format is ResponseFormat.JSON:
            json_rows.write_json_array(tables.build_score_rows(verdicts, level), file)
        else:
            tables.dump_batches(tables.build_score_batches(verdicts, level), file, format)
        return file.getvalue()


async def iter_progress(job: QueuedJob) -> AsyncIterator[int]:
    """Yield the number of scored pairs every `_PROGRESS_SECONDS` until `job` ends. Raise 502 or 503 if it fails."""
    finished = asyncio.wrap_future(job.future)
    while not (await asyncio.wait([finished], timeout=_PROGRESS_SECONDS))[0]:
        yield len(job.verdicts)
    try:
        finished.result()
    except QueueUnavailableError as error:
        raise HTTPException(503, str(error)) from error
    except SidestepError as error:
        raise HTTPException(502, remove_option_hints(f"The model failed: {error}")) from error


async def cancel_on_disconnect[T](request: Request, operation: Awaitable[T]) -> T:
    """Return the result of `operation`, or cancel it and raise HTTP 499 if the client of `request` disconnects.

    The body of `request` must already have been consumed.
    """

    async def wait_for_disconnect() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    task, listener = asyncio.ensure_future(operation), asyncio.create_task(wait_for_disconnect())
    try:
        await asyncio.wait([task, listener], return_when=asyncio.FIRST_COMPLETED)
        if not task.done():
            raise HTTPException(499, "The client disconnected.")
        return task.result()
    finally:
        task.cancel()
        listener.cancel()


def _check_pair_count(submission: Submission) -> Submission:
    if len(submission.pairs) > MAX_PAIRS:
        raise HTTPException(413, f"A request may contain at most {MAX_PAIRS:,} pairs. For more, use `sidestep score`.")
    if not submission.pairs:
        messages = submission.failures + submission.notes
        raise SidestepError("\n".join(messages) or "The request contains no questions and answers.")
    return submission
