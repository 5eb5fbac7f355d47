"""A resource as it is in a target: as if `set` and `suffix` had been written into its file by hand."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ant_cli.kinds.types import Setting, element_name
from ant_cli.problems import Failure, Location, Problem, closest
from ant_cli.project.bodies import splice_includes
from ant_cli.project.discover import Files, expand, is_candidate, is_glob, skill_folder
from ant_cli.project.inference import infer, is_documentation
from ant_cli.project.layout import Layout, absolute, is_url
from ant_cli.project.loader import file_resource
from ant_cli.project.names import join_names
from ant_cli.project.prompts import assemble_prompt
from ant_cli.project.references import Linker, path_to
from ant_cli.project.resources import Reference, Resource
from ant_cli.project.targets import FileOverrides, Override, Selector, Target
from ant_cli.project.yaml.located import LocatedList, LocatedMapping, bind_variables
from ant_cli.values import EnvValue, Json, as_list, as_object


class InTarget:
    """A variation of the loader's. `unmatched` afterwards says what in `set` found nothing to change."""

    def __init__(self, target: Target, layout: Layout, environ: Mapping[str, str]) -> None:
        self._target, self._layout, self._environ = target, layout, environ
        self._files = Files(layout)
        self._keys = [self._keys_matching(entry) for entry in target.files]
        # By the key of each resource that has been varied, where the overrides that it took are written.
        self._taken: dict[str, set[Location]] = {}
        # By where an override is written: None once any file has taken it, else why the last did not.
        self._misses: dict[Location, Problem | None] = {}

    def __call__(self, resource: Resource, problems: list[Problem]) -> Resource:
        taken = self._taken.setdefault(resource.key, set())
        for entry, keys in zip(self._target.files, self._keys, strict=True):
            for override in entry.overrides if resource.key in keys else ():
                value = bind_variables(override.value, self._environ, problems)
                try:
                    resource = self._overridden(resource, replace(override, value=value), problems)
                    taken.add(override.location)
                    self._misses[override.location] = None
                except _Miss as miss:
                    self._misses.setdefault(override.location, miss.problems[0])
        return resource.with_suffix(self._target.suffix, self._target.suffix_at, problems)

    def unmatched(self) -> Iterator[Problem]:
        """A glob's field need fit only one of its files, which may be one that was not loaded."""
        for entry, keys in zip(self._target.files, self._keys, strict=True):
            if not keys:
                yield self._no_file(entry)
            for key in sorted(keys - self._taken.keys()):
                if any(self._misses.get(override.location, True) for override in entry.overrides):
                    self._try_on(key)
        yield from filter(None, self._misses.values())

    def taken_by_file(self, entry: FileOverrides) -> dict[Path, list[Override]]:
        """Each file that the entry matches, with the fields that fit it, and any that fit no file."""
        keys = self._keys[self._target.files.index(entry)]
        for key in keys - self._taken.keys():
            self._try_on(key)
        taken = {key: self._taken.get(key, set()) for key in sorted(keys)}
        unfit = {override.location for override in entry.overrides}.difference(*taken.values())
        return {
            self._layout.path_for(key): [it for it in entry.overrides if it.location in fitting | unfit]
            for key, fitting in taken.items()
        }

    def _try_on(self, key: str) -> None:
        # What is wrong with the file itself is reported when it is loaded.
        with suppress(Failure):
            self(file_resource(self._layout.path_for(key), self._files, {}, []), [])

    def _keys_matching(self, entry: FileOverrides) -> set[str]:
        try:
            paths = expand(self._layout.root, entry.pattern, entry.location)
        except Failure:
            return set()
        return {self._layout.key_for(path) for path in paths if self._has_fields(path)}

    def _has_fields(self, path: Path) -> bool:
        if skill_folder(path) or not is_candidate(path):
            return False
        try:
            document = self._files.document(path)
        except Failure:
            return True
        with suppress(Failure):
            return bool(infer(document)) and not is_documentation(document)
        return False

    def _no_file(self, entry: FileOverrides) -> Problem:
        try:
            paths = expand(self._layout.root, entry.pattern, entry.location)
        except Failure as error:
            return error.problems[0]
        if any(map(skill_folder, paths)):
            remedy = "a skill is uploaded as it is; to use another here, set the agent's `skills`"
        elif os.path.isdir(paths[0]) and not is_glob(self._layout.root, entry.pattern):
            remedy = f"for the files in it, write {entry.pattern.rstrip('/')}/*"
        else:
            remedy = "name a resource's own file; what it includes is set through it"
        return Problem(f"{entry.pattern} matches no resource that has fields", remedy, entry.location)

    def _overridden(self, resource: Resource, override: Override, problems: list[Problem]) -> Resource:
        kind, top = resource.kind, override.steps[0]
        if top not in kind.settings.members and top not in resource.template:
            near = closest(str(top), kind.settings.members)
            remedy = (
                f"did you mean `{near}`?" if near else f"its fields are {', '.join(kind.settings.members)}"
            )
            message = f"{resource.key} is {kind.with_article}, which has no field `{top}`"
            raise _Miss(Problem(message, remedy, override.location))
        editor = _Editor(self._layout, resource.key, override)
        body = editor.edited(resource.template, kind.settings, override.steps)
        if kind.name_field not in body:
            body.put(
                kind.name_field, infer(self._files.document(resource.file)).default_name, override.location
            )

        if top == "system":
            document = self._files.document(resource.file)
            parts = assemble_prompt(body, document, self._layout, problems, self._from_root)
            resource = replace(resource, prompt_parts=parts)
        if top in kind.includes and isinstance(entries := body.get(top), LocatedList):
            entries = LocatedList((self._from_root(e, resource.file), at) for e, at in entries.located())
            spliced = splice_includes(entries, resource.file.parent, self._files, problems)
            body[top] = bind_variables(spliced, self._environ, problems)
        linker = Linker(resource.file, self._files, problems, self._from_root)
        for site in kind.sites:
            body = linker.link(body, site) if site.path[0] == top else body
        has_default_name = override.value is None if top == kind.name_field else resource.has_default_name
        return replace(resource, template=body, has_default_name=has_default_name)

    def _from_root(self, written: Json, file: Path) -> Json:
        """A path is relative to the resource's file, as it would be there, or else to `ant.yaml`."""
        if type(written) is str:
            for base in (file.parent, self._layout.root):
                with suppress(Failure):
                    expand(base, written, None)
                    return written if base == file.parent else str(absolute(base, written))
        return written


