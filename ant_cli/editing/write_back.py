"""From a changed request back to what its file says: prose, includes, paths and globs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ant_cli.editing.emit import as_prose
from ant_cli.editing.rewrite import same
from ant_cli.kinds.types import Site
from ant_cli.problems import Location, failure
from ant_cli.project.bodies import splice_includes
from ant_cli.project.discover import Files
from ant_cli.project.documents import Document, is_annotation, is_markdown
from ant_cli.project.prompts import own_text
from ant_cli.project.references import by_path, path_to, written_path
from ant_cli.project.resources import Resource
from ant_cli.project.yaml.located import LocatedList
from ant_cli.reconcile.diff.compare import by_name, with_lf
from ant_cli.values import EnvValue, Json, JsonObject, as_list, as_object, value_at


@dataclass(frozen=True)
class Content:
    fields: Json
    # None leaves the text below the frontmatter alone.
    prose: str | None = None


@dataclass(frozen=True)
class _Group:
    """An entry as it is written, and the indexes in the request's list that it stands for."""

    written: Json
    indexes: Sequence[int]


@dataclass(frozen=True)
class WriteBack:
    resource: Resource
    files: Files
    keys_by_id: Mapping[str, str]
    # The request that the file makes, and the one that it should.
    old: JsonObject
    new: JsonObject

    def contents(self) -> dict[Path, Content]:
        """The resource's own file, and each included file that has to change."""
        kind, document = self.resource.kind, self.files.document(self.resource.file)
        changed = [name for name in self.old | self.new if not same(self.old.get(name), self.new.get(name))]
        fields, prose = dict(document.data), None
        contents: dict[Path, Content] = {}
        for name in changed:
            if name in self.new:
                fields[name] = self.new[name]
            else:
                fields.pop(name, None)
            if name in kind.includes and name in self.new:
                fields[name] = self._with_includes(document, name, contents)
        for site in kind.sites:
            if site.path[0] in changed:
                fields = site.with_entries(fields, self._references(document, site))
        if "multiagent" in changed and "callable_agents" in fields:
            fields = _as_preview_roster(fields)
        has_list = "system" in changed and isinstance(document.data.get("system"), list)
        if has_list and (own := own_prompt(self.resource, self.new.get("system"))) is not None:
            fields["system"], prose = document.data["system"], own if is_markdown(document.path) else None
        elif (
            kind.prose and kind.prose.field in changed and _takes_prose(document, kind.prose.field, has_list)
        ):
            value = fields.get(kind.prose.field)
            # Line endings are the file's to choose, and a plan does not count them.
            prose = as_prose(kind, with_lf(value) if type(value) is str else value) or ""
            if prose:
                del fields[kind.prose.field]
        # A name that came from the file's is written first, where people look for it.
        first = {"name": fields["name"]} if "name" in fields and "name" not in document.data else {}
        return {**contents, document.path: Content(_annotations(fields) | first | fields, prose)}

    def _references(self, document: Document, site: Site) -> list[Json]:
        old, new = site.entries(self.old), site.entries(self.new)
        groups = self._reference_groups(document, site)
        sources = _sources(old, new)
        result: list[Json] = []
        index = 0
        while index < len(new):
            group = next((group for group in groups if sources[index] in group.indexes), None)
            size = len(group.indexes) if group else 1
            if group and same(new[index : index + size], [old[position] for position in group.indexes]):
                result.append(group.written)
                index += size
            else:
                result.append(self._spelled(site, new[index], group.written if group and size == 1 else None))
                index += 1
        return result

    def _reference_groups(self, document: Document, site: Site) -> list[_Group]:
        written = value_at(document.data, *site.path)
        if written is None and site.path == ("multiagent", "agents"):
            written = document.data.get("callable_agents")
        linked = value_at(self.resource.template, *site.path)
        if not (isinstance(written, LocatedList) and isinstance(linked, LocatedList)):
            return [] if site.many else [_Group(written, [0])]
        return [
            _Group(entry, [position for position, at in enumerate(linked.at) if at == location])
            for entry, location in written.located()
        ]

    def _spelled(self, site: Site, entry: Json, was: Json) -> Json:
        found = site.target_id(entry)
        if found is None or found not in self.keys_by_id or isinstance(found, EnvValue):
            return entry
        path = path_to(self.keys_by_id[found], self.resource.file, self.files.layout)
        return by_path(site, entry, written_path(site, was) or path, floating=site.is_floating(entry))

    def _with_includes(self, document: Document, name: str, contents: dict[Path, Content]) -> list[Json]:
        """An include stays where its first item is, and its file takes the changes to its items."""
        old, new = as_list(self.old.get(name)), self.new[name]
        sources, written = _sources(old, new), document.data.get(name)
        result, start = [[item] for item in new], 0
        for entry, location in written.located() if isinstance(written, LocatedList) else ():
            items = splice_includes(LocatedList([(entry, location)]), document.path.parent, self.files, [])
            indexes, start = range(start, start + len(items)), start + len(items)
            now = [index for index, source in enumerate(sources) if source in indexes]
            if not (isinstance(entry, str) and now):
                continue
            if now != list(range(now[0], now[-1] + 1)):
                message = f"the server has other `{name}` between those that {entry} supplies"
                raise failure(message, "write its definitions out here, then pull again", location)
            for index in now:
                result[index] = [entry] if index == now[0] else []
            homes = dict(zip(indexes, (at.file for at in items.at), strict=True))
            for path in dict.fromkeys(homes.values()):
                held = [new[index] for index in now if homes[sources[index]] == path]
                contents.update(self._included(path, held, location))
        return [entry for entries in result for entry in entries]

    def _included(self, path: Path, items: list[Json], included_at: Location) -> dict[Path, Content]:
        data = self.files.document(path).data
        if not items:
            message = f"the server has nothing of {path.name}, which this glob matches"
            raise failure(message, "name the other files one by one, then pull again", included_at)
        wanted = _annotated_like(data, items) if isinstance(data, list) else _annotations(data) | items[0]
        return {} if same(data, wanted) else {path: Content(wanted)}


