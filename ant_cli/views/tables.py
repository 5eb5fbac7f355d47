"""Aligned columns, trees and lists of fields."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from rich.cells import cell_len
from rich.text import Text

from ant_cli.views.screen import Stream
from ant_cli.views.text import printable

# Text, or text and its style.
Cell = str | tuple[str, str]
Node = TypeVar("Node")
_FOLD = "    "


def show_table(out: Stream, headings: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    """No cell is cut, since an id is of use only whole. A column with nothing in it is left out."""
    body = [[_text(cell) for cell in row] for row in rows]
    used = [index for index in range(len(headings)) if any(row[index] for row in body)]
    table = [[Text(heading.upper(), "bold") for heading in headings], *body]
    widths = {index: max(row[index].cell_len for row in table) for index in used}
    bands = _bands(widths, out.width if out.is_terminal else math.inf)
    lines = []
    for row in table:
        for band in bands:
            cells = (row[index] + " " * (widths[index] - row[index].cell_len) for index in band)
            line = Text("" if band is bands[0] else _FOLD, no_wrap=len(band) > 1) + Text("  ").join(cells)
            line.rstrip()
            lines.append(line)
    out.lines(filter(None, lines))


def _bands(widths: Mapping[int, int], room: float) -> list[list[int]]:
    """The columns of each line of a row: those that do not fit go on to a further line."""
    bands: list[list[int]] = [[]]
    left = room
    for index, width in widths.items():
        if bands[-1] and width > left:
            bands.append([])
            left = room - len(_FOLD)
        bands[-1].append(index)
        left -= width + 2
    return bands


def branches(root: Node, children: Callable[[Node], Sequence[Node]]) -> Iterator[tuple[str, Node]]:
    """Each node of a tree, depth first, with the lines that lead to it."""
    pending = [("", "", root)]
    while pending:
        branch, trunk, node = pending.pop()
        yield branch, node
        for number, child in enumerate(reversed(children(node))):
            pending.append(
                (trunk + ("├─ " if number else "└─ "), trunk + ("│  " if number else "   "), child)
            )


def show_fields(out: Stream, fields: Iterable[tuple[str, Cell]]) -> None:
    filled = [(name, text) for name, cell in fields if (text := _text(cell))]
    width = max(cell_len(name) for name, _ in filled)
    out.lines(Text.assemble((f"{printable(name):{width}}  ", "dim"), text) for name, text in filled)


def _text(cell: Cell) -> Text:
    text, style = (cell, "") if isinstance(cell, str) else cell
    return Text.assemble((printable(text), style))
