"""What agents may do, for a reviewer: at the terminal, in a pull request and for a program."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import assert_never

from rich.text import Text

from ant_cli.kinds.agent import BUILT_IN_TOOLS
from ant_cli.reconcile.diff.access import (
    OFF,
    THE_REST,
    Access,
    AgentAccess,
    DeploymentAccess,
    Network,
    ProjectAccess,
    Tool,
    freedom,
)
from ant_cli.values import JsonObject
from ant_cli.views.screen import Screen
from ant_cli.views.text import printable

# A label, which is always our own text, and what is granted.
Grant = tuple[str, str]

NO_BUDGET = "none, so nothing caps the cost of a run"

_HOW = {
    "always_allow": "without asking (always_allow)",
    "auto": "without asking when the server judges it safe (auto)",
    "always_ask": "with approval (always_ask)",
    OFF: "off",
}
_NOT_IN_FILES = "unknown, since it is given by id and not by path"
_NETWORKS = {
    "unrestricted": "any host",
    "self_hosted": "whatever your own machines reach",
    "unknown": _NOT_IN_FILES,
}


def show_access(screen: Screen, project: ProjectAccess) -> None:
    if screen.format == "json":
        return screen.out.json(_as_json(project))
    sections = [
        *((key, "agent", _with_team(agent, project)) for key, agent in project.agents.items()),
        *((key, "environment", _network(network)) for key, network in project.environments.items()),
        *((key, "deployment", _with_network(it, project)) for key, it in project.deployments.items()),
    ]
    if not sections:
        return screen.err.say("There are no agents, environments or deployments.")
    lines = []
    for key, kind, granted in sections:
        if screen.format == "markdown":
            lines += [Text(), Text(f"### {_code(key)} ({kind})", no_wrap=True), Text()]
            lines += [Text(f"- {label}: {_code(what)}", no_wrap=True) for label, what in granted]
        else:
            lines += [Text(), Text.assemble((printable(key), "bold"), (f"  {kind}", "dim"))]
            lines += map(grant_line, granted)
    return screen.out.lines(lines[1:])


def grant_line(grant: Grant) -> Text:
    return Text.assemble((f"  {grant[0]}: ", "dim"), printable(grant[1]))


def grants(access: Access) -> Iterator[Grant]:
    """What one resource gives by itself."""
    listed: dict[str, Sequence[str]]
    match access:
        case AgentAccess():
            yield from tool_grants(access.tools, with_off=False)
            inline = ["inline agents, which get its tools"] * access.inline_agents
            listed = {
                "MCP servers": [f"{name} at {url}" for name, url in access.mcp_servers.items()],
                "skills": access.skills,
                "delegates to": [*access.delegates_to, *inline],
                "runs as": [access.role] if access.role else [],
            }
        case Network():
            listed = {"network": _reach(access)}
        case DeploymentAccess():
            listed = {
                "runs": [f"{access.agent} in {access.environment}"],
                "vaults": access.vaults,
                "repositories": access.repositories,
                "files": access.files,
                "writable stores": access.writable_stores,
                "read-only stores": access.read_only_stores,
                "budget": [_budget(access.budget_cents)],
            }
        case _:
            assert_never(access)
    yield from ((label, ", ".join(items)) for label, items in listed.items() if items)


def tool_grants(tools: Sequence[Tool], *, with_off: bool) -> Iterator[Grant]:
    """Every tool under its policy, the freest first, and then the limits on the web tools."""
    has_exceptions = {tool.server for tool in tools if tool.name != THE_REST}
    is_open = {tool.server for tool in tools if tool.name == THE_REST and tool.policy != OFF}
    grouped: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for tool in sorted(tools, key=lambda tool: -freedom(tool.policy)):
        name = f"custom tool {tool.name}" if tool.type == "custom" else tool.name
        if tool.name == THE_REST:
            name = "the other tools" if tool.server in has_exceptions else "every tool"
        if tool.policy not in _HOW:
            grouped["other"][tool.server].append(f"{name} ({tool.policy})")
        elif tool.policy != OFF or with_off or tool.server in is_open:
            grouped[_HOW[tool.policy]][tool.server].append(name)
    for how, by_server in grouped.items():
        groups = (", ".join(names) + (s and f" of MCP server {s}") for s, names in by_server.items())
        yield how, "; ".join(groups)
    for tool in tools:
        limits = {"may reach only": tool.allowed_domains, "may not reach": tool.blocked_domains}
        if tool.name in BUILT_IN_TOOLS and tool.policy != OFF:
            yield from ((f"{tool.name} {how}", ", ".join(hosts)) for how, hosts in limits.items() if hosts)


def _with_team(agent: AgentAccess, project: ProjectAccess) -> list[Grant]:
    """Delegation goes one level deep, so the members' own tools are all that a team adds."""
    granted = list(grants(agent))
    if all(tool.policy == OFF for tool in agent.tools):
        granted.insert(0, ("tools", "none"))
    for key in agent.delegates_to:
        if member := project.agents.get(key):
            theirs = tool_grants(member.tools, with_off=False)
            granted += [("through its team", f"{key}, {how}: {what}") for how, what in theirs]
        elif key != "self":
            granted.append(("through its team", f"{key}: {_NOT_IN_FILES}"))
    return granted


