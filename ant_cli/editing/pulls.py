"""The edits and lock entries that bring what was changed on the server into the files."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from ant_cli.editing.changes import Changes, FileChange, project_files, read_source
from ant_cli.editing.imports import keys_with_files
from ant_cli.editing.merge import Merger, agree, three_way, without_texts
from ant_cli.editing.rewrite import same
from ant_cli.editing.skill_files import bundle_for, bundle_of
from ant_cli.editing.write_back import Content, WriteBack, own_prompt
from ant_cli.kinds import AGENT
from ant_cli.kinds.remote import Remote
from ant_cli.kinds.types import VERBATIM, Site
from ant_cli.problems import Failure, Location, Problem, collecting, failure, warning
from ant_cli.project.discover import Files
from ant_cli.project.documents import parse_document
from ant_cli.project.hashing import body_hash, remote_hash
from ant_cli.project.layout import Layout
from ant_cli.project.loader import file_resource
from ant_cli.project.lockfile import Entry
from ant_cli.project.names import join_names
from ant_cli.project.prompts import changed_parts, with_own_text
from ant_cli.project.resources import Pin, Resource, leaves
from ant_cli.project.text_files import decode
from ant_cli.reconcile.content import has_hash
from ant_cli.reconcile.content.files import bundle_in, skill_edits, with_endings_of
from ant_cli.reconcile.diff.compare import Edit, compare
from ant_cli.reconcile.diff.defaults import full_settings, known_part
from ant_cli.reconcile.diff.masking import Concealer
from ant_cli.reconcile.records import entry_for
from ant_cli.redaction import SHORTEST_SECRET, mask_text, secrets_in
from ant_cli.values import EnvValue, Json, JsonObject, as_object, format_path


@dataclass(frozen=True)
class Conflict:
    """Edits by heading. Only a kind with versions lets the two sides be told apart."""

    resource: Resource
    sides: Mapping[str, Sequence[Edit]]
    message: str = "changed both here and on the server since the last apply"
    remedy: str = "`ant pull --force` takes the server's values; `ant apply --force` overwrites them"


@dataclass(frozen=True)
class Drift:
    resource: Resource
    entry: Entry
    stored: Remote
    # The version that was last applied, if the server keeps it.
    applied: Remote | None
    # As recorded, by key.
    pins: Mapping[str, Pin]

    @cached_property
    def body(self) -> JsonObject:
        return self.resource.body(self.pins)

    @cached_property
    def ours(self) -> JsonObject:
        return full_settings(self.resource.kind, self.body, self.entry.id)

    @cached_property
    def theirs(self) -> JsonObject:
        return self._with_our_pins(self.stored)

    @cached_property
    def base(self) -> JsonObject | None:
        return self._with_our_pins(self.applied) if self.applied else None

    @cached_property
    def wanted(self) -> JsonObject:
        """The settings that the file should give."""
        if not self.base:
            return self.theirs
        return as_object(three_way(self.resource.kind.settings, self.base, self.ours, self.theirs))

    @property
    def file_changed_too(self) -> bool:
        # A dependency that was pulled or applied since has moved its recorded pin, which is no edit.
        pinnings = (self.pins, self.pins_in(self.applied or self.stored, self.resource))
        if any(has_hash(self.resource, pins, self.entry.hash) for pins in pinnings):
            return False
        return self.base is None or bool(self._edits(self.base, self.ours))

    def pins_in(self, stored: Remote, resource: Resource) -> dict[str, Pin]:
        """The pins of `resource`'s dependencies, at the versions that `stored` has."""
        versions = {found: version for _, found, version in resource.kind.targets(stored.body)}
        pins = {key: self.pins[key] for key in resource.dependencies}
        return {key: Pin(pin.id, versions.get(pin.id, pin.version)) for key, pin in pins.items()}

    def equals_server(self, body: JsonObject) -> bool:
        kind = self.resource.kind
        edits = compare(kind, full_settings(kind, body, self.entry.id), self.theirs, {})
        return all(edit.unset for edit in edits)

    def conflict(self, variables: Sequence[EnvValue]) -> Conflict:
        if self.base is None:
            edits = self._edits(self.theirs, self.ours)
            sides = {
                "in the file → on the server": [replace(e, before=e.after, after=e.before) for e in edits]
            }
        else:
            theirs = known_part(self.resource.kind.settings, self.theirs)
            sides = {
                "changed in the file": self._edits(self.base, self.ours),
                "changed on the server": self._edits(self.base, theirs),
            }
        concealer = self.concealer(variables)
        return Conflict(self.resource, {heading: concealer.edits(edits) for heading, edits in sides.items()})

    def concealer(self, variables: Sequence[EnvValue]) -> Concealer:
        return replace(
            Concealer.of(self.resource, self.entry, self.ours, self.theirs, self.base or {}),
            variables=variables,
        )

    def former_secrets(self, variables: Sequence[EnvValue]) -> set[str]:
        """What the last apply may have sent from a variable, and the file no longer does."""
        sent = self.base or (self.theirs if self.file_changed_too else {})
        return replace(self.concealer(variables), versions=[sent]).hidden

    def _edits(self, before: JsonObject, after: JsonObject) -> list[Edit]:
        return [edit for edit in compare(self.resource.kind, after, before, {}) if edit.unset is None]

    def _with_our_pins(self, stored: Remote) -> JsonObject:
        """A path follows its file, so the version that the server pins for one is apply's to move."""
        kind = self.resource.kind
        managed = {pin.id: pin.version for pin in self.pins.values()}
        by_path = {self.pins[reference.key].id for reference in self.resource.references}

        def repinned(site: Site, entry: Json) -> Json:
            found = site.target_id(entry)
            if found is None or not site.form.versioned:
                return entry
            mine = next((e for e in site.entries(self.body) if site.target_id(e) == found), None)
            if mine and (found in by_path or (site.is_floating(mine) and site.target == AGENT.name)):
                return {**entry, "version": mine.get("version")}
            is_as_written = mine and mine.get("version") == entry.get("version")
            if found in managed and not (is_as_written or site.is_floating(entry)):
                return {**entry, "version": managed[found]}
            return entry

        return kind.map_entries(full_settings(kind, stored.body, self.entry.id), repinned)


