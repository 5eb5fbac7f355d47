"""Carrying out one write, and finding out what became of it when no clear answer comes."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from ant_cli.api.client import Api
from ant_cli.api.errors import ApiError
from ant_cli.api.resources import endpoint
from ant_cli.kinds import KINDS
from ant_cli.kinds.remote import Remote
from ant_cli.problems import failure
from ant_cli.project.resources import Pin
from ant_cli.reconcile.changes import Create, Remove, Update
from ant_cli.reconcile.content import content_of
from ant_cli.reconcile.diff.compare import compare
from ant_cli.reconcile.diff.defaults import full_settings
from ant_cli.reconcile.journal import (
    Intent,
    Journal,
    entry_state,
    is_changed_as,
    new_namesakes,
    unreadable,
    with_content,
)
from ant_cli.reconcile.read import lookups
from ant_cli.reconcile.records import Name, entry_for, has_drifted, name_of
from ant_cli.reconcile.remote_state import RemoteState

_MOST_SENDS = 3
# The one failure by which the API says that it did not take the request up.
_OVERLOADED = 529


class Writer:
    def __init__(self, api: Api, known: RemoteState, journal: Journal) -> None:
        self._api, self._known, self._journal = api, known, journal
        self._taken = {*known.keys_by_id, *known.tracked_elsewhere}
        # Creates with one name go one at a time, so that none can be taken for another.
        self._turns: dict[Name, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def write(self, change: Create | Update, pins: Mapping[str, Pin]) -> Remote:
        name = name_of(change.resource)
        async with self._turns[name]:
            if landed := await self._wait_out_earlier_create(change, pins):
                return self._settled(change, landed)
            # Only an update that carries its version is checked by the server.
            if isinstance(change, Update) and change.kind.version_field not in change.request:
                await self._refuse_if_changed(change.key, change.remote)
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
            return self._settled(change, stored)

    def _settled(self, change: Create | Update, stored: Remote) -> Remote:
        self._journal.settle(change.key)
        self._taken.add(stored.id)
        return stored

    async def remove(self, change: Remove) -> None:
        if not change.is_gone:
            await self._refuse_if_changed(change.key, self._known.remotes[change.key])
            await endpoint(self._api, change.kind).remove(change.entry.id)

    async def _refuse_if_changed(self, key: str, planned: Remote) -> None:
        """A plan can wait at its question for any length of time."""
        resources = endpoint(self._api, planned.kind)
        now = await resources.read(planned.id)
        is_changed = now and now.is_live and has_drifted(entry_for(planned, "", None), now)
        if now and is_changed and not await resources.is_older(now, planned.stamp):
            message = f"{key} was changed on the server after the plan was made, and was left alone"
            raise failure(message, "plan again to see how")

    async def _wait_out_earlier_create(
        self, change: Create | Update, pins: Mapping[str, Pin]
    ) -> Remote | None:
        """The plan's look may have come too soon after a run that was killed, or that gave up."""
        earlier = self._known.recovery.pending.get(change.key)
        if not isinstance(change, Create) or earlier is None or earlier.id:
            return None
        patience = 2 * sum(lookups.LOOKS_AFTER)
        await asyncio.sleep(min(earlier.sent_at + patience - self._api.server_time(), patience))
        listed = self._known.namesakes.get((KINDS[earlier.kind], earlier.name), ())
        if landed := await self._landed(change, replace(earlier, not_these=[remote.id for remote in listed])):
            if earlier.hash == change.resource.hash(pins):
                return landed
            message = f"{change.key} was not sent, since an earlier apply has just created it as {landed.id}"
            raise failure(message, "run the command again, to track it")
        return None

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
                # Finding nothing proves nothing: the write may land later, or the list may be behind.
                if not (error.status == _OVERLOADED and error.is_from_api) or sends == _MOST_SENDS:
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
        for delay in lookups.LOOKS_AFTER:
            await asyncio.sleep(delay)
            try:
                if landed := await self._landed(change, intent):
                    return landed
            except ApiError:
                raise doubt from None
        return None

    async def _landed(self, change: Create | Update, intent: Intent) -> Remote | None:
        """Raises if the look itself failed."""
        if isinstance(change, Create):
            name = (KINDS[intent.kind], intent.name)
            suspects = new_namesakes(
                intent, (await lookups.read_namesakes(self._api, [name]))[name], self._taken
            )
        else:
            entry = self._known.entries[change.key]
            remotes = await lookups.read_tracked(self._api, {change.key: entry}, ())
            suspects = [remote for remote in remotes.values() if is_changed_as(intent, entry, remote)]
        landed = with_content(intent, suspects)
        if not landed and (unread := unreadable(suspects)):
            raise ApiError(f"the files of {unread.id} could not be read", in_doubt=True)
        return landed
