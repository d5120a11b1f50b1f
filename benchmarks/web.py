"""The HTTP API with 16 clients, compared with the command on the same real pairs. Clients and server share the CPU."""

import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.harness import (
    ROOT,
    SIDESTEP,
    BenchmarkResult,
    Timing,
    get_shared_directory,
    print_results,
    time_call,
    time_command,
)

CLIENTS = 16
PAIRS = 64
WARM_UP = {"question": "What was the margin?", "answer": "It was 30%."}


@contextmanager
def start_server() -> Iterator[httpx.Client]:
    """Start `sidestep serve` and yield a client, which raises on any failed request."""
    with subprocess.Popen([*SIDESTEP, "serve", "--port", "0"], stderr=subprocess.PIPE, text=True) as process:
        try:
            url = re.search(r"http://\S+/", process.stderr.readline())[0]
            hooks = {"response": [httpx.Response.raise_for_status]}
            with httpx.Client(base_url=url, timeout=600, trust_env=False, event_hooks=hooks) as client:
                client.post("/api/pairs", json={"pairs": [WARM_UP]})
                yield client
        finally:
            process.terminate()


def time_concurrent_requests(client: httpx.Client, pairs: list[dict[str, str]], batch_size: int) -> Timing:
    def post_batch(start: int) -> int:
        return len(client.post("/api/pairs", json={"pairs": pairs[start : start + batch_size]}).json()["verdicts"])

    def post_all() -> None:
        with ThreadPoolExecutor(CLIENTS) as clients:
            assert sum(clients.map(post_batch, range(0, len(pairs), batch_size))) == len(pairs)

    return time_call(post_all)


def measure_latency_under_load(client: httpx.Client, table: Path) -> Iterator[BenchmarkResult]:
    one_pair = {"json": {"pairs": [WARM_UP]}}
    idle = time_call(lambda: client.post("/api/pairs", **one_pair)), time_call(lambda: client.get("/health"))
    with client.stream("POST", "/app/score", files={"files": table.read_bytes()}):
        time.sleep(1)
        busy = time_call(lambda: client.post("/api/pairs", **one_pair)), time_call(lambda: client.get("/health"))
    for feature, timing, idle_timing in zip(("one pair", "health check"), busy, idle, strict=True):
        yield BenchmarkResult(feature, "HTTP", "during a long job", timing, "an idle server", idle_timing)


def run_benchmarks() -> Iterator[BenchmarkResult]:
    real = pq.read_table(get_shared_directory() / "data" / "unlabelled.parquet", columns=["question", "answer"])
    sample = real.take(list(range(0, len(real), len(real) // PAIRS))[:PAIRS])
    call = ROOT / "examples" / "call.txt"
    with tempfile.TemporaryDirectory() as directory:
        table, first = Path(directory, "pairs.parquet"), Path(directory, "first.parquet")
        pq.write_table(sample, table)
        pq.write_table(pa.Table.from_pylist([WARM_UP]), first)
        whole, start_up = (time_command(*SIDESTEP, "score", path, "--format", "jsonl") for path in (table, first))
        scoring = Timing(whole.seconds - start_up.seconds, whole.megabytes)
        page = time_command(*SIDESTEP, "score", call, "-o", Path(directory, "report.html"))

        with start_server() as client:
            for batch_size in (1, PAIRS // CLIENTS):
                description = f"{PAIRS} pairs, {batch_size} a request, {CLIENTS} clients"
                timing = time_concurrent_requests(client, sample.to_pylist(), batch_size)
                yield BenchmarkResult(
                    "score pairs", "HTTP", description, timing, "the command, less its start-up", scoring
                )
            timing = time_call(lambda: client.post("/api/files?format=html", files={"files": call.read_bytes()}))
            yield BenchmarkResult("a call's report", "HTTP", "the example call", timing, "the command", page)
            yield from measure_latency_under_load(client, table)


if __name__ == "__main__":
    print_results(run_benchmarks())
