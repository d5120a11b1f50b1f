"""A voter backed by a remote model. It reads the reply store first, then makes a live or batch request."""

import asyncio
from functools import partial

from sidestep.consensus.voters.base import QUEUED, Voter
from sidestep.consensus.voters.batches import Batcher
from sidestep.consensus.voters.budget import Budget
from sidestep.consensus.voters.reply_store import ReplyStore
from sidestep.consensus.voters.request_keys import RequestKeys
from sidestep.llm.client import ModelClient
from sidestep.llm.messages import TRANSIENT_FAILURES, ChatRequest, Failure, Reply
from sidestep.llm.prices import BATCH_DISCOUNT
from sidestep.llm.structured_output import DisputedLabels, StructuredPrompt, Vote, get_trivial_vote
from sidestep.records import Pair

MAX_BATCH_ATTEMPTS = 3
"""The maximum number of batches that include one request in one run, after expiry or transient failures."""


class RemoteVoter(Voter):
    """`repeat_index` counts earlier voters with the same model and role, so that each gets independent replies."""

    def __init__(
        self,
        client: ModelClient,
        prompt: StructuredPrompt,
        repeat_index: int,
        store: ReplyStore,
        budget: Budget,
        batch: bool,
    ) -> None:
        self.model = client.name
        self.client = client
        self.structured_prompt = prompt
        self.uses_batches = batch and client.spec.provider is not None
        self._store = store
        self._budget = budget
        self._keys = RequestKeys(client, prompt.prompt.template, repeat_index, store)
        self._batcher = Batcher(self._keys, client, store, budget)
        self._in_flight: dict[bytes, asyncio.Task[Vote]] = {}

    def get_stored_vote(self, pair: Pair, labels: DisputedLabels = ()) -> Vote | None:
        """Return the stored vote on `pair` and `labels`, `QUEUED` if in an open batch, or None if a call is needed.

        Failures of earlier runs are ignored, so that those requests are retried.
        """
        key = self._keys.compute_key(pair, labels)
        if key in self._in_flight:
            return None
        failures = []
        for stored in self._keys.iter_requests(pair, labels):
            if stored.is_pending:
                return QUEUED
            if stored.reply is None:
                continue
            if (vote := self.structured_prompt.parse_reply(stored.reply, pair, labels)).label:
                return vote
            if stored.in_this_run:
                failures.append((vote, stored.in_batch))
        if not failures:
            return get_trivial_vote(pair)
        vote, in_batch = failures[-1]
        return None if in_batch and vote.failure in TRANSIENT_FAILURES and len(failures) < MAX_BATCH_ATTEMPTS else vote

    async def request_vote(self, pair: Pair, labels: DisputedLabels = ()) -> Vote:
        """Return the vote on `pair` and `labels` from the store or a live call, or `QUEUED` if the request is batched.

        Pairs with identical text share one request.
        """
        key = self._keys.compute_key(pair, labels)
        if key in self._in_flight:
            return await self._in_flight[key]
        if vote := self.get_stored_vote(pair, labels) or self._get_stopped_vote():
            return vote
        if self.uses_batches:
            request = self.structured_prompt.build_request(pair, labels)
            await self._batcher.enqueue_request(key, request, self._compute_max_cost(request) * BATCH_DISCOUNT)
            return self._get_stopped_vote() or QUEUED
        self._in_flight[key] = asyncio.create_task(
            self.client.request_vote(self.structured_prompt, pair, labels, partial(self._send_metered_request, key))
        )
        try:
            vote = await self._in_flight[key]
        finally:
            del self._in_flight[key]
        if self.client.terminal_failure and not labels:  # One annotator alone cannot decide a label.
            self._budget.stop_calls(f"{self.model} kept failing: {self.client.terminal_failure.cause}")
        return vote

    async def flush_pending(self) -> bool:
        """Submit the queued requests and await the open batches of any run. Return True if there was a batch."""
        return await self._batcher.flush_pending()

    async def _send_metered_request(self, key: bytes, request: ChatRequest) -> Reply:
        reserved = self._compute_max_cost(request)
        if not await self._budget.reserve_cost(reserved):
            return Reply.from_failure(Failure.NOT_REQUESTED, self._budget.stop_reason or "")
        cost = None
        try:
            request_id = self._store.begin_request(key, self.model, reserved)
            reply = await self.client.send_request(request)
            self._store.finish_request(request_id, reply)
            cost = reply.cost
        finally:
            self._budget.release_reservation(reserved, cost)
        return reply

    def _get_stopped_vote(self) -> Vote | None:
        return (
            Vote(failure=Failure.NOT_REQUESTED, detail=self._budget.stop_reason) if self._budget.stop_reason else None
        )

    def _compute_max_cost(self, request: ChatRequest) -> float:
        return self.client.price.compute_max_cost(request, self.client.max_tokens) if self.client.price else 0.0
