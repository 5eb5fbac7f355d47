"""A file's fields, prose and included files to a request body, before references.

Tools that are listed by name, as Claude Code lists them, get an error that says what to write instead.
"""

import re
import sys
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import yaml

from ant_cli.kinds import AGENT, VAULT, Kind
from ant_cli.kinds.agent import BUILT_IN_TOOLS, BUILT_IN_TOOLSET
from ant_cli.problems import Failure, Location, Problem, failure, notice
from ant_cli.project.discover import Files, expand, is_glob
from ant_cli.project.documents import (
    VAULT_ANNOTATIONS,
    Document,
    is_annotation,
    is_data,
    unmerged_text,
    without_annotations,
)
from ant_cli.project.layout import Inferred, is_url
from ant_cli.project.prompts import names_paths
from ant_cli.project.yaml.located import LocatedList, LocatedMapping
from ant_cli.values import EnvValue, Json, JsonObject, describe_type

# `Read`, `Bash(git diff:*)`, `mcp__github__search` or `*`.
_TOOL_NAME = re.compile(r"[\w*-]+(?:\(.*?\))?")
_MCP_NAME = re.compile(r"mcp__([\w*-]+?)(?:__([\w*-]+))?")
_BY_SPELLING = {name.replace("_", ""): name for name in BUILT_IN_TOOLS} | {"multiedit": "edit"}
_EVERY_TOOL = ("*", BUILT_IN_TOOLSET)


def build_body(document: Document, inferred: Inferred, problems: list[Problem]) -> LocatedMapping:
    kind = inferred.kind
    body = LocatedMapping(member for member in document.data.located() if _is_sent(member[0], kind))
    top = Location(document.path, 1)
    prose_at = Location(document.path, document.prose_line)

    problems.extend(unmerged_text(document.prose, prose_at))
    if document.prose and kind.prose is None:
        message = f"{kind.with_article} has no field for the text below the frontmatter"
        problems.append(Problem(message, "delete the text, or make it a # comment above", prose_at))
    elif kind is AGENT and (isinstance(system := body.get("system"), list) or names_paths(system, top.file)):
        pass  # `assemble_prompt` joins the text to what these name.
    elif document.prose and kind.prose and kind.prose.field in body:
        message = f"`{kind.prose.field}` is set both here and by the text from line {document.prose_line} on"
        problems.append(Problem(message, "keep one of the two", body.at[kind.prose.field]))
    elif document.prose and kind.prose:
        body.put(kind.prose.field, kind.prose.wrap(document.prose), prose_at)

    if kind is VAULT:
        problems.extend(_vault_problems(body, top))
    elif "name" not in body:
        body.put("name", inferred.default_name, top)
    if kind is AGENT and "callable_agents" in body:
        problems.append(_upgrade_callable_agents(body))
    return body


def _is_sent(key: str, kind: Kind) -> bool:
    return key != "type" and not (key in VAULT_ANNOTATIONS if kind is VAULT else is_annotation(key))


def _upgrade_callable_agents(body: LocatedMapping) -> Problem:
    location = body.at["callable_agents"]
    roster = body.pop("callable_agents")
    if body.get("multiagent") is not None:
        remedy = "move these agents into `multiagent`, which replaced `callable_agents`"
        return Problem("`callable_agents` and `multiagent` are both set", remedy, location)
    if roster:
        block = LocatedMapping([("type", "coordinator", location), ("agents", roster, location)])
        body.put("multiagent", block, location)
    message = "`callable_agents` is from the preview API, so it is sent as a `coordinator` block"
    return notice(message, "`ant migrate` rewrites it in the current form", location)


