"""`sidestep extract`."""

from contextlib import nullcontext
from functools import partial
from typing import Annotated

import typer

from sidestep.cli import options
from sidestep.cli.input_options import INPUT_HELP, FilterOptions, InputOptions
from sidestep.cli.input_pipeline import InputPipeline
from sidestep.cli.option_groups import expand_option_groups
from sidestep.cli.outputs import build_provenance, print_row_count
from sidestep.console import stderr_console, stdout_console, track_progress
from sidestep.io.locks import lock_output
from sidestep.tables import is_file_output, resolve_output_format, write_pairs


@expand_option_groups
def extract(
    context: typer.Context,
    *,
    inputs: Annotated[list[str], typer.Argument(help=INPUT_HELP, show_default=False)],
    output: options.Output = None,
    format: options.Format = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Show each call's speakers, the role given to each, and why.")
    ] = False,
    threads: options.Threads = None,
    input_options: InputOptions,
    filter_options: FilterOptions,
) -> None:
    """Split transcripts into question-answer pairs, without scoring them.

    Without -o, a terminal shows the first pairs and a pipe gets JSON Lines.

    Tables are .csv, .tsv, .json, .jsonl, .parquet, .xlsx or .dta.
    """
    from sidestep.cli import previews

    resolve_output_format(output, format)  # Rejects .html, which only `score` writes.
    writes_rows = bool(output or format) or not (explain or stdout_console.is_terminal)
    console = stderr_console if writes_rows else stdout_console
    print_speakers = partial(previews.print_speakers, console) if explain else None
    provenance = build_provenance(context)
    pipeline = InputPipeline(
        inputs,
        input_options,
        filter_options,
        output,
        format,
        provenance=provenance,
        explain=print_speakers,
        cores=threads,
    )
    pairs = pipeline.iter_pairs()
    if writes_rows:
        pairs = track_progress(pairs, "Reading") if output and not explain else pairs
        with lock_output(output) if is_file_output(output) else nullcontext():
            print_row_count(write_pairs(pairs, output, format, provenance=provenance), "pair", output)
    else:
        previews.print_pairs(pairs, limit=0 if explain else previews.PREVIEW_PAIR_COUNT)
    pipeline.report_results()
