"""The steps that `sidestep summarize` and `sidestep.summarize` share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from sidestep.corpus.summary import warnings
from sidestep.corpus.summary.by import By
from sidestep.corpus.summary.panel import Summary, SummaryPanel
from sidestep.corpus.summary.scores import Source
from sidestep.entities.company_list import CompanyList
from sidestep.errors import SidestepError
from sidestep.records import Topic
from sidestep.scoring.reference_distribution import ReferenceDistribution


@dataclass(frozen=True, slots=True, kw_only=True)
class SummaryOptions:
    """The options of a summary. `watchlist` and `calls` are the paths of a company list and of metadata overrides."""

    by: By = By.CALL
    topics: Sequence[Topic] = ()
    models: Sequence[str] = ()
    watchlist: Path | None = None
    calls: Path | None = None

    @property
    def input_files(self) -> list[Path]:
        """Return the `watchlist` and `calls` paths that are set."""
        return [path for path in (self.watchlist, self.calls) if path]


def run_summary(
    sources: Sequence[Source],
    options: SummaryOptions,
    warn: Callable[[str], object],
    reference: ReferenceDistribution | None = None,
) -> tuple[Summary, SummaryPanel]:
    """Return the summary of `sources` under `options` and its panel, and call `warn` with each warning.

    `reference` overrides the model's bundled reference distribution. Raise `SidestepError` if the panel is empty.
    """
    companies = CompanyList(options.watchlist) if options.watchlist else None
    overrides = None
    if options.calls:  # Importing `inputs` loads the transcript readers.
        from sidestep.inputs.metadata_overrides import MetadataOverrides

        overrides = MetadataOverrides(options.calls, None)
    summary = Summary(
        sources,
        models=options.models,
        company_filter=companies.contains_company if companies else None,
        reference=reference,
        topics=list(dict.fromkeys(options.topics)),
        overrides=overrides,
    )
    name = summary.scores.name
    if (options.topics or options.by is By.TOPIC) and not summary.has_asks:
        raise SidestepError(f"{name}: has no asks, and so no topics. Score it again with a model that supports asks.")
    if options.topics and not len(summary.asks["row"]):
        raise SidestepError(f"{name}: has no ask on {' or '.join(options.topics)}.")

    panel = summary.panel(options.by)
    for warning in (
        *(overrides.format_notes() if overrides else ()),
        *(companies.get_warnings() if companies else ()),
        *warnings.iter_summary_warnings(summary),
        *warnings.iter_panel_warnings(summary, options.by, panel),
    ):
        warn(warning)
    if not len(panel.table):
        reason = warnings.EXCLUSION_REASONS[options.by]
        raise SidestepError(f"{name}: cannot be summarized by {options.by}: its rows have {reason}.")
    return summary, panel
