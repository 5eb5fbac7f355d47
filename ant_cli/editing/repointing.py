"""Keeping paths and globs pointed at the same things, in the same order, across a move.

They are in resources, in eval cases, in `ant.yaml` and in the other lockfiles.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ant_cli.editing.changes import FileChange, Move, read_source
from ant_cli.editing.rewrite import rename_key, rewrite, same
from ant_cli.kinds import KINDS, Kind
from ant_cli.kinds.agent import AGENT, AGENT_FORM
from ant_cli.kinds.types import ReferenceForm, Site
from ant_cli.problems import Failure, Location, Problem, failure, notice
from ant_cli.project.discover import Files, expand, is_candidate, is_glob, skill_folder, would_match
from ant_cli.project.documents import is_data, parse_document
from ant_cli.project.layout import SKILL_FILE, TARGETS_FILE, Layout, absolute, relative_path
from ant_cli.project.lockfile import format_lockfile, read_lockfile, refuse_disputes
from ant_cli.project.overrides import InTarget
from ant_cli.project.references import is_path, written_path
from ant_cli.project.targets import Override, Selector, Target
from ant_cli.values import Json, JsonObject, as_object, value_at, with_value

_INCLUDE = "include"
_PREVIEW_ROSTER = Site(("callable_agents",), AGENT.name, AGENT_FORM, many=True)
_SHARED_TEXT = Site(("system",), _INCLUDE, ReferenceForm(), many=True)
# The keys of a case, and of its checks, that can name a resource or an included file.
_CASE_PATHS = ("agent", "environment", "vaults", "memory", "files", "rows", "rubric", "schema")
# These hold what a tool takes or gives, which is data whatever its keys are.
_CASE_DATA = ("tools", "input")
_ACCESS = re.compile(r"(:r[ow])?\Z")


# By a field as it is written now: how it is to be written, and its value.
_Fields = dict[str, tuple[str, Json]]


def _path_sites(kind: Kind) -> list[Site]:
    """Wherever text can be a path: references, includes and shared text."""
    includes = [Site((name,), _INCLUDE, ReferenceForm(), many=True) for name in kind.includes]
    return [*kind.sites, *includes, *([_PREVIEW_ROSTER, _SHARED_TEXT] if kind is AGENT else [])]


@dataclass(frozen=True)
class Repointer:
    files: Files
    move: Move
    # Whether a reference's glob would take what is moved, in its new place.
    is_found: bool
    notes: list[Problem]

    def repointed(self, file: Path, kind: Kind, fields: JsonObject) -> JsonObject:
        for site in _path_sites(kind):
            entries = [new for entry in site.entries(fields) for new in self.entry(file, site, entry)]
            fields = site.with_entries(fields, entries)
        return fields

    def entry(self, file: Path, site: Site, entry: Json) -> list[Json]:
        """What is to stand for it. A glob can become several paths."""
        is_mapping = isinstance(entry, dict) and site.target != _INCLUDE
        key = site.path_key(entry) if is_mapping else ""
        written = entry.get(key) if is_mapping else entry
        if not is_path(written):
            return [entry]
        if is_glob(file.parent, written.strip()):
            paths = self._glob(file, site, written)
        else:
            paths = [self._respelled(file, written, self.moved(absolute(file.parent, written.strip())))]
        return [{**entry, key: path} if is_mapping else path for path in paths]

    def in_case(self, file: Path, value: Json, key: str = "") -> Json:
        """An eval case's frontmatter, or the part of it under `key`."""
        if isinstance(value, dict) and key not in (*_CASE_DATA, "schema"):
            return {name: self.in_case(file, member, name) for name, member in value.items()}
        if isinstance(value, list) and key not in _CASE_DATA:
            return [self.in_case(file, item, key) for item in value]
        if key not in _CASE_PATHS or not is_path(value):
            return value
        written = _ACCESS.sub("", value)
        moved = self.moved(absolute(file.parent, written))
        return self._respelled(file, written, moved) + value.removeprefix(written)

    def _respelled(self, file: Path, written: str, target: Path) -> str:
        """In the author's manner, and untouched if it still leads there."""
        file = self.moved(file)
        if absolute(file.parent, written.strip()) == target:
            return written
        path = target.as_posix() if os.path.isabs(written) else relative_path(target, file.parent)
        if not written.startswith(".") and is_path(path.removeprefix("./")):
            path = path.removeprefix("./")
        return path + ("/" if written.endswith("/") else "")

    def _glob(self, file: Path, site: Site, written: str) -> list[str]:
        pattern = absolute(file.parent, written.strip())
        before = self._matches(file, site, written.strip())
        wanted = [self.moved(path) for path in before]
        after = [path for path in before if not path.is_relative_to(self.move.old)]
        if file != self.move.old and self._takes_moved(site, pattern):
            after = sorted([*after, self.move.new], key=Path.as_posix)

        kept = self._respelled(file, written, pattern)
        if after == wanted:
            return [kept]
        names = [relative_path(path, self.moved(file).parent) for path in wanted]
        if after and after in (wanted[:-1], wanted[1:]):
            return [kept, names[-1]] if after == wanted[:-1] else [names[0], kept]
        message = f"{written} would match other files, or in another order, so its matches are written out"
        if names:
            self.notes.append(notice(message, location=Location(self.moved(file))))
        return names or [kept]

    def _matches(self, file: Path, site: Site, pattern: str) -> list[Path]:
        try:
            paths = expand(file.parent, pattern, None)
        except Failure:
            return []
        return [skill_folder(path) or path for path in paths if path != file and self._is_taken(site, path)]

    def _is_taken(self, site: Site, path: Path) -> bool:
        if site.target == _INCLUDE:
            return self.files.is_includable(path)
        return bool(skill_folder(path) or self.files.is_resource(path)) and self._is_wanted(site, path)

    def _is_wanted(self, site: Site, path: Path) -> bool:
        try:
            return self.files.kind_of(path).name == site.target
        except Failure:
            return False

    def _takes_moved(self, site: Site, pattern: Path) -> bool:
        old, new = self.move.old, self.move.new
        if site.target == _INCLUDE:
            return is_data(new) and would_match(new, pattern)
        spellings = (new, new / SKILL_FILE) if skill_folder(old) else (new,)
        return (
            self.is_found and self._is_wanted(site, old) and any(would_match(s, pattern) for s in spellings)
        )

    def moved(self, path: Path) -> Path:
        return self.move.new / path.relative_to(self.move.old) if path.is_relative_to(self.move.old) else path


