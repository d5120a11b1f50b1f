"""Locating sentences in a pair's text, and matching predicted asks to gold asks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from sidestep.records import Ask, AskStatus, Pair, Topic

MIN_OVERLAP = 0.5
"""The fraction of the shorter of two sentences that the other must cover. Sentence boundaries may differ by source."""


@dataclass(frozen=True, slots=True)
class Sentence:
    """A sentence of a question or an answer: its text if known, and every (start, end) span at which it may occur."""

    text: str | None
    spans: tuple[tuple[int, int], ...]

    @classmethod
    def from_text(cls, text: str, context: str) -> Self:
        """Return a sentence with every span, possibly none, at which `text` occurs in `context`.

        Any run of whitespace matches any other.
        """
        words = text.split()
        pattern = r"\s+".join(map(re.escape, words))
        return cls(" ".join(words), tuple(match.span() for match in re.finditer(pattern, context)))

    @classmethod
    def from_offsets(cls, start: int, end: int, context: str) -> Self:
        """Return the sentence at `context[start:end]`.

        Its `text` is None if `context` is empty (a file without text).
        """
        return cls(" ".join(context[start:end].split()) or None, ((start, end),))

    def measure_overlap(self, other: Self) -> float:
        """Return the largest span overlap with `other`, as a fraction of the shorter span.

        If either sentence has no spans, return 1 if one text contains the other, and otherwise 0.
        """
        if self.spans and other.spans:
            return max(
                max(min(end, other_end) - max(start, other_start), 0) / min(end - start, other_end - other_start)
                for start, end in self.spans
                for other_start, other_end in other.spans
            )
        return float(bool(self.text and other.text and (self.text in other.text or other.text in self.text)))


@dataclass(frozen=True, slots=True, kw_only=True)
class LocatedAsk:
    """A gold or predicted ask. A field that its source omits is None."""

    sentence: Sentence
    status: AskStatus | None
    topic: Topic | None
    forward_looking: bool | None
    evidence: Sentence | None
    has_evidence_field: bool = True
    """If True, an `evidence` of None means that no sentence addresses the ask. If False, it is unknown."""

    @classmethod
    def from_ask(cls, ask: Ask, pair: Pair) -> Self:
        """Return `ask` with its text located in `pair.question` and its evidence located in `pair.answer`."""
        return cls(
            sentence=Sentence.from_text(ask.text, pair.question),
            status=ask.status,
            topic=ask.topic,
            forward_looking=ask.forward_looking,
            evidence=Sentence.from_text(ask.evidence, pair.answer) if ask.evidence else None,
        )


PairAsks = tuple[LocatedAsk, ...] | None
"""The asks of one pair, or None if its source does not list them."""


def are_comparable(gold: LocatedAsk, predicted: LocatedAsk) -> bool:
    """Return whether the sentences of `gold` and `predicted` both have spans or both have text."""
    first, second = gold.sentence, predicted.sentence
    return bool((first.spans and second.spans) or (first.text and second.text))


def match_asks(gold: Sequence[LocatedAsk], predicted: Sequence[LocatedAsk]) -> list[tuple[LocatedAsk, LocatedAsk]]:
    """Return one-to-one (`gold`, `predicted`) matches, chosen greedily by descending overlap, down to `MIN_OVERLAP`."""
    candidates = sorted(
        (-overlap, gold_index, predicted_index)
        for gold_index, gold_ask in enumerate(gold)
        for predicted_index, predicted_ask in enumerate(predicted)
        if (overlap := gold_ask.sentence.measure_overlap(predicted_ask.sentence)) >= MIN_OVERLAP
    )
    matches: dict[int, int] = {}
    for _, gold_index, predicted_index in candidates:
        if gold_index not in matches and predicted_index not in matches.values():
            matches[gold_index] = predicted_index
    return [(gold[gold_index], predicted[predicted_index]) for gold_index, predicted_index in matches.items()]


def is_same_evidence(gold: Sentence | None, predicted: Sentence | None) -> bool:
    """Return whether `gold` and `predicted` overlap by at least `MIN_OVERLAP`, or are both None."""
    if gold is None or predicted is None:
        return gold is predicted
    return gold.measure_overlap(predicted) >= MIN_OVERLAP
