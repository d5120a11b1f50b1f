"""A voter backed by a local model. As a judge, it chooses the label with the higher probability."""

import asyncio
import json
import threading
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from sidestep.consensus.voters.base import QUEUED, Voter, compute_key
from sidestep.consensus.voters.reply_store import ReplyStore
from sidestep.llm.messages import Failure, Reply
from sidestep.llm.prompts import NO_QUESTION_LABEL
from sidestep.llm.structured_output import DisputedLabels, Vote
from sidestep.records import Label, Pair, Tactic, Verdict
from sidestep.scoring import Scorer
from sidestep.scoring.loader import find_encoder_directory

CHUNK_SIZE = 128


class LocalVoter(Voter):
    """Scores pairs in chunks. One verdict serves both roles, so a model needs only one instance."""

    def __init__(
        self, model: str, load: Callable[[], Scorer], store: ReplyStore, variant: str, lock: asyncio.Lock
    ) -> None:
        """Create a voter for `model`, whose scorer `load` returns and whose verdicts `store` caches.

        `variant` holds the options that affect verdicts. Local models share `lock`, since each uses every CPU core.
        """
        self.model = model
        self._load_scorer = load
        self._store = store
        self._voter_id = compute_key(model, variant, *_compute_fingerprint(model)).hex()
        self._queue: dict[bytes, Pair] = {}
        self._model_lock = lock
        self._has_new_votes = False

    @cached_property
    def scorer(self) -> Scorer:
        """The model's `Scorer`, loaded on first access."""
        return self._load_scorer()

    def get_stored_vote(self, pair: Pair, labels: DisputedLabels = ()) -> Vote | None:
        """Return the stored vote on `pair` and `labels`, or None if there is none. Ignore failures of earlier runs."""
        for stored in self._store.find_requests(self._compute_key(pair)):
            if stored.reply and (stored.in_this_run or not stored.reply.failure):
                return _decode_vote(stored.reply, labels)
        return None

    async def request_vote(self, pair: Pair, labels: DisputedLabels = ()) -> Vote:
        self._queue[self._compute_key(pair)] = pair
        if len(self._queue) >= CHUNK_SIZE:
            await self._score_queue()
        return QUEUED

    async def flush_pending(self) -> bool:
        await self._score_queue()
        had_new_votes, self._has_new_votes = self._has_new_votes, False
        return had_new_votes

    async def _score_queue(self) -> None:
        async with self._model_lock:
            if not (chunk := dict(self._queue)):
                return
            replies: dict[bytes, Reply] = {}
            stop_event = threading.Event()

            def score_chunk() -> None:
                for key, verdict in zip(chunk, self.scorer.score(chunk.values()), strict=True):
                    replies[key] = _encode_verdict(verdict)
                    if stop_event.is_set():
                        break

            try:
                await asyncio.to_thread(score_chunk)
            finally:  # On Ctrl-C, store the finished verdicts without waiting for the rest of the chunk.
                stop_event.set()
                self._store.add_replies(self.model, replies.copy())
            self._queue = {key: pair for key, pair in self._queue.items() if key not in chunk}
            self._has_new_votes = True

    def _compute_key(self, pair: Pair) -> bytes:
        return compute_key(self._voter_id, pair.question, pair.answer)


def _compute_fingerprint(model: str) -> list[str]:
    """Return the name, size and modification time of each file of `model`, which change when it is retrained."""
    directory = find_encoder_directory(model) or Path(model)
    files = sorted(path for path in directory.iterdir() if path.is_file()) if directory.is_dir() else []
    return [f"{path.name} {path.stat().st_size} {path.stat().st_mtime_ns}" for path in files]


def _encode_verdict(verdict: Verdict) -> Reply:
    if verdict.failed:
        return Reply.from_failure(Failure.NOT_SCORED, (verdict.skipped or "").partition(": ")[2])
    label = verdict.label or NO_QUESTION_LABEL
    probabilities = dict(zip(Label, verdict.probabilities, strict=True)) if verdict.probabilities else {label: 1.0}
    fields = {"label": label, "probabilities": probabilities, "tactic": verdict.tactic, "quote": verdict.evidence}
    return Reply(json.dumps(fields), cost=0.0)


def _decode_vote(reply: Reply, labels: DisputedLabels) -> Vote:
    if reply.failure:
        return Vote(failure=reply.failure, detail=reply.detail, call_count=1)
    fields = json.loads(reply.text)
    if not labels:
        tactic = fields["tactic"] and Tactic(fields["tactic"])
        return Vote(fields["label"], tactic=tactic, quote=fields["quote"], call_count=1)
    probability_a, probability_b = (fields["probabilities"].get(label, 0.0) for label in labels)
    if probability_a == probability_b:
        return Vote(failure=Failure.NOT_SCORED, detail="it finds neither label likelier", call_count=1)
    return Vote(labels[probability_b > probability_a], call_count=1)
