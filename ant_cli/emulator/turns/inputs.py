"""What the client can do to a session: prompt, answer, interrupt, archive a thread, lift the budget."""

from ..errors import Refusal, invalid
from ..timeline import QUEUED
from ..validators import Json
from .outcomes import define_outcome, interrupt_outcomes
from .player import settle
from .runs import dismiss_worker, set_run_idle
from .stage import Stage, shortened
from .state import Thread, ToolCall
from .steps import close_request
from .team_steps import dismiss_advisor, give_up_on
from .tool_steps import abandon_calls
from .toolbox import CONFIRMATION

_RESULT_LENGTH = 2000


def receive(stage: Stage, events: list[Json]) -> list[Json]:
    """Apply the events in order, and return their echoes. An answer that repeats another has none."""
    echoes: list[Json | None] = []
    for index, event in enumerate(events):
        path = f"events[{index}]"
        match event["type"]:
            case "user.message" | "user.define_outcome":
                echoes.append(_prompt(stage, event, path))
            case "system.message" if events[index - 1]["type"] == "user.message":
                echoes.append(_enqueue(stage, event))
            case "system.message":
                echoes.append(stage.announce(event["type"], **event))
            case "user.interrupt":
                echoes.append(_interrupt(stage, event, path))
            case _:
                echoes.append(_answer(stage, event, path))
    stage.publish_inbox()
    return [echo for echo in echoes if echo]


def archive_thread(stage: Stage, thread: Thread) -> None:
    if thread.role == "primary":
        raise Refusal(400, "the primary thread cannot be archived; archive the session instead")
    if thread.busy:
        raise Refusal(400, f"thread {thread.id} is running; interrupt it first")
    abandon_calls(stage, thread, "The thread was archived.")
    stage.terminate(thread)
    give_up_on(stage, thread.id)


def resume_after_budget(stage: Stage) -> None:
    for thread in stage.state.threads.values():
        if thread.stopped_for("budget_reached"):
            stage.wake(thread)
            if thread.role == "worker":
                set_run_idle(stage, False)


def _prompt(stage: Stage, event: Json, path: str) -> Json:
    state = stage.state
    if not state.meter.busy and any(thread.unanswered for thread in state.threads.values()):
        raise invalid(path, "the session is waiting on tool calls; answer them or interrupt it first")
    if stage.at_budget:
        raise invalid(path, "the session has reached its budget; raise or remove the budget first")
    state.prompted = True
    return _enqueue(stage, event) if event["type"] == "user.message" else define_outcome(stage, event)


def _enqueue(stage: Stage, event: Json) -> Json:
    queued = _unprocessed(stage, event)
    stage.state.queue.append((stage.next_serial(), queued))
    stage.stream_only(stage.primary, QUEUED, queued)
    return queued


def _unprocessed(stage: Stage, event: Json) -> Json:
    return {"id": stage.new_id("sevt"), **event, "processed_at": None}


def _answer(stage: Stage, sent: Json, path: str) -> Json | None:
    id_field = "custom_tool_use_id" if "custom_tool_use_id" in sent else "tool_use_id"
    call_id = sent[id_field]
    thread, call = _waiting_call(stage, call_id) or (None, None)
    if thread is None or call is None or call["needs"][0] != sent["type"]:
        if call_id in stage.state.answered and (call is None or sent["type"] == CONFIRMATION):
            return None
        problem = f"the call is waiting for a {call['needs'][0]}" if call else "names no call that is waiting"
        raise invalid(f"{path}.{id_field}", problem)
    call["needs"] = call["needs"][1:]
    if sent.get("result") == "deny":
        reason = sent.get("deny_message") or "No reason was given."
        call.update({"needs": [], "failed": True, "output": f"The user denied this call. {reason}"})
    if sent["type"] == "user.custom_tool_result":
        thread.learn(_finding(call, sent))
    stage.state.answered.append(call_id)
    echo = _log_answer(stage, thread, sent)
    if thread.stopped_for("requires_action") and thread.unanswered:
        stage.idle(thread, "requires_action")
    elif thread.stopped_for("requires_action"):
        stage.wake(thread)
    stage.state.stop_reason = None
    return echo | {"processed_at": None} if sent["type"] == CONFIRMATION else echo


def _finding(call: ToolCall, result: Json) -> str:
    text = "\n".join(block["text"] for block in result.get("content", []) if block["type"] == "text").strip()
    verb = "failed" if result.get("is_error") else "returned"
    return f"{call['use']['name']} {verb}: {shortened(text, _RESULT_LENGTH) or '(no text)'}"


def _waiting_call(stage: Stage, call_id: str) -> tuple[Thread, ToolCall] | None:
    calls = ((thread, call) for thread in stage.state.threads.values() for call in thread.calls)
    return next(((thread, call) for thread, call in calls if call["id"] == call_id and call["needs"]), None)


def _log_answer(stage: Stage, thread: Thread, sent: Json) -> Json:
    # The call's id does the routing, whichever thread the client may have named.
    answer = {name: value for name, value in sent.items() if name != "session_thread_id"}
    if thread.role != "primary":
        answer["session_thread_id"] = thread.id
        stage.emit(thread, answer["type"], **answer)
    return stage.announce(answer["type"], **answer)


def _interrupt(stage: Stage, event: Json, path: str) -> Json:
    settle(stage)  # A message just before it in the same request begins its turn first.
    state, named = stage.state, event.get("session_thread_id")
    if named and named not in state.threads:
        raise invalid(f"{path}.session_thread_id", "names no thread of this session that is still open")
    echo = _unprocessed(stage, event)
    if stage.at_budget and not state.meter.busy:
        return echo
    stage.announce(event["type"], **echo)
    for thread in [state.threads[named]] if named else list(state.threads.values()):
        # A run goes on without one agent, but keeps them all when it is paused.
        if _halt(stage, thread) and named and thread.role == "worker":
            dismiss_worker(stage, thread)
    if state.run and not named and not state.run.idle:
        stage.unschedule(state.run.id)
        set_run_idle(stage, True)
        state.stop_reason = None
    return echo


def _halt(stage: Stage, thread: Thread) -> bool:
    """Return whether the thread had anything to stop."""
    if thread.role == "primary":
        thread.script = []
        interrupt_outcomes(stage)
    held_by_budget = thread.stopped_for("budget_reached") and thread.role != "subagent"
    if not (thread.busy or thread.stopped_for("requires_action") or held_by_budget):
        return False
    thread.script = []
    stage.unschedule(thread.id)
    if thread.request_id:
        close_request(stage, thread, 0, is_error=False)
    abandon_calls(stage, thread, "The call was interrupted.")
    stage.idle(thread, "end_turn")
    give_up_on(stage, thread.id)
    if thread.role == "advisor":
        dismiss_advisor(stage, thread)
    return True
