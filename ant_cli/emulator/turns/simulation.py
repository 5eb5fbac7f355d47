"""A session being simulated. Steps change its state, and it collects what clients will see and when."""

import heapq
from typing import Any

from ..formats import SECOND, derived_id, from_micros
from ..timeline import Entry, Event, Record, Snapshot
from ..validators import Json
from .state import Meter, State, Status, Thread

THREADS = "session_thread"

_STATUS_WORDS = {
    "idle": "idle",
    "running": "running",
    "rescheduling": "rescheduled",
    "terminated": "terminated",
}
_WAKING_SECONDS = 0.05


def text_blocks(text: str) -> list[Json]:
    return [{"type": "text", "text": text}]


def shortened(text: str, length: int) -> str:
    return f"{text[:length]}…" if len(text) > length else text


def inbox_of(session_id: str) -> str:
    """The subject of the snapshots that hold a session's queued messages and its outcomes."""
    return f"{session_id}/inbox"


class Simulation:
    def __init__(self, session: Json, state: State) -> None:
        self.session = session
        self.state = state
        self.entries: list[Entry] = []
        self.now = from_micros(state.clock)

    @property
    def primary(self) -> Thread:
        return self.state.threads[self.session["primary_thread_id"]]

    @property
    def spent_cents(self) -> int:
        return self.state.meter.cents(self.state.clock, with_runtime=True)

    @property
    def at_budget(self) -> bool:
        budget = self.session["budget"]
        return budget is not None and self.spent_cents >= int(budget["max_list_cost"]["amount"])

    def move_to(self, clock: int) -> None:
        self.state.clock, self.now = clock, from_micros(clock)

    def next_serial(self) -> int:
        self.state.serial += 1
        return self.state.serial

    def new_id(self, prefix: str) -> str:
        return derived_id(prefix, f"{self.session['id']} {self.next_serial()}")

    def emit(self, thread: Thread, event_type: str, /, **fields: Any) -> Json:
        """Add an event to a thread's log. It gets a new id unless `fields` has one."""
        return self._log(thread.id, event_type, fields)

    def announce(self, event_type: str, /, **fields: Any) -> Json:
        """Add an event to the session's log, which is the primary thread's."""
        return self._log(self.session["primary_thread_id"], event_type, fields)

    def cross_post(self, thread: Thread, event: Json) -> None:
        if thread.role != "primary":
            self.announce(event["type"], **event | {"session_thread_id": thread.id})

    def stream_only(self, thread: Thread, channel: str, frame: Json) -> None:
        self.entries.append(Event(self.now, thread.id, channel, frame))

    def charge(self, thread: Thread, counts: dict[str, int]) -> None:
        thread.meter.add(counts)
        self.state.meter.add(counts)
        self.publish_session()

    def schedule(self, actor_id: str, seconds: float, not_before: int = 0) -> None:
        # Never no time at all: even at pace 0, an effect is stamped later than its cause.
        due = self.state.clock + max(1, round(seconds * self.state.pace * SECOND))
        heapq.heappush(self.state.agenda, (max(due, not_before), self.next_serial(), actor_id))

    def unschedule(self, actor_id: str) -> None:
        self.state.agenda = sorted(entry for entry in self.state.agenda if entry[2] != actor_id)

    def add_thread(self, thread: Thread, agent: Json, run_id: str | None = None) -> Thread:
        self.state.threads[thread.id] = thread
        is_child = thread.role != "primary"
        record = {
            "id": thread.id,
            "type": THREADS,
            "session_id": self.session["id"],
            "parent_thread_id": self.primary.id if is_child else None,
            "workflow_run_id": run_id,
            "agent": agent,
            "created_at": self.now,
        }
        self.entries.append(Record(self.now, record))
        self._publish_thread(thread)
        if is_child:
            self.announce("session.thread_created", **_naming(thread), workflow_run_id=run_id)
        return thread

    def wake(self, thread: Thread) -> None:
        self.set_status(thread, "running")
        self.schedule(thread.id, _WAKING_SECONDS)

    def idle(self, thread: Thread, reason: str, details: Json | None = None) -> None:
        thread.stop_reason, thread.stop_details, thread.acting = reason, details, False
        blockers = {"event_ids": thread.unanswered} if reason == "requires_action" else {}
        self.set_status(thread, "idle", stop_reason={"type": reason, **blockers}, stop_details=details)

    def terminate(self, thread: Thread) -> None:
        thread.archived_at, thread.acting = self.now, False
        self.set_status(thread, "terminated")
        del self.state.threads[thread.id]

    def set_status(self, thread: Thread, status: Status, **fields: Any) -> None:
        if status == "running" and self.state.status != "running":
            self.set_session_status("running")
        was_busy, thread.status = thread.busy, status
        for meter in (thread.meter, self.state.meter):
            meter.change_busy(thread.busy - was_busy, self.state.clock)
        event = self.emit(
            thread, f"session.thread_status_{_STATUS_WORDS[status]}", **_naming(thread), **fields
        )
        self.cross_post(thread, event)
        self._publish_thread(thread)
        self.publish_session()

    def set_session_status(self, status: Status, **fields: Any) -> None:
        self.state.status = status
        self.announce(f"session.status_{_STATUS_WORDS[status]}", **fields)
        self.publish_session()

    def publish_session(self) -> None:
        state = self.state
        body = {"status": state.status, "open_run": state.run and state.run.id, "meter": _copied(state.meter)}
        self.entries.append(Snapshot(self.now, self.session["id"], body))

    def publish_inbox(self) -> None:
        body = {"queue": list(self.state.queue), "outcomes": list(self.state.outcomes)}
        self.entries.append(Snapshot(self.now, inbox_of(self.session["id"]), body))

    def _publish_thread(self, thread: Thread) -> None:
        body = {
            "status": thread.status,
            "has_idled": thread.stop_reason is not None,
            "archived_at": thread.archived_at,
            "meter": _copied(thread.meter),
        }
        self.entries.append(Snapshot(self.now, thread.id, body))

    def _log(self, thread_id: str, event_type: str, fields: Json) -> Json:
        event = {"id": fields.get("id") or self.new_id("sevt"), "type": event_type, **fields}
        event["processed_at"] = self.now
        self.entries.append(Event(self.now, thread_id, None, event))
        return event


def _naming(thread: Thread) -> Json:
    return {"session_thread_id": thread.id, "agent_name": thread.name}


def _copied(meter: Meter) -> Json:
    return vars(meter) | {"counts": dict(meter.counts)}
