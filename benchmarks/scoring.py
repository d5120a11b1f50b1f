"""The bundled model compared with a BERT of its size in transformers and, with --eva, an Eva-4B-shaped model."""

import argparse
import random
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import sidestep
from benchmarks import eva_shape, transformers_baseline
from benchmarks.harness import (
    SIDESTEP,
    BenchmarkResult,
    Timing,
    get_shared_directory,
    print_results,
    time_call,
    time_command,
)
from sidestep import tables
from sidestep.scoring.model_files import BUNDLED_MODEL_DIRECTORY

BATCH_SIZES = (1, 4, 16)
PDF = "data/transcripts/ciq_pdf/MetLife_Inc._Earnings_Call_2023-05-04_English.pdf"


def run_benchmarks(count: int = 100, eva: int = 0, model: Path = BUNDLED_MODEL_DIRECTORY) -> Iterator[BenchmarkResult]:
    """Time `count` randomly sampled real pairs, then the whole command on one PDF."""
    pairs = random.Random(0).sample(
        list(tables.read_pairs(get_shared_directory() / "data/labelled/dev.parquet")), count
    )
    exchanges = [(pair.question, pair.answer) for pair in pairs]
    scorer = sidestep.load(model)
    timing = time_call(lambda: list(scorer.score(pairs)), repeats=2)
    description = f"{count} real pairs ({count / timing.seconds:.1f} a second)"
    with tempfile.TemporaryDirectory() as temp_name:
        directory = Path(temp_name)
        transformers_baseline.save_checkpoint(model, directory)
        predict_grades = transformers_baseline.load_predictor(directory)
        predict_grades(exchanges[:4], 1)
        timings = {batch: time_call(partial(predict_grades, exchanges, batch)) for batch in BATCH_SIZES}
        best = min(timings, key=lambda batch: timings[batch].seconds)
        yield BenchmarkResult(
            "score", "Python", description, timing, f"transformers, float32, best batch ({best})", timings[best]
        )

        pdf, pairs_path = get_shared_directory() / PDF, directory / "pairs.jsonl"
        pair_count = tables.write_batches(tables.build_pair_batches(sidestep.extract(pdf)), pairs_path)
        command = time_command(*SIDESTEP, "score", pdf, "--model", model)
        script = time_command(sys.executable, "-m", "benchmarks.transformers_baseline", directory, pairs_path, best)
        yield BenchmarkResult(
            "score", "command", f"one PDF, {pair_count} pairs", command, "transformers script, its pairs", script
        )

    if eva:
        by_length = sorted(pairs, key=lambda pair: len(pair.question + pair.answer))
        quantile_pairs = [by_length[int(index)] for index in (np.arange(eva) + 0.5) * count / eva]
        peer_timing = Timing(eva_shape.measure_seconds_per_pair(quantile_pairs) * count)
        peer = f"Qwen3-4B's shape, random weights, 12 generated tokens; scaled from {eva} of the pairs"
        yield BenchmarkResult("score", "Python", description, timing, peer, peer_timing)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=100)
    parser.add_argument("--eva", type=int, default=0, metavar="N", help="time it on N pairs; needs 10 GB of memory")
    parser.add_argument("--model", type=Path, default=BUNDLED_MODEL_DIRECTORY)
    arguments = parser.parse_args()
    print_results(run_benchmarks(arguments.pairs, arguments.eva, arguments.model))
