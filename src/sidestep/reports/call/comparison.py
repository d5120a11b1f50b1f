"""The chart that compares one call with reference calls of the same length."""

import math
from collections import Counter
from functools import lru_cache
from typing import Any

from sidestep.reports import formatting
from sidestep.reports.call.overview import TYPICAL_PERCENTILES, Overview
from sidestep.scoring.reference_distribution import ReferenceDistribution

_COLUMNS = 36
_ROW_PIXELS = 11
_MAX_PIXELS = 130

Dots = list[tuple[float, int]]


def build_comparison_chart(overview: Overview, reference: ReferenceDistribution) -> dict[str, Any]:
    """Return a chart with a dot per percentile of `reference`, and the mean evasion and interval of `overview`."""
    max_evasion = max(overview.high or 0, reference.compute_evasion(99.5, overview.question_count))
    axis_max = min(math.ceil(max_evasion * 10) / 10, 1.0)
    typical, atypical = _stack_dots(reference, overview.question_count, axis_max)
    top = max(row for _, row in typical + atypical) + 2
    colour = "var(--fully_evasive)" if (overview.percentile or 0) > TYPICAL_PERCENTILES[1] else "var(--ink)"
    marker = [{"x": overview.evasion, "low": overview.low, "high": overview.high, "y": top}]
    caption = [{**marker[0], "text": f"This call {formatting.format_score(overview.evasion)}"}]
    return {
        "height": min(top * _ROW_PIXELS, _MAX_PIXELS) + 54,
        "marginTop": 28,
        "marginBottom": 26,
        "marginLeft": 10,
        "marginRight": 10,
        "x": {"domain": [0, axis_max], "ticks": 6, "tickSize": 0, "tickPadding": 8, "label": None},
        "y": {"domain": [0.3, top], "axis": None},
        "marks": [
            {"mark": "ruleY", "data": [0.3], "stroke": "var(--line)"},
            {"mark": "dot", "data": typical, "r": 3.8, "fill": "var(--faint)"},
            {"mark": "dot", "data": atypical, "r": 3.2, "stroke": "var(--faint)", "strokeWidth": 1.2},
            {"mark": "ruleX", "data": marker, "x": "x", "stroke": colour, "strokeWidth": 1.5},
            {"mark": "ruleY", "data": marker, "y": "y", "x1": "low", "x2": "high", "stroke": colour, **_INTERVAL},
            {"mark": "dot", "data": marker, "x": "x", "y": "y", "r": 5, "fill": colour},
            {"mark": "text", "data": caption, "x": "x", "y": "y", "text": "text", "fill": colour, **_CAPTION},
        ],
    }


_INTERVAL = {"strokeWidth": 5, "strokeOpacity": 0.25, "strokeLinecap": "round"}
_CAPTION = {"dy": -17, "fontWeight": 600, "fontSize": 13}


@lru_cache(maxsize=1024)
def _stack_dots(reference: ReferenceDistribution, question_count: int, axis_max: float) -> tuple[Dots, Dots]:
    """Return the (x, y) coordinates of the typical and of the atypical percentiles of `reference`.

    The percentiles are those for calls with `question_count` questions, binned into columns from 0 to `axis_max`.
    """
    step = axis_max / _COLUMNS
    heights: Counter[int] = Counter()
    typical: Dots = []
    atypical: Dots = []
    for percentile in range(100):
        column = int(reference.compute_evasion(percentile + 0.5, question_count) / step)
        heights[column] += 1
        dots = typical if TYPICAL_PERCENTILES[0] <= percentile < TYPICAL_PERCENTILES[1] else atypical
        dots.append((round((column + 0.5) * step, 4), heights[column]))
    return typical, atypical
