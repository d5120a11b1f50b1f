"""The leaderboard as one self-contained HTML page."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sidestep.evaluation.error_analysis import ErrorAnalysis
from sidestep.evaluation.leaderboard import Leaderboard
from sidestep.evaluation.slices import Slice
from sidestep.reports.call.exchange import truncate_text
from sidestep.reports.evaluation import captions
from sidestep.reports.templating import render_template, write_page
from sidestep.stats.calibration import CalibrationMetrics
from sidestep.stats.cluster_sampler import SIGNIFICANCE

MAX_SLICES = 200
MAX_ERRORS = 25
MAX_CHART_NAME = 26

Chart = dict[str, Any]


def write_leaderboard(board: Leaderboard, path: Path | str, slices: Sequence[Slice] = ()) -> None:
    """Write `board` to `path` as an HTML page with charts, error analysis and the metrics of `slices`."""
    error_analysis = ErrorAnalysis(board)
    page = render_template(
        "leaderboard.html",
        board=board,
        captions=captions,
        error_analysis=error_analysis,
        worst=error_analysis.list_worst_errors(MAX_ERRORS),
        slices=list(captions.group_slices_by_column(slices, MAX_SLICES)),
        significance=SIGNIFICANCE,
        ranking_chart=_build_ranking_chart(board),
        error_histogram=_build_error_histogram(error_analysis),
        reliability_chart=_build_reliability_chart,
    )
    write_page(page, path)


def _build_ranking_chart(board: Leaderboard) -> Chart:
    """Return a chart of the macro-F1 and interval of each model in `board`, highlighting the best and its ties."""
    best = board.standings[0]
    rows = []
    for number, standing in enumerate(board.standings, start=1):
        interval = standing.figures["macro_f1"]
        low, high = (interval.value if math.isnan(end) else end for end in (interval.low, interval.high))
        rows.append(
            {
                "model": f"{number}. {truncate_text(standing.name, MAX_CHART_NAME)}",
                "macro-F1": round(100 * interval.value, 1),
                "low": 100 * low,
                "high": 100 * high,
                "colour": "var(--accent)" if standing is best or standing.name in best.tied_with else "var(--faint)",
            }
        )
    channels = {"data": rows, "y": "model"}
    return {
        "height": 45 + 26 * len(rows),
        "marginLeft": 20 + 6.2 * max(len(str(row["model"])) for row in rows),
        "marginTop": 4,
        "marginBottom": 40,
        "x": {"label": "Macro-F1", "nice": True, "grid": True, "ticks": 6},
        "y": {"label": None, "tickSize": 0, "domain": [row["model"] for row in rows]},
        "color": {"type": "identity"},
        "marks": [
            {"mark": "ruleY", **channels, "x1": "low", "x2": "high", "stroke": "colour", "strokeWidth": 2},
            {"mark": "dot", **channels, "x": "macro-F1", "fill": "colour", "r": 4.5, "tip": True},
        ],
    }


def _build_reliability_chart(calibration: CalibrationMetrics) -> Chart:
    rows = [
        {"confidence": round(bin.confidence, 3), "right": round(bin.accuracy, 3), "pairs": bin.pair_count}
        for bin in calibration.bins
    ]
    channels = {"data": rows, "x": "confidence", "y": "right"}
    return {
        "height": 230,
        "marginBottom": 38,
        "marginTop": 26,
        "x": {"domain": [0.3, 1], "label": "Confidence", "tickFormat": ".0%", "ticks": 4},
        "y": {"domain": [0, 1], "label": "Share right", "tickFormat": ".0%", "ticks": 4, "grid": True},
        "r": {"range": [0, 9]},
        "marks": [
            {"mark": "line", "data": [[0.3, 0.3], [1, 1]], "stroke": "var(--faint)", "strokeDasharray": "3 4"},
            {"mark": "line", **channels, "stroke": "var(--accent)", "strokeWidth": 1},
            {"mark": "dot", **channels, "r": "pairs", "fill": "var(--accent)", "tip": True},
        ],
    }


def _build_error_histogram(error_analysis: ErrorAnalysis) -> Chart:
    rows = [{"models": models, "pairs": pairs} for models, pairs in enumerate(error_analysis.error_histogram) if models]
    channels = {"data": rows, "x": "models", "y": "pairs"}
    return {
        "height": 190,
        "marginLeft": 0,
        "marginTop": 20,
        "marginBottom": 38,
        "x": {"label": "Models that get the pair wrong", "tickSize": 0, "type": "band"},
        "y": {"axis": None},
        "marks": [
            {"mark": "barY", **channels, "fill": "var(--accent)"},
            {"mark": "text", **channels, "text": "pairs", "dy": -8},
        ],
    }
