"""The client for one remote model: API key, pricing, rate limits, retries and failure handling."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import cached_property

from sidestep.console import get_logger
from sidestep.errors import SidestepError
from sidestep.llm import prices
from sidestep.llm.messages import FATAL_FAILURES, TRANSIENT_FAILURES, ChatRequest, Endpoint, Failure, Reply
from sidestep.llm.model_spec import ModelSpec
from sidestep.llm.rate_limiter import RateLimiter
from sidestep.llm.settings import ModelConfig
from sidestep.llm.structured_output import DisputedLabels, StructuredPrompt, Vote
from sidestep.records import Pair

logger = get_logger(__name__)

PROVIDER_MAX_TOKENS = 4_096
"""The default `max_tokens` for a provider. It leaves room for reasoning tokens."""
SERVER_MAX_TOKENS = 2_048
"""The default for a server, which rejects a `max_tokens` that exceeds its context length."""
INITIAL_BACKOFF_SECONDS = 0.5
MAX_BACKOFF_SECONDS = 120.0
MAX_CONSECUTIVE_FAILURES = 50
"""The number of consecutive failed pairs after which a model receives no more requests."""

_INITIAL_CONNECTION_RETRIES = 2
_MAX_DETAIL_LENGTH = 240


class ModelClient:
    """Sends requests to the model `name`. `shared_limiter` also applies to other models.

    `truncation_hint` is the detail of a reply that reached `max_tokens`: it names the setting that the caller offers.
    """

    def __init__(
        self, name: str, settings: ModelConfig, shared_limiter: RateLimiter, truncation_hint: str = "raise max_tokens"
    ) -> None:
        self.name = name
        self.spec = ModelSpec.from_string(name)
        self.settings = settings
        self.price = prices.find_price(self.spec, settings)
        self.max_tokens = settings.max_tokens or (SERVER_MAX_TOKENS if self.spec.url else PROVIDER_MAX_TOKENS)
        self.terminal_failure: Vote | None = None
        """The last failed vote once requests have stopped. It is returned for every further pair."""
        self._limiter = RateLimiter(settings.concurrency, settings.rate)
        self._shared_limiter = shared_limiter
        self._truncation_hint = truncation_hint
        self._sent_temperatures: dict[float | None, bool] = {None: False}
        self._consecutive_failures = 0
        self._has_connected = False
        self._fatal_reply: Reply | None = None

    @cached_property
    def api_key(self) -> str | None:
        """The API key, or None for a server without one. Raises `UsageError` if a required key is missing."""
        return self.spec.get_api_key(self.settings.key_env)

    @cached_property
    def endpoint(self) -> Endpoint:
        """The model's `Endpoint`, created on first access so that a fully cached run imports no client library."""
        if self.spec.url:
            from sidestep.llm.openai_compatible import OpenAICompatibleEndpoint

            return OpenAICompatibleEndpoint(self.spec, self.api_key, self.settings, self.max_tokens)
        from sidestep.llm.provider import ProviderEndpoint

        settings = self.settings
        if settings.temperature is not None and not self.sends_temperature(settings.temperature):
            logger.warning("%s does not take temperature = %g, so it is not sent.", self.name, settings.temperature)
            settings = settings.model_copy(update={"temperature": None})
        return ProviderEndpoint(self.spec, self.api_key or "", settings, self.max_tokens)

    def sends_temperature(self, temperature: float | None) -> bool:
        """Return whether a request to this provider's model would contain `temperature`. No call is made."""
        if temperature not in self._sent_temperatures:
            from sidestep.llm.provider import is_temperature_sent

            settings = self.settings.model_copy(update={"temperature": temperature})
            self._sent_temperatures[temperature] = is_temperature_sent(self.spec, settings, self.max_tokens)
        return self._sent_temperatures[temperature]

    async def request_vote(
        self,
        prompt: StructuredPrompt,
        pair: Pair,
        labels: DisputedLabels = (),
        send: Callable[[ChatRequest], Awaitable[Reply]] | None = None,
    ) -> Vote:
        """Return the vote on `pair` and `labels` under `prompt`, retrying transient failures with backoff.

        `send`, if given, is a wrapper that is called instead of `send_request`.
        """
        request = prompt.build_request(pair, labels)
        for attempt in range(self.settings.retries + 1):
            self.raise_if_fatal()
            if self.terminal_failure:
                return self.terminal_failure
            async with self._limiter.acquire_slot(), self._shared_limiter.acquire_slot():
                self.raise_if_fatal()
                reply = await (send or self.send_request)(request)
            self.raise_if_fatal(reply)
            self._has_connected |= reply.failure is not Failure.UNREACHABLE
            is_unreachable = not self._has_connected and attempt >= _INITIAL_CONNECTION_RETRIES
            if reply.failure not in TRANSIENT_FAILURES or attempt == self.settings.retries or is_unreachable:
                break
            await self._wait_before_retry(reply, attempt)
        vote = prompt.parse_reply(reply, pair, labels)
        self._record_vote(vote)
        return vote

    async def send_request(self, request: ChatRequest) -> Reply:
        """Send `request` once, and return the priced and redacted reply."""
        return self.finalize_reply(await self.endpoint.send_request(request))

    def finalize_reply(self, reply: Reply, discount: float = 1.0) -> Reply:
        """Return `reply` with its cost multiplied by `discount` and the API key, which some servers echo, redacted."""
        cost, has_configured_price = reply.cost, self.settings.input_price is not None
        if self.price and reply.input_tokens is not None and (cost is None or has_configured_price):
            cost = self.price.compute_cost(reply.input_tokens, reply.output_tokens or 0)
        detail = self._truncation_hint if reply.failure is Failure.TRUNCATED else self._redact_api_key(reply.detail)
        return replace(
            reply,
            text=self._redact_api_key(reply.text),
            detail=" ".join(detail.split())[:_MAX_DETAIL_LENGTH],
            cost=cost and cost * discount,
        )

    def raise_if_fatal(self, reply: Reply | None = None) -> None:
        """Raise `SidestepError` if `reply` or an earlier reply has one of the `FATAL_FAILURES`."""
        if reply and reply.failure in FATAL_FAILURES:
            self._fatal_reply = reply
        if self._fatal_reply:
            raise SidestepError(f"{self.spec}: {self._fatal_reply.failure}: {self._fatal_reply.detail}")

    def _record_vote(self, vote: Vote) -> None:
        """Update the consecutive failure count with `vote`.

        Set `terminal_failure` if the model was never reachable or the count reaches `MAX_CONSECUTIVE_FAILURES`.
        """
        if vote.failure is Failure.NOT_REQUESTED:
            return
        self._consecutive_failures = self._consecutive_failures + 1 if vote.failure else 0
        is_unreachable = vote.failure is Failure.UNREACHABLE and not self._has_connected
        if is_unreachable or self._consecutive_failures >= MAX_CONSECUTIVE_FAILURES:
            self.terminal_failure = replace(vote, call_count=0, cost=0.0)

    def reset_failures(self) -> None:
        """Clear the failure state before a new job, since the server or the account may have recovered."""
        self.terminal_failure, self._fatal_reply, self._consecutive_failures = None, None, 0

    async def close(self) -> None:
        """Close the endpoint if it was created."""
        if "endpoint" in vars(self):
            await self.endpoint.close()

    async def _wait_before_retry(self, reply: Reply, attempt: int) -> None:
        backoff = INITIAL_BACKOFF_SECONDS * 2**attempt * random.uniform(1, 1.25)
        delay = min(MAX_BACKOFF_SECONDS, backoff if reply.retry_after is None else reply.retry_after)
        if reply.failure is Failure.RATE_LIMITED and reply.retry_after:
            self._limiter.pause_calls(delay)
        await asyncio.sleep(delay)

    def _redact_api_key(self, text: str) -> str:
        """Return `text` with the API key replaced by `[key]`.

        A key shorter than 8 characters is not replaced: it is a placeholder, and may be a substring of a label.
        """
        text = text.encode(errors="replace").decode()
        return text.replace(self.api_key, "[key]") if self.api_key and len(self.api_key) >= 8 else text
