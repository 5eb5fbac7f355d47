"""What to write in place of tools that are listed by name, as Claude Code lists them."""

import re
from collections.abc import Iterable

from ant_cli.kinds.agent import BUILT_IN_TOOLS, BUILT_IN_TOOLSET

# `Read`, `Bash(git diff:*)`, `mcp__github__search` or `*`.
_NAME = re.compile(r"[\w*-]+(?:\(.*?\))?")
_BY_SPELLING = {name.replace("_", ""): name for name in BUILT_IN_TOOLS} | {"multiedit": "edit"}
_EVERY_TOOL = ("*", BUILT_IN_TOOLSET)


def split_names(text: str) -> list[str]:
    return _NAME.findall(text)


def names_built_in_tools(text: str) -> bool:
    """Whether the text is only names, one of them a built-in tool's, and so no path."""
    is_only_names = not _NAME.sub("", text).strip(", ")
    return is_only_names and any(_built_in(name) or name == BUILT_IN_TOOLSET for name in split_names(text))


def toolset_for(names: Iterable[str]) -> str:
    """An entry of `tools`, as YAML, that lets an agent do no more than the names did."""
    names = list(names)
    if any(name in _EVERY_TOOL for name in names):
        return f"{{type: {BUILT_IN_TOOLSET}}}"
    unrestricted = {_built_in(name) for name in names if "(" not in name}
    # A tool cannot be limited to some commands or paths here, so a person approves each call instead.
    asks = ", permission_policy: {type: always_ask}"
    configs = ", ".join(
        f"{{name: {tool}, enabled: true{'' if tool in unrestricted else asks}}}"
        for tool in dict.fromkeys(filter(None, map(_built_in, names)))
    )
    return f"{{type: {BUILT_IN_TOOLSET}, default_config: {{enabled: false}}, configs: [{configs}]}}"


def _built_in(name: str) -> str | None:
    return _BY_SPELLING.get(name.partition("(")[0].replace("_", "").lower())
