"""Print the shares of generated documents that are read right, flagged and silently wrong.

A document is right if every question and answer has exactly the original words, and the right analyst. Otherwise it is
flagged if the reader warns or rejects it. To measure another release, put its `src` directory on PYTHONPATH.
"""

import argparse
import tempfile
from collections import Counter
from itertools import islice
from pathlib import Path

from benchmarks.layouts.factors import FACTORS, SPLITS
from benchmarks.layouts.grading import Outcome, Result, grade_documents


def format_shares(name: str, results: list[Result]) -> str:
    counts = Counter(result.outcome for result in results)
    return f"{name:<38}{len(results):>10,}" + "".join(f"{counts[outcome] / len(results):>16.1%}" for outcome in Outcome)


def print_failure(result: Result) -> None:
    levels = [f"{factor}={level}" for factor, level in result.layout.items() if level != "none"]
    print(f"{result.path}: {result.outcome}: {result.difference}\n    {' '.join(levels)}")
    if result.message:
        print(f"    {result.message}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.layouts", description=__doc__)
    parser.add_argument("--split", choices=SPLITS, default="tuning", help="never tune on the held-out split")
    parser.add_argument("--count", type=int, default=1000, help="the number of documents")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--by-factor", action="store_true", help="also print the shares for each factor level")
    parser.add_argument("--keep", type=Path, metavar="DIRECTORY", help="keep the documents, and list each failure")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = arguments.keep or Path(temporary_directory)
        directory.mkdir(parents=True, exist_ok=True)
        results = list(islice(grade_documents(directory, arguments.split, arguments.seed), arguments.count))
    for result in results:
        if arguments.keep and result.difference:
            print_failure(result)
    print(f"{'documents':>48}" + "".join(f"{outcome:>16}" for outcome in Outcome))
    for factor, levels in FACTORS.items() if arguments.by_factor else ():
        for level in levels:
            if subset := [result for result in results if result.layout[factor] == level]:
                print(format_shares(f"{factor}={level}", subset))
    print(format_shares(arguments.split, results))
    false_alarm_count = sum(bool(result.message) for result in results if result.outcome is Outcome.RIGHT)
    print(f"{false_alarm_count:,} right documents also got a warning.")


if __name__ == "__main__":
    main()
