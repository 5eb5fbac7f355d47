"""Carrying out one write, and finding out what became of it when no clear answer comes."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping

from ant_cli.api import resources, skills
from ant_cli.api.client import Api
from ant_cli.api.errors import ApiError
from ant_cli.kinds import SKILL, Kind
from ant_cli.problems import failure
from ant_cli.project.resources import Pin
from ant_cli.reconcile.changes import Create, Remove, Update
from ant_cli.reconcile.diff.compare import compare
from ant_cli.reconcile.diff.defaults import full_settings
from ant_cli.reconcile.fingerprints import file_fingerprint, name_digest
from ant_cli.reconcile.journal import Intent, Journal, entry_state
from ant_cli.reconcile.read.lookups import read_namesakes, read_tracked
from ant_cli.reconcile.recovery import created_by, updated_by
from ant_cli.reconcile.remote_state import RemoteState
from ant_cli.values import JsonObject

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
        self._turns: dict[tuple[Kind, str], asyncio.Lock] = defaultdict(asyncio.Lock)

    async def write(self, change: Create | Update, pins: Mapping[str, Pin]) -> JsonObject:
        name = (change.kind, name_digest(change.kind, change.resource.template))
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
            self._taken.add(stored["id"])
            return stored

    async def remove(self, change: Remove) -> None:
        if change.is_gone:
            return
        if change.kind is SKILL:
            await skills.delete(self._api, change.entry.id)
        else:
            await resources.archive(self._api, change.kind, change.entry.id)

    def _intent(self, change: Create | Update, pins: Mapping[str, Pin], name: tuple[Kind, str]) -> Intent:
        resource, bundle = change.resource, change.resource.bundle
        resource_id = change.remote.body["id"] if isinstance(change, Update) else ""
        return Intent(
            key=change.key,
            kind=change.kind.name,
            id=resource_id,
            entry=entry_state(self._known.entries.get(change.key)),
            hash=resource.hash(pins),
            name=name[1],
            fingerprint=file_fingerprint(resource, pins, resource_id),
            sent_at=self._api.server_time(),
            not_these=[remote.body["id"] for remote in self._known.namesakes.get(name, ())],
            revision=bundle.revision if bundle else "",
            subpath=bundle.subpath if bundle else "",
        )

    async def _send_until_sure(
        self, change: Create | Update, pins: Mapping[str, Pin], intent: Intent
    ) -> JsonObject:
        sends = 0
        while True:
            sends += 1
            try:
                return await self._send(change, pins)
            except ApiError as error:
                # Any other update is safe to repeat, and the client has repeated it already.
                if not error.in_doubt or (isinstance(change, Update) and change.kind is not SKILL):
                    raise
                if landed := await self._look_for(change, intent, error):
                    return landed
                if error.status not in _ANSWERED or sends == _MOST_SENDS:
                    raise

    async def _send(self, change: Create | Update, pins: Mapping[str, Pin]) -> JsonObject:
        if bundle := change.resource.bundle:
            skill_id = change.remote.body["id"] if isinstance(change, Update) else None
            return await skills.upload(self._api, skill_id, bundle.folder, bundle.title, bundle.files)
        if isinstance(change, Create):
            return await resources.create(self._api, change.kind, change.resource.body(pins))
        return await self._update(change, change.resource.body(pins))

    async def _update(self, change: Update, body: JsonObject) -> JsonObject:
        kind, resource_id = change.kind, change.remote.body["id"]
        try:
            return await resources.update(self._api, kind, resource_id, change.request)
        except ApiError as error:
            # When a reply is lost, the retry conflicts with the version that our own first try made.
            if error.status == 409 and (stored := await resources.read(self._api, kind, resource_id)):
                wanted, current = (full_settings(kind, side, resource_id) for side in (body, stored))
                if all(edit.unset for edit in compare(kind, wanted, current, {})):
                    return stored
            raise

    async def _look_for(self, change: Create | Update, intent: Intent, doubt: ApiError) -> JsonObject | None:
        for delay in LOOKS_AFTER:
            await asyncio.sleep(delay)
            try:
                if landed := await self._landed(change, intent):
                    return landed
            except ApiError:
                raise doubt from None
        return None

    async def _landed(self, change: Create | Update, intent: Intent) -> JsonObject | None:
        if isinstance(change, Create):
            name = (change.kind, intent.name)
            remote = created_by(intent, (await read_namesakes(self._api, [name]))[name], self._taken)
            return remote.body if remote else None
        entry = self._known.entries[change.key]
        remote = (await read_tracked(self._api, {change.key: entry}, ())).get(change.key)
        return remote.body if remote and updated_by(intent, entry, remote) else None
