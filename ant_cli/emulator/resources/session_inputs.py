"""What a client gives a session: events, mounted resources, a budget and an agent."""

from collections import Counter
from typing import Any
from urllib.parse import urlsplit

from ..errors import Refusal, invalid
from ..store import Tables
from ..turns.cues import check_cues, text_of
from ..validators import (
    Json,
    array,
    boolean,
    id_with,
    integer,
    matching,
    one_of,
    record,
    switch,
    tagged,
    text,
)
from . import multiagent, skills
from .agents import AGENT
from .references import Unusable, agent_reference, reference_to, usable_agent
from .tools import can_read

_TEXT = record({"text": text(1)})
_FILE = record({"file_id": text(1)})
_SOURCES = {
    "base64": record({"data": text(1), "media_type": text(1)}),
    "file": _FILE,
    "url": record({"url": text(1)}),
}
_PLAIN_TEXT = record({"data": text(), "media_type": one_of("text/plain")})
# The SDK's request type also lists `redacted`, which the API returns but does not accept.
_BLOCKS = {
    "text": _TEXT,
    "image": record({"source": tagged(_SOURCES)}),
    "document": record(
        {"source": tagged({**_SOURCES, "text": _PLAIN_TEXT})}, {"context": text(), "title": text()}
    ),
}
_SEARCH_RESULT = record(
    {
        "citations": record({"enabled": boolean}),
        "content": array(tagged({"text": _TEXT})),
        "source": text(),
        "title": text(),
    }
)
_RUBRIC = tagged({"file": _FILE, "text": record({"content": text(1, 262_144)})})
_PROMPTS = {
    "user.message": record({"content": array(tagged(_BLOCKS), 1)}),
    "user.define_outcome": record(
        {"description": text(1), "rubric": _RUBRIC}, {"max_iterations": integer(1, 20)}
    ),
}
_SYSTEM = {"system.message": record({"content": array(tagged({"text": _TEXT}), 1)})}
# On an answer, the SDK no longer sends this, but older clients do.
_THREAD = {"session_thread_id": id_with("sthr")}
_RESULT = {
    "content": array(tagged({**_BLOCKS, "search_result": _SEARCH_RESULT})),
    "is_error": boolean,
    **_THREAD,
}
_RESULTS = {
    "user.custom_tool_result": record({"custom_tool_use_id": text(1)}, _RESULT),
    "user.tool_result": record({"tool_use_id": text(1)}, _RESULT),
}
_CONTROLS = {
    "user.interrupt": record(optional=_THREAD),
    "user.tool_confirmation": record(
        {"tool_use_id": text(1), "result": one_of("allow", "deny")}, {"deny_message": text(), **_THREAD}
    ),
}
_CHECKOUT = tagged({"branch": record({"name": text(1)}), "commit": record({"sha": text(1)})})
_RESOURCE = tagged(
    {
        "file": record({"file_id": text(1)}, {"mount_path": text(1)}),
        "github_repository": record(
            {"url": text(1)}, {"authorization_token": text(), "checkout": _CHECKOUT, "mount_path": text(1)}
        ),
        "memory_store": record(
            {"memory_store_id": id_with("memstore")},
            {"access": one_of("read_only", "read_write"), "instructions": text(most=4096)},
        ),
    }
)
_CENTS = matching("[1-9][0-9]{0,17}", 'a string of whole cents above zero, such as "750"')

BUDGET = tagged({"limit": record({"max_list_cost": record({"amount": _CENTS, "currency": one_of("USD")})})})
SESSION_OPTIONS = {
    "async_tools": switch("enabled", "disabled"),
    "budget": BUDGET,
    "resources": array(_RESOURCE, most=500),
    "vault_ids": array(id_with("vlt"), most=50),
}
"""What a session takes, and a deployment passes on to its sessions."""
SESSION_DEFAULTS: Json = {
    "async_tools": {"type": "disabled"},
    "budget": None,
    "resources": [],
    "vault_ids": [],
}

_OVERRIDABLE = ("mcp_servers", "model", "skills", "system", "tools")
_COPIED = ("id", "type", "version", "name", "description", "execution_identity", *_OVERRIDABLE)
_MAX_SKILLS = 500


def deployment_events(value: Any, path: str) -> list[Json]:
    events: list[Json] = array(tagged(_PROMPTS | _SYSTEM), 1, 50)(value, path)
    _check_system_message(events, path, "user.message")
    return events


def initial_events(value: Any, path: str) -> list[Json]:
    events: list[Json] = array(tagged(_PROMPTS), most=50)(value, path)
    if sum(event["type"] == "user.define_outcome" for event in events) > 1:
        raise invalid(path, "must have at most one user.define_outcome")
    check_prompts(events, path)
    return events


def sent_events(value: Any, path: str) -> list[Json]:
    events: list[Json] = array(tagged(_PROMPTS | _SYSTEM | _RESULTS | _CONTROLS), 1)(value, path)
    _check_system_message(events, path, "user.message", *_RESULTS)
    for index, event in enumerate(events):
        if "deny_message" in event and event["result"] != "deny":
            raise invalid(f"{path}[{index}].deny_message", "is allowed only when result is deny")
    check_prompts(events, path)
    return events


