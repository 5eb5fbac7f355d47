"""Where a moment falls across a timeline. Long waits for a person are shortened, to leave the work room."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import count

from ant_cli.trace.timeline import Trace
from ant_cli.trace.waits import Pause

# As shares of the time in which work was done: how long a wait must be, and what it is shortened to.
_LONG = 0.25
_SHORTENED = 0.04
_STEPS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200)
_DAY = 86400


class Axis:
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
