"""The endpoint for Anthropic, Google and OpenAI, through their SDKs and the model layer of Pydantic AI."""

import asyncio
import warnings
from concurrent.futures import ThreadPoolExecutor
from typing import Any, cast

from pydantic_ai import exceptions
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelMessage, ModelRequest, ModelResponse
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.models.batch import BatchRequest
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings

from sidestep.llm import prices
from sidestep.llm.messages import ChatRequest, Failure, Reply, classify_finish_reason, classify_http_status
from sidestep.llm.model_spec import ModelSpec
from sidestep.llm.settings import ModelConfig

CALL_ERRORS = (exceptions.ModelAPIError, exceptions.UnexpectedModelBehavior, exceptions.UserError)


class ProviderEndpoint:
    """One provider's model. SDK retries are disabled, so that every attempt is metered and rate-limited."""

    def __init__(self, spec: ModelSpec, key: str, settings: ModelConfig, max_tokens: int) -> None:
        self.spec = spec
        self.model = _create_model(spec, key)
        self._timeout = settings.timeout
        options: dict[str, Any] = settings.model_dump(include={"temperature", "thinking"}, exclude_none=True)
        if settings.thinking == "off":
            options["thinking"] = False
        if spec.provider == "openai":
            options["openai_store"] = False  # By default, OpenAI retains requests in the account's logs.
        self.settings = cast(ModelSettings, {"max_tokens": max_tokens, **options})
        self.supports_schema = bool(self.model.profile.get("supports_json_schema_output"))

    async def send_request(self, request: ChatRequest) -> Reply:
        try:
            response = await model_request(
                self.model,
                build_messages(request),
                model_settings={**self.settings, "timeout": self._timeout},
                model_request_parameters=build_parameters(request, self.supports_schema),
            )
        except CALL_ERRORS as error:
            return convert_error(error)
        return self.parse_response(response)

    def parse_response(self, response: ModelResponse) -> Reply:
        """Return the `Reply` for a live or batch `response`. `cost` is set only for a cached or long prompt."""
        usage = response.usage
        has_usage = bool(usage.input_tokens or usage.output_tokens)
        is_cached = usage.cache_read_tokens or usage.cache_write_tokens
        is_flat_rate = not is_cached and usage.input_tokens <= prices.LONG_PROMPT_TOKENS
        return Reply(
            response.text or "",
            classify_finish_reason(response.finish_reason),
            input_tokens=usage.input_tokens if has_usage else None,
            output_tokens=usage.output_tokens if has_usage else None,
            cost=None if is_flat_rate else prices.compute_list_price(self.spec, usage),
        )

    async def close(self) -> None:
        async with self.model:
            pass


def is_temperature_sent(spec: ModelSpec, settings: ModelConfig, max_tokens: int) -> bool:
    """Return whether a request that Pydantic AI encodes for `spec` has `settings.temperature`. No key is needed."""

    async def encode_request() -> str:
        endpoint = ProviderEndpoint(spec, "placeholder", settings, max_tokens)
        messages = build_messages(ChatRequest("?", {}))
        try:
            request = BatchRequest(custom_id="probe", messages=messages, model_settings=endpoint.settings)
            return (await endpoint.model.batch_encode(request)).body
        finally:
            await endpoint.close()

    # The caller may be in a running event loop.
    with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(1) as executor:
        try:
            return '"temperature"' in executor.submit(asyncio.run, encode_request()).result()
        except exceptions.UserError:  # The settings are invalid, which the first real request reports.
            return True


def build_messages(request: ChatRequest) -> list[ModelMessage]:
    """Return `request` as a conversation of one user message."""
    return [ModelRequest.user_text_prompt(request.text)]


def build_parameters(request: ChatRequest, use_schema: bool) -> ModelRequestParameters:
    """Return the request parameters, with `request.schema` as structured output if `use_schema` is True."""
    if not use_schema:
        return ModelRequestParameters()
    definition = OutputObjectDefinition(dict(request.schema), name="reply", strict=True)
    return ModelRequestParameters(output_mode="native", output_object=definition)


def convert_error(error: Exception) -> Reply:
    """Return the failed `Reply` for an `error` from any of the three SDKs."""
    match error:
        case exceptions.ModelQuotaExceededError():
            failure = Failure.NO_CREDIT
        case exceptions.ModelAuthenticationError():
            failure = Failure.BAD_KEY
        case exceptions.ModelHTTPError():
            failure = classify_http_status(error.status_code)
        case exceptions.ModelConnectionError(phase="connect" | "pool"):
            failure = Failure.UNREACHABLE
        case exceptions.ModelConnectionError():
            failure = Failure.NO_REPLY
        case exceptions.ContentFilterError():
            return Reply(failure=Failure.REFUSED)
        case exceptions.UserError():  # The model does not support the settings; nothing was sent.
            return Reply.from_failure(Failure.REJECTED, str(error))
        case _:
            return Reply(failure=Failure.UNREADABLE, detail=str(error))
    return Reply.from_failure(failure, str(error), error.retry_after)


def _create_model(spec: ModelSpec, key: str) -> Model:
    """Return the Pydantic AI model for `spec` and the API `key`. Import only its SDK: each import takes seconds."""
    if spec.provider == "anthropic":
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        anthropic = AnthropicProvider(api_key=key)
        anthropic.client.max_retries = 0
        return AnthropicModel(spec.model, provider=anthropic)
    if spec.provider == "google":
        from pydantic_ai.models.google import GoogleModel
        from pydantic_ai.providers.google import GoogleProvider

        return GoogleModel(spec.model, provider=GoogleProvider(api_key=key))
    from pydantic_ai.models.openai import OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    openai = OpenAIProvider(api_key=key)
    openai.client.max_retries = 0
    return OpenAIResponsesModel(spec.model, provider=openai)
