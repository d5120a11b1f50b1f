"""The HTTP API's routes for scoring pairs and files."""

import json
from collections.abc import Awaitable
from typing import Annotated, Any

from fastapi import APIRouter, File, Query, Request, Response, UploadFile
from starlette.concurrency import run_in_threadpool

from sidestep.records import Level
from sidestep.scoring import get_scorer_info
from sidestep.tables import UnscoredPairs, check_level
from sidestep.web.access_control import HEALTH_PATH
from sidestep.web.schemas import Health, PairsIn, Problem, Scored, ScoredAsks
from sidestep.web.service import MEDIA_TYPES, ResponseFormat, ScoringService, cancel_on_disconnect, iter_progress
from sidestep.web.submissions import Submission

FAILURES_HEADER = "sidestep-failures"
NOTES_HEADER = "sidestep-notes"

_FormatQuery = Annotated[ResponseFormat, Query(description="The response format. `html` is a report or dashboard.")]
_LevelQuery = Annotated[Level, Query(description="One row per pair, or one row per ask. `ask` excludes `html`.")]
_ERROR_DESCRIPTIONS = {
    401: "The server needs its token.",
    403: "The Host or Origin header is not this server's.",
    413: "The request is too large.",
    422: "Nothing in the request can be scored, or level=ask is not available for the model or the format.",
    502: "The model failed.",
    503: "Too many pairs are waiting, or the server is stopping.",
}
_RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {
        "model": Scored | ScoredAsks,
        "description": "A verdict for each pair, or with level=ask a row for each ask.",
        "content": {media_type: {} for format, media_type in MEDIA_TYPES.items() if format is not ResponseFormat.JSON},
        "headers": {
            FAILURES_HEADER: {"description": "The number of messages in `failures`.", "schema": {"type": "integer"}},
            NOTES_HEADER: {"description": "The number of messages in `notes`.", "schema": {"type": "integer"}},
        },
    },
    **{status: {"model": Problem, "description": description} for status, description in _ERROR_DESCRIPTIONS.items()},
}


def create_router(service: ScoringService) -> APIRouter:
    """Return a router with the API's routes, backed by `service`."""
    router = APIRouter()

    @router.post("/api/pairs", responses=_RESPONSES)
    async def score_pairs(
        request: Request, body: PairsIn, format: _FormatQuery = ResponseFormat.JSON, level: _LevelQuery = Level.PAIR
    ) -> Response:
        """Score questions and answers that are already paired."""
        rows = [dict(pair) for pair in body.pairs]
        return await cancel_on_disconnect(request, _score_submission(service, service.read_rows(rows), format, level))

    @router.post("/api/files", responses=_RESPONSES)
    async def score_files(
        request: Request,
        files: Annotated[list[UploadFile], File()],
        format: _FormatQuery = ResponseFormat.JSON,
        level: _LevelQuery = Level.PAIR,
    ) -> Response:
        """Score transcripts, tables of pairs or archives of them, each sent as a multipart field named `files`."""
        return await cancel_on_disconnect(request, _score_submission(service, service.read_files(files), format, level))

    @router.get(HEALTH_PATH, name="health")
    async def get_health() -> Health:
        """Check that the server is up. This needs no token."""
        return Health(waiting=service.queue.backlog)

    return router


async def _score_submission(
    service: ScoringService, reading: Awaitable[Submission], format: ResponseFormat, level: Level
) -> Response:
    submission = await reading
    info = get_scorer_info(service.scorer)
    check_level(level, model=info.name, supports_asks=info.supports_asks, is_html=format is ResponseFormat.HTML)
    with service.run_job(submission) as job:
        async for _ in iter_progress(job):
            pass
    if format is ResponseFormat.HTML:
        content = await run_in_threadpool(service.render_report, job.verdicts, submission.failures, submission.notes)
    else:
        content = await run_in_threadpool(service.serialize_table, job.verdicts, format, level)
    key, failures = b"verdicts", submission.failures
    if level is Level.ASK:
        key, failures = b"asks", failures + UnscoredPairs(job.verdicts).describe_failures(level)
    if format is ResponseFormat.JSON:
        message_lists = (json.dumps(messages).encode() for messages in (failures, submission.notes))
        content = b'{"%s": %s, "failures": %s, "notes": %s}\n' % (key, content.rstrip(), *message_lists)
    headers = {FAILURES_HEADER: str(len(failures)), NOTES_HEADER: str(len(submission.notes))}
    return Response(content, media_type=MEDIA_TYPES[format], headers=headers)
