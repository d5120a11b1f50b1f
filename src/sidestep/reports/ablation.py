"""The ablation table and loss curves of a causal training run."""

from collections.abc import Mapping, Sequence
from math import ceil
from pathlib import Path
from statistics import fmean
from typing import Any

import pyarrow as pa

from sidestep import tables
from sidestep.reports.formatting import format_number, format_percent
from sidestep.reports.table import ReportTable
from sidestep.reports.templating import render_template, write_page
from sidestep.training.causal.ablation import Ablation

_POINTS_PER_CURVE = 200
_COLOURS = {"single": "var(--intermediate)", "full": "var(--accent)"}


def print_ablation(ablation: Ablation) -> None:
    """Print the table of the variants in `ablation` to standard output."""
    _build_table(ablation).print_table()


def write_ablation(ablation: Ablation, output_directory: Path) -> None:
    """Write the results of `ablation` to `ablation.csv`, `loss.csv` and `report.html` in `output_directory`."""
    tables.write_batches(pa.Table.from_pylist(ablation.to_rows()), output_directory / "ablation.csv")
    tables.write_batches(pa.Table.from_pylist(ablation.to_loss_rows()), output_directory / "loss.csv")
    first, *later = ((name, manifest.losses) for name, manifest in ablation.variants.items())
    charts = {"Stage 1": _build_loss_chart([first])} | ({"Stage 2": _build_loss_chart(later)} if later else {})
    name, table = list(ablation.variants.values())[-1].name, _build_table(ablation)
    page = render_template("ablation.html", table=table, charts=charts, board=ablation.board, name=name)
    write_page(page, output_directory / "report.html")


def _build_table(ablation: Ablation) -> ReportTable:
    rows = [_format_cells(row) for row in ablation.to_rows()]
    return ReportTable(list(rows[0]), [list(row.values()) for row in rows])


def _format_cells(row: Mapping[str, Any]) -> dict[str, str]:
    cells = {
        "Variant": row["variant"],
        "Pairs": format_number(row["pairs"], ","),
        "Steps": format_number(row["steps"], ","),
        "Final\nloss": format_number(row["final_loss"], ".4f"),
    }
    if "macro_f1" not in row:
        return cells
    low, high = row["macro_f1_low"], row["macro_f1_high"]
    return cells | {
        "Macro-F1": format_percent(row["macro_f1"], 1),
        "95% interval": "–" if low is None else f"{format_percent(low, 1)}–{format_percent(high, 1)}",
        "Accuracy": format_percent(row["accuracy"], 1),
        "p vs\nuntuned": format_number(row["p_against_untuned"], ".2g"),
    }


def _build_loss_chart(runs: Sequence[tuple[str, Sequence[float]]]) -> dict[str, Any]:
    """Return a log-scale chart of loss by step, with one curve per (name, losses) tuple in `runs`.

    Losses are averaged over windows, so that a curve has at most `_POINTS_PER_CURVE` points.
    """
    points = []
    for name, losses in runs:
        window_size = ceil(len(losses) / _POINTS_PER_CURVE)
        for start in range(0, len(losses), window_size):
            window = losses[start : start + window_size]
            points.append({"variant": name, "step": start + len(window), "loss": max(fmean(window), 1e-6)})
    names = [name for name, _ in runs]
    line = {"mark": "line", "data": points, "x": "step", "y": "loss", "stroke": "variant", "tip": True}
    return {
        "height": 280,
        "marginLeft": 48,
        "marginBottom": 40,
        "x": {"label": "Step", "interval": 1, "type": "linear", "ticks": 6, "tickFormat": ",d"},
        "y": {"label": "Loss per reply token", "type": "log", "grid": True, "ticks": 5, "tickFormat": "~g"},
        "color": {"domain": names, "range": [_COLOURS.get(name, "var(--direct)") for name in names], "legend": True},
        "marks": [line | ({"marker": "dot"} if len(points) <= 20 else {})],
    }
