"""How each type of event is put into words. A new type takes one entry in `_WORDS`."""

import json
from collections.abc import Callable
from typing import Any

from msgspec import Struct

from ant_cli.quantities import count, money
from ant_cli.redaction import mask_value
from ant_cli.sessions.follow import events
from ant_cli.sessions.follow.calls import Call
from ant_cli.sessions.follow.events import Event
from ant_cli.sessions.follow.state import SessionState
from ant_cli.values import Json, as_object, number, value_at

_ENVELOPE = ("id", "type", "processed_at")


class Words(Struct, frozen=True):
    """A styled lead, then text from outside."""

    lead: str = ""
    style: str = "dim"
    text: str = ""
    # How many lines of the text are shown without -v; None is all of them.
    brief: int | None = None
    dim: bool = False
    # Bookkeeping, shown only under -v or --type.
    routine: bool = False
    # The thread that speaks, if it is not the one that the event is about.
    speaker: str | None = None


USER = "you"


def words_for(event: Event, state: SessionState) -> Words:
    return _WORDS.get(type(event), _unknown)(event, state)


def call_input(call_arguments: Json) -> str:
    """A lone argument, such as a command or a path, speaks for itself."""
    arguments = mask_value(as_object(call_arguments))
    if len(arguments) == 1 and isinstance(only := next(iter(arguments.values())), str):
        return only
    return " ".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in arguments.items())


def _unknown(event: Event, state: SessionState) -> Words:
    rest = {name: value for name, value in event.raw.items() if name not in _ENVELOPE}
    return Words(f"· {event.type}", text=json.dumps(mask_value(rest), ensure_ascii=False), brief=1, dim=True)


def _call(event: events.ToolUse, state: SessionState) -> Words:
    call = Call(event.id, name=event.name, server=event.mcp_server_name)
    permission, text = event.evaluated_permission, call_input(event.input)
    if permission == "deny":
        return Words(f"✗ {call.label} (denied by policy)", "red", text, brief=1)
    # What is being approved is shown whole.
    if permission == "ask":
        return Words(f"? {call.label} (needs approval)", "bold yellow", text)
    if event.is_custom:
        return Words(f"? {call.label} (needs a result)", "bold yellow", text)
    return Words(f"▸ {call.label}", "bold", text, brief=1)


def _result(event: events.ToolResult, state: SessionState) -> Words:
    call = state.calls.get(event.call_id)
    glyph, style = ("✗", "red") if event.is_error else ("✓", "green")
    return Words(
        f"{glyph} {call.label or 'tool'}", style, event.text, 1, dim=True, speaker=call.thread or None
    )


def _confirmation(event: events.ToolConfirmation, state: SessionState) -> Words:
    verb, style = ("allowed", "green") if event.result == "allow" else ("denied", "red")
    call = state.calls.get(event.call_id)
    reason = event.deny_message
    return Words(f"{verb} {call.label or 'a call'}{':' if reason else ''}", style, reason, speaker=USER)


def _between_threads(event: events.ThreadMessage, state: SessionState) -> Words:
    sender, receiver = (state.threads[thread] for thread in event.involved)
    redacted = event.content == (events.Block("redacted"),)
    text = "(redacted: only the agent can read it)" if redacted else event.text
    brief = None if sender.role == "advisor" else 3
    return Words(f"→ {receiver.label}:", "bold", text, brief, dim=redacted, speaker=sender.id)


def _thread_created(event: events.ThreadCreated, state: SessionState) -> Words:
    if state.threads[event.thread].role == "advisor":
        return Words("· is being consulted")
    where = f" in {state.run(event).name}" if event.workflow_run_id else ""
    return Words(f"· started{where}", text=event.thread, dim=True)


def _status(event: events.Status, state: SessionState) -> Words:
    subject = "thread" if isinstance(event, events.ThreadStatus) else "session"
    status, reason = event.status, event.stop_reason.type
    if reason in ("", "end_turn", "requires_action"):
        notable = subject == "session" and status in ("terminated", "rescheduled")
        return Words(
            f"· {subject} {status}", "yellow" if notable else "dim", reason, dim=True, routine=not notable
        )
    # The primary thread's stop is the session's as well.
    repeats = subject == "thread" and event.thread == state.threads.primary.id
    lead = f"✗ {subject} stopped: {reason.replace('_', ' ')}"
    return Words(lead, "red", event.stop_details.explanation, routine=repeats)


