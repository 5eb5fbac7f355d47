"""`callable_agents` and `coordinator` blocks to `multiagent_20261001`, with the same behaviour."""

from ant_cli.editing.changes import FileChange, Source
from ant_cli.editing.rewrite import nest, rewrite
from ant_cli.problems import failure
from ant_cli.project.documents import parse_document
from ant_cli.values import Json, JsonObject, as_object, value_at

_DISABLED = {"type": "disabled"}
_ROSTER = ("subagents", "predefined_agents")


def migrated(source: Source) -> list[FileChange]:
    """Nothing, for an agent that has neither of the older forms."""
    fields = parse_document(source.text, source.path).data
    if "callable_agents" in fields:
        member, keys = ["callable_agents"], ["multiagent", *_ROSTER]
        block = {"agents": fields["callable_agents"]}
        if fields.get("multiagent") is not None:
            remedy = "move these agents into `multiagent`, then migrate again"
            raise failure("`callable_agents` and `multiagent` are both set", remedy, fields.at[member[0]])
    elif value_at(fields, "multiagent", "type") == "coordinator":
        member, keys = ["multiagent", "agents"], [*_ROSTER]
        block = fields["multiagent"]
    else:
        return []

    roster = block.get("agents") or []
    advisors = [entry for entry in roster if _is_advisor(entry)] if isinstance(roster, list) else []
    if not isinstance(roster, list) or len(advisors) > 1:
        message = f"`{'.'.join(member)}` must be a list, with one advisor at most"
        raise failure(message, "correct it, then migrate again", fields.at[member[0]])
    members = [entry for entry in roster if not _is_advisor(entry)]

    wanted = {}
    for key, value in fields.items():
        if key not in ("callable_agents", "multiagent"):
            wanted[key] = value
        elif roster or "callable_agents" not in fields:
            wanted["multiagent"] = _new_block(block, members, advisors)
    text = source.text
    if "callable_agents" in fields and "multiagent" in fields:
        text = rewrite(
            text, source.path, {key: value for key, value in fields.items() if key != "multiagent"}
        )
    # The list is moved as text, so that its comments and its style go with it.
    text = nest(text, source.path, member, keys) if members else text
    return source.changed_to(rewrite(text, source.path, wanted))


def _is_advisor(entry: Json) -> bool:
    return as_object(entry).get("type") == "advisor"


def _new_block(old: JsonObject, members: list[Json], advisors: list[Json]) -> JsonObject:
    """The new block turns on whatever it does not mention, so all that the old one lacked is turned off."""
    subagents = {"type": "enabled", "predefined_agents": members, "inline_agents": _DISABLED}
    return {
        "type": "multiagent_20261001",
        "subagents": subagents if members else _DISABLED,
        "workflows": _DISABLED,
        **({"advisor": {**advisors[0], "type": "enabled"}} if advisors else {}),
        **{key: value for key, value in old.items() if key not in ("type", "agents")},
    }
