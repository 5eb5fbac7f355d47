"""An agent's `tools` and `mcp_servers`: their fields, what is filled in, and how they must agree."""

from collections.abc import Iterator
from typing import Any

from ..errors import invalid
from ..validators import (
    Fields,
    Json,
    Validator,
    array,
    boolean,
    integer,
    mapping,
    matching,
    one_of,
    record,
    refuse_repeats,
    shorthand,
    switch,
    tagged,
    text,
)

_BUILT_IN = "agent_toolset_20260401"
_MAX_TOOLS = 256
_DEFAULT_POLICIES = {_BUILT_IN: "always_allow", "mcp_toolset": "always_ask"}

_POLICY = switch("always_allow", "always_ask", "auto")
_SETTINGS = {"enabled": boolean, "permission_policy": _POLICY}


def _domain_lists(domain: Validator) -> Fields:
    return dict.fromkeys(("allowed_domains", "blocked_domains"), array(domain, 1, 64))


def _url_source(tool_name: Validator | None = None) -> Validator:
    variants = {"all": record(), "none": record()}
    if tool_name:
        reference = tagged({"tool_reference": record({"name": tool_name})})
        variants["only"] = variants["except"] = record({"tools": array(reference, 1, 128, unique="name")})
    return shorthand(one_of("all", "none"), lambda word: {"type": word}, tagged(variants))


_URL_SOURCES = {
    "client_tool_results": _url_source(text(1)),
    "server_tool_results": _url_source(one_of("web_fetch", "web_search")),
    "user_input": _url_source(),
}
_LOCATION = {
    **dict.fromkeys(("city", "region", "timezone"), text(1)),
    "country": matching("[A-Z]{2}", "a two-letter country code in capitals"),
}
_OWN_SETTINGS: dict[str, Fields] = {
    **{name: {} for name in ("bash", "edit", "glob", "grep", "read", "write")},
    "web_fetch": {
        **_domain_lists(matching(r"[^\s/:]+", "a host name with no scheme, port or path")),
        "max_content_tokens": integer(1),
        "url_sources": record(optional=_URL_SOURCES),
    },
    "web_search": {
        **_domain_lists(matching(r"[^\s/:]+(/\S*)?", "a host name with no scheme or port")),
        "user_location": tagged({"approximate": record(optional=_LOCATION)}),
    },
}
_BUILT_IN_CONFIG = tagged(
    {
        name: record(optional={"type": one_of(name), **_SETTINGS, **own})
        for name, own in _OWN_SETTINGS.items()
    },
    tag="name",
)


def _toolset_fields(config: Validator) -> Fields:
    return {"configs": array(config, unique="name"), "default_config": record(optional=_SETTINGS)}


def _input_schema(value: Any, path: str) -> Json:
    """Any JSON Schema for an object. Keywords that the API does not model pass through."""
    schema = mapping(value, path)
    one_of("object")(schema.get("type"), f"{path}.type")
    for keyword, validate in (("properties", mapping), ("required", array(text()))):
        if schema.get(keyword) is not None:
            validate(schema[keyword], f"{path}.{keyword}")
    return schema


_CUSTOM_NAME = matching(
    r"(?!ant__)[A-Za-z0-9_-]{1,128}", "1 to 128 letters, digits, _ or -, not starting with ant__"
)

TOOLS = array(
    tagged(
        {
            _BUILT_IN: record(optional=_toolset_fields(_BUILT_IN_CONFIG)),
            "mcp_toolset": record(
                {"mcp_server_name": text(1, 255)}, _toolset_fields(record({"name": text(1, 128)}, _SETTINGS))
            ),
            "custom": record(
                {"name": _CUSTOM_NAME, "description": text(1), "input_schema": _input_schema},
                {"permission_policy": _POLICY},
            ),
        }
    )
)
MCP_SERVERS = array(
    tagged({"url": record({"name": text(1, 255), "url": text(1, 2048)})}), most=20, unique="name"
)


def filled_in(tool: Json) -> Json:
    if tool["type"] == "custom":
        return tool
    defaults = {"enabled": True, "permission_policy": {"type": _DEFAULT_POLICIES[tool["type"]]}}
    defaults |= tool.get("default_config", {})
    configs = [defaults | config for config in tool.get("configs", [])]
    if tool["type"] == _BUILT_IN:
        configs = [_filled_in_built_in(config) for config in configs]
    return tool | {"default_config": defaults, "configs": configs}


def _filled_in_built_in(config: Json) -> Json:
    filled: Json = config | {"type": config["name"]}
    # It is None in a stored agent, which a session or an update fills in again.
    if config.get("url_sources") is not None:
        filled["url_sources"] = dict.fromkeys(_URL_SOURCES) | config["url_sources"]
    elif config["name"] == "web_fetch":
        filled["url_sources"] = None
    return filled


def can_read(tools: list[Json]) -> bool:
    for _, toolset in _of_type(tools, _BUILT_IN):
        enabled = {config["name"]: config["enabled"] for config in toolset["configs"]}
        if enabled.get("read", toolset["default_config"]["enabled"]):
            return True
    return False


def check_tools(tools: list[Json], servers: list[Json]) -> None:
    """The rules that span entries. `tools` have been filled in."""
    if sum(len(tool.get("configs", [])) or 1 for tool in tools) > _MAX_TOOLS:
        raise invalid("tools", f"must have at most {_MAX_TOOLS} tools across all toolsets")
    for tool_type, key in ((_BUILT_IN, "type"), ("mcp_toolset", "mcp_server_name"), ("custom", "name")):
        refuse_repeats((f"{path}.{key}", tool[key]) for path, tool in _of_type(tools, tool_type))
    _check_servers(tools, servers)
    custom_names = {tool["name"] for _, tool in _of_type(tools, "custom")}
    for path, toolset in _of_type(tools, _BUILT_IN):
        for index, config in enumerate(toolset["configs"]):
            _check_web_settings(config, f"{path}.configs[{index}]", custom_names)


def _check_servers(tools: list[Json], servers: list[Json]) -> None:
    declared = [server["name"] for server in servers]
    used = {tool["mcp_server_name"]: path for path, tool in _of_type(tools, "mcp_toolset")}
    for name, path in used.items():
        if name not in declared:
            raise invalid(f"{path}.mcp_server_name", "names no server in mcp_servers")
    for index, name in enumerate(declared):
        if name not in used:
            raise invalid(f"mcp_servers[{index}]", "no mcp_toolset in tools uses this server")


def _check_web_settings(config: Json, path: str, custom_names: set[str]) -> None:
    if "allowed_domains" in config and "blocked_domains" in config:
        raise invalid(f"{path}.blocked_domains", "cannot be combined with allowed_domains")
    sources = config.get("url_sources")
    if not sources:
        return
    if all(source == {"type": "none"} for source in sources.values()):
        raise invalid(f"{path}.url_sources", "must leave at least one source")
    for index, reference in enumerate((sources["client_tool_results"] or {}).get("tools", [])):
        if reference["name"] not in custom_names:
            where = f"{path}.url_sources.client_tool_results.tools[{index}].name"
            raise invalid(where, "names no custom tool in tools")


def _of_type(tools: list[Json], tool_type: str) -> Iterator[tuple[str, Json]]:
    return ((f"tools[{index}]", tool) for index, tool in enumerate(tools) if tool["type"] == tool_type)
