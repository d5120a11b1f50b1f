"""Each reviewer's queue of pairs. It is derived from the stored votes alone, so a review can resume."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from hashlib import blake2b

from sidestep.llm.prompts import NO_QUESTION_LABEL
from sidestep.records import Label
from sidestep.review.store import PairVotes

CHOICES = (*(label.value for label in Label), NO_QUESTION_LABEL)
DEFAULT_SUBSET_SIZE = 100
"""The size of the paper's balanced subset."""


class ReviewTask(StrEnum):
    """The kind of labelling that a reviewer does."""

    LABEL = "label"
    SECOND = "second"
    ADJUDICATE = "adjudicate"


@dataclass(frozen=True, slots=True)
class QueueItem:
    """A queued pair with the reviewer's current `choice`. `disputed` is set only for an adjudicator."""

    id: str
    choice: str | None
    disputed: Sequence[str] = ()


def build_queue(
    task: ReviewTask, reviewer: str, votes: Mapping[str, PairVotes], subset_size: int = DEFAULT_SUBSET_SIZE
) -> list[QueueItem]:
    """Return the queue of `reviewer` for `task`, given `votes`: finished items, oldest first, then unfinished ones.

    Unfinished items are shuffled, because file order can reveal the labels. `subset_size` is the sample size for
    `ReviewTask.SECOND`.
    """
    if task is ReviewTask.ADJUDICATE:
        ids = shuffle_ids(id_ for id_, pair_votes in votes.items() if pair_votes.allows_ruling_by(reviewer))
        ids.sort(key=lambda id_: votes[id_].ruling_index if votes[id_].ruling else math.inf)
        return [
            QueueItem(id_, votes[id_].ruling, sorted(votes[id_].choices.values(), key=CHOICES.index)) for id_ in ids
        ]
    if task is ReviewTask.SECOND:
        ids = shuffle_ids(_select_second_opinions(reviewer, votes, subset_size), reviewer)
    else:
        # Unlabelled pairs come first, so that several reviewers cover the set sooner.
        ids = sorted(shuffle_ids(votes, reviewer), key=lambda id_: bool(votes[id_].choices.keys() - {reviewer}))
    ids.sort(key=lambda id_: (reviewer not in votes[id_].choices, votes[id_].choice_indexes.get(reviewer, 0)))
    return [QueueItem(id_, votes[id_].choices.get(reviewer)) for id_ in ids]


def shuffle_ids(ids: Iterable[str], seed: str = "") -> list[str]:
    """Return `ids` sorted by a hash of `seed` and each id, so that two ids' order is independent of the others."""
    return sorted(ids, key=lambda id_: hash_id(seed + id_))


def hash_id(id_: str) -> str:
    """Return the hexadecimal BLAKE2b digest of `id_`, for use as an opaque key."""
    return blake2b(id_.encode(errors="replace"), digest_size=10).hexdigest()


def _select_second_opinions(reviewer: str, votes: Mapping[str, PairVotes], size: int) -> list[str]:
    """Return the ids in `votes` for `reviewer` to label, among the pairs that another reviewer labelled first.

    The result has all those that `reviewer` finished, and more up to a quota of a third of `size` per label. Each label
    has its own quota, so further labels in the first pass never shrink the selection.
    """
    quotas: dict[str, int] = {label: len(range(index, size, len(Label))) for index, label in enumerate(Label)}
    selected = []
    for id_ in sorted(shuffle_ids(votes), key=lambda id_: reviewer not in votes[id_].choices):
        first_reviewer, choice = next(iter(votes[id_].choices.items()), (reviewer, ""))
        if first_reviewer != reviewer and (reviewer in votes[id_].choices or quotas.get(choice, 0) > 0):
            quotas[choice] = quotas.get(choice, 0) - 1
            selected.append(id_)
    return selected