def check_prompts(events: list[Json], path: str) -> None:
    for index, event in enumerate(events):
        if event["type"] in _PROMPTS:
            check_cues(text_of(event), f"{path}[{index}]")


def without_token(resource: Json) -> Json:
    return {name: value for name, value in resource.items() if name != "authorization_token"}


def _check_system_message(events: list[Json], path: str, *may_follow: str) -> None:
    types = [event["type"] for event in events]
    if "system.message" in types:
        index = types.index("system.message")
        if index != len(types) - 1 or index == 0 or types[index - 1] not in may_follow:
            problem = f"a system.message must come last, right after a {' or '.join(may_follow)}"
            raise invalid(f"{path}[{index}]", problem)


def _checked_later(value: Any, _path: str) -> Any:
    """An override is checked as an update to the agent would be."""
    return value


AGENT_CHOICE = agent_reference(
    agent_with_overrides=record(
        {"id": id_with("agent")},
        {"version": integer(1), **dict.fromkeys(_OVERRIDABLE, _checked_later)},
        keep_nulls=True,
    )
)
AGENT_CHANGE = record(optional=dict.fromkeys(("mcp_servers", "tools"), _checked_later), keep_nulls=True)


def thread_agent(agent: Json) -> Json:
    return {name: agent[name] for name in _COPIED}


def resolved_agent(tables: Tables, choice: Json) -> Json:
    """A copy of a stored version, with overrides applied and members written out."""
    overrides = {name: choice[name] for name in _OVERRIDABLE if name in choice}
    owner = _revised(tables, usable_agent(tables, choice, "agent"), overrides)

    def written_out(path: str, entry: Json) -> Json:
        if entry["type"] == "advisor":
            return entry
        return thread_agent(
            owner if entry["type"] == "self" else usable_agent(tables, entry, f"agent.{path}")
        )

    block = owner["multiagent"] and multiagent.map_entries(owner["multiagent"], written_out)
    agent = thread_agent(owner) | {"multiagent": block}
    _check_skills(tables, agent)
    for member in _everyone(agent):
        check_cues(member["system"] or "", f"agent: the system prompt of {member['id']}")
    return agent


def changed_agent(tables: Tables, agent: Json, change: Json) -> Json:
    """The change reaches the owner and its copies of itself, as an override does."""
    owner = thread_agent(_revised(tables, agent | {"multiagent": None, "metadata": {}}, change))
    _check_can_read(owner)

    def follow(_path: str, entry: Json) -> Json:
        return owner if entry["type"] == "agent" and reference_to(entry) == reference_to(owner) else entry

    return owner | {"multiagent": agent["multiagent"] and multiagent.map_entries(agent["multiagent"], follow)}


def check_egress(agent: Json, environment: Json) -> None:
    networking = environment["config"].get("networking", {})
    if networking.get("type") != "limited" or networking["allow_mcp_servers"]:
        return
    for member in _everyone(agent):
        for index, server in enumerate(member["mcp_servers"]):
            if not _is_allowed(server["url"], networking["allowed_hosts"]):
                problem = f"the environment does not allow the host of {member['id']}'s mcp_servers[{index}]"
                raise Unusable(400, f"agent: {problem}", "mcp_egress_blocked_error")


def _is_allowed(url: str, allowed_hosts: list[str]) -> bool:
    try:
        host = urlsplit(url).hostname or ""
    except ValueError:
        return False
    return any(host.endswith(each[1:]) if each.startswith("*.") else host == each for each in allowed_hosts)


def _revised(tables: Tables, agent: Json, change: Json) -> Json:
    try:
        return AGENT.normalize(tables, AGENT.revision(agent, change))
    except Refusal as refusal:
        raise Refusal(refusal.status, f"agent.{refusal}") from None


def _check_skills(tables: Tables, agent: Json) -> None:
    used = [skill for member in _everyone(agent) for skill in member["skills"]]
    if len({skill["skill_id"] for skill in used}) > _MAX_SKILLS:
        raise invalid("agent", f"a session's agents can have at most {_MAX_SKILLS} skills among them")
    for member in _everyone(agent):
        _check_can_read(member)
        try:
            names = skills.names_of(tables, member["skills"], "agent.skills")
        except Refusal as refusal:
            raise Unusable(refusal.status, str(refusal), "skill_not_found_error") from None
        for name, count in Counter(names).items():
            if count > 1:
                raise invalid("agent.skills", f"{member['id']} has {count} skills named {name}")


def _check_can_read(agent: Json) -> None:
    if agent["skills"] and not can_read(agent["tools"]):
        problem = f"{agent['id']} has skills, which need the read tool of an agent_toolset_20260401"
        raise invalid("agent.skills", problem)


def _everyone(agent: Json) -> list[Json]:
    return [agent, *multiagent.members(agent["multiagent"])]
