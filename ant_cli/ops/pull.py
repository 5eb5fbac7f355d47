"""Pulling: load, read, work out the edits, show them, write."""

import asyncio
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ant_cli.api.client import Api
from ant_cli.api.errors import explained
from ant_cli.api.resources import endpoint
from ant_cli.editing.changes import Changes
from ant_cli.editing.pulls import Drift, Pull
from ant_cli.ops.checkout import Checkout
from ant_cli.ops.file_changes import check_may_edit, write_changes
from ant_cli.problems import Failure, Problem, failure, warning
from ant_cli.project.discover import expand, is_glob, skill_folder
from ant_cli.project.layout import is_url
from ant_cli.project.loader import Project
from ant_cli.project.lockfile import Lockfile
from ant_cli.project.names import find_key
from ant_cli.project.resources import Pin, Resource
from ant_cli.reconcile.plan.decide import behind_problem
from ant_cli.reconcile.read.survey import survey
from ant_cli.reconcile.records import has_drifted
from ant_cli.reconcile.remote_state import RemoteState


@dataclass(frozen=True)
class Pulled:
    changes: Changes
    resources: int
    # What the edits may hold, and must not show.
    secrets: Sequence[str]


async def pull(checkout: Checkout, paths: Sequence[str], *, force: bool, dry_run: bool) -> Pulled | None:
    """None if nothing was changed on the server. Each `Conflict` is an event before it is a failure."""
    check_may_edit(checkout, "pull", from_server=True)
    project, lock = checkout.load(()), checkout.lock
    if not lock.entries:
        raise failure("nothing is tracked, so there is nothing to pull", "`ant import` writes new files")
    keys = {key for text in paths for key in _named_keys(text, project, lock)} if paths else lock.entries
    chosen = {key: resource for key, resource in project.resources.items() if key in keys}

    with explained("read the versions that were last applied"):
        api = checkout.api
        found = await survey(api, replace(project, resources=chosen), lock, force=False)
        checkout.warn(*found.warnings)
        drifts = await _read_drifts(api, _drifted(chosen, found.known, checkout), project, found.known)
    if not drifts:
        return None

    variables = [variable for resource in project.resources.values() for variable in resource.variables]
    planned = Pull(checkout.layout, lock.entries, drifts, variables, force=force)
    _stop_at_obstacles(checkout, planned)
    if not dry_run:
        write_changes(checkout, planned.changes, found.origin)
    # With --force, the server's value of a line that was deleted here comes back.
    lost = (value for d in drifts for value in d.concealer(variables).hidden)
    return Pulled(planned.changes, len(drifts), [*variables, *lost])


def _named_keys(text: str, project: Project, lock: Lockfile) -> list[str]:
    layout, cwd = project.layout, project.layout.cwd
    if is_url(text) or not (is_glob(cwd, text) or os.path.isdir(cwd / text)):
        keys = [find_key(text, layout, lock.entries)]
    else:
        tops = [skill_folder(path) or path for path in map(layout.reached, expand(cwd, text, None))]
        files = {key: layout.path_for(key) for key in lock.entries if not is_url(key)}
        keys = [key for key, path in files.items() if any(map(path.is_relative_to, tops))]
    if project.resources.keys().isdisjoint(keys):
        raise failure(f"{text} has no tracked file to pull into", "`ant status` lists what is tracked")
    return keys


def _drifted(chosen: dict[str, Resource], known: RemoteState, checkout: Checkout) -> list[Resource]:
    if problems := list(_unpullable(chosen, known)):
        raise Failure(*problems)
    drifted = [r for key, r in chosen.items() if has_drifted(known.entries[key], known.remotes[key])]
    for key in filter(is_url, (resource.key for resource in drifted)):
        message = f"{key} was changed on the server, but has no folder here"
        checkout.warn(warning(message, "`ant apply --force` resets it"))
    return [resource for resource in drifted if not is_url(resource.key)]


def _unpullable(chosen: dict[str, Resource], known: RemoteState) -> Iterator[Problem]:
    for key, resource in chosen.items():
        entry, remote = known.entries[key], known.remotes.get(key)
        if entry.kind is not resource.kind:
            message = f"this file was applied as {entry.kind.with_article} and is now another kind"
            yield Problem(message, "put it back, or name the other files to pull", resource.locate())
        elif not known.live(key):
            message = f"{entry.id} {'was archived' if remote else 'does not exist'} on the server"
            remedy = "`ant apply --force` creates it again; until then, name the other files to pull"
            yield Problem(message, remedy, resource.locate())
        elif remote and remote.is_behind:
            yield behind_problem(resource, remote)


async def _read_drifts(
    api: Api, drifted: Sequence[Resource], project: Project, known: RemoteState
) -> list[Drift]:
    # A file that has not been applied has its key in place of an id, as in a plan.
    pins = {key: Pin(key) for key in project.resources} | known.recorded_pins

    async def read(resource: Resource) -> Drift:
        entry, remote = known.entries[resource.key], known.remotes[resource.key]
        applied = await endpoint(api, resource.kind).read_earlier(remote, entry.version)
        return Drift(resource, entry, remote, applied, pins)

    return await asyncio.gather(*map(read, drifted))


def _stop_at_obstacles(checkout: Checkout, pull: Pull) -> None:
    problems = list(pull.problems)
    for conflict in pull.conflicts:
        checkout.emit(conflict)
        message = f"{conflict.message}, so nothing was pulled"
        problems.append(Problem(message, conflict.remedy, conflict.resource.locate()))
    if problems:
        raise Failure(*problems)
