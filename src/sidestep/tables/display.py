"""Previews of a table for a notebook and for the interactive interpreter."""

from collections.abc import Callable, Sequence
from html import escape

from sidestep.console import sanitize_text
from sidestep.tables.cell_parsing import convert_to_text
from sidestep.tables.table_stream import Row

_MAX_ROWS = 30
_EDGE_ROWS = 5
_MAX_CELL_CHARACTERS = 80
_ELLIPSIS = "\N{HORIZONTAL ELLIPSIS}"


def render_html_preview(row_count: int, get_row: Callable[[int], Row]) -> str:
    """Return an HTML table of `get_row(index)` for `row_count` rows.

    Above `_MAX_ROWS` rows, only the first and last `_EDGE_ROWS` are included.
    """
    header, *body = _build_grid(row_count, get_row)
    rows = "".join(_render_html_row(cells, "td") for cells in body)
    # The classes stop MathJax from typesetting the text between two dollar amounts.
    return (
        '<div class="tex2jax_ignore mathjax_ignore" style="overflow-x: auto"><table class="dataframe">'
        f"<thead>{_render_html_row(header, 'th')}</thead><tbody>{rows}</tbody></table>"
        f"<p>{_format_row_count(row_count)}</p></div>"
    )


def render_text_preview(row_count: int, get_row: Callable[[int], Row]) -> str:
    """Return an aligned text table of `get_row(index)` for `row_count` rows, truncated above `_MAX_ROWS`."""
    grid = _build_grid(row_count, get_row)
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    lines = ("  ".join(map(str.ljust, cells, widths, strict=True)).rstrip() for cells in grid)
    return "\n".join([*lines, f"[{_format_row_count(row_count)}]"]).lstrip("\n")


def _build_grid(row_count: int, get_row: Callable[[int], Row]) -> list[list[str]]:
    """Return the header and the previewed rows of `get_row` as strings, omitting all-null columns.

    If `row_count` exceeds `_MAX_ROWS`, an ellipsis row replaces all but the first and last `_EDGE_ROWS`.
    """
    is_truncated = row_count > _MAX_ROWS
    indices = [*range(_EDGE_ROWS), *range(row_count - _EDGE_ROWS, row_count)] if is_truncated else range(row_count)
    rows = [get_row(index) for index in indices]
    all_names = dict.fromkeys(name for row in rows for name in row)
    names = [name for name in all_names if any(row.get(name) is not None for row in rows)]
    body = [[_format_cell(row.get(name)) for name in names] for row in rows]
    if is_truncated:
        body.insert(_EDGE_ROWS, [_ELLIPSIS] * len(names))
    return [list(map(_format_cell, names)), *body]


def _format_cell(cell: object) -> str:
    text = f"{cell:.3f}" if isinstance(cell, float) else " ".join((convert_to_text(cell) or "").split())
    return sanitize_text(text if len(text) <= _MAX_CELL_CHARACTERS else text[: _MAX_CELL_CHARACTERS - 1] + _ELLIPSIS)


def _render_html_row(cells: Sequence[str], tag: str) -> str:
    style = "text-align: left; white-space: nowrap"
    return "<tr>" + "".join(f'<{tag} style="{style}">{escape(cell)}</{tag}>' for cell in cells) + "</tr>"


def _format_row_count(row_count: int) -> str:
    return f"{row_count:,} row{'' if row_count == 1 else 's'}"
