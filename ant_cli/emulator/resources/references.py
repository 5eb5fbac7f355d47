"""References from one resource to another: to a version of an agent, an environment, a vault or a store."""

from ..errors import Refusal
from ..store import Tables
from ..validators import Json, Validator, id_with, integer, record, shorthand, tagged
from .environments import ENVIRONMENT
from .kind import Kind
from .memories import MEMORY_STORE
from .vaults import VAULT

AGENTS = "agent"
AGENT_VERSIONS = "agent_version"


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
    tables.put(AGENT_VERSIONS, f"{agent['id']}@{agent['version']}", agent, parent=agent["id"])


def find_version(tables: Tables, agent_id: str, version: int | None) -> Json | None:
    """The latest version unless one is named. A placeholder has whichever is asked for."""
    latest = tables.get(AGENTS, agent_id)
    if latest is None or version is None:
        return latest
    if kept := tables.get(AGENT_VERSIONS, f"{agent_id}@{version}"):
        return as_read(kept, latest)
    return latest | {"version": version} if tables.is_placeholder(agent_id) else None


def as_read(version: Json, latest: Json) -> Json:
    """Archiving applies to the agent, so it shows on all its versions."""
    is_latest = version["version"] == latest["version"]
    return latest if is_latest else version | {"archived_at": latest["archived_at"]}


def describe(reference: Json) -> str:
    version = f" version {reference['version']}" if "version" in reference else ""
    return f"agent {reference['id']}{version}"


class Unusable(Refusal):
    """A refusal for which a deployment run has an error type of its own."""

    def __init__(self, status: int, message: str, run_error: str) -> None:
        super().__init__(status, message)
        self.run_error = run_error


def usable_agent(tables: Tables, reference: Json, path: str) -> Json:
    agent = find_version(tables, reference["id"], reference.get("version"))
    return _usable(agent, "agent", path, describe(reference))


def usable(tables: Tables, kind: Kind, resource_id: str, path: str) -> Json:
    return _usable(tables.get(kind.name, resource_id), kind.name, path, f"{kind.noun} {resource_id}")


def check_references(tables: Tables, sent: Json) -> None:
    """What a deployment or a session names must exist, and not be archived."""
    if "environment_id" in sent:
        usable(tables, ENVIRONMENT, sent["environment_id"], "environment_id")
    for index, vault_id in enumerate(sent.get("vault_ids") or []):
        usable(tables, VAULT, vault_id, f"vault_ids[{index}]")
    for index, resource in enumerate(sent.get("resources") or []):
        if resource["type"] == "memory_store":
            usable(tables, MEMORY_STORE, resource["memory_store_id"], f"resources[{index}].memory_store_id")


def _usable(target: Json | None, kind_name: str, path: str, description: str) -> Json:
    if target is None:
        missing = kind_name if kind_name in (ENVIRONMENT.name, VAULT.name) else "session_resource"
        raise Unusable(404, f"{path}: {description} not found", f"{missing}_not_found_error")
    if target["archived_at"]:
        raise Unusable(400, f"{path}: {description} is archived", f"{kind_name}_archived_error")
    return target
