"""Where a file took values from `!env` when it was applied, which it may no longer say.

The server still holds such a value after its line is deleted, and the lockfile has no room to mark it. So an
apply leaves a note in `.ant/`. A checkout without one asks git, and failing that assumes the worst.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from ant_cli.atomic import write_atomically
from ant_cli.project.documents import DATA_SUFFIXES, MARKDOWN_SUFFIXES, is_markdown
from ant_cli.project.git import git
from ant_cli.project.layout import Layout
from ant_cli.project.loader import Project
from ant_cli.project.lockfile import Entry
from ant_cli.project.resources import Pin, Resource
from ant_cli.reconcile.diff.defaults import full_settings
from ant_cli.reconcile.diff.masking import ANYWHERE, Places, variable_places
from ant_cli.reconcile.records import edited_keys, recorded_pin
from ant_cli.values import JsonObject, as_list, as_object, value_at

_NOTES = "variables"
_FILES = [f":(icase)*{suffix}" for suffix in MARKDOWN_SUFFIXES + DATA_SUFFIXES]
_VARIABLE = re.compile(r"!env\s+['\"]?(\w+)")


class VariableHistory:
    def __init__(self, layout: Layout, project: Project, entries: Mapping[str, Entry]) -> None:
        self._layout, self._resources, self._entries = layout, project.resources, entries

    def as_last_applied(self) -> dict[str, Places]:
        """By key, the places of variables that a file has lost since it was applied."""
        edited = edited_keys(self._resources, self._entries)
        # A file that is not tracked may be a tracked one under a new name.
        has_moves = not self._entries.keys() <= self._resources.keys()
        return {
            key: self._lost(resource)
            for key, resource in self._resources.items()
            if key in edited and not resource.bundle and (has_moves or key in self._entries)
        }

    def in_any_version(self, resource: Resource) -> Places:
        entry = self._entries[resource.key]
        if self._noted_versions(entry) == recorded_pin(entry).version:
            return self._lost(resource)
        return self._by_git(resource) | self._lost(resource)

    def record(self) -> None:
        """Notes the files that are now as applied. It holds names and places, and never a value."""
        notes = {
            entry.id: self._notes[entry.id] for entry in self._entries.values() if entry.id in self._notes
        }
        for key in self._resources.keys() - edited_keys(self._resources, self._entries):
            entry = self._entries[key]
            known = _uses(self._resources[key]) | self._noted(entry)
            versions = self._noted_versions(entry)
            versions += recorded_pin(entry).version == versions + 1
            notes[entry.id] = {"hash": entry.hash, "variables": sorted(known), "versions": versions}
        # Without the notes, later plans only hide more.
        with suppress(OSError):
            content = json.dumps({"format_version": 1, "resources": notes})
            write_atomically(self._layout.state_file(_NOTES), content.encode())

    def _lost(self, resource: Resource) -> Places:
        entry = self._entries.get(resource.key)
        if entry and value_at(self._notes, entry.id, "hash") == entry.hash:
            return frozenset(use.partition(" ")[2] for use in self._noted(entry) - _uses(resource))
        return self._by_git(resource)

    def _noted(self, entry: Entry) -> set[str]:
        return set(map(str, as_list(value_at(self._notes, entry.id, "variables"))))

    def _noted_versions(self, entry: Entry) -> int:
        """How many of an agent's versions, from the first and with no gap, were applied from here."""
        versions = value_at(self._notes, entry.id, "versions")
        return versions if isinstance(versions, int) else 0

    def _by_git(self, resource: Resource) -> Places:
        if self._committed is None:
            return ANYWHERE
        lost = self._committed.get(resource.file, set()) - _names([resource])
        return ANYWHERE if lost or self._lost_elsewhere else frozenset()

    @cached_property
    def _lost_elsewhere(self) -> set[str]:
        """An include, or a file that is gone, may have been part of any resource."""
        own_files = {resource.file for resource in self._resources.values()}
        return {
            name
            for path, names in (self._committed or {}).items()
            if path not in own_files and not (is_markdown(path) and path.exists())
            for name in (names - _names(self._resources.values()) if path.exists() else names)
        }

    @cached_property
    def _notes(self) -> JsonObject:
        try:
            notes = json.loads(self._layout.state_file(_NOTES).read_bytes())
        except (OSError, ValueError):
            return {}
        return as_object(value_at(notes, "resources")) if value_at(notes, "format_version") == 1 else {}

    @cached_property
    def _committed(self) -> dict[Path, set[str]] | None:
        """The variables that each file has ever named, or None if the history is not all there."""
        root = self._layout.root
        patches = ("-p", "-U0", "--format=", "--relative", "--no-prefix", "--no-color", "--no-renames")
        is_whole = (git(root, "rev-parse", "--is-shallow-repository") or "").strip() == "false"
        # A project that git does not track has no history to go by.
        if not (is_whole and git(root, "ls-files", "--", *_FILES)):
            return None
        if (log := git(root, "log", "-G!env", *patches, "--", *_FILES)) is None:
            return None
        names, path = defaultdict(set), root
        for line in log.split("\n"):
            if line.startswith("+++ "):
                path = root / line[4:].rstrip("\t")
            elif line.startswith("+") and (found := _VARIABLE.findall(line)):
                names[path].update(found)
        return dict(names)


def _uses(resource: Resource) -> set[str]:
    """Each variable's name and place, as in `DOCS mcp_servers.url`."""
    if not resource.variables:
        return set()
    body = resource.body({key: Pin(key) for key in resource.dependencies})
    places = variable_places(full_settings(resource.kind, body, ""), resource.variables)
    return {f"{name} {place}" for name, place in places}


def _names(resources: Iterable[Resource]) -> set[str]:
    return {variable.name for resource in resources for variable in resource.variables}
