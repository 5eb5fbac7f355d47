"""Every version that an agent has had, and references to them."""

from ..tables import Tables
from ..validators import Json, Validator, id_with, integer, record, shorthand, tagged

AGENTS = "agent"
VERSIONS = "agent_version"


def agent_reference(**other_variants: Validator) -> Validator:
    """An agent's id, or an object with the id and perhaps a version."""
    pinned = record({"id": id_with("agent")}, {"version": integer(1)})
    return shorthand(
        id_with("agent"),
        lambda agent_id: {"type": "agent", "id": agent_id},
        tagged({"agent": pinned, **other_variants}),
    )


def reference_to(agent: Json) -> Json:
    return {"type": "agent", "id": agent["id"], "version": agent["version"]}


def keep_version(tables: Tables, agent: Json) -> None:
    tables.put(VERSIONS, _key(agent["id"], agent["version"]), agent, parent=agent["id"])


def find_version(tables: Tables, agent_id: str, version: int | None) -> Json | None:
    """The latest version unless one is named. A placeholder has whichever is asked for."""
    latest = tables.get(AGENTS, agent_id)
    if latest is None or version is None:
        return latest
    if kept := tables.get(VERSIONS, _key(agent_id, version)):
        return as_read(kept, latest)
    return latest | {"version": version} if tables.is_placeholder(agent_id) else None


def as_read(version: Json, latest: Json) -> Json:
    """Archiving applies to the agent, so it shows on all its versions."""
    return (
        latest
        if version["version"] == latest["version"]
        else version | {"archived_at": latest["archived_at"]}
    )


def describe(reference: Json) -> str:
    version = f" version {reference['version']}" if "version" in reference else ""
    return f"agent {reference['id']}{version}"


def _key(agent_id: str, version: int) -> str:
    return f"{agent_id}@{version}"
