"""Finding resources on the server: by id, by name, and by what they refer to."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Container, Mapping
from dataclasses import replace

from ant_cli.api.client import Api
from ant_cli.api.resources import endpoint
from ant_cli.kinds import KINDS, Kind
from ant_cli.kinds.remote import Remote
from ant_cli.project.lockfile import Entry
from ant_cli.reconcile.records import Name, has_drifted, name_of, with_name_masked

# Seconds before each further look for a write that a read or a list does not show yet.
LOOKS_AFTER = (0.0, 1.0, 2.0)


async def read_tracked(api: Api, entries: Mapping[str, Entry], edited: Container[str]) -> dict[str, Remote]:
    """By key, those that exist. Only one that may have changed costs the requests to read it whole."""
    ids: dict[Kind, set[str]] = defaultdict(set)
    for entry in entries.values():
        ids[entry.kind].add(entry.id)
    by_kind = await asyncio.gather(*(endpoint(api, kind).read_many(ids[kind]) for kind in ids))
    found = {(remote.kind, remote.id): remote for remotes in by_kind for remote in remotes.values()}
    remotes = {key: found.get((entry.kind, entry.id)) for key, entry in entries.items()}
    in_question = [
        key
        for key, remote in remotes.items()
        if not remote or key in edited or has_drifted(entries[key], remote)
    ]
    settled = await asyncio.gather(*(_up_to_date(api, entries[key], remotes[key]) for key in in_question))
    remotes.update(zip(in_question, settled, strict=True))
    return {key: remote for key, remote in remotes.items() if remote}


async def read_live(api: Api, entries: Mapping[str, Entry]) -> dict[str, Remote]:
    """Of entries that are no longer in the lockfile, and so are likely to be gone. They are only named."""
    found = await asyncio.gather(*(endpoint(api, entry.kind).read(entry.id) for entry in entries.values()))
    pairs = zip(entries, found, strict=True)
    return {key: with_name_masked(it, entries[key]) for key, it in pairs if it and it.is_live}


async def _up_to_date(api: Api, entry: Entry, remote: Remote | None) -> Remote | None:
    """For a moment after a write, a read can show the resource as it was before, or not at all."""
    resources = endpoint(api, entry.kind)
    for delay in (*LOOKS_AFTER, None):
        if remote and not (
            has_drifted(entry, remote) and await resources.is_older(remote, entry.stamp or entry.version)
        ):
            return await resources.whole(remote)
        if delay is not None:
            await asyncio.sleep(delay)
            remote = await resources.read(entry.id)
    return remote and replace(remote, is_behind=True)


async def read_namesakes(api: Api, names: Collection[Name]) -> dict[Name, list[Remote]]:
    """The live resources with these names. No list can be filtered by name, so each is read whole."""
    found: dict[Name, list[Remote]] = {name: [] for name in names}

    async def search(kind: Kind) -> None:
        resources = endpoint(api, kind)
        async for page in resources.pages():
            for remote in page:
                if (name := name_of(remote)) in found:
                    found[name].append(await resources.whole(remote))

    await asyncio.gather(*map(search, {kind for kind, _ in names}))
    return found


async def read_referrers(api: Api, targets: Collection[Kind]) -> list[Remote]:
    """Everything live that is able to refer to a resource of these kinds."""
    names = {kind.name for kind in targets}
    return await read_kinds(api, [k for k in KINDS.values() if any(site.target in names for site in k.sites)])


async def read_kinds(api: Api, kinds: Collection[Kind]) -> list[Remote]:
    lists = await asyncio.gather(*(endpoint(api, kind).read_all() for kind in kinds))
    return [remote for remotes in lists for remote in remotes]
