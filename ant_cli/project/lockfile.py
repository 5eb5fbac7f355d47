"""`claude-lock.json`: which resource each file is, and what it looked like when it was last applied."""

import json
import os
import posixpath
from collections import Counter
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path

from ant_cli.kinds import KINDS, Kind
from ant_cli.problems import Failure, Location, Problem, failure
from ant_cli.project.hashing import escape_like_go
from ant_cli.project.layout import is_url
from ant_cli.project.text_files import read_text, refuse_merge_conflict
from ant_cli.values import Json, JsonObject, as_object

FORMAT_VERSION = 1
MAX_LOCKFILE_BYTES = 64 * 2**20

_TEXT_FIELDS = ("id", "version", "hash", "remote_hash", "stamp", "revision", "subpath")
_TOP_LEVEL_FIELDS = ("version", "origin", "resources")
_RESTORE = "restore it from version control; deleting it would create every resource a second time"


@dataclass(frozen=True)
class Origin:
    """Where the recorded ids live."""

    base_url: str = ""
    organization_id: str = ""
    workspace_id: str = ""


@dataclass(frozen=True)
class Entry:
    kind: Kind
    id: str
    version: str = ""
    hash: str = ""
    remote_hash: str = ""
    stamp: str = ""
    revision: str = ""
    subpath: str = ""
    # The fields that have ever come from `!env`, whose old values on the server are secret too.
    env_fields: tuple[str, ...] = ()
    # Fields that a newer tool wrote.
    unknown: JsonObject = field(default_factory=dict)


@dataclass
class Lockfile:
    origin: Origin = Origin()
    entries: dict[str, Entry] = field(default_factory=dict)
    unknown: JsonObject = field(default_factory=dict)


def read_lockfile(path: Path) -> Lockfile:
    return parse_lockfile(read_text(path, MAX_LOCKFILE_BYTES), path) if os.path.exists(path) else Lockfile()


def parse_lockfile(text: str, path: Path) -> Lockfile:
    if not text.strip():
        return Lockfile()
    data = _parse_json(text, path)
    version = as_object(data).get("version", 0)
    if isinstance(version, int) and version > FORMAT_VERSION:
        message = f"the lockfile has format version {version}, and this release reads {FORMAT_VERSION}"
        raise failure(message, "upgrade ant", _find(text, "version", path))
    if not _is_lockfile(data):
        remedy = "if another tool keeps this file, choose a different one with --lock-file"
        raise failure("this is not a lockfile: expected `version` and `resources`", remedy, Location(path, 1))

    entries = as_object(data.get("resources"))
    problems = [
        Problem(f"the entry {key} {fault}", _RESTORE, _find(text, key, path))
        for key, entry in entries.items()
        if (fault := _entry_fault(key, entry))
    ]
    if problems:
        raise Failure(*problems)
    origin = as_object(data.get("origin"))
    return Lockfile(
        Origin(*(str(origin.get(member.name) or "") for member in fields(Origin))),
        {key: _parse_entry(entry) for key, entry in entries.items()},
        {key: value for key, value in data.items() if key not in _TOP_LEVEL_FIELDS},
    )


def format_lockfile(lock: Lockfile) -> str:
    origin = {name: value for name, value in asdict(lock.origin).items() if value}
    data = {
        "version": FORMAT_VERSION,
        **({"origin": origin} if origin else {}),
        "resources": {key: _format_entry(lock.entries[key]) for key in sorted(lock.entries)},
        **lock.unknown,
    }
    return escape_like_go(json.dumps(data, indent=2, ensure_ascii=False)) + "\n"


def _parse_json(text: str, path: Path) -> Json:
    def refuse_repeats(members: list[tuple[str, Json]]) -> JsonObject:
        # A bad merge leaves two entries for one file, and reading only the last would lose an id.
        for key, count in Counter(key for key, _ in members).items():
            if count > 1:
                raise failure(f"{key} appears twice", "keep the one that is right", _find(text, key, path))
        return dict(members)

    remedy = "keep the entries of both sides; where both have one for a file, keep the later"
    refuse_merge_conflict(text, path, remedy)
    try:
        return json.loads(text, object_pairs_hook=refuse_repeats)
    except json.JSONDecodeError as error:
        location = Location(path, error.lineno, error.colno)
        raise failure(f"the lockfile is not valid JSON: {error.msg}", _RESTORE, location) from None
    except (RecursionError, ValueError):
        raise failure("the lockfile is not valid JSON", _RESTORE, Location(path)) from None


def _is_lockfile(data: Json) -> bool:
    return (
        isinstance(data, dict)
        and ("version" in data or "resources" in data or not data)
        and isinstance(data.get("version", 0), int)
        and isinstance(data.get("resources"), dict | None)
    )


def _entry_fault(key: str, entry: Json) -> str | None:
    if not (key.startswith(("./", "../")) or is_url(key)):
        return "must start with ./, ../ or https://"
    # Another spelling of a path would be tracked beside the usual one, and the file created twice.
    if not is_url(key) and key not in (usual := posixpath.normpath(key), f"./{usual}"):
        return f"must be spelled {usual if usual.startswith('../') else f'./{usual}'}"
    if not isinstance(entry, dict) or not entry.get("id"):
        return "has no `id`"
    if str(entry.get("kind")) not in KINDS:
        return f"needs a `kind`, one of {', '.join(KINDS)}"
    for name in _TEXT_FIELDS:
        if not isinstance(entry.get(name), str | int | None):
            return f"has a `{name}` that is not text"
    listed = entry.get("env_fields", [])
    is_list = isinstance(listed, list) and all(isinstance(name, str) for name in listed)
    return None if is_list else "has an `env_fields` that is not a list of names"


def _find(text: str, key: str, path: Path) -> Location:
    offset = text.find(json.dumps(key, ensure_ascii=False))
    return Location(path, text.count("\n", 0, offset) + 1 if offset >= 0 else None)


def _parse_entry(entry: JsonObject) -> Entry:
    known = {name: str(entry.get(name) or "") for name in _TEXT_FIELDS}
    unknown = {name: value for name, value in entry.items() if name not in ("kind", "env_fields", *known)}
    return Entry(
        KINDS[entry["kind"]], **known, env_fields=tuple(entry.get("env_fields", ())), unknown=unknown
    )


def _format_entry(entry: Entry) -> JsonObject:
    known = {name: value for name in _TEXT_FIELDS if (value := getattr(entry, name)) or name == "hash"}
    added = entry.unknown | ({"env_fields": list(entry.env_fields)} if entry.env_fields else {})
    members = {"kind": entry.kind.name, **known, **added}
    # The official tool writes an entry with unknown fields as a Go map, which sorts its keys.
    return dict(sorted(members.items())) if added else members
