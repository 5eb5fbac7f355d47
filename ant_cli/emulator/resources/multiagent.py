"""An agent's `multiagent` block, in both its forms: merging, pinning, and the rules for members.

`{"type": "self"}` is stored as written and resolved on reading. That is how it follows each new
version without counting as a change.
"""

from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import partial

from ..errors import invalid
from ..store import Tables
from ..validators import Json, array, record, refuse_repeats, switch, tagged, text
from .kind import Revision, merged
from .models import may_advise
from .references import agent_reference, describe, find_version, reference_to

ADVISOR_NAME = "anthropic.advisor"

_SECTIONS = ("subagents", "workflows")

_ADVISOR = record({"model": text(1)})
_ENABLED_SECTION = record(
    optional={
        "inline_agents": switch("enabled", "disabled"),
        "predefined_agents": array(agent_reference(self=record()), most=20),
    },
    keep_nulls=True,
)
MULTIAGENT = tagged(
    {
        "coordinator": record({"agents": array(agent_reference(self=record(), advisor=_ADVISOR), 1, 20)}),
        "multiagent_20261001": record(
            optional={
                "advisor": tagged({"enabled": _ADVISOR, "disabled": record()}),
                **dict.fromkeys(_SECTIONS, tagged({"enabled": _ENABLED_SECTION, "disabled": record()})),
            },
            keep_nulls=True,
        ),
    }
)


def normalized_team(tables: Tables, revision: Revision, owner: Json) -> Json | None:
    """The block that was sent over the stored one, with defaults filled in and every member pinned."""
    block: Json | None = owner["multiagent"]
    if block is None:
        return None
    if "multiagent" in revision.sent:
        block = _with_defaults(merged(revision.before["multiagent"], block))
        block = map_entries(block, partial(_pinned, tables))
    _check_team(tables, owner | {"multiagent": block})
    if block["type"] != "coordinator":
        return block
    # Reordered only now, so that refusals number the entries as they were sent.
    return block | {"agents": sorted(block["agents"], key=lambda entry: entry["type"] == "advisor")}


def _pinned(tables: Tables, path: str, entry: Json) -> Json:
    if entry["type"] != "agent":
        return entry
    member = _member(tables, path, entry)
    if member["archived_at"]:
        raise invalid(path, f"agent {member['id']} is archived")
    if member["multiagent"]:
        raise invalid(path, f"{describe(entry)} has multiagent set, and teams do not nest")
    return reference_to(member)


def with_self_resolved(owner: Json) -> Json | None:
    if owner["multiagent"] is None:
        return None
    return map_entries(
        owner["multiagent"], lambda _, entry: reference_to(owner) if entry["type"] == "self" else entry
    )


def advisor_model(block: Json) -> str | None:
    return next((model for _, model in _advisors(block)), None)


def members(block: Json | None) -> list[Json]:
    """The entries of every list, other than an advisor."""
    rosters = _rosters(block) if block else ()
    return [entry for _, entries in rosters for entry in entries if entry["type"] != "advisor"]


def map_entries(block: Json, change: Callable[[str, Json], Json]) -> Json:
    changed = deepcopy(block)
    for path, entries in _rosters(changed):
        entries[:] = [change(where, entry) for where, entry in _numbered(path, entries)]
    return changed


def _check_team(tables: Tables, owner: Json) -> None:
    """The rules that a change to the owner's name or model can break, as well as one to the block."""
    advisors = list(_advisors(owner["multiagent"]))
    if len(advisors) > 1:
        raise invalid("multiagent.agents", "must have at most one advisor")
    for path, model in advisors:
        if not may_advise(model, owner["model"]["id"]):
            raise invalid(f"{path}.model", "this model is not permitted to advise the agent's model")
    for path, entries in _rosters(owner["multiagent"]):
        team = {
            where: owner if entry["type"] == "self" else _member(tables, where, entry)
            for where, entry in _numbered(path, entries)
            if entry["type"] != "advisor"
        }
        refuse_repeats((where, member["id"]) for where, member in team.items())
        for where, member in team.items():
            if advisors and member["name"] == ADVISOR_NAME:
                raise invalid(where, f"the name {ADVISOR_NAME} belongs to the advisor")
            same_geo = member["model"].get("inference_geo") == owner["model"].get("inference_geo")
            if not same_geo and not tables.is_placeholder(member["id"]):
                raise invalid(where, f"agent {member['id']} has a different model.inference_geo")


def _member(tables: Tables, path: str, entry: Json) -> Json:
    member = find_version(tables, entry["id"], entry.get("version"))
    if member is None:
        raise invalid(path, f"{describe(entry)} not found")
    return member


def _with_defaults(block: Json) -> Json:
    if block["type"] == "coordinator":
        return block
    sections = {name: _section_with_defaults(name, block.get(name)) for name in _SECTIONS}
    return block | sections | {"advisor": block.get("advisor") or {"type": "disabled"}}


def _section_with_defaults(name: str, section: Json | None) -> Json:
    section = section or {"type": "enabled"}
    if section["type"] == "disabled":
        return section
    inline = section.get("inline_agents") or {"type": "enabled"}
    predefined = section.get("predefined_agents") or []
    if inline["type"] == "disabled" and not predefined:
        raise invalid(f"multiagent.{name}.predefined_agents", "must not be empty without inline_agents")
    return {"type": "enabled", "inline_agents": inline, "predefined_agents": predefined}


def _advisors(block: Json) -> Iterator[tuple[str, str]]:
    if block["type"] == "coordinator":
        entries = _numbered("multiagent.agents", block["agents"])
        yield from ((path, entry["model"]) for path, entry in entries if entry["type"] == "advisor")
    elif block["advisor"]["type"] == "enabled":
        yield "multiagent.advisor", block["advisor"]["model"]


def _rosters(block: Json) -> Iterator[tuple[str, list[Json]]]:
    if block["type"] == "coordinator":
        yield "multiagent.agents", block["agents"]
    else:
        for name in _SECTIONS:
            yield f"multiagent.{name}.predefined_agents", block[name].get("predefined_agents", [])


def _numbered(path: str, entries: list[Json]) -> Iterator[tuple[str, Json]]:
    return ((f"{path}[{index}]", entry) for index, entry in enumerate(entries))
