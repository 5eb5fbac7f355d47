"""What a step is, and the steps of one thread on its own: waiting, model requests, text and errors."""

import textwrap
from collections.abc import Callable
from typing import Concatenate, ParamSpec

from ..resources.memories import SESSION_WRITES
from ..timeline import Record
from ..validators import Json
from .stage import Stage, text_blocks
from .state import Script, Step, Thread

_Arguments = ParamSpec("_Arguments")
_ACTIONS: dict[str, Callable[..., None]] = {}

ANSWER_SECONDS = 0.9

_PROMPT_TOKENS = 4200
_CONTEXT_LIMIT = 180_000
_FRAGMENT_WIDTH = 24


def step(action: Callable[Concatenate[Stage, Thread, _Arguments], None]) -> Callable[_Arguments, Step]:
    """Calling the marked function does nothing yet. It gives a step, which can be stored as JSON."""
    _ACTIONS[action.__name__] = action

    def describe(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> Step:
        return [action.__name__, args, kwargs]

    return describe


def perform(stage: Stage, thread: Thread, described: Step) -> None:
    name, args, kwargs = described
    _ACTIONS[name](stage, thread, *args, **kwargs)


@step
def pause(stage: Stage, thread: Thread, seconds: float, not_before: int = 0) -> None:
    thread.acting = False
    stage.schedule(thread.id, seconds, not_before)


@step
def stop(stage: Stage, thread: Thread, reason: str, details: Json | None = None) -> None:
    if reason == "retries_exhausted":
        stage.state.prompted = False  # Unread messages stay queued until another comes.
    stage.idle(thread, reason, details)


@step
def begin_request(stage: Stage, thread: Thread) -> None:
    # The primary is running while it waits for advice, so an advisor must not stop at the budget.
    if stage.at_budget and thread.role != "advisor":
        thread.script.insert(0, begin_request())
        stage.idle(thread, "budget_reached")
        return
    if thread.context_tokens > _CONTEXT_LIMIT:
        thread.context_tokens = 0
        stage.emit(thread, "agent.thread_context_compacted")
    thread.request_id = stage.emit(thread, "span.model_request_start")["id"]


@step
def end_request(stage: Stage, thread: Thread, output_tokens: int, is_error: bool = False) -> None:
    close_request(stage, thread, output_tokens, is_error=is_error)


def close_request(stage: Stage, thread: Thread, output_tokens: int, *, is_error: bool) -> None:
    cached = thread.context_tokens
    fresh = 300 + cached % 211 if cached else _PROMPT_TOKENS + 17 * len(thread.name)
    usage = {
        "input_tokens": 6 + fresh % 9,
        "cache_creation_input_tokens": fresh,
        "cache_read_input_tokens": cached,
        "output_tokens": output_tokens,
    }
    stage.emit(
        thread,
        "span.model_request_end",
        model_request_start_id=thread.request_id,
        model_usage=usage,
        is_error=is_error,
    )
    thread.request_id, thread.context_tokens = None, cached + fresh
    stage.charge(thread, usage)


def think(seconds: float) -> Script:
    return [_begin_draft("agent.thinking"), pause(seconds), _end_draft("agent.thinking", {})]


def say(text: str, seconds: float) -> Script:
    fragments = textwrap.wrap(
        text, _FRAGMENT_WIDTH, expand_tabs=False, replace_whitespace=False, drop_whitespace=False
    )
    typing = [each for part in fragments for each in (_extend_draft(part), pause(seconds / len(fragments)))]
    return [
        _begin_draft("agent.message"),
        *typing,
        _end_draft("agent.message", {"content": text_blocks(text)}),
    ]


@step
def _begin_draft(stage: Stage, thread: Thread, event_type: str) -> None:
    thread.draft_id = stage.new_id("sevt")
    preview = {"type": event_type, "id": thread.draft_id}
    stage.stream_only(thread, event_type, {"type": "event_start", "event": preview})


@step
def _extend_draft(stage: Stage, thread: Thread, text: str) -> None:
    delta = {"type": "content_delta", "index": 0, "content": {"type": "text", "text": text}}
    frame = {"type": "event_delta", "event_id": thread.draft_id, "delta": delta}
    stage.stream_only(thread, "agent.message", frame)


@step
def _end_draft(stage: Stage, thread: Thread, event_type: str, fields: Json) -> None:
    stage.emit(thread, event_type, id=thread.draft_id, **fields)


def failed_request(error_type: str, retry_status: str) -> Script:
    error = {"type": error_type, "message": "A scripted error.", "retry_status": {"type": retry_status}}
    return [begin_request(), pause(0.3), end_request(0, is_error=True), _report_error(error)]


def retry() -> Script:
    return [*failed_request("model_overloaded_error", "retrying"), _reschedule(), pause(0.8), _resume()]


@step
def _report_error(stage: Stage, thread: Thread, error: Json) -> None:
    stage.emit(thread, "session.error", error=error)


@step
def _reschedule(stage: Stage, thread: Thread) -> None:
    stage.set_status(thread, "rescheduling")
    stage.set_session_status("rescheduling")


@step
def _resume(stage: Stage, thread: Thread) -> None:
    stage.set_status(thread, "running")


@step
def terminate_session(stage: Stage, _thread: Thread) -> None:
    for thread in reversed(list(stage.state.threads.values())):
        stage.terminate(thread)
    stage.set_session_status("terminated")


@step
def answer(_stage: Stage, primary: Thread, text: str, cued: bool, file_title: str | None = None) -> None:
    """Say the turn's answer, with the findings unless a cue gave it, and perhaps write it to a file."""
    whole = text if cued else "\n\n".join((text, *primary.findings))
    script = [*say(whole, ANSWER_SECONDS), end_request(120)]
    if file_title:
        script.append(
            write_output(f"{file_title.lower().replace(' ', '-')}.md", f"# {file_title}\n\n{whole}\n")
        )
    primary.script[:0] = script


@step
def write_memory(stage: Stage, _thread: Thread, store_id: str, path: str, content: str) -> None:
    write = {
        "id": stage.new_id("memwrite"),
        "type": SESSION_WRITES,
        "memory_store_id": store_id,
        "path": path,
        "content": content,
        "created_at": stage.now,
        "created_by": {"type": "session_actor", "session_id": stage.session["id"]},
    }
    stage.entries.append(Record(stage.now, write))


@step
def write_output(stage: Stage, _thread: Thread, filename: str, text: str) -> None:
    data = text.encode()
    file = {
        "id": stage.new_id("file"),
        "type": "file",
        "filename": filename,
        "mime_type": "text/markdown",
        "size_bytes": len(data),
        "downloadable": True,
        "scope": {"type": "session", "id": stage.session["id"]},
        "created_at": stage.now,
        "expires_at": None,
    }
    stage.entries.append(Record(stage.now, file, data))