class _Miss(Failure):
    """The resource has no such field or entry."""


class _Editor:
    """Makes one override's edit on copies, which keep the line of every value."""

    def __init__(self, layout: Layout, key: str, override: Override) -> None:
        self._layout, self._key, self._override = layout, key, override
        self._at = override.location

    def edited(self, value: Json, setting: Setting, steps: tuple[str | Selector, ...]) -> Json:
        if not steps:
            return self._override.value
        step, rest = steps[0], steps[1:]
        if isinstance(step, Selector):
            return self._with_entry(value, setting, step.name, rest)
        holder = self._as_mapping(value, setting)
        # Keys of metadata often hold dots.
        if setting.verbatim and setting.default == {} and all(isinstance(later, str) for later in rest):
            step, rest = ".".join(map(str, steps)), ()
        member = self.edited(holder.get(step), setting.member(step, holder), rest)
        if member is not None:
            holder.put(step, member, holder.at.get(step, self._at) if rest else self._at)
        elif value is None:
            return None
        else:
            holder.pop(step, None)
        return holder

    def _as_mapping(self, value: Json, setting: Setting) -> LocatedMapping:
        """A copy, spelled in the long form that has room for another member."""
        if isinstance(value, LocatedMapping):
            return value.copy()
        if isinstance(value, Reference):
            path = value.key if is_url(value.key) else str(self._layout.path_for(value.key))
            value = {"path": path, **({"version": "latest"} if value.floating else {}), **value.extra}
        elif isinstance(value, str) and setting.shorthand:
            value = {setting.shorthand: value}
        elif value is None:
            value = {key: member for key, member in as_object(setting.default).items() if key == "type"}
        elif not isinstance(value, dict):
            remedy = "pick an entry of a list as in `tools[NAME]`, or set the whole value"
            message = f"`{self._override.field}` leads into a value of {self._key} that has no fields"
            raise _Miss(Problem(message, remedy, self._at))
        return LocatedMapping((key, member, self._at) for key, member in value.items())

    def _with_entry(self, value: Json, setting: Setting, name: str, rest: tuple[str | Selector, ...]) -> Json:
        names = [self._names(entry) for entry in as_list(value)]
        if not any(name in its_names for its_names in names):
            remedy = f"its entries are {join_names(n[0] for n in names)}" if names else "set the whole list"
            message = f"`{self._override.field}` matches no entry `{name}` in {self._key}"
            raise _Miss(Problem(message, remedy, self._at))
        entries = LocatedList()
        locations = value.at if isinstance(value, LocatedList) else [self._at] * len(value)
        for entry, at, its_names in zip(value, locations, names, strict=True):
            if name not in its_names:
                entries.put(entry, at)
            elif (edited := self.edited(entry, setting.element, rest)) is not None:
                entries.put(edited, at if rest else self._at)
        return entries

    def _names(self, entry: Json) -> list[str]:
        if not isinstance(entry, Reference):
            return [f"!env {entry.name}" if isinstance(entry, EnvValue) else element_name(entry)]
        beside = path_to(entry.key, self._layout.path_for(self._key), self._layout).removeprefix("./")
        return [entry.key, entry.key.removeprefix("./"), beside, f"./{beside}"]
