"""An agent's tools: their settings, and what ties them to each other, its MCP servers and its skills."""

import re
from collections.abc import Iterator

from ant_cli.kinds.agent import BUILT_IN_TOOLS, BUILT_IN_TOOLSET
from ant_cli.problems import Severity
from ant_cli.validation.findings import (
    UNKNOWN,
    Finding,
    did_you_mean,
    doubt,
    field,
    nearest,
    quoted,
    refusal,
    repeats,
)
from ant_cli.validation.limits import Size, violations
from ant_cli.validation.schedules import check_time_zone
from ant_cli.values import FieldPath, Json, JsonObject, as_list, as_object, value_at

MAX_TOOLS = 256

_WEB_TOOLS = ("web_fetch", "web_search")
_DOMAIN_LISTS = ("allowed_domains", "blocked_domains")
_DOMAIN_COUNT = Size(most=64)
_URL_SOURCES = ("client_tool_results", "server_tool_results", "user_input")
_DOMAIN_FORMS = {
    "web_fetch": (r"[^/:\s]+/?", "scheme, port or path"),
    "web_search": (r"[^/:\s]+(/.*)?", "scheme or port"),
}


def check_tools(agent: JsonObject) -> Iterator[Finding]:
    tools, servers = _entries(agent, "tools"), _entries(agent, "mcp_servers")
    yield from _repeated_entries(tools, servers)
    yield from _too_many(tools)
    yield from _unpaired_servers(tools, servers)
    if any(skill is not UNKNOWN for skill in as_list(agent.get("skills"))) and _lacks_read(tools):
        yield _skills_need_read(tools)
    custom_names = _members(tools, "name")
    for index, tool in enumerate(tools):
        yield from _repeated_configs(tool, index)
        yield from _untyped_input(tool, index)
        if value_at(tool, "type") == BUILT_IN_TOOLSET:
            for position, config in enumerate(as_list(tool.get("configs"))):
                yield from _web_tool(config, ("tools", index, "configs", position), custom_names)


def _entries(holder: JsonObject, name: str) -> list[Json]:
    """A list that is `UNKNOWN` might hold anything, as one with an `UNKNOWN` entry might."""
    entries = holder.get(name, [])
    return entries if isinstance(entries, list) else [UNKNOWN]


def _members(entries: list[Json], name: str) -> list[Json]:
    return [entry if entry is UNKNOWN else entry.get(name) for entry in entries]


def _repeated_entries(tools: list[Json], servers: list[Json]) -> Iterator[Finding]:
    for index, _, name in repeats(_members(servers, "name")):
        message = f"there is already an MCP server named {quoted(name)}"
        yield refusal(("mcp_servers", index, "name"), message, "rename or remove one of the two")
    for index, _, name in repeats(_members(tools, "name")):
        message = f"there is already a custom tool named {quoted(name)}"
        yield refusal(("tools", index, "name"), message, "rename or remove one of the two")
    for index, first, name in repeats(_members(tools, "mcp_server_name")):
        message = f"the MCP server {quoted(name)} already has a toolset"
        yield doubt(("tools", index), message, f"merge this one into `tools[{first}]`")
    for index, first, name in repeats(_members(tools, "type")):
        if name == BUILT_IN_TOOLSET:
            message = f"an agent takes `{BUILT_IN_TOOLSET}` only once"
            yield refusal(("tools", index), message, f"merge this one into `tools[{first}]`")


def _repeated_configs(tool: Json, index: int) -> Iterator[Finding]:
    # The refusal has been seen for built-in tools only.
    severity = Severity.ERROR if value_at(tool, "type") == BUILT_IN_TOOLSET else Severity.WARNING
    for position, first, name in repeats(_members(as_list(value_at(tool, "configs")), "name")):
        message, remedy = f"{quoted(name)} is configured twice", f"merge this into `configs[{first}]`"
        yield Finding(("tools", index, "configs", position), message, remedy, severity)


