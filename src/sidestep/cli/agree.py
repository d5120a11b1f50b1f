"""`sidestep agree`."""

from pathlib import Path
from typing import Annotated

import typer

from sidestep.cli import options
from sidestep.cli.outputs import build_provenance, check_secondary_output, print_row_count, print_warning


def agree(
    context: typer.Context,
    files: Annotated[
        list[str], typer.Argument(help="Tables with `id` and `label`, one per rater; - is standard input.")
    ],
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="The column of labels: once for all files, once for each, or several times for one file.",
        ),
    ] = None,
    output: options.Output = None,
    format: options.Format = None,
    disagreements: Annotated[
        Path | None, typer.Option(help="Write the pairs on which the raters differ to this table.")
    ] = None,
    resamples: options.Resamples = 10_000,
    seed: options.BootstrapSeed = 0,
) -> None:
    """Measure inter-rater agreement: Cohen's kappa, Krippendorff's alpha and the disagreements.

    Rows are joined by id. Given one file, such as the export of `review`, its `label_NAME` columns are the raters.

    A table has one row per pair of raters.
    """
    from sidestep import tables
    from sidestep.evaluation import agreement
    from sidestep.evaluation.label_file import LabelFile
    from sidestep.evaluation.loaders import load_raters
    from sidestep.evaluation.variable_labels import VARIABLE_LABELS
    from sidestep.reports.evaluation.agreement import list_warnings, print_agreement

    tables.resolve_output_format(output, format)
    tables.check_output(output, files, format)
    check_secondary_output(disagreements, output, files, "--disagreements")
    label_files = [LabelFile(path) for path in files]
    provenance = build_provenance(context, variable_labels=VARIABLE_LABELS)
    result = agreement.measure_agreement(load_raters(label_files, column or ()), resamples=resamples, seed=seed)
    if output is None and format is None:
        print_agreement(result)
    else:
        print_row_count(tables.write_rows(result.to_rows(), (), output, format, provenance=provenance), "row", output)
    for message in list_warnings(result, label_files):
        print_warning(message)
    if disagreements:
        source = next((file for file in label_files if file.has_text), None)
        pairs = dict(zip(source.map_ids_to(label_files[0]), source.pairs, strict=True)) if source else {}
        row_count = tables.write_rows(result.iter_disagreements(pairs), ("id",), disagreements, provenance=provenance)
        print_row_count(row_count, "disagreement", disagreements)
