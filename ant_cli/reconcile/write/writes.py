"""Carrying out one write, and finding out what became of it when no clear answer comes."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping

from ant_cli.api.client import Api
from ant_cli.api.endpoints import endpoint
from ant_cli.api.errors import ApiError
from ant_cli.kinds.remote import Remote
from ant_cli.problems import failure
from ant_cli.project.resources import Pin
from ant_cli.reconcile.changes import Create, Remove, Update
from ant_cli.reconcile.content import content_of
from ant_cli.reconcile.diff.compare import compare
from ant_cli.reconcile.diff.defaults import full_settings
from ant_cli.reconcile.journal import Intent, Journal, entry_state
from ant_cli.reconcile.read.lookups import read_namesakes, read_tracked
from ant_cli.reconcile.recovery import created_by, updated_by
from ant_cli.reconcile.remote_state import Name, RemoteState, name_of

# Seconds before each look for a write that is in doubt; a list may be a moment behind.
LOOKS_AFTER = (0.0, 1.0)
_MOST_SENDS = 3
# With these the server itself has finished with the request. After a timeout it may yet act.
_ANSWERED = (500, 503, 529)


class Writer:
    def __init__(self, api: Api, known: RemoteState, journal: Journal) -> None:
        self._api, self._known, self._journal = api, known, journal
        self._taken = set(known.keys_by_id)
        # Creates with one name go one at a time, so that none can be taken for another.
        self._turns: dict[Name, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def write(self, change: Create | Update, pins: Mapping[str, Pin]) -> Remote:
        name = name_of(change.resource)
        async with self._turns[name]:
            intent = self._intent(change, pins, name)
            try:
                await self._journal.note(intent)
            except OSError as error:
                message = f"{change.key} was not sent, since .ant/ cannot be written: {error.strerror}"
                raise failure(message, "make the folder writable, and apply again") from None
            try:
                stored = await self._send_until_sure(change, pins, intent)
            except ApiError as error:
                # An update is retried, so an earlier try may have landed whatever the last one says.
                if isinstance(change, Create) and not error.in_doubt:
                    self._journal.settle(change.key)
                raise
            self._journal.settle(change.key)
            self._taken.add(stored.id)
            return stored

    async def remove(self, change: Remove) -> None:
        if not change.is_gone:
            await endpoint(self._api, change.kind).remove(change.entry.id)

    def _intent(self, change: Create | Update, pins: Mapping[str, Pin], name: Name) -> Intent:
        resource = change.resource
        resource_id = change.remote.id if isinstance(change, Update) else ""
        return Intent(
            key=change.key,
            kind=change.kind.name,
            id=resource_id,
            entry=entry_state(self._known.entries.get(change.key)),
            hash=resource.hash(pins),
            name=name[1],
            fingerprint=content_of(change.kind).fingerprint(resource, pins, resource_id),
            sent_at=self._api.server_time(),
            not_these=[remote.id for remote in self._known.namesakes.get(name, ())],
            revision=resource.revision,
            subpath=resource.subpath,
        )

    async def _send_until_sure(
        self, change: Create | Update, pins: Mapping[str, Pin], intent: Intent
    ) -> Remote:
        sends = 0
        while True:
            sends += 1
            try:
                return await self._send(change, pins)
            except ApiError as error:
                # Any other update is safe to repeat, and the client has repeated it already.
                if not error.in_doubt or (isinstance(change, Update) and not change.kind.is_upload):
                    raise
                if landed := await self._look_for(change, intent, error):
                    return landed
                if error.status not in _ANSWERED or sends == _MOST_SENDS:
                    raise

    async def _send(self, change: Create | Update, pins: Mapping[str, Pin]) -> Remote:
        resources, body = endpoint(self._api, change.kind), change.resource.body(pins)
        if isinstance(change, Create):
            return await resources.write(None, body, change.resource.uploads)
        kind, resource_id = change.kind, change.remote.id
        try:
            return await resources.write(resource_id, change.request, change.resource.uploads)
        except ApiError as error:
            # When a reply is lost, the retry conflicts with the version that our own first try made.
            if error.status == 409 and change.request and (stored := await resources.read(resource_id)):
                wanted, current = (full_settings(kind, side, resource_id) for side in (body, stored.body))
                if all(edit.unset for edit in compare(kind, wanted, current, {})):
                    return stored
            raise

    async def _look_for(self, change: Create | Update, intent: Intent, doubt: ApiError) -> Remote | None:
        for delay in LOOKS_AFTER:
            await asyncio.sleep(delay)
            try:
                if landed := await self._landed(change, intent):
                    return landed
            except ApiError:
                raise doubt from None
        return None

    async def _landed(self, change: Create | Update, intent: Intent) -> Remote | None:
        if isinstance(change, Create):
            name = (change.kind, intent.name)
            return created_by(intent, (await read_namesakes(self._api, [name]))[name], self._taken)
        entry = self._known.entries[change.key]
        remote = (await read_tracked(self._api, {change.key: entry}, ())).get(change.key)
        return remote if remote and updated_by(intent, entry, remote) else None
