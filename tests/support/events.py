"""Events as the server sends them, and the state that they add up to."""

from ant_cli.sessions.follow.events import decode
from ant_cli.sessions.follow.state import SessionState

ASKED = {"type": "user.message", "content": [{"type": "text", "text": "Go."}]}
REQUEST = {"type": "span.model_request_start"}
OVERLOADED = {"type": "session.error", "error": {"type": "model_overloaded_error", "message": "Busy."}}
CHILD = {"type": "session.thread_created", "session_thread_id": "child", "agent_name": "worker"}
RESULT = {"type": "agent.tool_result", "tool_use_id": "call"}
OUTCOME = {"type": "user.define_outcome", "outcome_id": "o"}
RUN = {"type": "workflow_run.created", "workflow_run_id": "r"}


def said(*texts, **more):
    return {"type": "agent.message", "content": [{"type": "text", "text": text} for text in texts], **more}


def idle(reason="end_turn", *calls):
    return {"type": "session.status_idle", "stop_reason": {"type": reason, "event_ids": calls}}


def child_status(status, reason="end_turn", *calls):
    return idle(reason, *calls) | {"type": f"session.thread_status_{status}", "session_thread_id": "child"}


def tool_use(**more):
    return {"type": "agent.tool_use", "id": "call", "name": "bash", **more}


def spent(tokens, **more):
    return {"type": "span.model_request_end", "model_usage": {"output_tokens": tokens}, **more}


def used(tokens):
    return {"type": "session.usage", "usage": {"output_tokens": tokens}}


def graded(result):
    return {"type": "span.outcome_evaluation_end", "result": result, "explanation": "Why."}


def at(second):
    return f"2026-01-01T00:00:{second:02}Z"


def replay(*raws, focus=None, **session):
    """An event is in the session's log unless it has a `log`."""
    state = SessionState({"id": "s", **session}, [])
    state.focus = focus
    for second, raw in enumerate(raws, 10):
        state.absorb(decode(raw.get("log", "s"), {"id": f"e{second}", "processed_at": at(second), **raw}))
    return state


def after(*raws):
    return replay(ASKED, *raws)
