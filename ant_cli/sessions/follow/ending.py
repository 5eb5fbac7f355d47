"""Whether the work is over, and how it ended."""

import math
from dataclasses import dataclass, replace
from enum import StrEnum

from ant_cli.sessions.follow.state import UNDECIDED, SessionState
from ant_cli.sessions.follow.threads import WORKING
from ant_cli.sessions.follow.usage import Usage
from ant_cli.values import JsonObject


class Ending(StrEnum):
    FINISHED = "finished"
    WAITING = "waiting"
    OVER_BUDGET = "over_budget"
    FAILED = "failed"
    REFUSED = "refused"
    UNSATISFIED = "unsatisfied"
    INTERRUPTED = "interrupted"
    TERMINATED = "terminated"
    DELETED = "deleted"
    # Never the session's own doing: the time limit of whoever ran it passed.
    TIMED_OUT = "timed_out"


ARCHIVED = "archived"
# The API's own.
STATUSES = ("running", "idle", "rescheduling", "terminated")
# The API calls a session `idle` however it stopped; its last events tell the ways apart.
STOPS = tuple(
    ending.value for ending in Ending if ending not in (Ending.TERMINATED, Ending.DELETED, Ending.TIMED_OUT)
)
STATES = (*STOPS, *STATUSES, ARCHIVED)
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
    # For a server that has given nothing but errors since the command began.
    first_answer: float = 10
    # For a self-hosted worker that took a call, and has not polled since.
    busy_worker: float = 3600
    # For history that is behind the status or the stream.
    lag: float = 4
    # For events that the session's usage shows to exist, and for an idle session to take up a message.
    late: float = 10
    # For an idle session whose events say that there is more to come.
    stall: float = 30
    # For a stream's headers, which a buffering proxy holds back.
    headers: float = 2
    # For each step of stopping a session, when the user is waiting to leave.
    stop: float = 3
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
    """How the last turn stopped. The idle event says `end_turn` for much that is no success."""
    if not state.stop_reason:
        return None
    ending = ending_for(state.stop_reason)
    if ending is not Ending.FINISHED:
        return ending
    if state.interrupted or state.verdict == "interrupted":
        return Ending.INTERRUPTED
    if state.turn.has_failed:
        return Ending.FAILED
    return ending if state.verdict in ("", "satisfied") else Ending.UNSATISFIED


def final_ending(state: SessionState, snapshot: Snapshot) -> Ending | None:
    """The end of the session itself. Archiving adds no event, so only the snapshot shows it."""
    if "deleted" in (state.status, snapshot.status):
        return Ending.DELETED
    stop = stop_of(state)
    if snapshot.archived and stop not in (Ending.WAITING, Ending.OVER_BUDGET) and (stop or not state.status):
        return stop or Ending.FINISHED
    return Ending.TERMINATED if snapshot.is_final or state.status == "terminated" else None


@dataclass(frozen=True)
class Silence:
    """What following knows beyond the events. Times are in seconds."""

    # Since the last event, or since this client last sent one.
    quiet: float = math.inf
    # As much of that as the session's status has been idle for.
    idle: float = 0
    # Messages that the events do not show to have been taken up: this client's, and anybody's.
    is_own_message_due: bool = False
    is_message_queued: bool = False


