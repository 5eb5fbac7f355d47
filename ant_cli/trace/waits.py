"""What the session was waiting on at each moment.

It is the primary thread while that works. Otherwise it is the thread that, of those at work, stops last.
When none works, the session's status says why.
"""

from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise
from typing import NamedTuple

from ant_cli.trace.lanes import Lane, Segment, seconds_by_activity
from ant_cli.trace.spans import Activity, Period

# A primary thread that runs for longer than this with no request or call is waiting, as for an advisor.
_HANDOVER_SECONDS = 0.5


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


class _Stint(NamedTuple):
    """A thread's work without a break."""

    start: float
    end: float
    lane: Lane


def find_waits(
    lanes: Sequence[Lane], end: float, statuses: list[tuple[float, str]], runs: Iterable[Period]
) -> list[Wait]:
    """Covers the time from zero to `end` with no gap or overlap. The first lane is the primary thread's."""
    primary, *children = lanes
    leading = (
        segment
        for segment in primary.segments
        if segment.activity is not Activity.OTHER or segment.end - segment.start <= _HANDOVER_SECONDS
    )
    lasts = _Lasts(stint for lane in children for stint in _stints(lane, lane.segments))
    lone_primary, pauses = _Lasts(_stints(primary, primary.segments)), _Pauses(statuses, runs)
    waits: list[Wait] = []
    for piece in _Lasts(_stints(primary, leading)).cover([Wait(0, end, Pause.SERVER)]):
        for part in lone_primary.cover(lasts.cover([piece])):
            for wait in pauses.explain(part) if part.on is Pause.SERVER else [part]:
                continues = waits and waits[-1].on is wait.on
                waits.append(Wait(waits.pop().start, wait.end, wait.on) if continues else wait)
    return waits


def _stints(lane: Lane, segments: Iterable[Segment]) -> list[_Stint]:
    stints: list[_Stint] = []
    for start, end, _ in segments:
        continues = stints and stints[-1].end == start
        stints.append(_Stint(stints.pop().start if continues else start, end, lane))
    return stints


class _Lasts:
    """Fills pauses with whichever stint stops last. It must be asked in the order of time."""

    def __init__(self, stints: Iterable[_Stint]) -> None:
        self._upcoming = deque(sorted(stints, key=lambda stint: stint.start))
        self._last: _Stint | None = None

    def cover(self, waits: Iterable[Wait]) -> Iterator[Wait]:
        for wait in waits:
            yield from self._fill(wait.start, wait.end) if wait.on is Pause.SERVER else [wait]

    def _fill(self, now: float, end: float) -> Iterator[Wait]:
        while now < end:
            while self._upcoming and self._upcoming[0].start <= now:
                stint = self._upcoming.popleft()
                self._last = stint if self._last is None or stint.end > self._last.end else self._last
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
