"""A file's fields, prose and included files to a request body, before references."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ant_cli.kinds import AGENT, VAULT, Kind
from ant_cli.kinds.agent import BUILT_IN_TOOLSET
from ant_cli.problems import Failure, Location, Problem, failure, notice
from ant_cli.project.discover import Files, expand, is_glob
from ant_cli.project.documents import VAULT_ANNOTATIONS, Document, is_annotation, is_data, without_annotations
from ant_cli.project.layout import is_url
from ant_cli.project.places import Inferred
from ant_cli.project.tool_names import names_tools, split_names, tools_remedy
from ant_cli.project.yaml.located import LocatedList, LocatedMapping
from ant_cli.values import EnvValue, Json, describe_type


def build_body(document: Document, inferred: Inferred, problems: list[Problem]) -> LocatedMapping:
    kind = inferred.kind
    body = LocatedMapping(member for member in document.data.located() if _is_sent(member[0], kind))
    top = Location(document.path, 1)
    prose_at = Location(document.path, document.prose_line)

    if document.prose and kind.prose is None:
        message = f"{kind.with_article} has no field for the text below the frontmatter"
        problems.append(Problem(message, "delete the text, or make it a # comment above", prose_at))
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
