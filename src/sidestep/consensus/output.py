"""The output table of an annotation run: each pair, its label, and every vote."""

from typing import Any

from sidestep import tables
from sidestep.consensus.decisions import Decision
from sidestep.consensus.panel import Panel
from sidestep.evaluation.predictions import UNRESOLVED
from sidestep.llm.structured_output import Vote, split_vote_label
from sidestep.records import PAIR_COLUMNS, VERDICT_COLUMNS, Pair, Verdict

_OUTCOME_COLUMNS = ("label", "skipped", "decided_by", "tactic", "evidence")
_EMPTY_VOTE = Vote()
_VOTE_LABELS = {"": "Vote", "_model": "Model", "_reason": "Stated reason", "_failure": "Cause of the failure"}


class AnnotationTable:
    """The columns and rows for one panel. Each voter has a label, a model, a reason and a failure column."""

    def __init__(self, panel: Panel) -> None:
        self._models = {name.lower().replace(" ", "_"): model for name, model in panel.voter_models.items()}
        details = (f"{voter}_{detail}" for voter in self._models for detail in ("model", "reason", "failure"))
        self.columns = (*PAIR_COLUMNS, *_OUTCOME_COLUMNS, *self._models, "shown_first", *details)
        self._reserved_columns = (*self.columns, *VERDICT_COLUMNS)
        self.variable_labels = {
            voter + suffix: f"{text} of {voter}" for voter in self._models for suffix, text in _VOTE_LABELS.items()
        }

    def build_row(self, pair: Pair, decision: Decision) -> dict[str, Any]:
        """Return the output row for `pair` and its `decision`: `columns` first, then the input's extra columns."""
        row = dict.fromkeys(self.columns) | tables.build_pair_row(pair, self._reserved_columns)
        row |= _build_outcome_cells(pair, decision)
        votes = iter((*decision.annotators, *decision.judges))
        for voter, model in self._models.items():
            vote = next(votes, _EMPTY_VOTE)
            row[voter] = vote.label
            row[f"{voter}_model"] = model
            row[f"{voter}_reason"] = vote.reason
            row[f"{voter}_failure"] = vote.failure and vote.cause
        if decision.shown_first is not None and decision.judges:
            row["shown_first"] = f"annotator_{decision.shown_first + 1}"
        return row


def _build_outcome_cells(pair: Pair, decision: Decision) -> dict[str, Any]:
    """Return the values of the outcome columns for `decision` on `pair`, by column name.

    `tactic` and `evidence` come from the first annotator that voted for the final label and provided a value.
    """
    if decision.label is None:
        return {"skipped": Verdict.from_failure(pair, "", decision.failure).skipped if decision.failure else UNRESOLVED}
    label, skipped = split_vote_label(decision.label)
    winning_votes = [vote for vote in decision.annotators if vote.label == label]
    return {
        "label": label and label.value,
        "skipped": skipped,
        "decided_by": decision.decided_by,
        "tactic": next((vote.tactic.value for vote in winning_votes if vote.tactic), None),
        "evidence": next((vote.quote for vote in winning_votes if vote.quote), None),
    }
