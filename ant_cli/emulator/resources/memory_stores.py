"""Memory stores."""

from ..endpoints import Call
from ..headers import MEMORY_BETA
from ..shapes import Json, matching, text
from . import verbs
from .kind import Kind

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
    # Unlike other kinds' receipts, this one does not repeat the id under a second name.
    receipt = verbs.delete(kind, call)
    return {"id": receipt["id"], "type": receipt["type"]}


ENDPOINTS = verbs.endpoints(MEMORY_STORE, delete=_delete)
