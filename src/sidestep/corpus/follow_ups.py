"""The rule that links an open ask to its repetition in the same analyst's next question.

For verdicts, call `link_verdicts`. For a large table, call `encode_asks` on each batch, concatenate the results and
call `link_follow_ups` once. The order of the pairs does not matter.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sidestep.corpus.content_terms import extract_terms
from sidestep.records import AskStatus, Topic, Verdict

NO_REPEAT = -1
MIN_SHARED_TERMS = 3
"""The content words that two asks must share. Most follow-ups on the same topic are different questions."""

type AskKeys = NDArray[np.void]

_KEY_TYPE = np.dtype(
    [("pair", np.int64), ("follows", np.int64), ("topic", np.int8), ("is_open", np.bool_), ("text", object)]
)
_TOPIC_CODES: dict[str | None, int] = {topic: code for code, topic in enumerate(Topic, start=1)}


@dataclass(frozen=True, slots=True)
class FollowUps:
    """Arrays with one element per ask, in the order of the keys."""

    repeat: NDArray[np.intp]
    """The index of the ask that repeats this open ask, or `NO_REPEAT`."""
    is_answered_later: NDArray[np.bool_]
    """Whether this ask was open, and a repetition of it (or of that repetition) was answered."""
    is_open: NDArray[np.bool_]
    """Whether the ask is `partial` or `unanswered`, and was not answered later."""


def encode_asks(
    pair_ids: Iterable[str | None],
    follows: Iterable[str | None],
    texts: Iterable[str | None],
    topics: Iterable[str | None],
    statuses: Iterable[str],
) -> AskKeys:
    """Return an opaque key per ask for `link_follow_ups`, valid only within this process.

    `pair_ids`, `follows` (the previous pair's id), `texts`, `topics` and `statuses` have one element per ask. All asks
    of one pair must be in the same batch.
    """
    rows = (
        (hash(pair_id or ""), hash(previous_id or ""), _TOPIC_CODES.get(topic, 0), status != AskStatus.ANSWERED, text)
        for pair_id, previous_id, text, topic, status in zip(pair_ids, follows, texts, topics, statuses, strict=True)
    )
    keys = np.fromiter(rows, _KEY_TYPE)  # The hash of "" is 0, so 0 means missing in every field.
    # To bound memory, drop the text of an answered ask unless the previous pair may have an open ask.
    answered_pairs = np.setdiff1d(keys["pair"], keys["pair"][keys["is_open"]])
    keys["text"][~keys["is_open"] & np.isin(keys["follows"], np.append(answered_pairs, 0))] = None
    return keys


def link_follow_ups(keys: AskKeys, calls: NDArray[np.integer[Any]] | None = None) -> FollowUps:
    """Link each open ask in `keys` to its repetition, and return the links and resulting open flags as `FollowUps`.

    A repetition is an ask in the following pair with the same topic and shared content words. If that pair has several,
    an open one is preferred, so that an answer to only one of them does not close the ask. `calls` has a call index per
    ask, and is required if ids recur between calls.
    """
    calls = np.zeros(len(keys), np.int8) if calls is None else calls
    has_topic = keys["topic"] != 0
    candidates: dict[tuple[int, int, int], list[int]] = {}
    for index, key in _iter_keys(has_topic & (keys["follows"] != 0), calls, keys["follows"], keys["topic"]):
        candidates.setdefault(key, []).append(index)
    is_open, texts = keys["is_open"], keys["text"]
    repeat = np.full(len(keys), NO_REPEAT, np.intp)
    for index, key in _iter_keys(has_topic & is_open, calls, keys["pair"], keys["topic"]):
        matches = (
            candidate for candidate in candidates.get(key, ()) if _has_shared_terms(texts[index], texts[candidate])
        )
        repeat[index] = max(matches, key=is_open.__getitem__, default=NO_REPEAT)

    linked = np.flatnonzero(repeat != NO_REPEAT)
    remains_open = is_open.copy()
    while (is_closed := remains_open[linked] & ~remains_open[repeat[linked]]).any():
        remains_open[linked[is_closed]] = False
    return FollowUps(repeat, is_open & ~remains_open, remains_open)


def link_verdicts(verdicts: Sequence[Verdict]) -> FollowUps:
    """Return the links among the asks of `verdicts`, indexed in the order of the verdicts and then of their asks."""
    pairs = [verdict.pair for verdict in verdicts for _ in verdict.asks]
    asks = [ask for verdict in verdicts for ask in verdict.asks]
    keys = encode_asks(
        (pair.id for pair in pairs),
        (pair.follows for pair in pairs),
        (ask.text for ask in asks),
        (ask.topic for ask in asks),
        (ask.status for ask in asks),
    )
    return link_follow_ups(keys, np.fromiter((hash((pair.source, pair.call_id)) for pair in pairs), np.int64))


def _has_shared_terms(first: str | None, second: str | None) -> bool:
    """Return whether the texts `first` and `second` share at least `MIN_SHARED_TERMS` terms.

    If one has fewer terms, all of them must be shared. A text without terms never matches.
    """
    first_terms, second_terms = extract_terms(first or ""), extract_terms(second or "")
    return 0 < min(MIN_SHARED_TERMS, len(first_terms), len(second_terms)) <= len(first_terms & second_terms)


def _iter_keys(mask: NDArray[np.bool_], *columns: NDArray[Any]) -> Iterable[tuple[int, Any]]:
    """Yield the index and the tuple of `columns` of each row where `mask` is true."""
    rows = zip(*(column[mask].tolist() for column in columns), strict=True)
    return zip(np.flatnonzero(mask).tolist(), rows, strict=True)
