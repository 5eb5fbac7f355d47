"""Requests about resources: an `Endpoint` for what all kinds share, and functions for one kind alone."""

import asyncio
import io
import mimetypes
import zipfile
import zlib
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Collection, Mapping
from dataclasses import dataclass
from itertools import takewhile
from typing import TypeVar

from ant_cli.api.client import Api, Query, Request, Upload, first_items, page_of
from ant_cli.api.errors import ApiError
from ant_cli.api.transport import segment
from ant_cli.kinds import AGENT, DEPLOYMENT, VAULT, Kind
from ant_cli.kinds.remote import Remote
from ant_cli.values import JsonObject, is_earlier, parse_time, value_at

_LARGEST_CONTENT = 64 * 2**20
Result = TypeVar("Result")
_BATCH_SECONDS = 0.5


def endpoint(api: Api, kind: Kind) -> "Endpoint":
    return (_UploadEndpoint if kind.is_upload else Endpoint)(api, kind)


@dataclass(frozen=True)
class Endpoint:
    api: Api
    kind: Kind

    async def read(self, resource_id: str) -> Remote | None:
        stored = await read(self.api, self.kind, resource_id)
        return self._remote(stored) if stored else None

    async def read_many(self, ids: Collection[str]) -> dict[str, Remote]:
        """Those of `ids` that exist, in as few round trips as can be had.

        One round trip fetches either a page of the list or as many single resources as run at once. Pages
        are read for as long as they are the better of the two, so a large workspace wastes one at most.
        """
        found: dict[str, Remote] = {}
        wanted, at_once = set(ids), self.api.concurrency
        if len(wanted) > at_once:
            async for page in self.pages():
                hits = {remote.id: remote for remote in page if remote.id in wanted}
                found |= hits
                wanted -= hits.keys()
                if len(hits) < at_once or len(wanted) <= at_once:
                    break
        singles = await asyncio.gather(*map(self.read, sorted(wanted)))
        return found | {remote.id: remote for remote in singles if remote}

    async def pages(self, query: Query | None = None) -> AsyncIterator[list[Remote]]:
        """The workspace's own live resources."""
        async for page in self.api.pages(self.kind.route, self.kind.beta, query):
            yield [self._remote(item) for item in page]

    async def read_all(self) -> list[Remote]:
        """Not for a look before a create, to which a missing list shows nothing."""
        return [remote async for page in none_without_route(self.kind, self.pages()) for remote in page]

    async def whole(self, remote: Remote) -> Remote:
        """With whatever a comparison needs that a read or a list leaves out."""
        return remote

    async def read_earlier(self, remote: Remote, version: str) -> Remote | None:
        """Whole, as it was at that version, if the server keeps it."""
        request = Request("GET", route(self.kind, remote.id), self.kind.beta, {"version": version})
        stored = await unless_missing(self.api.call(request)) if version else None
        return self._remote(stored) if stored else None

    async def is_older(self, remote: Remote, stamp: str) -> bool:
        """Whether this copy is from before the write that gave `stamp`."""
        if stamp.isdecimal() and remote.stamp.isdecimal():
            return int(remote.stamp) < int(stamp)
        return is_earlier(remote.stamp, stamp)

    async def write(self, resource_id: str | None, body: JsonObject, files: Mapping[str, bytes]) -> Remote:
        """With no id, a create."""
        path = route(self.kind, resource_id) if resource_id else self.kind.route
        request = Request("POST", path, self.kind.beta, json=body, creates=not resource_id)
        return self._remote(await self.api.call(request))

    async def remove(self, resource_id: str) -> None:
        if stored := await unless_missing(self._call("POST", route(self.kind, resource_id, "archive"))):
            as_archived(stored)

    async def _call(self, method: str, path: str) -> JsonObject:
        return await self.api.call(Request(method, path, self.kind.beta))

    def _remote(self, stored: JsonObject) -> Remote:
        return Remote(self.kind, with_id(stored))


