"""A remote language model as a scorer."""

import asyncio
import os
import threading
import weakref
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from dataclasses import replace

from pydantic import ValidationError

from sidestep.errors import UsageError
from sidestep.llm.client import ModelClient
from sidestep.llm.prompts import Prompt, warn_of_foreign_prompt
from sidestep.llm.rate_limiter import DEFAULT_CONCURRENCY, MAX_CONCURRENCY, RateLimiter
from sidestep.llm.settings import ModelConfig
from sidestep.llm.structured_output import StructuredPrompt, Vote, get_trivial_vote, split_vote_label
from sidestep.records import Pair, Verdict
from sidestep.scoring.scorer import Scorer, ScorerOptions

CONCURRENCY_VARIABLE = "SIDESTEP_CONCURRENCY"
_SETTING_VARIABLES = {"max_tokens": "SIDESTEP_MAX_TOKENS", "thinking": "SIDESTEP_THINKING"}
_TRUNCATION_HINT = "raise SIDESTEP_MAX_TOKENS, or set SIDESTEP_THINKING=off"
_PREFETCH_FACTOR = 8  # A multiple of the concurrency, so that one slow call does not leave the others idle.


class LLMScorer(Scorer):
    """Returns a label and, if the prompt requests them, a tactic, evidence and asks, but no probabilities.

    `calls` and `cost`, in US dollars, cover the verdicts yielded so far. `cost` is None for a model with no price.
    """

    def __init__(self, model: str, options: ScorerOptions) -> None:
        self.name = model
        self.calls = 0
        self._structured_prompt = StructuredPrompt(Prompt.load_annotator_prompt(options.prompt))
        self.supports_asks = self._structured_prompt.prompt.supports_asks
        self._concurrency = _read_concurrency()
        self._client = ModelClient(model, _read_settings(), RateLimiter(self._concurrency), _TRUNCATION_HINT)
        warn_of_foreign_prompt(model, options.prompt)
        _ = self._client.api_key  # Report a missing key before the first pair.
        self.cost = 0.0 if self._client.price else None
        # A dedicated event loop allows calls from any thread, and from a notebook with a running loop.
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=_run_event_loop, args=(self._loop, self._client), daemon=True).start()
        weakref.finalize(self, self._loop.call_soon_threadsafe, self._loop.stop).atexit = False

    def score(self, pairs: Iterable[Pair]) -> Iterator[Verdict]:
        """Yield a verdict for each of `pairs`, in order. Raise `SidestepError` for an invalid key or no credit."""
        self._loop.call_soon_threadsafe(self._client.reset_failures)  # Runs after an earlier job's cancellations.
        pending: deque[tuple[Pair, Future[Vote]]] = deque()
        try:
            for pair in pairs:
                pending.append((pair, asyncio.run_coroutine_threadsafe(self._request_vote(pair), self._loop)))
                if len(pending) >= _PREFETCH_FACTOR * self._concurrency:
                    yield self._pop_verdict(pending)
            while pending:
                yield self._pop_verdict(pending)
        finally:
            for _, future in reversed(pending):
                future.cancel()

    async def _request_vote(self, pair: Pair) -> Vote:
        return get_trivial_vote(pair) or await self._client.request_vote(self._structured_prompt, pair)

    def _pop_verdict(self, pending: deque[tuple[Pair, Future[Vote]]]) -> Verdict:
        pair, future = pending.popleft()
        vote = future.result()
        self.calls += vote.call_count
        if self.cost is not None:
            self.cost += vote.cost or 0.0
        if vote.label is None:
            return replace(Verdict.from_failure(pair, self.name, vote.cause), supports_asks=self.supports_asks)
        label, skipped = split_vote_label(vote.label)
        return Verdict(
            pair,
            self.name,
            label,
            skipped,
            tactic=vote.tactic,
            ask=vote.ask,
            evidence=label and vote.quote,
            asks=vote.asks,
            supports_asks=self.supports_asks,
        )


def _read_settings() -> ModelConfig:
    values = {name: os.environ[variable] for name, variable in _SETTING_VARIABLES.items() if os.environ.get(variable)}
    try:
        return ModelConfig.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        raise UsageError(
            f"{_SETTING_VARIABLES[str(first['loc'][0])]}: {first['msg']}, got {first['input']!r}."
        ) from error


def _read_concurrency() -> int:
    value = os.environ.get(CONCURRENCY_VARIABLE) or str(DEFAULT_CONCURRENCY)
    if not (value.isdecimal() and 1 <= int(value) <= MAX_CONCURRENCY):
        raise UsageError(f"{CONCURRENCY_VARIABLE} must be an integer from 1 to {MAX_CONCURRENCY:,}, got {value!r}.")
    return int(value)


def _run_event_loop(loop: asyncio.AbstractEventLoop, client: ModelClient) -> None:
    """Run `loop` until the scorer is garbage-collected, then close `client`."""
    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        runner.get_loop().run_forever()
        runner.run(client.close())
