"""The routes of the web app and the API reference page."""

import json
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, File, Form, HTTPException, Request, Response, UploadFile
from fastapi.responses import HTMLResponse, StreamingResponse
from starlette.concurrency import run_in_threadpool

from sidestep.reports.templating import render_template
from sidestep.scoring import get_scorer_info
from sidestep.web.access_control import AccessPolicy
from sidestep.web.examples import build_examples
from sidestep.web.results import AppResult, edit_result, serialize_result
from sidestep.web.scoring_queue import MAX_WAITING_PAIRS
from sidestep.web.service import (
    MAX_FILES,
    MAX_PAIRS,
    MEDIA_TYPES,
    ResponseFormat,
    ScoringService,
    cancel_on_disconnect,
    iter_progress,
)
from sidestep.web.submissions import Submission


def create_router(service: ScoringService, access: AccessPolicy, *, remote_host: str | None) -> APIRouter:
    """Return a router with the HTML pages' routes, backed by `service` and excluded from the OpenAPI document.

    The pages display the size limit of `access`, and `remote_host`, the remote scoring service, if any.
    """
    router = APIRouter(include_in_schema=False)
    limits = {"bytes": access.max_bytes, "files": MAX_FILES, "pairs": MAX_PAIRS, "waiting": MAX_WAITING_PAIRS}

    @router.get("/")
    def get_home_page() -> HTMLResponse:
        return HTMLResponse(render_template("app.html", model=service.scorer.name, remote=remote_host, limits=limits))

    @router.get("/result")
    def get_result_page() -> HTMLResponse:
        """Render the page that loads a result from the browser's storage. Its `id` means nothing to the server."""
        return HTMLResponse(render_template("app_result.html", limits=limits))

    @router.get("/docs")
    def get_docs_page(request: Request) -> HTMLResponse:
        """Render the API reference. FastAPI's default page would load scripts from another host."""
        info = get_scorer_info(service.scorer)
        examples = build_examples(
            str(request.base_url),
            requires_token=bool(access.token),
            model=info.name,
            supports_asks=bool(info.supports_asks),
        )
        return HTMLResponse(render_template("api.html", api=request.app.openapi(), examples=examples, limits=limits))

    @router.post("/app/score")
    async def stream_scores(request: Request, files: Annotated[list[UploadFile], File()]) -> StreamingResponse:
        submission = await cancel_on_disconnect(request, service.read_files(files, has_relative_paths=True))
        return StreamingResponse(_stream_events(service, submission), media_type=MEDIA_TYPES[ResponseFormat.JSONL])

    @router.post("/app/edit")
    def edit_calls(state: Annotated[UploadFile, File()], details: Annotated[str, Form()]) -> Response:
        event = _encode_result_event(service, edit_result(state.file.read(), details))
        return Response(event, media_type=MEDIA_TYPES[ResponseFormat.JSONL])

    return router


async def _stream_events(service: ScoringService, submission: Submission) -> AsyncIterator[str]:
    """Score `submission` with `service`, and yield JSON progress events, then one result or error event.

    The result event contains the whole result, so that the server stores none.
    """
    try:
        with service.run_job(submission) as job:
            yield _encode_event(done=0, total=len(job.pairs))
            async for done in iter_progress(job):
                yield _encode_event(done=done, total=len(job.pairs))
    except HTTPException as error:
        yield _encode_event(detail=error.detail)
        return
    result = AppResult(job.verdicts, submission.failures, submission.notes)
    yield await run_in_threadpool(_encode_result_event, service, result)


def _encode_result_event(service: ScoringService, result: AppResult) -> str:
    return _encode_event(result=serialize_result(service, result))


def _encode_event(**fields: object) -> str:
    return json.dumps(fields) + "\n"
