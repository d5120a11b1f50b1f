"""The fraction of a local model's errors that each `--escalate-below` threshold escalates. No LLM is called.

python -m benchmarks.escalation [SCORES]

SCORES is the output of `sidestep score dev.parquet`. Without it, the bundled model scores dev.parquet first.
"""

import sys

from benchmarks.harness import get_shared_directory
from sidestep import tables
from sidestep.scoring import load
from sidestep.scoring.escalation import DEFAULT_THRESHOLD, is_uncertain
from sidestep.stats.proportions import compute_wilson_interval
from tests.verdict_reader import read_verdicts

THRESHOLDS = (0.5, 0.55, 0.6, 0.7, 0.8, 0.9)


def main(scores=None):
    pairs = list(tables.read_pairs(get_shared_directory() / "data" / "labelled" / "dev.parquet"))
    gold = {pair.id: pair.extra["label"] for pair in pairs}
    verdicts = list(read_verdicts(scores) if scores else load().score(pairs))
    questions = [verdict for verdict in verdicts if gold[verdict.pair.id]]
    errors = [verdict for verdict in questions if verdict.label != gold[verdict.pair.id]]

    print(f"{verdicts[0].model}: {len(verdicts):,} pairs, {len(questions):,} questions, {len(errors):,} errors\n")
    print("| `--escalate-below` | pairs sent on | errors in them | 95% interval | accuracy on the questions kept |")
    print("|---|--:|--:|--:|--:|")
    for threshold in THRESHOLDS:
        sent_count, sent_question_count, sent_error_count = (
            sum(is_uncertain(verdict, threshold) for verdict in group) for group in (verdicts, questions, errors)
        )
        recall = compute_wilson_interval(sent_error_count, len(errors))
        cells = (
            f"{threshold}{' (default)' if threshold == DEFAULT_THRESHOLD else ''}",
            f"{sent_count / len(verdicts):.1%}",
            f"{recall.value:.1%}",
            f"{recall.low:.0%} to {recall.high:.0%}",
            f"{1 - (len(errors) - sent_error_count) / (len(questions) - sent_question_count):.1%}",
        )
        print("|", " | ".join(cells), "|")


if __name__ == "__main__":
    main(*sys.argv[1:])