def _error(event: events.SessionError, state: SessionState) -> Words:
    passing = event.error.is_retried
    lead, style = ("! passing error, retrying:", "yellow") if passing else ("✗ fatal error:", "bold red")
    return Words(lead, style, f"{event.error.message} ({event.error.type})")


def _request_ended(event: events.RequestEnd, state: SessionState) -> Words:
    usage = event.usage
    outcome = "failed" if event.is_error else "done"
    return Words(
        f"· model {outcome}: {usage.all_input_tokens:,} tokens in, {usage.output_tokens or 0:,} out",
        routine=True,
    )


def _run_created(event: events.RunCreated, state: SessionState) -> Words:
    run = state.run(event)
    phases = f"with {count(len(run.phases), 'phase')}: {', '.join(run.phases.values())}" if run.phases else ""
    return Words(f"◆ workflow {run.name} started", "bold magenta", phases, dim=True)


def _phase(event: events.PhaseStarted, state: SessionState) -> Words:
    run, phase = state.run(event), event.workflow_run_phase_id
    return Words(
        f"◆ {run.name}: phase {run.phases.get(phase, phase)} {event.type.rpartition('_')[2]}", "magenta"
    )


def _run_ended(event: events.RunEnded, state: SessionState) -> Words:
    result = event.result.type
    lead = f"◆ workflow {state.run(event).name} ended: {result}"
    return Words(lead, "bold red" if result == "error" else "bold magenta", event.result.error.message)


def _run_error(event: events.RunError, state: SessionState) -> Words:
    return Words(f"! {state.run(event).name} error:", "yellow", event.error.message)


def _updated(event: Event, state: SessionState) -> Words:
    if "budget" in event.raw:
        cap = money(number(value_at(event.raw, "budget", "max_list_cost", "amount")))
        return Words(f"· budget {f'set to {cap}' if cap else 'removed'}", speaker=USER)
    return Words(f"· updated {', '.join(name for name in event.raw if name not in _ENVELOPE)}", speaker=USER)


def _interrupt(event: Event, state: SessionState) -> Words:
    target = state.threads[event.thread].label if event.session_thread_id else "the session"
    return Words(f"interrupted {target}", "bold yellow", speaker=USER)


_PROGRESS = {
    "agent.thinking": Words("· thinking", routine=True),
    "agent.thread_context_compacted": Words("· context compacted"),
    "span.outcome_evaluation_ongoing": Words("· still grading", routine=True),
    "workflow_run.status_running": Words("· workflow running", routine=True),
}
_WORDS: dict[type[Event], Callable[[Any, SessionState], Words]] = {
    events.UserMessage: lambda event, state: Words(text=event.text, speaker=USER),
    events.SystemMessage: lambda event, state: Words("system:", "bold", event.text, speaker=USER),
    events.DefineOutcome: lambda event, state: Words("outcome:", "bold", event.description, speaker=USER),
    events.Interrupt: _interrupt,
    events.AgentMessage: lambda event, state: Words(text=event.text),
    events.ThreadMessage: _between_threads,
    events.Progress: lambda event, state: _PROGRESS[event.type],
    events.ToolUse: _call,
    events.ToolConfirmation: _confirmation,
    events.ToolResult: _result,
    events.SessionStatus: _status,
    events.ThreadStatus: _status,
    events.ThreadCreated: _thread_created,
    events.SessionError: _error,
    events.SessionUpdated: _updated,
    events.SessionDeleted: lambda event, state: Words("✗ session deleted", "red"),
    events.SessionUsage: lambda event, state: Words(
        f"· cost so far: {money(event.usage.cents) or 'unknown'}", routine=True
    ),
    events.RequestStart: lambda event, state: Words("· model called", routine=True),
    events.RequestEnd: _request_ended,
    events.GradingStart: lambda event, state: Words("· grading the outcome"),
    events.GradingEnd: lambda event, state: Words(
        f"◆ outcome {event.result.replace('_', ' ')}:", "magenta", event.explanation, brief=3
    ),
    events.RunCreated: _run_created,
    events.RunPaused: lambda event, state: Words(f"◆ workflow {state.run(event).name} paused", "magenta"),
    events.RunEnded: _run_ended,
    events.RunError: _run_error,
    events.PhaseStarted: _phase,
    events.PhaseEnded: _phase,
}
