"""The runner, which creates a panel's voters and collects their votes until all are in or calls must stop."""

import asyncio
from array import array
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from sidestep import extras
from sidestep.consensus.class_quota import ClassQuota
from sidestep.consensus.decisions import ConsensusProtocol
from sidestep.consensus.panel import Panel
from sidestep.consensus.run_config import RunConfig
from sidestep.consensus.voters.base import Voter
from sidestep.consensus.voters.budget import Budget
from sidestep.consensus.voters.local import LocalVoter
from sidestep.consensus.voters.remote import RemoteVoter
from sidestep.consensus.voters.reply_store import ReplyStore
from sidestep.consensus.work_queue import WorkQueue
from sidestep.console import track_progress
from sidestep.errors import UsageError
from sidestep.llm.client import ModelClient
from sidestep.llm.prompts import Prompt, warn_of_foreign_prompt
from sidestep.llm.rate_limiter import RateLimiter
from sidestep.llm.structured_output import StructuredPrompt
from sidestep.records import Prior
from sidestep.scoring import Scorer, load
from sidestep.scoring.loader import find_encoder_directory, is_remote

SHUTDOWN_TIMEOUT_SECONDS = 5.0
"""How long a stopped run waits for the replies to in-flight calls, which are already paid for."""


class ConsensusRunner:
    """Labels pairs with `panel`, caching replies in `store`. A model named in `scorers` is taken from that mapping."""

    def __init__(
        self, panel: Panel, config: RunConfig, store: ReplyStore, scorers: Mapping[str, Scorer] | None = None
    ) -> None:
        self._scorers = scorers or {}
        self.panel = panel
        self.config = config
        self.store = store
        self.budget = Budget(config.max_cost, store.get_committed_cost())
        self.quota: ClassQuota | None = None
        self._limiter = RateLimiter(config.concurrency, config.rate)
        self._clients: dict[str, ModelClient] = {}
        self._local_voters: dict[tuple[str, Prior], LocalVoter] = {}
        self._model_lock = asyncio.Lock()
        annotators = self._create_voters(panel.annotators, StructuredPrompt(Prompt.load_annotator_prompt(panel.prompt)))
        judge_prompt = StructuredPrompt(Prompt.load_judge_prompt(panel.effective_judge_prompt), is_judge=True)
        judges = self._create_voters(panel.judges, judge_prompt)
        self.protocol = ConsensusProtocol(annotators, judges, panel.seed, config.position_bias)

    def check_models(self) -> None:
        """Read every API key and load every local model, so that a missing one raises before the first call."""
        for client in self._clients.values():
            _ = client.api_key
        for voter in self._local_voters.values():
            _ = voter.scorer

    def label_pairs(self, queue: WorkQueue) -> None:
        """Save a decision for each pair in `queue` or, with a class quota, for each pair that the quota selects."""
        asyncio.run(self._run_with_graceful_shutdown(queue))

    def _create_voter(self, model: str, prompt: StructuredPrompt, repeat_index: int) -> Voter:
        if not is_remote(model):
            return self._get_local_voter(model, self.panel.get_settings(model).prior)
        return RemoteVoter(self._get_client(model), prompt, repeat_index, self.store, self.budget, self.config.batch)

    def _create_voters(self, models: Sequence[str], prompt: StructuredPrompt) -> list[Voter]:
        return [self._create_voter(model, prompt, models[:index].count(model)) for index, model in enumerate(models)]

    def _get_client(self, model: str) -> ModelClient:
        if model not in self._clients:
            extras.require_extra("llm", "A remote model on the panel")
            warn_of_foreign_prompt(model, self.panel.prompt)
            client = self._clients[model] = ModelClient(model, self.panel.get_settings(model), self._limiter)
            if client.price is None and self.config.max_cost is not None:
                raise UsageError(
                    f"{model} has no known price, so --max-cost cannot be enforced. Set its input_price and "
                    "output_price (0 if it is free) in a --panel file."
                )
        return self._clients[model]

    def _get_local_voter(self, model: str, prior: Prior) -> LocalVoter:
        if (model, prior) not in self._local_voters:
            prompt = None if find_encoder_directory(model) else self.panel.prompt

            def load_scorer() -> Scorer:
                return self._scorers.get(model) or load(
                    model, prior=prior, device=self.config.device, threads=self.config.threads, prompt=prompt
                )

            variant = prior + (Prompt.load_annotator_prompt(prompt).template if prompt else "")
            self._local_voters[model, prior] = LocalVoter(model, load_scorer, self.store, variant, self._model_lock)
        return self._local_voters[model, prior]

    async def _run_with_graceful_shutdown(self, queue: WorkQueue) -> None:
        label_task = asyncio.create_task(self._label_rounds(queue))
        try:
            await asyncio.shield(label_task)
        except BaseException:
            self.budget.stop_calls("the run was stopped")
            with suppress(TimeoutError):
                await asyncio.wait_for(self.budget.wait_until_idle(), SHUTDOWN_TIMEOUT_SECONDS)
            raise
        finally:
            other_tasks = asyncio.all_tasks() - {asyncio.current_task()}
            for task in other_tasks:
                task.cancel()
            await asyncio.gather(label_task, *other_tasks, return_exceptions=True)
            for client in self._clients.values():
                await client.close()

    async def _label_rounds(self, queue: WorkQueue) -> None:
        if self.config.until_per_class is None:
            await self._label_rows(queue, range(len(queue)))
            return
        predictor = self._get_local_voter("bundled", Prior.BALANCED) if self.config.choose_candidates else None
        self.quota = ClassQuota(queue, self.config.until_per_class, predictor)
        while not self.budget.stop_reason and (rows := await self.quota.select_next_round()):
            await self._label_rows(queue, rows)
            self.quota.record_round(rows)

    async def _label_rows(self, queue: WorkQueue, rows: Sequence[int]) -> None:
        """Save a decision in `queue` for each of `rows`, repeating passes and flushing voters while votes are pending.

        Live calls need one pass; batches and local models need three.
        """
        voters = dict.fromkeys((*self.protocol.annotators, *self.protocol.judges))
        while rows := await self._run_pass(queue, rows):
            if not any(await asyncio.gather(*(voter.flush_pending() for voter in voters))):
                break

    async def _run_pass(self, queue: WorkQueue, rows: Sequence[int]) -> Sequence[int]:
        """Save a decision in `queue` for each of `rows`, and return the sorted row indexes with a pending vote."""
        pending_rows = array("q")

        async def run_worker(row_iterator: Iterable[int]) -> None:
            for row in row_iterator:
                decision = await self.protocol.decide_label(queue.get_pair(row))
                queue.save_decision(row, decision)
                if decision.is_pending:
                    pending_rows.append(row)
                await asyncio.sleep(0)  # Stored votes never yield, which would block replies and Ctrl-C.

        # Twice as many workers as `concurrency`, so that workers in backoff do not leave the limiter idle.
        remaining_rows = track_progress(rows, "Labelling", len(rows))
        await asyncio.gather(*(run_worker(remaining_rows) for _ in range(min(len(rows), 2 * self.config.concurrency))))
        return array("q", sorted(pending_rows))
