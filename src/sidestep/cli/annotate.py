"""`sidestep annotate`."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sidestep.cli import options
from sidestep.cli.option_groups import expand_option_groups
from sidestep.cli.outputs import exit_on_failures, print_row_count
from sidestep.cli.panel_options import PanelOptions, RunOptions
from sidestep.console import print_message, stderr_console, stdout_console
from sidestep.errors import SidestepError, UsageError
from sidestep.records import Pair
from sidestep.tables import check_output, is_file_output, is_html_output, resolve_output_format

if TYPE_CHECKING:
    from sidestep.consensus.annotate import AnnotationResult
    from sidestep.inputs import InputReader


@expand_option_groups
def annotate(
    *,
    pairs: Annotated[list[str], typer.Argument(help="Tables of pairs, or anything else that `extract` reads.")],
    output: options.Output = None,
    format: options.Format = None,
    store: Annotated[
        Path | None, typer.Option(help="The SQLite file of replies.", show_default="NAME.replies.sqlite, beside -o")
    ] = None,
    report: Annotated[Path | None, typer.Option(metavar="FILE.html", help="Write the run's report as HTML.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Estimate the calls and their cost, and stop.")] = False,
    question_column: options.QuestionColumn = None,
    answer_column: options.AnswerColumn = None,
    panel_options: PanelOptions,
    run_options: RunOptions,
) -> None:
    """Label pairs with a panel of models: two annotators, and judges for their disputes.

    Every reply is stored as it arrives. Repeat the command, even with more pairs or judges, and pay only for new calls.
    """
    from sidestep.consensus import annotate as job
    from sidestep.consensus.run_config import RunConfig
    from sidestep.inputs import InputReader
    from sidestep.reports import annotation

    panel, config = panel_options.build_panel(), RunConfig(**asdict(run_options))
    reader = InputReader(pairs, question_column=question_column, answer_column=answer_column, cores=config.threads)
    store = store or _get_default_store_path(output if is_file_output(output) else Path("labels"))
    if dry_run:
        annotation.print_estimate(
            job.estimate_annotation_cost(_read_all_pairs(reader), panel, config, store), config.max_cost
        )
        return
    _check_outputs(output, format, store, report, reader.files)
    result = job.annotate_pairs(_read_all_pairs(reader), panel, config, store, output, format)
    annotation.print_report(result, stdout_console if is_file_output(output) else stderr_console)
    print_row_count(result.statistics.pair_count, "row", output)
    if report:
        annotation.write_report(result, report)
        print_message(f"Wrote the report to {report}")
    _report_failures(result, store)


def _get_default_store_path(output: Path) -> Path:
    """Return the store path for `output`: labels.parquet and labels.csv.gz both give labels.replies.sqlite."""
    return output.with_name(Path(output.name.removesuffix(".gz")).stem + ".replies.sqlite")


def _check_outputs(
    output: Path | None, format: str | None, store: Path, report: Path | None, input_files: list[str]
) -> None:
    if not (output or format):
        raise UsageError("An output is required: pass -o labels.parquet, or --format for standard output.")
    resolve_output_format(output, format)
    check_output(output, input_files, format)
    if report:
        if not is_html_output(report):
            raise UsageError(f"--report must end in .html, got {report}.")
        check_output(report, input_files)
    if store.resolve() in {path.resolve() for path in (output, report) if path}:
        raise UsageError(f"--store must name a file other than -o and --report, got {store}.")


def _read_all_pairs(reader: InputReader) -> Iterator[Pair]:
    """Yield every pair from `reader`, then raise `SidestepError` if an input failed or there were no pairs.

    The error prevents paid requests for a partial input.
    """
    count = 0
    for count, pair in enumerate(reader, 1):  # noqa: B007
        yield pair
    if reader.failures or not count:
        raise SidestepError("\n".join(reader.failures or ["The input contains no pairs."]))
    for note in reader.notes:
        print_message(note)


def _report_failures(result: AnnotationResult, store: Path) -> None:
    failures = [f"stopped early: {result.stop_reason}."] if result.stop_reason else []
    if failed_count := result.statistics.outcome_counts["failed"]:
        failures.append(
            f"{failed_count:,} of the pairs have no label. Rerun to request only replies missing from {store}."
        )
    if result.shortfall:
        shortfalls = ", ".join(f"{label} by {count:,}" for label, count in result.shortfall.items())
        failures.append(f"--until-per-class was not reached. The shortfall is {shortfalls}.")
    exit_on_failures(failures)
