"""The Typer application, and the mapping from exceptions to exit codes."""

import atexit
import gc
import io
import sys
from typing import Annotated

import typer

from sidestep.cli import agree, annotate, evaluate, extract, fetch, review, score, serve, split, summarize, train
from sidestep.cli.log_handler import log_to_console
from sidestep.console import print_message
from sidestep.errors import SidestepError, UsageError
from sidestep.process_pool import raise_gc_threshold

app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode="markdown"
)

for command in (score.score, extract.extract, summarize.summarize, fetch.fetch, serve.serve):
    app.command(rich_help_panel="Score calls")(command)
for command in (annotate.annotate, split.split, review.review, train.train, evaluate.evaluate, agree.agree):
    app.command(rich_help_panel="Label, train and evaluate")(command)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        print(f"sidestep {version('sidestep')}")
        raise typer.Exit


@app.callback()
def _handle_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Find the questions that management did not answer on earnings calls."""


def main() -> None:
    """Run the command in `sys.argv`. Exit with 0 on success, 1 if an input or a row failed, 2 on a usage error."""
    raise_gc_threshold()
    atexit.register(gc.freeze)  # Skips a full garbage collection at interpreter exit.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # The encoding of a Windows pipe may not cover Unicode.
    try:
        with log_to_console():
            app(prog_name="sidestep")
    except SidestepError as error:
        print_message(f"error: {error}", style="red")
        sys.exit(2 if isinstance(error, UsageError) else 1)
