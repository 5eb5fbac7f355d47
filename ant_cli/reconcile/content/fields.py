"""The content of every kind but a skill: JSON fields, which the server fills in and keeps."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

from ant_cli.kinds import AGENT, Kind
from ant_cli.kinds.remote import Remote
from ant_cli.kinds.types import Unset
from ant_cli.problems import Problem, warning
from ant_cli.project.hashing import body_hash
from ant_cli.project.resources import Pin, Resource
from ant_cli.reconcile.changes import Tracking, Unchanged, Update
from ant_cli.reconcile.diff.compare import Edit, compare, same_scalar, update_body
from ant_cli.reconcile.diff.defaults import full_settings, known_part
from ant_cli.reconcile.diff.masking import Concealer
from ant_cli.reconcile.diff.widening import Settings, widenings
from ant_cli.redaction import conceal
from ant_cli.values import (
    FieldPath,
    Json,
    JsonObject,
    as_object,
    format_path,
    holds,
    is_empty,
    map_text,
    value_at,
)


def hashes(resource: Resource, pins: Mapping[str, Pin]) -> Iterator[str]:
    prose, body = resource.kind.prose, resource.body(pins)
    yield body_hash(body)
    # On Windows, the official tool hashes prose with its CRLFs.
    if prose and prose.field in body:
        yield body_hash(body | {prose.field: map_text(body[prose.field], lambda t: t.replace("\n", "\r\n"))})


def fingerprint(resource: Resource, pins: Mapping[str, Pin], own_id: str = "") -> str:
    return _fingerprint(resource.kind, resource.body(pins), own_id)


def remote_fingerprint(remote: Remote) -> str:
    return _fingerprint(remote.kind, remote.body, remote.id)


def _fingerprint(kind: Kind, body: JsonObject, own_id: str) -> str:
    """Of only what both a request and its response are sure to hold."""
    settings = full_settings(kind, body, own_id) | {kind.name_field: None, "type": None}
    kept = known_part(kind.settings, settings, lambda member, part: not (member.unset or is_empty(part)))
    return body_hash(map_text(kept, lambda text: text.replace("\r\n", "\n")))


def decide(tracking: Tracking) -> Update | Unchanged:
    return _Comparison(tracking).decide(tracking.drifted)


class _Comparison:
    def __init__(self, tracking: Tracking) -> None:
        resource, entry, remote, pins = tracking.resource, tracking.entry, tracking.remote, tracking.pins
        self._resource, self._entry, self._remote, self._tracking = resource, entry, remote, tracking
        self._body = resource.body(pins)
        self._wanted = full_settings(resource.kind, self._body, entry.id)
        self._stored = full_settings(resource.kind, remote.body, entry.id)
        floating = (pins[reference.key] for reference in resource.references if reference.floating)
        self._findings = compare(
            resource.kind, self._wanted, self._stored, {p.id: p.version for p in floating}
        )
        self._certain = [edit for edit in self._findings if edit.unset is None]

    def decide(self, drifted: bool) -> Update | Unchanged:
        if not drifted and not self._tracking.repins and self._file_is_as_applied():
            left_behind = [edit for edit in self._certain if not _states(self._body, edit.path)]
            if left_behind and self._tracking.force:
                return self._update(self._certain, stays=(), drifted=False)
            return Unchanged(
                self._resource, self._remote, True, list(self._left_behind_warnings(left_behind))
            )

        # What cannot be compared matters only if the file changed in a way that the edits do not explain.
        undone = reduce(lambda body, edit: edit.undo(body), reversed(self._certain), self._body)
        doubts = [] if self._was_applied(undone) else [edit for edit in self._findings if edit.unset]
        stays = [edit for edit in doubts if edit.unset is Unset.KEPT and self._was_written(undone, edit)]
        edits = self._certain + [edit for edit in doubts if edit.unset is not Unset.KEPT]
        if edits or drifted:
            return self._update(edits, stays, drifted)
        warnings = [warning(*explain_stay(edit), self._resource.locate(edit.path)) for edit in stays]
        return Unchanged(self._resource, self._remote, self._file_is_as_applied(), warnings, stays)

    def _update(self, edits: Sequence[Edit], stays: Sequence[Edit], drifted: bool) -> Update:
        kind, stored = self._resource.kind, self._remote.body
        request = update_body(self._body, self._wanted, self._certain)
        concealer = Concealer.of(self._resource, self._entry, self._stored, self._wanted)
        blocked = fixed_setting_problem(self._resource, self._wanted, self._stored)
        if kind.version_field:
            # The update is then refused if someone else writes after our read.
            request[kind.version_field] = stored.get(kind.version_field)
            if not self._remote.version:
                message = "the server reports no version, so an update could overwrite someone else's"
                blocked = Problem(message, "check the base URL", self._resource.locate())
        widens = widenings(
            kind, Settings(self._stored, self._wanted, self._body, self._tracking.names, concealer)
        )
        edits = concealer.edits(edits)
        return Update(
            self._resource,
            self._remote,
            request,
            edits,
            self._tracking.repins,
            drifted,
            stays,
            widens,
            blocked,
        )

    def _file_is_as_applied(self) -> bool:
        if body_hash(self._body) == self._entry.hash:
            return True
        # The official tool hashes prose with its CRLFs, and the server has the text as it was sent.
        prose = self._resource.kind.prose
        if prose is None or any(edit.steps[0] == prose.field for edit in self._certain):
            return False
        return body_hash(self._with_stored_text(self._body)) == self._entry.hash

    def _was_applied(self, body: JsonObject) -> bool:
        return self._entry.hash in (body_hash(body), body_hash(self._with_stored_text(body)))

    def _was_written(self, undone: JsonObject, kept: Edit) -> bool:
        """Whether a value that the server keeps came from the file, and not from the server's own choice."""
        top, name = str(kept.path[0]), str(kept.path[-1])
        setting = self._resource.kind.settings.members[top]
        if kept.before not in setting.members.get(name, setting).usual:
            return True
        holder = undone[top] if isinstance(undone[top], dict) else {setting.shorthand: undone[top]}
        spellings = (kept.before, kept.before["type"])
        return any(self._was_applied(undone | {top: {**holder, name: value}}) for value in spellings)

    def _with_stored_text(self, body: JsonObject) -> JsonObject:
        prose = self._resource.kind.prose
        return (
            body | {prose.field: self._remote.body.get(prose.field)}
            if prose and prose.field in body
            else body
        )

    def _left_behind_warnings(self, edits: Sequence[Edit]) -> Iterator[Problem]:
        if edits:
            labels = ", ".join(dict.fromkeys(format_path(edit.path) for edit in edits))
            yield warning(
                f"the server still has a setting that this file no longer gives: {labels}",
                "--force resets it, as will the next edit to the file; to keep it, write it in the file",
                self._resource.locate(edits[0].path),
            )


