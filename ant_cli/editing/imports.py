"""New files and lock entries for stored resources."""

import os
import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from ant_cli.editing.changes import Changes, FileChange
from ant_cli.editing.emit import as_prose
from ant_cli.editing.rewrite import new_text
from ant_cli.editing.skill_files import bundle_for
from ant_cli.kinds import AGENT, DEPLOYMENT, Kind, rank
from ant_cli.kinds.remote import Remote
from ant_cli.kinds.types import Site
from ant_cli.problems import Failure, Location, Problem, notice, warning
from ant_cli.project.discover import TOOLING_FOLDERS, Files, is_glob, would_match
from ant_cli.project.hashing import body_hash
from ant_cli.project.layout import SKILL_FILE, Layout, absolute, is_url
from ant_cli.project.lockfile import Entry
from ant_cli.project.names import join_names
from ant_cli.project.references import by_path, path_to, written_path
from ant_cli.project.resources import leaves
from ant_cli.reconcile.diff.defaults import body_without_defaults
from ant_cli.reconcile.records import entry_for
from ant_cli.redaction import mask_text, secrets_in
from ant_cli.values import Json, JsonObject, as_list, as_object

_LONGEST = 48
# Names that mean something else to Windows, to a search of the project, or to coding agents.
_RESERVED = re.compile(
    "|".join(("con|prn|aux|nul|com[0-9]|lpt[0-9]", "readme|skill|agents|claude", *TOOLING_FOLDERS))
)


def keys_with_files(layout: Layout, entries: Mapping[str, Entry]) -> dict[str, str]:
    """The keys that a file can refer to, by id."""
    return {e.id: key for key, e in entries.items() if is_url(key) or os.path.exists(layout.path_for(key))}


def plan_import(layout: Layout, entries: Mapping[str, Entry], live: Mapping[str, Remote]) -> Changes:
    """`live` holds, by id, the resources to import and the tracked ones that they refer to."""
    tracked = {entry.id for entry in entries.values()}
    # The oldest of several with one name gets the plainest file name.
    new = sorted(
        (stored for stored in live.values() if stored.id not in tracked),
        key=lambda stored: (rank(stored.kind), str(stored.body.get("created_at")), stored.id),
    )
    keys = keys_with_files(layout, entries) | _choose_keys(layout, entries, new)
    importer = _Importer(layout, keys, live, Changes())
    for stored in new:
        importer.add(stored)
    importer.changes.notes.extend(_glob_warnings(layout, entries, {keys[s.id]: s.kind for s in new}))
    return importer.changes


def _choose_keys(layout: Layout, entries: Mapping[str, Entry], new: list[Remote]) -> dict[str, str]:
    keys, problems = {}, []
    # Some file systems ignore case.
    taken = {key.casefold() for key in entries}
    for stored in new:
        name = stored.body.get("name") or stored.name
        suffix = "" if stored.kind.is_upload else ".md" if stored.kind in (AGENT, DEPLOYMENT) else ".yaml"
        candidates = (f"./{stored.kind.folder}/{stem}{suffix}" for stem in stems(str(name), stored.kind))
        keys[stored.id] = key = next(key for key in candidates if key.casefold() not in taken)
        taken.add(key.casefold())
        # It may well be this resource's own file, and a second one beside it would be applied twice.
        if os.path.lexists(path := layout.path_for(key)):
            message = f"{stored.id} would be written here, but this exists and is not tracked"
            remedy = "if it describes that resource, `ant apply --adopt` tracks it; if not, move it away"
            problems.append(Problem(message, remedy, Location(path)))
    if problems:
        raise Failure(*problems)
    return keys


