"""The batch job, and its status and results in each of the three batch protocols."""

import json
from dataclasses import dataclass, field
from datetime import UTC, datetime

_RPC_CODES = {"INVALID_ARGUMENT": 3, "NOT_FOUND": 5, "RESOURCE_EXHAUSTED": 8, "FAILED_PRECONDITION": 9, "INTERNAL": 13}


@dataclass
class Job:
    """`replies` has a status and a body for each request that ran. A job that did not run them all has expired."""

    id: str
    protocol: str
    model: str
    names: list
    replies: dict
    input_file: str | None = None
    error_code: str | None = None
    """The code with which an OpenAI batch fails validation."""
    created: datetime = field(default_factory=lambda: datetime.now(UTC))

    @property
    def expired(self):
        return len(self.replies) < len(self.names)

    def build_status(self, url, ended):
        return {
            "anthropic": self._build_anthropic_status,
            "openai": self._build_openai_status,
            "google": self._build_google_status,
        }[self.protocol](url, ended)

    def encode_results(self, errors=None):
        """Return the results as JSON lines, reversed. `errors` selects OpenAI's error or output file."""
        build_line = {"anthropic": _build_anthropic_line, "openai": _build_openai_line, "google": _build_google_line}[
            self.protocol
        ]
        outcomes = [(name, *self.replies.get(name, (None, None))) for name in reversed(self.names)]
        selected = [outcome for outcome in outcomes if errors is None or errors == (outcome[1] != 200)]
        return "\n".join(json.dumps(build_line(*outcome), ensure_ascii=False) for outcome in selected).encode()

    def _build_anthropic_status(self, url, ended):
        counts = dict.fromkeys(("processing", "succeeded", "errored", "canceled", "expired"), 0)
        return {
            "id": self.id,
            "type": "message_batch",
            "processing_status": "ended" if ended else "in_progress",
            "request_counts": counts | {"succeeded" if ended else "processing": len(self.names)},
            "created_at": self.created.isoformat(),
            "results_url": f"{url}/v1/messages/batches/{self.id}/results" if ended else None,
        }

    def _build_openai_status(self, url, ended):
        if ended and self.error_code:
            errors = {"data": [{"code": self.error_code, "message": "The batch is invalid."}]}
            return self._build_openai_status(url, False) | {"status": "failed", "errors": errors}
        return {
            "id": self.id,
            "object": "batch",
            "status": ("expired" if self.expired else "completed") if ended else "in_progress",
            "input_file_id": self.input_file,
            "output_file_id": f"{self.id}-output" if ended else None,
            "error_file_id": f"{self.id}-errors" if ended else None,
            "created_at": int(self.created.timestamp()),
            "request_counts": {"total": len(self.names), "completed": 0, "failed": 0},
        }

    def _build_google_status(self, url, ended):
        state = ("EXPIRED" if self.expired else "SUCCEEDED") if ended else "RUNNING"
        metadata = {"model": f"models/{self.model}", "state": f"BATCH_STATE_{state}"}
        if state == "SUCCEEDED":
            metadata["output"] = {"responsesFile": f"files/{self.id}"}
        return {"name": f"batches/{self.id}", "metadata": metadata | {"createTime": self.created.isoformat()}}


def _build_anthropic_line(name, status, body):
    kinds = {200: {"type": "succeeded", "message": body}, None: {"type": "expired"}}
    return {"custom_id": name, "result": kinds.get(status, {"type": "errored", "error": body})}


def _build_openai_line(name, status, body):
    if status is None:
        return {"custom_id": name, "error": {"code": "batch_expired", "message": "The window closed."}}
    return {"custom_id": name, "response": {"status_code": status, "body": body}}


def _build_google_line(name, status, body):
    if status == 200:
        return {"key": name, "response": body}
    return {"key": name, "error": {"code": _RPC_CODES[body["error"]["status"]], "message": body["error"]["message"]}}
