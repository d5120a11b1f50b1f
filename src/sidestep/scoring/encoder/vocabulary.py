"""Tokenization: from sentences to `Packed` pairs."""

from array import array
from collections.abc import Sequence

import numpy as np
from tokenizers import Tokenizer

from sidestep.scoring.encoder.packed import Packed, compute_bounds, concatenate_ranges

MAX_SEGMENT_TOKENS = 128
"""A longer sentence (speech-to-text output often has no punctuation) is split into segments of this many tokens."""

type Exchange = tuple[Sequence[str], Sequence[str]]
"""The sentences of a question and of its answer."""

_ID_BYTES = 4


def _serialize_ids(ids: Sequence[int]) -> bytes:
    """Return `ids` as int32 bytes. Joining bytes is several times faster than chaining tuples of integers."""
    return array("i", ids).tobytes()


class _WordCache(dict[str, bytes]):
    """Serialized token ids by word. No token spans white space, so words can be tokenized separately."""

    _MAX_ENTRIES = 200_000
    _MAX_WORD_LENGTH = 40

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer

    def __missing__(self, word: str) -> bytes:
        text = " " + word.encode(errors="replace").decode()  # JSON input can contain lone surrogates.
        ids = _serialize_ids(self._tokenizer.encode(text, add_special_tokens=False).ids)
        if len(word) <= self._MAX_WORD_LENGTH and len(self) < self._MAX_ENTRIES:
            self[word] = ids
        return ids


class Vocabulary:
    """A tokenizer that neither truncates nor pads, and treats "[SEP]" in a transcript as ordinary text."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer
        tokenizer.no_truncation()
        tokenizer.no_padding()
        tokenizer.encode_special_tokens = True
        self._cls, self._sep = (_serialize_ids([token]) for token in tokenizer.encode("").ids)
        self._cache = _WordCache(tokenizer)

    def encode(self, exchanges: Sequence[Exchange]) -> Packed:
        """Return the tokens of `exchanges` as a `Packed`, untruncated. A sentence without tokens gets no segment."""
        join, encode_word = b"".join, self._cache.__getitem__
        encoded: list[bytes] = []
        counts: list[int] = []
        for question, answer in exchanges:
            encoded.append(self._cls)
            for side in (question, answer):
                encoded += [join(map(encode_word, sentence.split())) for sentence in side]
                encoded.append(self._sep)
            counts += (1, len(question), 1, len(answer), 1)

        # Each pair has five runs of entries in `encoded`: [CLS], the question, [SEP], the answer and [SEP].
        run_lengths = np.array(counts, np.int64)
        sentence_indices = concatenate_ranges(np.tile([-1, 0, -1, 0, -1], len(exchanges)), run_lengths)
        lengths = np.fromiter(map(len, encoded), np.int64, len(encoded)) // _ID_BYTES
        segment_counts = -(-lengths // MAX_SEGMENT_TOKENS)
        offsets = concatenate_ranges(np.zeros_like(lengths), segment_counts) * MAX_SEGMENT_TOKENS
        run_segment_counts = np.diff(compute_bounds(segment_counts)[compute_bounds(run_lengths)])
        return Packed(
            ids=np.frombuffer(join(encoded), np.int32),
            segment_lengths=np.minimum(np.repeat(lengths, segment_counts) - offsets, MAX_SEGMENT_TOKENS),
            sentence_indices=np.repeat(sentence_indices, segment_counts),
            question_counts=run_segment_counts[1::5],
            answer_counts=run_segment_counts[3::5],
        )
