"""Each thread's spans as one line through time, what they add up to, and which of them held things up."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from itertools import compress, pairwise
from operator import attrgetter, itemgetter
from typing import TypeVar

from msgspec import Struct

from ant_cli.sessions.follow.threads import Thread
from ant_cli.sessions.follow.usage import Usage
from ant_cli.sessions.trace.spans import Activity, Outcome, Period, ReportedError, Span

Key = TypeVar("Key")
Item = TypeVar("Item")

# A primary thread that runs for longer than this with no request or call is waiting, as for an advisor.
_HANDOVER_SECONDS = 0.5


class Segment(Struct, gc=False):
    start: float
    end: float
    activity: Activity


@dataclass(frozen=True)
class Totals:
    threads: int
    seconds: dict[Activity, float]
    model_requests: int
    tool_calls: int
    errors: int
    # Its cost is that of the threads whose cost is known.
    usage: Usage
    is_cost_whole: bool

    @classmethod
    def of(cls, parts: Sequence["Totals"]) -> "Totals":
        return cls(
            sum(part.threads for part in parts),
            {activity: sum(part.seconds[activity] for part in parts) for activity in Activity},
            sum(part.model_requests for part in parts),
            sum(part.tool_calls for part in parts),
            sum(part.errors for part in parts),
            Usage.total(part.usage for part in parts),
            all(part.is_cost_whole for part in parts),
        )

    @property
    def total_seconds(self) -> float:
        return sum(self.seconds.values())


@dataclass(frozen=True)
class Lane:
    thread: Thread
    # By their start, and then in log order.
    spans: list[Span]
    errors: list[ReportedError]
    # The thread was last listed before some of its work, so its cost is only a lower bound.
    is_cut_off: bool

    @cached_property
    def segments(self) -> list[Segment]:
        """They do not overlap, so no moment counts twice."""
        edges = [(span.start, 1, span.activity) for span in self.spans]
        edges += [(span.end, -1, span.activity) for span in self.spans]
        segments: list[Segment] = []
        open_spans, since = dict.fromkeys(Activity, 0), 0.0
        for time, change, changed in sorted(edges, key=itemgetter(0)):
            if time > since and (activity := next(compress(open_spans, open_spans.values()), None)):
                if segments and (last := segments[-1]).end == since and last.activity is activity:
                    last.end = time
                else:
                    segments.append(Segment(since, time, activity))
            open_spans[changed] += change
            since = time
        return segments

    @cached_property
    def by_activity(self) -> dict[Activity, list[Span]]:
        return grouped(self.spans, attrgetter("activity"))

    @cached_property
    def by_outcome(self) -> dict[Outcome, list[Span]]:
        return grouped(self.spans, attrgetter("outcome"))

    @cached_property
    def failure_times(self) -> list[float]:
        return sorted(
            {error.time for error in self.errors} | {it.end for it in self.by_outcome[Outcome.FAILED]}
        )

    @cached_property
    def totals(self) -> Totals:
        requests = self.by_activity[Activity.MODEL]
        calls = self.by_activity[Activity.TOOL] + self.by_activity[Activity.APPROVAL]
        metered = [span.usage for span in requests if span.usage is not None]
        failed = Counter(span.activity for span in self.by_outcome[Outcome.FAILED])
        listed = self.thread.usage
        return Totals(
            threads=1,
            seconds=seconds_by_activity(self.segments),
            model_requests=len(requests),
            tool_calls=len({span.id for span in calls}),
            # A failed request is usually reported as an error as well.
            errors=failed[Activity.TOOL] + max(failed[Activity.MODEL], len(self.errors)),
            # The thread's own figures cover the same requests, so they serve only where its log shows none.
            usage=Usage.total(metered)._replace(cents=listed.cents) if metered else listed,
            is_cost_whole=listed.cents is not None and not self.is_cut_off,
        )

    def between(self, start: float, end: float) -> Iterator[Segment]:
        for index in range(bisect_right(self.segments, start, key=attrgetter("end")), len(self.segments)):
            segment = self.segments[index]
            if segment.start >= end:
                return
            yield Segment(max(segment.start, start), min(segment.end, end), segment.activity)


def seconds_by_activity(segments: Iterable[Segment]) -> dict[Activity, float]:
    seconds = dict.fromkeys(Activity, 0.0)
    for segment in segments:
        seconds[segment.activity] += segment.end - segment.start
    return seconds


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


class Pause(StrEnum):
    MESSAGE = "message"
    BUDGET = "budget"
    WORKFLOW = "workflow"
    RETRY = "retry"
    SERVER = "server"


_BY_STATUS = {
    "running": Pause.SERVER,
    "requires_action": Pause.SERVER,
    "rescheduled": Pause.RETRY,
    "budget_reached": Pause.BUDGET,
}


@dataclass(frozen=True)
class Wait:
    start: float
    end: float
    on: Lane | Pause

    @property
    def seconds(self) -> float:
        return self.end - self.start

    @property
    def segments(self) -> Iterable[Segment]:
        return () if isinstance(self.on, Pause) else self.on.between(self.start, self.end)

    @property
    def shares(self) -> dict[Activity, float] | dict[Pause, float]:
        return {self.on: self.seconds} if isinstance(self.on, Pause) else seconds_by_activity(self.segments)


class _BusyPeriod(Struct):
    """A thread's work without a break."""

    start: float
    end: float
    lane: Lane


