"""From a session's events to stretches of time: what each thread did, and when."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum

from ant_cli.follow.calls import Call
from ant_cli.follow.events import CALLS, SESSION_STATUS, THREAD_STATUS, Event
from ant_cli.follow.state import SessionState
from ant_cli.follow.threads import WORKING
from ant_cli.follow.usage import Usage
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


@dataclass(slots=True)
class Span:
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
        self.events = 0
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

    def note(self, events: Iterable[Event]) -> None:
        for event in events:
            self.events += 1
            if event.time:
                self.first, self.last = min(self.first, event.time), max(self.last, event.time)
            if event.is_copy:
                self._copied(event)
            elif event.type in _HANDLERS:
                _HANDLERS[event.type](self, event)
            elif event.type.startswith(THREAD_STATUS):
                self._thread_status(event, event.type.removeprefix(THREAD_STATUS))
            elif event.type.startswith(SESSION_STATUS):
                status = event.type.removeprefix(SESSION_STATUS)
                self.statuses.append((event.time, event.field("stop_reason", "type") or status))
                if status not in WORKING:
                    self._thread_status(event, status)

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

    def _thread_status(self, event: Event, status: str) -> None:
        thread = self._thread(event)
        if status not in WORKING:
            for still_open in (self._running, self._requesting):
                if span := still_open.pop(thread, None):
                    span.end = event.time
        elif thread not in self._running:
            self._running[thread] = span = Span(Activity.OTHER, thread, event.time)
            self._spans.append(span)

    def _request(self, event: Event, start_id: str, name: str) -> Span:
        if start_id not in self._requests:
            span = Span(
                Activity.MODEL, self._thread(event), event.time, id=start_id, name=name, order=self.events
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

    def _request_ended(self, event: Event) -> None:
        still_open = self._requesting.get(self._thread(event))
        start_id = event.field("model_request_start_id") or (still_open.id if still_open else event.id)
        # Keyed by its start, so that a request's tokens count once however often its end is seen.
        span = self._request(event, start_id, "")
        if span is still_open:
            del self._requesting[span.thread]
        span.end, span.usage = event.time, Usage.read(event.raw.get("model_usage"))
        span.outcome = Outcome.FAILED if event.raw.get("is_error") else Outcome.DONE

    def _grading_ended(self, event: Event) -> None:
        span = self._request(event, event.field("outcome_evaluation_start_id") or event.id, "grading")
        span.end, span.usage, span.outcome = event.time, Usage.read(event.raw.get("usage")), Outcome.DONE

    def _called(self, event: Event) -> None:
        self.inputs[event.id], self._call_orders[event.id] = event.raw.get("input"), self.events

    def _copied(self, event: Event) -> None:
        """A call's place is the one in its own thread's log, even if its cross-post was read first."""
        if event.type in CALLS and event.log == event.thread:
            self._call_orders[self.state.calls.get(event.id).id] = self.events

    def _run(self, event: Event) -> Period:
        run_id = event.field("workflow_run_id")
        return self.runs.setdefault(run_id, Period(run_id, event.time))

    def _run_ended(self, event: Event) -> None:
        run = self._run(event)
        run.end, run.result = event.time, event.field("result", "type")
        message = event.field("result", "error", "message")
        if message and all(error.message != message for error in self.errors):
            self._error(event, "result", "error")

    def _phase_started(self, event: Event) -> None:
        self._phases[event.id] = phase = Period(event.field("workflow_run_phase_id"), event.time)
        self._run(event).phases.append(phase)

    def _phase_ended(self, event: Event) -> None:
        if phase := self._phases.get(event.field("phase_started_id")):
            phase.end = event.time

    def _error(self, event: Event, *path: str) -> None:
        kind, message = (event.field(*path, name) for name in ("type", "message"))
        is_retried = event.field(*path, "retry_status", "type") == "retrying"
        self.errors.append(
            ReportedError(self._thread(event), event.time, self.events, kind, message, is_retried)
        )


_HANDLERS: dict[str, Callable[[Recorder, Event], object]] = {
    **dict.fromkeys(CALLS, Recorder._called),
    "span.model_request_start": Recorder._request_started,
    "span.model_request_end": Recorder._request_ended,
    "span.outcome_evaluation_start": lambda recorder, event: recorder._request(event, event.id, "grading"),
    "span.outcome_evaluation_end": Recorder._grading_ended,
    "session.error": lambda recorder, event: recorder._error(event, "error"),
    "workflow_run.error": lambda recorder, event: recorder._error(event, "error"),
    "workflow_run.created": Recorder._run,
    "workflow_run.status_ended": Recorder._run_ended,
    "workflow_run.phase_started": Recorder._phase_started,
    "workflow_run.phase_ended": Recorder._phase_ended,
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
