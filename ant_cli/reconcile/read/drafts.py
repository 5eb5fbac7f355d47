"""Finding a draft's copies. The server is the record; an index in `.ant/` only saves listing it again."""

import asyncio
import os
from collections.abc import Collection, Container
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from ant_cli.api.client import Api, Query
from ant_cli.api.resources import endpoint
from ant_cli.kinds import AGENT, Kind
from ant_cli.kinds.remote import Remote
from ant_cli.problems import Failure
from ant_cli.project.hashing import body_hash
from ant_cli.project.layout import STATE_FOLDER, Layout, is_url
from ant_cli.project.loader import Project
from ant_cli.project.lockfile import Lockfile, read_lockfile
from ant_cli.reconcile.drafts import can_hold, matched_copies
from ant_cli.reconcile.journal import Recovery, read_intents
from ant_cli.reconcile.read.lookups import read_tracked
from ant_cli.reconcile.records import entry_for
from ant_cli.reconcile.remote_state import RemoteState
from ant_cli.values import parse_time

# In the index: the creation time of the newest agent that a listing has shown.
_LISTED_UNTIL = "agents_listed_until"


@dataclass(frozen=True)
class FoundDraft:
    known: RemoteState
    # The index as it should now be. A copy that no file has claimed is under its id.
    index: Lockfile


def index_layout(layout: Layout, name: str) -> Layout:
    """The index has a lockfile's format, so that an apply's writer and journal can keep it."""
    digest = body_hash([name, layout.lockfile.name])[:8]
    return replace(layout, lockfile=layout.root / STATE_FOLDER / f"draft-{name}-{digest}.json")


def read_index(layout: Layout) -> Lockfile:
    with suppress(Failure):
        return read_lockfile(layout.lockfile)
    return Lockfile()


def copied_files(layout: Layout) -> set[str]:
    """The paths of the files that this checkout has copied into any draft."""
    indexes = (replace(layout, lockfile=path) for path in (layout.root / STATE_FOLDER).glob("draft-*.json"))
    paths = (layout.path_for(key) for index in indexes for key in read_index(index).entries)
    return {str(path) for path in paths if os.path.isfile(path)}


async def find_copies(
    api: Api, draft: Project, name: str, index: Lockfile, tracked_ids: Container[str], *, is_new: bool
) -> FoundDraft:
    """`tracked_ids` are never taken for copies. A draft that `is_new` has none to look for."""
    files, until = draft.resources, index.unknown.get(_LISTED_UNTIL)
    # The entry of a file that is not in this team is left for the push that needs it.
    wanted = {key: e for key, e in index.entries.items() if key in files or not _has_file(draft.layout, key)}
    kinds = {resource.kind for key, resource in files.items() if key not in wanted and not is_new}
    remotes, listed = await asyncio.gather(read_tracked(api, wanted, wanted), _list(api, kinds, until))

    ours = {key: r for key, r in remotes.items() if r.is_live and r.draft == name and r.id not in tracked_ids}
    kept = {key: remote for key, remote in ours.items() if key in files and can_hold(remote, files[key])}
    # A copy that was discarded from another checkout may have been made again from there.
    listed += await _list(
        api, {files[key].kind for key in wanted.keys() & files.keys() - kept.keys()} - kinds, until
    )

    entries = {key: entry for key, entry in index.entries.items() if key in kept or key not in wanted}
    indexed = {entry.id for entry in entries.values()}
    new = (r for r in listed if r.draft == name and r.id not in tracked_ids)
    spare = {remote.id: remote for remote in (*new, *ours.values()) if remote.id not in indexed}
    whole = await asyncio.gather(*(_whole(api, remote) for remote in spare.values()))
    known = matched_copies(draft, RemoteState({key: entries[key] for key in kept}, kept), whole)

    entries |= known.entries
    entries |= {f"./{r.id}": entry_for(r, "", None) for r in whole if r.id not in known.keys_by_id}
    times = [until, *(remote.body.get("created_at") for remote in listed if remote.kind is AGENT)]
    newest = max(times, key=lambda time: parse_time(time) or 0)
    intents = read_intents(index_layout(draft.layout, name).state_file("journal"), entries)
    known = replace(known, recovery=Recovery(pending={it.key: it for it in intents if not it.is_overtaken}))
    return FoundDraft(known, replace(index, entries=entries, unknown={_LISTED_UNTIL: newest}))


async def _list(api: Api, kinds: Collection[Kind], until: object) -> list[Remote]:
    """Agents can number thousands, and theirs is the one list that can start from a time."""

    async def of_kind(kind: Kind) -> list[Remote]:
        query: Query = {}
        if kind is AGENT and parse_time(until):
            after = datetime.fromisoformat(str(until)) + timedelta(microseconds=1)
            query = {"created_at[gte]": after.isoformat()}
        return [remote async for page in endpoint(api, kind).pages(query) for remote in page]

    return [remote for remotes in await asyncio.gather(*map(of_kind, kinds)) for remote in remotes]


async def _whole(api: Api, remote: Remote) -> Remote:
    return remote if remote.files else await endpoint(api, remote.kind).whole(remote)


def _has_file(layout: Layout, key: str) -> bool:
    return is_url(key) or os.path.exists(layout.path_for(key))
