"""Vaults. Archiving or deleting one does the same to its credentials."""

from ..endpoints import Call
from ..shapes import Json, text
from ..tables import Selection
from . import verbs
from .kind import Kind

CREDENTIALS = "vault_credential"

VAULT = Kind(name="vault", prefix="vlt", required={"display_name": text(1, 255)}, optional={}, defaults={})


def _archive(kind: Kind, call: Call) -> Json:
    vault, now = verbs.archive(kind, call), call.tables.now
    for credential in call.tables.newest(Selection(CREDENTIALS, parent=vault["id"])):
        archived = credential | {"archived_at": now, "updated_at": now}
        call.tables.put(CREDENTIALS, archived["id"], archived, parent=vault["id"])
    return vault


def _delete(kind: Kind, call: Call) -> Json:
    receipt = verbs.delete(kind, call)
    call.tables.delete_children(CREDENTIALS, receipt["id"])
    return receipt


ENDPOINTS = verbs.endpoints(VAULT, archive=_archive, delete=_delete)