class _UploadEndpoint(Endpoint):
    def pages(self, query: Query | None = None) -> AsyncIterator[list[Remote]]:
        return super().pages({"source": "custom", "limit": 1000, **(query or {})})

    async def whole(self, remote: Remote) -> Remote:
        return await self.read_earlier(remote, remote.version) or remote

    async def read_earlier(self, remote: Remote, version: str) -> Remote | None:
        if not version:
            return None
        path = route(self.kind, remote.id, "versions", version)
        stored, files = await asyncio.gather(unless_missing(self._call("GET", path)), self._download(path))
        return Remote(self.kind, {**remote.body, "name": (stored or {}).get("name")}, files)

    async def is_older(self, remote: Remote, stamp: str) -> bool:
        """The ids of versions have no order, so the versions themselves are read."""
        paths = (route(self.kind, remote.id, "versions", version) for version in (remote.version, stamp))
        shown, recorded = await asyncio.gather(*(unless_missing(self._call("GET", path)) for path in paths))
        return is_earlier(value_at(shown, "created_at"), value_at(recorded, "created_at"))

    async def write(self, resource_id: str | None, body: JsonObject, files: Mapping[str, bytes]) -> Remote:
        """The result has only the skill's id and its new version."""
        parts: list[Upload] = [("files[]", (name, files[name], content_type(name))) for name in sorted(files)]
        path = route(self.kind, resource_id, "versions") if resource_id else self.kind.route
        form = None if resource_id else {"display_name": body["display_name"]}
        made = self._remote(await self.api.call(Request("POST", path, form=form, files=parts, creates=True)))
        version = made.body.get("version")
        if not isinstance(version, str):
            version = made.id if resource_id else made.version
        return Remote(self.kind, {"id": resource_id or made.id, "latest_version_id": version})

    async def remove(self, resource_id: str) -> None:
        """Older servers want the versions deleted first; newer ones keep the last until the skill goes."""
        try:
            versions = await self.api.listing(route(self.kind, resource_id, "versions"), None, {}, None)
            # Oldest first, so that a delete which is cut short leaves the version that the lockfile records.
            for version in sorted(versions, key=lambda version: parse_time(version.get("created_at")) or 0):
                name = version["version"] if isinstance(version.get("version"), str) else version["id"]
                await unless_missing(self._call("DELETE", route(self.kind, resource_id, "versions", name)))
        except ApiError as error:
            if error.status not in (400, 404):
                raise
        if deleted := await unless_missing(self._call("DELETE", route(self.kind, resource_id))):
            with_id(deleted)

    async def _download(self, version_path: str) -> dict[str, bytes] | None:
        """A plan can do without a version's files, so failing to get them is no error."""
        try:
            content = await self.api.download(Request("GET", f"{version_path}/content"))
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                members = [member for member in archive.infolist() if not member.is_dir()]
                if sum(member.file_size for member in members) > _LARGEST_CONTENT:
                    return None
                files = {member.filename: archive.read(member) for member in members}
        except (ApiError, zipfile.BadZipFile, zlib.error):
            return None
        inside_folder = {name.partition("/")[2]: files[name] for name in files}
        return next((found for found in (files, inside_folder) if "SKILL.md" in found), None)

    def _remote(self, stored: JsonObject) -> Remote:
        """Older servers spell two of the fields differently."""
        older = {"display_name": "display_title", "latest_version_id": "latest_version"}
        return super()._remote(
            stored | {new: stored.get(new) or stored.get(old) for new, old in older.items()}
        )


def route(kind: Kind, resource_id: str, *rest: str) -> str:
    return "/".join((kind.route, *map(segment, (resource_id, *rest))))


def content_type(name: str) -> str:
    return mimetypes.guess_type(name)[0] or "application/octet-stream"


async def unless_missing(call: Awaitable[Result]) -> Result | None:
    try:
        return await call
    except ApiError as error:
        if error.status == 404 and error.is_from_api:
            return None
        raise


async def none_without_route(kind: Kind, pages: AsyncIterator[Result]) -> AsyncIterator[Result]:
    """Every server has agents. One without the list of another kind has none of that kind."""
    has_list = kind is AGENT
    try:
        async for page in pages:
            has_list = True
            yield page
    except ApiError as error:
        # A self-hosted server has no deployments, and its 404 may come in any form.
        if error.status != 404 or has_list or not (error.is_from_api or kind is DEPLOYMENT):
            raise


