"""Downloading the results of an OpenAI batch.

Pydantic AI splits the files with `str.splitlines`, which also breaks a JSON line at U+0085, U+2028 and U+2029.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from openai import APIError, APIStatusError, AsyncOpenAI
from pydantic_ai.models.batch import BatchResult

from sidestep.llm.messages import BatchError, Failure, Reply, classify_http_status


async def download_results(client: AsyncOpenAI, details: Mapping[str, Any]) -> list[BatchResult]:
    """Download and return an ended batch's results with `client`, then delete the batch's input file.

    `details` is the batch's `provider_details`, which holds the file ids.
    """
    results: list[BatchResult] = []
    try:
        for file_id in filter(None, (details.get("output_file_id"), details.get("error_file_id"))):
            content = (await client.files.content(file_id)).content
            results += (_parse_line(json.loads(line)) for line in content.splitlines() if line.strip())
    except APIError as error:
        failure = classify_http_status(error.status_code) if isinstance(error, APIStatusError) else Failure.NO_REPLY
        raise BatchError(Reply.from_failure(failure, str(error))) from error
    with suppress(APIError):  # OpenAI would retain the transcripts for 30 days.
        await client.files.delete(details["input_file_id"])
    return results


def build_error_result(custom_id: str, status_code: int, error: object) -> BatchResult:
    """Return the errored result for request `custom_id`, with `status_code` and the OpenAI error object `error`."""
    body = json.dumps({"status_code": status_code, "body": {"error": error}})
    return BatchResult(custom_id=custom_id, status="errored", body=body)


def _parse_line(line: Mapping[str, Any]) -> BatchResult:
    custom_id, response, error = line["custom_id"], line.get("response"), line.get("error") or {}
    if not response:
        is_expired = error.get("code") in ("batch_expired", "batch_cancelled")
        return (
            BatchResult(custom_id=custom_id, status="expired")
            if is_expired
            else build_error_result(custom_id, 500, error)
        )
    if 200 <= response["status_code"] < 300:
        return BatchResult(custom_id=custom_id, status="succeeded", body=json.dumps(response["body"]))
    return BatchResult(custom_id=custom_id, status="errored", body=json.dumps(response))
