"""The endpoint for an OpenAI-compatible server, such as vLLM, llama.cpp or Ollama.

It sends a plain POST instead of using the OpenAI SDK. The SDK adds headers from `OPENAI_*` variables to requests for
any URL, and uses nearly three times the CPU time per call, which would limit a fast server.
"""

from dataclasses import replace
from typing import Any

import httpx2
from pydantic import AliasPath, BaseModel, Field, NonNegativeInt, ValidationError

from sidestep.llm.messages import (
    TRANSIENT_FAILURES,
    ChatRequest,
    Failure,
    Reply,
    classify_finish_reason,
    classify_http_status,
)
from sidestep.llm.model_spec import ModelSpec
from sidestep.llm.settings import ModelConfig

_LOCAL_HOSTS = ("localhost", "127.0.0.1", "::1", "0.0.0.0")
_CONTEXT_LENGTH_STEP = 1024
_TOKEN_COUNT_TOLERANCE = 4
_MIN_TOKENS_PER_WORD = 1.1
_PROBE_PADDING = " padding" * 32


class _Completion(BaseModel):
    choices: list[dict[str, Any]] = Field(min_length=1)
    content: str | None = Field(None, validation_alias=AliasPath("choices", 0, "message", "content"))
    refusal: str | None = Field(None, validation_alias=AliasPath("choices", 0, "message", "refusal"))
    finish_reason: str | None = Field(None, validation_alias=AliasPath("choices", 0, "finish_reason"))
    input_tokens: NonNegativeInt | None = Field(None, validation_alias=AliasPath("usage", "prompt_tokens"))
    output_tokens: NonNegativeInt | None = Field(None, validation_alias=AliasPath("usage", "completion_tokens"))


class OpenAICompatibleEndpoint:
    """Sends the reply's JSON schema as `response_format`, unless the server has rejected it."""

    def __init__(self, spec: ModelSpec, key: str | None, settings: ModelConfig, max_tokens: int) -> None:
        self._url = httpx2.URL(f"{spec.url}/chat/completions")
        self._http = httpx2.AsyncClient(
            headers={"Authorization": f"Bearer {key}"} if key else None,
            timeout=httpx2.Timeout(settings.timeout, connect=10),
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None),
            trust_env=self._url.host not in _LOCAL_HOSTS,  # A proxy would send local requests off the host.
        )
        effort = "none" if settings.thinking == "off" else settings.thinking
        optional = {"temperature": settings.temperature, "reasoning_effort": effort}
        self._body = {"model": spec.model, "max_tokens": max_tokens}
        self._body |= {name: value for name, value in optional.items() if value is not None}
        self._supports_schema: bool | None = None

    async def send_request(self, request: ChatRequest) -> Reply:
        reply = await self._request_completion(request)
        if reply.failure or not _may_be_truncated(request.text, reply.input_tokens or 0):
            return reply
        return await self._check_truncation(request, reply)

    async def _check_truncation(self, request: ChatRequest, reply: Reply) -> Reply:
        """Return `reply`, as a `TOO_LONG` failure if `request` with added padding has about the same input token count.

        Ollama truncates the start of a prompt that exceeds its context length, and reports it only in that count.
        """
        messages = [{"role": "user", "content": request.text + _PROBE_PADDING}]
        probe = await self._post_json({**self._body, "messages": messages, "max_tokens": 1})
        token_count, probe_count = reply.input_tokens or 0, probe.input_tokens or 0
        reply = replace(reply, input_tokens=token_count + probe_count)
        if probe.failure in TRANSIENT_FAILURES:
            return replace(reply, failure=probe.failure, detail=probe.detail, retry_after=probe.retry_after)
        if abs(probe_count - token_count) > _TOKEN_COUNT_TOLERANCE:
            return reply
        detail = (
            f"the server read only {token_count:,} tokens: raise its context length, in Ollama OLLAMA_CONTEXT_LENGTH"
        )
        return replace(reply, failure=Failure.TOO_LONG, detail=detail)

    async def _request_completion(self, request: ChatRequest) -> Reply:
        body = {**self._body, "messages": [{"role": "user", "content": request.text}]}
        if self._supports_schema is False:
            return await self._post_json(body)
        schema = {"name": "reply", "schema": request.schema, "strict": True}
        reply = await self._post_json({**body, "response_format": {"type": "json_schema", "json_schema": schema}})
        if reply.failure is None:
            self._supports_schema = True
        elif not self._supports_schema and (reply.failure is Failure.REJECTED or "response_format" in reply.detail):
            reply = await self._post_json(body)
            if reply.failure is None:
                self._supports_schema = False
        return reply

    async def close(self) -> None:
        await self._http.aclose()

    async def _post_json(self, body: dict[str, Any]) -> Reply:
        try:
            response = await self._http.post(self._url, json=body)
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            return Reply.from_failure(Failure.UNREACHABLE, str(error))
        except httpx2.RequestError as error:
            return Reply.from_failure(Failure.NO_REPLY, str(error) or type(error).__name__)
        return _parse_completion(response) if response.is_success else _parse_error_response(response)


def _may_be_truncated(text: str, token_count: int) -> bool:
    """Return whether `token_count` is near a multiple of 1,024, or is above that and too low for `text`."""
    steps, remainder = divmod(token_count + _TOKEN_COUNT_TOLERANCE, _CONTEXT_LENGTH_STEP)
    is_too_low = token_count < _MIN_TOKENS_PER_WORD * len(text.split())
    return steps > 0 and (remainder <= 2 * _TOKEN_COUNT_TOLERANCE or is_too_low)


def _parse_completion(response: httpx2.Response) -> Reply:
    try:
        completion = _Completion.model_validate_json(response.content)
    except ValidationError:
        return Reply(failure=Failure.UNREADABLE, detail=f"not a chat completion: {response.text}")
    return Reply(
        completion.content or "",
        Failure.REFUSED if completion.refusal else classify_finish_reason(completion.finish_reason),
        input_tokens=completion.input_tokens,
        output_tokens=completion.output_tokens,
    )


def _parse_error_response(response: httpx2.Response) -> Reply:
    failure = Failure.NO_CREDIT if "insufficient_quota" in response.text else classify_http_status(response.status_code)
    try:
        retry_after = float(response.headers["retry-after"])
    except KeyError, ValueError:
        retry_after = None
    return Reply.from_failure(failure, f"HTTP {response.status_code}: {response.text}", retry_after)
