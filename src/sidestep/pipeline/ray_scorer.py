"""A scorer that distributes pairs over a Ray cluster with Ray Data.

Only the model runs on the workers. Reading, checkpointing and writing stay in the driver process, so the output is
the same as without Ray and the workers need no access to the files.
"""

import logging
import math
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from itertools import islice
from pathlib import Path
from unittest.mock import patch

import pyarrow as pa

from sidestep import extras
from sidestep.errors import SidestepError, UsageError
from sidestep.pipeline.serialization import deserialize_verdicts, serialize_verdicts
from sidestep.records import Pair, Verdict, to_columns
from sidestep.scoring import loader
from sidestep.scoring.scorer import Scorer, ScorerInfo, ScorerOptions, get_scorer_info
from sidestep.tables.arrow import build_record_batch
from sidestep.tables.nested import parse_records

MAX_PAIRS_IN_FLIGHT = 500_000
"""The maximum number of pairs in the cluster, and in the driver's memory. It also limits Ray tasks to about 2,000."""

_MAX_BLOCK_SIZE = {"CPU": 256, "GPU": 8192}
_MIN_BLOCKS_PER_WORKER = 8  # Balances the load in a small job.
_WORKER_COLUMNS = ("question", "answer", "respondents", "answer_turns")
"""The fields of a pair that a scorer reads. The last two determine each ask's `respondent`."""


class ScorerActor:
    """A Ray actor with one copy of the model. Ray restarts a dead actor and reassigns its blocks."""

    def __init__(self, model: str, options: ScorerOptions) -> None:
        self.scorer = loader.load(model, **asdict(options))

    def __call__(self, block: pa.Table) -> pa.Table:
        rows = block.to_pylist()
        pairs = (Pair(**row | {"answer_turns": parse_records("answer_turns", row["answer_turns"])}) for row in rows)
        return pa.table({"verdicts": [serialize_verdicts(list(self.scorer.score(pairs)))]})


def _load_scorer_info(model: str, options: ScorerOptions) -> ScorerInfo:
    return get_scorer_info(ScorerActor(model, options).scorer)


class RayScorer(Scorer):
    """A scorer with one worker per GPU, or per `options.threads` cores, of the connected cluster."""

    def __init__(self, model: str, options: ScorerOptions) -> None:
        import ray

        self._model = str(Path(model).resolve()) if Path(model).is_dir() else model
        prompt = Path(options.prompt).resolve() if options.prompt and Path(options.prompt).is_file() else options.prompt
        self._options = replace(options, threads=options.threads or 1, prompt=prompt)
        self._resource, self._units_per_worker = (
            ("CPU", options.threads or 1) if options.device == "cpu" else ("GPU", 1)
        )
        self._worker_resources = {"num_cpus": self._units_per_worker} if self._resource == "CPU" else {"num_gpus": 1}
        if not self._count_workers():
            raise SidestepError(
                f"A worker needs {self._units_per_worker} {self._resource}, and no node of the Ray cluster has that."
            )
        with _translate_ray_errors():  # In an actor pool, a model that fails to load would hang instead of raising.
            load_info = ray.remote(max_calls=1, **self._worker_resources)(_load_scorer_info)
            info: ScorerInfo = ray.get(load_info.remote(self._model, self._options))
        self.name, self.reference, self.supports_asks = info.name, info.reference, info.supports_asks

    def _count_workers(self) -> int:
        import ray

        nodes = (node["Resources"] for node in ray.nodes() if node["Alive"])
        return sum(int(node.get(self._resource, 0) // self._units_per_worker) for node in nodes)

    def score(self, pairs: Iterable[Pair]) -> Iterator[Verdict]:
        """Yield one verdict for each of `pairs`, in order. A new cluster node is used starting with the next batch."""
        remaining = iter(pairs)
        while batch := list(islice(remaining, MAX_PAIRS_IN_FLIGHT)):
            with _translate_ray_errors():
                yield from self._score_batch(batch)
            batch.clear()

    def _score_batch(self, pairs: list[Pair]) -> Iterator[Verdict]:
        import ray

        worker_count = max(self._count_workers(), 1)
        block_size = min(math.ceil(len(pairs) / worker_count / _MIN_BLOCKS_PER_WORKER), _MAX_BLOCK_SIZE[self._resource])
        blocks = [pairs[start : start + block_size] for start in range(0, len(pairs), block_size)]
        scored = ray.data.from_arrow_refs([ray.put(_build_block_table(block)) for block in blocks]).map_batches(
            ScorerActor,
            fn_constructor_args=(self._model, self._options),
            compute=ray.data.ActorPoolStrategy(size=min(worker_count, len(blocks))),
            batch_size=block_size,
            batch_format="pyarrow",
            **self._worker_resources,
        )
        results = scored.iter_batches(batch_size=1, batch_format="pyarrow", prefetch_batches=0)
        for result, block in zip(results, blocks, strict=True):
            yield from deserialize_verdicts(result["verdicts"][0].as_py(), block)


def _build_block_table(pairs: list[Pair]) -> pa.Table:
    return pa.Table.from_batches([build_record_batch(to_columns(pairs, _WORKER_COLUMNS), _WORKER_COLUMNS)])


@contextmanager
def _translate_ray_errors() -> Iterator[None]:
    from ray.exceptions import RayError

    try:
        yield
    except RayError as error:
        cause = getattr(error, "cause", error)
        if isinstance(cause, SidestepError):
            raise type(cause)(f"On a Ray worker: {cause}") from error
        raise SidestepError(f"The Ray job failed: {str(cause).strip().splitlines()[-1]}") from error


@contextmanager
def open_ray_scorer(address: str, model: str, options: ScorerOptions) -> Iterator[RayScorer]:
    """Connect to the Ray cluster at `address`, and yield a `RayScorer` for `model` and `options`.

    `address` is `HOST:PORT`, `auto`, or `local` to start a cluster.
    """
    if loader.is_remote(model):
        raise UsageError(f"--ray requires a local model, got the remote model {model}.")
    if "://" in address:
        raise UsageError(f"--ray does not support Ray Client addresses, got {address}. Use --ray auto on a node.")
    if options.device not in ("cpu", "cuda"):
        raise UsageError(f"--device must be cpu or cuda with --ray, which assigns the GPUs, got {options.device}.")
    extras.require_extra("ray", "--ray")
    _connect_to_cluster(address)
    import ray

    try:
        yield RayScorer(model, options)
    finally:
        ray.shutdown()


def _connect_to_cluster(address: str) -> None:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")
    if address == "local":
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # Bind to loopback on every OS.
    import ray.data

    try:
        # A new cluster's API server queries cloud metadata services, even with usage statistics off.
        with patch("ray._private.node.Node.start_api_server"):
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise SidestepError(f"Cannot connect to the Ray cluster at {address}: {error}") from error
    context = ray.data.DataContext.get_current()
    context.execution_options.preserve_order = True
    context.enable_progress_bars = False
    context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.ERROR)
