"""Claude Code subagents to agent files. What has no exact equivalent is left out, so access never grows."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from ant_cli.editing.changes import Changes, FileChange, read_source
from ant_cli.editing.imports import stems
from ant_cli.editing.rewrite import new_text
from ant_cli.editing.subagent_files import Subagent
from ant_cli.kinds import AGENT
from ant_cli.kinds.agent import BUILT_IN_TOOLS, BUILT_IN_TOOLSET
from ant_cli.problems import Failure, Location, Problem, Severity, failure, notice
from ant_cli.project.bodies import names_tools, toolsets_for
from ant_cli.project.layout import Layout, relative_path
from ant_cli.project.resources import Resource
from ant_cli.project.skills import read_skill
from ant_cli.redaction import mask_value
from ant_cli.validation import validate
from ant_cli.validation.models import check_models, newest_model
from ant_cli.values import Json, JsonObject, as_object

_READING = ("glob", "grep", "read")
_WEB = ("web_fetch", "web_search")
# For each `permissionMode`: the tools that run unasked, and the others that ask. `mcp` is any server's.
_EVERY = (*BUILT_IN_TOOLS, "mcp")
_MODES = {
    "default": (_READING, _EVERY),
    "auto": (_READING, _EVERY),
    "acceptEdits": ((*_READING, "edit", "write"), _EVERY),
    "bypassPermissions": (_EVERY, ()),
    "plan": (_READING, _WEB),
    "dontAsk": (_READING, ()),
}
# In Claude Code, a rule about some paths binds every tool that reads them, or writes them.
_BOUND_BY_PATHS = {"Read": _READING, "Edit": ("edit", "write")}
_DELEGATING = re.compile(r"(?:Agent|Task)(?:\((.*)\))?")
_EFFORTS = ("low", "medium", "high", "xhigh", "max")
_LONGEST_DESCRIPTION = 2048
_OWN_MACHINE = re.compile(r"https?://(?:localhost|127\.[\d.]+|0\.0\.0\.0|\[::1\])(?:[:/]|$)")
_CONVERTED = {"name", "description", "model", "effort", "mcpServers", "skills", "permissionMode"}
_INSTEAD = {
    "memory": "mount a memory store in a session or a deployment",
    "initialPrompt": "make it the message of `ant run`, or the text of a deployment",
    "maxTurns": "cap a session with a budget",
}


def convert_subagents(layout: Layout, subagents: Sequence[Subagent]) -> Changes:
    """A file that is there already, just as it would be written, is no change."""
    paths = _choose_paths(layout, subagents)
    converters = {it.name: _Converter(it, paths[it.name]) for it in subagents}
    leads = {name for name, it in converters.items() if paths.keys() & it.members()}
    changes, errors = Changes(), list[Problem]()
    for converter in converters.values():
        path, fields = converter.path, converter.fields()
        errors += converter.faults(fields)
        fields |= converter.skills(fields) | converter.team(paths, leads)
        content = new_text(path, fields, converter.subagent.prompt).encode()
        if not os.path.lexists(path):
            changes.files.append(FileChange(path, None, content))
            changes.notes += converter.notes
        elif read_source(path).text.encode() != content:
            message = f"{converter.subagent.path.name} would be written here, but this exists"
            errors.append(Problem(message, "move it away, or name only the other files", Location(path)))
    if errors:
        raise Failure(*errors)
    return changes


def _choose_paths(layout: Layout, subagents: Sequence[Subagent]) -> dict[str, Path]:
    paths: dict[str, Path] = {}
    for subagent in subagents:
        if subagent.name in paths:
            first = next(it.path.name for it in subagents if it.name == subagent.name)
            raise failure(f"{first} has this name too", "rename one of the two", subagent.at("name"))
        taken = set(paths.values())
        candidates = (layout.root / AGENT.folder / f"{stem}.md" for stem in stems(subagent.name, AGENT))
        paths[subagent.name] = next(path for path in candidates if path not in taken)
    return paths


class _Converter:
    def __init__(self, subagent: Subagent, path: Path) -> None:
        self.subagent, self.path = subagent, path
        self.notes: list[Problem] = []
        self._mode = str(subagent.fields.get("permissionMode") or "default")
        if self._mode not in _MODES:
            remedy = f"use one of {', '.join(_MODES)}"
            raise failure("`permissionMode` is not a known mode", remedy, subagent.at("permissionMode"))
        self._unasked, self._asking = _MODES[self._mode]
        self._is_guarded = "PreToolUse" in str(subagent.fields.get("hooks"))
        if self._is_guarded:
            self._unasked, self._asking = (), (*self._unasked, *self._asking)

    def fields(self) -> JsonObject:
        for name in self.subagent.fields:
            if name not in {*_CONVERTED, *self.subagent.tool_fields}:
                self._note(name, f"`{name}` has no equivalent, and is left out", _INSTEAD.get(name, ""))
        if self._is_guarded:
            self._note("hooks", "a hook could refuse any call, so every tool asks first")
        if self._mode == "auto":
            remedy = "to leave it to the server's own judgement, write `permission_policy: {type: auto}`"
            self._note("permissionMode", "`auto` has no exact equivalent, so tools ask as by default", remedy)
        urls = self._server_urls()
        tools = list(self._toolsets(urls))
        used = [toolset["mcp_server_name"] for toolset in tools if "mcp_server_name" in toolset]
        for name in self.subagent.servers:
            if name in urls and name not in used:
                self._note("mcpServers", f"the MCP server {name} is left out, since none of its tools is on")
        fields = {
            "name": self.subagent.name,
            "description": self._description(),
            "model": self._model(),
            "tools": tools,
            "mcp_servers": [{"type": "url", "name": name, "url": urls[name]} for name in used],
        }
        return {name: value for name, value in fields.items() if value}

    def faults(self, fields: JsonObject) -> Iterator[Problem]:
        """What `validate --strict` would refuse in the result, and only the author can put right."""
        resource = Resource("", AGENT, self.subagent.path, {**fields, "system": self.subagent.prompt})
        for problem in _doubts(resource):
            remedy = f"{problem.remedy}; or name only the other files"
            yield replace(problem, remedy=remedy, severity=Severity.ERROR)

    def members(self) -> list[str]:
        def named(names: Sequence[str]) -> list[str]:
            lists = (match[1] or "*" for match in map(_DELEGATING.fullmatch, names) if match)
            return [name.strip() for text in lists for name in text.split(",")]

        denied = named(self.subagent.denied)
        is_denied = (fnmatchcase(tool, name) for tool in ("Agent", "Task") for name in self.subagent.denied)
        if any(is_denied) or any("*" in name for name in denied):
            return []
        return [name for name in dict.fromkeys(named(self.subagent.allowed)) if name not in denied]

    def team(self, paths: Mapping[str, Path], leads: set[str]) -> JsonObject:
        members = []
        for name in self.members():
            if name == "*":
                why = "only those that are named, as in `Agent(reviewer)`, can be listed"
            elif name not in paths:
                why = "it is not among the files that are being imported"
            elif name in leads:
                why = "it delegates too, and delegation goes only one level deep"
            elif self._is_guarded or self._mode in ("plan", "dontAsk"):
                why = "this agent's limits would not bind it"
            else:
                members.append(relative_path(paths[name], self.path.parent))
                continue
            self._note("tools", f"it will not delegate to {'any agent' if name == '*' else name}: {why}")
        off = {"type": "disabled"}
        subagents = {"type": "enabled", "inline_agents": off, "predefined_agents": members}
        block = {"type": "multiagent_20261001", "subagents": subagents, "workflows": off}
        return {"multiagent": block} if members else {}

    def skills(self, fields: JsonObject) -> JsonObject:
        built_in = (toolset for toolset in fields.get("tools", ()) if toolset["type"] == BUILT_IN_TOOLSET)
        can_read = any(config["name"] == "read" for toolset in built_in for config in toolset["configs"])
        paths = []
        for name, folder in self.subagent.skills.items():
            if not folder:
                why = "it is not in .claude/skills"
            elif not can_read:
                why = "skills need the `read` tool"
            elif problems := _skill_doubts(folder):
                why = problems[0].message
            else:
                paths.append(relative_path(folder, self.path.parent))
                continue
            self._note("skills", f"the skill {name} is left out: {why}")
        return {"skills": paths} if paths else {}

    def _description(self) -> str:
        text = str(self.subagent.fields.get("description") or "").strip()
        if len(text) > _LONGEST_DESCRIPTION:
            self._note("description", f"`description` is cut to {_LONGEST_DESCRIPTION:,} characters")
            text = f"{text[: _LONGEST_DESCRIPTION - 1]}…"
        return text

    def _model(self) -> Json:
        written, effort = (str(self.subagent.fields.get(name) or "") for name in ("model", "effort"))
        model = written
        if any(check_models({"model": written})):
            family = re.search("sonnet|opus|haiku|fable", written.lower())
            model = newest_model(family[0] if family else "sonnet")
            if not family or family[0] != written.lower():
                self._note("model", f"the model `{written or 'inherit'}` has no equivalent, so it is {model}")
        if effort.lower() in _EFFORTS:
            return {"id": model, "effort": effort.lower()}
        if effort:
            self._note("effort", "this `effort` is left out", f"use one of {', '.join(_EFFORTS)}")
        return model

    def _server_urls(self) -> dict[str, str]:
        urls = {}
        for name, server in self.subagent.servers.items():
            if why := _unreachable(url := as_object(server).get("url")):
                self._note("mcpServers", f"the MCP server {name} and its tools are left out: {why}")
                continue
            urls[name] = str(url)
            if server.keys() - {"type", "url"}:
                remedy = "keep its credential in a vault, with `ant vaults set-credential`"
                self._note("mcpServers", f"only the URL of the MCP server {name} is kept", remedy)
        return urls

    def _toolsets(self, urls: Mapping[str, str]) -> Iterator[JsonObject]:
        for toolset in toolsets_for(self._allowed(urls), self._denied()):
            if server := toolset.get("mcp_server_name"):
                if server in urls and (policy := self._policy("mcp")):
                    default = toolset.pop("default_config", {}) | policy
                    configs = toolset.pop("configs", [])
                    if default.get("enabled", True) or any(config["enabled"] for config in configs):
                        yield (
                            toolset | {"default_config": default} | ({"configs": configs} if configs else {})
                        )
            elif configs := [
                config | policy
                for config in toolset.get("configs", ())
                if config["enabled"] and (policy := self._policy(config["name"]))
            ]:
                yield toolset | {"configs": configs}

    def _policy(self, tool: str) -> JsonObject:
        """Empty for a tool that the mode does not let run at all."""
        if tool not in (*self._unasked, *self._asking):
            self._note("permissionMode", f"in `{self._mode}` mode, the tools that it would refuse are off")
            return {}
        return {"permission_policy": {"type": "always_allow" if tool in self._unasked else "always_ask"}}

    def _allowed(self, urls: Mapping[str, str]) -> list[str]:
        """Each built-in tool is named, so that one that the API gains later is not on."""
        names, unknown = [], []
        for name in self.subagent.allowed:
            if name == "*":
                names += [*BUILT_IN_TOOLS, *(f"mcp__{server}" for server in urls)]
            elif _DELEGATING.fullmatch(name):
                continue
            elif not names_tools(name) or name == BUILT_IN_TOOLSET:
                unknown.append(name)
            elif "(" not in name and "*" not in name.removesuffix("__*"):
                names.append(name)
            elif name.partition("(")[0] not in {*self.subagent.allowed} - {name}:
                self._note_limit(name)
        if unknown:
            self._note("tools", f"these tools have no equivalent, and are left out: {', '.join(unknown)}")
        if not self.subagent.allowed:
            self._note("tools", "no tool is listed, so it gets none", "delete the line to give it them all")
        return names

    def _denied(self) -> list[str]:
        names = []
        for name in self.subagent.denied:
            tool, is_limited, _ = name.partition("(")
            names.append(tool)
            if "*" in tool:
                pattern = tool.lower()
                names += (it for it in BUILT_IN_TOOLS if fnmatchcase(it.replace("_", ""), pattern))
                names += ["mcp__*"] if pattern.startswith(("*", "mcp*")) else []
            if is_limited and not _DELEGATING.fullmatch(name):
                names += _BOUND_BY_PATHS.get(tool, ())
                self._note_limit(name)
        return names

    def _note_limit(self, name: str) -> None:
        message = f"`{name}` cannot be limited by a pattern here, so that tool is off"
        self._note("tools", message, "to approve each call instead, turn it on with `always_ask`")

    def _note(self, field: str, message: str, remedy: str = "") -> None:
        self.notes.append(notice(message, remedy, self.subagent.at(field)))


def _unreachable(url: Json) -> str:
    if not (isinstance(url, str) and re.fullmatch(r"https?://[^\s/]\S*", url)):
        return "it has no URL here or in .mcp.json"
    if "${" in url or mask_value(url, "url") != url:
        return "its URL has a variable or a secret in it, so add it with `url: !env NAME`"
    return "it is on your own machine" if _OWN_MACHINE.match(url) else ""


def _skill_doubts(folder: Path) -> Sequence[Problem]:
    try:
        return _doubts(read_skill("", folder, ()))
    except Failure as error:
        return error.problems


def _doubts(resource: Resource) -> list[Problem]:
    problems = validate({resource.key: resource}).get(resource.key, ())
    return [problem for problem in problems if problem.severity is not Severity.NOTICE]
