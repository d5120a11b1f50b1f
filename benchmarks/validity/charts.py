"""The picture of docs/validity.md."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure


def write_charts(path: Path, panels: Mapping[str, Mapping[str, Sequence[float]]]) -> None:
    """Draw one panel per title, with a point and its interval for each row of (value, lower bound, upper bound)."""
    figure = Figure(figsize=(3.8 * len(panels), 2.7), layout="constrained")
    for axes, (title, rows) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        value, lower, upper = np.array(list(rows.values())).T
        axes.axvline(0, color="0.7", linewidth=1)
        axes.errorbar(value, list(rows), xerr=[value - lower, upper - value], fmt="o", color="#1f4e79", capsize=3)
        axes.set_ylim(len(rows) - 0.5, -0.5)
        axes.set_title(title, loc="left", fontsize=10)
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=130)
