"""`sidestep review`."""

from collections import Counter
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sidestep import extras, tables
from sidestep.cli import options
from sidestep.cli.outputs import print_warning
from sidestep.console import print_message
from sidestep.errors import SidestepError, UsageError
from sidestep.records import Pair

if TYPE_CHECKING:
    from sidestep.review.store import ReviewStore

MAX_PAIRS = 100_000
_EXPORT_PANEL = "Exporting"


def review(
    pairs: Annotated[Path, typer.Argument(help="A table of pairs, from `extract` or `split`. Its labels stay hidden.")],
    store: Annotated[
        Path | None, typer.Option(help="The SQLite file of labels.", show_default="PAIRS.review.sqlite")
    ] = None,
    subset: Annotated[int, typer.Option(min=3, help="The number of pairs that a second reviewer labels.")] = 100,
    question_column: options.QuestionColumn = None,
    answer_column: options.AnswerColumn = None,
    host: options.Host = "127.0.0.1",
    port: options.Port = 8001,
    token: options.Token = None,
    export: Annotated[
        Path | None,
        typer.Option(
            "--export", "-o", help="Do not serve: write the labels so far to this table.", rich_help_panel=_EXPORT_PANEL
        ),
    ] = None,
    format: options.Format = None,
    balanced: Annotated[
        bool, typer.Option("--balanced", help="Export equal numbers of each label.", rich_help_panel=_EXPORT_PANEL)
    ] = False,
    reviewer: Annotated[
        str | None, typer.Option(help="Export this person's labels alone.", rich_help_panel=_EXPORT_PANEL)
    ] = None,
) -> None:
    """Label a gold set in the browser, blind and by keyboard, alone or with others.

    Each label is saved at once, and the same command resumes. The export feeds `agree` and `evaluate`.
    """
    store = store or pairs.with_name(f"{pairs.name}.review.sqlite")
    is_export = export is not None or format is not None
    if is_export:
        tables.resolve_output_format(export, format)
        tables.check_output(export, [pairs, store], format)
    elif balanced or reviewer:
        raise UsageError("--balanced and --reviewer apply only to an export: add --export FILE.")
    else:
        extras.require_extra("web", "The review page")
        from sidestep.web import access_control, server
        from sidestep.web import review as page

        access = access_control.AccessPolicy(host=host, token=token, max_bytes=page.MAX_REQUEST_BYTES)

    review_pairs = list(
        islice(tables.read_pairs(pairs, question_column=question_column, answer_column=answer_column), MAX_PAIRS + 1)
    )
    if is_export and not store.exists():
        raise SidestepError(f"{store}: no such review. Label some pairs first: run this without --export.")
    review_store = _open_store(store, review_pairs, str(pairs))
    if is_export:
        _export_labels(review_pairs, review_store, export, format, balanced, reviewer)
    else:
        print_message(f"Labels are saved in {store}")
        server.run_server(page.create_app(review_pairs, review_store, pairs.name, subset), access, port)


def _open_store(path: Path, pairs: list[Pair], source: str) -> ReviewStore:
    from sidestep.evaluation.predictions import check_unique_ids
    from sidestep.review.store import ReviewStore

    if len(pairs) > MAX_PAIRS:
        raise SidestepError(f"{source}: exceeds the limit of {MAX_PAIRS:,} pairs per review. Sample it first.")
    check_unique_ids([pair.id for pair in pairs], source)
    store = ReviewStore(path, pairs)
    if store.orphan_count:
        print_warning(f"{path} keeps labels for {store.orphan_count:,} pairs that are no longer in {source}.")
    return store


def _export_labels(
    pairs: list[Pair], store: ReviewStore, output: Path | None, format: str | None, balanced: bool, reviewer: str | None
) -> None:
    from sidestep.review import export, names

    votes = store.load_votes()
    if not export.list_reviewers(votes):
        raise SidestepError(f"{store.path}: nobody has labelled any of these pairs yet.")
    if reviewer:
        votes = export.filter_by_reviewer(names.resolve_reviewer_name(reviewer, store.list_names()), votes)
    rows = list(export.build_rows(export.sample_balanced_pairs(pairs, votes) if balanced else pairs, votes))
    provenance = tables.Provenance("review", options={"balanced": balanced, "reviewer": reviewer})
    tables.write_rows(rows, export.EXPORT_COLUMNS, output, format, provenance=provenance)
    counts = Counter(row["label"] or row["skipped"] for row in rows)
    summary = ", ".join(f"{count:,} {label}" for label, count in counts.most_common())
    print_message(f"Wrote {len(rows):,} of {len(pairs):,} pairs: {summary}.")
    if dispute_count := sum(pair_votes.is_open_dispute for pair_votes in votes.values()):
        print_warning(
            f"Open disputes, which have no label: {dispute_count:,}. They are the hardest pairs, so models score too "
            "high without them. Adjudicate them before you evaluate."
        )
