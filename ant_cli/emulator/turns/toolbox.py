"""The calls that an agent's definition allows, with made-up input and output."""

from collections.abc import Iterator
from typing import Any

from ..shapes import Json
from .state import ToolCall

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
_SAMPLES = {"integer": 1, "number": 1, "boolean": True, "array": [], "null": None}


def planned_calls(agent: Json, *, is_child: bool, self_hosted: bool) -> tuple[list[ToolCall], int]:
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
    custom = [_custom(tool) for tool in by_type.get("custom", [])]
    mcp = [call for toolset in by_type.get("mcp_toolset", []) for call in _mcp(toolset)]
    featured = custom[:1] + mcp[:1] + [call for call in built_in if CONFIRMATION in call["needs"]][:1]
    calls = featured + [call for call in built_in + custom + mcp if call not in featured]
    return calls, min(len(calls), max(2, len(featured)))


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


def _custom(tool: Json) -> ToolCall:
    use = {
        "type": "agent.custom_tool_use",
        "name": tool["name"],
        "input": _sample_object(tool["input_schema"]),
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


def _sample_object(schema: Json) -> Json:
    properties = schema.get("properties")
    if not isinstance(properties, dict):
        return {}
    return {name: _sample(name, member) for name, member in properties.items()}


def _sample(name: str, schema: Any) -> Any:
    """Below its top level a schema is stored unchecked, so any keyword may hold anything."""
    match schema:
        case {"const": value} | {"default": value} | {"enum": [value, *_]} | {"examples": [value, *_]}:
            return value
        case {"type": "object"}:
            return _sample_object(schema)
        case {"type": str(kind)} | {"type": [str(kind), *_]} if kind in _SAMPLES:
            return _SAMPLES[kind]
        case _:
            return f"example {name}"
