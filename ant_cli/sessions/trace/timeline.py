"""A session's whole trace. Its times are seconds since the first event."""

import heapq
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from operator import attrgetter

from ant_cli.sessions.follow.ending import Ending, recorded_ending
from ant_cli.sessions.follow.state import Run, SessionState
from ant_cli.sessions.trace.lanes import Lane, Pause, Totals, Wait, find_waits, grouped
from ant_cli.sessions.trace.spans import Activity, Outcome, Period, Recorder, ReportedError, Span
from ant_cli.values import Json, parse_time

_SLOWEST_CALLS = 5
# As shares of the time in which work was done: how long a wait must be, and what it is shortened to.
_LONG = 0.25
_SHORTENED = 0.04
_STEPS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200)
_DAY = 86400


@dataclass(frozen=True)
class Group:
    """The threads of one workflow run, or else those that are in none."""

    lanes: list[Lane]
    run: Period | None = None


@dataclass(frozen=True)
class Trace:
    state: SessionState
    ending: Ending | None
    is_cut_off: bool
    events: int
    # Seconds since the epoch.
    started_at: float
    seconds: float
    groups: list[Group]
    waits: list[Wait]
    errors: list[ReportedError]
    # Of each tool call, by its id.
    inputs: dict[str, Json]

    @cached_property
    def lanes(self) -> list[Lane]:
        return [lane for group in self.groups for lane in group.lanes]

    @cached_property
    def agents(self) -> dict[str, Totals]:
        return {
            name: Totals.of([lane.totals for lane in lanes]) for name, lanes in by_agent(self.lanes).items()
        }

    @cached_property
    def totals(self) -> Totals:
        """With the session's own cost, which includes its running time and is rounded apart."""
        totals, cents = Totals.of(list(self.agents.values())), self.state.cents
        is_whole = cents is not None and not self.is_cut_off
        return replace(totals, usage=totals.usage._replace(cents=cents), is_cost_whole=is_whole)

    @cached_property
    def slowest_calls(self) -> list[Span]:
        calls = (span for lane in self.lanes for span in lane.by_activity[Activity.TOOL])
        return heapq.nlargest(_SLOWEST_CALLS, calls, key=attrgetter("seconds"))

    @cached_property
    def waiting_calls(self) -> list[Span]:
        spans = (span for lane in self.lanes for span in lane.by_outcome[Outcome.WAITING])
        return sorted(spans, key=attrgetter("order"))

    @property
    def never_ran(self) -> bool:
        """Following takes such a session for finished, since there is nothing to wait for."""
        return self.ending is Ending.FINISHED and not self.is_cut_off and self.state.never_started

    def run_name(self, run: Period) -> str:
        return self.state.runs.get(run.id, Run()).name

    def phase_name(self, run: Period, phase: Period) -> str:
        return self.state.runs.get(run.id, Run()).phases.get(phase.id, phase.id)


def by_agent(lanes: list[Lane]) -> dict[str, list[Lane]]:
    return grouped(lanes, attrgetter("thread.name"))


def build_trace(recorder: Recorder, *, is_cut_off: bool = False) -> Trace:
    state = recorder.state
    origin = recorder.first if recorder.last else parse_time(state.session.get("created_at")) or 0
    seconds = round(max(recorder.last - origin, 0), 6)

    def since_origin(time: float) -> float:
        """What is still open ends with the last event."""
        return 0 if time <= origin else seconds if time >= recorder.last else round(time - origin, 6)

    def moved(period: Period) -> Period:
        start = since_origin(period.start)
        phases = [moved(phase) for phase in period.phases]
        return replace(period, start=start, end=max(since_origin(period.end), start), phases=phases)

    ending = recorded_ending(state)
    errors = [replace(error, time=since_origin(error.time)) for error in recorder.errors]
    spans, errors_by_thread = defaultdict(list), grouped(errors, attrgetter("thread"))
    for it in recorder.spans(takes_answers=ending not in (Ending.TERMINATED, Ending.DELETED)):
        start = since_origin(it.start)
        end = max(since_origin(it.end), start)
        spans[it.thread].append(
            Span(it.activity, it.thread, start, end, it.outcome, it.id, it.name, it.order, it.usage)
        )
    lanes = [
        Lane(
            thread,
            sorted(spans[thread.id], key=attrgetter("start", "order")),
            errors_by_thread[thread.id],
            is_cut_off,
        )
        for thread in state.threads
    ]
    runs = [moved(run) for run in recorder.runs.values()]
    groups = {"": Group([]), **{run.id: Group([], run) for run in runs if run.id}}
    for lane in lanes:
        groups.get(lane.thread.run, groups[""]).lanes.append(lane)
    statuses = [(since_origin(time), status) for time, status in recorder.statuses]
    return Trace(
        state,
        ending,
        is_cut_off,
        recorder.event_count,
        origin,
        seconds,
        list(groups.values()),
        find_waits(lanes, seconds, statuses, runs),
        errors,
        recorder.inputs,
    )


class Axis:
    """Where a moment falls across a timeline. Long waits for a person are shortened."""

    def __init__(self, trace: Trace) -> None:
        idle = [wait for wait in trace.waits if wait.on in (Pause.MESSAGE, Pause.BUDGET)]
        work = trace.seconds - sum(wait.seconds for wait in idle)
        # A conversation's many short waits add up too.
        shortened = work * min(_SHORTENED, _LONG / (len(idle) or 1))
        is_worth_it = work > 0 and trace.seconds - work > work * _LONG
        self.breaks = [wait for wait in idle if is_worth_it and wait.seconds > shortened]
        self.times, lengths = [0.0], [0.0]
        for wait in self.breaks:
            reached = lengths[-1] + wait.start - self.times[-1]
            self.times += wait.start, wait.end
            lengths += reached, reached + shortened
        self._length = lengths[-1] + trace.seconds - self.times[-1]
        self.times.append(trace.seconds)
        # From 0 to 1, for each of `times`.
        self.positions = [*(length / (self._length or 1) for length in lengths), 1.0]

    def position(self, time: float) -> float:
        if not self.breaks:
            return time / (self._length or 1)
        index = min(bisect_right(self.times, time), len(self.times) - 1)
        start, end = self.times[index - 1 : index + 1]
        left, right = self.positions[index - 1 : index + 1]
        return left + (right - left) * (time - start) / (end - start) if end > start else left

    def ticks(self, most: int) -> Iterator[float]:
        """Round times outside the breaks, at least `1 / most` of the width apart."""
        wanted = self._length / most
        step = next((step for step in _STEPS if step >= wanted), (wanted // _DAY + 1) * _DAY)
        previous = -1.0
        for start, end in zip(self.times[::2], self.times[1::2], strict=True):
            for multiple in count(-(-start // step)):
                if (time := multiple * step) > end:
                    break
                if (position := self.position(time)) - previous >= 0.999 / most:
                    previous = position
                    yield time
