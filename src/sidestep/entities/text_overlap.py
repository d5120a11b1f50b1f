"""Detection of two transcriptions of the same speech, by the word trigrams that they share."""

import string
from collections.abc import Callable, Collection, Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

type Shingles = NDArray[np.uint32]
"""The sorted, distinct hashes of a text's word trigrams, valid within this process."""

type ShingleReader = Callable[[Collection[int]], Mapping[int, Shingles]]
"""Returns the shingles of the transcripts with the given indices, omitting those without text."""

_MIN_OVERLAP = 0.5
_PUNCTUATION = str.maketrans(string.punctuation + "‘’“”–—…", " " * (len(string.punctuation) + 7))


def compute_shingles(texts: Iterable[str]) -> Shingles:
    """Return the sorted, distinct word trigram hashes of `texts`, ignoring case and punctuation.

    A text of one or two words produces one hash.
    """
    hashes: list[int] = []
    for text in texts:
        if words := text.casefold().translate(_PUNCTUATION).split():
            hashes += map(hash, zip(words, words[1:], words[2:], strict=False) if len(words) > 2 else [tuple(words)])
    return np.unique(np.array(hashes, np.int64).astype(np.uint32))


def is_copy(shingles: Shingles, original: Shingles) -> bool:
    """Return whether at least half of `shingles` occur in `original`."""
    return len(np.intersect1d(shingles, original, assume_unique=True)) >= _MIN_OVERLAP * len(shingles)
