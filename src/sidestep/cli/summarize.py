"""`sidestep summarize`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from sidestep.cli import options
from sidestep.cli.outputs import build_provenance, print_row_count
from sidestep.console import print_message
from sidestep.corpus.summary.by import By
from sidestep.corpus.summary.variable_labels import get_variable_labels
from sidestep.records import Topic
from sidestep.tables import check_output, is_html_output, write_batches
from sidestep.tables.writers.output_paths import NOTE_EXTENSIONS, is_note_output


def summarize(
    context: typer.Context,
    scores: Annotated[
        list[str],
        typer.Argument(metavar="SCORES", help="Tables written by `sidestep score`, or - for standard input."),
    ],
    by: Annotated[
        By | None,
        typer.Option(case_sensitive=False, help="The unit of one row.", show_default="call; company in HTML"),
    ] = None,
    topic: Annotated[
        list[Topic] | None,
        typer.Option(
            case_sensitive=False,
            metavar="NAME",
            help=f"Only asks on this topic. Repeatable. One of {', '.join(Topic)}.",
        ),
    ] = None,
    output: options.Output = None,
    format: options.Format = None,
    watchlist: Annotated[
        Path | None, typer.Option(help="Only these companies: a ticker, id or name per line, or a table of them.")
    ] = None,
    calls: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="A table that corrects each `file`'s company, ticker, date, year or quarter."
        ),
    ] = None,
    models: Annotated[
        list[str] | None,
        typer.Option(
            "--model",
            "-m",
            metavar="NAME",
            help="Of several models' scores, the one to use. Repeat it for an escalated run.",
        ),
    ] = None,
) -> None:
    """Aggregate scores by call, company, period, executive, analyst or topic.

    A ranking is shown here. With -o it is a table (.csv, .tsv, .json, .jsonl, .parquet, .xlsx or .dta), which by call
    is a firm-quarter panel, a dashboard (.html) with topics and every call's exchanges, or a note for an e-mail (.md).
    """
    from sidestep.corpus.summary.job import SummaryOptions, run_summary
    from sidestep.corpus.summary.scores import Source

    settings = SummaryOptions(
        by=by or By.CALL, topics=topic or (), models=models or (), watchlist=watchlist, calls=calls
    )
    check_output(output, [*scores, *settings.input_files], format, report_extensions=NOTE_EXTENSIONS)
    summary, panel = run_summary(
        list(map(Source.file, dict.fromkeys(scores))), settings, partial(print_message, style="yellow")
    )

    if output and is_html_output(output):
        from sidestep.reports.summary.dashboard import render_dashboard
        from sidestep.reports.templating import write_page

        write_page(render_dashboard(summary, by or By.COMPANY), output)
        print_message(f"Wrote the dashboard to {output}")
    elif output and is_note_output(output):
        from sidestep.reports.summary.note import render_summary_note
        from sidestep.reports.templating import write_page

        write_page(render_summary_note(summary), output)
        print_message(f"Wrote the note to {output}")
    elif output or format:
        provenance = build_provenance(context, summary.model, get_variable_labels(settings.by))
        print_row_count(write_batches(panel.table, output, format, provenance=provenance), "row", output)
    else:
        from sidestep.reports.summary.ranking import print_ranking

        print_ranking(panel.table, settings.by)
