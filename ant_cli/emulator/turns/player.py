"""Playing a session forward in time, and what the client can do to it: prompt, answer and interrupt."""

import heapq

from ..errors import Refusal, invalid
from ..timeline import QUEUED
from ..validators import Json
from .cues import text_of
from .script import Turn, script_for
from .simulation import Simulation, shortened
from .state import Thread, ToolCall
from .steps import close_request, define_outcome, interrupt_outcomes, perform, stop, take_up_outcomes
from .team_steps import complete_run, dismiss_advisor, dismiss_worker, give_up_on, set_run_idle, stop_run
from .tool_calls import CONFIRMATION, abandon_calls

_RESULT_LENGTH = 2000


def open_session(sim: Simulation, agent: Json) -> None:
    sim.add_thread(Thread(sim.session["primary_thread_id"], agent["name"], "primary"), agent)
    sim.publish_session()
    sim.publish_inbox()


def play(sim: Simulation, until: int | None) -> None:
    """Perform what is due by `until` or, given None, all that can happen without the client."""
    state = sim.state
    while state.agenda and (until is None or state.agenda[0][0] <= until):
        due, _, actor_id = heapq.heappop(state.agenda)
        sim.move_to(due)
        if state.run and actor_id == state.run.id:
            complete_run(sim, state.run)
        else:
            _act(sim, state.threads[actor_id])
        idle_or_begin_turn(sim)


def idle_or_begin_turn(sim: Simulation) -> None:
    """Once no thread is at work, say why, and begin the next turn if one is asked for."""
    state = sim.state
    if state.meter.busy or state.status == "terminated":
        return
    reason = _stop_reason(sim)
    if state.status != "idle" or reason != state.stop_reason:
        _go_idle(sim, reason)
    if state.prompted and not state.agenda and reason["type"] not in ("requires_action", "budget_reached"):
        _begin_turn(sim)


def _act(sim: Simulation, thread: Thread) -> None:
    thread.acting = True
    while thread.acting:
        perform(sim, thread, thread.script.pop(0) if thread.script else stop("end_turn"))


def _stop_reason(sim: Simulation) -> Json:
    threads = sim.state.threads.values()
    if unanswered := [call_id for thread in threads for call_id in thread.unanswered]:
        return {"type": "requires_action", "event_ids": unanswered}
    if any(thread.stopped_for("budget_reached") for thread in threads):
        return {"type": "budget_reached"}
    return {"type": sim.primary.stop_reason or "end_turn"}


def _go_idle(sim: Simulation, reason: Json) -> None:
    state = sim.state
    if any(
        thread.role == "worker" and thread.stopped_for("budget_reached") for thread in state.threads.values()
    ):
        set_run_idle(sim, True)
    usage = state.meter.usage(state.clock, with_runtime=True)
    sim.announce("session.usage", usage=usage, budget=sim.session["budget"])
    state.stop_reason = reason
    sim.set_session_status("idle", stop_reason=reason, stop_details=sim.primary.stop_details)


def _begin_turn(sim: Simulation) -> None:
    state = sim.state
    sim.wake(sim.primary)
    read = [sim.announce(event["type"], **event) for _, event in state.queue]
    state.queue, state.awaited, state.prompted, state.turns = [], [], False, state.turns + 1
    prompts = take_up_outcomes(sim) + [text_of(event) for event in read if event["type"] == "user.message"]
    if state.run:  # An interrupt left it paused.
        stop_run(sim, state.run)
    turn = Turn(
        sim.session, prompts, state.turns, state.clock, state.pace, state.self_hosted, state.namesakes
    )
    sim.primary.script, sim.primary.findings = script_for(turn), []


def receive(sim: Simulation, events: list[Json]) -> list[Json]:
    """Apply the events in order, and return their echoes. An answer that repeats another has none."""
    echoes: list[Json | None] = []
    for index, event in enumerate(events):
        path = f"events[{index}]"
        match event["type"]:
            case "user.message" | "user.define_outcome":
                echoes.append(_prompt(sim, event, path))
            case "system.message" if events[index - 1]["type"] == "user.message":
                echoes.append(_enqueue(sim, event))
            case "system.message":
                echoes.append(sim.announce(event["type"], **event))
            case "user.interrupt":
                echoes.append(_interrupt(sim, event, path))
            case _:
                echoes.append(_answer(sim, event, path))
    sim.publish_inbox()
    return [echo for echo in echoes if echo]


def archive_thread(sim: Simulation, thread: Thread) -> None:
    if thread.role == "primary":
        raise Refusal(400, "the primary thread cannot be archived; archive the session instead")
    if thread.busy:
        raise Refusal(400, f"thread {thread.id} is running; interrupt it first")
    abandon_calls(sim, thread, "The thread was archived.")
    sim.terminate(thread)
    give_up_on(sim, thread.id)


def resume_after_budget(sim: Simulation) -> None:
    for thread in sim.state.threads.values():
        if thread.stopped_for("budget_reached"):
            sim.wake(thread)
            if thread.role == "worker":
                set_run_idle(sim, False)


