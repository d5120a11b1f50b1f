"""One voter's batches: queueing requests, submitting each batch exactly once, and collecting it across restarts."""

import asyncio
from functools import cached_property
from typing import TYPE_CHECKING, cast

from sidestep.consensus.voters.batch_quota import BatchQuota
from sidestep.consensus.voters.budget import Budget
from sidestep.consensus.voters.reply_store import ReplyStore
from sidestep.consensus.voters.request_keys import RequestKeys
from sidestep.console import get_logger
from sidestep.errors import SidestepError
from sidestep.llm.client import ModelClient
from sidestep.llm.messages import TRANSIENT_FAILURES, BatchError, ChatRequest, Failure, Reply, get_batch_id
from sidestep.llm.prices import BATCH_DISCOUNT

if TYPE_CHECKING:
    from sidestep.llm.provider import ProviderEndpoint
    from sidestep.llm.provider_batches import BatchClient

logger = get_logger(__name__)

MAX_REQUESTS = 5_000
MAX_CHARACTERS = 4_500_000
"""About 1.1 million tokens. OpenAI's lowest tier allows 1.5 million in open batches, and Gemini's 3 million."""
INITIAL_POLL_SECONDS = 0.5
MAX_POLL_SECONDS = 60.0
MAX_POLL_FAILURES = 30
MAX_STALLED_ROUNDS = 60

_EXPIRED_REPLY = Reply.from_failure(Failure.EXPIRED, "")
_AMBIGUOUS_FAILURES = (Failure.NO_REPLY, Failure.SERVER_ERROR, Failure.UNREADABLE)