def explain_stay(edit: Edit) -> tuple[str, str]:
    value = edit.before.get("type") if isinstance(edit.before, dict) else edit.before
    why = "the file sets none, and an update cannot ask for the default"
    return f"{format_path(edit.path)} stays {value}: {why}", "to change it, write the value that you want"


def _states(body: Json, path: FieldPath) -> bool:
    for step in path:
        if not holds(body, step):
            return False
        body = body[step]
    return body is not None


def fixed_setting_problem(resource: Resource, wanted: JsonObject, stored: JsonObject) -> Problem | None:
    for path in resource.kind.fixed:
        before, after = value_at(stored, *path), value_at(wanted, *path)
        if before and after and not same_scalar(before, after):
            return Problem(
                f"the API cannot change the `{format_path(path)}` of {resource.kind.with_article}"
                f" (from {before} to {conceal(after, resource.variables)})",
                "put it back, or move this to a new path to create it afresh, and --prune the old one",
                resource.locate(path),
            )
    return None


@dataclass(frozen=True)
class Revision:
    agent_id: str
    versions: tuple[int, int]
    edits: Sequence[Edit]
    widenings: list[str]


def stored_settings(agent: JsonObject) -> JsonObject:
    return as_object(known_part(AGENT.settings, full_settings(AGENT, agent, agent["id"])))


def between(old: JsonObject, new: JsonObject, names: Mapping[str, str], concealer: Concealer) -> Revision:
    before, after = stored_settings(old), stored_settings(new)
    edits = [edit for edit in compare(AGENT, after, before, {}) if edit.unset is not Unset.KEPT]
    return Revision(
        new["id"],
        (old["version"], new["version"]),
        concealer.edits(edits),
        widenings(AGENT, Settings(before, after, new, names, concealer)),
    )