def _prompt(sim: Simulation, event: Json, path: str) -> Json:
    state = sim.state
    if not state.meter.busy and any(thread.unanswered for thread in state.threads.values()):
        raise invalid(path, "the session is waiting on tool calls; answer them or interrupt it first")
    if sim.at_budget:
        raise invalid(path, "the session has reached its budget; raise or remove the budget first")
    state.prompted = True
    return _enqueue(sim, event) if event["type"] == "user.message" else define_outcome(sim, event)


def _enqueue(sim: Simulation, event: Json) -> Json:
    queued = _unprocessed(sim, event)
    sim.state.queue.append((sim.next_serial(), queued))
    sim.stream_only(sim.primary, QUEUED, queued)
    return queued


def _unprocessed(sim: Simulation, event: Json) -> Json:
    return {"id": sim.new_id("sevt"), **event, "processed_at": None}


def _answer(sim: Simulation, sent: Json, path: str) -> Json | None:
    id_field = "custom_tool_use_id" if "custom_tool_use_id" in sent else "tool_use_id"
    call_id = sent[id_field]
    thread, call = _waiting_call(sim, call_id) or (None, None)
    if thread is None or call is None or call["needs"][0] != sent["type"]:
        if call_id in sim.state.answered and (call is None or sent["type"] == CONFIRMATION):
            return None
        problem = f"the call is waiting for a {call['needs'][0]}" if call else "names no call that is waiting"
        raise invalid(f"{path}.{id_field}", problem)
    call["needs"] = call["needs"][1:]
    if sent.get("result") == "deny":
        reason = sent.get("deny_message") or "No reason was given."
        call.update({"needs": [], "failed": True, "output": f"The user denied this call. {reason}"})
    if sent["type"] == "user.custom_tool_result":
        thread.learn(_finding(call, sent))
    sim.state.answered.append(call_id)
    echo = _log_answer(sim, thread, sent)
    if thread.stopped_for("requires_action") and thread.unanswered:
        sim.idle(thread, "requires_action")
    elif thread.stopped_for("requires_action"):
        sim.wake(thread)
    sim.state.stop_reason = None
    return echo | {"processed_at": None} if sent["type"] == CONFIRMATION else echo


def _finding(call: ToolCall, result: Json) -> str:
    text = "\n".join(block["text"] for block in result.get("content", []) if block["type"] == "text").strip()
    verb = "failed" if result.get("is_error") else "returned"
    return f"{call['use']['name']} {verb}: {shortened(text, _RESULT_LENGTH) or '(no text)'}"


def _waiting_call(sim: Simulation, call_id: str) -> tuple[Thread, ToolCall] | None:
    calls = ((thread, call) for thread in sim.state.threads.values() for call in thread.calls)
    return next(((thread, call) for thread, call in calls if call["id"] == call_id and call["needs"]), None)


def _log_answer(sim: Simulation, thread: Thread, sent: Json) -> Json:
    # The call's id does the routing, whichever thread the client may have named.
    answer = {name: value for name, value in sent.items() if name != "session_thread_id"}
    if thread.role != "primary":
        answer["session_thread_id"] = thread.id
        sim.emit(thread, answer["type"], **answer)
    return sim.announce(answer["type"], **answer)


def _interrupt(sim: Simulation, event: Json, path: str) -> Json:
    idle_or_begin_turn(sim)  # A message just before it in the same request begins its turn first.
    state, named = sim.state, event.get("session_thread_id")
    if named and named not in state.threads:
        raise invalid(f"{path}.session_thread_id", "names no thread of this session that is still open")
    echo = _unprocessed(sim, event)
    if sim.at_budget and not state.meter.busy:
        return echo
    sim.announce(event["type"], **echo)
    for thread in [state.threads[named]] if named else list(state.threads.values()):
        # A run goes on without one agent, but keeps them all when it is paused.
        if _halt(sim, thread) and named and thread.role == "worker":
            dismiss_worker(sim, thread)
    if state.run and not named and not state.run.idle:
        sim.unschedule(state.run.id)
        set_run_idle(sim, True)
        state.stop_reason = None
    return echo


def _halt(sim: Simulation, thread: Thread) -> bool:
    """Return whether the thread had anything to stop."""
    if thread.role == "primary":
        thread.script = []
        interrupt_outcomes(sim)
    held_by_budget = thread.stopped_for("budget_reached") and thread.role != "subagent"
    if not (thread.busy or thread.stopped_for("requires_action") or held_by_budget):
        return False
    thread.script = []
    sim.unschedule(thread.id)
    if thread.request_id:
        close_request(sim, thread, 0, is_error=False)
    abandon_calls(sim, thread, "The call was interrupted.")
    sim.idle(thread, "end_turn")
    give_up_on(sim, thread.id)
    if thread.role == "advisor":
        dismiss_advisor(sim, thread)
    return True
