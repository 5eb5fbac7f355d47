"""Keeping `ant.yaml` and the other targets' lockfiles true across a move."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from ant_cli.editing.changes import FileChange, Move, read_source
from ant_cli.editing.rewrite import rename_key, rewrite
from ant_cli.editing.sites import is_path, relative_path
from ant_cli.kinds import KINDS
from ant_cli.problems import Failure, Location, failure
from ant_cli.project.discover import expand, is_candidate, is_glob, would_match
from ant_cli.project.documents import parse_document
from ant_cli.project.layout import TARGETS_FILE, Layout, absolute
from ant_cli.project.lockfile import format_lockfile, parse_lockfile
from ant_cli.project.targets import FileOverrides, Selector, Target
from ant_cli.values import Json, map_text, value_at, with_value

# The fields in which text can be a path.
_PATH_FIELDS = {
    name for kind in KINDS.values() for name in (*kind.includes, *(site.path[0] for site in kind.sites))
}


def moved_in_lockfiles(layout: Layout, move: Move, rehashed: Mapping[str, str]) -> Iterator[FileChange]:
    old_key, new_key = layout.key_for(move.old), layout.key_for(move.new)
    for source in map(read_source, layout.other_lockfiles()):
        lock = parse_lockfile(source.text, source.path)
        if taken := lock.entries.get(new_key):
            message = f"this lockfile already tracks {new_key}, as {taken.id}"
            raise failure(message, "choose another path, or prune that resource first", Location(source.path))
        if entry := lock.entries.pop(old_key, None):
            lock.entries[new_key] = replace(entry, hash=rehashed.get(entry.hash, entry.hash))
            yield from source.changed_to(format_lockfile(lock))


def moved_in_targets(layout: Layout, move: Move, targets: Iterable[Target]) -> list[FileChange]:
    entries = [(target.name, entry) for target in targets for entry in target.files]
    if not entries:
        return []
    source = read_source(layout.root / TARGETS_FILE)
    editor = _Editor(layout, move, source.path, source.text)
    for name, entry in entries:
        editor.follow(("targets", name, "set"), entry)
    return source.changed_to(editor.text)


@dataclass
class _Editor:
    layout: Layout
    move: Move
    path: Path
    text: str

    def follow(self, at: tuple[str, ...], entry: FileOverrides) -> None:
        try:
            files = list(filter(is_candidate, expand(self.layout.root, entry.pattern, None)))
        except Failure:
            return
        for override in entry.overrides if files else ():
            if override.steps[0] in _PATH_FIELDS:
                here = (*at, entry.pattern, override.field)
                self._put(here, map_text(override.value, lambda text: self._path(text, files[0])))
                field = override.field
                for name in (step.name for step in override.steps if isinstance(step, Selector)):
                    field = field.replace(f"[{name}]", f"[{self._path(name, files[0])}]")
                self.text = rename_key(self.text, self.path, here, field)
        self._pattern(at, entry.pattern, files)

    def _pattern(self, at: tuple[str, ...], pattern: str, files: list[Path]) -> None:
        """A glob stays only if it goes on matching what it did. A file that it loses is named after it."""
        root, old, new = self.layout.root, self.move.old, self.move.new
        would = is_glob(root, pattern) and would_match(new, absolute(root, pattern)) and is_candidate(old)
        if would == (old in files):
            return
        entries = dict(value_at(self._data(), *at))
        names = [self._unused(self._moved(file), entries) for file in (files if would else [old])]
        if would or files == [old]:
            self.text = rename_key(self.text, self.path, (*at, pattern), names[0])
            entries, pattern, names = dict(value_at(self._data(), *at)), names[0], names[1:]
        wanted: dict[str, Json] = {}
        for key, fields in entries.items():
            wanted |= dict.fromkeys([key, *names] if key == pattern else [key], fields)
        self._put(at, wanted)

    def _unused(self, file: Path, entries: Mapping[str, Json]) -> str:
        """A file may have an entry of its own too, and a key cannot be written twice."""
        name = self.layout.key_for(file).removeprefix("./")
        while name in entries:
            name = f"./{name}"
        return name

    def _path(self, written: str, file: Path) -> str:
        """It is read from beside the resource's file, or else from the root."""
        for base, new_base in ((file.parent, self._moved(file).parent), (self.layout.root, self.layout.root)):
            if is_path(written) and os.path.exists(target := absolute(base, written)):
                is_same = absolute(new_base, written) == self._moved(target)
                return written if is_same else relative_path(self._moved(target), new_base / "_")
        return written

    def _moved(self, path: Path) -> Path:
        return self.move.new if path == self.move.old else path

    def _data(self) -> Json:
        return parse_document(self.text, self.path).data

    def _put(self, at: tuple[str, ...], value: Json) -> None:
        self.text = rewrite(self.text, self.path, with_value(self._data(), at, value))
