"""Summary tables with one row per call, company, period, executive, analyst or topic."""

from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa

from sidestep.corpus.summary import aggregates, ask_metrics, ask_subsets, speakers
from sidestep.corpus.summary.aggregates import Grouping, MetricColumns
from sidestep.corpus.summary.by import By
from sidestep.corpus.summary.call_deduplication import MergedCall, iter_company_histories
from sidestep.corpus.summary.columns import MISSING_CODE, TOPICS, Codes
from sidestep.corpus.summary.panel_table import build_panel_table, collect_company_extras
from sidestep.corpus.summary.scores import ScoreTable, Source, load_scores
from sidestep.corpus.summary.selection import Selection, select_rows
from sidestep.records import CALL_COLUMNS, CallMetadata, Topic, Verdict
from sidestep.scoring.encoder.manifest import get_bundled_reference
from sidestep.scoring.reference_distribution import MIN_QUESTIONS, ReferenceDistribution
from sidestep.stats.metrics import Floats, divide_or_nan
from sidestep.tables.output_columns import build_verdict_batches
from sidestep.tables.table_stream import Row

if TYPE_CHECKING:
    from sidestep.inputs.metadata_overrides import MetadataOverrides

_NAME_COLUMNS = ("company", "ticker")
_LATEST_CALL_COLUMNS = ("date", "year", "quarter")


@dataclass(frozen=True, slots=True)
class SummaryPanel:
    """A summary table, with indices into the scores that it aggregates."""

    table: pa.Table
    excluded_rows: Codes
    """The indices of the score rows that belong to no row of `table`."""
    call_indices: list[int]
    """The index of one call for each row of `table`; for a company, the latest."""
    rows: Grouping
    """The score rows that count for each row of `table`."""
    asks: Grouping
    """The asks that count for each row of `table`."""


