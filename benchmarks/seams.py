"""Whether a model reads the content of an edit or only its discontinuity: `python -m benchmarks.seams [MODEL]`

Each short, directly answered pair of the calibration set gets an edit that should change its label, and a control
edit with a similar discontinuity that should not. A model that reads only discontinuities labels both alike.
"""

import sys
from collections.abc import Callable
from statistics import fmean
from typing import NamedTuple

import sidestep
from benchmarks.harness import get_shared_directory
from sidestep.sentences import split_sentences
from sidestep.training.encoder.dataset import read_examples
from sidestep.training.encoder.edits import DISCLAIMERS, add_prefix

PAIR_COUNT = 80
MAX_CHARACTERS = 900
REFUSAL = "We are not going to comment on that."


class Source(NamedTuple):
    question: str
    ask: str
    before: list[str]
    evidence: str
    after: list[str]

    @property
    def answer(self) -> list[str]:
        return [*self.before, self.evidence, *self.after]


type Edit = Callable[[Source, Source], tuple[str, list[str]]]
"""Returns the edited question and answer sentences of the first pair. The second is an unrelated pair."""


def add_second_ask(pair: Source, other: Source) -> str:
    return f"{pair.question} {add_prefix('And separately, ', other.ask)}"


EDITS: dict[tuple[str, str], tuple[Edit, Edit]] = {
    ("a second question, ignored", "a second question, answered"): (
        lambda pair, other: (add_second_ask(pair, other), pair.answer),
        lambda pair, other: (add_second_ask(pair, other), pair.answer + other.answer),
    ),
    ("a refusal instead of the evidence", "the evidence after a disclaimer"): (
        lambda pair, _: (pair.question, [*pair.before, REFUSAL, *pair.after]),
        lambda pair, _: (pair.question, [*pair.before, add_prefix(DISCLAIMERS[0], pair.evidence), *pair.after]),
    ),
    ("another question's answer", "the answer after unrelated text"): (
        lambda pair, other: (pair.question, other.answer),
        lambda pair, other: (pair.question, other.answer + pair.answer),
    ),
    ("the evidence removed", "all other sentences removed"): (
        lambda pair, _: (pair.question, pair.before + pair.after),
        lambda pair, _: (pair.question, [pair.evidence]),
    ),
}


def load_sources() -> list[Source]:
    sources = []
    for example in read_examples(get_shared_directory() / "data/labelled/dev.parquet"):
        ask, evidence = example.annotation.core_ask, example.annotation.core_evidence
        answer = split_sentences(example.answer)
        is_short = len(example.question + example.answer) <= MAX_CHARACTERS
        if example.group == 1 and is_short and len(answer) > 1 and None not in (ask, evidence) and evidence >= 0:
            parts = answer[:evidence], answer[evidence], answer[evidence + 1 :]
            sources.append(Source(example.question, split_sentences(example.question)[ask], *parts))
    return sources[:PAIR_COUNT]


def main(model: str = "bundled") -> None:
    scorer, sources = sidestep.load(model), load_sources()
    others = sources[len(sources) // 2 :] + sources[: len(sources) // 2]

    def measure_direct_rate(edit: Edit) -> str:
        edited = (edit(pair, other) for pair, other in zip(sources, others, strict=True))
        pairs = [sidestep.Pair(question, " ".join(answer)) for question, answer in edited]
        return f"{fmean(verdict.label == 'direct' for verdict in scorer.score(pairs)):.0%}"

    unedited = measure_direct_rate(lambda pair, _: (pair.question, pair.answer))
    print(f"{scorer.name}: {len(sources)} pairs, of which {unedited} are labelled direct unedited\n")
    print("| edit | labelled direct | control | labelled direct |\n|---|--:|---|--:|")
    for (edit_name, control_name), (edit, control) in EDITS.items():
        print(f"| {edit_name} | {measure_direct_rate(edit)} | {control_name} | {measure_direct_rate(control)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
