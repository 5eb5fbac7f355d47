"""What to write in place of tools that are listed by name, as Claude Code lists them."""

import re
import sys
from collections.abc import Sequence
from fnmatch import fnmatchcase

import yaml

from ant_cli.kinds.agent import BUILT_IN_TOOLS, BUILT_IN_TOOLSET
from ant_cli.values import JsonObject

# `Read`, `Bash(git diff:*)`, `mcp__github__search` or `*`.
_NAME = re.compile(r"[\w*-]+(?:\(.*?\))?")
_MCP_NAME = re.compile(r"mcp__([\w*-]+?)(?:__([\w*-]+))?")
_BY_SPELLING = {name.replace("_", ""): name for name in BUILT_IN_TOOLS} | {"multiedit": "edit"}
_EVERY_TOOL = ("*", BUILT_IN_TOOLSET)


def split_names(text: str) -> list[str]:
    return _NAME.findall(text)


def denied_names(fields: JsonObject) -> list[str]:
    denied = fields.get("disallowedTools") or []
    return split_names(", ".join(map(str, denied if isinstance(denied, list) else [denied])))


def names_tools(text: str) -> bool:
    """Whether the text is only names, one of them a built-in or MCP tool's, and so no path."""
    is_only_names = not _NAME.sub("", text).strip(", ")
    return is_only_names and any(
        _built_in(name) or _MCP_NAME.fullmatch(name) or name == BUILT_IN_TOOLSET for name in split_names(text)
    )


def toolsets_for(names: Sequence[str], denied: Sequence[str] = ()) -> list[JsonObject]:
    """Entries of `tools` that let an agent do no more than the names did. A denial wins."""
    toolsets = []
    for server in dict.fromkeys([None, *(match[1] for match in map(_MCP_NAME.fullmatch, names) if match)]):
        allowed, refused = _tools_of(server, names), _tools_of(server, denied)
        if not allowed or refused.get("*") or "*" in (server or ""):
            continue
        is_open = "*" in allowed
        configs: list[JsonObject] = []
        for tool in refused if is_open else allowed:
            is_enabled = not any(whole and fnmatchcase(tool, name) for name, whole in refused.items())
            # A tool cannot be limited to some commands or paths here, so a person approves each call instead.
            asks = is_enabled and (tool in refused or not allowed[tool])
            policy = {"permission_policy": {"type": "always_ask"}} if asks else {}
            configs.append({"name": tool, "enabled": is_enabled, **policy})
        # Nor are there patterns: one allows nothing, and one that denies closes its whole toolset.
        if any("*" in config["name"] for config in configs):
            configs, is_open = [] if is_open else [c for c in configs if "*" not in c["name"]], False
        toolsets.append(
            ({"type": "mcp_toolset", "mcp_server_name": server} if server else {"type": BUILT_IN_TOOLSET})
            | ({} if is_open else {"default_config": {"enabled": False}})
            | ({"configs": configs} if configs else {})
        )
    return toolsets


def tools_remedy(names: Sequence[str], denied: Sequence[str]) -> str:
    toolsets = toolsets_for(names, denied)
    written = yaml.safe_dump(toolsets, default_flow_style=True, sort_keys=False, width=sys.maxsize).strip()
    servers = ", ".join(filter(None, (toolset.get("mcp_server_name") for toolset in toolsets)))
    remedy = f"write `tools: {written}`" + (" in place of `disallowedTools` too" if denied else "")
    return remedy + (f", with the URL of {servers} in `mcp_servers`" if servers else "")


def _tools_of(server: str | None, names: Sequence[str]) -> dict[str, bool]:
    """That server's tools, or else the built-in ones, and whether each is named whole. `*` is all of them."""
    tools: dict[str, bool] = {}
    for name in names:
        if match := _MCP_NAME.fullmatch(name.partition("(")[0]):
            tool = (match[2] or "*") if server and fnmatchcase(server, match[1]) else None
        else:
            tool = None if server else "*" if name in _EVERY_TOOL else _built_in(name)
        if tool:
            tools[tool] = tools.get(tool) or "(" not in name
    return tools


def _built_in(name: str) -> str | None:
    return _BY_SPELLING.get(name.partition("(")[0].replace("_", "").lower())
