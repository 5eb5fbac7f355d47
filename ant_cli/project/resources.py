"""A loaded resource: its request body, with holes where the ids of other resources go."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ant_cli.kinds import Kind, kind_of_id
from ant_cli.kinds.types import ReferenceForm, Site
from ant_cli.problems import Location, Problem
from ant_cli.project.hashing import body_hash, skill_hash
from ant_cli.project.yaml.located import LocatedList, locate
from ant_cli.values import EnvValue, FieldPath, Json, JsonObject, with_value

if TYPE_CHECKING:
    from ant_cli.project.prompts import Part


@dataclass(frozen=True)
class Pin:
    id: str
    version: int | str | None = None


@dataclass(frozen=True)
class Reference:
    """Stands in a body for the resource at `key`."""

    key: str
    form: ReferenceForm
    location: Location
    # Written with `version: latest`, so no version is sent.
    floating: bool
    extra: JsonObject

    def wire(self, pin: Pin) -> Json:
        return wire_form(self.form, Pin(pin.id) if self.floating else pin, self.extra)


def wire_form(form: ReferenceForm, pin: Pin, extra: JsonObject) -> Json:
    if form.id_key is None:
        return pin.id
    version = {"version": pin.version} if form.versioned and pin.version is not None else {}
    return {"type": form.type, form.id_key: pin.id, **version, **extra}


@dataclass(frozen=True)
class Bundle:
    """A skill's files by their relative path, and the folder that they are uploaded under."""

    folder: str
    title: str
    files: Mapping[str, bytes]
    left_out: tuple[str, ...] = ()

    @cached_property
    def hash(self) -> str:
        return skill_hash(self.folder, self.title, self.files)


@dataclass(frozen=True, eq=False)
class Resource:
    key: str
    kind: Kind
    file: Path
    # It holds the values of variables, and a program may log an event.
    template: JsonObject = field(repr=False)
    bundle: Bundle | None = None
    # Its name comes from its path.
    has_default_name: bool = False
    # The commit and the folder in it, for a skill from GitHub.
    revision: str = ""
    subpath: str = ""
    # What an agent's prompt is made of, if `system` lists shared text.
    prompt_parts: tuple["Part", ...] = ()

    @property
    def name(self) -> Json:
        return self.template.get(self.kind.name_field)

    @cached_property
    def references(self) -> tuple[Reference, ...]:
        return tuple(leaf for leaf in leaves(self.template) if isinstance(leaf, Reference))

    @cached_property
    def dependencies(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(reference.key for reference in self.references))

    @cached_property
    def variables(self) -> tuple[EnvValue, ...]:
        return tuple(variables_in([self.template, [reference.extra for reference in self.references]]))

    @property
    def include_locations(self) -> list[Location]:
        """Of each entry in a list that takes includes, whichever file it is in."""
        lists = (self.template.get(name) for name in self.kind.includes)
        return [at for items in lists if isinstance(items, LocatedList) for at in items.at]

    @property
    def shared_text(self) -> dict[str, Path]:
        """By key, the files that the prompt starts with."""
        return {part.key: part.start.file for part in self.prompt_parts if part.key}

    def body(self, pins: Mapping[str, Pin]) -> JsonObject:
        """The request that creates this resource."""
        return {key: _render(value, pins) for key, value in self.template.items()}

    def hash(self, pins: Mapping[str, Pin]) -> str:
        return self.bundle.hash if self.bundle else body_hash(self.body(pins))

    def with_suffix(self, suffix: str, written_at: Location, problems: list[Problem]) -> "Resource":
        name, longest = self.name, self.kind.longest_name
        if not suffix or not isinstance(name, str):
            return self
        # A name from a variable stays one, so that it is still never shown.
        name = (
            EnvValue(name.name, name + suffix if name.is_set else None)
            if isinstance(name, EnvValue)
            else name + suffix
        )
        if len(name) > longest:
            message = f'with "{suffix}", the name of {self.key} is over the limit of {longest} characters'
            problems.append(Problem(message, f"shorten either by {len(name) - longest}", written_at))
        bundle = self.bundle and replace(self.bundle, title=name)
        return replace(self, template=with_value(self.template, (self.kind.name_field,), name), bundle=bundle)

    def pinned_to(self, pins: Mapping[str, Pin]) -> "Resource":
        """With ids in place of the references that `pins` has, so that it no longer depends on those."""

        def pinned(site: Site, entry: Json) -> Json:
            return (
                entry.wire(pins[entry.key]) if isinstance(entry, Reference) and entry.key in pins else entry
            )

        return replace(self, template=self.kind.map_entries(self.template, pinned))

    @property
    def uploads(self) -> dict[str, bytes]:
        """A skill's files, under the names that they are sent with."""
        bundle = self.bundle
        return {f"{bundle.folder}/{name}": data for name, data in bundle.files.items()} if bundle else {}

    def pasted_ids(self) -> dict[str, Location]:
        """The ids that the file gives in place of paths."""
        targets = self.kind.targets(self.template)
        return {found: self.locate(site.path) for site, found, _ in targets if kind_of_id(found)}

    def locate(self, path: FieldPath = ()) -> Location:
        return locate(self.template, path) or Location(self.file)


def leaves(value: Json) -> Iterator[Json]:
    if isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from leaves(member)
    else:
        yield value


def variables_in(value: Json) -> list[EnvValue]:
    return [leaf for leaf in leaves(value) if isinstance(leaf, EnvValue)]


def _render(value: Json, pins: Mapping[str, Pin]) -> Json:
    match value:
        case Reference():
            return value.wire(pins[value.key])
        case dict():
            return {key: _render(member, pins) for key, member in value.items()}
        case list():
            return [_render(item, pins) for item in value]
    return value
