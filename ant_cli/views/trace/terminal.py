"""A trace in a terminal: the timeline, and the tables under it."""

import heapq
import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from textwrap import wrap

from rich.cells import cell_len
from rich.text import Text

from ant_cli.quantities import count
from ant_cli.redaction import mask_text
from ant_cli.sessions.trace.lanes import Lane
from ant_cli.sessions.trace.spans import Activity, Outcome, Period
from ant_cli.sessions.trace.timeline import Axis, Group, Trace, by_agent
from ant_cli.views.screen import Stream
from ant_cli.views.text import cut_to, printable
from ant_cli.views.trace import words
from ant_cli.views.trace.words import Row, brief_time, tick_label

_MOST_AGENTS = 12
_MOST_WAITS = 14
_MOST_LINES = 4
_WIDEST = 160
_SHORTEST_NAME = 12
_GAP = 2
# A character and its style. Each has a shape of its own, so that colour is not needed.
Mark = tuple[str, str]
_MARKS: dict[Activity, Mark] = {
    Activity.MODEL: ("▇", "blue"),
    Activity.TOOL: ("▒", "green"),
    Activity.APPROVAL: ("?", "bold yellow"),
    Activity.OTHER: ("·", "dim"),
}
_ERROR, _BREAK, _BLANK = ("✗", "bold red"), ("/", "dim"), (" ", "")
_LEGEND = {
    **dict(zip(_MARKS.values(), ("model", "tool", "approval", "other"), strict=True)),
    _ERROR: "error",
    _BREAK: "idle, shortened",
}
# A group with more threads than this shows its longest, and then one row for each agent.
_MOST_LANES = 30
_LONGEST_LANES = 8
_MOST_AGENT_ROWS = 5
_TIME_WIDTH = 7
_CELLS_A_TICK = 7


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
    yield Text.assemble(words.status(trace), *(f" · {fact}" for fact in facts))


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


@dataclass(frozen=True)
class _Bar:
    label: Text
    cells: Sequence[Mark]
    time: str


