"""Benchmarks of `evaluate`, `agree` and `review`, with scikit-learn and a raw disk write as baselines."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import httpx
import numpy as np
import pyarrow as pa
from sklearn.metrics import cohen_kappa_score, f1_score

from benchmarks.harness import ROOT, SIDESTEP, BenchmarkResult, Timing, print_results, time_call, time_command
from sidestep import tables
from sidestep.evaluation.agreement import Rater, measure_agreement
from sidestep.evaluation.leaderboard import rank_predictions
from sidestep.evaluation.predictions import GoldSet, ModelPredictions
from sidestep.stats.cluster_sampler import RESAMPLES
from sidestep.stats.metrics import LABELS
from sidestep.stats.resampling import Resampler

MODEL_COUNT = 12
SIZES = (1_000, 10_000)
BASELINE_RESAMPLES = 50
"""The baseline loop is timed for this many resamples and extrapolated, since the full count takes minutes."""
SAVE_COUNT = 100


def write_dataset(directory: Path, size: int) -> tuple[Path, list[Path], np.ndarray]:
    """Write each model's predictions, and a gold set with one company per three pairs, like the paper's."""
    rng = np.random.default_rng(size)
    gold_labels = rng.integers(3, size=size)
    predictions = np.stack(
        [
            np.where(rng.random(size) < 0.8 - index / 40, gold_labels, rng.integers(3, size=size))
            for index in range(MODEL_COUNT)
        ]
    )
    ids, names = [f"p{row}" for row in range(size)], np.array(LABELS, str)
    examples = tables.read_table(ROOT / "examples" / "labelled.csv")
    texts = examples.take(rng.integers(len(examples), size=size))
    gold = {
        "id": ids,
        "ticker": [f"C{index}" for index in rng.integers(size // 3, size=size)],
        "label": names[gold_labels],
    }
    gold |= {side: [" ".join([text] * 5) for text in texts[side].to_pylist()] for side in ("question", "answer")}
    tables.write_batches(pa.table(gold), directory / f"gold-{size}.csv")
    files = [directory / f"model-{index}-{size}.csv" for index in range(MODEL_COUNT)]
    for file, labels in zip(files, predictions, strict=True):
        tables.write_batches(pa.table({"id": ids, "label": names[labels]}), file)
    return directory / f"gold-{size}.csv", files, predictions


def time_baseline(statistic, gold_labels, predictions) -> Timing:
    rng = np.random.default_rng(0)

    def run_resamples():
        for _ in range(BASELINE_RESAMPLES):
            rows = rng.integers(len(gold_labels), size=len(gold_labels))
            for labels in predictions:
                statistic(gold_labels[rows], labels[rows])

    return Timing(time_call(run_resamples).seconds * RESAMPLES / BASELINE_RESAMPLES)


def benchmark_evaluation(path: Path, files: list[Path], predictions: np.ndarray) -> Iterator[BenchmarkResult]:
    gold = GoldSet.from_pairs(tables.read_pairs(path))
    size, no_probabilities = len(gold.pairs), np.full((len(gold.pairs), 3), np.nan)
    models = [
        ModelPredictions(name=str(index), labels=labels.astype(np.int8), probabilities=no_probabilities)
        for index, labels in enumerate(predictions)
    ]
    workload = f"{MODEL_COUNT} models, {size:,} pairs"
    baseline = (
        "scikit-learn loop, macro-F1 only",
        time_baseline(lambda *both: f1_score(*both, average="macro"), gold.labels, predictions),
    )
    yield BenchmarkResult(
        "macro-F1 intervals",
        "Python",
        workload,
        time_call(lambda: list(map(Resampler(gold.labels, predictions).compute_interval, range(MODEL_COUNT))), 2),
        *baseline,
    )
    yield BenchmarkResult(
        "whole leaderboard", "Python", workload, time_call(lambda: rank_predictions(gold, models), 2), *baseline
    )
    command = (*SIDESTEP, "evaluate", path, *(argument for file in files for argument in ("-p", file)))
    yield BenchmarkResult("evaluate, to the terminal", "command", workload, time_command(*command), *baseline)
    yield BenchmarkResult(
        "evaluate, to a page", "command", workload, time_command(*command, "-o", path.with_suffix(".html")), *baseline
    )

    raters = [Rater(model.name, list(gold.index_by_id), model.labels) for model in models[:2]]
    workload = f"2 raters, {size:,} pairs"
    baseline = "scikit-learn loop, kappa only", time_baseline(cohen_kappa_score, predictions[0], predictions[1:2])
    yield BenchmarkResult("agree", "Python", workload, time_call(lambda: measure_agreement(raters), 2), *baseline)
    yield BenchmarkResult("agree", "command", workload, time_command(*SIDESTEP, "agree", *files[:2]), *baseline)


def benchmark_review(path: Path, size: int) -> Iterator[BenchmarkResult]:
    workload, vote = f"{size:,} pairs", {"reviewer": "ann", "task": "label", "choice": "direct"}
    with subprocess.Popen([*SIDESTEP, "review", path, "--port", "0"], stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(match[0] for line in server.stderr if (match := re.search(r"http://\S+", line)))
            with httpx.Client(base_url=url, trust_env=False) as client:
                items = client.get("/queue", params=vote).json()["items"]
                yield BenchmarkResult(
                    "review, open the queue", "HTTP", workload, time_call(lambda: client.get("/queue", params=vote), 3)
                )
                save_timing = time_call(
                    lambda: [
                        client.put(f"/pairs/{item['key']}/label", json=vote).raise_for_status()
                        for item in items[:SAVE_COUNT]
                    ]
                )
        finally:
            server.terminate()
    with path.with_suffix(".log").open("wb", buffering=0) as log:
        fsync_timing = time_call(lambda: [(log.write(b"label\n"), os.fsync(log.fileno())) for _ in range(SAVE_COUNT)])
    yield BenchmarkResult(
        f"review, save {SAVE_COUNT} labels", "HTTP", workload, save_timing, "a write and fsync each", fsync_timing
    )
    yield BenchmarkResult(
        "review, export", "command", workload, time_command(*SIDESTEP, "review", path, "--format", "csv")
    )


def run_benchmarks() -> Iterator[BenchmarkResult]:
    with tempfile.TemporaryDirectory() as directory:
        for size in SIZES:
            path, files, predictions = write_dataset(Path(directory), size)
            yield from benchmark_evaluation(path, files, predictions)
            yield from benchmark_review(path, size)


if __name__ == "__main__":
    print_results(run_benchmarks())
