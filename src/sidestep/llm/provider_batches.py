"""The client for the providers' batch APIs, which cost half as much and finish within a day or two."""

import json
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

from pydantic import TypeAdapter
from pydantic_ai.exceptions import UserError
from pydantic_ai.models.batch import Batch, BatchRequest, BatchResult, EncodedBatchRequest

from sidestep.errors import SidestepError
from sidestep.llm.messages import BatchError, ChatRequest, Failure, Reply
from sidestep.llm.provider import CALL_ERRORS, ProviderEndpoint, build_messages, build_parameters, convert_error

CLOCK_SKEW = timedelta(minutes=1)
MAX_UPLOAD_TIME = timedelta(minutes=15)

_OPENAI_QUEUE_LIMIT_CODES = ("token_limit_exceeded", "request_limit_exceeded")
_HANDLE = TypeAdapter(Batch)


class BatchClient:
    """One model's batches. A handle is JSON without credentials, so another process can resume the batch."""

    def __init__(self, provider: ProviderEndpoint) -> None:
        self._provider = provider
        self._model = provider.model

    async def encode_requests(self, requests: Mapping[str, ChatRequest]) -> tuple[list[EncodedBatchRequest], str]:
        """Return `requests` in the provider's format, and an intent: a handle with an empty batch id."""
        # Gemini batches are reported to corrupt replies under a schema, so only the prompt requests JSON there.
        use_schema = self._provider.supports_schema and self._provider.spec.provider != "google"
        prepared = (
            BatchRequest(
                custom_id=name,
                messages=build_messages(request),
                model_settings=self._provider.settings,
                model_request_parameters=build_parameters(request, use_schema),
            )
            for name, request in requests.items()
        )
        try:
            encoded = [await self._model.batch_encode(request) for request in prepared]
        except UserError as error:
            raise SidestepError(f"{self._provider.spec}: {error}") from error
        intent = Batch(
            id="",
            model_name=self._model.model_name,
            provider_name=self._model.system,
            group=encoded[0].group,
            status="in_progress",
            created_at=datetime.now(UTC),
            request_count=len(encoded),
        )
        return encoded, _serialize_handle(intent)

    async def create_batch(self, encoded: Sequence[EncodedBatchRequest]) -> str:
        """Submit the `encoded` requests, and return the batch's handle."""
        try:
            return _serialize_handle(await self._model.batch_create(encoded))
        except CALL_ERRORS as error:
            raise BatchError(convert_error(error)) from error

    async def fetch_results(self, handle: str) -> dict[str, Reply] | None:
        """Return the replies of the batch `handle` by request id, or None while it runs.

        An expired batch returns partial results.
        """
        try:
            batch = await self._model.batch_status(_HANDLE.validate_json(handle))
        except UserError as error:
            raise SidestepError(f"{self._provider.spec}: an open batch was sent to another base URL.") from error
        except CALL_ERRORS as error:
            raise BatchError(convert_error(error)) from error
        if batch.status != "ended":
            return None
        if self._provider.spec.provider == "openai":
            return await self._fetch_openai_results(batch.provider_details or {})
        try:
            return {result.custom_id: self._parse_result(result) for result in await self._model.batch_results(batch)}
        except CALL_ERRORS as error:
            # Gemini reports a job that ended without results by raising the job's own error here.
            state = (batch.provider_details or {}).get("state")
            if state in ("JOB_STATE_EXPIRED", "JOB_STATE_CANCELLED"):
                return {}
            raise BatchError(convert_error(error), ended=state == "JOB_STATE_FAILED") from error

    async def find_matching_batches(self, intent: str) -> list[str] | None:
        """Return the handles of the account's batches matching `intent` in time and size, or None if listing fails."""
        expected = _HANDLE.validate_json(intent)
        handles = []
        try:
            async for name, created_at, request_count in self._list_batches():
                if created_at < expected.created_at - CLOCK_SKEW:
                    break
                if created_at < expected.created_at + MAX_UPLOAD_TIME and request_count in (0, expected.request_count):
                    handles.append(_serialize_handle(replace(expected, id=name)))
        except Exception:  # Listing uses the SDKs directly, and their errors share no base class.
            return None
        return handles

    async def _fetch_openai_results(self, details: Mapping[str, Any]) -> dict[str, Reply]:
        from sidestep.llm.openai_batch_results import build_error_result, download_results

        if details["status"] == "failed":  # The batch failed validation, and none of its requests ran.
            error = (details.get("errors") or [{}])[0]
            status_code = 429 if error.get("code") in _OPENAI_QUEUE_LIMIT_CODES else 400
            raise BatchError(self._parse_result(build_error_result("batch", status_code, error)), ended=True)
        results = await download_results(self._model.client, details)  # type: ignore[attr-defined]
        return {result.custom_id: self._parse_result(result) for result in results}

    async def _list_batches(self) -> AsyncIterator[tuple[str, datetime, int]]:
        """Yield each batch's id, creation time and request count (0 if unreported), newest first."""
        client: Any = self._model.client  # type: ignore[attr-defined]
        if self._provider.spec.provider == "anthropic":
            async for batch in client.beta.messages.batches.list():
                yield batch.id, batch.created_at, sum(batch.request_counts.model_dump().values())
        elif self._provider.spec.provider == "openai":
            async for batch in client.batches.list():
                request_count = batch.request_counts.total if batch.request_counts else 0
                yield batch.id, datetime.fromtimestamp(batch.created_at, UTC), request_count
        else:
            async for job in await client.aio.batches.list():
                if job.model.removeprefix("models/") == self._model.model_name:
                    yield job.name, job.create_time, 0

    def _parse_result(self, result: BatchResult) -> Reply:
        if result.status in ("expired", "canceled"):
            return Reply.from_failure(Failure.EXPIRED, "")
        try:
            response = self._model.batch_decode(result, BatchRequest(custom_id=result.custom_id, messages=[]))
        except CALL_ERRORS as error:
            return convert_error(error)
        return self._provider.parse_response(response)


def _serialize_handle(batch: Batch) -> str:
    """Return `batch` as JSON without the API key digest, which is not needed to collect it."""
    group = json.dumps({**json.loads(batch.group), "credential": ""})
    return _HANDLE.dump_json(replace(batch, group=group)).decode()
