"""`sidestep evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sidestep.cli import options
from sidestep.cli.outputs import build_provenance, check_secondary_output, exit_on_failures, print_row_count
from sidestep.console import print_message
from sidestep.records import Prior
from sidestep.scoring import ScorerOptions
from sidestep.tables import Provenance, check_output, is_html_output, write_rows

if TYPE_CHECKING:
    from sidestep.evaluation.run import Evaluation


def evaluate(
    context: typer.Context,
    gold: Annotated[str, typer.Argument(help="A table with the gold labels; - is standard input.")],
    model: Annotated[
        list[str] | None,
        typer.Option("--model", "-m", metavar="MODEL", help=f"A model to run; may be repeated. {options.MODEL_HELP}"),
    ] = None,
    predictions: Annotated[
        list[str] | None,
        typer.Option("--predictions", "-p", metavar="FILE", help="A table with `id` and `label`; may be repeated."),
    ] = None,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Slice by a column, or by 'hedged' or 'figure_asked'; may be repeated."),
    ] = None,
    output: options.Output = None,
    format: options.Format = None,
    errors: Annotated[Path | None, typer.Option(help="Write every error to this table, the worst first.")] = None,
    keep: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save each model's verdicts here. A stopped run then resumes.")
    ] = None,
    restart: Annotated[bool, typer.Option("--restart", help="Discard what an unfinished run saved in --keep.")] = False,
    label_column: Annotated[str | None, typer.Option(metavar="NAME", help="The column of gold labels.")] = None,
    prediction_column: Annotated[
        str | None, typer.Option(metavar="NAME", help="The column of predicted labels.")
    ] = None,
    question_column: options.QuestionColumn = None,
    answer_column: options.AnswerColumn = None,
    prior: options.PriorOption = Prior.NATURAL,
    device: options.Device = "cpu",
    threads: options.Threads = None,
    prompt: options.Prompt = None,
    resamples: options.Resamples = 10_000,
    seed: options.BootstrapSeed = 0,
) -> None:
    """Measure models against gold labels, with intervals, ties and error analysis.

    With neither --model nor --predictions, the bundled model is measured. A pair with no prediction counts as wrong.
    Asks are graded too if the gold set has an `asks` column.

    -o takes a table, with one row per model, or an .html page with the plots.
    """
    from sidestep.evaluation import run
    from sidestep.evaluation.error_analysis import ErrorAnalysis
    from sidestep.evaluation.variable_labels import VARIABLE_LABELS

    inputs = [gold, *(predictions or ())]
    check_output(output, inputs, format)
    check_secondary_output(errors, output, inputs, "--errors")
    result = run.evaluate(
        gold,
        models=model or (),
        predictions=predictions or (),
        by=by,
        columns=run.ColumnOverrides(
            label=label_column, prediction=prediction_column, question=question_column, answer=answer_column
        ),
        options=ScorerOptions(prior=prior, device=device, threads=threads, prompt=prompt),
        keep=keep,
        restart=restart,
        resamples=resamples,
        seed=seed,
    )
    provenance = build_provenance(context, variable_labels=VARIABLE_LABELS)
    if output is None and format is None:
        from sidestep.reports.evaluation import terminal

        terminal.print_leaderboard(result.board, result.slices)
    else:
        _write_evaluation(result, output, format, provenance, sliced=bool(by))
    if errors:
        rows = (error.to_row() for error in ErrorAnalysis(result.board).list_worst_errors())
        row_count = write_rows(rows, ("id", "question", "answer", "gold_label"), errors, provenance=provenance)
        print_row_count(row_count, "error", errors)
    exit_on_failures(result.failures)


def _write_evaluation(
    result: Evaluation, output: Path | None, format: str | None, provenance: Provenance, *, sliced: bool
) -> None:
    """Write `result` to `output` as HTML or a table in `format`, and print its captions to standard error.

    A table records `provenance`, and has rows per slice if `sliced`.
    """
    from sidestep.reports.evaluation import captions

    leaderboard = result.board
    heading = f"{captions.format_title(leaderboard.gold)}: {captions.describe_result(leaderboard)}"
    for line in (heading, *captions.describe_method(leaderboard), *captions.iter_warnings(leaderboard)):
        print_message(line)
    if output and is_html_output(output):
        from sidestep.reports.evaluation import html

        html.write_leaderboard(leaderboard, output, result.slices)
        print_message(f"Wrote the leaderboard to {output}")
    else:
        row_count = write_rows(result.to_rows(sliced=sliced), (), output, format, provenance=provenance)
        print_row_count(row_count, "row", output)
