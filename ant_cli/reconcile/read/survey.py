"""Reading what a plan needs from the server, all at once, and only where the lockfile's ids were made."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar
from urllib.parse import urlsplit

from ant_cli.api import resources
from ant_cli.api.client import Api
from ant_cli.api.errors import ApiError, explained
from ant_cli.kinds import KINDS, VAULT
from ant_cli.problems import Failure, Location, Problem, failure, warning
from ant_cli.project.layout import LOCKFILE_NAME, Layout
from ant_cli.project.loader import Project
from ant_cli.project.lockfile import Lockfile, Origin, read_lockfile
from ant_cli.reconcile.journal import Intent, recover
from ant_cli.reconcile.read.lookups import read_live, read_namesakes, read_referrers, read_tracked
from ant_cli.reconcile.read.rollback import with_rollbacks
from ant_cli.reconcile.records import edited_keys, name_of, settled_entry
from ant_cli.reconcile.remote_state import RemoteState

Read = TypeVar("Read")


@dataclass(frozen=True)
class Survey:
    known: RemoteState
    origin: Origin
    warnings: Sequence[Problem]


async def survey(
    api: Api,
    project: Project,
    lock: Lockfile,
    intents: Sequence[Intent] = (),
    *,
    force: bool,
    prune: bool = False,
    with_orphans: bool = False,
    lenient: bool = False,
    check_origin: bool = True,
) -> Survey:
    """`lenient` plans a new project with no server."""
    reading = partial(_read_everything, api, project, lock, intents, force, prune, prune or with_orphans)
    if not check_origin:
        return Survey(await reading(), Origin(), [])
    known, origin, warnings = await read_at_origin(api, lock, project.layout, reading, lenient=lenient)
    return Survey(known or RemoteState({}, {}), origin, warnings)


async def read_at_origin(
    api: Api, lock: Lockfile, layout: Layout, read: Callable[[], Awaitable[Read]], *, lenient: bool = False
) -> tuple[Read | None, Origin, list[Problem]]:
    """Checks the lockfile's origin in the same round trip as `read`, which only `lenient` can do without."""
    location = Location(layout.lockfile)
    _refuse(origin_problems(lock, Origin(api.credentials.base_url), location))
    reading = asyncio.ensure_future(read())
    try:
        origin, doubt = await _identify(api, lock, lenient)
        _refuse(origin_problems(lock, origin, location))
        warnings = [warning(f"could not identify the workspace: {doubt}", doubt.remedy)] if doubt else []
        if doubt and _is_hopeless(doubt) and not lock.entries:
            return None, origin, warnings
        return await reading, origin, warnings
    finally:
        # With the wrong credentials, whatever the reads ran into is only a symptom.
        reading.cancel()
        await asyncio.gather(reading, return_exceptions=True)


async def read_known(
    api: Api, project: Project, lock: Lockfile, *, force: bool, also: Collection[str] = ()
) -> RemoteState:
    """The server's copies of the project's tracked resources, and of the keys in `also`."""
    loaded = {
        key: entry
        for key, resource in project.resources.items()
        if (entry := lock.entries.get(key)) and entry.kind is resource.kind
    }
    edited = edited_keys(
        {key: project.resources[key] for key in loaded if loaded[key].kind.is_upload}, loaded
    )
    with explained("read the tracked resources"):
        remotes = await read_tracked(api, loaded | {key: lock.entries[key] for key in also}, edited)
    if len(loaded) > 1 and remotes.keys().isdisjoint(loaded) and not force:
        raise failure(
            f"none of the {len(loaded)} tracked resources exists on the server",
            "check that the credentials are for the right workspace; --force creates them all again",
            Location(project.layout.lockfile),
        )
    return RemoteState(
        {key: settled_entry(it, remotes.get(key)) for key, it in lock.entries.items()}, remotes
    )


