"""What a resource lets a session do, and the edits that widen that, which are easy to miss in a diff."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from ant_cli.kinds import AGENT, DEPLOYMENT, ENVIRONMENT, Kind
from ant_cli.kinds.agent import BUILT_IN_TOOLS, BUILT_IN_TOOLSET, ROSTERS
from ant_cli.kinds.types import element_name
from ant_cli.reconcile.diff.masking import Concealer
from ant_cli.redaction import mask_value
from ant_cli.values import Json, JsonObject, as_list, as_object, is_empty, value_at

# The settings that grant access. A plan never cuts these short.
GRANTS: dict[Kind, tuple[str, ...]] = {
    AGENT: ("tools", "mcp_servers", "skills", "multiagent"),
    ENVIRONMENT: ("config",),
    DEPLOYMENT: ("resources", "vault_ids", "budget"),
}
_HOW = {
    "always_allow": "without asking (always_allow)",
    "auto": "without asking when the server judges it safe (auto)",
    "always_ask": "with approval (always_ask)",
}

# From the least freedom to the most. A policy newer than these counts as the most.
_FREEDOM = {"off": 0, "always_ask": 1, "auto": 2, "always_allow": 3}
_MAY_RUN = {
    "always_ask": "may now be used, with approval",
    "auto": "may now run without asking, when the server judges it safe",
}


def _permissions(tools: Json) -> dict[tuple[str, str], str]:
    """Policies by MCP server and tool. The tool "" stands for all of a server's others."""
    policies = {}
    for tool in map(as_object, as_list(tools)):
        server = str(tool.get("mcp_server_name") or "")
        if tool.get("type") == "custom":
            policies["", element_name(tool)] = _policy(tool)
        elif "default_config" in tool and (tool.get("type") == BUILT_IN_TOOLSET or server):
            for name in ("",) if server else BUILT_IN_TOOLS:
                policies[server, name] = _policy(tool["default_config"])
            policies |= {(server, element_name(config)): _policy(config) for config in tool["configs"]}
    return policies


def _tool_label(server: str, tool: str) -> str:
    return f"{tool or 'the tools'} of MCP server {server}" if server else tool


def _built_in_configs(tools: Json) -> dict[str, JsonObject]:
    return {
        element_name(config): config
        for tool in map(as_object, as_list(tools))
        if tool.get("type") == BUILT_IN_TOOLSET
        for config in tool["configs"]
    }


def tool_grants(tools: Json) -> Iterator[tuple[str, str]]:
    """Every tool under its policy, then the limits on the web tools, then any type of tool that is new."""
    custom = {element_name(tool) for tool in as_list(tools) if value_at(tool, "type") == "custom"}
    policies = _permissions(tools)
    has_exceptions = {server for server, tool in policies if tool}
    grouped: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for (server, tool), policy in policies.items():
        rest = "the other tools" if server in has_exceptions else "every tool"
        grouped[policy][server].append(
            f"custom tool {tool}" if not server and tool in custom else tool or rest
        )
    for policy in sorted(grouped, key=lambda policy: policy == "off"):
        groups = (_tool_label(server, ", ".join(names)) for server, names in grouped[policy].items())
        yield _HOW.get(policy, policy), "; ".join(groups)
    for name, config in _built_in_configs(tools).items():
        for limit, words in (("allowed_domains", "may reach only"), ("blocked_domains", "may not reach")):
            if not is_empty(config.get(limit)):
                yield f"{name} {words}", ", ".join(map(str, as_list(config[limit])))
    known = ("custom", "mcp_toolset", BUILT_IN_TOOLSET)
    if others := [element_name(tool) for tool in as_list(tools) if value_at(tool, "type") not in known]:
        yield "other", ", ".join(others)


def _policy(config: JsonObject) -> str:
    return "off" if config.get("enabled") is False else str(value_at(config, "permission_policy", "type"))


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

    def at(self, *path: str) -> tuple[Json, Json]:
        return value_at(self.before, *path), value_at(self.after, *path)

    def added(self, before: list[Json], after: list[Json]) -> str:
        old = set(map(element_name, before))
        new = dict.fromkeys(name for name in map(element_name, after) if name not in old)
        return ", ".join(map(self.shown, new))


def widenings(kind: Kind, settings: Settings) -> list[str]:
    return [text for rule in _RULES.get(kind, ()) for text in rule(settings)]


def _tools(settings: Settings) -> Iterator[str]:
    before, after = map(_permissions, settings.at("tools"))
    loosened = defaultdict(list)
    for server, tool in after | before:
        was, now = (side.get((server, tool)) or side.get((server, ""), "off") for side in (before, after))
        if _FREEDOM.get(now, 3) > _FREEDOM.get(was, 3):
            loosened[was, now].append(_tool_label(settings.shown(server), settings.shown(tool)))
    for (was, now), tools in loosened.items():
        yield f"{', '.join(tools)} {_MAY_RUN.get(now, 'may now run without asking')} (was {was})"


def _web_domains(settings: Settings) -> Iterator[str]:
    before, after = map(_built_in_configs, settings.at("tools"))
    policies = _permissions(settings.after.get("tools"))
    for name, old in before.items():
        if policies.get(("", name), "off") == "off":
            continue
        new = after.get(name, {})
        was_allowed, allowed = as_list(old.get("allowed_domains")), as_list(new.get("allowed_domains"))
        was_blocked, blocked = as_list(old.get("blocked_domains")), as_list(new.get("blocked_domains"))
        unblocked = settings.added(blocked, was_blocked)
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
            yield f"MCP server {settings.shown(name)} is now a different address: {settings.shown(str(url))}"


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
    if members := settings.added(_delegates(settings.before), _delegates(settings.after)):
        yield f"it may now delegate to {members}"


def _delegates(agent: JsonObject) -> list[Json]:
    members = (member for path in ROSTERS for member in as_list(value_at(agent, *path)))
    return [member for member in members if element_name(member) != "advisor"]


def _identity(settings: Settings) -> Iterator[str]:
    was, now = settings.at("execution_identity", "role_arn")
    if now and now != was:
        yield f"it now runs as {settings.shown(now)}"


def _networking(settings: Settings) -> Iterator[str]:
    before, after = map(as_object, settings.at("config", "networking"))
    if before.get("type") != "limited":
        return
    if after.get("type") == "unrestricted":
        yield "networking is no longer limited, so sessions may reach any host"
    if hosts := settings.added(as_list(before.get("allowed_hosts")), as_list(after.get("allowed_hosts"))):
        yield f"sessions may now reach {hosts}"
    flags = {"allow_mcp_servers": "MCP servers", "allow_package_managers": "package registries"}
    for flag, what in flags.items():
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
        ends = (("from", was), ("to", now))
        amounts = (
            f" {end} ${float(cents) / 100:,.2f}" for end, cents in ends if settings.shown(cents) == cents
        )
        source = "" if settings.shown(now) == now else f" to the amount in {settings.shown(now)}"
        yield f"a run's budget rises{''.join(amounts)}{source}"


_RULES: dict[Kind, tuple[Callable[[Settings], Iterator[str]], ...]] = {
    AGENT: (_tools, _web_domains, _mcp_servers, _delegation, _identity),
    ENVIRONMENT: (_networking,),
    DEPLOYMENT: (_attachments, _budget),
}
