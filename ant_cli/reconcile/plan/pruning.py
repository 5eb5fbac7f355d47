"""Which removals are safe. Archiving is final, so each has to be shown to be."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from ant_cli.kinds import AGENT, DEPLOYMENT, SKILL, VAULT, Kind
from ant_cli.problems import Location, Problem
from ant_cli.project.hashing import remote_hash
from ant_cli.project.loader import Project
from ant_cli.project.lockfile import Entry
from ant_cli.project.names import join_names
from ant_cli.project.resources import Pin, leaves
from ant_cli.reconcile.changes import Remove
from ant_cli.reconcile.records import version_of
from ant_cli.reconcile.remote_state import RemoteState
from ant_cli.values import JsonObject, value_at


def removals(
    orphans: Sequence[str],
    project: Project,
    known: RemoteState,
    pins: Mapping[str, Pin],
    origins: Mapping[str, list[str]],
) -> Iterator[Remove]:
    """`origins` gives the orphans that each untracked file may have been."""
    orphaned = set(orphans)
    leaving = {known.entries[key].id for key in orphans}
    staying = {entry.id: key for key, entry in known.entries.items() if key not in orphaned}
    successors = {old: key for key, olds in origins.items() for old in olds}
    users = _users(project, known, pins, leaving)
    location = Location(project.layout.lockfile)
    for key in orphans:
        entry, remote = known.entries[key], known.remotes.get(key)
        if remote is None or remote.body.get("archived_at"):
            yield Remove(key, entry, is_gone=True)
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
        elif not known.force and not _is_as_recorded(entry, remote.body):
            name = remote.body.get(entry.kind.name_field)
            remedy = "check the id against the lockfile's history; --force removes it all the same"
            fault = f'has the id {entry.id} ("{name}"), which is not as it was recorded', remedy
        else:
            yield Remove(key, entry, destroys=_destroys(entry, known))
            continue
        yield Remove(
            key, entry, Problem(f"{key} {fault[0]}", fault[1], location), destroys=_destroys(entry, known)
        )


def _is_as_recorded(entry: Entry, stored: JsonObject) -> bool:
    """A stamp is not enough: most agents are at version 1."""
    if entry.kind is SKILL:
        return entry.version == version_of(SKILL, stored)
    return entry.remote_hash == remote_hash(entry.kind, stored)


def _users(
    project: Project, known: RemoteState, pins: Mapping[str, Pin], leaving: set[str]
) -> dict[str, list[str]]:
    """By id, what will still refer to it once the plan's writes have landed."""
    planned = {pins[key].id for key in project.resources}
    users: dict[str, list[str]] = defaultdict(list)
    for key, resource in project.resources.items():
        for used in _ids_in(resource.kind, resource.body(pins)):
            users[used].append(key)
    for kind, stored in known.pinners:
        if stored["id"] not in planned and stored["id"] not in leaving:
            for used in _ids_in(kind, stored):
                users[used].append(_label(kind, stored, known))
    return users


def _ids_in(kind: Kind, body: JsonObject) -> set[str]:
    return {str(leaf) for site in kind.sites for leaf in leaves(value_at(body, *site.path))}


def _label(kind: Kind, stored: JsonObject, known: RemoteState) -> str:
    return known.keys_by_id.get(stored["id"]) or f'{kind.label} "{stored.get("name")}" ({stored["id"]})'


def _destroys(entry: Entry, known: RemoteState) -> str:
    if entry.kind is VAULT:
        count = known.secret_counts.get(entry.id, 0)
        return f"archiving destroys the vault's secrets, of which it holds {count}" if count else ""
    if entry.kind is AGENT:
        deployments = [
            _label(kind, stored, known)
            for kind, stored in known.pinners
            if kind is DEPLOYMENT and value_at(stored, "agent", "id") == entry.id
        ]
        return (
            f"archiving also archives the agent's deployments: {join_names(deployments)}"
            if deployments
            else ""
        )
    return entry.kind.removal_destroys
