"""The bundled model on a GPU: end-to-end pairs per second, and label agreement with the CPU.

    python -m benchmarks.gpu PAIRS.parquet [--rows 300000] [--sample 2000] [--cpu-scores SCORES.parquet] [--model M]

The time is that of the whole `sidestep score` command: start-up, reading, resume state and writing included.
"""

import argparse
import shutil
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.harness import SIDESTEP, BenchmarkResult, get_shared_directory, time_call, time_command
from benchmarks.stand_ins import StubRunner
from sidestep.cli.app import app
from sidestep.process_pool import raise_gc_threshold

PAPER_PAIRS = 11_270_000


def time_scoring(pairs: Path, output: Path, device: str, model: str) -> float:
    """Run `sidestep score` on `pairs`, and return its wall-clock seconds."""
    return time_command(*SIDESTEP, "score", pairs, "-o", output, "--device", device, "--model", model).seconds


def write_repeated_pairs(pairs: pa.Table, rows: int, path: Path) -> Path:
    """Save `rows` pairs, repeating the table if it has fewer. No verdict is cached, so a repeat is no faster."""
    table = pairs.take(np.arange(rows) % len(pairs))
    table = table.drop_columns([name for name in ("id",) if name in table.column_names])
    pq.write_table(table.add_column(0, "id", pa.array(map(str, range(rows)), pa.string())), path, row_group_size=20_000)
    return path


def measure_speed(pairs: pa.Table, rows: int, device: str, model: str, directory: Path) -> None:
    """Time a long job, and a short one to separate the start-up from the steady rate."""
    short_row_count = max(rows // 100, 1)
    short = time_scoring(
        write_repeated_pairs(pairs, short_row_count, directory / "few.parquet"),
        directory / "few-scores.parquet",
        device,
        model,
    )
    long = time_scoring(
        write_repeated_pairs(pairs, rows, directory / "many.parquet"), directory / "many-scores.parquet", device, model
    )
    written = pq.read_metadata(directory / "many-scores.parquet").num_rows
    print(f"{written:,} pairs in {long:.1f} s on {device}: {written / long:,.0f} a second from file to file")
    if long > short:
        rate = (rows - short_row_count) / (long - short)
        print(f"{short_row_count:,} pairs in {short:.1f} s, so {rate:,.0f} a second after start-up")
        print(f"projected for the paper's {PAPER_PAIRS:,} pairs: {PAPER_PAIRS / rate / 60:,.0f} minutes")


def measure_agreement(on_cpu: pa.Table, device: str, model: str, directory: Path) -> None:
    """Score the pairs of `on_cpu` on `device`, and print the agreement. A skipped pair matches only a skipped one."""
    pq.write_table(on_cpu.select(["question", "answer"]), directory / "again.parquet")
    time_scoring(directory / "again.parquet", directory / "again-scores.parquet", device, model)
    on_device = pq.read_table(directory / "again-scores.parquet")
    if on_device["model"].unique() != on_cpu["model"].unique():
        sys.exit(f"The CPU's scores are from another model: {on_cpu['model'][0]}, not {on_device['model'][0]}.")
    same = np.equal(*(np.array(table["label"].to_pylist(), object) for table in (on_cpu, on_device)))
    differences = abs(on_cpu["evasion"].to_numpy() - on_device["evasion"].to_numpy())
    print(f"{device} gives the CPU's label on {same.mean():.2%} of {len(same):,} pairs")
    print(f"evasion differs by {np.nanmean(differences):.4f} on average, and by {np.nanmax(differences):.4f} at most")


def run_benchmarks() -> Iterator[BenchmarkResult]:
    """Yield results for `python -m benchmarks`. Without a GPU, time the job in process with a stub network."""
    pairs = pq.read_table(get_shared_directory() / "data/unlabelled.parquet", columns=["question", "answer"])
    has_gpu = find_spec("torch") and shutil.which("nvidia-smi")
    with tempfile.TemporaryDirectory() as directory:
        for count in (30_000, 300_000) if has_gpu else (9_000, 90_000):
            job = [
                "score",
                str(write_repeated_pairs(pairs, count, Path(directory, "pairs.parquet"))),
                "-o",
                f"{directory}/scores.parquet",
            ]
            size = f"{count:,} real pairs"
            if has_gpu:
                yield BenchmarkResult(
                    "score on a GPU", "command", size, time_command(*SIDESTEP, *job, "--device", "cuda")
                )
                continue
            raise_gc_threshold()
            with patch("sidestep.scoring.encoder.scorer.OnnxRunner", return_value=StubRunner()):
                timing = time_call(partial(app, job, standalone_mode=False))
            yield BenchmarkResult("score, all but the network", "command, in process", size, timing)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pairs", type=Path, help="a Parquet file with question and answer columns")
    parser.add_argument("--rows", type=int, default=300_000, help="how many pairs to time; 0 for none")
    parser.add_argument("--sample", type=int, default=2000, help="how many pairs to compare with the CPU; 0 for none")
    parser.add_argument("--cpu-scores", type=Path, help="compare with this output of `score`, made on a CPU earlier")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--model", default="bundled")
    arguments = parser.parse_args()
    pairs = pq.read_table(arguments.pairs)
    with tempfile.TemporaryDirectory() as name:
        directory, cpu_scores = Path(name), arguments.cpu_scores
        if arguments.rows:
            measure_speed(pairs, arguments.rows, arguments.device, arguments.model, directory)
        if arguments.sample and not cpu_scores:
            sample_indices = np.random.default_rng(0).permutation(len(pairs))[: arguments.sample]
            pq.write_table(pairs.take(sample_indices), directory / "sample.parquet")
            time_scoring(directory / "sample.parquet", cpu_scores := directory / "cpu.parquet", "cpu", arguments.model)
        if cpu_scores:
            measure_agreement(pq.read_table(cpu_scores), arguments.device, arguments.model, directory)


if __name__ == "__main__":
    main()
