"""Playing a session forward in time, and deciding when it is idle and when a turn begins."""

import heapq

from ..validators import Json
from .cues import text_of
from .outcomes import take_up_outcomes
from .runs import complete_run, set_run_idle, stop_run
from .script import Turn, script_for
from .stage import Stage
from .state import Thread
from .steps import perform, stop


def open_session(stage: Stage, agent: Json) -> None:
    stage.add_thread(Thread(stage.session["primary_thread_id"], agent["name"], "primary"), agent)
    stage.publish_session()
    stage.publish_inbox()


def play(stage: Stage, until: int | None) -> None:
    """Perform what is due by `until` or, given None, all that can happen without the client."""
    state = stage.state
    while state.agenda and (until is None or state.agenda[0][0] <= until):
        due, _, actor_id = heapq.heappop(state.agenda)
        stage.move_to(due)
        if state.run and actor_id == state.run.id:
            complete_run(stage, state.run)
        else:
            _act(stage, state.threads[actor_id])
        settle(stage)


def settle(stage: Stage) -> None:
    """Once no thread is at work, say why, and begin the next turn if one is asked for."""
    state = stage.state
    if state.meter.busy or state.status == "terminated":
        return
    reason = _stop_reason(stage)
    if state.status != "idle" or reason != state.stop_reason:
        _go_idle(stage, reason)
    if state.prompted and not state.agenda and reason["type"] not in ("requires_action", "budget_reached"):
        _begin_turn(stage)


def _act(stage: Stage, thread: Thread) -> None:
    thread.acting = True
    while thread.acting:
        perform(stage, thread, thread.script.pop(0) if thread.script else stop("end_turn"))


def _stop_reason(stage: Stage) -> Json:
    threads = stage.state.threads.values()
    if unanswered := [call_id for thread in threads for call_id in thread.unanswered]:
        return {"type": "requires_action", "event_ids": unanswered}
    if any(thread.stopped_for("budget_reached") for thread in threads):
        return {"type": "budget_reached"}
    return {"type": stage.primary.stop_reason or "end_turn"}


def _go_idle(stage: Stage, reason: Json) -> None:
    state = stage.state
    if any(
        thread.role == "worker" and thread.stopped_for("budget_reached") for thread in state.threads.values()
    ):
        set_run_idle(stage, True)
    usage = state.meter.usage(state.clock, with_runtime=True)
    stage.announce("session.usage", usage=usage, budget=stage.session["budget"])
    state.stop_reason = reason
    stage.set_session_status("idle", stop_reason=reason, stop_details=stage.primary.stop_details)


def _begin_turn(stage: Stage) -> None:
    state = stage.state
    stage.wake(stage.primary)
    read = [stage.announce(event["type"], **event) for _, event in state.queue]
    state.queue, state.awaited, state.prompted, state.turns = [], [], False, state.turns + 1
    prompts = take_up_outcomes(stage) + [text_of(event) for event in read if event["type"] == "user.message"]
    if state.run:  # An interrupt left it paused.
        stop_run(stage, state.run)
    turn = Turn(
        stage.session, prompts, state.turns, state.clock, state.pace, state.self_hosted, state.namesakes
    )
    stage.primary.script, stage.primary.findings = script_for(turn), []
