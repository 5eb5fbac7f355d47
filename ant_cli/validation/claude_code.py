"""Telling a Claude Code subagent from a Managed Agent: both are Markdown, with a name and a description."""

import re

from ant_cli.kinds import AGENT
from ant_cli.project.resources import Resource
from ant_cli.validation.findings import Finding, refusal
from ant_cli.values import EnvValue

# `Read`, `Bash(git diff:*)` or `mcp__github__search`, and then a comma or nothing.
_STARTS_WITH_TOOL = re.compile(r"\s*(?:[A-Z][A-Za-z]+(?:\(.*?\))?|mcp__[\w*-]+|\*)\s*(?:,|$)")
_FOLDER = (".claude", "agents")
_MODEL_ALIASES = (None, "inherit", "haiku", "opus", "sonnet")


def subagent_file(resource: Resource) -> Finding | None:
    """One finding for the whole file, in place of one for each of its fields."""
    if resource.kind is not AGENT:
        return None
    tools, model = resource.template.get("tools"), resource.template.get("model")
    if isinstance(tools, str) and not isinstance(tools, EnvValue) and _STARTS_WITH_TOOL.match(tools):
        name, fix = "tools", "write `tools: [{type: agent_toolset_20260401}]` and a model's full id"
    elif model in _MODEL_ALIASES and resource.file.parts[-3:-1] == _FOLDER:
        name, fix = "model", "give it a model's full id"
    else:
        return None
    message = "this looks like a Claude Code subagent, not a Managed Agent"
    return refusal((name,), message, f"leave the file out; or, to make it a Managed Agent, {fix}")
