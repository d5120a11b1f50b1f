"""Run the named benchmarks, or all of them, and print one table: `python -m benchmarks [NAME...]`."""

import sys
from importlib import import_module

from benchmarks.harness import print_results

NAMES = (
    "scoring",
    "transcripts",
    "tables",
    "corpus",
    "reports",
    "web",
    "evaluation",
    "consensus",
    "causal_scoring",
    "causal_training",
    "gpu",
)

print_results(row for name in sys.argv[1:] or NAMES for row in import_module(f"benchmarks.{name}").run_benchmarks())
