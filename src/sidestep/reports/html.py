"""Verdicts as one self-contained HTML file: a report for one call, or a dashboard for several."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from sidestep.errors import SidestepError
from sidestep.records import ReadWarning, Verdict
from sidestep.reports.call.overview import ReportScope, get_model_name
from sidestep.reports.call.view import CallView
from sidestep.reports.templating import render_template, write_page
from sidestep.scoring.encoder.manifest import get_bundled_reference
from sidestep.scoring.reference_distribution import ReferenceDistribution


def write_scores(
    verdicts: Iterable[Verdict],
    path: Path | str,
    *,
    reference: ReferenceDistribution | None = None,
    warnings: Sequence[ReadWarning] = (),
    notices: Sequence[str] = (),
) -> None:
    """Write the HTML that `render_scores` returns for `verdicts`, `warnings` and `notices` to `path`.

    `reference` defaults to the bundled model's distribution if that model produced `verdicts`.
    """
    write_page(render_scores(verdicts, reference=reference, warnings=warnings, notices=notices), path)


def render_scores(
    verdicts: Iterable[Verdict],
    *,
    reference: ReferenceDistribution | None = None,
    warnings: Sequence[ReadWarning] = (),
    notices: Sequence[str] = (),
) -> str:
    """Return HTML for `verdicts`: a dashboard if they span several calls, else a report.

    A report shows the reader's `warnings` and the run's `notices` above its results.
    """
    verdicts = list(verdicts)
    if not verdicts:
        raise SidestepError("Cannot write a report: there are no scores.")
    model = get_model_name(verdicts)
    reference = reference or get_bundled_reference(model)
    scope = ReportScope.from_verdicts(verdicts)
    if scope is ReportScope.CALLS:
        from sidestep.corpus.summary.panel import Summary
        from sidestep.reports.summary.dashboard import render_dashboard

        return render_dashboard(Summary.from_verdicts(verdicts, reference), read_warnings=warnings, notices=notices)
    view = CallView.from_verdicts(
        verdicts, reference if scope is ReportScope.CALL else None, warnings=warnings, notices=notices
    )
    return render_template("report.html", view=view, model=model)
