"""Splits for trying the two-stage recipe without an LLM: short real pairs, labelled by a panel of word models.

The votes are weak, so an ablation on these splits shows that the pipeline works and nothing about consensus.
The output directory gets `splits/`, the equally short development pairs as `gold.parquet`, and a one-line prompt.
"""

import argparse
import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from benchmarks.harness import get_shared_directory
from sidestep import console, tables
from sidestep.consensus.annotate import annotate_pairs
from sidestep.consensus.panel import Panel
from sidestep.consensus.run_config import RunConfig
from sidestep.corpus.splits import SplitSizes, write_splits
from sidestep.records import Label, Pair, Verdict
from sidestep.reports import annotation, splits
from sidestep.scoring import Scorer

MAX_PAIR_COUNT = 6000
PROMPT = "Label the answer direct, intermediate or fully_evasive.\nQuestion: {{question}}\nAnswer: {{answer}}"


class WordModel(Scorer):
    """TF-IDF of the answer, and logistic regression."""

    def __init__(self, name: str, training_pairs: Sequence[Pair]) -> None:
        self.name = name
        self._model = make_pipeline(
            TfidfVectorizer(ngram_range=(1, 2), min_df=3, sublinear_tf=True),
            LogisticRegression(class_weight="balanced"),
        ).fit(
            [pair.answer for pair in training_pairs],
            [list(Label).index(pair.extra["label"]) for pair in training_pairs],
        )

    def score(self, pairs: Iterable[Pair]) -> Iterator[Verdict]:
        pairs = list(pairs)
        for pair, probabilities in zip(pairs, self._model.predict_proba([pair.answer for pair in pairs]), strict=True):
            yield Verdict(pair, self.name, list(Label)[probabilities.argmax()], None, *probabilities.tolist())


def load_questions(name: str) -> list[Pair]:
    return [
        pair
        for pair in tables.read_pairs(get_shared_directory() / f"data/labelled/{name}.parquet")
        if pair.extra["label"]
    ]


def main(output_directory: Path, characters: int, stage1: int, stage2: int) -> None:
    def is_short(pair: Pair) -> bool:
        return len(pair.question + pair.answer) <= characters

    pairs = load_questions("train")
    random.Random(0).shuffle(pairs)
    pairs.sort(key=is_short, reverse=True)
    count = min(sum(map(is_short, pairs)) // 2, MAX_PAIR_COUNT)
    unlabelled, training_pairs = [replace(pair, extra={}) for pair in pairs[:count]], pairs[count:]

    # No member has seen a pair that it votes on, or one that another member learned from.
    scorers = {
        name: WordModel(name, training_pairs[index::3]) for index, name in enumerate(("first", "second", "third"))
    }
    panel = Panel(annotators=("first", "second"), judges=tuple(scorers))
    labels = output_directory / "labels.parquet"
    annotation.print_report(
        annotate_pairs(unlabelled, panel, RunConfig(), store_path=None, output=labels, scorers=scorers),
        console.stdout_console,
    )
    splits.print_splits(write_splits(str(labels), output_directory / "splits", SplitSizes(stage1, stage2, 0), fit=True))
    tables.write_batches(
        tables.build_pair_batches(filter(is_short, load_questions("dev")), reserved=()),
        output_directory / "gold.parquet",
    )
    (output_directory / "prompt.txt").write_text(PROMPT)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("--characters", type=int, default=1200, help="the longest pair")
    parser.add_argument("--stage1", type=int, default=2400)
    parser.add_argument("--stage2", type=int, default=600)
    main(**vars(parser.parse_args()))
