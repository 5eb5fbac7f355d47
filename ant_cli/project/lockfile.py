"""`claude-lock.json`: which resource each file is, and what it looked like when it was last applied."""

import json
import os
import posixpath
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, astuple, dataclass, field, fields, replace
from pathlib import Path

from ant_cli.kinds import KINDS, Kind
from ant_cli.problems import Failure, Location, Problem, failure
from ant_cli.project.hashing import escape_like_go
from ant_cli.project.layout import absolute, is_url
from ant_cli.project.text_files import conflict_line, line_at, read_text, refuse_merge_conflict
from ant_cli.values import Json, JsonObject, as_object, is_earlier

FORMAT_VERSION = 1
MAX_LOCKFILE_BYTES = 64 * 2**20

_TEXT_FIELDS = ("id", "version", "hash", "remote_hash", "stamp", "revision", "subpath")
_TOP_LEVEL_FIELDS = ("version", "origin", "resources")
_RESTORE = "restore it from version control; deleting it would create every resource a second time"
_WITHOUT_SIDES = (
    "ant merges it while git's index has both sides, which `git checkout --merge FILE` brings back until you"
    " commit; after that, keep by hand each entry that neither side removed, and of two for a file the later"
)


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
    # In a merge, the other side's entry, where the lockfiles alone cannot tell which of the two is right.
    rival: "Entry | None" = None

    @property
    def is_disputed(self) -> bool:
        return self.rival is not None and self.rival.id != self.id


@dataclass
class Lockfile:
    origin: Origin = Origin()
    entries: dict[str, Entry] = field(default_factory=dict)
    unknown: JsonObject = field(default_factory=dict)
    # The file has conflict markers, and this is the merge of its sides.
    is_merged: bool = False
    # By id, what a side tracks and the merge does not.
    left_out: Mapping[str, Entry] = field(default_factory=dict)


class Dispute(Problem):
    """The two sides of a merge give one key two ids. It blocks a plan, and is an error anywhere else."""


def read_lockfile(path: Path) -> Lockfile:
    text = read_text(path, MAX_LOCKFILE_BYTES) if os.path.exists(path) else ""
    if not conflict_line(text):
        return parse_lockfile(text, path)
    from ant_cli.project.git import git

    # There is no base if both sides added the file.
    base, ours, theirs = (git(path.parent, "show", f":{stage}:./{path.name}") for stage in (1, 2, 3))
    if ours is None or theirs is None:
        return parse_lockfile(text, path)
    return merge_lockfiles(
        *(parse_lockfile((side or "").removeprefix("\ufeff"), path) for side in (base, ours, theirs)),
        path=path,
        is_struck_out=lambda entry: json.dumps(entry.id) not in text,
        has_file=lambda key: os.path.exists(absolute(path.parent, key)),
    )


def merge_lockfiles(
    base: Lockfile,
    ours: Lockfile,
    theirs: Lockfile,
    *,
    path: Path,
    is_struck_out: Callable[[Entry], bool],
    has_file: Callable[[str], bool],
) -> Lockfile:
    """Which id a key has is merged three ways. What is recorded of an id is the later of the two sides'."""
    records: dict[str, Entry] = {}
    for entry in (*ours.entries.values(), *theirs.entries.values()):
        records[entry.id] = _later(records.get(entry.id, entry), entry)

    entries = {}
    for key in sorted({*ours.entries, *theirs.entries}):
        was, sides = base.entries.get(key), [ours.entries.get(key), theirs.entries.get(key)]
        # A removal wins over an update, but not over a new resource in the old one's place.
        left = [it for it in sides if it and not (was and it.id == was.id and None in sides)]
        left = [it for it in left if it != was] or left
        left = [it for it in left if not is_struck_out(it)] or left
        if len({it.id for it in left}) > 1:
            entries[key] = replace(records[left[0].id], rival=records[left[1].id])
        elif left:
            entries[key] = records[left[0].id]

    # Where each side has its own key for one id, as after two renames, two files must not share it.
    their_keys = {entry.id: key for key, entry in theirs.entries.items() if key not in ours.entries}
    for key, entry in ours.entries.items():
        other = their_keys.get(entry.id, "")
        if key not in theirs.entries and key in entries and other in entries:
            is_later = _precedes(entry, theirs.entries[other])
            del entries[key if (has_file(other), is_later) > (has_file(key), False) else other]

    kept = {it.id for entry in entries.values() for it in (entry, entry.rival) if it}
    left_out = {found: entry for found, entry in records.items() if found not in kept}
    return Lockfile(
        _shared_origin(ours, theirs, path), entries, theirs.unknown | ours.unknown, True, left_out
    )


def _later(first: Entry, second: Entry) -> Entry:
    if _precedes(first, second):
        first, second = second, first
    # A skill's versions have no order, and the official tool records no time.
    is_open = not _precedes(second, first) and (
        (first.version, first.remote_hash) != (second.version, second.remote_hash)
    )
    return replace(with_secrets_of(second, first), rival=with_secrets_of(first, second) if is_open else None)


def with_secrets_of(other: Entry, entry: Entry) -> Entry:
    """A field that either record of a resource knew to be secret stays so."""
    return replace(entry, env_fields=tuple(sorted({*entry.env_fields, *other.env_fields})))


def _precedes(first: Entry, second: Entry) -> bool:
    if first.version.isdecimal() and second.version.isdecimal():
        return (len(first.version), first.version) < (len(second.version), second.version)
    return is_earlier(first.stamp, second.stamp)


def _shared_origin(ours: Lockfile, theirs: Lockfile, path: Path) -> Origin:
    if not (ours.entries and theirs.entries):
        return (ours if ours.entries else theirs).origin
    pairs = list(zip(astuple(ours.origin), astuple(theirs.origin), strict=True))
    for first, second in reversed(pairs):
        if first and second and first.rstrip("/") != second.rstrip("/"):
            raise failure(
                f"one side of this merge conflict belongs to {first}, and the other to {second}",
                "keep one side with `git checkout --ours` or `--theirs`; give the other a target of its own",
                Location(path),
            )
    return Origin(*(first or second for first, second in pairs))


def disputes(entries: Mapping[str, Entry], path: Path) -> Iterator[Dispute]:
    for key, entry in entries.items():
        if entry.rival and entry.is_disputed:
            yield Dispute(
                f"the two sides of the merge conflict give {key} two ids: {entry.id} and {entry.rival.id}",
                "delete the line with the id that you do not want, leave the markers, and run this again",
                Location(path),
            )


def refuse_disputes(entries: Mapping[str, Entry], path: Path) -> None:
    if found := list(disputes(entries, path)):
        raise Failure(*found)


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

    refuse_merge_conflict(text, path, _WITHOUT_SIDES)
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
    return Location(path, line_at(text, offset) if offset >= 0 else None)


def _parse_entry(entry: JsonObject) -> Entry:
    known: JsonObject = {name: str(entry.get(name) or "") for name in _TEXT_FIELDS}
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
