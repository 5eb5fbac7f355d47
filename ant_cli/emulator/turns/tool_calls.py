"""Tool calls: which an agent's definition allows, with made-up input and output, and the steps of each."""

import math
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from ..validators import Json
from .simulation import Simulation, text_blocks
from .state import Script, Thread, ToolCall
from .steps import begin_request, end_request, pause, step

CONFIRMATION = "user.tool_confirmation"

_SOURCE, _TESTS = "/workspace/app/retry.py", "/workspace/tests/test_retry.py"
_BUILT_INS: dict[str, tuple[Json, str]] = {
    "read": ({"file_path": _SOURCE}, "def delay(attempt):\n    return 0.5 * 2**attempt\n"),
    "edit": (
        {"file_path": _SOURCE, "old_string": "0.5 * 2**attempt", "new_string": "min(0.5 * 2**attempt, 8)"},
        f"Edited {_SOURCE}",
    ),
    "write": (
        {"file_path": _TESTS, "content": "def test_the_delay_is_capped():\n    assert delay(10) == 8\n"},
        f"Wrote {_TESTS}",
    ),
    "bash": ({"command": "pytest -q"}, "12 passed in 0.41s\n"),
    "grep": ({"pattern": r"delay\(", "path": "/workspace"}, "app/client.py:48:    sleep(delay(attempt))\n"),
    "glob": ({"pattern": "**/*.py"}, "app/client.py\napp/retry.py\n"),
    "web_search": (
        {"query": "capped exponential backoff"},
        "Backoff and jitter: https://example.com/backoff",
    ),
    "web_fetch": ({"url": "https://example.com/backoff"}, "Cap the delay, so that retries stay prompt."),
}
_CHILD_ORDER = ("write", "bash", "grep", "read", "glob", "edit", "web_search", "web_fetch")
_RUN_BY_THE_SERVER = ("web_search", "web_fetch")
_FORMATS = {
    "date": "2026-01-31",
    "date-time": "2026-01-31T09:00:00Z",
    "email": "someone@example.com",
    "uri": "https://example.com/",
    "uuid": "00000000-0000-4000-8000-000000000000",
}
_MAX_SAMPLE_SIZE = 200

_CALLS_AT_ONCE = 2
_SECONDS = {"bash": 0.9, "web_search": 0.7, "web_fetch": 0.6, "search": 0.5}
_QUICK = 0.2
_SERVER_TOOLS = {"web_search": "web_search_requests", "web_fetch": "web_fetch_requests"}
_RESULT_OF = {
    "agent.tool_use": ("agent.tool_result", "tool_use_id"),
    "agent.mcp_tool_use": ("agent.mcp_tool_result", "mcp_tool_use_id"),
    "agent.custom_tool_use": ("user.custom_tool_result", "custom_tool_use_id"),
}


def planned_calls(
    agent: Json, subject: str | None, *, is_child: bool, self_hosted: bool
) -> tuple[list[ToolCall], int]:
    """A call to each tool, and how many of them a turn makes by default.

    One of each sort that involves the client comes first, so that an ordinary turn shows them all.
    """
    by_type: dict[str, list[Json]] = {}
    for tool in agent["tools"]:
        by_type.setdefault(tool["type"], []).append(tool)
    order = _CHILD_ORDER if is_child else tuple(_BUILT_INS)
    built_in = [
        call for toolset in by_type.get("agent_toolset_20260401", []) for call in _built_in(toolset, order)
    ]
    if self_hosted:
        built_in = [_run_by_client(call) for call in built_in]
    custom = [_custom(tool, subject) for tool in by_type.get("custom", [])]
    mcp = [call for toolset in by_type.get("mcp_toolset", []) for call in _mcp(toolset)]
    featured = custom[:1] + mcp[:1] + [call for call in built_in if CONFIRMATION in call["needs"]][:1]
    calls = featured + [call for call in built_in + custom + mcp if call not in featured]
    return calls, min(len(calls), max(2, len(featured)))


