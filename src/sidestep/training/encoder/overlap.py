"""Removing examples whose answer overlaps an evaluation answer, also in another vendor's transcription."""

import re
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain, compress

from sidestep import sentences
from sidestep.console import get_logger
from sidestep.training.encoder.examples import Example
from sidestep.training.encoder.parallel import map_chunks

logger = get_logger(__name__)

# Shorter texts, such as "That's correct", recur on every call and leak nothing.
MIN_ANSWER_LETTERS = 40
MIN_SENTENCE_LETTERS = 80

_NON_LETTERS = re.compile("[^a-z]+")


def remove_overlap(examples: Sequence[Example], evaluation_answers: Iterable[str]) -> list[Example]:
    """Return the `examples` that share neither their whole answer nor a long sentence with `evaluation_answers`."""
    if not (keys := set(chain.from_iterable(map(_compute_keys, evaluation_answers)))):
        return list(examples)
    masks = map_chunks(partial(_check_disjoint, keys), [example.answer for example in examples])
    kept = list(compress(examples, chain.from_iterable(masks)))
    if len(kept) < len(examples):
        logger.info(f"Excluded {len(examples) - len(kept):,} pairs whose answer overlaps an evaluation answer.")
    return kept


def _check_disjoint(keys: set[str], answers: Sequence[str]) -> list[bool]:
    return [keys.isdisjoint(_compute_keys(answer)) for answer in answers]


def _compute_keys(answer: str) -> list[str]:
    parts = [_NON_LETTERS.sub("", sentence.lower()) for sentence in sentences.split_sentences(answer)]
    keys, whole = [part for part in parts if len(part) >= MIN_SENTENCE_LETTERS], "".join(parts)
    return [*keys, whole] if len(whole) >= MIN_ANSWER_LETTERS else keys
