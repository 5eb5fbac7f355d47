"""A session's `resources`: from what was asked for to what is mounted."""

import re

from ..errors import invalid
from ..ids import new_id
from ..shapes import Json
from ..tables import Tables
from .files import copy_into, find_file, has_expired
from .memory_stores import MEMORY_STORE
from .references import Unusable, usable
from .session_inputs import without_token

_MAX_MEMORY_STORES = 8
_UPLOADS = "/mnt/session/uploads"


def mounted(tables: Tables, session_id: str, resources: list[Json], *, self_hosted: bool) -> list[Json]:
    if resources and self_hosted:
        problem = "resources: a self-hosted environment cannot mount any"
        raise Unusable(400, problem, "self_hosted_resources_unsupported_error")
    if sum(resource["type"] == "memory_store" for resource in resources) > _MAX_MEMORY_STORES:
        raise invalid("resources", f"must have at most {_MAX_MEMORY_STORES} memory stores")
    return [_mount(tables, session_id, each, f"resources[{index}]") for index, each in enumerate(resources)]


def _mount(tables: Tables, session_id: str, resource: Json, path: str) -> Json:
    if resource["type"] == "memory_store":
        store = usable(tables, MEMORY_STORE, resource["memory_store_id"], f"{path}.memory_store_id")
        folder = "-".join(re.findall(r"\w+", store["name"].lower())) or store["id"]
        copied = {"name": store["name"], "description": store["description"]}
        return {"access": "read_write", "mount_path": f"/mnt/memory/{folder}", **copied, **resource}
    common = {"id": new_id("sesrsc"), "created_at": tables.now, "updated_at": tables.now}
    if resource["type"] == "github_repository":
        folder = resource["url"].rstrip("/").rpartition("/")[2].removesuffix(".git")
        return common | {"mount_path": f"/workspace/{folder}"} | without_token(resource)
    file = find_file(tables, resource["file_id"])
    if file is None or has_expired(tables, file):
        raise Unusable(404, f"{path}.file_id: file not found, or expired", "file_not_found_error")
    copy = copy_into(tables, session_id, file)
    return common | {"mount_path": f"{_UPLOADS}/{file['id']}"} | resource | {"file_id": copy["id"]}