def memory_call(store: Json | None, path: str, content: str) -> ToolCall:
    """A write under a store's mount. Only a cue asks for one, so the agent's tools are not consulted."""
    file_path = f"{store['mount_path'] if store else '/mnt/memory'}{path}"
    use = {"type": "agent.tool_use", "name": "write", "input": {"file_path": file_path, "content": content}}
    if store and store["access"] == "read_write":
        return _call(use, {}, f"Wrote {file_path}")
    problem = "Read-only file system" if store else "No such file or directory"
    return {**_call(use, {}, f"{file_path}: {problem}"), "failed": True}


def _built_in(toolset: Json, order: tuple[str, ...]) -> Iterator[ToolCall]:
    configs = {config["name"]: config for config in toolset["configs"]}
    for name in order:
        config = configs.get(name) or toolset["default_config"]
        if config["enabled"]:
            arguments, output = _BUILT_INS[name]
            yield _call({"type": "agent.tool_use", "name": name, "input": arguments}, config, output)


def _run_by_client(call: ToolCall) -> ToolCall:
    if call["use"]["name"] in _RUN_BY_THE_SERVER:
        return call
    return {**call, "needs": [*call["needs"], "user.tool_result"], "output": None}


def _mcp(toolset: Json) -> Iterator[ToolCall]:
    # No server is contacted, so the only names known are those configured, and one that is invented.
    configs = {config["name"]: config for config in toolset["configs"]}
    configs.setdefault("search", toolset["default_config"])
    for name, config in configs.items():
        if config["enabled"]:
            use = {
                "type": "agent.mcp_tool_use",
                "mcp_server_name": toolset["mcp_server_name"],
                "name": name,
                "input": {"query": "retry delay"},
            }
            yield _call(use, config, "2 results: Retries wait too long; Cap the backoff")


def _custom(tool: Json, subject: str | None) -> ToolCall:
    use = {
        "type": "agent.custom_tool_use",
        "name": tool["name"],
        "input": _sample_object(tool["input_schema"], subject, _MAX_SAMPLE_SIZE),
    }
    call = _call(use, tool, None)
    return {**call, "needs": [*call["needs"], "user.custom_tool_result"]}


def _call(use: Json, config: Json, output: str | None) -> ToolCall:
    policy = config.get("permission_policy", {"type": "always_allow"})["type"]
    asks = policy == "always_ask" or (policy == "auto" and use["name"] == "bash")
    evaluation: Json = {"type": policy}
    if policy == "auto":
        judgement = {"type": "ask", "reason_code": "indeterminate"} if asks else {"type": "allow"}
        evaluation["evaluated_permission"] = judgement
    judged = use | {"evaluated_permission": "ask" if asks else "allow", "evaluation": evaluation}
    return ToolCall(id="", use=judged, needs=[CONFIRMATION] if asks else [], output=output, failed=False)


def _sample_object(schema: Json, subject: str | None, room: int) -> Json:
    required: Json = {name: {} for name in _keyword(schema, "required", []) if isinstance(name, str)}
    members = _keyword(schema, "properties", {})
    return {name: _sample(name, member, subject, room) for name, member in (required | members).items()}


