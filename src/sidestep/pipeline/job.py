"""Assembly of a scoring job: the scorer, escalation, Ray, the checkpoint and progress reporting."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from sidestep.errors import UsageError
from sidestep.io.locks import lock_output
from sidestep.pipeline.progress import JobProgress, score_with_progress
from sidestep.records import Level, Pair, Verdict
from sidestep.scoring import Scorer, ScorerOptions, get_scorer_info, loader
from sidestep.scoring.escalation import DEFAULT_THRESHOLD, EscalatingScorer
from sidestep.tables import check_level, is_file_output

if TYPE_CHECKING:
    from sidestep.pipeline.resume import ResumableScorer


@dataclass(frozen=True, slots=True)
class ScorerConfig:
    """The `model` of a job, with an optional `escalation_model` and the address of a Ray cluster to run on."""

    model: str | Path
    options: ScorerOptions
    escalation_model: str | None = None
    escalation_threshold: float = DEFAULT_THRESHOLD
    ray_address: str | None = None

    def __post_init__(self) -> None:
        if self.escalation_model and loader.is_remote(self.model):
            raise UsageError(f"--escalate requires a local --model, got the remote model {self.model}.")
        if self.escalation_threshold != DEFAULT_THRESHOLD and not self.escalation_model:
            raise UsageError("--escalate-below requires --escalate MODEL.")


@dataclass(frozen=True, slots=True)
class ScoringJob:
    """A loaded `scorer`, with its `escalation` stage and its `resumable` wrapper if the job has them."""

    scorer: Scorer
    escalation: EscalatingScorer | None
    resumable: ResumableScorer | None

    @property
    def resumed_count(self) -> int:
        """The number of verdicts restored from a checkpoint."""
        return self.resumable.resumed_count if self.resumable else 0

    def score_pairs(self, pairs: Iterable[Pair], get_input_progress: Callable[[], float]) -> Iterator[Verdict]:
        """Yield the verdicts for `pairs`, reporting progress. `get_input_progress` returns the fraction read."""
        progress = JobProgress(get_input_progress, self.resumed_count)
        return score_with_progress(self.resumable or self.scorer, pairs, progress)


@contextmanager
def open_scoring_job(
    config: ScorerConfig,
    output: Path | None = None,
    input_files: Sequence[str | Path] = (),
    *,
    level: Level = Level.PAIR,
    restart: bool = False,
) -> Iterator[ScoringJob]:
    """Load the scorer in `config`, check that it supports `level`, and yield the job.

    If `output` is a file, it is locked and the job is checkpointed until the block, which must write it, succeeds.
    `restart` discards an existing checkpoint.
    """
    with ExitStack() as stack:
        escalation = resumable = None
        if config.ray_address:
            from sidestep.pipeline.ray_scorer import open_ray_scorer

            scorer: Scorer = stack.enter_context(open_ray_scorer(config.ray_address, str(config.model), config.options))
        else:
            scorer = loader.load(config.model, **asdict(config.options))
        if config.escalation_model:
            expert = loader.load(config.escalation_model, prompt=config.options.prompt)
            scorer = escalation = EscalatingScorer(scorer, expert, config.escalation_threshold)
        check_level(level, model=scorer.name, supports_asks=get_scorer_info(scorer).supports_asks)
        if is_file_output(output):
            from sidestep.pipeline.resume import build_job_settings, open_resumable_scorer

            stack.enter_context(lock_output(output))
            settings = build_job_settings(scorer, str(config.model), config.options, input_files)
            settings["--escalate-below"] = config.escalation_threshold
            resumable = stack.enter_context(open_resumable_scorer(scorer, output, settings, restart=restart))
        yield ScoringJob(scorer, escalation, resumable)