def _with_network(deployment: DeploymentAccess, project: ProjectAccess) -> list[Grant]:
    runs, *rest = grants(deployment)
    return [runs, *_network(project.network_of(deployment)), *rest]


def _network(network: Network) -> list[Grant]:
    return list(grants(network)) or [("network", "no host")]


def _reach(network: Network) -> list[str]:
    if network.type != "limited":
        return [_NETWORKS.get(network.type, network.type)]
    servers = ["the agent's MCP servers"] * network.allow_mcp_servers
    registries = ["package registries"] * network.allow_package_managers
    return [*network.allowed_hosts, *servers, *registries]


def _budget(cents: str | None) -> str:
    if cents is None:
        return NO_BUDGET
    return f"${float(cents) / 100:,.2f} a run" if cents.isdecimal() else cents


def _code(text: str) -> str:
    """In a code span, outside text can be neither markup nor a mention."""
    text = printable(text)
    ticks = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def _as_json(project: ProjectAccess) -> JsonObject:
    agents = [
        {
            "key": key,
            **asdict(agent),
            "tools": _tools_as_json(agent),
            "mcp_servers": [{"name": name, "url": url} for name, url in agent.mcp_servers.items()],
            "delegates_to": [key if member == "self" else member for member in agent.delegates_to],
            "team_tools": [
                {"agent": member, **tool}
                for member in agent.delegates_to
                if member in project.agents
                for tool in _tools_as_json(project.agents[member])
            ],
        }
        for key, agent in project.agents.items()
    ]
    return {
        "format_version": 1,
        "agents": agents,
        "environments": [{"key": key, "network": asdict(it)} for key, it in project.environments.items()],
        "deployments": [
            {"key": key, **asdict(it), "network": asdict(project.network_of(it))}
            for key, it in project.deployments.items()
        ],
    }


def _tools_as_json(agent: AgentAccess) -> list[JsonObject]:
    def name_of(tool: Tool) -> str:
        return f"{tool.server}.{tool.name}" if tool.server else tool.name

    def limits(tool: Tool) -> JsonObject:
        others = (it for it in agent.tools if it.server == tool.server and it is not tool)
        exceptions = [*map(name_of, others)] if tool.name == THE_REST else []
        domains = {"allowed_domains": tool.allowed_domains, "blocked_domains": tool.blocked_domains}
        return {name: items for name, items in {**domains, "except": exceptions}.items() if items}

    return [
        {"name": name_of(tool), "policy": tool.policy, "type": tool.type, **limits(tool)}
        for tool in agent.tools
        if tool.policy != OFF
    ]
