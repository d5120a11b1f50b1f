"""Output checks and final messages that several commands share."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import typer

from sidestep.console import print_message
from sidestep.errors import UsageError
from sidestep.tables import Provenance, check_output, is_file_output, resolve_output_format

_UNRECORDED_OPTIONS = ("output", "format", "restart", "threads", "explain", "question", "answer")
"""The options that do not affect the rows, or whose values are in the rows."""


def build_provenance(
    context: typer.Context, model: str | None = None, variable_labels: Mapping[str, str] | None = None
) -> Provenance:
    """Return a `Provenance` with the command and options in `context`, the name `model`, and `variable_labels`."""
    options = {
        max(parameter.opts, key=len).lstrip("-").replace("-", "_"): value
        for parameter in context.command.params
        if parameter.param_type_name == "option"
        and parameter.name not in _UNRECORDED_OPTIONS
        and (value := context.params.get(str(parameter.name))) not in ((), [])
    }
    return Provenance(context.info_name, model, options, variable_labels or {})


def check_secondary_output(path: Path | None, output: Path | None, inputs: Sequence[str], option: str) -> None:
    """Raise unless `path`, the value of `option`, is None or a writable table other than `output` and `inputs`."""
    if path is None:
        return
    if str(path) == "-" or (output and path.resolve() == output.resolve()):
        raise UsageError(f"{option} must name a file other than the main output, got {path}.")
    resolve_output_format(path)
    check_output(path, inputs)


def print_row_count(row_count: int, unit: str, output: Path | None) -> None:
    """Print `row_count` with the singular noun `unit`, pluralized as needed, if `output` is a file."""
    if is_file_output(output):
        print_message(f"Wrote {row_count:,} {unit}{'' if row_count == 1 else 's'} to {output}")


def print_warning(message: str) -> None:
    """Print `message` to standard error with the prefix `warning:`."""
    print_message(f"warning: {message}", style="yellow")


def exit_on_failures(failures: Sequence[str]) -> None:
    """Print each of `failures` as an error, and exit with code 1 if there is any."""
    for failure in failures:
        print_message(f"error: {failure}", style="red")
    if failures:
        raise typer.Exit(1)
