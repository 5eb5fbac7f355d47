"""Whether the work is over, and how it ended."""

import math
from dataclasses import dataclass, replace
from enum import StrEnum

from ant_cli.follow.state import SessionState
from ant_cli.follow.threads import WORKING
from ant_cli.follow.usage import Usage
from ant_cli.values import JsonObject


class Ending(StrEnum):
    FINISHED = "finished"
    WAITING = "waiting"
    OVER_BUDGET = "over_budget"
    FAILED = "failed"
    REFUSED = "refused"
    INTERRUPTED = "interrupted"
    TERMINATED = "terminated"
    DELETED = "deleted"


_BY_STOP_REASON = {
    "end_turn": Ending.FINISHED,
    "requires_action": Ending.WAITING,
    "budget_reached": Ending.OVER_BUDGET,
    "refusal": Ending.REFUSED,
}


@dataclass(frozen=True)
class Patience:
    """Every wait that following makes, in seconds."""

    # Between reads of the session's status, and of the history of a log whose stream is silent.
    poll: float = 3
    child_poll: float = 20
    # Before reconnecting or reading again; it doubles up to `longest_retry`.
    first_retry: float = 0.25
    longest_retry: float = 8
    outage: float = 300
    # For history that is behind the status or the stream.
    lag: float = 4
    # For advice, which can come after its thread has ended.
    advice: float = 3
    # For another client to answer a call, and for an interrupted run to carry on.
    answer: float = 1
    paused_run: float = 5
    # For a new thread's first events, and those before a cross-post, so that they are shown in their place.
    order: float = 0.5


@dataclass(frozen=True)
class Snapshot:
    """What the server says of the session, or of the thread in focus, apart from its events."""

    status: str
    archived: bool = False
    threads_working: bool = False
    usage: Usage | None = None

    @classmethod
    def read(cls, resource: JsonObject, threads: list[JsonObject]) -> "Snapshot":
        # A thread is terminated by archiving it, which says nothing of how its work went.
        is_thread = "session_id" in resource
        return cls(
            str(resource.get("status")),
            bool(resource.get("archived_at")) or (is_thread and resource.get("status") == "terminated"),
            any(thread.get("status") in WORKING for thread in threads),
            None if is_thread else Usage.read(resource.get("usage")),
        )

    @property
    def is_final(self) -> bool:
        return self.archived or self.status in ("terminated", "deleted")


def ending_for(stop_reason: str) -> Ending:
    """A reason that is newer than this release is not taken for success."""
    return _BY_STOP_REASON.get(stop_reason, Ending.FAILED)


def stop_of(state: SessionState) -> Ending | None:
    """How the last turn stopped, going by its idle event alone."""
    if not state.stop_reason:
        return None
    ending = ending_for(state.stop_reason)
    return Ending.INTERRUPTED if ending is Ending.FINISHED and state.interrupted else ending


def final_ending(state: SessionState, snapshot: Snapshot) -> Ending | None:
    """The end of the session itself. Archiving adds no event, so only the snapshot shows it."""
    if "deleted" in (state.status, snapshot.status):
        return Ending.DELETED
    stop = stop_of(state)
    if snapshot.archived and stop not in (Ending.WAITING, Ending.OVER_BUDGET) and (stop or not state.status):
        return stop or Ending.FINISHED
    return Ending.TERMINATED if snapshot.is_final or state.status == "terminated" else None


def apparent_ending(
    state: SessionState, *, expecting: bool, quiet: float, patience: Patience
) -> Ending | None:
    """What the events say. `expecting` is whether a message has been sent that is not yet taken up."""
    stop = stop_of(state)
    blocked = {call.thread for call in state.calls.waiting}
    children_working = any(t.status in WORKING and t.id not in (*blocked, state.root) for t in state.threads)
    if blocked:
        # The idle for a call may come late, or never.
        stuck = stop is Ending.WAITING or state.focus or not children_working
        return Ending.WAITING if stuck and quiet >= patience.answer else None
    if stop is Ending.OVER_BUDGET:
        return stop
    if expecting or stop is Ending.WAITING:
        return None
    if state.has_open_run:
        # An interrupt can pause a run for good, without a word.
        paused = stop is Ending.INTERRUPTED and not children_working and quiet >= patience.paused_run
        return stop if paused else None
    if quiet < patience.advice and any(thread.owes_advice for thread in state.threads):
        return None
    never_started = not state.status and not state.turns
    return Ending.FINISHED if never_started else stop


def recorded_ending(state: SessionState) -> Ending | None:
    """How things stood at the last event of a history. None if there was more to come."""
    snapshot = Snapshot(state.status or "running", archived=bool(state.session.get("archived_at")))
    if not state.focus and state.session.get("status") == "terminated":
        snapshot = replace(snapshot, status="terminated")
    ending = final_ending(state, snapshot) or apparent_ending(
        state, expecting=False, quiet=math.inf, patience=Patience()
    )
    never_heard_from = not state.status and state.session.get("status") in WORKING
    children_working = any(thread.status in WORKING and thread.id != state.root for thread in state.threads)
    too_soon = never_heard_from or (children_working and not state.focus and not snapshot.is_final)
    return None if ending is Ending.FINISHED and too_soon else ending


def confirms(snapshot: Snapshot, ending: Ending, state: SessionState, *, lag_is_over: bool) -> bool:
    """The newest event can be an idle while a subagent works, and history can be a whole turn behind."""
    if ending is Ending.WAITING:
        return True
    if not snapshot.is_final and (snapshot.status in WORKING or snapshot.threads_working):
        return False
    reported = (snapshot.usage and snapshot.usage.output_tokens) or 0
    unrecorded = state.usage.output_tokens is None and bool(state.status)
    events_account_for_it = unrecorded or reported <= (state.usage.output_tokens or 0)
    has_last_word = bool(state.stop_reason) or state.status in ("", "terminated", "deleted")
    return lag_is_over or snapshot.status == "deleted" or (events_account_for_it and has_last_word)