def _vault_problems(body: LocatedMapping, top: Location) -> Iterator[Problem]:
    """These messages quote no value, since someone may have put a secret in the file."""
    for key, _, location in body.located():
        if key not in VAULT.settings.members:
            remedy = "remove it; a vault's credentials are added through the API, never from a file"
            yield Problem(f"a vault takes only `display_name` and `metadata`, not `{key}`", remedy, location)
    name = body.get("display_name")
    if not (isinstance(name, str) and name.strip()):
        remedy = "add a line such as `display_name: GitHub access`"
        yield Problem("a vault needs a `display_name` that is text", remedy, body.at.get("display_name", top))
    metadata = body.get("metadata") or {}
    if not (isinstance(metadata, dict) and all(isinstance(value, str) for value in metadata.values())):
        yield Problem("`metadata` must map keys to text", "put quotes around each value", body.at["metadata"])


def splice_includes(
    entries: LocatedList, base: Path, files: Files, problems: list[Problem], denied: Sequence[str] = ()
) -> LocatedList:
    spliced = LocatedList()
    names = [(entry, at) for entry, at in entries.located() if _is_tool_name(entry)]
    if names:
        problems.append(_listed_by_name([name for name, _ in names], denied, names[0][1]))
    for entry, location in entries.located():
        if not isinstance(entry, str) or _is_tool_name(entry):
            spliced.put(entry, location)
            continue
        try:
            if isinstance(entry, EnvValue):
                raise failure("`!env` cannot name a file to include", "write the path out", location)
            for path in _included_paths(entry.strip(), base, files, location):
                for item, item_location in _included_items(path, files, location):
                    spliced.put(item, item_location)
                problems.extend(files.document(path).problems)
        except Failure as error:
            problems.extend(error.problems)
            # It keeps its place, so that validation does not also report the tools as missing.
            spliced.put(entry, location)
    return spliced


def _is_tool_name(entry: Json) -> bool:
    return type(entry) is str and names_tools(entry)


def _listed_by_name(entries: list[str], denied: Sequence[str], location: Location) -> Problem:
    names = split_names(", ".join(entries))
    remedy = tools_remedy(names, denied)
    if BUILT_IN_TOOLSET not in names:
        remedy += f"; by itself, `{{type: {BUILT_IN_TOOLSET}}}` gives every built-in tool"
    return Problem(f"{', '.join(names)} cannot be listed by name alone", remedy, location)


def _included_paths(pattern: str, base: Path, files: Files, location: Location) -> list[Path]:
    remedy = "text in this list is the path of a .yaml or .json file; define anything else as `- type: ...`"
    if is_url(pattern):
        raise failure("a URL cannot be included", remedy, location)
    if not is_glob(base, pattern) and not is_data(Path(pattern)):
        raise failure(f"{pattern} is not a YAML or JSON file", remedy, location)
    paths = [path for path in expand(base, pattern, location) if files.is_includable(path)]
    if not paths:
        raise failure(f"{pattern} matches no YAML or JSON file", remedy, location)
    return paths


def _included_items(path: Path, files: Files, included_at: Location) -> Iterator[tuple[Json, Location]]:
    data = files.document(path).data
    if files.is_resource(path):
        message = f"{path.name} cannot be included, because its name, folder or `type` makes it a resource"
        raise failure(message, "move it to a folder such as tools/", included_at)
    for item, location in data.located() if isinstance(data, LocatedList) else [(data, Location(path, 1))]:
        if not isinstance(item, LocatedMapping):
            message = f"an included file holds a mapping or a list of them, but this is {describe_type(item)}"
            raise failure(message, "write the definition here; includes do not nest", location)
        if not all(map(is_annotation, item)):
            yield without_annotations(item), location


def split_names(text: str) -> list[str]:
    return _TOOL_NAME.findall(text)


def denied_names(fields: JsonObject) -> list[str]:
    denied = fields.get("disallowedTools") or []
    return split_names(", ".join(map(str, denied if isinstance(denied, list) else [denied])))


def is_only_names(text: str) -> bool:
    return not _TOOL_NAME.sub("", text).strip(", \t\n")


def names_tools(text: str) -> bool:
    """Whether the text is only names, one of them a built-in or MCP tool's, and so no path."""
    return is_only_names(text) and any(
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
