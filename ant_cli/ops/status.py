"""The lockfile beside the files, with no request."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum, auto

from ant_cli.ops.checkout import Checkout
from ant_cli.problems import Severity, UnsetVariable, notice
from ant_cli.project.discover import untracked_neighbours
from ant_cli.project.layout import is_url
from ant_cli.project.lockfile import Entry
from ant_cli.project.names import join_names
from ant_cli.reconcile.records import edited_keys
from ant_cli.values import JsonObject


class FileState(StrEnum):
    APPLIED = auto()
    EDITED = auto()
    UNTRACKED = auto()
    MISSING = auto()
    BROKEN = auto()
    # It needs a variable that is not set, a download, or a hash that the lockfile lacks.
    UNKNOWN = auto()


@dataclass(frozen=True)
class FileStatus:
    key: str
    entry: Entry | None
    state: FileState
    pins: Sequence[str]

    def as_json(self) -> JsonObject:
        entry = self.entry
        recorded = {
            "kind": entry and entry.kind.name,
            "id": entry and entry.id,
            "version": (entry and entry.version) or None,
        }
        return {"key": self.key, **recorded, "state": self.state, "pins": list(self.pins)}


def status(checkout: Checkout) -> list[FileStatus]:
    layout, entries = checkout.layout, checkout.lock.entries
    project = checkout.read([], offline=True)
    errors = [
        p for p in project.problems if p.severity is Severity.ERROR and not isinstance(p, UnsetVariable)
    ]
    broken = {problem.location.file for problem in errors if problem.location}
    edited = edited_keys(project.resources, entries)
    wanted = {key for resource in project.resources.values() for key in resource.dependencies}

    def state_of(key: str) -> FileState:
        resource = project.resources.get(key)
        if key not in entries:
            return FileState.UNTRACKED
        if resource is None and is_url(key):
            return FileState.UNKNOWN if key in wanted else FileState.MISSING
        if resource is None:
            return FileState.BROKEN if os.path.exists(layout.path_for(key)) else FileState.MISSING
        if not broken.isdisjoint((resource.file, *resource.shared_text.values())) and not is_url(key):
            return FileState.BROKEN
        if not entries[key].hash or not all(variable.is_set for variable in resource.variables):
            return FileState.UNKNOWN
        return FileState.EDITED if key in edited else FileState.APPLIED

    keys = {*entries, *project.resources}
    files = [
        FileStatus(
            key, entries.get(key), state_of(key), r.dependencies if (r := project.resources.get(key)) else ()
        )
        for key in sorted({*keys, *untracked_neighbours(project.layout, keys)})
    ]
    checkout.warn(*errors, *checkout.merge_notices())
    if hashless := [key for key in project.resources if key in entries and not entries[key].hash]:
        message = f"the lockfile has no hash to compare with for {join_names(hashless)}"
        checkout.warn(notice(message, f"`{checkout.options.command('plan')}` compares with the server"))
    return files