async def _read_everything(
    api: Api,
    project: Project,
    lock: Lockfile,
    intents: Sequence[Intent],
    force: bool,
    prune: bool,
    with_orphans: bool,
) -> RemoteState:
    untracked = [resource for key, resource in project.resources.items() if key not in lock.entries]
    orphans = project.orphans(lock.entries) if with_orphans else []
    contested = (key for key, entry in lock.entries.items() if entry.rival)
    also = [*orphans, *contested, *(intent.key for intent in intents if intent.id)]
    names = {
        *map(name_of, untracked),
        *((KINDS[intent.kind], intent.name) for intent in intents if not intent.id),
    }
    with explained("look for resources with the same names"):
        known, namesakes = await asyncio.gather(
            read_known(api, project, lock, force=force, also=also), read_namesakes(api, names)
        )
        recreated = [r for key, r in project.resources.items() if force and not known.live(key)]
        namesakes |= await read_namesakes(api, set(map(name_of, recreated)) - names)
    elsewhere = _not_ours(project.layout, known, may_claim=any(namesakes.values()))
    recovery = recover(intents, known.entries, known.remotes, namesakes, api.server_time(), elsewhere)
    known = replace(known, namesakes=namesakes, recovery=recovery, tracked_elsewhere=elsewhere)
    with explained("read what an earlier lockfile tracked"):
        known = await with_rollbacks(api, project, known)
        known = replace(known, merged_away=list((await read_live(api, lock.left_out)).values()))
    return await _with_prune_facts(api, project, known) if prune else known


def tracked_elsewhere(layout: Layout) -> dict[str, str]:
    """By id, the name of another of the project's lockfiles that tracks it."""
    lockfiles = reversed(layout.other_lockfiles())
    return {entry.id: path.name for path in lockfiles for entry in read_lockfile(path).entries.values()}


def _not_ours(layout: Layout, known: RemoteState, *, may_claim: bool) -> dict[str, str]:
    """What the main lockfile tracks is its own, so that a stray copy of it never holds up production."""
    # With --local the ids are the emulator's, which no other lockfile has.
    if layout.lockfile.parent != layout.root:
        return {}
    if layout.lockfile.name != LOCKFILE_NAME:
        return tracked_elsewhere(layout)
    others = tracked_elsewhere(layout) if may_claim else {}
    return {id_: name for id_, name in others.items() if id_ not in known.keys_by_id}


async def _with_prune_facts(api: Api, project: Project, known: RemoteState) -> RemoteState:
    to_remove = [known.entries[key] for key in project.orphans(known.entries) if known.live(key)]
    vaults = [entry.id for entry in to_remove if entry.kind is VAULT]
    with explained("check what is to be pruned"):
        referrers, secrets = await asyncio.gather(
            read_referrers(api, {entry.kind for entry in to_remove}),
            asyncio.gather(*(resources.credentials_of(api, vault) for vault in vaults)),
        )
    # A draft is no reason to keep anything: its next push takes what there is.
    referrers = [remote for remote in referrers if not remote.draft or remote.id in known.keys_by_id]
    return replace(
        known, referrers=referrers, secret_counts=dict(zip(vaults, map(len, secrets), strict=True))
    )


async def _identify(api: Api, lock: Lockfile, lenient: bool) -> tuple[Origin, ApiError | None]:
    try:
        return Origin(api.credentials.base_url, *await api.identity()), None
    except ApiError as error:
        if (_is_hopeless(error) and not lenient) or lock.origin.organization_id or lock.origin.workspace_id:
            raise Failure(error.problem("identify the workspace")) from None
        return Origin(api.credentials.base_url), error


def _is_hopeless(error: ApiError) -> bool:
    """With no network or a bad key every other request would fail too, so it is said once."""
    return error.status in (None, 401)


def _refuse(problems: list[Problem]) -> None:
    if problems:
        raise Failure(*problems)


def origin_problems(lock: Lockfile, current: Origin, location: Location) -> list[Problem]:
    """A value that either side does not know passes."""
    if not lock.entries:
        return []
    pairs = {
        "host": (_host(lock.origin.base_url), _host(current.base_url)),
        "organization": (lock.origin.organization_id, current.organization_id),
        "workspace": (lock.origin.workspace_id, current.workspace_id),
    }
    return [
        Problem(
            f"the lockfile belongs to the {what} {recorded}, but this run is for {actual}",
            f"use the {'base URL' if what == 'host' else 'credentials'} that it was made with,"
            f" or give this {what} a lockfile of its own with --lock-file",
            location,
        )
        for what, (recorded, actual) in pairs.items()
        if recorded and actual and recorded != actual
    ]


def origin_to_record(lock: Lockfile, current: Origin) -> Origin:
    """A recorded origin is never refreshed, unless no id depends on it."""
    return lock.origin if lock.entries and lock.origin != Origin() else current


def _host(url: str) -> str:
    try:
        return urlsplit(url).netloc.lower().removesuffix(":443" if url.startswith("https:") else ":80")
    except ValueError:
        return url
