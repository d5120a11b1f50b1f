"""The FastAPI application factory."""

import json
from importlib.metadata import version
from typing import Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer

from sidestep.errors import SidestepError
from sidestep.scoring import Scorer
from sidestep.web import api, pages
from sidestep.web.access_control import AccessPolicy
from sidestep.web.messages import remove_option_hints
from sidestep.web.service import ScoringService

_MAX_VALIDATION_ERRORS = 5


def create_app(scorer: Scorer, access: AccessPolicy, *, remote_host: str | None = None) -> FastAPI:
    """Return the web app for `scorer`. It must run behind `AccessControlMiddleware` with the same `access`.

    `remote_host` names the service that text is sent to for scoring, if any.
    """
    app = FastAPI(
        title="Sidestep",
        summary="Find the questions that management did not answer on earnings calls.",
        version=version("sidestep"),
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={SidestepError: _handle_input_error, RequestValidationError: _handle_validation_error},
    )
    service = ScoringService(scorer)
    app.state.stop = service.queue.fail_pending_jobs
    documented_token: list[Any] = [Depends(HTTPBearer(auto_error=False))] if access.token else []
    app.include_router(api.create_router(service), dependencies=documented_token)
    app.include_router(pages.create_router(service, access, remote_host=remote_host))
    return app


async def _handle_input_error(_: Request, error: object) -> Response:
    return Response(json.dumps({"detail": remove_option_hints(str(error))}), 422, media_type="application/json")


async def _handle_validation_error(request: Request, error: RequestValidationError) -> Response:
    """Return a 422 response with the locations and messages of the first validation errors in `error`.

    FastAPI's default handler would echo the whole body of `request`.
    """
    errors = error.errors()[:_MAX_VALIDATION_ERRORS]
    messages = (f"{'.'.join(map(str, item['loc']))}: {item['msg']}." for item in errors)
    return await _handle_input_error(request, " ".join(messages))
