"""Sentence splitting and tokenization, in worker processes when one core cannot keep up with the runner."""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache, partial
from multiprocessing import current_process

from tokenizers import Tokenizer

from sidestep import sentences
from sidestep.process_pool import ProcessPool
from sidestep.scoring.encoder.packed import Packed
from sidestep.scoring.encoder.vocabulary import Exchange, Vocabulary

MAX_WORKERS = 3
"""With this many, the main process, which reads pairs and writes verdicts, is the bottleneck."""
MIN_WORKER_PAIRS = 1000
"""A smaller chunk is processed in the calling process, so a small job starts no workers."""

type Texts = Sequence[tuple[str, str]]
type Preprocessed = tuple[list[Exchange], Packed]


def _preprocess_texts(vocabulary: Vocabulary, texts: Texts) -> Preprocessed:
    exchanges: list[Exchange] = [
        (sentences.split_sentences(question), sentences.split_sentences(answer)) for question, answer in texts
    ]
    return exchanges, vocabulary.encode(exchanges)


@lru_cache(maxsize=1)
def _load_vocabulary(tokenizer_json: str) -> Vocabulary:
    return Vocabulary(Tokenizer.from_str(tokenizer_json))


def _preprocess_in_worker(tokenizer_json: str, texts: Texts) -> Preprocessed:
    return _preprocess_texts(_load_vocabulary(tokenizer_json), texts)


class Preprocessor:
    """Turns questions and answers into sentences and `Packed` pairs, using up to `spare_cores` worker processes."""

    def __init__(self, vocabulary: Vocabulary, spare_cores: int = 0) -> None:
        self._vocabulary = vocabulary
        # A daemonic process, such as a `multiprocessing.Pool` worker, cannot have children.
        self.worker_count = 0 if current_process().daemon else min(spare_cores, MAX_WORKERS)
        self._pool = ProcessPool(self.worker_count)

    @cached_property
    def _tokenizer_json(self) -> str:
        return str(self._vocabulary.tokenizer.to_str())

    def submit(self, texts: Texts) -> Callable[[], Preprocessed]:
        """Submit `texts` to a worker process, and return a function that waits for the `Preprocessed` result.

        If there are no workers or fewer than `MIN_WORKER_PAIRS` texts, that function computes it in this process.
        """
        if not self.worker_count or len(texts) < MIN_WORKER_PAIRS:
            return partial(_preprocess_texts, self._vocabulary, texts)
        return self._pool.submit_job(_preprocess_in_worker, self._tokenizer_json, texts).result