def own_prompt(resource: Resource, prompt: Json) -> str | None:
    """The text to put below a list of shared parts, or None if no text would give that prompt."""
    own = own_text(resource.prompt_parts, prompt)
    return None if own and not is_markdown(resource.file) else own


def _takes_prose(document: Document, field: str, replaces_list: bool) -> bool:
    return is_markdown(document.path) and (replaces_list or field not in document.data)


def _annotations(fields: JsonObject) -> JsonObject:
    return {key: value for key, value in fields.items() if is_annotation(key)}


def _annotated_like(written: list[Json], items: list[Json]) -> list[Json]:
    """The items, with the `$` keys that the file has and the server never saw."""
    sources = _sources(written, items)
    annotated = [
        item if source < 0 else _annotations(written[source]) | item
        for item, source in zip(items, sources, strict=True)
    ]
    for position, entry in enumerate(written):
        if entry == _annotations(entry):
            annotated.insert(position, entry)
    return annotated


def _sources(old: list[Json], new: list[Json]) -> list[int]:
    """For each new element, the index of the old one with its name, or -1."""
    indexes = {name: position for position, name in enumerate(by_name(old))}
    return [indexes.get(name, -1) for name in by_name(new)]


def _as_preview_roster(fields: JsonObject) -> JsonObject:
    """`callable_agents` stays for as long as it can say what the server has."""
    block = as_object(fields.get("multiagent"))
    if block.get("type") == "coordinator":
        return {key: value for key, value in fields.items() if key != "multiagent"} | {
            "callable_agents": block["agents"]
        }
    return {key: value for key, value in fields.items() if key != "callable_agents"}
