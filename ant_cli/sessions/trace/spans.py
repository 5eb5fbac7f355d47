"""From a session's events to stretches of time: what each thread did, and when."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from msgspec import Struct

from ant_cli.sessions.follow import events
from ant_cli.sessions.follow.calls import Call
from ant_cli.sessions.follow.events import Event
from ant_cli.sessions.follow.state import SessionState
from ant_cli.sessions.follow.threads import WORKING
from ant_cli.sessions.follow.usage import Usage
from ant_cli.values import Json


class Activity(StrEnum):
    """Where several overlap in a thread, the first of them is what holds it up."""

    APPROVAL = "approval"
    TOOL = "tool"
    MODEL = "model"
    # Running, with no request or call open.
    OTHER = "other"


class Outcome(StrEnum):
    DONE = "done"
    FAILED = "failed"
    DENIED = "denied"
    # On the client, for an approval or a result.
    WAITING = "waiting"
    UNFINISHED = "unfinished"


class Span(Struct, gc=False):
    activity: Activity
    thread: str
    start: float
    end: float = math.inf
    outcome: Outcome = Outcome.UNFINISHED
    # The event that began it, and the tool's name.
    id: str = ""
    name: str = ""
    # Its place in the log. Times cannot give that: many events share one.
    order: int = 0
    usage: Usage | None = None

    @property
    def seconds(self) -> float:
        return self.end - self.start


@dataclass(frozen=True)
class ReportedError:
    thread: str
    time: float
    order: int
    type: str
    message: str
    is_retried: bool


@dataclass
class Period:
    """A workflow run, or one visit to one of its phases."""

    id: str
    start: float
    end: float = math.inf
    result: str = ""
    phases: list["Period"] = field(default_factory=list)


class Recorder:
    """Keeps the times that the session's state does not need. Give it events once they are in that state."""

    def __init__(self, state: SessionState) -> None:
        self.state = state
        self.event_count = 0
        self.first, self.last = math.inf, 0.0
        self.runs: dict[str, Period] = {}
        # Each change of the session's status, with the reason for an idle in place of `idle`.
        self.statuses: list[tuple[float, str]] = []
        self.errors: list[ReportedError] = []
        self.inputs: dict[str, Json] = {}
        self._call_orders: dict[str, int] = {}
        self._spans: list[Span] = []
        self._requests: dict[str, Span] = {}
        self._phases: dict[str, Period] = {}
        # By thread, what is open.
        self._running: dict[str, Span] = {}
        self._requesting: dict[str, Span] = {}

    def note(self, batch: Iterable[Event]) -> None:
        for event in batch:
            self.event_count += 1
            if 0 < event.time < self.first:
                self.first = event.time
            if event.time > self.last:
                self.last = event.time
            if event.is_copy:
                self._copied(event)
            elif handle := _HANDLERS.get(type(event)):
                handle(self, event)

    def spans(self, *, takes_answers: bool) -> Iterator[Span]:
        """A call waits only in a session that still `takes_answers`."""
        yield from self._spans
        for call in self.state.calls:
            thread, order = self.state.threads[call.thread].id, self._call_orders.get(call.id, 0)
            waits = takes_answers and call.need and not call.is_for_worker
            unanswered = Outcome.WAITING if waits else Outcome.UNFINISHED
            yield from _spans_of(call, thread, order, unanswered)

    def _thread(self, event: Event) -> str:
        return self.state.threads[event.thread].id

    def _session_status(self, event: events.SessionStatus) -> None:
        self.statuses.append((event.time, event.stop_reason.type or event.status))
        if event.status not in WORKING:
            self._thread_status(event)

    def _thread_status(self, event: events.Status) -> None:
        thread = self._thread(event)
        if event.status not in WORKING:
            for still_open in (self._running, self._requesting):
                if span := still_open.pop(thread, None):
                    span.end = event.time
        elif thread not in self._running:
            self._running[thread] = span = Span(Activity.OTHER, thread, event.time)
            self._spans.append(span)

    def _request(self, event: Event, start_id: str, name: str) -> Span:
        if start_id not in self._requests:
            span = Span(
                Activity.MODEL,
                self._thread(event),
                event.time,
                id=start_id,
                name=name,
                order=self.event_count,
            )
            self._requests[start_id] = span
            self._spans.append(span)
        return self._requests[start_id]

    def _request_started(self, event: Event) -> None:
        span = self._request(event, event.id, "")
        # A thread makes one request at a time, so an earlier one that is still open will never end.
        if earlier := self._requesting.pop(span.thread, None):
            earlier.end = event.time
        if span.outcome is Outcome.UNFINISHED:
            self._requesting[span.thread] = span
        span.start = event.time

    def _request_ended(self, event: events.RequestEnd) -> None:
        still_open = self._requesting.get(self._thread(event))
        start_id = event.model_request_start_id or (still_open.id if still_open else event.id)
        # Keyed by its start, so that a request's tokens count once however often its end is seen.
        span = self._request(event, start_id, "")
        if span is still_open:
            del self._requesting[span.thread]
        span.end, span.usage = event.time, event.usage
        span.outcome = Outcome.FAILED if event.is_error else Outcome.DONE

    def _grading_ended(self, event: events.GradingEnd) -> None:
        span = self._request(event, event.outcome_evaluation_start_id or event.id, "grading")
        span.end, span.usage, span.outcome = event.time, event.usage, Outcome.DONE

    def _called(self, event: events.ToolUse) -> None:
        self.inputs[event.id], self._call_orders[event.id] = event.input, self.event_count

    def _copied(self, event: Event) -> None:
        """A call's place is the one in its own thread's log, even if its cross-post was read first."""
        if isinstance(event, events.ToolUse) and event.log == event.thread:
            self._call_orders[self.state.calls.get(event.id).id] = self.event_count

    def _run(self, event: events.OfRun) -> Period:
        run_id = event.workflow_run_id
        return self.runs.setdefault(run_id, Period(run_id, event.time))

    def _run_ended(self, event: events.RunEnded) -> None:
        run = self._run(event)
        run.end, run.result = event.time, event.result.type
        message = event.result.error.message
        if message and all(error.message != message for error in self.errors):
            self._error(event, event.result.error)

    def _phase_started(self, event: events.PhaseStarted) -> None:
        self._phases[event.id] = phase = Period(event.workflow_run_phase_id, event.time)
        self._run(event).phases.append(phase)

    def _phase_ended(self, event: events.PhaseEnded) -> None:
        if phase := self._phases.get(event.phase_started_id):
            phase.end = event.time

    def _error(self, event: Event, error: events.Error) -> None:
        thread, order = self._thread(event), self.event_count
        self.errors.append(
            ReportedError(thread, event.time, order, error.type, error.message, error.is_retried)
        )


