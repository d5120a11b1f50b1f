"""Reading and writing tables, compared with pandas: from a file to rows as Python objects, and back."""

import shutil
import sys
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import pandas as pd

import sidestep
from benchmarks.harness import (
    ROOT,
    SIDESTEP,
    BenchmarkResult,
    get_shared_directory,
    print_results,
    time_call,
    time_command,
)
from benchmarks.stand_ins import StubScorer
from sidestep import tables

SIZES = (1_000, 10_000)
LARGE_SIZE = 100_000
PANDAS = {
    "csv": (partial(pd.read_csv, dtype=str), partial(pd.DataFrame.to_csv, index=False)),
    "jsonl": (partial(pd.read_json, lines=True), partial(pd.DataFrame.to_json, orient="records", lines=True)),
    "parquet": (pd.read_parquet, pd.DataFrame.to_parquet),
    "xlsx": (partial(pd.read_excel, engine="calamine"), partial(pd.DataFrame.to_excel, engine="xlsxwriter")),
    "dta": (pd.read_stata, partial(pd.DataFrame.to_stata, version=118, convert_strl=["question", "answer"])),
}
CONVERT = "import sys, pandas; pandas.read_csv(sys.argv[1], dtype=str).to_parquet(sys.argv[2])"
BARE_TYPER = "import typer\ndef main(number: int = 1): pass\ntyper.run(main)"
SAME_VERDICT = ("direct", 0.7, 0.2, 0.1)


def run_benchmarks() -> Iterator[BenchmarkResult]:
    real = pd.read_parquet(get_shared_directory() / "data" / "unlabelled.parquet")
    yield from _measure_start_up()
    with tempfile.TemporaryDirectory() as temp_directory:
        for size in SIZES:
            yield from _measure_formats(real.head(size), Path(temp_directory))
            yield from _measure_jobs(real.head(size), Path(temp_directory))
        large = real.sample(LARGE_SIZE, replace=True, random_state=0, ignore_index=True).assign(id=range(LARGE_SIZE))
        yield from _measure_formats(large, Path(temp_directory), ("csv", "parquet"))
        yield _measure_directory(Path(temp_directory))


def _measure_start_up() -> Iterator[BenchmarkResult]:
    jobs = {
        "--help": (["--help"], ["--help"]),
        "extract, the example call": (["extract", ROOT / "examples" / "call.txt"], []),
        "score, one pair": (["score", "--question", "Will you raise prices?", "--answer", "We may."], []),
    }
    for name, (sidestep_run, peer_run) in jobs.items():
        lower_bound = time_command(sys.executable, "-c", BARE_TYPER, *peer_run)
        yield BenchmarkResult(
            "start-up", "command", name, time_command(*SIDESTEP, *sidestep_run), "an empty Typer program", lower_bound
        )


def _iter_tuples(frame: pd.DataFrame) -> Iterator[tuple[object, ...]]:
    """Iterate over the rows of `frame` by column lists, which is faster than `itertuples` or `to_dict` for text."""
    return zip(*(column.tolist() for _, column in frame.items()), strict=True)


def _measure_formats(
    frame: pd.DataFrame, directory: Path, formats: Iterable[str] = PANDAS
) -> Iterator[BenchmarkResult]:
    """Time reading and writing each format. Both read the same file, but pandas writes only non-empty columns."""
    pairs, size = sidestep.extract(frame), f"{len(frame):,} pairs"
    tuples = list(_iter_tuples(filled := pairs.to_pandas().dropna(axis="columns", how="all")))
    for format in formats:
        read, write = PANDAS[format]
        path, peer_run = directory / f"ours.{format}", directory / f"theirs.{format}"
        time_repeated = partial(time_call, repeats=1 if format in ("xlsx", "dta") else 3)
        writing = time_repeated(partial(tables.write_pairs, pairs, path))
        peer = time_repeated(
            lambda write=write, peer_run=peer_run: write(pd.DataFrame(tuples, columns=filled.columns), peer_run)
        )
        yield BenchmarkResult(f"write {format}", "Python", size, writing, "pandas, from tuples", peer)
        reading = time_repeated(lambda path=path: deque(tables.read_pairs(path), maxlen=0))
        peer = time_repeated(lambda read=read, path=path: deque(_iter_tuples(read(path)), maxlen=0))
        yield BenchmarkResult(f"read {format}", "Python", size, reading, "pandas, to tuples", peer)


def _measure_jobs(frame: pd.DataFrame, directory: Path) -> Iterator[BenchmarkResult]:
    size, table, output = f"{len(frame):,} pairs", directory / "ours.csv", directory / "out.parquet"
    sidestep_run = time_command(*SIDESTEP, "extract", table, "-o", output)
    peer_run = time_command(sys.executable, "-c", CONVERT, table, output)
    yield BenchmarkResult("CSV to Parquet", "command", size, sidestep_run, "pandas, with no rows made", peer_run)
    sidestep_run = time_call(lambda: sidestep.score(frame, model=StubScorer()).to_pandas(), repeats=3)
    peer_run = time_call(lambda: pd.DataFrame([(*row, *SAME_VERDICT) for row in _iter_tuples(frame)]), repeats=3)
    yield BenchmarkResult(
        "frame to frame, less the model", "Python", size, sidestep_run, "pandas, through tuples", peer_run
    )


def _measure_directory(temp_directory: Path) -> BenchmarkResult:
    pdfs = sorted((get_shared_directory() / "data" / "transcripts").glob("*/*.pdf"))
    (directory := temp_directory / "calls").mkdir()
    for number, pdf in enumerate(pdfs):
        shutil.copy(pdf, directory / f"{number}.pdf")
    command = partial(
        time_command, *SIDESTEP, "extract", directory, "-o", temp_directory / "out.jsonl", exit_codes=(0, 1)
    )
    return BenchmarkResult(
        "a directory", "command", f"{len(pdfs)} real PDFs", command(), "--threads 1", command("--threads", 1)
    )


if __name__ == "__main__":
    print_results(run_benchmarks())
