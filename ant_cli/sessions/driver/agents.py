"""What a session's agent and its team are, beside what is stored."""

import asyncio

from ant_cli.api import resources
from ant_cli.api.client import Api
from ant_cli.kinds import AGENT
from ant_cli.kinds.agent import ROSTERS
from ant_cli.values import Json, JsonObject, as_list, as_object, value_at

_OVERRIDABLE = ("model", "system", "tools", "mcp_servers", "skills")


async def custom_tools(api: Api, agent: JsonObject) -> set[str]:
    """The names in an agent's whole team. The agent, and each member, may be only an id and a version."""
    agent = await _written_out(api, agent)
    members = (as_object(member) for path in ROSTERS for member in as_list(value_at(agent, *path)))
    team = [agent, *await asyncio.gather(*(_written_out(api, member) for member in members))]
    tools = (as_object(tool) for member in team for tool in as_list(member.get("tools")))
    return {str(tool.get("name")) for tool in tools if tool.get("type") == "custom"}


async def overrides(api: Api, agent: JsonObject) -> list[str]:
    """The fields in which a session's agent differs from the version that it was started from."""
    stored = await resources.read_version(api, AGENT, str(agent.get("id")), agent.get("version"))
    return [name for name in _OVERRIDABLE if _compared(agent, name) != _compared(stored, name)]


async def _written_out(api: Api, agent: JsonObject) -> JsonObject:
    if "tools" in agent or not agent.get("id"):
        return agent
    return await resources.read_version(api, AGENT, agent["id"], agent.get("version"))


def _compared(agent: JsonObject, name: str) -> Json:
    if name == "skills":
        # A session may name the version that `latest` stood for.
        return [value_at(skill, "skill_id") for skill in as_list(agent.get(name))]
    return agent.get(name) or None
