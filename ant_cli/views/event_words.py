"""How each type of event is put into words. A new type takes one entry in `WORDS`."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from ant_cli.follow.calls import Call
from ant_cli.follow.events import CALLS, RESULTS, THREAD_STATUS, Event, number
from ant_cli.follow.state import SessionState
from ant_cli.follow.usage import Usage
from ant_cli.redaction import mask_value
from ant_cli.values import Json, as_list, as_object, value_at
from ant_cli.views.text import count, money

_ENVELOPE = ("id", "type", "processed_at")


@dataclass(frozen=True, slots=True)
class Words:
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
    return WORDS.get(event.type, _unknown)(event, state)


def call_input(call_arguments: Json) -> str:
    """A lone argument, such as a command or a path, speaks for itself."""
    arguments = mask_value(as_object(call_arguments))
    if len(arguments) == 1 and isinstance(only := next(iter(arguments.values())), str):
        return only
    return " ".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in arguments.items())


def _unknown(event: Event, state: SessionState) -> Words:
    rest = {name: value for name, value in event.raw.items() if name not in _ENVELOPE}
    return Words(f"· {event.type}", text=json.dumps(mask_value(rest), ensure_ascii=False), brief=1, dim=True)


def _call(event: Event, state: SessionState) -> Words:
    call = Call(event.id, name=event.field("name"), server=event.field("mcp_server_name"))
    permission, text = event.field("evaluated_permission"), call_input(event.raw.get("input"))
    if permission == "deny":
        return Words(f"✗ {call.label} (denied by policy)", "red", text, brief=1)
    # What is being approved is shown whole.
    if permission == "ask":
        return Words(f"? {call.label} (needs approval)", "bold yellow", text)
    if event.type == "agent.custom_tool_use":
        return Words(f"? {call.label} (needs a result)", "bold yellow", text)
    return Words(f"▸ {call.label}", "bold", text, brief=1)


def _result(event: Event, state: SessionState) -> Words:
    call = state.calls.get(event.call_id)
    glyph, style = ("✗", "red") if event.raw.get("is_error") else ("✓", "green")
    return Words(
        f"{glyph} {call.label or 'tool'}", style, event.text, 1, dim=True, speaker=call.thread or None
    )


def _confirmation(event: Event, state: SessionState) -> Words:
    verb, style = ("allowed", "green") if event.field("result") == "allow" else ("denied", "red")
    call = state.calls.get(event.call_id)
    reason = event.field("deny_message")
    return Words(f"{verb} {call.label or 'a call'}{':' if reason else ''}", style, reason, speaker=USER)


def _between_threads(event: Event, state: SessionState) -> Words:
    sender, receiver = (state.threads[thread] for thread in event.route)
    redacted = [value_at(block, "type") for block in as_list(event.raw.get("content"))] == ["redacted"]
    text = "(redacted: only the agent can read it)" if redacted else event.text
    brief = None if sender.role == "advisor" else 3
    return Words(f"→ {receiver.label}:", "bold", text, brief, dim=redacted, speaker=sender.id)


def _thread_created(event: Event, state: SessionState) -> Words:
    if state.threads[event.thread].role == "advisor":
        return Words("· is being consulted")
    where = f" in {state.run(event).name}" if event.field("workflow_run_id") else ""
    return Words(f"· started{where}", text=event.thread, dim=True)


def _status(event: Event, state: SessionState) -> Words:
    subject = "thread" if event.type.startswith(THREAD_STATUS) else "session"
    status, reason = event.type.rpartition("_")[2], event.field("stop_reason", "type")
    if reason in ("", "end_turn", "requires_action"):
        notable = subject == "session" and status in ("terminated", "rescheduled")
        return Words(
            f"· {subject} {status}", "yellow" if notable else "dim", reason, dim=True, routine=not notable
        )
    # The primary thread's stop is the session's as well.
    repeats = subject == "thread" and event.thread == state.threads.primary.id
    lead = f"✗ {subject} stopped: {reason.replace('_', ' ')}"
    return Words(lead, "red", event.field("stop_details", "explanation"), routine=repeats)


def _error(event: Event, state: SessionState) -> Words:
    passing = event.field("error", "retry_status", "type") == "retrying"
    lead, style = ("! passing error, retrying:", "yellow") if passing else ("✗ fatal error:", "bold red")
    return Words(lead, style, f"{event.field('error', 'message')} ({event.field('error', 'type')})")


def _request_ended(event: Event, state: SessionState) -> Words:
    usage = Usage.read(event.raw.get("model_usage"))
    outcome = "failed" if event.raw.get("is_error") else "done"
    return Words(
        f"· model {outcome}: {usage.all_input_tokens:,} tokens in, {usage.output_tokens or 0:,} out",
        routine=True,
    )


def _run_created(event: Event, state: SessionState) -> Words:
    run = state.run(event)
    phases = f"with {count(len(run.phases), 'phase')}: {', '.join(run.phases.values())}" if run.phases else ""
    return Words(f"◆ workflow {run.name} started", "bold magenta", phases, dim=True)


def _phase(event: Event, state: SessionState) -> Words:
    run, phase = state.run(event), event.field("workflow_run_phase_id")
    return Words(
        f"◆ {run.name}: phase {run.phases.get(phase, phase)} {event.type.rpartition('_')[2]}", "magenta"
    )


def _run_ended(event: Event, state: SessionState) -> Words:
    result = event.field("result", "type")
    lead = f"◆ workflow {state.run(event).name} ended: {result}"
    return Words(
        lead, "bold red" if result == "error" else "bold magenta", event.field("result", "error", "message")
    )


def _run_error(event: Event, state: SessionState) -> Words:
    return Words(f"! {state.run(event).name} error:", "yellow", event.field("error", "message"))


def _updated(event: Event, state: SessionState) -> Words:
    if "budget" in event.raw:
        cap = money(number(value_at(event.raw, "budget", "max_list_cost", "amount")))
        return Words(f"· budget {f'set to {cap}' if cap else 'removed'}", speaker=USER)
    return Words(f"· updated {', '.join(name for name in event.raw if name not in _ENVELOPE)}", speaker=USER)


def _interrupt(event: Event, state: SessionState) -> Words:
    target = state.threads[event.thread].label if event.field("session_thread_id") else "the session"
    return Words(f"interrupted {target}", "bold yellow", speaker=USER)


def _routine(text: str) -> Callable[[Event, SessionState], Words]:
    return lambda event, state: Words(f"· {text}", routine=True)


_STATUSES = ("running", "idle", "rescheduled", "terminated")
WORDS: dict[str, Callable[[Event, SessionState], Words]] = {
    "user.message": lambda event, state: Words(text=event.text, speaker=USER),
    "system.message": lambda event, state: Words("system:", "bold", event.text, speaker=USER),
    "user.define_outcome": lambda event, state: Words(
        "outcome:", "bold", event.field("description"), speaker=USER
    ),
    "user.interrupt": _interrupt,
    "user.tool_confirmation": _confirmation,
    "agent.message": lambda event, state: Words(text=event.text),
    "agent.thinking": _routine("thinking"),
    "agent.thread_context_compacted": lambda event, state: Words("· context compacted"),
    "agent.thread_message_sent": _between_threads,
    "agent.thread_message_received": _between_threads,
    **dict.fromkeys(CALLS, _call),
    **dict.fromkeys(RESULTS, _result),
    **{f"session.{scope}status_{status}": _status for scope in ("", "thread_") for status in _STATUSES},
    "session.thread_created": _thread_created,
    "session.error": _error,
    "session.updated": _updated,
    "session.deleted": lambda event, state: Words("✗ session deleted", "red"),
    "session.usage": lambda event, state: Words(
        f"· cost so far: {money(Usage.read(event.raw.get('usage')).cents) or 'unknown'}", routine=True
    ),
    "span.model_request_start": _routine("model called"),
    "span.model_request_end": _request_ended,
    "span.outcome_evaluation_start": lambda event, state: Words("· grading the outcome"),
    "span.outcome_evaluation_ongoing": _routine("still grading"),
    "span.outcome_evaluation_end": lambda event, state: Words(
        f"◆ outcome {event.field('result').replace('_', ' ')}:",
        "magenta",
        event.field("explanation"),
        brief=3,
    ),
    "workflow_run.created": _run_created,
    "workflow_run.status_running": _routine("workflow running"),
    "workflow_run.status_idle": lambda event, state: Words(
        f"◆ workflow {state.run(event).name} paused", "magenta"
    ),
    "workflow_run.status_ended": _run_ended,
    "workflow_run.phase_started": _phase,
    "workflow_run.phase_ended": _phase,
    "workflow_run.error": _run_error,
}
