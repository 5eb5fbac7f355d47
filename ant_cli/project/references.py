"""Between the paths, globs, ids and URLs at a kind's reference sites and references, both ways."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeGuard

from ant_cli.kinds import KINDS, SKILL, kind_of_id
from ant_cli.kinds.agent import ROSTERS
from ant_cli.kinds.types import Site, looks_like_path
from ant_cli.problems import Failure, Location, Problem, collecting, failure
from ant_cli.project.discover import Files, expand, is_candidate, is_glob, skill_folder
from ant_cli.project.inference import is_documentation
from ant_cli.project.layout import Layout, is_url, relative_path
from ant_cli.project.resources import Pin, Reference, Resource, wire_form
from ant_cli.project.yaml.located import LocatedList, LocatedMapping, locate
from ant_cli.values import EnvValue, Json, JsonObject, as_object, describe_type, format_path, with_value

_ID_FIELDS = ("id", "file_id", "skill_id", "memory_store_id")
_FREE_FORM = ("metadata", "input_schema")


@dataclass(frozen=True)
class _Spelling:
    """A reference as it was written: `target`, or `{path: target, version: latest, ...extra}`."""

    site: Site
    location: Location
    target: str
    floating: bool
    extra: JsonObject

    def pointing_at(self, key: str) -> Reference:
        return Reference(key, self.site.form, self.location, self.floating, self.extra)


@dataclass(frozen=True)
class Linker:
    """Resolves the references of the one file at `path`, adding what is wrong with them to `problems`."""

    path: Path
    files: Files
    problems: list[Problem]
    # Respells a path that was written elsewhere, given the file that it is for.
    respell: Callable[[str, Path], str] = lambda written, file: written

    def link(self, body: LocatedMapping, site: Site) -> Json:
        """A copy with the site resolved."""
        holder, key = site.holder(body), site.path[-1]
        if holder.get(key) is not None:
            resolve = self._list if site.many else self._single
            return with_value(body, site.path, resolve(holder[key], site, holder.at[key]))
        if key in holder and not site.many:
            remedy = f"write the path or id of {KINDS[site.target].with_article}"
            self.problems.append(Problem(f"`{key}` is blank", remedy, holder.at[key]))
        return body

    def _list(self, value: Json, site: Site, location: Location) -> Json:
        if not isinstance(value, LocatedList):
            message = f"`{format_path(site.path)}` must be a list, not {describe_type(value)}"
            self.problems.append(Problem(message, "put the value in [brackets]", location))
            return None
        return LocatedList(
            (resolved, at) for entry, at in value.located() for resolved in self._entry(entry, site, at)
        )

    def _single(self, value: Json, site: Site, location: Location) -> Json:
        resolved = self._entry(value, site, location)
        if len(resolved) > 1:
            message = f"`{format_path(site.path)}` takes one {KINDS[site.target].label}, not {len(resolved)}"
            self.problems.append(Problem(message, "name a single file", location))
        return resolved[0]

    def _entry(self, entry: Json, site: Site, location: Location) -> list[Json]:
        if isinstance(entry, Reference) or (isinstance(entry, dict) and site.path_key(entry) not in entry):
            return [entry]
        if entry == "self" and site.path in ROSTERS:
            return [{"type": "self"}]
        with collecting(self.problems):
            return list(self._resolve(_spelling(entry, site, location)))
        # It keeps its place, so that validation does not also report an empty list.
        return [None]

    def _resolve(self, spelling: _Spelling) -> Iterator[Json]:
        target, wanted = spelling.target, KINDS[spelling.site.target]
        if isinstance(target, EnvValue):
            if target.is_set and kind_of_id(target) is not wanted:
                remedy = "a variable here holds an id; write a path out"
                raise failure(
                    f"{target.name} is not the id of {wanted.with_article}", remedy, spelling.location
                )
            yield wire_form(spelling.site.form, Pin(target), spelling.extra)
        elif is_url(target):
            if wanted is not SKILL:
                remedy = f"use the path or id of {wanted.with_article}"
                raise failure("only a skill can come from a URL", remedy, spelling.location)
            yield spelling.pointing_at(target)
        elif kind := kind_of_id(target):
            if kind is not wanted:
                raise _wrong_kind(spelling, f"the id of {kind.with_article}")
            yield wire_form(spelling.site.form, Pin(target), spelling.extra)
        else:
            spelling = replace(spelling, target=self.respell(target, self.path))
            is_many = is_glob(self.path.parent, spelling.target)
            paths = self._matches(spelling) if is_many else [self._named(spelling)]
            yield from (spelling.pointing_at(self.files.layout.key_for(path)) for path in paths)

    def _named(self, spelling: _Spelling) -> Path:
        [path] = expand(self.path.parent, spelling.target, spelling.location)
        if path == self.path:
            remedy = "to let an agent delegate to copies of itself, write `{type: self}`"
            raise failure("the file refers to itself", remedy, spelling.location)
        if not (skill_folder(path) or is_candidate(path)):
            raise _wrong_kind(spelling, "neither a resource file nor a folder with a SKILL.md")
        try:
            kind = self.files.kind_of(path)
        except Failure:
            # The fault is that file's own, and is reported when it is loaded.
            return path
        if not skill_folder(path) and is_documentation(self.files.document(path)):
            raise _wrong_kind(spelling, "Markdown with no frontmatter")
        if kind.name != spelling.site.target:
            raise _wrong_kind(spelling, kind.with_article)
        return skill_folder(path) or path

    def _matches(self, spelling: _Spelling) -> list[Path]:
        """A glob takes the resources of the wanted kind, other than the file it is written in."""
        wanted = KINDS[spelling.site.target]
        matches = [
            skill_folder(path) or path
            for path in expand(self.path.parent, spelling.target, spelling.location)
            if path != self.path
            and (skill_folder(path) or self.files.is_resource(path))
            and self.files.kind_of(path) is wanted
        ]
        if not matches:
            files = f"files in {wanted.folder}/ or with a `type`"
            takes = "folders with a SKILL.md" if wanted is SKILL else files
            message = f"{spelling.target} matches no {wanted.label}"
            raise failure(message, f"a glob takes only {takes}; name others one by one", spelling.location)
        return matches


def _spelling(entry: Json, site: Site, location: Location) -> _Spelling:
    extra = dict(entry) if isinstance(entry, dict) else {"path": entry}
    target = extra.pop(path_key := site.path_key(extra))
    if path_key != "path":
        extra.pop("type", None)
    if not isinstance(target, str) or not target.strip():
        found = "nothing" if isinstance(target, str) else describe_type(target)
        remedy = f"write the path or id of {KINDS[site.target].with_article}"
        raise failure(f"expected a path or an id, but found {found}", remedy, location)
    floating = "version" in extra
    if floating and str(extra.pop("version")).strip().lower() != "latest":
        remedy = "remove it to pin the file's current version, or pin another by id in place of `path`"
        raise failure("beside `path`, `version` can only be `latest`", remedy, location)
    for key in extra:
        if site.form.id_key is None:
            raise failure(f"`{format_path(site.path)}` is sent as an id alone", f"remove `{key}`", location)
        if key in ("type", site.form.id_key):
            raise failure(f"`{key}` is filled in from `path`", f"remove `{key}`", location)
    return _Spelling(
        site, location, target if isinstance(target, EnvValue) else target.strip(), floating, extra
    )


def _wrong_kind(spelling: _Spelling, found: str) -> Failure:
    wanted = KINDS[spelling.site.target].with_article
    remedy = f"`{format_path(spelling.site.path)}` needs the path or id of {wanted}"
    return failure(f"{spelling.target} is {found}", remedy, spelling.location)


def paths_for_ids(value: Json) -> Iterator[Problem]:
    """In a linked body: the id fields that hold a path, where no reference can stand."""
    if isinstance(value, list):
        for item in value:
            yield from paths_for_ids(item)
    elif isinstance(value, dict):
        for key, member in value.items():
            if key in _ID_FIELDS and looks_like_path(member):
                remedy = "a path cannot stand for it here; write the id that the API gave"
                yield Problem(f"`{key}` takes an id, not a path", remedy, locate(value, (key,)))
            elif key not in _FREE_FORM:
                yield from paths_for_ids(member)


def with_ids_as_references(keys_by_id: Mapping[str, str], resource: Resource, _: list[Problem]) -> Resource:
    """For --local, where a real id means nothing and the file that has it does."""
    body = resource.template
    for site in resource.kind.sites:
        linked = LocatedList()
        for index, entry in enumerate(site.entries(body)):
            key, at = keys_by_id.get(site.target_id(entry) or ""), resource.locate((*site.path, index))
            if key and key != resource.key:
                entry = Reference(key, site.form, at, False, _extra_members(site, entry))
            linked.put(entry, at)
        body = site.with_entries(body, linked)
    return replace(resource, template=body)


def path_to(key: str, file: Path, layout: Layout) -> str:
    return key if is_url(key) else relative_path(layout.path_for(key), file.parent)


def by_path(site: Site, entry: Json, path: str, *, floating: bool) -> Json:
    """How a file writes an entry whose target is at `path`."""
    extra = ({"version": "latest"} if floating else {}) | _extra_members(site, entry)
    return {"path": path, **extra} if extra else path


def written_path(site: Site, entry: Json) -> str | None:
    """The path or glob that an entry gives, alone or in a mapping."""
    written = entry.get(site.path_key(entry)) if isinstance(entry, dict) else entry
    return written if is_path(written) else None


def is_path(written: Json) -> TypeGuard[str]:
    text = written.strip() if type(written) is str else ""
    return text not in ("", "self") and not is_url(text) and kind_of_id(text) is None


def _extra_members(site: Site, entry: Json) -> JsonObject:
    generated = ("type", site.form.id_key, "version")
    return {key: value for key, value in as_object(entry).items() if key not in generated}
