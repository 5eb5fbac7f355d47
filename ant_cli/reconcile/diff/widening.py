"""The edits that widen what a resource lets a session do, which are easy to miss in a diff."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from ant_cli.kinds import AGENT, DEPLOYMENT, ENVIRONMENT, Kind
from ant_cli.reconcile.diff.access import (
    OFF,
    THE_REST,
    AgentAccess,
    agent_access,
    deployment_access,
    freedom,
    network_access,
)
from ant_cli.reconcile.diff.masking import Concealer
from ant_cli.redaction import mask_value
from ant_cli.values import JsonObject, value_at

_MAY_RUN = {
    "always_ask": "may now be used, with approval",
    "auto": "may now run without asking, when the server judges it safe",
}


@dataclass(frozen=True)
class Settings:
    """A resource before and after an update, with defaults filled in, and the file as it was written.

    The rules judge the real values, and print only what `shown` gives.
    """

    before: JsonObject
    after: JsonObject
    written: JsonObject
    # File keys by id.
    names: Mapping[str, str]
    concealer: Concealer

    def shown(self, text: str) -> str:
        text = self.concealer.value(text)
        return self.names.get(text) or mask_value(text, "url" if "://" in text else "")

    def added(self, before: Iterable[str], after: Iterable[str]) -> str:
        old = set(before)
        return ", ".join(self.shown(name) for name in dict.fromkeys(after) if name not in old)


def widenings(kind: Kind, settings: Settings) -> list[str]:
    return list(_RULES[kind](settings)) if kind in _RULES else []


def _agent(settings: Settings) -> Iterator[str]:
    before, after = agent_access(settings.before), agent_access(settings.after)
    yield from _tools(settings, before, after)
    yield from _web_domains(settings, before, after)
    for name, url in after.mcp_servers.items():
        if before.mcp_servers.get(name, url) != url:
            yield f"MCP server {settings.shown(name)} is now a different address: {settings.shown(url)}"
    yield from _delegation(settings)
    if members := settings.added(before.delegates_to, after.delegates_to):
        yield f"it may now delegate to {members}"
    if after.role and after.role != before.role:
        yield f"it now runs as {settings.shown(after.role)}"


def _tools(settings: Settings, *sides: AgentAccess) -> Iterator[str]:
    before, after = ({(it.type, it.server, it.name): it.policy for it in side.tools} for side in sides)
    loosened = defaultdict(list)
    for kind, server, name in after | before:
        was, now = (
            side.get((kind, server, name)) or side.get((kind, server, THE_REST), OFF)
            for side in (before, after)
        )
        if freedom(now) > freedom(was):
            label = "the tools" if name == THE_REST else settings.shown(name)
            loosened[was, now].append(f"{label} of MCP server {settings.shown(server)}" if server else label)
    for (was, now), tools in loosened.items():
        yield f"{', '.join(tools)} {_MAY_RUN.get(now, 'may now run without asking')} (was {was})"


def _web_domains(settings: Settings, *sides: AgentAccess) -> Iterator[str]:
    before, after = ({tool.name: tool for tool in side.tools if tool.type == "built_in"} for side in sides)
    for name, new in after.items():
        if new.policy == OFF or not (old := before.get(name)):
            continue
        was_allowed, allowed = old.allowed_domains, new.allowed_domains
        unblocked = settings.added(new.blocked_domains, old.blocked_domains)
        if was_allowed and not allowed:
            yield f"{name} is no longer limited to a list of domains"
        elif reachable := settings.added(was_allowed, allowed) if was_allowed else not allowed and unblocked:
            yield f"{name} may now reach {reachable}"


def _delegation(settings: Settings) -> Iterator[str]:
    def switched_on(*path: str) -> bool:
        was, now = (value_at(side, "multiagent", *path, "type") for side in (settings.before, settings.after))
        return bool(now == "enabled" and was != "enabled")

    def how(*path: str) -> str:
        stated = value_at(settings.written, "multiagent", *path)
        return "" if stated else f" by default; `{'.'.join(path)}: {{type: disabled}}` keeps them off"

    if switched_on("workflows"):
        inline = ", with inline agents," if switched_on("workflows", "inline_agents") else ""
        yield f"workflows{inline} are switched on{how('workflows')}"
    elif switched_on("workflows", "inline_agents"):
        yield f"inline agents in workflows are switched on{how('workflows', 'inline_agents')}"
    if switched_on("subagents", "inline_agents"):
        yield f"inline subagents are switched on{how('subagents', 'inline_agents')}"


def _environment(settings: Settings) -> Iterator[str]:
    before, after = network_access(settings.before), network_access(settings.after)
    if before.type != "limited":
        return
    if after.type == "unrestricted":
        yield "networking is no longer limited, so sessions may reach any host"
    if hosts := settings.added(before.allowed_hosts, after.allowed_hosts):
        yield f"sessions may now reach {hosts}"
    if after.allow_mcp_servers and not before.allow_mcp_servers:
        yield "sessions may now reach MCP servers"
    if after.allow_package_managers and not before.allow_package_managers:
        yield "sessions may now reach package registries"


def _deployment(settings: Settings) -> Iterator[str]:
    before, after = deployment_access(settings.before), deployment_access(settings.after)
    if vaults := settings.added(before.vaults, after.vaults):
        yield f"runs may now use the credentials in {vaults}"
    if mounted := settings.added(before.mounts, after.mounts):
        yield f"runs now have access to {mounted}"
    if stores := settings.added(before.writable_stores, after.writable_stores):
        yield f"runs may now write to {stores}"
    yield from _budget(settings, before.budget_cents or "", after.budget_cents or "")


def _budget(settings: Settings, was: str, now: str) -> Iterator[str]:
    if was.isdecimal() and not now:
        yield "runs no longer have a budget"
    elif was.isdecimal() and now.isdecimal() and float(now) > float(was):
        ends = (("from", was), ("to", now))
        amounts = (
            f" {end} ${float(cents) / 100:,.2f}" for end, cents in ends if settings.shown(cents) == cents
        )
        source = "" if settings.shown(now) == now else f" to the amount in {settings.shown(now)}"
        yield f"a run's budget rises{''.join(amounts)}{source}"


_RULES: dict[Kind, Callable[[Settings], Iterator[str]]] = {
    AGENT: _agent,
    ENVIRONMENT: _environment,
    DEPLOYMENT: _deployment,
}
