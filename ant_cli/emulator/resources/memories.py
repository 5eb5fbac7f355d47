"""Memory stores and their memories. Each change adds a version, and the versions hold the content."""

import unicodedata
from contextlib import suppress
from functools import partial
from hashlib import sha256
from typing import Any

from ..endpoints import MEMORY_BETA, Call, Endpoint, Method, api_key, page_of, read_json
from ..errors import Refusal, invalid
from ..formats import derived_id, new_id
from ..store import Selection, Tables
from ..timeline import Position
from ..validators import Json, matching, record, tagged, text
from .kind import MAX_PAGE, Handler, Kind

_MEMORIES, _VERSIONS = "memory", "memory_version"

MEMORY_STORE = Kind(
    name="memory_store",
    prefix="memstore",
    required={"name": matching(r"[^\x00-\x1f\x7f-\x9f]{1,255}", "1 to 255 characters, none of them control")},
    optional={"description": text(most=1024)},
    defaults={"description": ""},
    beta=MEMORY_BETA,
    filters_by_date=True,
    deletes_children=(_MEMORIES, _VERSIONS),
    receipt_repeats_id=False,
)

SESSION_WRITES = "memory_write"
"""What a turn will write. It is stored ahead of time, and reaches the memory once it has been released."""

_MAX_MEMORIES = 10_000
_MAX_BYTES = 102_400
_MAX_PATH_BYTES = 1024
_MAX_SEGMENTS = 20
_MAX_FULL_PAGE = 20
_REDACTABLE = ("path", "content_sha256", "content_size_bytes")
_AUTHOR_IDS = ("api_key_id", "service_account_id", "session_id")
_INVISIBLE = ("Cc", "Cf", "Zl", "Zp")


def memory_path(value: Any, path: str) -> str:
    name: str = text(1, _MAX_PATH_BYTES)(value, path)
    root, *segments = name.split("/")
    if root or len(segments) > _MAX_SEGMENTS or {"", ".", ".."} & set(segments):
        raise invalid(path, f"must start with / and have 1 to {_MAX_SEGMENTS} segments, none empty, . or ..")
    if any(unicodedata.category(character) in _INVISIBLE for character in name):
        raise invalid(path, "must have no control, format or line separator characters")
    if not unicodedata.is_normalized("NFC", name):
        raise invalid(path, "must be in Unicode Normalization Form C")
    if len(name.encode()) > _MAX_PATH_BYTES:
        raise invalid(path, f"must be at most {_MAX_PATH_BYTES} bytes")
    return name


def memory_content(value: Any, path: str) -> str:
    if len(text()(value, path).encode()) > _MAX_BYTES:
        raise invalid(path, f"must be at most {_MAX_BYTES} bytes")
    return str(value)


_HASH = matching("[0-9a-f]{64}", "64 lower-case hexadecimal characters")
_PREFIX = matching("(?s)/(.*/)?", "a path that starts and ends with /")
_FIELDS = {"path": memory_path, "content": memory_content}
_CREATE = record(_FIELDS)
_UPDATE = record(
    optional={**_FIELDS, "precondition": tagged({"content_sha256": record({"content_sha256": _HASH})})}
)


def _store_endpoint(method: Method, path: str, handle: Handler, *, body: bool = False) -> Endpoint:
    """A route under a store. It sees all that sessions have written by now."""

    def caught_up(call: Call) -> Json:
        MEMORY_STORE.find(call)
        _take_session_writes(call.tables)
        return handle(call)

    route = f"{MEMORY_STORE.path}/{{id}}/{path}"
    return Endpoint(
        method, route, caught_up, MEMORY_STORE.beta, read_json if body else None, moves_clock=True
    )


def _find_in_store(call: Call, collection: str) -> Json:
    found = call.tables.get(collection, call.path["item"])
    if found is None or found["memory_store_id"] != call.path["id"]:
        noun = collection.replace("_", " ")
        raise Refusal(404, f"memory store {call.path['id']} has no {noun} {call.path['item']}")
    return found


