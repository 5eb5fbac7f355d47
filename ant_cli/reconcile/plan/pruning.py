"""Which removals are safe. Archiving is final, so each has to be shown to be."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from ant_cli.kinds import AGENT, DEPLOYMENT, VAULT, Kind
from ant_cli.kinds.remote import Remote
from ant_cli.problems import Location, Problem
from ant_cli.project.loader import Project
from ant_cli.project.lockfile import Entry
from ant_cli.project.names import join_names
from ant_cli.project.resources import Pin
from ant_cli.reconcile.changes import Remove
from ant_cli.reconcile.plan.decide import shared_problem
from ant_cli.reconcile.records import is_as_recorded, with_name_masked
from ant_cli.reconcile.remote_state import RemoteState
from ant_cli.values import JsonObject, value_at


def removals(
    orphans: Sequence[str],
    project: Project,
    known: RemoteState,
    pins: Mapping[str, Pin],
    origins: Mapping[str, list[str]],
    *,
    force: bool,
) -> Iterator[Remove]:
    """`origins` gives the orphans that each untracked file may have been."""
    orphaned = set(orphans)
    leaving = {known.entries[key].id for key in orphans}
    staying = {entry.id: key for key, entry in known.entries.items() if key not in orphaned}
    successors = {old: key for key, olds in origins.items() for old in olds}
    users = _users(project, known, pins, leaving)
    location = Location(project.layout.lockfile)
    for key in orphans:
        entry, remote = known.entries[key], known.live(key)
        if remote is None:
            yield Remove(key, entry, is_gone=True)
            continue
        if entry.id in known.tracked_elsewhere:
            yield Remove(key, entry, shared_problem(key, known, location))
            continue
        if entry.id in staying:
            fault = f"has the same id as {staying[entry.id]}, which is still in use", "delete this entry"
        elif key in project.out_of_reach:
            remedy = "check that folder out; if it really was deleted, create it empty and prune again"
            fault = "is outside the project and its folder is missing, as in a partial checkout", remedy
        elif key in successors:
            remedy = f"to keep the id, apply {successors[key]} or put the old file back and use `ant mv`"
            fault = f"seems to have been renamed to {successors[key]}", remedy
        elif users[entry.id]:
            fault = f"is still used by {join_names(users[entry.id])}", "change or archive those first"
        elif not force and not is_as_recorded(entry, remote):
            remedy = "check the id against the lockfile's history; --force removes it all the same"
            name = with_name_masked(remote, entry).name
            fault = f'has the id {entry.id} ("{name}"), which is not as it was recorded', remedy
        else:
            yield Remove(key, entry, destroys=_destroys(entry, known))
            continue
        yield Remove(
            key, entry, Problem(f"{key} {fault[0]}", fault[1], location), destroys=_destroys(entry, known)
        )


def _users(
    project: Project, known: RemoteState, pins: Mapping[str, Pin], leaving: set[str]
) -> dict[str, list[str]]:
    """By id, what will still refer to it once the plan's writes have landed."""
    planned = {pins[key].id for key in project.resources}
    users: dict[str, list[str]] = defaultdict(list)
    for key, resource in project.resources.items():
        for used in _ids_in(resource.kind, resource.body(pins)):
            users[used].append(key)
    for remote in known.referrers:
        if remote.id not in planned and remote.id not in leaving:
            for used in _ids_in(remote.kind, remote.body):
                users[used].append(_label(remote, known))
    return users


def _ids_in(kind: Kind, body: JsonObject) -> set[str]:
    return {found for _, found, _ in kind.targets(body)}


def _label(remote: Remote, known: RemoteState) -> str:
    return known.keys_by_id.get(remote.id) or f'{remote.kind.label} "{remote.name}" ({remote.id})'


def _destroys(entry: Entry, known: RemoteState) -> str:
    if entry.kind is VAULT:
        count = known.secret_counts.get(entry.id, 0)
        return f"archiving destroys the vault's secrets, of which it holds {count}" if count else ""
    if entry.kind is AGENT:
        deployments = [
            _label(remote, known)
            for remote in known.referrers
            if remote.kind is DEPLOYMENT and value_at(remote.body, "agent", "id") == entry.id
        ]
        return (
            f"archiving also archives the agent's deployments: {join_names(deployments)}"
            if deployments
            else ""
        )
    return entry.kind.removal_destroys
