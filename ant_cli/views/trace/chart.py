"""The timeline in a terminal: a row of characters for each thread."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from rich.cells import cell_len
from rich.text import Text

from ant_cli.trace.axis import Axis
from ant_cli.trace.lanes import Lane
from ant_cli.trace.spans import Activity, Outcome, Period
from ant_cli.trace.timeline import Group, Trace, by_agent
from ant_cli.views.text import count, cut_to, printable
from ant_cli.views.trace.words import brief_time, tick_label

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
_MOST_AGENTS = 5
_TIME_WIDTH = 7
_CELLS_A_TICK = 7


@dataclass(frozen=True)
class _Row:
    label: Text
    cells: Sequence[Mark]
    time: str


class Chart:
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
        for time in self._axis.ticks(max(self._cells // _CELLS_A_TICK, 1)):
            cell, label = self._cell(time), tick_label(time)
            if cell > len(ruler) - (not ruler) and cell + len(label) <= self._cells + _TIME_WIDTH:
                ruler = ruler.ljust(cell) + label
        return ruler

    def _group(self, group: Group) -> Iterator[_Row]:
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
        for name, members in (agents if len(agents) <= _MOST_AGENTS else {"others": rest}).items():
            yield f"{name} ×{len(members):,}", members

    def _run(self, run: Period) -> Iterator[_Row]:
        style = "red" if run.result == "error" else "magenta"
        name = self._trace.run_name(run)
        yield self._periods_row("◆ ", name, [run], f"bold {style}")
        phases: dict[str, list[Period]] = {}
        for phase in run.phases:
            phases.setdefault(self._trace.phase_name(run, phase), []).append(phase)
        yield from (self._periods_row("│  ▸ ", name, visits, style) for name, visits in phases.items())

    def _periods_row(self, lead: str, name: str, periods: list[Period], style: str) -> _Row:
        cells = [_BLANK] * self._cells
        for period in periods:
            first, last = self._cell(period.start), self._cell(period.end)
            drawn = "│" if first == last else "├" + "─" * (last - first - 1) + "┤"
            if len(words := self._described(period)) + 4 <= len(drawn):
                drawn = "├" + words.center(len(drawn) - 2, "─") + "┤"
            cells[first : last + 1] = ((character, style) for character in drawn)
        seconds = sum(period.end - period.start for period in periods)
        return _Row(self._label(lead, name, style), cells, brief_time(seconds))

    def _described(self, period: Period) -> str:
        threads = next((len(group.lanes) for group in self._trace.groups if group.run is period), None)
        result = period.result if period.result.isascii() and period.result.isidentifier() else "open"
        return "" if threads is None else f" {count(threads, 'thread')}, {result} "

    def _lanes_row(self, lead: str, name: str, lanes: list[Lane]) -> _Row:
        cells = self._dominant(lanes)
        for wait in self._axis.breaks:
            for cell in range(self._cell(wait.start), self._cell(wait.end) + 1):
                cells[cell] = _BREAK if cells[cell] is _BLANK else cells[cell]
        for time in (time for lane in lanes for time in lane.failure_times):
            cells[self._cell(time)] = _ERROR
        # A call that waits is often the last event, and so has no length to be drawn by.
        for span in (span for lane in lanes for span in lane.spans if span.outcome is Outcome.WAITING):
            for cell in range(self._cell(span.start), self._cell(span.end) + 1):
                cells[cell] = _MARKS[Activity.APPROVAL]
        return _Row(
            self._label(lead, name, ""), cells, brief_time(sum(it.totals.total_seconds for it in lanes))
        )

    def _dominant(self, lanes: Iterable[Lane]) -> list[Mark]:
        """In each cell, whatever took the most of it."""
        filled: list[dict[Activity, float]] = [{} for _ in range(self._cells)]
        for start, end, activity in (segment for lane in lanes for segment in lane.segments):
            left, right = self._axis.position(start) * self._cells, self._axis.position(end) * self._cells
            for cell in range(int(left), min(int(right) + 1, self._cells)):
                if (overlap := min(right, cell + 1) - max(left, cell)) > 0:
                    filled[cell][activity] = filled[cell].get(activity, 0) + overlap
        return [_MARKS[max(cell, key=cell.__getitem__)] if cell else _BLANK for cell in filled]

    def _cell(self, time: float) -> int:
        return min(int(self._axis.position(time) * self._cells), self._cells - 1)

    def _label(self, lead: str, name: str, style: str) -> Text:
        return Text.assemble(
            (lead, style or "dim"), (cut_to(printable(name), self._label_width - len(lead)), style)
        )