def _caller(call: Call) -> Json:
    return {"type": "api_actor", "api_key_id": derived_id("apikey", api_key(call.headers))}


def _viewed(call: Call, item: Json, default: str = "basic") -> Json:
    """A memory or a version, with its content if the `view` asks for that and it has any."""
    has_content = _view(call, default) == "full" and item["content_sha256"]
    version_id = item.get("memory_version_id") or item["id"]
    return item | {"content": call.tables.content(version_id).decode() if has_content else None}


def _viewed_page_size(call: Call) -> int:
    size = call.page_size(MAX_PAGE)
    return min(size, _MAX_FULL_PAGE) if _view(call, "basic") == "full" else size


def _view(call: Call, default: str) -> str:
    return call.choice("view", "basic", "full") or default


def _take_session_writes(tables: Tables) -> None:
    for write in tables.newest(Selection(SESSION_WRITES, until=tables.now))[::-1]:
        tables.delete(write["id"])
        store, at = tables.get(MEMORY_STORE.name, write["memory_store_id"]), write["created_at"]
        if store and not (store["archived_at"] and store["archived_at"] < at):
            with suppress(Refusal):  # The store is full.
                memory = _at_path(tables, store["id"], write["path"]) or _blank(tables, store["id"], at)
                _write(tables, memory, write["path"], write["content"], write["created_by"], at)


def _at_path(tables: Tables, store_id: str, path: str) -> Json | None:
    return next(iter(tables.newest(Selection(_MEMORIES, store_id, having={"path": path}), 1)), None)


def _blank(tables: Tables, store_id: str, at: str) -> Json:
    if tables.count_children(_MEMORIES, store_id) >= _MAX_MEMORIES:
        raise Refusal(400, f"a memory store can have at most {_MAX_MEMORIES} memories; delete one first")
    return {"id": new_id("mem"), "type": _MEMORIES, "memory_store_id": store_id, "created_at": at}


def _write(tables: Tables, before: Json, path: str, content: str, author: Json, at: str) -> Json:
    data = content.encode()
    after: Json = before | {
        "path": path,
        "content_sha256": sha256(data).hexdigest(),
        "content_size_bytes": len(data),
    }
    if after == before:
        return before
    version_id = _add_version(tables, after, "modified" if "path" in before else "created", author, at)
    tables.put_content(version_id, data)
    after |= {"memory_version_id": version_id, "updated_at": at}
    tables.put(_MEMORIES, after["id"], after, parent=after["memory_store_id"])
    return after


def _add_version(tables: Tables, memory: Json, operation: str, author: Json, at: str) -> str:
    version_id = new_id("memver")
    version = {
        "id": version_id,
        "type": _VERSIONS,
        "memory_id": memory["id"],
        **{name: memory[name] for name in ("memory_store_id", *_REDACTABLE)},
        "operation": operation,
        "created_at": at,
        "created_by": author,
        "redacted_at": None,
        "redacted_by": None,
    }
    tables.put(_VERSIONS, version_id, version, parent=memory["memory_store_id"], added_at=at)
    return version_id


def _check_path_is_free(call: Call, path: str) -> None:
    if other := _at_path(call.tables, call.path["id"], path):
        raise Refusal(409, f"path: memory {other['id']} already has it")


def _check_hash(memory: Json, expected: str | None, path: str) -> None:
    if expected is not None and _HASH(expected, path) != memory["content_sha256"]:
        raise Refusal(409, f"{path}: memory {memory['id']} has other content; read it again")


def _create(call: Call) -> Json:
    tables, store_id, sent = call.tables, MEMORY_STORE.find_live(call)["id"], _CREATE(call.body, "")
    _check_path_is_free(call, sent["path"])
    blank = _blank(tables, store_id, tables.now)
    return _viewed(call, _write(tables, blank, sent["path"], sent["content"], _caller(call), tables.now))


