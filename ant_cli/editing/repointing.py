"""Keeping the paths and globs in a file pointed at the same things, in the same order, across a move."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from ant_cli.editing.changes import Move
from ant_cli.editing.edited_files import EditedFiles
from ant_cli.editing.sites import is_path, relative_path
from ant_cli.kinds import Kind
from ant_cli.kinds.agent import AGENT, AGENT_FORM
from ant_cli.kinds.types import ReferenceForm, Site
from ant_cli.problems import Failure, Location, Problem, notice
from ant_cli.project.discover import expand, is_glob, skill_folder, would_match
from ant_cli.project.documents import is_data
from ant_cli.project.layout import absolute
from ant_cli.project.places import SKILL_FILE
from ant_cli.values import Json, JsonObject

_INCLUDE = "include"
_PREVIEW_ROSTER = Site(("callable_agents",), AGENT.name, AGENT_FORM, many=True)
# The keys of a case, and of its checks, that can name a resource or an included file.
_CASE_PATHS = ("agent", "environment", "vaults", "memory", "files", "rows", "rubric", "schema")
# These hold what a tool takes or gives, which is data whatever its keys are.
_CASE_DATA = ("tools", "input")
_ACCESS = re.compile(r"(:r[ow])?\Z")


def path_sites(kind: Kind) -> list[Site]:
    """Wherever text can be a path: references, and includes."""
    includes = [Site((name,), _INCLUDE, ReferenceForm(), many=True) for name in kind.includes]
    return [*kind.sites, *includes, *([_PREVIEW_ROSTER] if kind is AGENT else [])]


@dataclass(frozen=True)
class Repointer:
    files: EditedFiles
    move: Move
    # Whether a reference's glob would take what is moved, in its new place.
    is_found: bool
    notes: list[Problem]

    def repointed(self, file: Path, kind: Kind, fields: JsonObject) -> JsonObject:
        for site in path_sites(kind):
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
        path = target.as_posix() if os.path.isabs(written) else relative_path(target, file)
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
        names = [relative_path(path, self.moved(file)) for path in wanted]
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