def _sample(name: str, schema: Any, subject: str | None, room: int) -> Any:
    """`room` is how many copies arrays may still make, so that nested ones cannot multiply without end."""
    match schema:
        case {"const": value} | {"enum": [value, *_]}:
            return value
        case {"anyOf": [first, *_]} | {"oneOf": [first, *_]}:
            return _sample(name, first, subject, room)
        case {"type": [first, *_]}:
            return _sample(name, schema | {"type": first}, subject, room)
        case {"type": "string"} if subject and _keyword(schema, "format", "") not in _FORMATS:
            return _sized(subject, schema)
        case {"default": value} | {"examples": [value, *_]}:
            return value
        case {"type": "object"}:
            return _sample_object(schema, subject, room)
        case {"type": "array"}:
            count = min(max(_keyword(schema, "minItems", 0), 0), room)
            return [_sample(name, schema.get("items"), subject, room // max(count, 1))] * count
    return _sample_scalar(name, schema if isinstance(schema, dict) else {}, subject)


def _sample_scalar(name: str, schema: Json, subject: str | None) -> Any:
    match schema.get("type"):
        case "integer" | "number":
            wanted = int(subject) if subject and re.fullmatch("[0-9]{1,15}", subject) else 1
            least = max(
                _keyword(schema, "minimum", -math.inf), _keyword(schema, "exclusiveMinimum", -math.inf) + 1
            )
            most = min(
                _keyword(schema, "maximum", math.inf), _keyword(schema, "exclusiveMaximum", math.inf) - 1
            )
            return min(max(wanted, least), most)
        case "boolean":
            return True
        case "null":
            return None
    return _FORMATS.get(_keyword(schema, "format", "")) or _sized(subject or f"example {name}", schema)


def _sized(text: str, schema: Json) -> str:
    least = min(max(_keyword(schema, "minLength", 0), 0), _MAX_SAMPLE_SIZE)
    return text.rjust(least, "0")[: _keyword(schema, "maxLength", _MAX_SAMPLE_SIZE)]


def _keyword(schema: Json, name: str, default: Any) -> Any:
    """Below its top level a schema is stored unchecked, so a value of the wrong type counts as absent."""
    value = schema.get(name)
    fits = isinstance(value, int | float if isinstance(default, float) else type(default))
    return value if fits else default


def use_tools(calls: list[ToolCall], count: int, done: int = 0) -> Script:
    """End the open model request with the next calls, then go round `calls` until `count` are made."""
    upto = min(done + _CALLS_AT_ONCE, count)
    batch = [calls[index % len(calls)] for index in range(done, upto)]
    ends = sorted({0, *map(_seconds, batch)})
    running = [each for start, end in pairwise(ends) for each in (pause(end - start), _finish(end))]
    # The later rounds are written when they are reached, so that a long turn's state stays small.
    rest = [_next_round(calls, count, upto)] if upto < count else []
    return [*map(_invoke, batch), end_request(60 + 45 * len(batch)), *running, _collect(), *rest]


def _seconds(call: ToolCall) -> float:
    return _SECONDS.get(call["use"]["name"], _QUICK)


@step
def _next_round(_sim: Simulation, thread: Thread, calls: list[ToolCall], count: int, done: int) -> None:
    thread.script[:0] = [begin_request(), pause(0.3), *use_tools(calls, count, done)]


@step
def _invoke(sim: Simulation, thread: Thread, planned: ToolCall) -> None:
    event = sim.emit(thread, planned["use"]["type"], **planned["use"])
    thread.calls.append({**planned, "id": event["id"]})
    if planned["needs"]:
        sim.cross_post(thread, event)


def _give_results(sim: Simulation, thread: Thread, seconds: float = math.inf) -> None:
    """Close the calls that need nothing from the client, and take no longer than this."""
    for call in [call for call in thread.calls if not call["needs"] and _seconds(call) <= seconds]:
        thread.calls.remove(call)
        if call["output"] is not None:
            _give_result(sim, thread, call, call["output"])


@step
def _finish(sim: Simulation, thread: Thread, seconds: float) -> None:
    _give_results(sim, thread, seconds)


@step
def _collect(sim: Simulation, thread: Thread) -> None:
    _give_results(sim, thread)
    if thread.calls:
        thread.script.insert(0, _collect())
        sim.idle(thread, "requires_action")


def abandon_calls(sim: Simulation, thread: Thread, why: str) -> None:
    """Close with an error every call that has no result yet."""
    sim.state.answered += thread.unanswered
    for call in thread.calls:
        if call["needs"] or call["output"] is not None:
            _give_result(sim, thread, {**call, "failed": True}, why)
    thread.calls = []


def _give_result(sim: Simulation, thread: Thread, call: ToolCall, output: str) -> None:
    use = call["use"]
    event_type, id_field = _RESULT_OF[use["type"]]
    sim.emit(
        thread, event_type, **{id_field: call["id"]}, content=text_blocks(output), is_error=call["failed"]
    )
    if use["type"] == "agent.tool_use" and use["name"] in _SERVER_TOOLS and not call["failed"]:
        sim.charge(thread, {_SERVER_TOOLS[use["name"]]: 1})
