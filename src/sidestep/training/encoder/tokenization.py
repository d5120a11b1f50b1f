"""Tokenizing examples on every core."""

from collections.abc import Sequence
from functools import partial
from itertools import chain

import numpy as np
from tokenizers import Tokenizer

from sidestep.scoring.encoder.packed import Packed, compute_bounds, concatenate_ranges
from sidestep.scoring.encoder.vocabulary import Vocabulary
from sidestep.sentences import split_sentences
from sidestep.training.encoder.examples import Example
from sidestep.training.encoder.parallel import map_chunks


def tokenize_examples(examples: Sequence[Example], tokenizer: Tokenizer, *, whole_sentences: bool = False) -> Packed:
    """Return `examples` as a `Packed`, tokenized with `tokenizer` and segmented as in the scorer.

    With `whole_sentences` each sentence is exactly one segment, whatever its length. Any two tokenizers then give the
    same segments and links, so a teacher's outputs align with a student's.
    """
    encode = _encode_whole_sentences if whole_sentences else _encode_segments
    texts = [(example.question, example.answer) for example in examples]
    return Packed.concatenate(map_chunks(partial(encode, tokenizer), texts))


def _encode_segments(tokenizer: Tokenizer, texts: Sequence[tuple[str, str]]) -> Packed:
    return Vocabulary(tokenizer).encode(
        [(split_sentences(question), split_sentences(answer)) for question, answer in texts]
    )


def _encode_whole_sentences(tokenizer: Tokenizer, texts: Sequence[tuple[str, str]]) -> Packed:
    sides = [split_sentences(text) for text in chain.from_iterable(texts)]
    counts = np.array(list(map(len, sides)), np.int64).reshape(-1, 2)
    # Encode all sentences as one question: [CLS], the sentences' segments, [SEP], [SEP].
    flat = Vocabulary(tokenizer).encode([(list(chain.from_iterable(sides)), ())])
    lengths = np.bincount(flat.sentence_indices[1:-2], flat.segment_lengths[1:-2], counts.sum()).astype(np.int64)
    separator = len(flat.ids) - 1
    starts = np.where(lengths > 0, 1 + compute_bounds(lengths)[:-1], separator)  # A sentence without tokens is [SEP].

    ones = np.ones(len(texts), np.int64)
    run_lengths = np.column_stack([ones, counts[:, 0], ones, counts[:, 1], ones]).ravel()
    sentence_indices = concatenate_ranges(np.tile([-1, 0, -1, 0, -1], len(texts)), run_lengths)
    segment_starts = np.repeat(np.tile([0, 0, separator, 0, separator], len(texts)), run_lengths)
    segment_lengths = np.ones_like(segment_starts)
    segment_starts[sentence_indices >= 0] = starts
    segment_lengths[sentence_indices >= 0] = np.maximum(lengths, 1)
    ids = flat.ids[concatenate_ranges(segment_starts, segment_lengths)]
    return Packed(ids, segment_lengths, sentence_indices, counts[:, 0], counts[:, 1])
