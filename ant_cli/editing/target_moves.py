"""Keeping `ant.yaml` and the other targets' lockfiles true across a move."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ant_cli.editing.changes import FileChange, Move, read_source
from ant_cli.editing.repointing import Repointer, path_sites
from ant_cli.editing.rewrite import rename_key, rewrite, same
from ant_cli.editing.sites import is_path
from ant_cli.kinds import KINDS
from ant_cli.kinds.types import Site
from ant_cli.problems import Failure, Location, failure
from ant_cli.project.discover import expand, is_candidate, is_glob, would_match
from ant_cli.project.documents import parse_document
from ant_cli.project.layout import TARGETS_FILE, Layout, absolute
from ant_cli.project.lockfile import format_lockfile, parse_lockfile
from ant_cli.project.overrides import InTarget
from ant_cli.project.targets import Override, Selector, Target
from ant_cli.values import Json, as_object, value_at, with_value

# By the field that leads to it. Where a field leads to several, they take the same kind.
_SITES = {site.path[0]: site for kind in KINDS.values() for site in path_sites(kind)}

# By a field as it is written now: how it is to be written, and its value.
_Fields = dict[str, tuple[str, Json]]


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


def moved_in_targets(repointer: Repointer, targets: Iterable[Target]) -> list[FileChange]:
    layout, with_set = repointer.files.layout, [target for target in targets if target.files]
    if not with_set:
        return []
    source = read_source(layout.root / TARGETS_FILE)
    # Its notes would name a resource's file, for a glob that is written here.
    repointer = replace(repointer, notes=[])
    editor = _Editor(repointer, source.path, source.text)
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
        written = value.get(site.path_key(value)) if isinstance(value, dict) else value
        # A path is read from beside the resource's file, or else from the root.
        for beside in (file, repointer.files.layout.root / TARGETS_FILE) if is_path(written) else ():
            with suppress(Failure):
                expand(beside.parent, str(written), None)
                return repointer.entry(beside, site, value)
        if isinstance(value, dict):
            return [{name: entries(member, site)[0] for name, member in value.items()}]
        return [[new for item in value for new in entries(item, site)] if isinstance(value, list) else value]

    field, site = override.field, _SITES.get(str(override.steps[0]))
    if site is None:
        return field, override.value
    for name in (step.name for step in override.steps if isinstance(step, Selector)):
        field = field.replace(f"[{name}]", f"[{entries(name, site)[0]}]")
    return field, entries(override.value, site)[0]


@dataclass
class _Editor:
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
