"""Summaries, reports and dashboards, compared with pandas and with only reading the scores.

Scoring 91,136 pairs takes hours on a CPU, so the real text gets random verdicts, unless SIDESTEP_SCORES names a
Parquet file of real ones.
"""

import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from playwright.sync_api import sync_playwright

from benchmarks.harness import (
    SIDESTEP,
    BenchmarkResult,
    Timing,
    get_shared_directory,
    print_results,
    time_call,
    time_command,
)
from sidestep import Label, Tactic, tables
from sidestep.corpus.summary.by import By
from sidestep.corpus.summary.panel import Summary
from sidestep.corpus.summary.scores import Source
from sidestep.reports.html import write_scores
from tests.browser import find_chromium
from tests.verdict_reader import read_verdicts

PANDAS = """
import sys, pandas as pd
call = ["ticker", "year", "quarter"]
scores = pd.read_parquet(sys.argv[1], columns=[*call, "label", "evasion", "p_non_answer", "answer"])
scores = scores.dropna(subset="label").assign(words=lambda s: s.answer.str.count(r"\\S+"))
panel = scores.groupby(call)[["evasion", "p_non_answer", "words"]].agg(["count", "mean", "sem"])
panel.to_csv(sys.argv[2])
"""
READ = "import sys, pyarrow.parquet as pq; pq.read_table(sys.argv[1])"


def load_scores() -> pa.Table:
    if path := os.environ.get("SIDESTEP_SCORES"):
        return pq.read_table(path)
    pairs = pq.read_table(get_shared_directory() / "data" / "unlabelled.parquet")
    random = np.random.default_rng(0)
    p = random.dirichlet([1.4, 0.5, 0.1], len(pairs))
    columns = {
        "label": pa.array(list(Label)).take(p.argmax(axis=1)),
        **{f"p_{label}": p[:, index] for index, label in enumerate(Label)},
        "evasion": p[:, 1] / 2 + p[:, 2],
        "tactic": pa.array(random.choice(list(Tactic), len(pairs)), mask=p.argmax(axis=1) == 0),
        "ask": pc.utf8_slice_codeunits(pairs["question"], 0, 170),
        "evidence": pc.utf8_slice_codeunits(pairs["answer"], 0, 170),
        "p_non_answer": p[:, 2],
        "model": pa.repeat("random", len(pairs)),
    }
    return pa.table(dict(zip(pairs.column_names, pairs.columns, strict=True)) | columns)


def take_first_calls(scores: pa.Table, calls: int) -> pa.Table:
    sizes = scores.group_by(["ticker", "year", "quarter"], use_threads=False).aggregate([([], "count_all")])
    return scores.slice(0, pc.sum(sizes["count_all"][:calls]).as_py())


def write_tenfold(scores: pa.Table, path: Path) -> None:
    """Write ten copies of `scores` to `path`, each with distinct tickers."""
    index, tickers = scores.column_names.index("ticker"), scores["ticker"].cast(pa.string())
    copies = (scores.set_column(index, "ticker", pc.binary_join_element_wise(tickers, str(n), "_")) for n in range(10))
    tables.write_batches((batch for copy in copies for batch in copy.to_batches(10_000)), path)


def measure_page_load(page_file: Path, description: str) -> Iterator[BenchmarkResult]:
    """Measure the browser's CPU time until the ranking is visible, and then until a call's report is."""
    if not (chromium := find_chromium()):
        return
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium).new_page()
        tools = page.context.new_cdp_session(page)
        tools.send("Performance.enable", {"timeDomain": "threadTicks"})
        totals = []
        for fragment, selector in (("", "#ranking tbody tr"), ("#call-20", ".exchange, .excerpt")):
            page.goto(page_file.as_uri() + fragment, timeout=0)
            page.locator(selector).first.wait_for(timeout=0)
            metrics = {metric["name"]: metric["value"] for metric in tools.send("Performance.getMetrics")["metrics"]}
            totals.append(metrics["TaskDuration"])
    yield BenchmarkResult("open the dashboard", "Chromium, main thread's CPU", description, Timing(totals[0]))
    yield BenchmarkResult(
        "open a call in it", "Chromium, main thread's CPU", description, Timing(totals[1] - totals[0])
    )


def run_benchmarks() -> Iterator[BenchmarkResult]:
    scores = load_scores()
    with tempfile.TemporaryDirectory() as name:
        small, medium, large, panel, page = (
            Path(name, file) for file in ("small.parquet", "medium.parquet", "large.parquet", "panel.csv", "page.html")
        )
        tables.write_batches(take_first_calls(scores, 40), small)
        tables.write_batches(scores, medium)
        write_tenfold(scores, large)

        for path, description in ((small, "40 calls"), (medium, "3,455 calls")):
            timing = time_command(*SIDESTEP, "summarize", path, "-o", panel)
            peer = time_command(sys.executable, "-c", PANDAS, path, panel)
            yield BenchmarkResult(
                "panel by call", "command", description, timing, "pandas: counts and means only", peer
            )
        yield BenchmarkResult(
            "panel by call", "command", "34,550 calls", time_command(*SIDESTEP, "summarize", large, "-o", panel)
        )
        in_python = time_call(lambda: Summary([Source.file(medium)]).panel(By.CALL))
        yield BenchmarkResult(
            "panel by call",
            "Python",
            "3,455 calls",
            in_python,
            "reading the file",
            time_call(lambda: pq.read_table(medium)),
        )

        for calls, feature in ((1, "report"), (10, "dashboard")):
            verdicts = list(read_verdicts(take_first_calls(scores, calls)))
            timing = time_call(lambda verdicts=verdicts: write_scores(verdicts, page), repeats=2)
            yield BenchmarkResult(
                f"{feature}, {page.stat().st_size / 1e6:.1f} MB", "Python", f"{len(verdicts)} pairs", timing
            )
        for path, description in ((small, "40 calls"), (medium, "3,455 calls")):
            timing = time_command(*SIDESTEP, "summarize", path, "-o", page)
            lower_bound = time_command(sys.executable, "-c", READ, path)
            yield BenchmarkResult(
                f"dashboard, {page.stat().st_size / 1e6:.1f} MB",
                "command",
                description,
                timing,
                "reading the file",
                lower_bound,
            )
            yield from measure_page_load(page, description)


if __name__ == "__main__":
    print_results(run_benchmarks())
