"""`sidestep score`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from sidestep.cli import options
from sidestep.cli.input_options import INPUT_HELP, FilterOptions, InputOptions
from sidestep.cli.input_pipeline import InputPipeline
from sidestep.cli.model_options import ModelOptions
from sidestep.cli.option_groups import expand_option_groups
from sidestep.cli.outputs import build_provenance, print_row_count
from sidestep.console import print_message
from sidestep.errors import UsageError
from sidestep.pipeline.job import open_scoring_job
from sidestep.records import Level, Verdict
from sidestep.scoring import Scorer, get_scorer_info
from sidestep.tables import UnscoredPairs, check_level, is_file_output, is_html_output, require_asks, write_verdicts
from sidestep.tables.writers.output_paths import NOTE_EXTENSIONS, is_note_output


@expand_option_groups
def score(
    context: typer.Context,
    *,
    inputs: Annotated[list[str] | None, typer.Argument(help=INPUT_HELP, show_default=False)] = None,
    output: options.Output = None,
    format: options.Format = None,
    level: Annotated[
        Level, typer.Option("--level", case_sensitive=False, help="Write one row per pair or per ask.")
    ] = Level.PAIR,
    question: Annotated[str | None, typer.Option(metavar="TEXT", help="Score one pair: its question.")] = None,
    answer: Annotated[str | None, typer.Option(metavar="TEXT", help="Score one pair: its answer.")] = None,
    restart: Annotated[
        bool, typer.Option("--restart", help="Discard what an unfinished run saved for this output.")
    ] = False,
    model_options: ModelOptions,
    input_options: InputOptions,
    filter_options: FilterOptions,
) -> None:
    """Classify each answer as direct, intermediate or fully evasive, with its tactic.

    The open asks are shown here, unless -o names a report (.html), a note for an e-mail (.md) or a table.

    Tables are .csv, .tsv, .json, .jsonl, .parquet, .xlsx or .dta. A stopped run resumes when it is repeated.
    """
    config = model_options.build_config()
    check_level(level, is_html=is_html_output(output) or is_note_output(output))
    sources = _resolve_sources(inputs, question, answer)
    pipeline = InputPipeline(
        sources,
        input_options,
        filter_options,
        output,
        format,
        provenance=build_provenance(context),
        report_extensions=NOTE_EXTENSIONS,
        cores=model_options.threads,
    )
    pairs = pipeline.iter_pairs()
    unscored = UnscoredPairs()
    with open_scoring_job(config, output, pipeline.reader.files, level=level, restart=restart) as job:
        verdicts = unscored.record_verdicts(job.score_pairs(pairs, pipeline.get_progress))
        if output and (is_html_output(output) or is_note_output(output)):
            _write_report(list(verdicts), job.scorer, output, pipeline)
        else:
            _write_output(context, verdicts, job.scorer, output, format, level)
    failures = unscored.describe_failures(level)
    if is_file_output(output) and (skips := unscored.describe_skips()):
        print_message(f"Left without a label: {', '.join(skips)}")
    if job.escalation:
        (failures.append if job.escalation.failed_count else print_message)(job.escalation.format_summary())
    pipeline.report_results(*failures)


def _resolve_sources(inputs: list[str] | None, question: str | None, answer: str | None) -> list[Any]:
    from sidestep.inputs import FrameInput

    if inputs and question is None and answer is None:
        return inputs
    if inputs or question is None or answer is None:
        raise UsageError("Pass either input files, or one pair with both --question and --answer.")
    return [FrameInput([{"question": question, "answer": answer}])]


def _write_report(verdicts: list[Verdict], scorer: Scorer, output: Path, pipeline: InputPipeline) -> None:
    from sidestep.reports.call.note import write_note
    from sidestep.reports.html import write_scores

    warnings, notices = pipeline.reader.warnings, pipeline.describe_omissions()
    if is_note_output(output):
        write_note(verdicts, output, warnings=warnings, notices=notices)
    else:
        write_scores(verdicts, output, reference=get_scorer_info(scorer).reference, warnings=warnings, notices=notices)
    print_message(f"Wrote the {'note' if is_note_output(output) else 'report'} to {output}")


def _write_output(
    context: typer.Context,
    verdicts: Iterator[Verdict],
    scorer: Scorer,
    output: Path | None,
    format: str | None,
    level: Level,
) -> None:
    reference = get_scorer_info(scorer).reference
    if output or format:
        provenance = build_provenance(context, scorer.name)
        print_row_count(write_verdicts(verdicts, output, format, level, provenance=provenance), "row", output)
    else:
        from sidestep.reports.terminal import print_verdicts

        print_verdicts(
            list(require_asks(verdicts) if level is Level.ASK else verdicts), reference=reference, level=level
        )