class Pull:
    """The changes that take in these drifts. Nothing may be written while there are conflicts or problems."""

    def __init__(
        self,
        layout: Layout,
        entries: Mapping[str, Entry],
        drifts: Sequence[Drift],
        variables: Sequence[EnvValue],
        *,
        force: bool,
    ) -> None:
        self.changes = Changes()
        self.conflicts: list[Conflict] = []
        self.problems: list[Problem] = []
        self._layout, self._variables, self._force = layout, variables, force
        self._files = Files(layout)
        self._keys_by_id = keys_with_files(layout, entries)
        self._contents: dict[Path, Content] = {}
        # Each file's drift, and the request that it should make afterwards.
        self._intended: dict[Path, tuple[Drift, JsonObject]] = {}
        for drift in drifts:
            with collecting(self.problems):
                (self._take_skill if drift.resource.kind.is_upload else self._take)(drift)
        if not (self.problems or self.conflicts):
            self._finish()

    def _take(self, drift: Drift) -> None:
        resource, merger = drift.resource, Merger(self._variables)
        body = merger.body(resource.kind.settings, drift.body, drift.ours, drift.wanted)
        if not self._force and not same(body, drift.body) and drift.file_changed_too:
            self.conflicts.append(drift.conflict(self._variables))
            return
        if resource.shared_text and not same(body.get("system"), drift.body.get("system")):
            if (own := own_prompt(resource, body.get("system"))) is not None:
                # No file can hold the white space that an edit in the Console leaves around the text.
                body = body | {"system": with_own_text(resource.prompt_parts, own)}
            elif not self._force:
                self.conflicts.append(_in_shared_text(drift.conflict(self._variables), body.get("system")))
                return
        for path, variable in merger.held:
            message = f"the server's `{format_path(path)}` no longer matches the variable {variable.name}"
            if not self._force:
                remedy = f"update {variable.name}, or make that edit by hand; --force pulls only the rest"
                raise failure(message, remedy, resource.locate(path))
            self.changes.notes.append(warning(message, "the next apply sends it", resource.locate(path)))
        if (safe := without_texts(body, drift.former_secrets(self._variables), drift.body)) != body:
            message = "the server has a value that may have come from `!env`, so it was not pulled"
            remedy = "to keep it, write it by hand; otherwise the next apply replaces it"
            self.changes.notes.append(warning(message, remedy, resource.locate()))
            body = as_object(safe)
        self._refuse_secrets(resource, drift.body, body)
        self._intended[resource.file] = drift, body
        # Two agents may include one file. If they want different things of it, `_finish` finds out.
        self._contents |= WriteBack(resource, self._files, self._keys_by_id, drift.body, body).contents()

    def _take_skill(self, drift: Drift) -> None:
        resource, folder = drift.resource, drift.resource.file.parent
        ours, theirs = dict(bundle_in(resource).files), bundle_for(folder, drift.stored)
        base = bundle_for(folder, drift.applied).files if drift.applied and drift.applied.files else ours
        wanted = three_way(VERBATIM, with_endings_of(ours, base), ours, with_endings_of(ours, theirs.files))
        if not self._force and wanted != ours and not has_hash(resource, {}, drift.entry.hash):
            sides = {
                "changed in the folder": skill_edits(base, ours),
                "changed on the server": skill_edits(base, theirs.files),
            }
            self.conflicts.append(Conflict(resource, sides))
            return
        # Refuses a result that could not be loaded.
        bundle_of(folder, wanted)
        for name in sorted(ours | wanted):
            if ours.get(name) != wanted.get(name):
                _refuse_links(folder, folder / name)
                self.changes.files.append(FileChange(folder / name, ours.get(name), wanted.get(name)))
        self.changes.entries[resource.key] = entry_for(drift.stored, theirs.hash, drift.entry)

    def _finish(self) -> None:
        """Splices the texts, and checks them by loading every file that they bear on."""
        edits = [
            change
            for path, content in self._contents.items()
            for change in read_source(path).holding(content.fields, content.prose)
        ]
        self.changes.files.extend(edits)
        texts = {edit.path: decode(edit.after or b"", edit.path) for edit in edits}
        edited = Files(self._layout, lambda text, path: parse_document(texts.get(path, text), path))
        environ = {variable.name: str(variable) for variable in self._variables if variable.is_set}
        self.problems.extend(self._other_includers(self._contents.keys() - self._intended.keys()))
        for path, (drift, intended) in self._intended.items():
            # What cannot be resolved is left out, since it does not bear on an edit to something else.
            resource, own_id = file_resource(path, edited, environ, problems=[]), drift.entry.id
            kind, body = resource.kind, resource.body(drift.pins)
            if not agree(kind.settings, *(full_settings(kind, side, own_id) for side in (body, intended))):
                message = "with the edits, this file would not give the server's values"
                remedy = "if it includes a file that others do too, write those definitions out here"
                self.problems.append(Problem(message, remedy, Location(path)))
            # With the server's own pins, so that one which is behind its file shows as a change. A file
            # that keeps edits of its own gets a hash that it does not have, so that they do too.
            file_hash = resource.hash(drift.pins_in(drift.stored, resource))
            if not drift.equals_server(body):
                file_hash = body_hash([remote_hash(kind, drift.stored.body)])
            self.changes.entries[resource.key] = entry_for(drift.stored, file_hash, drift.entry)

    def _other_includers(self, included: set[Path]) -> Iterator[Problem]:
        """The files that would change with an include, although they did not drift."""
        for path in project_files(self._layout) if included else ():
            try:
                other = file_resource(path, self._files, {}, problems=[])
            except Failure:
                continue
            locations = () if path in self._intended else other.include_locations
            for shared in {at.file: at for at in locations if at.file in included}.values():
                yield Problem(
                    f"this would have to change, but {other.key} includes it too and is not changing with it",
                    "give the agent that drifted its own copy of these definitions, then pull again",
                    shared,
                )

    def _refuse_secrets(self, resource: Resource, old: JsonObject, new: JsonObject) -> None:
        for name, value in new.items():
            if self._secrets(value) - self._secrets(old.get(name)):
                raise failure(
                    f"the server's `{name}` now holds a variable's value, or what looks like a secret",
                    "make that edit by hand, with `!env NAME` for a secret, then pull again",
                    resource.locate((name,)),
                )

    def _secrets(self, value: Json) -> set[str]:
        texts = [leaf for leaf in leaves(value) if type(leaf) is str]
        return {
            *(secret for secret in secrets_in(value) if type(secret) is str),
            *(word for text in texts for word in text.split() if mask_text(word) != word),
            *(v for v in self._variables if len(v) >= SHORTEST_SECRET and any(v in text for text in texts)),
        }


def _in_shared_text(conflict: Conflict, prompt: Json) -> Conflict:
    resource = conflict.resource
    keys = join_names(changed_parts(resource.prompt_parts, prompt) or resource.shared_text)
    return replace(
        conflict,
        sides={heading: edits for heading, edits in conflict.sides.items() if edits},
        message=f"the server's prompt no longer fits the shared text of {keys}",
        remedy="make that edit there by hand and apply it; `ant pull --force` gives this agent the whole"
        " prompt in place of its list, and `ant apply --force` overwrites the server's",
    )


def _refuse_links(folder: Path, path: Path) -> None:
    """A write through a symlink would land outside the skill."""
    for step in (path, *path.parents):
        if step != folder and step.is_relative_to(folder) and step.is_symlink():
            remedy = "replace the link with a real file or folder, then pull again"
            raise failure("the server's copy has a file where this symlink is", remedy, Location(step))
