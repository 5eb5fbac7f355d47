"""Finding resources on the server: by id, by name, and by what they refer to."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Mapping

from ant_cli.api import resources, skills
from ant_cli.api.client import Api, Query
from ant_cli.kinds import KINDS, SKILL, Kind
from ant_cli.project.lockfile import Entry
from ant_cli.reconcile.changes import Remote
from ant_cli.reconcile.fingerprints import name_digest
from ant_cli.reconcile.records import has_drifted, version_of
from ant_cli.values import JsonObject


async def read_tracked(
    api: Api, entries: Mapping[str, Entry], edited_skills: Collection[str]
) -> dict[str, Remote]:
    """By key, those that exist. Only a skill that may have changed costs the requests for its files."""
    ids: dict[Kind, set[str]] = defaultdict(set)
    for entry in entries.values():
        ids[entry.kind].add(entry.id)
    by_kind = dict(
        zip(ids, await asyncio.gather(*(resources.read_many(api, k, ids[k]) for k in ids)), strict=True)
    )
    stored = {
        key: by_kind[entry.kind][entry.id]
        for key, entry in entries.items()
        if entry.id in by_kind[entry.kind]
    }

    remotes = {key: _remote(entries[key].kind, body) for key, body in stored.items()}
    in_question = [
        key
        for key, remote in remotes.items()
        if entries[key].kind is SKILL and (key in edited_skills or has_drifted(entries[key], remote.body))
    ]
    whole = await asyncio.gather(*(_whole_skill(api, remotes[key]) for key in in_question))
    return remotes | dict(zip(in_question, whole, strict=True))


async def read_namesakes(
    api: Api, names: Collection[tuple[Kind, str]]
) -> dict[tuple[Kind, str], list[Remote]]:
    """The live resources with these name digests. No list can be filtered by name, so each is read whole."""
    found: dict[tuple[Kind, str], list[Remote]] = {name: [] for name in names}

    async def search(kind: Kind) -> None:
        query: Query = {"source": "custom", "limit": 1000} if kind is SKILL else {}
        async for page in api.pages(kind.route, kind.beta, query):
            for remote in (_remote(kind, item) for item in page):
                if (name := (kind, name_digest(kind, remote.body))) in found:
                    found[name].append(await _whole_skill(api, remote) if kind is SKILL else remote)

    await asyncio.gather(*map(search, {kind for kind, _ in names}))
    return found


async def read_pinners(api: Api, targets: Collection[Kind]) -> list[tuple[Kind, JsonObject]]:
    """Everything live that is able to refer to a resource of these kinds."""
    names = {kind.name for kind in targets}
    kinds = [kind for kind in KINDS.values() if any(site.target in names for site in kind.sites)]
    lists = await asyncio.gather(*(resources.list_all(api, kind) for kind in kinds))
    return [(kind, item) for kind, items in zip(kinds, lists, strict=True) for item in items]


def _remote(kind: Kind, stored: JsonObject) -> Remote:
    return Remote(skills.with_current_names(stored) if kind is SKILL else stored)


async def _whole_skill(api: Api, skill: Remote) -> Remote:
    skill_id, version = skill.body["id"], version_of(SKILL, skill.body)
    if not version:
        return skill
    name, files = await asyncio.gather(
        skills.read_name(api, skill_id, version), skills.read_files(api, skill_id, version)
    )
    return Remote({**skill.body, "name": name}, files)
