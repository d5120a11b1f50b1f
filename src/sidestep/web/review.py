"""The review page and its API. Responses contain a pair's question and answer, but none of its other columns."""

import json
from collections.abc import Sequence
from typing import Any, Literal

from fastapi import FastAPI, HTTPException, Request
from fastapi.responses import HTMLResponse, JSONResponse, Response
from pydantic import BaseModel

from sidestep.errors import SidestepError, UsageError
from sidestep.llm import prompts
from sidestep.records import Label, Pair
from sidestep.reports.templating import render_template
from sidestep.review import names, tasks
from sidestep.review.store import ReviewStore, RulingConflictError, compute_digest
from sidestep.review.tasks import ReviewTask

MAX_REQUEST_BYTES = 10_000


class LabelSubmission(BaseModel):
    """The request body that saves one label."""

    reviewer: str
    task: ReviewTask
    choice: Label | Literal["no_question"]


def create_app(
    pairs: Sequence[Pair], store: ReviewStore, title: str, subset: int = tasks.DEFAULT_SUBSET_SIZE
) -> FastAPI:
    """Return the app for labelling `pairs`, which saves labels in `store` and displays `title`.

    `subset` is the number of pairs that a second reviewer labels.
    """
    app = FastAPI(openapi_url=None)
    app.add_exception_handler(SidestepError, _handle_error)
    # A key is opaque, since an id can reveal a label. It covers the text, so that a tab that outlives a restart on
    # another file cannot label a pair that it did not display.
    pairs_by_key = {tasks.hash_id(compute_digest(pair) + pair.id): pair for pair in pairs}
    keys_by_id = {pair.id: key for key, pair in pairs_by_key.items()}

    def find_pair(key: str) -> Pair:
        if key not in pairs_by_key:
            raise HTTPException(404, "The server now has other pairs. Reload the page.")
        return pairs_by_key[key]

    @app.get("/", response_class=HTMLResponse)
    def render_page() -> str:
        votes = store.load_votes()
        return render_template(
            "review.html",
            title=title,
            pairs=len(pairs),
            labelled=sum(bool(pair_votes.choices) for pair_votes in votes.values()),
            disputes=sum(pair_votes.is_open_dispute for pair_votes in votes.values()),
            reviewers=store.list_names(),
            subset=subset,
            longest_name=names.MAX_NAME_LENGTH,
            rubric=prompts.read_label_definitions().split("\n\n"),
        )

    @app.get("/queue")
    def get_queue(reviewer: str, task: ReviewTask) -> dict[str, Any]:
        stored_names = store.list_names()
        name = names.resolve_reviewer_name(reviewer, stored_names)
        items = tasks.build_queue(task, name, store.load_votes(), subset)
        entries = [{"key": keys_by_id[item.id], "choice": item.choice, "disputed": item.disputed} for item in items]
        return {"reviewer": name, "similar_name": names.find_similar_name(name, stored_names), "items": entries}

    @app.get("/pairs/{key}")
    def get_pair_text(key: str) -> Response:
        pair = find_pair(key)  # The text may contain a lone surrogate, which needs ASCII-escaped JSON.
        return Response(json.dumps({"question": pair.question, "answer": pair.answer}), media_type="application/json")

    @app.put("/pairs/{key}/label", status_code=204)
    def save_label(key: str, submission: LabelSubmission) -> None:
        pair, reviewer = find_pair(key), names.resolve_reviewer_name(submission.reviewer, store.list_names())
        store.save_vote(pair, reviewer, str(submission.choice), ruling=submission.task is ReviewTask.ADJUDICATE)

    return app


def _handle_error(_: Request, error: Exception) -> JSONResponse:
    status = 409 if isinstance(error, RulingConflictError) else 400 if isinstance(error, UsageError) else 500
    return JSONResponse({"detail": str(error)}, status)
