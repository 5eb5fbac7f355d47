"""What to do about one resource, given its file, its lock entry and the server's copy."""

from collections.abc import Mapping
from dataclasses import replace

from ant_cli.kinds.remote import Remote
from ant_cli.problems import Location, Problem, Severity
from ant_cli.project.lockfile import Entry
from ant_cli.project.resources import Pin, Resource
from ant_cli.reconcile.changes import Create, Tracking, Unchanged, Update
from ant_cli.reconcile.content import content_of
from ant_cli.reconcile.records import has_drifted
from ant_cli.reconcile.remote_state import RemoteState


def decide(
    resource: Resource, known: RemoteState, pins: Mapping[str, Pin], *, force: bool
) -> Create | Update | Unchanged:
    entry, remote = known.entries.get(resource.key), known.remotes.get(resource.key)
    if entry is None:
        return Create(resource)
    if entry.kind is not resource.kind:
        message = (
            f"this file was applied as {entry.kind.with_article} and is now {resource.kind.with_article}"
        )
        remedy = "give the new resource a file name of its own; --prune then removes the old one"
        return Create(resource, blocked=Problem(message, remedy, resource.locate()))
    if remote is None or not remote.is_live:
        because = f"{entry.id} {'was archived' if remote else 'does not exist'} on the server"
        remedy = "run with --force to create it again under a new id, or delete the file and use --prune"
        return Create(resource, because, None if force else Problem(because, remedy, resource.locate()))

    drifted = has_drifted(entry, remote)
    repins = [key for key in resource.dependencies if pins[key] != known.recorded_pins.get(key)]
    tracking = Tracking(resource, entry, remote, pins, repins, known.keys_by_id, drifted, force)
    decision = content_of(resource.kind).decide(tracking)
    if entry.id in known.tracked_elsewhere:
        shared = shared_problem(resource.key, known, resource.locate())
        if isinstance(decision, Update):
            return replace(decision, blocked=shared)
        return replace(decision, warnings=[*decision.warnings, replace(shared, severity=Severity.WARNING)])
    if isinstance(decision, Update) and drifted and not decision.blocked and not force:
        return replace(decision, blocked=_drift_problem(resource, entry, remote))
    if isinstance(decision, Update) and resource.key in known.reverted:
        return replace(decision, rolls_back=known.recorded_later[resource.key])
    return decision


def shared_problem(key: str, known: RemoteState, location: Location) -> Problem:
    resource_id = known.entries[key].id
    return Problem(
        f"{key} is tracked by {known.tracked_elsewhere[resource_id]} too, so {resource_id} is not this"
        " lockfile's to change",
        "if this lockfile began as a copy of that one, delete the copy, and an apply creates its own"
        " resources; otherwise delete this entry from it",
        location,
    )


def behind_problem(resource: Resource, remote: Remote) -> Problem:
    return Problem(
        f"the server's copy of {remote.id} is older than the lockfile's, as it can be just after a write",
        "try again in a moment; if the server really went back, `ant apply --force` writes the file again",
        resource.locate(),
    )


def _drift_problem(resource: Resource, entry: Entry, remote: Remote) -> Problem:
    if remote.is_behind:
        return behind_problem(resource, remote)
    version = remote.version
    when = f"version {entry.version} is now {version}" if version else f"at {remote.body.get('updated_at')}"
    return Problem(
        f"the lockfile may be out of date, or {entry.id} was changed on the server since the last apply"
        f" ({when})",
        "get the newest lockfile, and after a revert git's whole history; failing that,"
        " `ant pull` brings the server's change into the file, and --force overwrites it",
        resource.locate(),
    )
