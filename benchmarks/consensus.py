"""LLM scoring, `annotate` and `split`, against a loopback mock. No provider is called.

`--memory` runs only the slow check that memory is flat: 10,000 pairs and 100,000, with replies that take no time.
"""

import os
import random
import sys
import tempfile
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from unittest.mock import patch

import pyarrow as pa
import pyarrow.parquet as pq

import sidestep
from benchmarks.harness import SIDESTEP, BenchmarkResult, Timing, print_results, time_call, time_command
from tests.providers import MockProviderServer, reply_by_marker

LATENCY = 0.2
IN_FLIGHT = 32
IDEAL = f"{IN_FLIGHT} calls always in flight"
VOTES = ["direct"] * 14 + ["intermediate"] * 5 + ["fully_evasive"] * 2 + ["direct intermediate direct"] * 4
"""16% are disputes, as in the paper."""
CALLS_PER_PAIR = 2 + 3 * 4 / len(VOTES)


def write_pairs(path: Path, count: int) -> Path:
    """Write `count` labelled pairs of random words, of the same length as the paper's."""
    rng = random.Random(count)
    words = ["".join(rng.choices("aeioubcdlmnrst", k=rng.randint(2, 7))) for _ in range(5_000)]
    votes = [VOTES[number % len(VOTES)] for number in range(count)]
    columns = {
        "id": [f"p{number}" for number in range(count)],
        "ticker": [f"FIC{number // 50}" for number in range(count)],
        "question": [" ".join(rng.choices(words, k=77)) + "?" for _ in votes],
        "answer": [f"Fine. [{vote}] " + " ".join(rng.choices(words, k=150)) for vote in votes],
        "label": [vote.split()[-1] for vote in votes],
    }
    pq.write_table(pa.table(columns), path, row_group_size=5_000)
    return path


@contextmanager
def serve_mock(latency: float) -> Iterator[tuple[MockProviderServer, list[float]]]:
    """Yield the mock server, with every SDK pointed at it, and the list of request arrival times."""
    arrivals: list[float] = []

    def respond(request):
        arrivals.append(time.perf_counter())
        time.sleep(latency)
        return reply_by_marker(request)

    with MockProviderServer(respond).run_in_thread() as server:
        server.requests = server.headers = deque(maxlen=0)
        with patch.dict(os.environ, server.environment | {"SIDESTEP_CONCURRENCY": str(IN_FLIGHT)}):
            yield server, arrivals


def time_annotate(pairs: Path, output: Path, models: list[str], *options: str) -> Timing:
    """Time one run, with the first two models as annotators and all three as judges."""
    voter_options = [*(f"--annotator={model}" for model in models[:2]), *(f"--judge={model}" for model in models)]
    return time_command(
        *SIDESTEP, "annotate", pairs, *voter_options, "--concurrency", IN_FLIGHT, "-o", output, *options
    )


def compute_ideal_time(calls: float) -> Timing:
    return Timing(calls * LATENCY / IN_FLIGHT)


def measure_annotation(directory: Path, server: MockProviderServer, arrivals: list[float]) -> Iterator[BenchmarkResult]:
    compatible = [server.format_model_spec(name) for name in ("m1", "m2", "m3")]
    for name, models, count in (
        ("a compatible server", compatible, 150),
        ("a compatible server", compatible, 1_500),
        ("Anthropic's SDK", [f"anthropic:claude-mock-{number}" for number in (1, 2, 3)], 1_000),
    ):
        pairs, output = write_pairs(directory / "pairs.parquet", count), directory / f"labels{count}.parquet"
        size, limit = f"{count:,} pairs", compute_ideal_time(count * CALLS_PER_PAIR)
        arrivals.clear()
        yield BenchmarkResult(f"annotate, {name}", "command", size, time_annotate(pairs, output, models), IDEAL, limit)
        call_span = Timing(arrivals[-1] + LATENCY - arrivals[0])
        yield BenchmarkResult("the same, first call to last reply", "command", size, call_span, IDEAL, limit)
        if models is compatible:
            yield BenchmarkResult("annotate again, all stored", "command", size, time_annotate(pairs, output, models))
            dry_run = time_annotate(pairs, directory / "unwritten.parquet", models, "--dry-run")
            yield BenchmarkResult("annotate --dry-run", "command", size, dry_run)


def measure_scoring(directory: Path, server: MockProviderServer) -> Iterator[BenchmarkResult]:
    model = server.format_model_spec("m1")
    for count in (64, 640):
        pairs, size = write_pairs(directory / "pairs.parquet", count), f"{count:,} pairs"
        command = time_command(*SIDESTEP, "score", pairs, "--model", model, "--format", "jsonl")
        yield BenchmarkResult("score, a compatible server", "command", size, command, IDEAL, compute_ideal_time(count))
        call = time_call(partial(sidestep.score, pairs, model=model))
        yield BenchmarkResult("score, a compatible server", "Python", size, call, IDEAL, compute_ideal_time(count))


def measure_splitting(directory: Path) -> Iterator[BenchmarkResult]:
    for count in (2_000, 20_000):
        labels = write_pairs(directory / "labels.parquet", count)
        timing = time_command(*SIDESTEP, "split", labels, "-o", directory / "splits", "--gold", 99, "--fit")
        yield BenchmarkResult("split", "command", f"{count:,} rows", timing)


def run_benchmarks() -> Iterator[BenchmarkResult]:
    with tempfile.TemporaryDirectory() as directory, serve_mock(LATENCY) as (server, arrivals):
        yield from measure_annotation(Path(directory), server, arrivals)
        yield from measure_scoring(Path(directory), server)
        yield from measure_splitting(Path(directory))


def measure_memory() -> Iterator[BenchmarkResult]:
    with tempfile.TemporaryDirectory() as directory, serve_mock(0) as (server, _):
        models = [server.format_model_spec(name) for name in ("m1", "m2", "m3")]
        for count in (10_000, 100_000):
            pairs = write_pairs(Path(directory) / "pairs.parquet", count)
            timing = time_annotate(pairs, Path(directory) / f"labels{count}.parquet", models)
            yield BenchmarkResult("annotate, instant replies", "command", f"{count:,} pairs", timing)


if __name__ == "__main__":
    print_results(measure_memory() if "--memory" in sys.argv else run_benchmarks())
