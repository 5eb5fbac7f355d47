"""What a step is, and the steps of one thread: waiting, model requests, text, errors and outcomes."""

import textwrap
from collections.abc import Callable
from typing import Concatenate, ParamSpec

from ..resources.memories import SESSION_WRITES
from ..timeline import Record
from ..validators import Json
from .simulation import Simulation, text_blocks
from .state import Script, Step, Thread

_Arguments = ParamSpec("_Arguments")
_ACTIONS: dict[str, Callable[..., None]] = {}

ANSWER_SECONDS = 0.9

_PROMPT_TOKENS = 4200
_CONTEXT_LIMIT = 180_000
_FRAGMENT_WIDTH = 24

_DEFAULT_ITERATIONS = 3
_EXPLANATIONS = {
    "satisfied": "A scripted verdict: the rubric was not read.",
    "needs_revision": "A scripted verdict: the work does not meet the rubric yet.",
    "max_iterations_reached": "A scripted verdict: the work still does not meet the rubric.",
    "failed": "A scripted verdict: the rubric does not apply to the work.",
}
_GRADER_USAGE = {
    "input_tokens": 900,
    "output_tokens": 80,
    "cache_creation_input_tokens": 0,
    "cache_read_input_tokens": 0,
}


def step(action: Callable[Concatenate[Simulation, Thread, _Arguments], None]) -> Callable[_Arguments, Step]:
    """Calling the marked function does nothing yet. It gives a step, which can be stored as JSON."""
    _ACTIONS[action.__name__] = action

    def describe(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> Step:
        return [action.__name__, args, kwargs]

    return describe


def perform(sim: Simulation, thread: Thread, described: Step) -> None:
    name, args, kwargs = described
    _ACTIONS[name](sim, thread, *args, **kwargs)


@step
def pause(sim: Simulation, thread: Thread, seconds: float, not_before: int = 0) -> None:
    thread.acting = False
    sim.schedule(thread.id, seconds, not_before)


@step
def stop(sim: Simulation, thread: Thread, reason: str, details: Json | None = None) -> None:
    if reason == "retries_exhausted":
        sim.state.prompted = False  # Unread messages stay queued until another comes.
    sim.idle(thread, reason, details)


@step
def begin_request(sim: Simulation, thread: Thread) -> None:
    # The primary is running while it waits for advice, so an advisor must not stop at the budget.
    if sim.at_budget and thread.role != "advisor":
        thread.script.insert(0, begin_request())
        sim.idle(thread, "budget_reached")
        return
    if thread.context_tokens > _CONTEXT_LIMIT:
        thread.context_tokens = 0
        sim.emit(thread, "agent.thread_context_compacted")
    thread.request_id = sim.emit(thread, "span.model_request_start")["id"]


@step
def end_request(sim: Simulation, thread: Thread, output_tokens: int, is_error: bool = False) -> None:
    close_request(sim, thread, output_tokens, is_error=is_error)


def close_request(sim: Simulation, thread: Thread, output_tokens: int, *, is_error: bool) -> None:
    cached = thread.context_tokens
    fresh = 300 + cached % 211 if cached else _PROMPT_TOKENS + 17 * len(thread.name)
    usage = {
        "input_tokens": 6 + fresh % 9,
        "cache_creation_input_tokens": fresh,
        "cache_read_input_tokens": cached,
        "output_tokens": output_tokens,
    }
    sim.emit(
        thread,
        "span.model_request_end",
        model_request_start_id=thread.request_id,
        model_usage=usage,
        is_error=is_error,
    )
    thread.request_id, thread.context_tokens = None, cached + fresh
    sim.charge(thread, usage)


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
def _begin_draft(sim: Simulation, thread: Thread, event_type: str) -> None:
    thread.draft_id = sim.new_id("sevt")
    preview = {"type": event_type, "id": thread.draft_id}
    sim.stream_only(thread, event_type, {"type": "event_start", "event": preview})


@step
def _extend_draft(sim: Simulation, thread: Thread, text: str) -> None:
    delta = {"type": "content_delta", "index": 0, "content": {"type": "text", "text": text}}
    frame = {"type": "event_delta", "event_id": thread.draft_id, "delta": delta}
    sim.stream_only(thread, "agent.message", frame)


@step
def _end_draft(sim: Simulation, thread: Thread, event_type: str, fields: Json) -> None:
    sim.emit(thread, event_type, id=thread.draft_id, **fields)


def failed_request(error_type: str, retry_status: str) -> Script:
    error = {"type": error_type, "message": "A scripted error.", "retry_status": {"type": retry_status}}
    return [begin_request(), pause(0.3), end_request(0, is_error=True), _report_error(error)]


def retry() -> Script:
    return [*failed_request("model_overloaded_error", "retrying"), _reschedule(), pause(0.8), _resume()]


@step
def _report_error(sim: Simulation, thread: Thread, error: Json) -> None:
    sim.emit(thread, "session.error", error=error)


@step
def _reschedule(sim: Simulation, thread: Thread) -> None:
    sim.set_status(thread, "rescheduling")
    sim.set_session_status("rescheduling")


@step
def _resume(sim: Simulation, thread: Thread) -> None:
    sim.set_status(thread, "running")


@step
def terminate_session(sim: Simulation, _thread: Thread) -> None:
    for thread in reversed(list(sim.state.threads.values())):
        sim.terminate(thread)
    sim.set_session_status("terminated")


@step
def answer(_sim: Simulation, primary: Thread, text: str, cued: bool, file_title: str | None = None) -> None:
    """Say the turn's answer, with the findings unless a cue gave it, and perhaps write it to a file."""
    whole = text if cued else "\n\n".join((text, *primary.findings))
    script = [*say(whole, ANSWER_SECONDS), end_request(120)]
    if file_title:
        script.append(
            write_output(f"{file_title.lower().replace(' ', '-')}.md", f"# {file_title}\n\n{whole}\n")
        )
    primary.script[:0] = script


@step
def write_memory(sim: Simulation, _thread: Thread, store_id: str, path: str, content: str) -> None:
    write = {
        "id": sim.new_id("memwrite"),
        "type": SESSION_WRITES,
        "memory_store_id": store_id,
        "path": path,
        "content": content,
        "created_at": sim.now,
        "created_by": {"type": "session_actor", "session_id": sim.session["id"]},
    }
    sim.entries.append(Record(sim.now, write))


@step
def write_output(sim: Simulation, _thread: Thread, filename: str, text: str) -> None:
    data = text.encode()
    file = {
        "id": sim.new_id("file"),
        "type": "file",
        "filename": filename,
        "mime_type": "text/markdown",
        "size_bytes": len(data),
        "downloadable": True,
        "scope": {"type": "session", "id": sim.session["id"]},
        "created_at": sim.now,
        "expires_at": None,
    }
    sim.entries.append(Record(sim.now, file, data))


def define_outcome(sim: Simulation, sent: Json) -> Json:
    """It is evaluated at the end of a finished turn, and is satisfied unless a cue says otherwise."""
    sent = {"max_iterations": _DEFAULT_ITERATIONS} | sent
    event = sim.announce(sent["type"], **sent, outcome_id=sim.new_id("outc"))
    sim.state.max_iterations[event["outcome_id"]] = sent["max_iterations"]
    outcome = {
        "type": "outcome_evaluation",
        "outcome_id": event["outcome_id"],
        "description": event["description"],
        "iteration": 0,
        "result": "pending",
        "explanation": None,
        "completed_at": None,
    }
    sim.state.outcomes.append(outcome)
    return event


def take_up_outcomes(sim: Simulation) -> list[str]:
    """Begin work on those that are pending, and return their descriptions."""
    return [outcome["description"] for outcome in _change_outcomes(sim, "pending", {"result": "running"})]


def interrupt_outcomes(sim: Simulation) -> None:
    _change_outcomes(sim, "running", {"result": "interrupted", "completed_at": sim.now})


@step
def evaluate_outcomes(
    sim: Simulation,
    primary: Thread,
    revisions: int = 0,
    last: str = "satisfied",
    revision: Script | None = None,
) -> None:
    """Ask for `revisions` rounds of the script `revision`, if the outcome allows them, then rule `last`."""
    state, results = sim.state, set()
    for index, outcome in enumerate(state.outcomes):
        if outcome["result"] == "running":
            result = last if outcome["iteration"] >= revisions else "needs_revision"
            most = state.max_iterations.get(outcome["outcome_id"], _DEFAULT_ITERATIONS)
            if result == "needs_revision" and outcome["iteration"] + 1 >= most:
                result = "max_iterations_reached"
            state.outcomes[index] = _evaluated(sim, primary, outcome, result)
            results.add(result)
    sim.publish_inbox()
    # The agent also has a last word when it runs out of iterations.
    if results & {"needs_revision", "max_iterations_reached"}:
        primary.script[:0] = [*(revision or []), evaluate_outcomes(revisions, last, revision)]


def _evaluated(sim: Simulation, primary: Thread, outcome: Json, result: str) -> Json:
    cycle = {"outcome_id": outcome["outcome_id"], "iteration": outcome["iteration"]}
    verdict = {"result": result, "explanation": _EXPLANATIONS[result]}
    start = sim.announce("span.outcome_evaluation_start", **cycle)
    end = cycle | verdict | {"outcome_evaluation_start_id": start["id"], "usage": _GRADER_USAGE}
    sim.announce("span.outcome_evaluation_end", **end)
    sim.charge(primary, _GRADER_USAGE)
    if result == "needs_revision":
        return outcome | verdict | {"result": "running", "iteration": outcome["iteration"] + 1}
    return outcome | verdict | {"completed_at": sim.now}


def _change_outcomes(sim: Simulation, result: str, change: Json) -> list[Json]:
    before = sim.state.outcomes
    sim.state.outcomes = [outcome | change if outcome["result"] == result else outcome for outcome in before]
    sim.publish_inbox()
    return [outcome for outcome in before if outcome["result"] == result]