def find_waits(
    lanes: Sequence[Lane], end: float, statuses: list[tuple[float, str]], runs: Iterable[Period]
) -> list[Wait]:
    """What the session waited on, from zero to `end` with no gap or overlap.

    It is the primary thread, whose lane is the first, while that works. Otherwise it is the thread that, of
    those at work, stops last. When none works, the session's status says why.
    """
    primary, *children = lanes
    leading = (
        segment
        for segment in primary.segments
        if segment.activity is not Activity.OTHER or segment.end - segment.start <= _HANDOVER_SECONDS
    )
    last_child = _LastToStop(period for lane in children for period in _busy_periods(lane, lane.segments))
    lone_primary, pauses = _LastToStop(_busy_periods(primary, primary.segments)), _Pauses(statuses, runs)
    waits: list[Wait] = []
    for piece in _LastToStop(_busy_periods(primary, leading)).cover([Wait(0, end, Pause.SERVER)]):
        for part in lone_primary.cover(last_child.cover([piece])):
            for wait in pauses.explain(part) if part.on is Pause.SERVER else [part]:
                continues = waits and waits[-1].on is wait.on
                waits.append(Wait(waits.pop().start, wait.end, wait.on) if continues else wait)
    return waits


def _busy_periods(lane: Lane, segments: Iterable[Segment]) -> list[_BusyPeriod]:
    periods: list[_BusyPeriod] = []
    for segment in segments:
        if periods and periods[-1].end == segment.start:
            periods[-1].end = segment.end
        else:
            periods.append(_BusyPeriod(segment.start, segment.end, lane))
    return periods


class _LastToStop:
    """Fills pauses with whichever period stops last. It must be asked in the order of time."""

    def __init__(self, periods: Iterable[_BusyPeriod]) -> None:
        self._upcoming = deque(sorted(periods, key=lambda period: period.start))
        self._last: _BusyPeriod | None = None

    def cover(self, waits: Iterable[Wait]) -> Iterator[Wait]:
        for wait in waits:
            yield from self._fill(wait.start, wait.end) if wait.on is Pause.SERVER else [wait]

    def _fill(self, now: float, end: float) -> Iterator[Wait]:
        while now < end:
            while self._upcoming and self._upcoming[0].start <= now:
                period = self._upcoming.popleft()
                self._last = period if self._last is None or period.end > self._last.end else self._last
            if self._last and self._last.end > now:
                wait = Wait(now, min(self._last.end, end), self._last.lane)
            else:
                wait = Wait(now, min(self._upcoming[0].start, end) if self._upcoming else end, Pause.SERVER)
            yield wait
            now = wait.end


class _Pauses:
    """Why no thread was at work."""

    def __init__(self, statuses: list[tuple[float, str]], runs: Iterable[Period]) -> None:
        changes: list[tuple[float, str | int]] = [*statuses]
        changes += [(time, change) for run in runs for time, change in ((run.start, 1), (run.end, -1))]
        self._times, self._reasons = [0.0], [Pause.SERVER]
        status, open_runs = Pause.SERVER, 0
        for time, change in sorted(changes, key=lambda pair: pair[0]):
            if isinstance(change, int):
                open_runs += change
            else:
                status = _BY_STATUS.get(change, Pause.MESSAGE)
            self._times.append(time)
            in_run = open_runs and status in (Pause.MESSAGE, Pause.SERVER)
            self._reasons.append(Pause.WORKFLOW if in_run else status)

    def explain(self, wait: Wait) -> Iterator[Wait]:
        first, last = bisect_right(self._times, wait.start), bisect_left(self._times, wait.end)
        edges = pairwise([wait.start, *self._times[first:last], wait.end])
        for index, (start, end) in enumerate(edges, first - 1):
            if end > start:
                yield Wait(start, end, self._reasons[index])
