"""The edits that let an agent do more than it could, which a reviewer should not have to spot in a diff."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from ant_cli.kinds import AGENT, DEPLOYMENT, ENVIRONMENT, Kind
from ant_cli.kinds.agent import BUILT_IN_TOOLS, BUILT_IN_TOOLSET, ROSTERS
from ant_cli.reconcile.diff.compare import element_name
from ant_cli.reconcile.diff.masking import is_variable
from ant_cli.redaction import MASK, mask_value
from ant_cli.values import Json, JsonObject, as_list, as_object, value_at

# From the least freedom to the most. A policy newer than these counts as the most.
_FREEDOM = {"off": 0, "always_ask": 1, "auto": 2, "always_allow": 3}
_MAY_RUN = {
    "always_ask": "may now be used, with approval",
    "auto": "may now run without asking, when the server judges it safe",
}


@dataclass(frozen=True)
class Settings:
    """A resource before and after an update, with defaults filled in, and the file as it was written."""

    before: JsonObject
    after: JsonObject
    written: JsonObject
    # File keys by id.
    names: Mapping[str, str]

    def at(self, *path: str) -> tuple[Json, Json]:
        return value_at(self.before, *path), value_at(self.after, *path)

    def added(self, before: list[Json], after: list[Json]) -> str:
        old = set(map(element_name, before))
        new = dict.fromkeys(name for name in map(element_name, after) if name not in old)
        return ", ".join(self.names.get(name, name) for name in new)


def widenings(kind: Kind, settings: Settings) -> list[str]:
    return [text for rule in _RULES.get(kind, ()) for text in rule(settings)]


def _tools(settings: Settings) -> Iterator[str]:
    before, after = map(_permissions, settings.at("tools"))
    loosened = defaultdict(list)
    for server, tool in after | before:
        was, now = (side.get((server, tool)) or side.get((server, ""), "off") for side in (before, after))
        if _FREEDOM.get(now, 3) > _FREEDOM.get(was, 3):
            loosened[was, now].append(f"{tool or 'the tools'} of MCP server {server}" if server else tool)
    for (was, now), tools in loosened.items():
        yield f"{', '.join(tools)} {_MAY_RUN.get(now, 'may now run without asking')} (was {was})"


def _permissions(tools: Json) -> dict[tuple[str, str], str]:
    """Policies by MCP server and tool. The tool "" stands for all of a server's others."""
    permissions = {}
    for tool in map(as_object, as_list(tools)):
        server = str(tool.get("mcp_server_name") or "")
        if tool.get("type") == "custom":
            permissions["", element_name(tool)] = _policy(tool)
        elif tool.get("type") == BUILT_IN_TOOLSET or server:
            for name in ("",) if server else BUILT_IN_TOOLS:
                permissions[server, name] = _policy(tool["default_config"])
            permissions |= {(server, element_name(config)): _policy(config) for config in tool["configs"]}
    return permissions


def _policy(config: JsonObject) -> str:
    return "off" if config.get("enabled") is False else str(value_at(config, "permission_policy", "type"))


def _web_domains(settings: Settings) -> Iterator[str]:
    before, after = (
        {
            element_name(config): config
            for tool in map(as_object, as_list(tools))
            if tool.get("type") == BUILT_IN_TOOLSET
            for config in tool["configs"]
        }
        for tools in settings.at("tools")
    )
    permissions = _permissions(settings.after.get("tools"))
    for name, old in before.items():
        if permissions.get(("", name), "off") == "off":
            continue
        new = after.get(name, {})
        was_allowed, allowed = as_list(old.get("allowed_domains")), as_list(new.get("allowed_domains"))
        was_blocked, blocked = as_list(old.get("blocked_domains")), as_list(new.get("blocked_domains"))
        unblocked = settings.added(blocked, was_blocked)
        # A domain that gives way to a variable was most likely its earlier value.
        if unblocked and any(is_variable(domain) and domain not in was_blocked for domain in blocked):
            unblocked = MASK
        if was_allowed and not allowed:
            yield f"{name} is no longer limited to a list of domains"
        elif reachable := settings.added(was_allowed, allowed) if was_allowed else not allowed and unblocked:
            yield f"{name} may now reach {reachable}"


def _mcp_servers(settings: Settings) -> Iterator[str]:
    before, after = (
        {element_name(s): value_at(s, "url") for s in as_list(side)} for side in settings.at("mcp_servers")
    )
    for name, url in after.items():
        if before.get(name, url) != url:
            yield f"MCP server {name} is now a different address: {mask_value(url, 'url')}"


def _delegation(settings: Settings) -> Iterator[str]:
    def switched_on(*path: str) -> bool:
        was, now = settings.at("multiagent", *path, "type")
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
    before, after = (
        [
            member
            for path in ROSTERS
            for member in as_list(value_at(side, *path))
            if element_name(member) != "advisor"
        ]
        for side in (settings.before, settings.after)
    )
    if members := settings.added(before, after):
        yield f"it may now delegate to {members}"


def _identity(settings: Settings) -> Iterator[str]:
    was, now = settings.at("execution_identity", "role_arn")
    if now and now != was:
        yield f"it now runs as {now}"


def _networking(settings: Settings) -> Iterator[str]:
    before, after = map(as_object, settings.at("config", "networking"))
    if before.get("type") != "limited":
        return
    if after.get("type") == "unrestricted":
        yield "networking is no longer limited, so sessions may reach any host"
    if hosts := settings.added(as_list(before.get("allowed_hosts")), as_list(after.get("allowed_hosts"))):
        yield f"sessions may now reach {hosts}"
    for flag, what in (
        ("allow_mcp_servers", "MCP servers"),
        ("allow_package_managers", "package registries"),
    ):
        if after.get(flag) and not before.get(flag):
            yield f"sessions may now reach {what}"


def _attachments(settings: Settings) -> Iterator[str]:
    if vaults := settings.added(*map(as_list, settings.at("vault_ids"))):
        yield f"runs may now use the credentials in {vaults}"
    before, after = map(as_list, settings.at("resources"))
    if mounted := settings.added(before, after):
        yield f"runs now have access to {mounted}"
    read_only = {element_name(item) for item in before if value_at(item, "access") == "read_only"}
    writable = [item for item in after if element_name(item) in read_only and item["access"] == "read_write"]
    if stores := settings.added([], writable):
        yield f"runs may now write to {stores}"


def _budget(settings: Settings) -> Iterator[str]:
    was, now = map(str, settings.at("budget", "max_list_cost", "amount"))
    if was.isdecimal() and settings.after.get("budget") is None:
        yield "runs no longer have a budget"
    elif was.isdecimal() and now.isdecimal() and float(now) > float(was):
        yield f"a run's budget rises from ${float(was) / 100:,.2f} to ${float(now) / 100:,.2f}"


_RULES: dict[Kind, tuple[Callable[[Settings], Iterator[str]], ...]] = {
    AGENT: (_tools, _web_domains, _mcp_servers, _delegation, _identity),
    ENVIRONMENT: (_networking,),
    DEPLOYMENT: (_attachments, _budget),
}
