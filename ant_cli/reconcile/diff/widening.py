"""The edits that let an agent do more than it could, which a reviewer should not have to spot in a diff."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from ant_cli.kinds import AGENT, DEPLOYMENT, ENVIRONMENT, Kind
from ant_cli.kinds.agent import ROSTERS
from ant_cli.kinds.types import element_name
from ant_cli.reconcile.diff.access import built_in_configs, permissions, tool_label
from ant_cli.reconcile.diff.masking import Concealer
from ant_cli.redaction import mask_value
from ant_cli.values import Json, JsonObject, as_list, as_object, value_at

# From the least freedom to the most. A policy newer than these counts as the most.
_FREEDOM = {"off": 0, "always_ask": 1, "auto": 2, "always_allow": 3}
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

    def at(self, *path: str) -> tuple[Json, Json]:
        return value_at(self.before, *path), value_at(self.after, *path)

    def added(self, before: list[Json], after: list[Json]) -> str:
        old = set(map(element_name, before))
        new = dict.fromkeys(name for name in map(element_name, after) if name not in old)
        return ", ".join(map(self.shown, new))


def widenings(kind: Kind, settings: Settings) -> list[str]:
    return [text for rule in _RULES.get(kind, ()) for text in rule(settings)]


def _tools(settings: Settings) -> Iterator[str]:
    before, after = map(permissions, settings.at("tools"))
    loosened = defaultdict(list)
    for server, tool in after | before:
        was, now = (side.get((server, tool)) or side.get((server, ""), "off") for side in (before, after))
        if _FREEDOM.get(now, 3) > _FREEDOM.get(was, 3):
            loosened[was, now].append(tool_label(settings.shown(server), settings.shown(tool)))
    for (was, now), tools in loosened.items():
        yield f"{', '.join(tools)} {_MAY_RUN.get(now, 'may now run without asking')} (was {was})"


def _web_domains(settings: Settings) -> Iterator[str]:
    before, after = map(built_in_configs, settings.at("tools"))
    policies = permissions(settings.after.get("tools"))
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
        yield f"it now runs as {settings.shown(now)}"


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
