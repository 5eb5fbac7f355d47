"""Reading what a plan needs from the server, all at once."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ant_cli.api import resources, skills
from ant_cli.api.client import Api
from ant_cli.api.errors import ApiError, explained
from ant_cli.kinds import SKILL, Kind
from ant_cli.problems import Failure, Location, Problem, failure, warning
from ant_cli.project.loader import Project
from ant_cli.project.lockfile import Entry, Lockfile, Origin
from ant_cli.project.resources import Resource
from ant_cli.reconcile.changes import Remote
from ant_cli.reconcile.decide import Known
from ant_cli.reconcile.origin import origin_problems
from ant_cli.reconcile.records import has_drifted, version_of
from ant_cli.values import JsonObject


@dataclass(frozen=True)
class Survey:
    known: Known
    origin: Origin
    warnings: Sequence[Problem]


async def survey(api: Api, project: Project, lock: Lockfile, *, force: bool, dry_run: bool) -> Survey:
    """Checks the origin and reads the tracked resources, in the same round trip."""
    location = Location(project.layout.lockfile)
    _refuse(origin_problems(lock, Origin(api.credentials.base_url), location))
    reading = asyncio.create_task(read_known(api, project, lock, force=force))
    try:
        origin, warnings = await _identify(api, lock, dry_run)
        _refuse(origin_problems(lock, origin, location))
    except BaseException:
        # With the wrong credentials, whatever the reads ran into is only a symptom.
        reading.cancel()
        await asyncio.gather(reading, return_exceptions=True)
        raise
    return Survey(await reading, origin, warnings)


async def read_known(api: Api, project: Project, lock: Lockfile, *, force: bool) -> Known:
    tracked: dict[Kind, dict[Resource, Entry]] = defaultdict(dict)
    for key, resource in project.resources.items():
        if (entry := lock.entries.get(key)) and entry.kind is resource.kind:
            tracked[entry.kind][resource] = entry
    with explained("read the tracked resources"):
        by_kind = await asyncio.gather(*(_read_kind(api, kind, entries) for kind, entries in tracked.items()))
    remotes = {key: remote for found in by_kind for key, remote in found.items()}

    count = sum(map(len, tracked.values()))
    if count > 1 and not remotes and not force:
        raise failure(
            f"none of the {count} tracked resources exists on the server",
            "check that the credentials are for the right workspace; --force creates them all again",
            Location(project.layout.lockfile),
        )
    return Known(dict(lock.entries), remotes, force)


async def _identify(api: Api, lock: Lockfile, dry_run: bool) -> tuple[Origin, list[Problem]]:
    try:
        return Origin(api.credentials.base_url, *await api.identity()), []
    except ApiError as error:
        problem = error.problem("identify the workspace")
        # With no network or a bad key every write would fail too, so say it once.
        hopeless = error.status in (None, 401) and not dry_run
        if hopeless or lock.origin.organization_id or lock.origin.workspace_id:
            raise Failure(problem) from None
        return Origin(api.credentials.base_url), [warning(problem.message, problem.remedy)]


async def _read_kind(api: Api, kind: Kind, entries: Mapping[Resource, Entry]) -> dict[str, Remote]:
    found = await resources.read_many(api, kind, {entry.id for entry in entries.values()})
    present = {resource: entry for resource, entry in entries.items() if entry.id in found}
    if kind is not SKILL:
        return {resource.key: Remote(found[entry.id]) for resource, entry in present.items()}
    remotes = await asyncio.gather(
        *(_skill(api, skill, entry, found[entry.id]) for skill, entry in present.items())
    )
    return {resource.key: remote for resource, remote in zip(present, remotes, strict=True)}


async def _skill(api: Api, resource: Resource, entry: Entry, stored: JsonObject) -> Remote:
    """Its name and files take two more requests, which an unchanged skill is spared."""
    stored = skills.with_current_names(stored)
    version = version_of(SKILL, stored)
    if not version or (resource.hash({}) == entry.hash and not has_drifted(entry, stored)):
        return Remote(stored)
    name, files = await asyncio.gather(
        skills.read_name(api, entry.id, version), skills.read_files(api, entry.id, version)
    )
    return Remote({**stored, "name": name}, files)


def _refuse(problems: list[Problem]) -> None:
    if problems:
        raise Failure(*problems)
