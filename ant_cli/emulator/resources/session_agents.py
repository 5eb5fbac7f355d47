"""A session's `agent`: a copy of a stored version, with overrides applied and members written out."""

from collections import Counter
from typing import Any
from urllib.parse import urlsplit

from ..errors import Refusal, invalid
from ..tables import Tables
from ..turns.cues import check_cues
from ..validators import Json, id_with, integer, record
from . import multiagent, skills
from .agent_versions import agent_reference, reference_to
from .agents import AGENT
from .references import Unusable, usable_agent
from .tools import can_read

_OVERRIDABLE = ("mcp_servers", "model", "skills", "system", "tools")
_COPIED = ("id", "type", "version", "name", "description", "execution_identity", *_OVERRIDABLE)
_MAX_SKILLS = 500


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


def resolved(tables: Tables, choice: Json) -> Json:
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


def changed(tables: Tables, agent: Json, change: Json) -> Json:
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
        return AGENT.settle(tables, AGENT.update(agent, change))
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
