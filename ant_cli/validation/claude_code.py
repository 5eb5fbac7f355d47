"""Telling a Claude Code subagent from a Managed Agent: both are Markdown, with a name and a description."""

import re

from ant_cli.kinds import AGENT
from ant_cli.project.resources import Resource
from ant_cli.project.tool_names import denied_names, names_tools, split_names, tools_remedy
from ant_cli.validation.findings import Finding, refusal
from ant_cli.values import EnvValue, Json

# `Read`, `Bash(git diff:*)` or `mcp__github__search`, and then a comma or nothing.
_STARTS_WITH_TOOL = re.compile(r"\s*(?:[A-Z][A-Za-z]+(?:\(.*?\))?|mcp__[\w*-]+|\*)\s*(?:,|$)")
_FOLDER = (".claude", "agents")
_MODEL_ALIASES = (None, "inherit", "haiku", "opus", "sonnet")


def subagent_file(resource: Resource) -> Finding | None:
    """One finding for the whole file, in place of one for each of its fields."""
    if resource.kind is not AGENT:
        return None
    tools, model = resource.template.get("tools"), resource.template.get("model")
    denied = denied_names(resource.template)
    if _is_names(tools) or (denied and tools is None):
        # With no `tools`, a subagent has them all.
        name, names = ("tools", split_names(str(tools))) if tools else ("disallowedTools", ["*"])
        fix = tools_remedy(names, denied) + (", and a model's full id" if model in _MODEL_ALIASES else "")
    elif model in _MODEL_ALIASES and resource.file.parts[-3:-1] == _FOLDER:
        name, fix = "model", "give it a model's full id"
    else:
        return None
    message = "this looks like a Claude Code subagent, not a Managed Agent"
    return refusal((name,), message, f"leave the file out; or, to make it a Managed Agent, {fix}")


def _is_names(tools: Json) -> bool:
    is_text = isinstance(tools, str) and not isinstance(tools, EnvValue)
    return is_text and bool(_STARTS_WITH_TOOL.match(tools) or names_tools(tools))