def apparent_ending(state: SessionState, silence: Silence, patience: Patience) -> Ending | None:
    """What the events say. Only work that the server shows to be going on is waited for without limit."""
    stop = stop_of(state)
    if any(call.is_being_answered for call in state.calls.open):
        return None
    blocked = {call.thread for call in state.calls.waiting if not call.is_for_worker}
    children_working = any(t.status in WORKING and t.id not in (*blocked, state.root) for t in state.threads)
    if blocked:
        # The idle for a call may come late, or never.
        stuck = stop is Ending.WAITING or state.focus or not children_working
        return Ending.WAITING if stuck and silence.quiet >= patience.answer else None
    if stop is Ending.OVER_BUDGET:
        return stop
    if state.calls_with_worker:
        return None
    if stop is Ending.WAITING:
        # Either it names no call, or those that it names have been answered and nothing came of it.
        stuck = silence.idle >= patience.stall if state.awaited else silence.quiet >= patience.lag
        return stop if stuck and not children_working else None
    if state.has_open_run:
        # An interrupt can pause a run for good, without a word.
        paused = stop is Ending.INTERRUPTED and not children_working and silence.quiet >= patience.paused_run
        return stop if paused else None
    if silence.idle < _wait_for_message(state, silence, patience):
        return None
    if stop:
        return stop if silence.quiet >= _wait_for_more(state, stop, patience) else None
    if state.never_started and not (silence.is_own_message_due or silence.is_message_queued):
        return Ending.FINISHED
    # With `async_tools`, a session whose turn has died can stay running.
    is_dead = state.turn.has_failed and not children_working and patience.stall <= silence.quiet < math.inf
    return Ending.FAILED if is_dead or silence.idle >= patience.stall else None


def _wait_for_message(state: SessionState, silence: Silence, patience: Patience) -> float:
    """A message can be acted on and yet never be marked as processed."""
    if silence.is_own_message_due:
        has_had_its_turn = state.answer or stop_of(state) not in (None, Ending.FINISHED)
        return patience.lag if has_had_its_turn else patience.stall
    return patience.late if silence.is_message_queued else 0


def _wait_for_more(state: SessionState, stop: Ending, patience: Patience) -> float:
    """How long after an idle event the turn may still turn out to have more to it."""
    waits = [(any(thread.owes_advice for thread in state.threads), patience.advice)]
    if stop in (Ending.FINISHED, Ending.UNSATISFIED):
        waits += [
            (state.turn.has_open_call, patience.stall if state.owes_answer else patience.lag),
            (state.owes_answer, patience.late),
            (state.verdict in UNDECIDED, patience.stall),
        ]
    return max((seconds for applies, seconds in waits if applies), default=0)


def recorded_ending(state: SessionState) -> Ending | None:
    """How things stood at the last event of a history. None if there was more to come."""
    snapshot = Snapshot(state.status or "running", archived=bool(state.session.get("archived_at")))
    if not state.focus and state.session.get("status") == "terminated":
        snapshot = replace(snapshot, status="terminated")
    ending = final_ending(state, snapshot) or apparent_ending(state, Silence(), Patience())
    never_heard_from = not state.status and state.session.get("status") in WORKING
    children_working = any(thread.status in WORKING and thread.id != state.root for thread in state.threads)
    too_soon = never_heard_from or (children_working and not state.focus and not snapshot.is_final)
    return None if ending is Ending.FINISHED and too_soon else ending


def confirms(snapshot: Snapshot, ending: Ending, state: SessionState, *, lag_is_over: bool) -> bool:
    """The newest event can be an idle while a subagent works, and history can be a whole turn behind."""
    if ending is Ending.WAITING or (
        ending is Ending.FAILED and not state.stop_reason and state.turn.has_failed
    ):
        return True
    if not snapshot.is_final and (snapshot.status in WORKING or snapshot.threads_working):
        return False
    reported = (snapshot.usage and snapshot.usage.output_tokens) or 0
    unrecorded = state.usage.output_tokens is None and bool(state.status)
    events_account_for_it = unrecorded or reported <= (state.usage.output_tokens or 0)
    has_stopped = bool(state.stop_reason) or state.status in ("", "terminated", "deleted")
    return lag_is_over or snapshot.status == "deleted" or (events_account_for_it and has_stopped)


def state_word(state: SessionState) -> str:
    """One word for where a session stands."""
    return ARCHIVED if state.session.get("archived_at") else work_word(state)


def work_word(state: SessionState) -> str:
    """How its work stands, whether or not it was archived afterwards."""
    status = str(state.session.get("status"))
    has_stopped = status == "idle" or bool(state.session.get("archived_at"))
    return str((has_stopped and stop_of(state)) or status)
