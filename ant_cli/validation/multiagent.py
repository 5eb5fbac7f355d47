"""The rules for a team: who may be listed, how often, and what the members must share."""

from collections.abc import Iterator, Mapping

from ant_cli.kinds.agent import ROSTERS
from ant_cli.problems import Severity
from ant_cli.project.resources import Reference, Resource
from ant_cli.validation.findings import UNKNOWN, Finding, field, in_words, quoted, refusal, repeats
from ant_cli.validation.models import advisors
from ant_cli.values import FieldPath, Json, JsonObject, as_list, value_at

ADVISOR_NAME = "anthropic.advisor"

_CURRENT_TYPE = "multiagent_20261001"
_DELEGATIONS = ("subagents", "workflows")
_MOST_MEMBERS_NAMED = 3


def check_multiagent(
    owner: Resource, resources: Mapping[str, Resource], bodies: Mapping[str, JsonObject]
) -> Iterator[Finding]:
    agent = bodies[owner.key]
    block = agent.get("multiagent")
    if not isinstance(block, dict):
        return
    is_coordinator = block["type"] == "coordinator"
    yield from _settings_of_newer_type(block, owner) if is_coordinator else _delegations(block, owner)
    for roster in ROSTERS:
        yield from _repeated_members(as_list(value_at(agent, *roster)), roster, is_coordinator)

    members = {key: path for key, path in listed_files(agent).items() if key in bodies}
    for key, path in members.items():
        if isinstance(bodies[key].get("multiagent"), dict) and not _leads_to(key, owner.key, resources):
            message = f"{key} has a `multiagent` of its own, and delegation goes only one level deep"
            yield refusal(
                path, message, "remove its `multiagent`, even if that is only an advisor, or unlist it"
            )
    yield from _mixed_geos(agent, members, bodies)
    if any(advisors(agent)):
        yield from _reserved_names(agent, members, bodies)


def listed_files(agent: JsonObject) -> dict[str, FieldPath]:
    """The key of each member that the project defines, and where it is first listed."""
    members: dict[str, FieldPath] = {}
    for path, entry in _entries(agent):
        if isinstance(reference := value_at(entry, "id"), Reference):
            members.setdefault(reference.key, path)
    return members


def _entries(agent: JsonObject) -> Iterator[tuple[FieldPath, Json]]:
    for path in ROSTERS:
        for index, entry in enumerate(as_list(value_at(agent, *path))):
            yield (*path, index), entry


def _settings_of_newer_type(block: JsonObject, owner: Resource) -> Iterator[Finding]:
    for name in (*_DELEGATIONS, "inline_agents", "advisor"):
        if name in block and value_at(owner.template, "multiagent", name) is not None:
            remedy = f"remove it, or use `type: {_CURRENT_TYPE}` and list agents under `predefined_agents`"
            yield refusal(("multiagent", name), f"a `coordinator` has no `{name}`", remedy)


def _delegations(block: JsonObject, owner: Resource) -> Iterator[Finding]:
    for name in _DELEGATIONS:
        path = ("multiagent", name)
        inline = value_at(block, name, "inline_agents", "type")
        if inline == "disabled" and not block[name].get("predefined_agents"):
            message = f"{field(path)} has no agent to use: inline agents are off, and none is listed"
            remedy = f"list one in `predefined_agents`, or write `{name}: {{type: disabled}}`"
            yield refusal((*path, "inline_agents"), message, remedy)
        # The schema has no such entry, so it is `UNKNOWN` in the checked body.
        for index, entry in enumerate(as_list(value_at(owner.template, *path, "predefined_agents"))):
            if value_at(entry, "type") == "advisor":
                remedy = "set `multiagent.advisor` to `{type: enabled, model: ...}` instead"
                message = f"an advisor is not a list entry in `{_CURRENT_TYPE}`"
                yield refusal((*path, "predefined_agents", index, "type"), message, remedy)


def _repeated_members(roster: list[Json], path: FieldPath, is_coordinator: bool) -> Iterator[Finding]:
    for index, first, _ in repeats(map(_identity, roster)):
        entry = roster[index]
        # For the newer type, nothing official covers `self` twice or one agent at two versions.
        same_pin = entry["type"] == "agent" and entry.get("version") == roster[first].get("version")
        severity = Severity.ERROR if is_coordinator or same_pin else Severity.WARNING
        what = "an advisor" if entry["type"] == "advisor" else "this agent"
        message = f"{field(path)} already lists {what}, as entry {first + 1}"
        yield Finding((*path, index), message, "keep one of the two", severity)


def _identity(entry: Json) -> tuple[str, str] | None:
    match entry:
        case {"type": "agent", "id": Reference(key=key)}:
            return "file", key
        case {"type": "agent", "id": str(agent_id)}:
            return "id", agent_id
        case {"type": "self" | "advisor" as role}:
            return "role", role
    return None


def _leads_to(start: str, goal: str, resources: Mapping[str, Resource]) -> bool:
    """Whether the two are in a circle of references, which the loader reports."""
    seen, pending = {start}, [start]
    while pending and goal not in seen:
        resource = resources.get(pending.pop())
        unseen = set(resource.dependencies if resource else ()) - seen
        seen |= unseen
        pending += unseen
    return goal in seen


def _mixed_geos(
    agent: JsonObject, members: Mapping[str, FieldPath], bodies: Mapping[str, JsonObject]
) -> Iterator[Finding]:
    """One finding however many members differ, since the line to change may be the owner's."""
    geo = _geo(agent)
    others = [key for key in members if _geo(bodies[key]) not in (geo, UNKNOWN)]
    if geo is UNKNOWN or not others:
        return
    named = [f"{key} has {_describe_geo(_geo(bodies[key]))}" for key in others[:_MOST_MEMBERS_NAMED]]
    if unnamed := len(others) - len(named):
        named.append(f"there are {unnamed} more that differ")
    message = f"a team shares one `inference_geo`, but this agent has {_describe_geo(geo)}"
    remedy = "give them all the same `model.inference_geo`, or none"
    yield refusal(members[others[0]], f"{message} while {in_words(named, 'and')}", remedy)


def _geo(agent: JsonObject) -> Json:
    model = agent.get("model", UNKNOWN)
    # Written at the top level by mistake, which has been reported.
    if model is UNKNOWN or "inference_geo" in agent:
        return UNKNOWN
    return value_at(model, "inference_geo") or None


def _describe_geo(geo: str | None) -> str:
    return quoted(geo) if geo else "none"


def _reserved_names(
    agent: JsonObject, members: Mapping[str, FieldPath], bodies: Mapping[str, JsonObject]
) -> Iterator[Finding]:
    names = {path: bodies[key].get("name") for key, path in members.items()}
    names |= {path: agent["name"] for path, entry in _entries(agent) if value_at(entry, "type") == "self"}
    for path, name in names.items():
        if name == ADVISOR_NAME:
            message = f"this member is named `{ADVISOR_NAME}`, which is reserved for the team's advisor"
            yield refusal(path, message, "give that agent another `name`")
