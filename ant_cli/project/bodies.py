"""A file's fields and prose to a request body, before includes and references."""

from collections.abc import Iterator

from ant_cli.kinds import AGENT, VAULT
from ant_cli.problems import Location, Problem, notice
from ant_cli.project.documents import Document
from ant_cli.project.located import LocatedMapping
from ant_cli.project.places import Inferred


def build_body(document: Document, inferred: Inferred, problems: list[Problem]) -> LocatedMapping:
    kind = inferred.kind
    body = LocatedMapping(member for member in document.data.located() if member[0] != "type")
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
