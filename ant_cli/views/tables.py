"""Aligned columns, trees and lists of fields."""

import math
from collections.abc import AsyncGenerator, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import aclosing
from functools import partial
from typing import TypeVar

from rich.cells import cell_len
from rich.text import Text

from ant_cli.values import JsonObject
from ant_cli.views.screen import Screen, Stream
from ant_cli.views.text import printable

# Text, or text and its style.
Cell = str | tuple[str, str]
Item = TypeVar("Item")
Node = TypeVar("Node")
_FOLD = "    "


def show_table(out: Stream, headings: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    Table(out, headings).add(rows)


class Table:
    """No cell is cut, since an id is of use only whole. A column with nothing in it is left out."""

    def __init__(self, out: Stream, headings: Sequence[str]) -> None:
        self._out = out
        self._headings = [Text(heading.upper(), "bold") for heading in headings]
        self._widths: dict[int, int] = {}

    def add(self, rows: Iterable[Sequence[Cell]]) -> None:
        """Later rows keep to the columns of earlier ones. If they need more, the headings come again."""
        table = [[_text(cell) for cell in row] for row in rows]
        used = sorted({*self._widths, *(index for row in table for index, text in enumerate(row) if text)})
        # In a pipe, a second line of headings would pass for a row.
        if not self._widths or (self._out.is_terminal and len(used) > len(self._widths)):
            table.insert(0, self._headings)
        self._widths = widths = {
            index: max([self._widths.get(index, 0), *(row[index].cell_len for row in table)])
            for index in used
        }
        bands = _bands(widths, self._out.width if self._out.is_terminal else math.inf)
        lines = []
        for row in table:
            for band in bands:
                cells = (row[index] + " " * (widths[index] - row[index].cell_len) for index in band)
                line = Text("" if band is bands[0] else _FOLD, no_wrap=len(band) > 1) + Text("  ").join(cells)
                line.rstrip()
                lines.append(line)
        self._out.lines(filter(None, lines))


async def show_as_they_come(
    screen: Screen,
    batches: AsyncGenerator[list[Item], None],
    noun: str,
    headings: Sequence[str],
    as_row: Callable[[Item], Sequence[Cell]],
    as_json: Callable[[Item], JsonObject],
) -> None:
    """In every format but JSON, whose array is either whole or absent."""
    table, is_empty = Table(screen.out, headings), True
    held: list[JsonObject] = []
    async with aclosing(batches):
        async for batch in batches:
            is_empty = False
            if screen.format == "json":
                held += map(as_json, batch)
            else:
                screen.show([*map(as_json, batch)], partial(table.add, map(as_row, batch)))
            if screen.out.quiet:
                return
    if held or is_empty:
        screen.listing(held, noun, lambda: None)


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