def moved_in_lockfiles(layout: Layout, move: Move, rehashed: Mapping[str, str]) -> Iterator[FileChange]:
    old_key, new_key = layout.key_for(move.old), layout.key_for(move.new)
    local = layout.local_lockfiles()
    for source in map(read_source, [*layout.other_lockfiles(), *local]):
        lock = read_lockfile(source.path)
        refuse_disputes(lock.entries, source.path)
        # What was only tried on the emulator is no reason to refuse a move.
        if new_key in lock.entries and source.path in local:
            continue
        if taken := lock.entries.get(new_key):
            message = f"this lockfile already tracks {new_key}, as {taken.id}"
            raise failure(message, "choose another path, or prune that resource first", Location(source.path))
        if entry := lock.entries.pop(old_key, None):
            lock.entries[new_key] = replace(entry, hash=rehashed.get(entry.hash, entry.hash))
            yield from source.changed_to(format_lockfile(lock))


def moved_in_targets(repointer: Repointer, targets: Iterable[Target]) -> list[FileChange]:
    layout, with_set = repointer.files.layout, [target for target in targets if target.files]
    if not with_set:
        return []
    source = read_source(layout.root / TARGETS_FILE)
    # Its notes would name a resource's file, for a glob that is written here.
    repointer = replace(repointer, notes=[])
    editor = _TargetsEditor(repointer, source.path, source.text)
    for target in with_set:
        in_target = InTarget(target, layout, {})
        for entry in target.files:
            by_file = {
                file: {it.field: _repointed(it, file, repointer) for it in taken}
                for file, taken in in_target.taken_by_file(entry).items()
            }
            if any(by_file.values()):
                editor.follow(("targets", target.name, "set"), entry.pattern, by_file)
    return source.changed_to(editor.text)


