"""Reading Claude Code's subagent files, which are often not quite YAML."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ant_cli.problems import Failure, Location, Problem, collecting, failure, has_errors, notice
from ant_cli.project.bodies import is_only_names, split_names
from ant_cli.project.discover import expand, skill_folder
from ant_cli.project.documents import Document, is_markdown, parse_document, read_document
from ant_cli.project.text_files import read_text
from ant_cli.project.yaml.located import LocatedMapping
from ant_cli.values import Json, JsonObject, as_object, value_at

# An unquoted description runs to the next field. Its examples have lines that only look like fields.
_PLAIN_DESCRIPTION = re.compile(
    r"^description:[ \t]*+(?![|>][-+\d]*[ \t]*$)(.+?)"
    r"(?=\n(?:[ \t]*---|(?!(?:user|assistant|context|examples?|commentary):)[\w-]+:|[ \t]*[\w-]*tools:))",
    re.MULTILINE | re.DOTALL | re.IGNORECASE,
)
_COMMENT_IN_DESCRIPTION = re.compile(r"""^description:[ \t]*+[^"'|>#\n].* #""", re.MULTILINE)
_BARE_STAR = re.compile(r"^(tools:[ \t]*)\*[ \t]*$", re.MULTILINE)
_HEAD = re.compile(r"\s*---.*?\n[ \t]*---", re.DOTALL)


@dataclass(frozen=True)
class Subagent:
    path: Path
    fields: LocatedMapping
    prompt: str
    name: str
    # The fields that `allowed` and `denied` were read from. `*` is every tool.
    tool_fields: Sequence[str]
    allowed: Sequence[str]
    denied: Sequence[str]
    # By name, the settings of each MCP server that it defines or names, and the folder of each skill.
    servers: Mapping[str, Json]
    skills: Mapping[str, Path | None]

    def at(self, field: str) -> Location:
        return self.fields.at.get(field, Location(self.path))


def read_subagents(cwd: Path, arguments: Sequence[str]) -> tuple[list[Subagent], list[Problem]]:
    """And a notice for each file that is skipped. The errors of all the files are raised together."""
    subagents, skipped, errors = [], [], list[Problem]()
    for path in dict.fromkeys(_markdown_files(cwd, arguments)):
        with collecting(errors):
            if (document := _read_leniently(path)).prose_only:
                skipped.append(notice("skipped, since it has no frontmatter", location=Location(path)))
            else:
                subagents.append(_subagent(document))
    if not (subagents or errors):
        remedy = "a subagent is Markdown that starts with `---` and its fields, as in .claude/agents/"
        errors = [Problem(f"there are no subagents in {', '.join(arguments)}", remedy)]
    if errors:
        raise Failure(*errors)
    return subagents, skipped


def _markdown_files(cwd: Path, arguments: Sequence[str]) -> Iterator[Path]:
    for path in (path for argument in arguments for path in expand(cwd, argument, None)):
        found = sorted(path.rglob("*")) if os.path.isdir(path) else [path]
        yield from (file for file in found if is_markdown(file) and os.path.isfile(file))


def _read_leniently(path: Path) -> Document:
    def quoted(match: re.Match[str]) -> str:
        # With as many lines as it had, so that the fields below keep their places.
        text = json.dumps(match[1].strip().replace("\\n", "\n"), ensure_ascii=False)
        return f"description: {text}" + "\n" * match[1].count("\n")

    text = read_text(path)
    head = match[0] if (match := _HEAD.match(text)) else ""
    head, rest = _BARE_STAR.sub(r'\1"*"', head), text[len(head) :]
    with suppress(Failure):
        document = parse_document(head + rest, path)
        # In plain text, YAML takes ` #` for the start of a comment.
        if not (has_errors(document.problems) or _COMMENT_IN_DESCRIPTION.search(head)):
            return document
    return parse_document(_PLAIN_DESCRIPTION.sub(quoted, head, count=1) + rest, path)


def _subagent(document: Document) -> Subagent:
    path, fields = document.path, document.data
    if has_errors(document.problems):
        raise Failure(*document.problems)
    if not isinstance(fields, LocatedMapping) or fields.keys().isdisjoint(("name", "description")):
        remedy = "give it a `name:` and a `description:`, or name only the other files"
        raise failure("this is not a Claude Code subagent", remedy, Location(path, 1))
    # A limit holds however its field is spelled, since the author meant it to.
    spellings = {key: re.sub("[-_ ]", "", key).lower() for key in fields}
    allowing = [key for key in fields if spellings[key] in ("tools", "allowedtools")]
    allowing = ["tools"] if "tools" in fields else allowing[:1]
    denying = [key for key in fields if spellings[key] == "disallowedtools"]
    allowed = _tool_names(fields, allowing[0]) if allowing else ["*"]
    home = next((folder for folder in path.parents if folder.name == ".claude"), path.parent.parent)
    skills = (name.strip() for text in _listed(fields.get("skills")) for name in str(text).split(","))
    return Subagent(
        path,
        fields,
        document.prose,
        name=str(fields.get("name") or "").strip() or path.stem,
        tool_fields=[*allowing, *denying],
        allowed=allowed,
        denied=[name for key in denying for name in _tool_names(fields, key)],
        servers=_servers(fields, allowed, home.with_name(".mcp.json") if home.name else None),
        skills={name: skill_folder(home / "skills" / name) for name in skills if name},
    )


def _listed(value: Json) -> list[Json]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _tool_names(fields: LocatedMapping, key: str) -> list[str]:
    entries = _listed(fields[key])
    if not all(isinstance(entry, str) for entry in entries) or not is_only_names(", ".join(entries)):
        remedy = f"write it as in `{key}: Read, Grep, Bash(git diff:*)`"
        raise failure(f"`{key}` is not a list of tools' names", remedy, fields.at[key])
    return split_names(", ".join(entries))


def _servers(fields: JsonObject, allowed: Sequence[str], shared_file: Path | None) -> JsonObject:
    """One that is only named, there or in a tool's name, is defined in the project's .mcp.json."""
    servers: JsonObject = {name.split("__")[1]: None for name in allowed if name.startswith("mcp__")}
    for entry in _listed(fields.get("mcpServers")):
        servers |= (
            entry if isinstance(entry, dict) else {name.strip(): None for name in str(entry).split(",")}
        )
    shared: JsonObject = {}
    if None in servers.values() and shared_file and os.path.isfile(shared_file):
        shared = as_object(value_at(read_document(shared_file).data, "mcpServers"))
    return {name: server or shared.get(name) for name, server in servers.items()}