async def read(api: Api, kind: Kind, resource_id: str) -> JsonObject | None:
    return await unless_missing(api.call(Request("GET", route(kind, resource_id), kind.beta)))


async def read_version(api: Api, kind: Kind, resource_id: str, version: int | str | None) -> JsonObject:
    query = {"version": version} if version else {}
    return with_id(await api.call(Request("GET", route(kind, resource_id), kind.beta, query)))


async def versions_of(api: Api, kind: Kind, resource_id: str, limit: int | None = None) -> list[JsonObject]:
    return await api.listing(route(kind, resource_id, "versions"), kind.beta, {}, limit)


async def list_all(
    api: Api, kind: Kind, *, archived: bool = False, limit: int | None = None
) -> list[JsonObject]:
    query = {**page_of(limit), **({"include_archived": "true"} if archived else {})}
    return await first_items(none_without_route(kind, api.pages(kind.route, kind.beta, query)), limit)


async def credentials_of(api: Api, vault_id: str, limit: int | None = None) -> list[JsonObject]:
    return await api.listing(route(VAULT, vault_id, "credentials"), VAULT.beta, {}, limit)


async def save_credential(api: Api, vault_id: str, existing_id: str | None, body: JsonObject) -> JsonObject:
    path = route(VAULT, vault_id, "credentials", *([existing_id] if existing_id else []))
    return with_id(await api.call(Request("POST", path, VAULT.beta, json=body, creates=not existing_id)))


async def archive_credential(api: Api, vault_id: str, credential_id: str) -> JsonObject:
    """Archiving destroys the secret, and keeps the record that there was one."""
    path = route(VAULT, vault_id, "credentials", credential_id, "archive")
    return as_archived(await api.call(Request("POST", path, VAULT.beta)))


async def switch_deployment(api: Api, deployment_id: str, verb: str) -> JsonObject:
    """`verb` is pause or unpause."""
    return with_id(await api.call(Request("POST", route(DEPLOYMENT, deployment_id, verb), DEPLOYMENT.beta)))


async def run_deployment(api: Api, deployment_id: str, undone: asyncio.Event) -> JsonObject:
    path = route(DEPLOYMENT, deployment_id, "run")
    return with_id(await api.call(Request("POST", path, DEPLOYMENT.beta, creates=True, undone=undone)))


def deployment_run_pages(api: Api, query: Query) -> AsyncIterator[list[JsonObject]]:
    pages = api.pages("/v1/deployment_runs", DEPLOYMENT.beta, query)
    return pages if "deployment_id" in query else none_without_route(DEPLOYMENT, pages)


def with_id(response: JsonObject) -> JsonObject:
    if not isinstance(response.get("id"), str):
        raise ApiError("the response has no id", in_doubt=True)
    return response


def as_archived(response: JsonObject) -> JsonObject:
    if not with_id(response).get("archived_at"):
        raise ApiError("the response does not show it as archived", in_doubt=True)
    return response


async def read_each(
    pages: AsyncIterator[list[JsonObject]], read: Callable[[JsonObject], Awaitable[Result]], at_once: int
) -> AsyncGenerator[list[Result], None]:
    """Reads more about each item of a listing, side by side, without waiting for the whole of it.

    Results are in the listing's order, in batches as they come. Closing it stops the reads that are left.
    """
    # Without a bound, every item would get its first request before any got its second.
    slots = asyncio.Semaphore(at_once)

    async def in_turn(item: JsonObject) -> Result:
        async with slots:
            return await read(item)

    async for page in pages:
        tasks = [asyncio.create_task(in_turn(item)) for item in page]
        try:
            while tasks:
                await asyncio.wait(tasks, timeout=_BATCH_SECONDS)
                results = [task.result() for task in takewhile(asyncio.Task.done, tasks)]
                del tasks[: len(results)]
                yield results
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
