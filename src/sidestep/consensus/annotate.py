"""The entry points of an annotation job: label pairs and write the table, or estimate the cost."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from sidestep import tables
from sidestep.consensus.cost_estimate import CostEstimate, estimate_cost
from sidestep.consensus.output import AnnotationTable
from sidestep.consensus.panel import Panel
from sidestep.consensus.run_config import RunConfig
from sidestep.consensus.run_statistics import RunStatistics
from sidestep.consensus.runner import ConsensusRunner
from sidestep.consensus.voters.reply_store import ReplyStore
from sidestep.consensus.work_queue import WorkQueue
from sidestep.records import Label, Pair
from sidestep.scoring import Scorer


@dataclass(frozen=True, slots=True)
class AnnotationResult:
    """The statistics of a run. `shortfall` is the number of pairs that each class lacks to reach its quota."""

    statistics: RunStatistics
    input_pair_count: int
    new_call_count: int
    new_cost: float
    stop_reason: str | None
    """Why the run stopped making calls, or None if it completed."""
    shortfall: dict[Label, int]


def annotate_pairs(
    pairs: Iterable[Pair],
    panel: Panel,
    config: RunConfig,
    store_path: Path | None,
    output: Path | None,
    format: str | None = None,
    *,
    scorers: Mapping[str, Scorer] | None = None,
) -> AnnotationResult:
    """Label `pairs` with `panel`, write one row per submitted pair to `output`, and return the run's statistics.

    Only replies that are not in the store at `store_path` are requested. `scorers` maps model names in `panel` to
    custom scorers, whose verdicts are stored under those names.
    """
    with closing(WorkQueue(pairs)) as queue, closing(ReplyStore(store_path)) as store:
        runner = ConsensusRunner(panel, config, store, scorers)
        runner.check_models()
        runner.label_pairs(queue)
        statistics, table = RunStatistics(panel), AnnotationTable(panel)

        def iter_rows() -> Iterator[dict[str, Any]]:
            for pair, decision in queue.iter_decisions():
                statistics.add_decision(pair, decision)
                yield table.build_row(pair, decision)

        models = " + ".join(dict.fromkeys(panel.voter_models.values()))
        provenance = tables.Provenance("annotate", models, asdict(config), table.variable_labels)
        tables.write_rows(iter_rows(), table.columns, output, format, provenance=provenance)
        call_count, cost = store.get_run_usage({*panel.annotators, *panel.judges})
        shortfall = runner.quota.shortfall if runner.quota else {}
        return AnnotationResult(statistics, len(queue), call_count, cost, runner.budget.stop_reason, shortfall)


def estimate_annotation_cost(
    pairs: Iterable[Pair], panel: Panel, config: RunConfig, store_path: Path | None
) -> CostEstimate:
    """Return the estimated calls and cost of `annotate_pairs` for `pairs`, `panel` and `config`.

    Replies in the store at `store_path` are excluded. No API key is needed and no file is created.
    """
    existing_path = store_path if store_path and store_path.exists() else None
    with closing(WorkQueue(pairs)) as queue, closing(ReplyStore(existing_path)) as store:
        return estimate_cost(ConsensusRunner(panel, config, store), queue)
