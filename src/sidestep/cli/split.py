"""`sidestep split`."""

from pathlib import Path
from typing import Annotated

import typer

from sidestep.cli import options
from sidestep.cli.outputs import print_warning
from sidestep.console import print_message


def split(
    labels: Annotated[str, typer.Argument(help="The output of `annotate`, or any table of labelled pairs.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The directory for stage1.parquet, stage2.parquet and gold.parquet.")
    ] = Path("splits"),
    stage1: Annotated[int, typer.Option(min=0, help="Rows on which the annotators agreed.")] = 60_000,
    stage2: Annotated[int, typer.Option(min=0, help="Rows that the judges settled, topped up with others.")] = 24_000,
    gold: Annotated[int, typer.Option(min=0, help="Rows with no label, for people to label in `review`.")] = 1_000,
    fit: Annotated[bool, typer.Option("--fit", help="Shrink the sizes to what the smallest class allows.")] = False,
    seed: Annotated[int, typer.Option(help="Seed for sampling rows and companies.")] = 42,
    label_column: Annotated[str | None, typer.Option(metavar="NAME", help="The column of labels.")] = None,
    question_column: options.QuestionColumn = None,
    answer_column: options.AnswerColumn = None,
) -> None:
    """Draw the paper's balanced splits: two stages of training data, and candidates for a gold set.

    No company and no text is in both training and gold. The default sizes are the paper's.
    """
    from sidestep.corpus import splits
    from sidestep.reports.splits import print_splits

    requested_sizes = splits.SplitSizes(stage1, stage2, gold)
    result = splits.write_splits(
        labels,
        output,
        requested_sizes,
        seed=seed,
        fit=fit,
        label_column=label_column,
        question_column=question_column,
        answer_column=answer_column,
    )
    print_splits(result)
    if result.sizes != requested_sizes:
        print_message(f"The sizes were shrunk to {result.sizes}.")
    if result.sizes.gold and not result.has_companies:
        print_warning(f"{labels} names no company, so only calls and texts are kept apart from gold.")
    print_message(f"Wrote the splits to {output}")
    if result.sizes.gold:
        print_message(f"Gold has no labels yet. To give it some: sidestep review {output / 'gold.parquet'}")