def _retrieve(call: Call) -> Json:
    return _viewed(call, _find_in_store(call, _MEMORIES), "full")


def _update(call: Call) -> Json:
    MEMORY_STORE.find_live(call)
    tables, memory, sent = call.tables, _find_in_store(call, _MEMORIES), _UPDATE(call.body, "")
    _check_hash(memory, sent.get("precondition", {}).get("content_sha256"), "precondition")
    path = sent.get("path", memory["path"])
    if path != memory["path"]:
        _check_path_is_free(call, path)
    content = sent["content"] if "content" in sent else tables.content(memory["memory_version_id"]).decode()
    return _viewed(call, _write(tables, memory, path, content, _caller(call), tables.now))


def _delete(call: Call) -> Json:
    MEMORY_STORE.find_live(call)
    memory = _find_in_store(call, _MEMORIES)
    _check_hash(memory, call.query.get("expected_content_sha256"), "expected_content_sha256")
    emptied = memory | {"content_sha256": None, "content_size_bytes": None}
    _add_version(call.tables, emptied, "deleted", _caller(call), call.tables.now)
    call.tables.delete(memory["id"])
    return {"id": memory["id"], "type": "memory_deleted"}


def _listing(call: Call) -> Json:
    prefix = _PREFIX(call.query.get("path_prefix") or "/", "path_prefix")
    children_only, start = call.choice("depth", "0", "1") == "1", call.page_start()
    items = {}
    for memory in call.tables.newest(Selection(_MEMORIES, call.path["id"])):
        if memory["path"].startswith(prefix):
            folder, slash, _ = memory["path"].removeprefix(prefix).partition("/")
            item = (
                {"type": "memory_prefix", "path": f"{prefix}{folder}/"} if children_only and slash else memory
            )
            items[Position(item["path"], 0)] = item
    rows = ((place, items[place]) for place in sorted(items) if start is None or place > start)
    return page_of(rows, _viewed_page_size(call), lambda item: _viewed(call, item) if "id" in item else item)


def _list_versions(call: Call) -> Json:
    query = call.query
    since, until = call.period()
    having = {
        "memory_id": query.get("memory_id"),
        "operation": call.choice("operation", "created", "modified", "deleted"),
        **{f"created_by.{name}": query.get(name) for name in _AUTHOR_IDS},
    }
    selection = Selection(_VERSIONS, call.path["id"], since=since, until=until, having=having)
    return page_of(
        call.tables.scan(selection, call.page_start()), _viewed_page_size(call), partial(_viewed, call)
    )


def _retrieve_version(call: Call) -> Json:
    return _viewed(call, _find_in_store(call, _VERSIONS), "full")


def _redact(call: Call) -> Json:
    tables, version = call.tables, _find_in_store(call, _VERSIONS)
    memory = tables.get(_MEMORIES, version["memory_id"])
    if memory and memory["memory_version_id"] == version["id"]:
        raise Refusal(
            400, f"version {version['id']} is a memory's current one; update or delete the memory first"
        )
    if not version["redacted_at"]:
        version |= dict.fromkeys(_REDACTABLE)
        version |= {"redacted_at": tables.now, "redacted_by": _caller(call)}
        tables.put(_VERSIONS, version["id"], version, parent=version["memory_store_id"])
        tables.put_content(version["id"], b"")
    return _viewed(call, version)


ENDPOINTS = [
    *MEMORY_STORE.endpoints(),
    _store_endpoint("POST", "memories", _create, body=True),
    _store_endpoint("GET", "memories", _listing),
    _store_endpoint("GET", "memories/{item}", _retrieve),
    _store_endpoint("POST", "memories/{item}", _update, body=True),
    _store_endpoint("DELETE", "memories/{item}", _delete),
    _store_endpoint("GET", "memory_versions", _list_versions),
    _store_endpoint("GET", "memory_versions/{item}", _retrieve_version),
    _store_endpoint("POST", "memory_versions/{item}/redact", _redact),
]