_HANDLERS: dict[type[Event], Callable[[Recorder, Any], object]] = {
    events.ToolUse: Recorder._called,
    events.RequestStart: Recorder._request_started,
    events.RequestEnd: Recorder._request_ended,
    events.GradingStart: lambda recorder, event: recorder._request(event, event.id, "grading"),
    events.GradingEnd: Recorder._grading_ended,
    events.SessionStatus: Recorder._session_status,
    events.ThreadStatus: Recorder._thread_status,
    events.SessionError: lambda recorder, event: recorder._error(event, event.error),
    events.RunError: lambda recorder, event: recorder._error(event, event.error),
    events.RunCreated: Recorder._run,
    events.RunEnded: Recorder._run_ended,
    events.PhaseStarted: Recorder._phase_started,
    events.PhaseEnded: Recorder._phase_ended,
}


def _spans_of(call: Call, thread: str, order: int, unanswered: Outcome) -> Iterator[Span]:
    """A call that asks is a wait for approval and then, if it was allowed, a run of the tool."""
    start, end = call.made_at, call.answered_at or call.abandoned_at or math.inf
    if call.denied:
        outcome = Outcome.DENIED
    elif call.answered_at:
        outcome = Outcome.FAILED if call.failed else Outcome.DONE
    else:
        outcome = unanswered
    if call.permission == "ask":
        answer = Outcome.DONE if call.allowed else Outcome.DENIED if call.denied else unanswered
        yield Span(
            Activity.APPROVAL, thread, start, call.confirmed_at or end, answer, call.id, call.label, order
        )
        if not call.allowed:
            return
        start = call.confirmed_at or start
    yield Span(
        Activity.TOOL, thread, start, start if call.denied else end, outcome, call.id, call.label, order
    )
