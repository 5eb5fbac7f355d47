"""What it takes to make a memory store like a folder, or the folder like the store."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from ant_cli.project.memory_folder import MemoryFile
from ant_cli.values import JsonObject

MAX_MEMORIES = 10_000


@dataclass(frozen=True)
class Transfer:
    action: Literal["create", "update", "delete"]
    path: str
    # Whose work this would destroy. Only --force lets it.
    conflict: str = ""


@dataclass(frozen=True)
class MemoryPlan:
    transfers: list[Transfer]
    unchanged: int
    # What only the receiving side has, and keeps for want of --prune.
    kept: list[str]


def plan_push(files: Mapping[str, MemoryFile], memories: Mapping[str, JsonObject], prune: bool) -> MemoryPlan:
    return _plan(set(files), set(memories), set(_alike(files, memories)), prune)


def plan_pull(files: Mapping[str, MemoryFile], memories: Mapping[str, JsonObject], prune: bool) -> MemoryPlan:
    return _plan(
        set(memories),
        set(files),
        set(_alike(files, memories)),
        prune,
        "the file differs",
        "the store has no copy of it",
    )


def conflict_with(author: JsonObject) -> str:
    """Why a memory that this author wrote last is not a push's to replace."""
    if author.get("type") == "session_actor":
        return f"last written by session {author.get('session_id')}"
    return "" if author.get("type") else "the server does not say who wrote it last"


def _alike(files: Mapping[str, MemoryFile], memories: Mapping[str, JsonObject]) -> Iterator[str]:
    shared = files.keys() & memories.keys()
    return (path for path in shared if files[path].has_content_of(memories[path]["content_sha256"]))


def _plan(
    source: set[str],
    target: set[str],
    alike: set[str],
    prune: bool,
    if_changed: str = "",
    if_deleted: str = "",
) -> MemoryPlan:
    extra = sorted(target - source)
    writes = [
        Transfer("update", path, if_changed) if path in target else Transfer("create", path)
        for path in sorted(source - alike)
    ]
    deletes = [Transfer("delete", path, if_deleted) for path in extra if prune]
    return MemoryPlan([*writes, *deletes], len(alike), [] if prune else extra)