@dataclass(frozen=True)
class _Importer:
    layout: Layout
    keys: Mapping[str, str]
    live: Mapping[str, Remote]
    changes: Changes

    def add(self, stored: Remote) -> None:
        key = self.keys[stored.id]
        write = self._skill if stored.kind.is_upload else self._file
        self.changes.entries[key] = entry_for(stored, write(stored, self.layout.path_for(key)), None)

    def _file(self, stored: Remote, path: Path) -> str:
        kind = stored.kind
        body = body_without_defaults(kind, stored.body, stored.id)
        fields = kind.map_entries(body, lambda site, entry: self._reference(site, entry, path)).copy()
        prose = kind.prose and path.suffix == ".md" and as_prose(kind, body.get(kind.prose.field))
        if prose and kind.prose:
            del fields[kind.prose.field]
        self.changes.files.append(FileChange(path, None, new_text(path, fields, prose or "").encode()))
        self.changes.notes.extend(_secret_notes(body, Location(path)))
        # Every path stands for the very id and version that it replaced, so this is the file's request.
        return body_hash(body)

    def _reference(self, site: Site, entry: Json, path: Path) -> Json:
        found = site.target_id(entry)
        if found is None:
            return entry
        target = self.live.get(found)
        if target is None or found not in self.keys:
            why = "is archived or gone" if target is None else "is tracked, but its file is gone"
            self.changes.notes.append(warning(f"{found} {why}, so it stays an id", location=Location(path)))
            return entry
        written = path_to(self.keys[found], path, self.layout)
        floating = site.is_floating(entry)
        newest = target.version
        if site.form.versioned and not floating and str(entry["version"]) != newest:
            message = f"the pin of {written} at version {entry['version']} is kept; the newest is {newest}"
            remedy = f"to follow that file, write {written} in place of the id and version"
            self.changes.notes.append(notice(message, remedy, Location(path)))
            return entry
        return by_path(site, entry, written, floating=floating)

    def _skill(self, skill: Remote, folder: Path) -> str:
        bundle = bundle_for(folder, skill)
        self.changes.files.extend(
            FileChange(folder / name, None, data) for name, data in bundle.files.items()
        )
        if bundle.files[SKILL_FILE] != (skill.files or {})[SKILL_FILE]:
            message = "the skill's name or display name was added, since an upload cannot change either"
            self.changes.notes.append(notice(message, location=Location(folder / SKILL_FILE)))
        if bundle.left_out:
            message = f"not written, since an upload would leave them out: {join_names(bundle.left_out)}"
            self.changes.notes.append(warning(message, location=Location(folder)))
        return bundle.hash


def _glob_warnings(
    layout: Layout, entries: Mapping[str, Entry], new: Mapping[str, Kind]
) -> Iterator[Problem]:
    files = Files(layout)
    for key, entry in entries.items():
        file = layout.path_for(key)
        try:
            fields = files.document(file).data if entry.kind.sites else {}
        except Failure:
            continue
        for site, written in ((s, e) for s in entry.kind.sites for e in s.entries(fields)):
            if not ((pattern := written_path(site, written)) and is_glob(file.parent, pattern)):
                continue
            wanted = (name for name, kind in new.items() if kind.name == site.target)
            if hits := [k for k in wanted if would_match(layout.path_for(k), absolute(file.parent, pattern))]:
                remedy = "the next apply adds them; to keep them out, narrow the pattern"
                yield warning(f"{pattern} also matches {join_names(hits)}", remedy, Location(file))


def _secret_notes(body: JsonObject, location: Location) -> Iterator[Problem]:
    for resource in map(as_object, as_list(body.get("resources"))):
        if resource.get("type") == "github_repository":
            yield notice(
                f"the API never returns tokens, so any that {resource.get('url')} has was not imported",
                "if it needs one, add `authorization_token: !env NAME` before you next edit this file",
                location,
            )
    if any(secrets_in(body)) or any(
        isinstance(leaf, str) and mask_text(leaf) != leaf for leaf in leaves(body)
    ):
        remedy = "before you commit it, write `!env NAME` in place of the value"
        yield warning("a value in this file looks like a secret", remedy, location)


def stems(name: str, kind: Kind) -> Iterator[str]:
    """The best stem for a resource, then ever more that differ from it."""
    # Accents go, since file systems disagree on how to store them. Scripts that have no Latin form stay.
    letters = re.sub(r"[\u0300-\u036f'\u2019]", "", unicodedata.normalize("NFKD", name.casefold()))
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFC", letters).lower())
    stem = "-".join(words)[:_LONGEST].rstrip("-") or "unnamed"
    if _RESERVED.fullmatch(stem):
        stem = f"{stem}-{kind.name}"
    yield stem
    yield from (f"{stem}-{number}" for number in count(2))
