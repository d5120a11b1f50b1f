"""Timing of functions and commands, and the Markdown table of results."""

import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

ROOT = Path(__file__).parent.parent
SIDESTEP = (sys.executable, "-m", "sidestep")


@dataclass(frozen=True)
class Timing:
    """Wall-clock seconds and, for a command, the peak resident memory of all its processes."""

    seconds: float
    megabytes: float | None = None


@dataclass(frozen=True)
class BenchmarkResult:
    """The timing of one feature, interface and input, with that of a peer or lower bound if there is one."""

    feature: str
    interface: str
    input: str
    timing: Timing
    peer: str = ""
    peer_timing: Timing | None = None


def get_shared_directory() -> Path:
    """Return the directory of real transcripts and labels, outside the repository, or exit if it is missing."""
    directory = Path(os.environ.get("SIDESTEP_SHARED", ROOT.parent / "shared"))
    if not directory.is_dir():
        sys.exit(f"This benchmark needs the real data in {directory}; set SIDESTEP_SHARED to its location.")
    return directory


def time_call(function: Callable[[], object], repeats: int = 1) -> Timing:
    """Return the fastest of `repeats` calls of `function` in this process."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        seconds.append(time.perf_counter() - start)
    return Timing(min(seconds))


def time_command(*command: object, exit_codes: tuple[int, ...] = (0,)) -> Timing:
    """Time one run of `command`, including start-up, and sample its memory every 50 ms."""
    with tempfile.TemporaryFile() as stderr:
        start, peak = time.perf_counter(), 0
        process = psutil.Popen(
            [str(argument) for argument in command], stdout=subprocess.DEVNULL, stderr=stderr, cwd=ROOT
        )
        while process.poll() is None:
            with suppress(psutil.Error, subprocess.TimeoutExpired):
                peak = max(peak, sum(part.memory_info().rss for part in (process, *process.children(recursive=True))))
                process.wait(0.05)
        seconds = time.perf_counter() - start
        if process.returncode not in exit_codes:
            stderr.seek(0)
            raise RuntimeError(f"{command} exited with {process.returncode}:\n{stderr.read().decode()[-2000:]}")
    return Timing(seconds, peak / 1e6)


def describe_machine() -> str:
    """Return the processor's name and the core count."""
    details = Path("/proc/cpuinfo")
    lines = details.read_text().splitlines() if details.exists() else []
    name = next((line.split(":")[1].strip() for line in lines if line.startswith("model name")), platform.processor())
    return f"{name}, {os.cpu_count()} cores"


def print_results(rows: Iterable[BenchmarkResult]) -> None:
    """Print `rows` as a Markdown table while they are measured. The ratio is the peer's time over Sidestep's."""
    print(f"\n{describe_machine()}\n")
    print("| feature | interface | input | seconds | peak MB | peer or limit | its seconds | its MB | ratio |")
    print("|---|---|---|--:|--:|---|--:|--:|--:|")
    for row in rows:
        ratio = f"{row.peer_timing.seconds / row.timing.seconds:,.2f}" if row.peer_timing else ""
        cells = (
            row.feature,
            row.interface,
            row.input,
            *_format_timing(row.timing),
            row.peer,
            *_format_timing(row.peer_timing),
            ratio,
        )
        print("|", " | ".join(cells), "|", flush=True)


def _format_timing(timing: Timing | None) -> tuple[str, str]:
    if timing is None:
        return "", ""
    seconds = f"{timing.seconds:.3g}" if timing.seconds < 100 else f"{timing.seconds:,.0f}"
    return seconds, "" if timing.megabytes is None else f"{timing.megabytes:,.0f}"


def print_table(title, header, rows):
    """Print `rows` as a Markdown table."""
    print(f"\n## {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
