"""The resources that a deployment or a session names, which must exist and not be archived."""

from collections.abc import Iterator

from ..errors import Refusal
from ..tables import Tables
from ..validators import Json
from .agent_versions import describe, find_version
from .environments import ENVIRONMENT
from .kind import Kind
from .memory_stores import MEMORY_STORE
from .vaults import VAULT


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
    for path, kind, resource_id in _references(sent):
        usable(tables, kind, resource_id, path)


def _references(sent: Json) -> Iterator[tuple[str, Kind, str]]:
    if "environment_id" in sent:
        yield "environment_id", ENVIRONMENT, sent["environment_id"]
    for index, vault_id in enumerate(sent.get("vault_ids") or []):
        yield f"vault_ids[{index}]", VAULT, vault_id
    for index, resource in enumerate(sent.get("resources") or []):
        if resource["type"] == "memory_store":
            yield f"resources[{index}].memory_store_id", MEMORY_STORE, resource["memory_store_id"]


def _usable(target: Json | None, kind_name: str, path: str, description: str) -> Json:
    if target is None:
        missing = kind_name if kind_name in (ENVIRONMENT.name, VAULT.name) else "session_resource"
        raise Unusable(404, f"{path}: {description} not found", f"{missing}_not_found_error")
    if target["archived_at"]:
        raise Unusable(400, f"{path}: {description} is archived", f"{kind_name}_archived_error")
    return target
