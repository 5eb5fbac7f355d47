"""What a resource lets a session do, with nothing left to a default that a reader would have to know."""

from collections import defaultdict
from collections.abc import Iterator

from ant_cli.kinds import AGENT, DEPLOYMENT, ENVIRONMENT, Kind
from ant_cli.kinds.agent import BUILT_IN_TOOLS, BUILT_IN_TOOLSET
from ant_cli.kinds.types import element_name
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


def permissions(tools: Json) -> dict[tuple[str, str], str]:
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


def tool_label(server: str, tool: str) -> str:
    return f"{tool or 'the tools'} of MCP server {server}" if server else tool


def built_in_configs(tools: Json) -> dict[str, JsonObject]:
    return {
        element_name(config): config
        for tool in map(as_object, as_list(tools))
        if tool.get("type") == BUILT_IN_TOOLSET
        for config in tool["configs"]
    }


def tool_grants(tools: Json) -> Iterator[tuple[str, str]]:
    """Every tool under its policy, then the limits on the web tools, then any type of tool that is new."""
    custom = {element_name(tool) for tool in as_list(tools) if value_at(tool, "type") == "custom"}
    policies = permissions(tools)
    has_exceptions = {server for server, tool in policies if tool}
    grouped: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for (server, tool), policy in policies.items():
        rest = "the other tools" if server in has_exceptions else "every tool"
        grouped[policy][server].append(
            f"custom tool {tool}" if not server and tool in custom else tool or rest
        )
    for policy in sorted(grouped, key=lambda policy: policy == "off"):
        groups = (tool_label(server, ", ".join(names)) for server, names in grouped[policy].items())
        yield _HOW.get(policy, policy), "; ".join(groups)
    for name, config in built_in_configs(tools).items():
        for limit, words in (("allowed_domains", "may reach only"), ("blocked_domains", "may not reach")):
            if not is_empty(config.get(limit)):
                yield f"{name} {words}", ", ".join(map(str, as_list(config[limit])))
    known = ("custom", "mcp_toolset", BUILT_IN_TOOLSET)
    if others := [element_name(tool) for tool in as_list(tools) if value_at(tool, "type") not in known]:
        yield "other", ", ".join(others)


def _policy(config: JsonObject) -> str:
    return "off" if config.get("enabled") is False else str(value_at(config, "permission_policy", "type"))