class Summary:
    """One model's scores, deduplicated by call, from which `panel` builds summary tables.

    With `topics`, `rows` and `asks` hold only the asks on those topics, and their questions.
    """

    def __init__(
        self,
        sources: Sequence[Source],
        *,
        models: Sequence[str] = (),
        company_filter: Callable[[CallMetadata], bool] | None = None,
        reference: ReferenceDistribution | None = None,
        topics: Collection[Topic] = (),
        overrides: MetadataOverrides | None = None,
    ) -> None:
        self.selection: Selection = select_rows(load_scores(sources, overrides), models, company_filter)
        self.model = self.selection.model
        self.calls = self.selection.calls
        self.histories = list(iter_company_histories(self.calls))
        self.topics = topics
        self.has_asks = bool(self.selection.scores.rows["has_asks"].any())
        self.scores = ask_subsets.filter_topics(self.selection.scores, topics) if topics else self.selection.scores
        self.rows, self.asks = self.scores.rows, self.scores.asks
        self._model_reference = reference or get_bundled_reference(self.model)
        self.reference = None if topics else self._model_reference  # Its percentiles are those of whole calls.
        self.topic_rates = self._model_reference.topics if self._model_reference else {}

    @classmethod
    def from_verdicts(cls, verdicts: Sequence[Verdict], reference: ReferenceDistribution | None = None) -> Self:
        """Return a summary of one run's `verdicts`, pooling both models if the run was escalated.

        `reference` overrides the model's bundled reference distribution.
        """
        source = Source.from_batches("the scores", build_verdict_batches(verdicts))
        return cls([source], models=list(dict.fromkeys(verdict.model for verdict in verdicts)), reference=reference)

    def panel(self, by: By) -> SummaryPanel:
        """Return the table grouped by `by`. Calls and periods are in chronological order, all others by rank."""
        return {
            By.CALL: self._build_call_panel,
            By.COMPANY: self._build_company_panel,
            By.PERIOD: self._build_period_panel,
            By.EXECUTIVE: self._build_executive_panel,
            By.ANALYST: self._build_analyst_panel,
            By.TOPIC: self._build_topic_panel,
        }[by]()

    def compute_overall_metrics(self) -> dict[str, Any]:
        """Return the metrics of all rows as a single group."""
        single_group = Grouping.from_group_indices(np.zeros(len(self.rows["call"]), np.int32), 1)
        return {name: values.item() for name, values in aggregates.compute_metrics(self.rows, single_group).items()}

    def _build_call_panel(self) -> SummaryPanel:
        identified = {index: call for index, call in enumerate(self.calls) if call.is_identified}
        indices = list(identified)
        grouping, _ = self._group_calls([index if index in identified else None for index in range(len(self.calls))])
        keys = [call.get_fields(CALL_COLUMNS) | self._get_company_columns(call) for call in identified.values()]
        metrics = self._compute_metrics(self.scores, grouping, speakers.encode_analyst_spellings(self.scores), indices)
        del metrics["calls"]
        if self.reference:
            percentiles = [
                self.reference.compute_percentile(mean, count) if count >= MIN_QUESTIONS else np.nan
                for mean, count in zip(metrics["evasion"].tolist(), metrics["questions"].tolist(), strict=True)
            ]
            metrics["percentile"] = np.array(percentiles)
        extras = [dict(call.metadata.extra) for call in identified.values()]
        return self._assemble_panel(grouping, indices, keys, metrics, extras, ranked=False)

    def _build_company_panel(self) -> SummaryPanel:
        grouping, members = self._group_calls([call.company for call in self.calls])
        latest_by_company = {self.calls[history[-1]].company: history[-1] for history in self.histories}
        latest = [latest_by_company.get(self.calls[indices[0]].company, indices[-1]) for indices in members]
        calls = (self.calls[index] for index in latest)
        keys = [self._get_company_columns(call) | call.get_fields(_LATEST_CALL_COLUMNS, "latest_") for call in calls]
        metrics = self._compute_metrics(self.scores, grouping, self._analysts[0], latest)
        question_counts, evasion_totals, _ = self._call_sums[:, latest]
        metrics["evasion_latest"] = divide_or_nan(evasion_totals, question_counts)
        return self._assemble_panel(grouping, latest, keys, metrics, collect_company_extras(self.calls, members))

    def _build_period_panel(self) -> SummaryPanel:
        periods = [call.period if call.company else None for call in self.calls]
        grouping, members = self._group_calls(periods, order=sorted(set(filter(None, periods))))
        first_calls = [indices[0] for indices in members]
        keys = [self.calls[index].get_fields(("year", "quarter")) for index in first_calls]
        metrics = self._compute_metrics(self.scores, grouping, self._analysts[0])
        return self._assemble_panel(grouping, first_calls, keys, metrics, ranked=False)

    def _build_executive_panel(self) -> SummaryPanel:
        attribution = speakers.attribute_to_executives(self.scores, self._company_indices)
        calls = self._find_last_calls(attribution.rows)
        keys = [
            {"executive": name} | self._get_company_columns(self.calls[call])
            for name, call in zip(attribution.names, calls, strict=True)
        ]
        scores, grouping = ask_subsets.split_by_group(self.scores, attribution.rows, attribution.asks)
        metrics = self._compute_metrics(scores, grouping, self._analysts[0][attribution.rows.members])
        return self._assemble_panel(attribution.rows, calls, keys, metrics, asks=attribution.asks)

    def _build_analyst_panel(self) -> SummaryPanel:
        analysts, names = self._analysts
        grouping = Grouping.from_group_indices(analysts, len(names))
        firms = speakers.find_most_frequent_firms(self.scores, grouping)
        keys = [{"analyst": name, "analyst_firm": firm} for name, firm in zip(names, firms, strict=True)]
        metrics = self._compute_metrics(self.scores, grouping, analysts)
        del metrics["analysts"]
        return self._assemble_panel(grouping, self._find_last_calls(grouping), keys, metrics)

    def _build_topic_panel(self) -> SummaryPanel:
        codes = self.asks["topic"]
        present_codes = np.unique(codes[codes != MISSING_CODE])
        topics = [TOPICS[code] for code in present_codes.tolist()]
        groups = np.where(codes == MISSING_CODE, MISSING_CODE, np.searchsorted(present_codes, codes))
        asks = Grouping.from_group_indices(groups, len(topics))
        metrics = ask_metrics.compute_topic_metrics(self.scores, asks)
        if self.topic_rates:
            metrics["reference_share_not_answered"] = ask_metrics.get_reference_shares(self.topic_rates, topics)
        rows = Grouping.from_pairs(self.asks["row"], groups, len(topics))
        keys = [{"topic": str(topic)} for topic in topics]
        panel = self._assemble_panel(rows, self._find_last_calls(rows), keys, metrics, asks=asks)
        is_labelled = self.rows["label"][panel.excluded_rows] != MISSING_CODE
        return replace(panel, excluded_rows=panel.excluded_rows[is_labelled])

    @cached_property
    def _call_sums(self) -> Floats:
        return aggregates.sum_evasion(self.rows, Grouping.from_group_indices(self.rows["call"], len(self.calls)))

    @cached_property
    def _changes(self) -> MetricColumns:
        return aggregates.compute_changes(self._call_sums, self.histories)

    @cached_property
    def _company_indices(self) -> Codes:
        """Return a company index for each of `self.calls`. A call of an unknown company gets a unique index."""
        indices: dict[Hashable, int] = {}
        return np.array([indices.setdefault(call.company or index, index) for index, call in enumerate(self.calls)])

    @cached_property
    def _analysts(self) -> tuple[Codes, list[str]]:
        return speakers.identify_analysts(self.scores, self._company_indices)

    @cached_property
    def _latest_names(self) -> dict[str | None, Row]:
        """Return the latest non-empty company name and ticker in `self.calls`, by company key."""
        names: dict[str | None, Row] = {}
        for call in (call for call in self.calls if call.company):
            names.setdefault(call.company, {}).update(_get_stated_names(call))
        return names

    def _get_company_columns(self, call: MergedCall) -> Row:
        names = dict.fromkeys(_NAME_COLUMNS) | self._latest_names.get(call.company, {}) | _get_stated_names(call)
        return {"company_key": call.company} | names

    def _group_calls(
        self, keys: Sequence[Hashable | None], order: Sequence[Hashable] = ()
    ) -> tuple[Grouping, list[list[int]]]:
        """Group rows by their call's entry in `keys`. Return the grouping and the call indices of each group."""
        members: dict[Hashable, list[int]] = {key: [] for key in order}
        for index, key in enumerate(keys):
            if key is not None:
                members.setdefault(key, []).append(index)
        group_indices = {key: group for group, key in enumerate(members)}
        groups = np.array([group_indices.get(key, MISSING_CODE) for key in keys], np.int32)
        return Grouping.from_group_indices(groups[self.rows["call"]], len(members)), list(members.values())

    def _find_last_calls(self, grouping: Grouping) -> list[int]:
        calls = np.zeros(grouping.size, np.int32)
        np.maximum.at(calls, grouping.groups, self.rows["call"][grouping.members])
        return list(calls.tolist())

    def _compute_metrics(
        self, scores: ScoreTable, grouping: Grouping, analysts: Codes, calls: list[int] | None = None
    ) -> MetricColumns:
        """Return the metric columns of `scores` for each group in `grouping`.

        `analysts` has a code per row. A group's `change` is that of its call index in `calls`, or the mean over its
        rows if `calls` is None.
        """
        metrics = aggregates.compute_metrics(scores.rows, grouping)
        if calls is None:
            metrics["change"] = aggregates.compute_mean_change(scores.rows, grouping, self._changes["evasion_earlier"])
        else:
            metrics |= {name: values[calls] for name, values in self._changes.items()}
        scored = grouping.filter_rows(scores.rows["label"] != MISSING_CODE)
        metrics["analysts"] = np.ma.masked_equal(scored.count_distinct(analysts), 0)
        if self.has_asks:
            metrics |= ask_metrics.compute_ask_metrics(scores, grouping, self._model_reference)
        return metrics

    def _assemble_panel(
        self,
        grouping: Grouping,
        calls: list[int],
        keys: Sequence[Row],
        metrics: MetricColumns,
        extras: Sequence[Row] = (),
        *,
        asks: Grouping | None = None,
        ranked: bool = True,
    ) -> SummaryPanel:
        order = np.argsort(metrics["rank"], kind="stable") if ranked else np.arange(len(keys))
        is_excluded = np.ones(len(self.rows["call"]), bool)
        is_excluded[grouping.members] = False
        return SummaryPanel(
            build_panel_table(keys, metrics, self.model, extras).take(order),
            np.flatnonzero(is_excluded),
            [calls[row] for row in order],
            grouping.renumber_groups(order.argsort(), len(keys)),
            (asks or grouping.take_rows(self.asks["row"])).renumber_groups(order.argsort(), len(keys)),
        )


def _get_stated_names(call: MergedCall) -> Row:
    return {column: value for column in _NAME_COLUMNS if (value := getattr(call.metadata, column))}