class Batcher:
    """Uses each request's store key as its id in the batch, so results can arrive in any order."""

    def __init__(self, keys: RequestKeys, client: ModelClient, store: ReplyStore, budget: Budget) -> None:
        self._keys = keys
        self._model = client.name
        self._client = client
        self._store = store
        self._budget = budget
        self._queue: dict[bytes, tuple[ChatRequest, float]] = {}
        self._character_count = 0
        self._quota = BatchQuota()
        self._batch_sizes: dict[int, int] = {}
        self._queue_lock = asyncio.Lock()

    @cached_property
    def _api(self) -> BatchClient:
        from sidestep.llm.provider_batches import BatchClient

        return BatchClient(cast("ProviderEndpoint", self._client.endpoint))

    async def enqueue_request(self, key: bytes, request: ChatRequest, max_cost: float) -> None:
        """Queue `request` under `key`, reserve `max_cost`, and submit the queue if it is full.

        Do nothing if `key` is already queued or pending, or if `request` exceeds the round's quota or the budget.
        """
        async with self._queue_lock:
            is_new = key not in self._queue and not any(stored.is_pending for stored in self._store.find_requests(key))
            has_capacity = self._quota.has_capacity(len(request.text))
            if is_new and has_capacity and await self._budget.reserve_cost(max_cost, in_flight=False):
                self._quota.reserve_capacity(len(request.text))
                self._queue[key] = (request, max_cost)
                self._character_count += len(request.text)
                if len(self._queue) >= MAX_REQUESTS or self._character_count >= MAX_CHARACTERS:
                    await self._submit_queue()

    async def flush_pending(self) -> bool:
        """Submit the queue and collect every open batch when it ends. Return True if there was any batch."""
        if not (self._queue or self._quota.has_rejection or self._store.get_open_batches(self._keys.matched_voter_ids)):
            return False
        async with self._store.batch_creation_lock:
            for batch_id, handle in self._store.get_open_batches(self._keys.matched_voter_ids).items():
                if not get_batch_id(handle):
                    await self._recover_batch(batch_id, handle)
        if self._queue:
            await self._submit_queue()
        await self._poll_open_batches()
        await self._end_round()
        return True

    async def _end_round(self) -> None:
        """Update the quota, and back off if the provider accepted no batch in this round."""
        self._quota.end_round()
        if (stalled_count := self._quota.stalled_round_count) >= MAX_STALLED_ROUNDS:
            raise SidestepError(
                f"{self._model}: the account's batch queue is still full after {stalled_count} attempts. "
                "Repeat the command when its other batches have ended."
            )
        if stalled_count:
            await asyncio.sleep(min(MAX_POLL_SECONDS, INITIAL_POLL_SECONDS * 1.5**stalled_count))

    async def _poll_open_batches(self) -> None:
        if open_batches := self._store.get_open_batches(self._keys.matched_voter_ids):
            ids = ", ".join(map(get_batch_id, open_batches.values()))
            logger.info("%s: waiting for %s. You can stop at any time: the same command resumes.", self._model, ids)
        delay, failure_count = INITIAL_POLL_SECONDS, 0
        while open_batches:
            try:
                for batch_id, handle in open_batches.items():
                    await self._collect_results(batch_id, handle)
                failure_count = 0
            except BatchError as error:
                if (failure_count := failure_count + 1) >= MAX_POLL_FAILURES:
                    raise self._build_error("checked", error.reply) from error
            if open_batches := self._store.get_open_batches(self._keys.matched_voter_ids):
                await asyncio.sleep(delay)
            delay = min(MAX_POLL_SECONDS, delay * 1.5)

    async def _submit_queue(self) -> None:
        queue, size = self._queue, self._character_count
        self._queue, self._character_count = {}, 0
        encoded, intent = await self._api.encode_requests({key.hex(): request for key, (request, _) in queue.items()})
        reserved = {key: max_cost for key, (_, max_cost) in queue.items()}
        async with self._store.batch_creation_lock:
            batch_id = self._store.begin_batch(self._keys.voter_id, self._model, intent, reserved)
            self._batch_sizes[batch_id] = size
            try:
                self._store.set_batch_handle(batch_id, await self._api.create_batch(encoded))
            except BatchError as error:
                if error.reply.failure is Failure.RATE_LIMITED:
                    self._discard_batch(batch_id)
                    return
                if error.reply.failure in _AMBIGUOUS_FAILURES:
                    await asyncio.sleep(10 * INITIAL_POLL_SECONDS)  # Let the batch appear in the listing.
                    await self._recover_batch(batch_id, intent)
                    return
                self._close_batch(batch_id, {}, error.reply)
                raise self._build_error("created", error.reply) from error
        logger.info("%s: submitted a batch of %s requests.", self._model, f"{len(queue):,}")

    async def _recover_batch(self, batch_id: int, intent: str) -> None:
        """Store the handle of the provider's batch that matches `intent`, or close `batch_id` if none matches.

        This handles a creation request that got no response. Raise `SidestepError` if the outcome is ambiguous.
        """
        matching_handles = await self._api.find_matching_batches(intent)
        known_ids = set(map(get_batch_id, self._store.list_batch_handles()))
        new_handles = [handle for handle in matching_handles or () if get_batch_id(handle) not in known_ids]
        if len(new_handles) == 1:
            self._store.set_batch_handle(batch_id, new_handles[0])
        elif matching_handles is not None and not new_handles:
            self._close_batch(batch_id, {}, _EXPIRED_REPLY)
        else:
            self._close_batch(batch_id, {}, Reply.from_failure(Failure.NO_REPLY, ""))
            raise SidestepError(
                f"{self._model}: cannot determine whether the last batch was created. Cancel it in the provider's "
                "console if it is there. The next run submits its requests again."
            )

    async def _collect_results(self, batch_id: int, handle: str) -> None:
        try:
            results = await self._api.fetch_results(handle)
        except BatchError as error:
            if error.ended and error.reply.failure is Failure.RATE_LIMITED:
                self._discard_batch(batch_id)
                return
            if error.ended:
                self._close_batch(batch_id, {}, error.reply)
                self._client.raise_if_fatal(self._client.finalize_reply(error.reply))
                return
            if error.reply.failure in TRANSIENT_FAILURES:
                raise
            if error.reply.failure is Failure.NO_MODEL:  # HTTP 404: providers retain a batch for about a month.
                self._close_batch(batch_id, {}, Reply.from_failure(Failure.NO_REPLY, ""))
                message = f"{self._model}: the provider no longer has the batch {get_batch_id(handle)}."
                raise SidestepError(f"{message} The next run submits its requests again.") from error
            raise self._build_error("checked", error.reply) from error
        if results is not None:
            replies = {name: self._client.finalize_reply(reply, BATCH_DISCOUNT) for name, reply in results.items()}
            self._close_batch(batch_id, replies, _EXPIRED_REPLY)
            for reply in replies.values():
                self._client.raise_if_fatal(reply)

    def _discard_batch(self, batch_id: int) -> None:
        """Discard and refund `batch_id`, which exceeded the provider's queue limit. The next round requeues it."""
        logger.info("%s: the provider's batch queue is full. Waiting, then submitting less at a time.", self._model)
        self._quota.record_batch(self._batch_sizes.pop(batch_id, 0), is_rejected=True)
        self._budget.refund_cost(self._store.discard_batch(batch_id))

    def _close_batch(self, batch_id: int, replies: dict[str, Reply], default_reply: Reply) -> None:
        self._quota.record_batch(self._batch_sizes.pop(batch_id, 0), is_rejected=False)
        self._budget.refund_cost(
            self._store.finish_batch(batch_id, replies, self._client.finalize_reply(default_reply))
        )

    def _build_error(self, verb: str, reply: Reply) -> SidestepError:
        detail = self._client.finalize_reply(reply).detail
        return SidestepError(f"{self._model}: a batch could not be {verb}: {reply.failure}: {detail}")
