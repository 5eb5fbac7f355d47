"""What to do about one resource, given its file, its lock entry and the server's copy."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce

from ant_cli.kinds.types import Unset
from ant_cli.problems import Problem, warning
from ant_cli.project.hashing import body_hash
from ant_cli.project.lockfile import Entry
from ant_cli.project.resources import Bundle, Pin, Resource
from ant_cli.reconcile.changes import Create, Remote, Unchanged, Update
from ant_cli.reconcile.diff.compare import Edit, compare, same_scalar, skill_edits
from ant_cli.reconcile.diff.defaults import full_settings
from ant_cli.reconcile.diff.masking import masked_edits
from ant_cli.reconcile.diff.widening import Settings, widenings
from ant_cli.reconcile.plan.update_body import update_body
from ant_cli.reconcile.records import has_drifted, version_of
from ant_cli.reconcile.remote_state import RemoteState
from ant_cli.redaction import conceal
from ant_cli.values import FieldPath, Json, JsonObject, format_path, holds, value_at


def decide(resource: Resource, known: RemoteState, pins: Mapping[str, Pin]) -> Create | Update | Unchanged:
    entry, remote = known.entries.get(resource.key), known.remotes.get(resource.key)
    if entry is None:
        return Create(resource)
    if entry.kind is not resource.kind:
        message = (
            f"this file was applied as {entry.kind.with_article} and is now {resource.kind.with_article}"
        )
        remedy = "give the new resource a file name of its own; --prune then removes the old one"
        return Create(resource, blocked=Problem(message, remedy, resource.locate()))
    if remote is None or remote.body.get("archived_at"):
        because = f"{entry.id} {'was archived' if remote else 'does not exist'} on the server"
        remedy = "run with --force to create it again under a new id, or delete the file and use --prune"
        return Create(resource, because, None if known.force else Problem(because, remedy, resource.locate()))

    drifted = has_drifted(entry, remote.body)
    if resource.bundle:
        decision = _decide_skill(resource, resource.bundle, entry, remote, drifted)
    else:
        decision = _Tracked(resource, entry, remote, known, pins).decide(drifted)
    if isinstance(decision, Update) and drifted and not decision.blocked and not known.force:
        return replace(decision, blocked=_drift_problem(resource, entry, remote))
    return decision


def _decide_skill(
    resource: Resource, bundle: Bundle, entry: Entry, remote: Remote, drifted: bool
) -> Update | Unchanged:
    if bundle.hash == entry.hash and not drifted:
        return Unchanged(resource, remote)
    edits = skill_edits(remote.files, bundle.files) if remote.files is not None else []
    blocked = _fixed_setting_problem(resource, resource.template, remote.body)
    return Update(resource, remote, {}, edits, drifted=drifted, blocked=blocked)


class _Tracked:
    """A resource, other than a skill, that both the lockfile and the server have."""

    def __init__(
        self, resource: Resource, entry: Entry, remote: Remote, known: RemoteState, pins: Mapping[str, Pin]
    ) -> None:
        self._resource, self._entry, self._remote, self._known = resource, entry, remote, known
        self._body = resource.body(pins)
        self._wanted = full_settings(resource.kind, self._body, entry.id)
        self._stored = full_settings(resource.kind, remote.body, entry.id)
        floating = (pins[reference.key] for reference in resource.references if reference.floating)
        self._findings = compare(
            resource.kind, self._wanted, self._stored, {p.id: p.version for p in floating}
        )
        self._certain = [edit for edit in self._findings if edit.unset is None]
        self._moved = [key for key in resource.dependencies if pins[key] != known.recorded_pins.get(key)]

    def decide(self, drifted: bool) -> Update | Unchanged:
        if not drifted and not self._moved and self._file_is_as_applied():
            left_behind = [edit for edit in self._certain if not _states(self._body, edit.path)]
            if left_behind and self._known.force:
                return self._update(self._certain, stays=(), drifted=False)
            return Unchanged(self._resource, self._remote, list(self._left_behind_warnings(left_behind)))

        # What cannot be compared matters only if the file changed in a way that the edits do not explain.
        doubts = [] if self._edits_explain_the_hash() else [e for e in self._findings if e.unset]
        stays = [edit for edit in doubts if edit.unset is Unset.KEPT]
        edits = self._certain + [edit for edit in doubts if edit.unset is not Unset.KEPT]
        if edits or drifted:
            return self._update(edits, stays, drifted)
        warnings = [warning(*explain_stay(edit), self._resource.locate(edit.path)) for edit in stays]
        return Unchanged(self._resource, self._remote, warnings)

    def _update(self, edits: Sequence[Edit], stays: Sequence[Edit], drifted: bool) -> Update:
        kind, stored = self._resource.kind, self._remote.body
        request = update_body(self._body, self._wanted, self._certain)
        variables = self._resource.variables
        shown_stored, shown_wanted = conceal(self._stored, variables), conceal(self._wanted, variables)
        blocked = _fixed_setting_problem(self._resource, self._wanted, self._stored)
        if kind.version_field:
            # The update is then refused if someone else writes after our read.
            request[kind.version_field] = stored.get(kind.version_field)
            if not version_of(kind, stored):
                message = "the server reports no version, so an update could overwrite someone else's"
                blocked = Problem(message, "check the base URL", self._resource.locate())
        widens = widenings(kind, Settings(shown_stored, shown_wanted, self._body, self._known.keys_by_id))
        edits = masked_edits(edits, self._wanted, variables)
        return Update(
            self._resource, self._remote, request, edits, self._moved, drifted, stays, widens, blocked
        )

    def _file_is_as_applied(self) -> bool:
        if body_hash(self._body) == self._entry.hash:
            return True
        # The official tool hashes prose with its CRLFs, and the server has the text as it was sent.
        prose = self._resource.kind.prose
        if prose is None or any(edit.steps[0] == prose.field for edit in self._certain):
            return False
        return body_hash(self._with_stored_text(self._body)) == self._entry.hash

    def _edits_explain_the_hash(self) -> bool:
        """Whether undoing the edits gives the body that was last applied, so that nothing else changed."""
        body = reduce(lambda body, edit: edit.undo(body), reversed(self._certain), self._body)
        return self._entry.hash in (body_hash(body), body_hash(self._with_stored_text(body)))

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


def _fixed_setting_problem(resource: Resource, wanted: JsonObject, stored: JsonObject) -> Problem | None:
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


def _drift_problem(resource: Resource, entry: Entry, remote: Remote) -> Problem:
    version = version_of(entry.kind, remote.body)
    when = f"version {entry.version} is now {version}" if version else f"at {remote.body.get('updated_at')}"
    return Problem(
        f"{entry.id} was changed on the server since the last apply ({when})",
        "`ant pull` brings that change into the file; --force overwrites it",
        resource.locate(),
    )