class Chart:
    """The timeline: a row of characters for each thread."""

    def __init__(self, trace: Trace, width: int, *, whole: bool) -> None:
        self._trace, self._axis, self._whole = trace, Axis(trace), whole
        names = [lane.thread.label for lane in trace.lanes]
        for run in (group.run for group in trace.groups if group.run):
            names += trace.run_name(run), *(trace.phase_name(run, phase) for phase in run.phases)
        self._label_width = min(max(map(cell_len, names)) + 6, max(width * 3 // 10, 12))
        self._cells = max(width - self._label_width - _TIME_WIDTH - 1, 10)
        self._is_folded = False

    def lines(self) -> Iterator[Text]:
        rows = [row for group in self._trace.groups for row in self._group(group)]
        yield Text(" " * (self._label_width + 1) + self._ruler(), "dim")
        for row in rows:
            bar = ((mark * len(list(run)), style) for (mark, style), run in groupby(row.cells))
            yield Text.assemble(row.label, " ", *bar, (row.time.rjust(_TIME_WIDTH), "dim"))
        used = {mark for row in rows for mark in row.cells}
        keys = (Text.assemble(mark, (f" {name}", "dim")) for mark, name in _LEGEND.items() if mark in used)
        yield Text()
        yield Text("   ").join(keys)
        if self._is_folded:
            yield Text("A row marked × stands for that many shorter threads; -v shows each.", "dim")

    def _ruler(self) -> str:
        ruler = ""
        for moment in self._axis.ticks(max(self._cells // _CELLS_A_TICK, 1)):
            cell, label = self._cell(moment), tick_label(moment)
            if cell > len(ruler) - (not ruler) and cell + len(label) <= self._cells + _TIME_WIDTH:
                ruler = ruler.ljust(cell) + label
        return ruler

    def _group(self, group: Group) -> Iterator[_Bar]:
        lanes = group.lanes
        if group.run:
            yield from self._run(group.run)
        else:
            primary, *lanes = lanes
            yield self._lanes_row("", primary.thread.label, [primary])
        rows = list(self._folded(lanes))
        for index, (label, members) in enumerate(rows, 1):
            yield self._lanes_row("└─ " if index == len(rows) else "├─ ", label, members)

    def _folded(self, lanes: list[Lane]) -> Iterator[tuple[str, list[Lane]]]:
        shown = lanes
        if len(lanes) > _MOST_LANES and not self._whole:
            self._is_folded = True
            shown = heapq.nlargest(_LONGEST_LANES, lanes, key=lambda lane: lane.totals.total_seconds)
        ids = {lane.thread.id for lane in shown}
        yield from ((lane.thread.label, [lane]) for lane in lanes if lane.thread.id in ids)
        rest = [lane for lane in lanes if lane.thread.id not in ids]
        agents = by_agent(rest)
        for name, members in (agents if len(agents) <= _MOST_AGENT_ROWS else {"others": rest}).items():
            yield f"{name} ×{len(members):,}", members

    def _run(self, run: Period) -> Iterator[_Bar]:
        style = "red" if run.result == "error" else "magenta"
        name = self._trace.run_name(run)
        yield self._periods_row("◆ ", name, [run], f"bold {style}")
        phases: dict[str, list[Period]] = {}
        for phase in run.phases:
            phases.setdefault(self._trace.phase_name(run, phase), []).append(phase)
        yield from (self._periods_row("│  ▸ ", name, visits, style) for name, visits in phases.items())

    def _periods_row(self, lead: str, name: str, periods: list[Period], style: str) -> _Bar:
        cells = [_BLANK] * self._cells
        for period in periods:
            first, last = self._cell(period.start), self._cell(period.end)
            drawn = "│" if first == last else "├" + "─" * (last - first - 1) + "┤"
            if len(words := self._described(period)) + 4 <= len(drawn):
                drawn = "├" + words.center(len(drawn) - 2, "─") + "┤"
            cells[first : last + 1] = ((character, style) for character in drawn)
        seconds = sum(period.end - period.start for period in periods)
        return _Bar(self._label(lead, name, style), cells, brief_time(seconds))

    def _described(self, period: Period) -> str:
        threads = next((len(group.lanes) for group in self._trace.groups if group.run is period), None)
        result = period.result if period.result.isascii() and period.result.isidentifier() else "open"
        return "" if threads is None else f" {count(threads, 'thread')}, {result} "

    def _lanes_row(self, lead: str, name: str, lanes: list[Lane]) -> _Bar:
        cells = self._dominant(lanes)
        for wait in self._axis.breaks:
            for cell in range(self._cell(wait.start), self._cell(wait.end) + 1):
                cells[cell] = _BREAK if cells[cell] is _BLANK else cells[cell]
        for moment in (moment for lane in lanes for moment in lane.failure_times):
            cells[self._cell(moment)] = _ERROR
        # A call that waits is often the last event, and so has no length to be drawn by.
        for span in (span for lane in lanes for span in lane.by_outcome[Outcome.WAITING]):
            for cell in range(self._cell(span.start), self._cell(span.end) + 1):
                cells[cell] = _MARKS[Activity.APPROVAL]
        return _Bar(
            self._label(lead, name, ""), cells, brief_time(sum(it.totals.total_seconds for it in lanes))
        )

    def _dominant(self, lanes: Iterable[Lane]) -> list[Mark]:
        """In each cell, whatever took the most of it."""
        filled: list[dict[Activity, float]] = [{} for _ in range(self._cells)]
        for it in (segment for lane in lanes for segment in lane.segments):
            left, right = (
                self._axis.position(it.start) * self._cells,
                self._axis.position(it.end) * self._cells,
            )
            for cell in range(int(left), min(int(right) + 1, self._cells)):
                if (overlap := min(right, cell + 1) - max(left, cell)) > 0:
                    filled[cell][it.activity] = filled[cell].get(it.activity, 0) + overlap
        return [_MARKS[max(cell, key=cell.__getitem__)] if cell else _BLANK for cell in filled]

    def _cell(self, moment: float) -> int:
        return min(int(self._axis.position(moment) * self._cells), self._cells - 1)

    def _label(self, lead: str, name: str, style: str) -> Text:
        return Text.assemble(
            (lead, style or "dim"), (cut_to(printable(name), self._label_width - len(lead)), style)
        )