def _untyped_input(tool: Json, index: int) -> Iterator[Finding]:
    schema = value_at(tool, "input_schema")
    if isinstance(schema, dict) and schema.get("type") != "object":
        path = ("tools", index, "input_schema")
        remedy = "give it `type: object`, and list the tool's inputs under `properties`"
        yield doubt(path, f"{field(path)} does not describe an object", remedy)


def _too_many(tools: list[Json]) -> Iterator[Finding]:
    """How the API counts a toolset's tools is not documented, so only custom ones make it certain."""
    types = _members(tools, "type")
    custom = types.count("custom")
    from_servers = sum(
        len(as_list(tool.get("configs"))) or 1 for tool in tools if value_at(tool, "type") == "mcp_toolset"
    )
    count = custom + from_servers + len(BUILT_IN_TOOLS) * (BUILT_IN_TOOLSET in types)
    if count > MAX_TOOLS:
        message = f"the agent has {count:,} tools, over the limit of {MAX_TOOLS}"
        severity = Severity.ERROR if custom > MAX_TOOLS else Severity.WARNING
        yield Finding(("tools",), message, "remove some, or give them to another agent", severity)


def _unpaired_servers(tools: list[Json], servers: list[Json]) -> Iterator[Finding]:
    used, declared = _members(tools, "mcp_server_name"), _members(servers, "name")
    # A name that is empty or repeated has been reported, and may be the one that a toolset means.
    unclear = UNKNOWN in declared or "" in declared or any(repeats(declared))
    unused = {
        name: index for index, name in enumerate(declared) if isinstance(name, str) and name not in used
    }
    for index, name in enumerate(used):
        if not isinstance(name, str) or name in declared or unclear:
            continue
        meant = nearest(name, unused) or (next(iter(unused)) if len(unused) == 1 else None)
        remedy = (
            f"did you mean {quoted(meant)}?" if meant else "add it to `mcp_servers`, or remove the toolset"
        )
        yield refusal(("tools", index, "mcp_server_name"), f"no MCP server is named {quoted(name)}", remedy)
        unused.pop(meant or name, None)
    for name, index in unused.items():
        if name and UNKNOWN not in used:
            remedy = f"add a `type: mcp_toolset` to `tools` with {quoted(name)} as its `mcp_server_name`"
            yield refusal(("mcp_servers", index), f"no toolset uses the MCP server {quoted(name)}", remedy)


def _lacks_read(tools: list[Json]) -> bool:
    toolsets = (tool for tool in tools if value_at(tool, "type") == BUILT_IN_TOOLSET)
    return UNKNOWN not in tools and all(_turns_off_read(toolset) for toolset in toolsets)


def _turns_off_read(toolset: JsonObject) -> bool:
    configs = _entries(toolset, "configs")
    if UNKNOWN in configs:
        return False
    default = value_at(toolset, "default_config", "enabled")
    own = (config["enabled"] for config in configs if config["name"] == "read" and "enabled" in config)
    return next(own, default) is False


def _skills_need_read(tools: list[Json]) -> Finding:
    """The agent is saved all the same."""
    if BUILT_IN_TOOLSET in _members(tools, "type"):
        remedy = "turn it on with `{name: read, enabled: true}` in the toolset's `configs`"
    else:
        only_read = "default_config: {enabled: false}, configs: [{name: read, enabled: true}]"
        remedy = (
            f"add `{{type: {BUILT_IN_TOOLSET}, {only_read}}}` to `tools`, with any other tool that they use"
        )
    message = "sessions will fail to start: skills need the `read` tool, which this agent does not have"
    return doubt(("skills",), message, remedy)


