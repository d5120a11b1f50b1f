"""Reading transcripts, compared with only extracting their text."""

import json
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pypdfium2 as pdfium

from benchmarks.harness import (
    SIDESTEP,
    BenchmarkResult,
    Timing,
    get_shared_directory,
    print_results,
    time_call,
    time_command,
)
from sidestep.transcripts import audit_call, read_calls

BASELINE = "pypdfium2, text only"
BASELINE_SCRIPT = """
import pathlib, sys, pypdfium2
for path in sys.argv[1:]:
    [page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(path)]
"""


def count_pairs(data: bytes) -> int:
    return sum(len(audit_call(call).pairs) for call in read_calls(data, "benchmark"))


def extract_text(data: bytes) -> None:
    with pdfium.PdfDocument(data) as document:
        for page in document:
            page.get_textpage().get_text_range()


def measure_pdfs(paths: list[Path]) -> Iterator[BenchmarkResult]:
    """Time each of `paths` once, so that no cache helps. The first file is only a warm-up."""
    first, *files = (path.read_bytes() for path in paths)
    count_pairs(first)
    timings = [(time_call(partial(count_pairs, data)), time_call(partial(extract_text, data))) for data in files]
    timings.sort(key=lambda both: both[0].seconds / both[1].seconds)
    timing, baseline = (Timing(sum(run.seconds for run in side)) for side in zip(*timings, strict=True))
    yield BenchmarkResult("PDF to pairs", "Python", f"{len(files)} real PDFs", timing, BASELINE, baseline)
    for name, (timing, baseline) in (("the median one", timings[len(files) // 2]), ("the worst one", timings[-1])):
        yield BenchmarkResult("PDF to pairs", "Python", name, timing, BASELINE, baseline)


def measure_command(paths: list[Path]) -> Iterator[BenchmarkResult]:
    with tempfile.TemporaryDirectory() as directory:
        timing = time_command(*SIDESTEP, "extract", *paths, "-o", Path(directory) / "pairs.jsonl", exit_codes=(0, 1))
    baseline = time_command(sys.executable, "-c", BASELINE_SCRIPT, *paths)
    yield BenchmarkResult(
        "PDF to pairs", "command", f"{len(paths)} real PDFs", timing, f"{BASELINE}, one core", baseline
    )


def measure_text(directory: Path) -> Iterator[BenchmarkResult]:
    """Time text and JSON files of increasing size: one call, then many calls in one file."""
    texts = [path.read_bytes() for path in sorted((directory / "streetevents_txt").iterdir())]
    count_pairs(texts.pop())
    many = (directory / "unkeyed" / "factiva_fd_wire-Factiva_MRK.txt").read_bytes()
    for name, data in (("one call", texts.pop()), ("28 calls", many)):
        yield BenchmarkResult(
            "text to pairs", "Python", f"{name}, {len(data) / 1e3:,.0f} kB", time_call(partial(count_pairs, data))
        )
    turns = [json.loads(path.read_bytes()) for path in sorted((directory / "api_alphavantage").iterdir())]
    data = json.dumps(turns).encode()
    yield BenchmarkResult(
        "JSON to pairs",
        "Python",
        f"{len(turns)} calls, {len(data) / 1e3:,.0f} kB",
        time_call(partial(count_pairs, data)),
    )


def run_benchmarks() -> Iterator[BenchmarkResult]:
    directory = get_shared_directory() / "data" / "transcripts"
    pdfs = sorted(directory.glob("*/*.pdf"))
    yield from measure_pdfs(pdfs)
    yield from measure_command(pdfs)
    yield from measure_text(directory)


if __name__ == "__main__":
    print_results(run_benchmarks())