def _repointed(override: Override, file: Path, repointer: Repointer) -> tuple[str, Json]:
    """The field and the value that will mean to this file what they do now."""

    def entries(value: Json, site: Site) -> list[Json]:
        written = written_path(site, value)
        # A path is read from beside the resource's file, or else from the root.
        for beside in (file, repointer.files.layout.root / TARGETS_FILE) if written else ():
            with suppress(Failure):
                expand(beside.parent, str(written), None)
                return repointer.entry(beside, site, value)
        if isinstance(value, dict):
            return [{name: entries(member, site)[0] for name, member in value.items()}]
        return [[new for item in value for new in entries(item, site)] if isinstance(value, list) else value]

    # Where a field leads to several sites, they take the same kind.
    sites = {site.path[0]: site for kind in KINDS.values() for site in _path_sites(kind)}
    field, site = override.field, sites.get(str(override.steps[0]))
    if site is None or (site is _SHARED_TEXT and not isinstance(override.value, list)):
        return field, override.value
    for name in (step.name for step in override.steps if isinstance(step, Selector)):
        field = field.replace(f"[{name}]", f"[{entries(name, site)[0]}]")
    return field, entries(override.value, site)[0]


@dataclass
class _TargetsEditor:
    repointer: Repointer
    path: Path
    text: str

    def follow(self, at: tuple[str, ...], pattern: str, by_file: Mapping[Path, _Fields]) -> None:
        """A glob stays for as long as it can say the same to the same files. Else they are named after it."""
        covered = self._still_covered(pattern, by_file)
        shared = {field: new for file in covered for field, new in by_file[file].items()}
        if not shared or not all(
            same(list(new), list(shared[f])) for c in covered for f, new in by_file[c].items()
        ):
            covered = [next(file for file, fields in by_file.items() if fields)]
            shared, name = by_file[covered[0]], self._name(covered[0], at, pattern)
            self.text, pattern = rename_key(self.text, self.path, (*at, pattern), name), name
        for field, (renamed, _) in shared.items():
            self.text = rename_key(self.text, self.path, (*at, pattern, field), renamed)

        wanted: dict[str, Json] = {}
        for key, fields in self._entries(at).items():
            wanted[key] = dict(shared.values()) if key == pattern else fields
            for file in by_file if key == pattern else ():
                if file not in covered and by_file[file]:
                    wanted[self._name(file, at)] = dict(by_file[file].values())
        self.text = rewrite(self.text, self.path, with_value(self._data(), at, wanted))

    def _still_covered(self, pattern: str, files: Mapping[Path, _Fields]) -> list[Path]:
        """No file, if the pattern would take in a file that it does not now."""
        root, move = self.path.parent, self.repointer.move
        takes_new = is_glob(root, pattern) and would_match(move.new, absolute(root, pattern))
        if takes_new and move.old not in files and is_candidate(move.old):
            return []
        return [file for file in files if file != move.old or takes_new]

    def _name(self, file: Path, at: tuple[str, ...], replacing: str = "") -> str:
        """A file may have an entry of its own too, and a key cannot be written twice."""
        name = self.repointer.files.layout.key_for(self.repointer.moved(file)).removeprefix("./")
        while name != replacing and name in self._entries(at):
            name = f"./{name}"
        return name

    def _entries(self, at: tuple[str, ...]) -> dict[str, Json]:
        return as_object(value_at(self._data(), *at))

    def _data(self) -> Json:
        return parse_document(self.text, self.path).data
