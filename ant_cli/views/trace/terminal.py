"""A trace in a terminal: the timeline, and the tables under it."""

import time
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from textwrap import wrap

from rich.cells import cell_len
from rich.text import Text

from ant_cli.redaction import mask_text
from ant_cli.trace.timeline import Trace
from ant_cli.views.screen import Stream
from ant_cli.views.text import count, cut_to, printable
from ant_cli.views.trace import words
from ant_cli.views.trace.chart import Chart
from ant_cli.views.trace.words import Row

_MOST_AGENTS = 12
_MOST_WAITS = 14
_MOST_LINES = 4
_WIDEST = 160
_SHORTEST_NAME = 12
_GAP = 2


def show_trace(out: Stream, trace: Trace, *, whole: bool) -> None:
    width = min(out.width, _WIDEST)
    sections = [
        _heading(trace),
        _passage("Reason", words.reason(trace), width, None if whole else _MOST_LINES),
        _listing("Waiting", [words.call_row(trace, it)[1:] for it in trace.waiting_calls], width, whole),
        _listing("Errors", _error_rows(trace), width, whole),
        _passage(words.answer_heading(trace), trace.state.answer, width, None if whole else _MOST_LINES),
        Chart(trace, width, whole=whole).lines() if trace.seconds else (),
        _agents(trace, width, None if whole else _MOST_AGENTS),
        _slowest_calls(trace, width),
        _waits(trace, width, None if whole else _MOST_WAITS),
    ]
    lines = [line for section in map(list, sections) if section for line in (Text(), *section)][1:]
    for line in lines:
        line.rstrip()
    out.lines(lines)


def _heading(trace: Trace) -> Iterator[Text]:
    session_id = printable(str(trace.state.session.get("id")))
    yield Text.assemble((printable(words.title(trace)), "bold"), (f" · {session_id}", "dim"))
    facts = (
        words.brief_time(trace.seconds),
        count(len(trace.lanes), "thread"),
        words.cost(trace.totals, "cost unknown"),
        time.strftime("from %Y-%m-%d %H:%M:%S", time.localtime(trace.started_at)),
    )
    yield Text.assemble(words.standing(trace), *(f" · {fact}" for fact in facts))


def _passage(heading: str, text: str, width: int, most: int | None) -> Iterator[Text]:
    """Beyond `most` lines, both of its ends. It is indented, so that it cannot pass for the trace's own."""
    paragraphs = (printable(line.expandtabs(4)) for line in mask_text(text).splitlines())
    lines = [Text(f"  {line}") for it in paragraphs for line in wrap(it, max(width - 2, 1))]
    if most and len(lines) > most + 1:
        lines[most // 2 : -most // 2] = [Text(f"  … {len(lines) - most:,} more lines; -v shows all", "dim")]
    if lines:
        yield Text(heading, "bold")
        yield from lines


def _listing(heading: str, rows: list[Row], width: int, whole: bool) -> Iterator[Text]:
    shown = rows if whole else rows[:_MOST_LINES]
    if shown:
        yield Text(heading, "bold")
        yield from _table(shown, width, left=range(len(shown[0])))
    if len(shown) < len(rows):
        yield Text(f"… {len(rows) - len(shown):,} more; -v shows all", "dim")


def _error_rows(trace: Trace) -> list[Row]:
    """Those that were not retried first. One that an agent's threads repeat is one row.

    There are none if the reason for the ending says it all.
    """
    reason = words.reason(trace)
    errors = sorted(trace.errors, key=lambda error: error.is_retried)
    if errors and all(error.message == reason for error in errors):
        return []
    said = Counter(
        (trace.state.threads[it.thread].name, (it.message or it.type) + " (retried)" * it.is_retried)
        for it in errors
    )
    return [(agent + f" ×{times:,}" * (times > 1), message) for (agent, message), times in said.items()]


def _agents(trace: Trace, width: int, most: int | None) -> Iterator[Text]:
    parts = [heading.upper().rpartition(" ") for heading in words.AGENT_HEADINGS]
    rows: list[Row] = [tuple(part[0] for part in parts), tuple(part[2] for part in parts)]
    rows += (row.cells for row in words.agent_rows(trace, most))
    figures = sum(max(cell_len(row[column]) for row in rows) + _GAP for column in range(1, len(parts)))
    # Where one table would leave no room for names, the tokens get a table of their own.
    tables = [range(len(parts))] if figures + _SHORTEST_NAME <= width else [(0, 1, 2, 3, 8), (0, 4, 5, 6, 7)]
    for number, columns in enumerate(tables):
        yield from [Text()] * number
        chosen = [tuple(row[column] for column in columns) for row in rows]
        lines = _table(chosen, width, left={0})
        for line in (*lines[:2], lines[-1]):
            line.stylize("bold")
        yield from (line for line in lines if line.plain.strip())
    yield from (Text(note, "dim") for note in words.notes(trace))


def _slowest_calls(trace: Trace, width: int) -> Iterator[Text]:
    if rows := [words.call_row(trace, span) for span in trace.slowest_calls]:
        yield Text("Slowest calls", "bold")
        yield from _table(rows, width, left={1, 2, 3}, dim={3})


def _waits(trace: Trace, width: int, most: int | None) -> Iterator[Text]:
    if trace.waits:
        shares = (
            f"{words.CAUSES[it]} {words.percent(part, trace.seconds)}"
            for it, part in words.shares(trace.waits)
        )
        yield Text.assemble(("Waited on ", "bold"), ", ".join(shares))
        rows = [(f"at {start}", *rest) for _, (start, *rest) in words.wait_rows(trace, most)]
        yield from _table(rows, width, left={0, 2, 3}, dim={0, 3})


def _table(
    rows: Sequence[Row], width: int, *, left: Collection[int], dim: Collection[int] = ()
) -> list[Text]:
    """Figures stand to the right and are never cut. The widest text gives way until the table fits."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [min(max(map(cell_len, column)), width) for column in zip(*cells, strict=True)]
    while sum(widths) + _GAP * (len(widths) - 1) > width:
        # The last column is the least important.
        widest = max(left, key=lambda column: widths[column] * (1 + (column == len(widths) - 1) / 2))
        if widths[widest] <= _SHORTEST_NAME // 2:
            break
        widths[widest] -= 1
    return [
        Text(" " * _GAP).join(
            Text(cut_to(cell, size) if column in left else cell.rjust(size), "dim" if column in dim else "")
            for column, (cell, size) in enumerate(zip(row, widths, strict=True))
        )
        for row in cells
    ]
