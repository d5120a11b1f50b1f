"""The export of a review's votes as a gold set."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from sidestep.errors import SidestepError, UsageError
from sidestep.evaluation.predictions import DISPUTED
from sidestep.llm.prompts import NO_QUESTION_LABEL
from sidestep.records import NO_QUESTION, PAIR_COLUMNS, VERDICT_COLUMNS, Label, Pair
from sidestep.review.store import PairVotes
from sidestep.review.tasks import shuffle_ids
from sidestep.tables import build_pair_row
from sidestep.tables.column_names import find_ask_summary_columns, normalize_name
from sidestep.tables.label_columns import GOLD_COLUMNS, LABEL_COLUMNS

EXPORT_COLUMNS = (*PAIR_COLUMNS, "label", "skipped", "decided_by", "adjudicator")

_LABEL_COLUMNS = {
    normalize_name(name)
    for name in (*VERDICT_COLUMNS, *GOLD_COLUMNS, *LABEL_COLUMNS, "input_label", "decided_by", "adjudicator")
}
_VOTE_COLUMN_PATTERN = re.compile(r"label[_ ].+|(annotator|judge)_\d+(_.+)?|shown_first", re.IGNORECASE)


def list_reviewers(votes: Mapping[str, PairVotes]) -> list[str]:
    """Return the sorted names of all reviewers who have a choice in `votes`."""
    return sorted({reviewer for pair_votes in votes.values() for reviewer in pair_votes.choices})


def filter_by_reviewer(reviewer: str, votes: Mapping[str, PairVotes]) -> dict[str, PairVotes]:
    """Return `votes` with only the choices of `reviewer`, and no rulings."""
    if reviewer not in list_reviewers(votes):
        raise UsageError(f"{reviewer!r} has no labels. The reviewers are: {', '.join(list_reviewers(votes))}.")
    return {
        id_: PairVotes({reviewer: pair_votes.choices[reviewer]} if reviewer in pair_votes.choices else {})
        for id_, pair_votes in votes.items()
    }


def sample_balanced_pairs(pairs: Sequence[Pair], votes: Mapping[str, PairVotes]) -> list[Pair]:
    """Return a pseudorandom sample of `pairs`, in order, with each final label in `votes` as frequent as the rarest."""
    order = shuffle_ids(votes)
    by_label = {label: [id_ for id_ in order if votes[id_].outcome[0] == label] for label in Label}
    if missing_labels := [label for label, ids in by_label.items() if not ids]:
        raise SidestepError(f"A balanced set needs every label, but no pair is labelled {' or '.join(missing_labels)}.")
    selected_ids = {id_ for ids in zip(*by_label.values(), strict=False) for id_ in ids}
    return [pair for pair in pairs if pair.id in selected_ids]


def build_rows(pairs: Sequence[Pair], votes: Mapping[str, PairVotes]) -> Iterator[dict[str, Any]]:
    """Yield one row for each of `pairs`, with the final label and each reviewer's label from `votes`.

    The input's label columns are dropped, so that they cannot be mistaken for the reviewers' labels.
    """
    names = list_reviewers(votes)
    for pair in pairs:
        pair_votes = votes[pair.id]
        choice, decided_by = pair_votes.outcome
        skipped = {None: DISPUTED if pair_votes.is_disputed else "not reviewed", NO_QUESTION_LABEL: NO_QUESTION}.get(
            choice
        )
        ask_columns = find_ask_summary_columns(pair.extra)
        extra = {name: cell for name, cell in pair.extra.items() if not (_is_label_column(name) or name in ask_columns)}
        yield {
            **build_pair_row(replace(pair, extra=extra)),
            "label": None if skipped else choice,
            "skipped": skipped,
            "decided_by": decided_by,
            "adjudicator": pair_votes.adjudicator,
            **{f"label_{name}": pair_votes.choices.get(name) for name in names},
        }


def _is_label_column(column: str) -> bool:
    return normalize_name(column) in _LABEL_COLUMNS or _VOTE_COLUMN_PATTERN.fullmatch(column) is not None
