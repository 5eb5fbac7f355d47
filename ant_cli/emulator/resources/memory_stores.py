"""Memory stores. Deleting one takes its memories and their versions."""

from ..endpoints import Call
from ..headers import MEMORY_BETA
from ..validators import Json, matching, text
from . import verbs
from .kind import Kind

MEMORIES, VERSIONS = "memory", "memory_version"

MEMORY_STORE = Kind(
    name="memory_store",
    prefix="memstore",
    required={"name": matching(r"[^\x00-\x1f\x7f-\x9f]{1,255}", "1 to 255 characters, none of them control")},
    optional={"description": text(most=1024)},
    defaults={"description": ""},
    beta=MEMORY_BETA,
    filters_by_date=True,
)


def _delete(kind: Kind, call: Call) -> Json:
    receipt = verbs.delete(kind, call)
    for collection in (MEMORIES, VERSIONS):
        call.tables.delete_children(collection, receipt["id"])
    # Unlike other kinds' receipts, this one does not repeat the id under a second name.
    return {"id": receipt["id"], "type": receipt["type"]}


ENDPOINTS = verbs.endpoints(MEMORY_STORE, delete=_delete)
