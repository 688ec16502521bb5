"""A small table of results below a cell."""

import numbers
from collections.abc import Iterable, Mapping, Sequence
from html import escape

lazy from IPython.display import publish_display_data

SIGNIFICANT_DIGITS = 5  # empirical


def show_table(rows: Mapping[object, Iterable[object]], columns: Sequence[str]) -> None:
    """Show a table with one labelled row for each item of `rows`.

    Parameters
    ----------
    rows : mapping
        Each row's label and its cells: numbers, Estimates or strings.
    columns : sequence of str
        One heading for each cell of a row.

    Examples
    --------
    >>> show_table({"mean": [0.498, 0.5]}, ["estimate", "exact"])  # doctest: +SKIP
    """
    table = [["", *map(str, columns)]]
    for label, cells in rows.items():
        table.append([_format_cell(cell) for cell in (label, *cells)])
        if len(table[-1]) != len(table[0]):
            raise ValueError(
                f"Row {label!r} has {len(table[-1]) - 1} cells, but there are "
                f"{len(columns)} columns."
            )
    data = {"text/plain": _format_text(table), "text/html": _format_html(table)}
    publish_display_data(data)


def _format_cell(cell: object) -> str:
    if isinstance(cell, numbers.Real) and not isinstance(cell, numbers.Rational):
        return f"{cell:z.{SIGNIFICANT_DIGITS}g}"
    return str(cell)


def _format_text(table: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join(
        "  ".join(map(str.rjust, row, widths, strict=True)) for row in table
    )


def _format_html(table: list[list[str]]) -> str:
    (_, *headings), *rows = [list(map(escape, row)) for row in table]
    head = "".join(f'<th scope="col">{heading}</th>' for heading in headings)
    body = "".join(
        f'<tr><th scope="row">{label}</th><td>{"</td><td>".join(cells)}</td></tr>'
        for label, *cells in rows
    )
    return (
        f'<table class="course-table"><thead><tr><td></td>{head}</tr></thead>'
        f"<tbody>{body}</tbody></table>"
    )
