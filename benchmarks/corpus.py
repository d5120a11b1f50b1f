"""Capital IQ extraction, the filters, and the cost of a bulk job around its scorer, on text from real calls.

python -m benchmarks.corpus                       every feature, at 20,000 and 200,000 components
python -m benchmarks.corpus 1000000 10000000      extraction alone, at these sizes (400 MB of disk per million)
"""

import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from unittest.mock import patch

import pyarrow.parquet as pq

import sidestep
from benchmarks.capital_iq.generator import SyntheticExport
from benchmarks.harness import (
    SIDESTEP,
    BenchmarkResult,
    Timing,
    get_shared_directory,
    print_results,
    time_call,
    time_command,
)
from benchmarks.stand_ins import StubScorer
from sidestep.cli.app import app

COMPONENTS_PER_EVENT = 95.5
MAX_PANDAS_COMPONENTS = 2_000_000  # It needs 3 GB of memory per million.
COPY = """
import duckdb, sys
duckdb.sql("SET preserve_insertion_order = false; SET enable_progress_bar = false")
duckdb.sql(f"COPY (FROM '{sys.argv[1]}') TO '{sys.argv[2]}'")
"""


def generate_export(components: int) -> SyntheticExport:
    """Return a synthetic export of about `components` rows, with questions and answers sampled from real calls."""
    real = pq.read_table(get_shared_directory() / "data/labelled/train.parquet", columns=["question", "answer"])
    exchanges = list(zip(real["question"].to_pylist(), real["answer"].to_pylist(), strict=True))
    return SyntheticExport(round(components / COMPONENTS_PER_EVENT), companies=500, exchanges=exchanges)


def time_copy(source: Path) -> Timing:
    """Time DuckDB copying `source` to Parquet, which is a lower bound for any extraction."""
    return time_command(sys.executable, "-c", COPY, source, source.with_name("copy.parquet"))


def measure_extraction(export: Path, components: int) -> Iterator[BenchmarkResult]:
    """Time the extraction of pairs from `export`, against the lower bound and a pandas script."""
    size = f"{components:,} components, {export.suffix[1:]}"
    timing = time_command(*SIDESTEP, "extract", export, "-o", export.with_name("pairs.parquet"))
    yield BenchmarkResult("extract", "command", size, timing, "DuckDB copy", time_copy(export))
    if components <= MAX_PANDAS_COMPONENTS and export.suffix == ".parquet":
        script = ("-m", "benchmarks.capital_iq.pandas_script", export, export.with_name("peer.parquet"))
        yield BenchmarkResult(
            "extract", "command", size, timing, "pandas script", time_command(sys.executable, *script)
        )


def measure_other_features(generated: SyntheticExport, export: Path, components: int) -> Iterator[BenchmarkResult]:
    """Time the other export layouts, the Python API, the filters and the job overhead."""
    directory, size = export.parent, f"{components:,} components"
    pairs, output = directory / "pairs.parquet", directory / "output.parquet"
    yield from measure_extraction(generated.write_files(directory, suffix=".csv")[0], components)
    three = generated.write_files(directory / "three", "three")
    yield BenchmarkResult(
        "extract, three tables", "command", size, time_command(*SIDESTEP, "extract", *three, "-o", output)
    )
    yield BenchmarkResult("extract", "Python", size, time_call(lambda: sidestep.extract(export)))
    shard = time_command(*SIDESTEP, "extract", export, "--shard", "1/10", "-o", output)
    yield BenchmarkResult("extract --shard 1/10", "command", size, shard)

    size, lower_bound = f"{pq.read_metadata(pairs).num_rows:,} pairs", time_copy(pairs)
    for options in (("--filter", "paper"), ("--dedupe",), ("--sample", "1000")):
        timing = time_command(*SIDESTEP, "extract", pairs, *options, "-o", output)
        yield BenchmarkResult(" ".join(options), "command", size, timing, "DuckDB copy", lower_bound)
    with patch("sidestep.scoring.loader.load", return_value=StubScorer()):
        timing = time_call(lambda: app(["score", str(pairs), "-o", str(output)], standalone_mode=False))
    yield BenchmarkResult(
        "resumable score, without a model", "command, in process", size, timing, "DuckDB copy", lower_bound
    )


def run_benchmarks(sizes: Sequence[int] = ()) -> Iterator[BenchmarkResult]:
    for components in sizes or (20_000, 200_000):
        with tempfile.TemporaryDirectory() as directory:
            generated = generate_export(components)
            (export,) = generated.write_files(Path(directory))
            yield from measure_extraction(export, components)
            if not sizes:
                yield from measure_other_features(generated, export, components)


if __name__ == "__main__":
    print_results(run_benchmarks([int(size) for size in sys.argv[1:]]))
