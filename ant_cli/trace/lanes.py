"""A thread's spans as one line through time, and what they add up to."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from operator import attrgetter
from typing import NamedTuple

from ant_cli.follow.threads import Thread
from ant_cli.follow.usage import Usage
from ant_cli.trace.spans import Activity, Outcome, ReportedError, Span

_BY_PRECEDENCE = list(Activity)
_RANKS = {activity: rank for rank, activity in enumerate(_BY_PRECEDENCE)}


class Segment(NamedTuple):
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
        edges = [(span.start, 1, _RANKS[span.activity]) for span in self.spans]
        edges += [(span.end, -1, _RANKS[span.activity]) for span in self.spans]
        segments: list[Segment] = []
        open_spans, since = [0] * len(_BY_PRECEDENCE), 0.0
        for time, change, rank in sorted(edges):
            if time > since and (activity := next(compress(_BY_PRECEDENCE, open_spans), None)):
                continues = segments and segments[-1][1:] == (since, activity)
                segments.append(Segment(segments.pop().start if continues else since, time, activity))
            open_spans[rank] += change
            since = time
        return segments

    @cached_property
    def failure_times(self) -> list[float]:
        return sorted(
            {
                *(error.time for error in self.errors),
                *(span.end for span in self.spans if span.outcome is Outcome.FAILED),
            }
        )

    @cached_property
    def totals(self) -> Totals:
        requests = [span for span in self.spans if span.activity is Activity.MODEL]
        metered = [span.usage for span in requests if span.usage is not None]
        failed = Counter(span.activity for span in self.spans if span.outcome is Outcome.FAILED)
        listed = self.thread.usage
        return Totals(
            threads=1,
            seconds=seconds_by_activity(self.segments),
            model_requests=len(requests),
            tool_calls=len({s.id for s in self.spans if s.activity in (Activity.TOOL, Activity.APPROVAL)}),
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
    for start, end, activity in segments:
        seconds[activity] += end - start
    return seconds
