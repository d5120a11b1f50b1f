"""Rebuild the reference distribution in an encoder's manifest from its saved scores of whole calls.

python -m scripts.update_reference MODEL_DIRECTORY SCORES...
"""

from dataclasses import replace
from pathlib import Path

import typer

from sidestep.console import print_message
from sidestep.corpus.summary.panel import Summary
from sidestep.corpus.summary.reference_builder import build_reference
from sidestep.corpus.summary.scores import Source
from sidestep.corpus.summary.warnings import iter_summary_warnings
from sidestep.errors import SidestepError
from sidestep.scoring.encoder.manifest import Manifest


def update_reference(model_directory: Path, scores: list[Path]) -> None:
    """Replace the reference in `model_directory`. Only that model's rows in the files `scores` are used."""
    try:
        manifest = Manifest.read(model_directory)
        summary = Summary([Source.file(path) for path in scores], models=[manifest.name])
        reference = build_reference(summary)
    except SidestepError as error:
        raise SystemExit(f"error: {error}") from None
    for warning in iter_summary_warnings(summary):
        print_message(warning, style="yellow")
    replace(manifest, reference=reference).write(model_directory)
    ask_count = sum(rates.asks for rates in reference.topics.values())
    print_message(f"{manifest.name}: {reference.calls:,} calls, {ask_count:,} asks, mean evasion {reference.mean:.3f}.")


if __name__ == "__main__":
    typer.run(update_reference)