def awaited_answers(agent: JsonObject) -> Iterator[tuple[str, str]]:
    """For each tool that stops a session until someone outside it answers, the flag and value that do."""
    for tool in as_list(agent.get("tools")):
        if value_at(tool, "type") == "custom":
            yield "--tool", f"{tool.get('name')}=COMMAND"
        elif value_at(tool, "type") in (BUILT_IN_TOOLSET, "mcp_toolset") and _asks(tool):
            yield "--allow", "TOOL"


def _asks(toolset: JsonObject) -> bool:
    is_built_in = toolset["type"] == BUILT_IN_TOOLSET
    default = {
        "enabled": True,
        "permission_policy": {"type": "always_allow" if is_built_in else "always_ask"},
        **as_object(toolset.get("default_config")),
    }
    configs = [default | config for config in as_list(toolset.get("configs")) if config is not UNKNOWN]
    if not is_built_in or len(configs) < len(BUILT_IN_TOOLS):
        configs.append(default)
    return any(
        config["enabled"] is True and value_at(config, "permission_policy", "type") == "always_ask"
        for config in configs
    )


def _web_tool(config: Json, path: FieldPath, custom_names: list[Json]) -> Iterator[Finding]:
    if value_at(config, "name") not in _WEB_TOOLS:
        return
    for name in _DOMAIN_LISTS:
        if isinstance(domains := config.get(name), list):
            yield from _domains(domains, (*path, name), config["name"])
    if all(as_list(config.get(name)) for name in _DOMAIN_LISTS):
        message = "`allowed_domains` and `blocked_domains` are both set"
        yield refusal((*path, "blocked_domains"), message, "keep one of the two")
    if isinstance(zone := value_at(config, "user_location", "timezone"), str):
        # Only a schedule's time zone is said to be checked.
        for finding in check_time_zone(zone, (*path, "user_location", "timezone")):
            yield finding._replace(severity=Severity.WARNING)
    yield from _url_sources(as_object(config.get("url_sources")), (*path, "url_sources"), custom_names)


def _domains(domains: list[Json], path: FieldPath, tool: str) -> Iterator[Finding]:
    if not domains:
        yield refusal(path, f"{field(path)} is empty", "add a domain, or delete the line")
    yield from violations(domains, path, _DOMAIN_COUNT)
    pattern, forbidden = _DOMAIN_FORMS[tool]
    for index, domain in enumerate(domains):
        at = (*path, index)
        if domain is UNKNOWN:
            continue
        if not re.fullmatch(pattern, domain):
            remedy = f"write it as `docs.example.com`, with no {forbidden}"
            yield refusal(at, f"{field(at)} is not a plain host name", remedy)
        elif domain.startswith("*"):
            yield doubt(at, f"{field(at)} has a wildcard", "remove it, since a domain covers its subdomains")


def _url_sources(sources: JsonObject, path: FieldPath, custom_names: list[Json]) -> Iterator[Finding]:
    if all("none" in (sources.get(name), value_at(sources, name, "type")) for name in _URL_SOURCES):
        remedy = "allow one source, or turn the tool off with `enabled: false`"
        yield refusal(path, "every source of URLs is `none`", remedy)
    yield from _named_tools(sources, path, "server_tool_results", list(_WEB_TOOLS), "a web tool")
    yield from _named_tools(sources, path, "client_tool_results", custom_names, "a custom tool of this agent")


def _named_tools(
    sources: JsonObject, path: FieldPath, source: str, allowed: list[Json], description: str
) -> Iterator[Finding]:
    names = [value_at(entry, "name") for entry in as_list(value_at(sources, source, "tools"))]
    for index, _, name in repeats(names):
        yield refusal((*path, source, "tools", index), f"{quoted(name)} is listed twice", "remove one")
    for index, name in enumerate(names):
        if isinstance(name, str) and name not in allowed and UNKNOWN not in allowed:
            remedy = did_you_mean(name, filter(None, allowed)) or "remove it from the list"
            yield refusal(
                (*path, source, "tools", index, "name"), f"{quoted(name)} is not {description}", remedy
            )
