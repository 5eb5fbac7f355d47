"""Files: those that are uploaded, their copies in sessions, and those that turns write."""

import mimetypes
import re
from typing import Any

from starlette.responses import Response

from ..endpoints import AGENTS_BETA, Call, Endpoint, Upload, read_form, uploaded_file
from ..errors import Refusal, found, invalid
from ..formats import SECOND, new_id, shifted
from ..store import Selection, Tables
from ..validators import Json, integer, matching, record

FILES = "file"

_MAX_PAGE = 1000
_MAX_IDS = 100


def _lifetime(value: Any, path: str) -> int:
    digits = matching("[0-9]{1,10}", "a number of seconds")(value, path)
    return int(integer(3600, 90 * 24 * 3600)(int(digits), path))


_FORM = record({"file": uploaded_file}, {"expires_in_seconds": _lifetime})


def find_file(tables: Tables, file_id: str) -> Json | None:
    file = tables.get(FILES, file_id)
    return file if file and file["created_at"] <= tables.now else None


def has_expired(tables: Tables, file: Json) -> bool:
    return bool(file["expires_at"] and file["expires_at"] <= tables.now)


def copy_into(tables: Tables, session_id: str, file: Json) -> Json:
    scope = {"type": "session", "id": session_id}
    return _add(
        tables, file | {"id": new_id("file"), "scope": scope, "expires_at": None}, tables.content(file["id"])
    )


def _add(tables: Tables, file: Json, data: bytes) -> Json:
    added: Json = file | {"created_at": tables.now}
    tables.put(FILES, added["id"], added, parent=added["scope"] and added["scope"]["id"])
    tables.put_content(added["id"], data)
    return added


def _create(call: Call) -> Json:
    form = _FORM(call.body, "")
    upload: Upload = form["file"]
    mime_type = upload.content_type or "application/octet-stream"
    name = re.split(r"[/\\]", upload.filename)[-1] or f"unnamed{mimetypes.guess_extension(mime_type) or ''}"
    lifetime = form.get("expires_in_seconds")
    file = {
        "id": new_id("file"),
        "type": FILES,
        "filename": name,
        "mime_type": mime_type,
        "size_bytes": len(upload.data),
        "downloadable": True,
        "scope": None,
        "expires_at": lifetime and shifted(call.tables.now, lifetime * SECOND),
    }
    return _add(call.tables, file, upload.data)


def _listing(call: Call) -> Json:
    scope_id = call.query.get("scope_id")
    ids = dict.fromkeys(call.query.getlist("ids[]"))
    if not ids:
        return call.page(Selection(FILES, parent=scope_id, until=call.tables.now), _MAX_PAGE)
    if len(ids) > _MAX_IDS or "page" in call.query or "limit" in call.query:
        raise invalid(
            "ids", f"must have at most {_MAX_IDS} entries, and cannot be combined with page or limit"
        )
    stored = (file for file_id in ids if (file := find_file(call.tables, file_id)))
    in_scope = [file for file in stored if scope_id in (None, file["scope"] and file["scope"]["id"])]
    return {"data": in_scope, "next_page": None}


def _find(call: Call) -> Json:
    return found(find_file(call.tables, call.path["id"]), f"file {call.path['id']}")


def _download(call: Call) -> Response:
    file = _find(call)
    if has_expired(call.tables, file):
        raise Refusal(404, f"file {file['id']} has expired", "file_expired")
    return Response(call.tables.content(file["id"]), media_type="application/octet-stream")


def _delete(call: Call) -> Json:
    file_id = _find(call)["id"]
    call.tables.delete(file_id)
    return {"id": file_id, "type": "file_deleted"}


ENDPOINTS = [
    Endpoint("POST", "/v1/files", _create, read_body=read_form),
    Endpoint("GET", "/v1/files", _listing, moves_clock=True, beta_for={"scope_id": AGENTS_BETA}),
    Endpoint("GET", "/v1/files/{id}", _find, moves_clock=True),
    Endpoint("GET", "/v1/files/{id}/content", _download, moves_clock=True),
    Endpoint("DELETE", "/v1/files/{id}", _delete),
]
