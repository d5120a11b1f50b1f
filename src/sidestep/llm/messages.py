"""The request and reply types for remote models, and the classification of failures."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Protocol


class Failure(StrEnum):
    """The cause of a missing vote. The values are stored in reply stores and outputs, so they must not change."""

    TRUNCATED = "output cap reached"
    REFUSED = "refused"
    UNREADABLE = "unreadable reply"
    REJECTED = "request rejected"
    RATE_LIMITED = "rate limited"
    SERVER_ERROR = "server error"
    UNREACHABLE = "cannot connect"
    NO_REPLY = "no reply"
    EXPIRED = "batch expired"
    BAD_KEY = "key refused"
    NO_CREDIT = "out of credit"
    NO_MODEL = "model not found"
    TOO_LONG = "pair too long"
    NOT_SCORED = "not scored"
    NOT_REQUESTED = "not asked"


TRANSIENT_FAILURES = (
    Failure.RATE_LIMITED,
    Failure.SERVER_ERROR,
    Failure.UNREACHABLE,
    Failure.NO_REPLY,
    Failure.EXPIRED,
)
"""Failures that a retry may resolve."""
FATAL_FAILURES = (Failure.BAD_KEY, Failure.NO_CREDIT, Failure.NO_MODEL)
"""Failures that would affect every call, and therefore stop the run."""


@dataclass(frozen=True, slots=True)
class ChatRequest:
    """One user message, and the JSON schema that its reply should follow."""

    text: str
    schema: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Reply:
    """The outcome of one call. If `failure` is set, `text` may be incomplete and is never parsed as a vote."""

    text: str = ""
    failure: Failure | None = None
    detail: str = ""
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    """US dollars, or None if the model has no price or the charge is unknown."""
    retry_after: float | None = None

    @classmethod
    def from_failure(cls, failure: Failure, detail: str, retry_after: float | None = None) -> Reply:
        """Return a reply with `failure`, `detail` and `retry_after`. Its cost is unknown for `NO_REPLY`, else 0."""
        cost = None if failure is Failure.NO_REPLY else 0.0
        return cls(failure=failure, detail=detail, cost=cost, retry_after=retry_after)


class BatchError(Exception):
    """A batch API call failed, as opposed to a request in the batch. `ended` is True if the batch itself failed."""

    def __init__(self, reply: Reply, *, ended: bool = False) -> None:
        self.reply = reply
        self.ended = ended


class Endpoint(Protocol):
    """A connection to one model."""

    async def send_request(self, request: ChatRequest) -> Reply:
        """Send `request` once, without retries, and return its `Reply`. A failure is returned, not raised."""

    async def close(self) -> None:
        """Close the connection."""


def get_batch_id(handle: str) -> str:
    """Return the provider's batch id in `handle`, or "" if the batch is not known to have been created."""
    return str(json.loads(handle)["id"])


def classify_finish_reason(finish_reason: str | None) -> Failure | None:
    """Return the failure that `finish_reason` indicates in an HTTP 200 response, live or batched, or None."""
    failures = {"length": Failure.TRUNCATED, "content_filter": Failure.REFUSED, "error": Failure.SERVER_ERROR}
    return failures.get(finish_reason or "")


def classify_http_status(status: int) -> Failure:
    """Return the failure for the HTTP error `status`, for use when the body gives no specific cause."""
    failures = {
        401: Failure.BAD_KEY,
        402: Failure.NO_CREDIT,
        403: Failure.BAD_KEY,
        404: Failure.NO_MODEL,
        408: Failure.SERVER_ERROR,
        429: Failure.RATE_LIMITED,
    }
    return failures.get(status, Failure.SERVER_ERROR if status >= 500 else Failure.REJECTED)
